/* engine/expr/evaluate.c: expressions on one row. Programs are tested against this. */
#include "engine/expr/function.h"
#include "engine/expr/program.h"

/* The memory that folding may take: this much, and so many times the size of its inputs. */
#define LEAST_FOLDING_SIZE (1 << 20)
#define FOLDING_GROWTH 64

struct row {
    const struct value *columns, *parameters;
    struct arena *arena;
    struct error *err;
};

static int evaluate(const struct row *row, const struct expr *expr, struct value *out);

static struct value boolean(bool truth) {
    return (struct value){.integer = truth};
}

static int evaluate_call(const struct row *row, const struct expr *expr, struct value *out) {
    struct value room[FUNCTION_MAX_ARGUMENTS], *arguments = room;
    if (expr->arguments.count > ARRAY_COUNT(room))
        arguments = arena_take(row->arena, expr->arguments.count * sizeof *arguments);
    for (uint32_t i = 0; i < expr->arguments.count; i++)
        PROPAGATE(evaluate(row, expr->arguments.items[i], &arguments[i]));
    return function_call(expr, arguments, row->arena, out, row->err);
}

static int evaluate_compare(const struct row *row, const struct expr *expr, struct value *out) {
    struct expr *const *sides = expr->arguments.items;
    struct value left, right;
    PROPAGATE(evaluate(row, sides[0], &left));
    PROPAGATE(evaluate(row, sides[1], &right));
    enum type_id type = sides[1]->type.id == TYPE_NUMERIC ? TYPE_NUMERIC : sides[0]->type.id;
    if (!left.is_null && !right.is_null)
        *out = boolean(comparison_holds(expr->comparison, value_compare(type, &left, &right)));
    else if (expr->comparison >= COMPARE_DISTINCT)
        *out = boolean(comparison_holds(expr->comparison, left.is_null - right.is_null));
    else
        *out = NULL_VALUE;
    return 0;
}

static int evaluate_connective(const struct row *row, const struct expr *expr, struct value *out) {
    bool decisive = expr->kind == EXPR_OR, has_null = false;
    ARRAY_FOR_EACH (argument, &expr->arguments) {
        PROPAGATE(evaluate(row, *argument, out));
        if (!out->is_null && out->integer == decisive)
            return 0;
        has_null |= out->is_null;
    }
    *out = has_null ? NULL_VALUE : boolean(!decisive);
    return 0;
}

static int evaluate_in(const struct row *row, const struct expr *expr, struct value *out) {
    const struct expr *operand = expr->arguments.items[0];
    struct value value;
    PROPAGATE(evaluate(row, operand, &value));
    *out = value.is_null ? NULL_VALUE : boolean(false);
    for (uint32_t i = 1; i < expr->arguments.count && !value.is_null; i++) {
        const struct value *member = &expr->arguments.items[i]->constant;
        if (member->is_null) {
            *out = NULL_VALUE;
        } else if (value_compare(operand->type.id, &value, member) == 0) {
            *out = boolean(true);
            break;
        }
    }
    return 0;
}

static int evaluate_case(const struct row *row, const struct expr *expr, struct value *out) {
    uint32_t last = expr->arguments.count - 1;
    for (uint32_t i = 0; i < last; i += 2) {
        PROPAGATE(evaluate(row, expr->arguments.items[i], out));
        if (!out->is_null && out->integer)
            return evaluate(row, expr->arguments.items[i + 1], out);
    }
    return evaluate(row, expr->arguments.items[last], out);
}

static int evaluate_unary(const struct row *row, const struct expr *expr, struct value *out) {
    const struct expr *operand = expr->arguments.items[0];
    PROPAGATE(evaluate(row, operand, out));
    if (expr->kind == EXPR_CAST)
        return cast_value(expr->zone, operand->type.id, expr->type, expr->is_explicit, out,
                          row->arena, row->err);
    if (expr->kind == EXPR_IS_NULL)
        *out = boolean(out->is_null);
    else if (!out->is_null)
        *out = boolean(!out->integer);
    return 0;
}

static int evaluate(const struct row *row, const struct expr *expr, struct value *out) {
    switch (expr->kind) {
    case EXPR_CONSTANT:
        *out = expr->constant;
        return 0;
    case EXPR_COLUMN:
        ASSERT(row->columns != NULL);
        *out = row->columns[expr->column];
        return 0;
    case EXPR_PARAMETER:
        *out = row->parameters[expr->parameter];
        return 0;
    case EXPR_CALL:
        return evaluate_call(row, expr, out);
    case EXPR_CAST:
    case EXPR_NOT:
    case EXPR_IS_NULL:
        return evaluate_unary(row, expr, out);
    case EXPR_COMPARE:
        return evaluate_compare(row, expr, out);
    case EXPR_AND:
    case EXPR_OR:
        return evaluate_connective(row, expr, out);
    case EXPR_IN:
        return evaluate_in(row, expr, out);
    case EXPR_CASE:
        return evaluate_case(row, expr, out);
    case EXPR_COALESCE:
        *out = NULL_VALUE;
        for (uint32_t i = 0; i < expr->arguments.count && out->is_null; i++)
            PROPAGATE(evaluate(row, expr->arguments.items[i], out));
        return 0;
    case EXPR_SUBQUERY:
        break;
    }
    UNREACHABLE();
}

int expr_evaluate(const struct expr *expr, const struct value *columns,
                  const struct value *parameters, struct arena *arena, struct value *out,
                  struct error *err) {
    struct value result; /* out may be one of the columns. */
    PROPAGATE(evaluate(&(struct row){columns, parameters, arena, err}, expr, &result));
    *out = result;
    return 0;
}

static size_t input_size(const struct expr *expr, const struct value *parameters) {
    if (expr->kind == EXPR_CONSTANT)
        return 1 + value_text_size(expr->type.id, &expr->constant);
    if (expr->kind == EXPR_PARAMETER)
        return 1 + value_text_size(expr->type.id, &parameters[expr->parameter]);
    size_t size = 0;
    ARRAY_FOR_EACH (argument, &expr->arguments)
        size += input_size(*argument, parameters);
    return size;
}

bool expr_precompute(const struct expr *expr, const struct value *parameters, struct arena *arena,
                     struct value *out) {
    struct budget allowance = {.parent = arena->budget,
                               .limit = LEAST_FOLDING_SIZE +
                                        FOLDING_GROWTH * input_size(expr, parameters)};
    struct error ignored;
    arena->budget = &allowance;
    int rc = expr_evaluate(expr, NULL, parameters, arena, out, &ignored);
    arena->budget = allowance.parent;
    return rc == 0;
}
