#include "engine/expr/expr.h"

#include "engine/expr/function.h"
#include "types/zone.h"

struct expr *expr_new(struct arena *arena, enum expr_kind kind, struct type type) {
    struct expr *expr = ARENA_NEW(arena, struct expr);
    expr->kind = kind;
    expr->type = type;
    return expr;
}

struct expr *expr_constant(struct arena *arena, struct type type, struct value value) {
    struct expr *expr = expr_new(arena, EXPR_CONSTANT, type);
    expr->constant = value;
    return expr;
}

struct expr *expr_column(struct arena *arena, struct type type, uint32_t column) {
    struct expr *expr = expr_new(arena, EXPR_COLUMN, type);
    expr->column = column;
    return expr;
}

struct expr *expr_compare(struct arena *arena, enum comparison comparison, struct expr *left,
                          struct expr *right) {
    struct expr *expr = expr_new(arena, EXPR_COMPARE, type_of(TYPE_BOOL));
    expr->comparison = comparison;
    ARRAY_PUSH(arena, &expr->arguments, left);
    ARRAY_PUSH(arena, &expr->arguments, right);
    return expr;
}

/* Stricter than equality: 1.0 is not 1.00, nor 0 -0, nor a day 24 hours. */
static bool constants_alike(enum type_id type, const struct value *a, const struct value *b) {
    if (a->is_null || b->is_null)
        return a->is_null == b->is_null;
    if (type == TYPE_NUMERIC && (a->is_wide != b->is_wide || a->scale != b->scale))
        return false;
    enum layout layout = type_info(type)->layout;
    if (layout == LAYOUT_TEXT || (type == TYPE_NUMERIC && a->is_wide))
        return text_equal(&a->text, &b->text);
    return layout == LAYOUT_DOUBLE ? (uint64_t)a->integer == (uint64_t)b->integer
                                   : a->integer == b->integer;
}

bool expr_heads_equal(const struct expr *a, const struct expr *b) {
    if (a->kind != b->kind || a->type.id != b->type.id || a->arguments.count != b->arguments.count)
        return false;
    if (a->zone != b->zone && strcmp(zone_name(a->zone), zone_name(b->zone)) != 0)
        return false;
    switch (a->kind) {
    case EXPR_CONSTANT:
        return constants_alike(a->type.id, &a->constant, &b->constant);
    case EXPR_COLUMN:
        return a->column == b->column;
    case EXPR_PARAMETER:
        return a->parameter == b->parameter;
    case EXPR_CALL:
        return a->function == b->function;
    case EXPR_CAST:
        return a->type.modifier == b->type.modifier &&
               (a->is_explicit == b->is_explicit || a->type.modifier == NO_MODIFIER);
    case EXPR_COMPARE:
        return a->comparison == b->comparison;
    case EXPR_SUBQUERY:
        return a->subquery == b->subquery;
    default:
        return true;
    }
}

bool expr_equal(const struct expr *a, const struct expr *b) {
    if (a == b)
        return true;
    if (!expr_heads_equal(a, b))
        return false;
    for (uint32_t i = 0; i < a->arguments.count; i++)
        if (!expr_equal(a->arguments.items[i], b->arguments.items[i]))
            return false;
    return true;
}

bool expr_is_volatile(const struct expr *expr) {
    ARRAY_FOR_EACH (argument, &expr->arguments)
        if (expr_is_volatile(*argument))
            return true;
    return expr->kind == EXPR_CALL && expr->function->is_volatile;
}

void expr_columns(const struct expr *expr, struct arena *arena, struct id_list *columns) {
    if (expr->kind == EXPR_COLUMN)
        id_list_add(arena, columns, expr->column);
    ARRAY_FOR_EACH (argument, &expr->arguments)
        expr_columns(*argument, arena, columns);
}
