/* What a binder keeps for the whole statement: parameters, calls and limits. */
#include "engine/expr/effort.h"
#include "engine/expr/program.h"
#include "sql/bind/internal.h"

#define MAX_DEPTH 1500
#define MAX_RELATIONS 1200
#define MAX_COLUMNS 100000
#define MAX_PARAMETERS 65535
#define MAX_DESCRIBED_NODES 64

int bind_enter(struct binder *binder, struct error *err) {
    if (binder->depth >= MAX_DEPTH)
        return FAIL(err, SQLSTATE_TOO_COMPLEX, "statement is nested too deeply");
    PROPAGATE(effort_spend(EFFORT_OF_CALL, err));
    PROPAGATE(arena_check(binder->arena, err));
    binder->depth++;
    return 0;
}

void bind_leave(struct binder *binder) {
    binder->depth--;
}

int bind_count_relation(struct binder *binder, struct error *err) {
    if (++binder->relation_count <= MAX_RELATIONS && binder->columns.types.count <= MAX_COLUMNS)
        return 0;
    error_set(err, SQLSTATE_TOO_COMPLEX, "statement is too complex");
    error_detail(err, "It may have %d tables and subqueries, with %d columns in all.",
                 MAX_RELATIONS, MAX_COLUMNS);
    return -1;
}

int bind_without_position(int rc, struct error *err) {
    if (rc != 0)
        err->position = 0;
    return rc;
}

static void number_calls(struct binder *binder) {
    for (uint32_t i = 0; i < binder->calls.count; i++)
        binder->calls.items[i].result->parameter = binder->parameter_types.count + i;
}

int bind_parameter(struct binder *binder, const PgQuery__ParamRef *reference, struct expr **out,
                   struct error *err) {
    if (!binder->allows_parameters || reference->number < 1 || reference->number > MAX_PARAMETERS)
        return FAIL_AT(err, reference->location, SQLSTATE_UNDEFINED_PARAMETER,
                       "there is no parameter $%d", reference->number);
    uint32_t position = (uint32_t)reference->number - 1;
    if (position >= binder->parameter_types.count) {
        while (position >= binder->parameter_types.count)
            ARRAY_PUSH(binder->arena, &binder->parameter_types, TYPE_UNKNOWN);
        number_calls(binder);
    }
    *out =
        expr_new(binder->arena, EXPR_PARAMETER, type_of(binder->parameter_types.items[position]));
    (*out)->parameter = position;
    return 0;
}

static bool are_equal(const struct expr_list *a, const struct expr_list *b) {
    for (uint32_t i = 0; i < a->count; i++)
        if (!expr_equal(a->items[i], b->items[i]) || expr_is_volatile(a->items[i]))
            return false;
    return true;
}

struct expr *bind_system_call(struct binder *binder, const struct system_function *function,
                              struct expr_list arguments) {
    ARRAY_FOR_EACH (call, &binder->calls)
        if (call->function == function && !function->has_effect &&
            are_equal(&call->arguments, &arguments))
            return call->result;
    struct expr *result = expr_new(binder->arena, EXPR_PARAMETER, type_of(function->result));
    result->parameter = binder->parameter_types.count + binder->calls.count;
    ARRAY_PUSH(binder->arena, &binder->calls, {function, arguments, result});
    return result;
}

int bind_finish(struct binder *binder, struct error *err) {
    for (uint32_t i = 0; i < binder->parameter_types.count; i++)
        if (binder->parameter_types.items[i] == TYPE_UNKNOWN)
            return FAIL(err, SQLSTATE_INDETERMINATE_DATATYPE,
                        "could not determine data type of parameter $%u", i + 1);
    return 0;
}

static int run_call(const struct system_call *call, const struct value *parameters,
                    void *connection, struct arena *arena, struct value *out, struct error *err) {
    struct value arguments[SYSTEM_FUNCTION_MAX_ARGUMENTS];
    for (uint32_t i = 0; i < call->arguments.count; i++) {
        PROPAGATE(
            expr_evaluate(call->arguments.items[i], NULL, parameters, arena, &arguments[i], err));
        if (arguments[i].is_null)
            return 0;
    }
    *out = (struct value){0};
    return call->function->call(connection, arguments, arena, out, err);
}

int bind_parameter_values(const struct binder *binder, const struct value *client_values,
                          void *connection, bool with_effects, struct arena *arena,
                          const struct value **out, struct error *err) {
    *out = client_values;
    if (binder->calls.count == 0)
        return 0;
    uint32_t count = binder->parameter_types.count;
    struct value *values = ARENA_ARRAY(arena, struct value, count + binder->calls.count);
    if (count > 0)
        memcpy(values, client_values, count * sizeof *values);
    ARRAY_FOR_EACH (call, &binder->calls) {
        struct value *result = &values[count++];
        *result = NULL_VALUE;
        if (with_effects || !call->function->has_effect)
            PROPAGATE(run_call(call, values, connection, arena, result, err));
    }
    *out = values;
    return 0;
}

struct expr *bind_column_expr(struct binder *binder, uint32_t column) {
    return column_table_expr(&binder->columns, binder->arena, column);
}

uint32_t bind_column_for(struct binder *binder, struct expr *expr, const char *name,
                         struct column_set available, struct assignment_list *projections) {
    if (expr->kind == EXPR_COLUMN && column_set_has(available, expr->column))
        return expr->column;
    uint32_t column = column_table_add(&binder->columns, binder->arena, name, expr->type);
    ARRAY_PUSH(binder->arena, projections, {column, expr});
    ARRAY_FOR_EACH (record, &binder->records)
        if (expr_equal(record->expr, expr))
            record->column = column;
    return column;
}

const char *bind_describe(struct binder *binder, const char *prefix, const struct expr *expr,
                          const char *suffix) {
    struct buffer text = {0};
    if (expr_is_larger(expr, MAX_DESCRIBED_NODES) || expr_has_subquery(expr))
        buffer_text(&text, "...");
    else
        expr_print(&text, expr, binder->columns.names.items);
    const char *name =
        arena_format(binder->arena, "%s%s%s", prefix, buffer_terminate(&text), suffix);
    buffer_release(&text);
    return name;
}
