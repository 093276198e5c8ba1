/* Rewrites of single expressions. Each keeps the value, NULL included, wherever it is used. */
#include "engine/expr/function.h"
#include "sql/optimize/optimizer.h"
#include "types/datetime.h"

/* Factoring compares every term of an arm with those of the others. */
#define MAX_FACTORED_TERMS 32

static struct expr *simplify_junction(struct arena *arena, enum expr_kind kind,
                                      const struct expr_list *arguments);

static struct expr *negate(struct arena *arena, struct expr *expr) {
    if (expr->kind == EXPR_NOT)
        return expr_left(expr);
    if (expr->kind == EXPR_COMPARE)
        return expr_compare(arena, comparison_negate(expr->comparison), expr_left(expr),
                            expr_right(expr));
    if (expr->kind != EXPR_AND && expr->kind != EXPR_OR)
        return expr_fold(arena, expr_not(arena, expr));
    struct expr_list terms = {0};
    ARRAY_FOR_EACH (term, &expr->arguments)
        ARRAY_PUSH(arena, &terms, negate(arena, *term));
    return simplify_junction(arena, expr->kind == EXPR_AND ? EXPR_OR : EXPR_AND, &terms);
}

/* x = 1 OR x = 2 is x IN (1, 2). NULL if the terms are not of that form. */
static struct expr *merge_into_in(struct arena *arena, const struct expr_list *terms) {
    if (terms->items[0]->arguments.count < 2 || expr_is_volatile(terms->items[0]))
        return NULL;
    struct expr *subject = expr_left(terms->items[0]);
    struct expr *in = expr_new(arena, EXPR_IN, type_of(TYPE_BOOL));
    ARRAY_PUSH(arena, &in->arguments, subject);
    ARRAY_FOR_EACH (term, terms) {
        if (((*term)->kind != EXPR_IN && !expr_is_comparison(*term, COMPARE_EQUAL)) ||
            !expr_equal(expr_left(*term), subject))
            return NULL;
        for (uint32_t i = 1; i < (*term)->arguments.count; i++) {
            struct expr *item = (*term)->arguments.items[i];
            if (item->kind != EXPR_CONSTANT || item->type.id != subject->type.id)
                return NULL;
            ARRAY_PUSH(arena, &in->arguments, item);
        }
    }
    return in;
}

/* (a AND b) OR (a AND c) is a AND (b OR c). NULL if the arms share no term. */
static struct expr *factor_arms(struct arena *arena, const struct expr_list *arms) {
    struct expr_list *terms = ARENA_ARRAY(arena, struct expr_list, arms->count), common = {0};
    for (uint32_t i = 0; i < arms->count; i++)
        conjuncts_add(arena, &terms[i], arms->items[i]);
    for (uint32_t k = 0; k < MIN(terms[0].count, MAX_FACTORED_TERMS); k++) {
        uint32_t having = 1;
        while (having < arms->count && expr_list_has(&terms[having], terms[0].items[k]))
            having++;
        if (having == arms->count && !expr_is_volatile(terms[0].items[k]) &&
            !expr_may_fail(terms[0].items[k]))
            ARRAY_PUSH(arena, &common, terms[0].items[k]);
    }
    if (common.count == 0)
        return NULL;
    struct expr_list reduced = {0};
    for (uint32_t i = 0; i < arms->count; i++) {
        struct expr_list rest = {0};
        ARRAY_FOR_EACH (term, &terms[i])
            if (!expr_list_has(&common, *term))
                ARRAY_PUSH(arena, &rest, *term);
        ARRAY_PUSH(arena, &reduced, expr_junction(arena, EXPR_AND, rest));
    }
    ARRAY_PUSH(arena, &common, simplify_junction(arena, EXPR_OR, &reduced));
    return simplify_junction(arena, EXPR_AND, &common);
}

static struct expr *simplify_junction(struct arena *arena, enum expr_kind kind,
                                      const struct expr_list *arguments) {
    struct expr_list terms = {0};
    ARRAY_FOR_EACH (argument, arguments) {
        if (expr_is_boolean(*argument, kind == EXPR_OR))
            return *argument;
        if ((*argument)->kind == kind)
            expr_list_append(arena, &terms, &(*argument)->arguments);
        else if (!expr_is_boolean(*argument, kind == EXPR_AND))
            ARRAY_PUSH(arena, &terms, *argument);
    }
    struct expr *result = NULL;
    if (kind == EXPR_OR && terms.count > 1) {
        result = merge_into_in(arena, &terms);
        result = result ? result : factor_arms(arena, &terms);
    }
    return result ? result : expr_fold(arena, expr_junction(arena, kind, terms));
}

