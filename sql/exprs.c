#include "sql/exprs.h"

#include "engine/expr/function.h"
#include "engine/expr/program.h"

struct expr_list expr_list_of(struct arena *arena, struct expr *first,
                              struct expr *second_or_null) {
    struct expr_list list = {0};
    ARRAY_PUSH(arena, &list, first);
    if (second_or_null)
        ARRAY_PUSH(arena, &list, second_or_null);
    return list;
}

void expr_list_append(struct arena *arena, struct expr_list *list, const struct expr_list *more) {
    ARRAY_FOR_EACH (expr, more)
        ARRAY_PUSH(arena, list, *expr);
}

bool expr_list_has(const struct expr_list *list, const struct expr *expr) {
    ARRAY_FOR_EACH (item, list)
        if (expr_equal(*item, expr))
            return true;
    return false;
}

static struct expr *make(struct arena *arena, enum expr_kind kind, struct type type,
                         struct expr_list arguments) {
    struct expr *expr = expr_new(arena, kind, type);
    expr->arguments = arguments;
    return expr;
}

struct expr *expr_boolean(struct arena *arena, bool value) {
    return expr_integer(arena, TYPE_BOOL, value);
}

struct expr *expr_integer(struct arena *arena, enum type_id type, int64_t value) {
    return expr_constant(arena, type_of(type), (struct value){.integer = value});
}

struct expr *expr_text(struct arena *arena, const char *text) {
    struct value value = {.text = text_of(arena_string(arena, text), strlen(text))};
    return expr_constant(arena, type_of(TYPE_TEXT), value);
}

struct expr *expr_null(struct arena *arena, struct type type) {
    return expr_constant(arena, type, NULL_VALUE);
}

struct expr *expr_not(struct arena *arena, struct expr *operand) {
    return make(arena, EXPR_NOT, type_of(TYPE_BOOL), expr_list_of(arena, operand, NULL));
}

struct expr *expr_is_null(struct arena *arena, struct expr *operand) {
    return make(arena, EXPR_IS_NULL, type_of(TYPE_BOOL), expr_list_of(arena, operand, NULL));
}

struct expr *expr_cast(struct arena *arena, struct expr *operand, struct type type) {
    return make(arena, EXPR_CAST, type, expr_list_of(arena, operand, NULL));
}

struct expr *expr_coalesce(struct arena *arena, struct expr *first, struct expr *second) {
    bool modifiers_agree = first->type.modifier == second->type.modifier;
    return make(arena, EXPR_COALESCE, modifiers_agree ? first->type : type_of(first->type.id),
                expr_list_of(arena, first, second));
}

struct expr *expr_or_zero(struct arena *arena, struct expr *integer) {
    return expr_coalesce(arena, integer, expr_integer(arena, integer->type.id, 0));
}

struct expr *expr_when(struct arena *arena, struct expr *condition, struct expr *value) {
    struct expr_list arguments = expr_list_of(arena, condition, value);
    ARRAY_PUSH(arena, &arguments, expr_null(arena, value->type));
    return make(arena, EXPR_CASE, value->type, arguments);
}

struct expr *expr_junction(struct arena *arena, enum expr_kind kind, struct expr_list terms) {
    if (terms.count == 0)
        return expr_boolean(arena, kind == EXPR_AND);
    return terms.count == 1 ? terms.items[0] : make(arena, kind, type_of(TYPE_BOOL), terms);
}

struct expr *expr_with_arguments(struct arena *arena, const struct expr *expr,
                                 struct expr_list arguments) {
    struct expr *copy = arena_copy(arena, expr, sizeof *expr);
    copy->arguments = arguments;
    return copy;
}

struct expr *expr_fold(struct arena *arena, struct expr *expr) {
    if (expr->kind == EXPR_CALL ? expr->function->is_volatile : expr->arguments.count == 0)
        return expr;
    ARRAY_FOR_EACH (argument, &expr->arguments)
        if ((*argument)->kind != EXPR_CONSTANT)
            return expr;
    struct value value;
    return expr_precompute(expr, NULL, arena, &value) ? expr_constant(arena, expr->type, value)
                                                      : expr;
}

bool expr_equates_columns(const struct expr *expr) {
    return expr_is_comparison(expr, COMPARE_EQUAL) && expr_left(expr)->kind == EXPR_COLUMN &&
           expr_right(expr)->kind == EXPR_COLUMN;
}

static bool is_widening(const struct expr *cast) {
    enum type_id from = expr_left(cast)->type.id, to = cast->type.id;
    if (cast->type.modifier != NO_MODIFIER)
        return false;
    if (type_is_integer(from))
        return to == TYPE_NUMERIC || (type_is_integer(to) && to >= from);
    return from == to || (from == TYPE_VARCHAR && to == TYPE_TEXT);
}

struct expr *expr_without_widening(struct expr *expr) {
    while (expr->kind == EXPR_CAST && is_widening(expr))
        expr = expr_left(expr);
    return expr;
}

static bool call_may_fail(const struct expr *call) {
    const char *name = call->function->name;
    if (strstr(name, "~~")) /* A pattern's only fault shows on any row. */
        return expr_right(call)->kind != EXPR_CONSTANT;
    bool is_ring_operator = name[1] == '\0' && strchr("+-*", name[0]);
    return !is_ring_operator || call->type.id != TYPE_NUMERIC;
}

bool expr_may_fail(const struct expr *expr) {
    if (expr->kind == EXPR_CALL ? call_may_fail(expr)
                                : expr->kind == EXPR_CAST && !is_widening(expr))
        return true;
    ARRAY_FOR_EACH (argument, &expr->arguments)
        if (expr_may_fail(*argument))
            return true;
    return false;
}

static bool spends_allowance(const struct expr *expr, uint32_t *allowance) {
    if (*allowance == 0)
        return true;
    --*allowance;
    ARRAY_FOR_EACH (argument, &expr->arguments)
        if (spends_allowance(*argument, allowance))
            return true;
    return false;
}

bool expr_is_larger(const struct expr *expr, uint32_t limit) {
    return spends_allowance(expr, &limit);
}