/* The constant as a value of the type that compares alike, or NULL if there is none. */
static struct expr *constant_as(struct arena *arena, const struct expr *constant,
                                enum type_id type) {
    struct value value = constant->constant;
    enum type_id from = constant->type.id;
    if (type_is_integer(from) &&
        (type == TYPE_NUMERIC || (type_is_integer(type) && integer_fits_type(value.integer, type))))
        return expr_constant(arena, type_of(type), value);
    if (from == TYPE_TEXT && type == TYPE_VARCHAR)
        return expr_constant(arena, type_of(type), value);
    if (from == TYPE_TIMESTAMP && type == TYPE_DATE && value.integer % MICROS_PER_DAY == 0)
        return expr_integer(arena, type, (int64_t)(value.integer / MICROS_PER_DAY));
    return NULL;
}

/* Puts a constant on the right, in the type of the bare left side if it can. */
static struct expr *simplify_comparison(struct arena *arena, struct expr *expr) {
    struct expr *left = expr_left(expr), *right = expr_right(expr);
    enum comparison comparison = expr->comparison;
    if (left->kind == EXPR_CONSTANT && right->kind != EXPR_CONSTANT)
        return simplify_comparison(arena, expr_compare(arena, comparison_mirror(comparison),
                                                       expr_right(expr), expr_left(expr)));
    if (right->kind != EXPR_CONSTANT || left->kind == EXPR_CONSTANT)
        return expr_fold(arena, expr);
    if (right->constant.is_null && comparison_is_strict(comparison))
        return expr_null(arena, expr->type);
    if (right->constant.is_null) {
        struct expr *is_null = expr_is_null(arena, left);
        return comparison == COMPARE_DISTINCT ? expr_not(arena, is_null) : is_null;
    }
    bool widens_date = left->kind == EXPR_CAST && expr_left(left)->type.id == TYPE_DATE &&
                       left->type.id == TYPE_TIMESTAMP;
    struct expr *bare = widens_date ? expr_left(left) : expr_without_widening(left);
    struct expr *constant = constant_as(arena, right, bare->type.id);
    return constant ? expr_compare(arena, comparison, bare, constant) : expr;
}

static struct expr *simplify_case(struct arena *arena, struct expr *expr) {
    struct expr_list kept = {0};
    struct expr **arm = expr->arguments.items, **last = arm + expr->arguments.count - 1;
    for (; arm < last && !expr_is_boolean(arm[0], true); arm += 2) {
        if (arm[0]->kind != EXPR_CONSTANT) {
            ARRAY_PUSH(arena, &kept, arm[0]);
            ARRAY_PUSH(arena, &kept, arm[1]);
        }
    }
    ARRAY_PUSH(arena, &kept, arm < last ? arm[1] : *last);
    return kept.count == 1 ? kept.items[0] : expr_with_arguments(arena, expr, kept);
}

static struct expr *simplify_call(struct arena *arena, struct expr *expr) {
    ARRAY_FOR_EACH (argument, &expr->arguments)
        if (expr_is_null_constant(*argument) && !expr->function->takes_nulls)
            return expr_null(arena, expr->type);
    return expr_fold(arena, expr);
}

struct expr *simplify(struct optimizer *optimizer, struct expr *expr) {
    struct arena *arena = optimizer->arena;
    if (expr->kind == EXPR_PARAMETER)
        return expr_constant(arena, expr->type, optimizer->parameters[expr->parameter]);
    if (expr->arguments.count == 0)
        return expr_fold(arena, expr);
    struct expr_list arguments = {0};
    ARRAY_FOR_EACH (argument, &expr->arguments)
        ARRAY_PUSH(arena, &arguments, simplify(optimizer, *argument));
    expr = expr_with_arguments(arena, expr, arguments);
    switch (expr->kind) {
    case EXPR_AND:
    case EXPR_OR:
        return simplify_junction(arena, expr->kind, &arguments);
    case EXPR_NOT:
        return negate(arena, expr_left(expr));
    case EXPR_COMPARE:
        return simplify_comparison(arena, expr);
    case EXPR_CASE:
        return simplify_case(arena, expr);
    case EXPR_CALL:
        return simplify_call(arena, expr);
    default:
        return expr_fold(arena, expr);
    }
}

struct logical *simplify_tree(struct optimizer *optimizer, struct logical *node) {
    struct slot_list slots = logical_slots(optimizer->arena, node);
    ARRAY_FOR_EACH (slot, &slots)
        **slot = simplify(optimizer, **slot);
    ARRAY_FOR_EACH (child, &node->children)
        *child = simplify_tree(optimizer, *child);
    return node;
}
