/* sql/exprs.h: making and examining expressions, for the binder and the planner. */
#pragma once

#include "engine/expr/expr.h"

struct expr *expr_boolean(struct arena *arena, bool value);
struct expr *expr_integer(struct arena *arena, enum type_id type, int64_t value);
/* Copies the text. */
struct expr *expr_text(struct arena *arena, const char *text);
struct expr *expr_null(struct arena *arena, struct type type);
struct expr *expr_not(struct arena *arena, struct expr *operand);
struct expr *expr_is_null(struct arena *arena, struct expr *operand);
struct expr *expr_cast(struct arena *arena, struct expr *operand, struct type type);
struct expr *expr_coalesce(struct arena *arena, struct expr *first, struct expr *second);
/* An integer, or 0 in place of NULL. */
struct expr *expr_or_zero(struct arena *arena, struct expr *integer);
/* CASE WHEN condition THEN value END. */
struct expr *expr_when(struct arena *arena, struct expr *condition, struct expr *value);
/* An EXPR_AND or EXPR_OR of any number of terms. */
struct expr *expr_junction(struct arena *arena, enum expr_kind kind, struct expr_list terms);
/* The same node with other arguments. */
struct expr *expr_with_arguments(struct arena *arena, const struct expr *expr,
                                 struct expr_list arguments);
struct expr_list expr_list_of(struct arena *arena, struct expr *first, struct expr *second_or_null);
void expr_list_append(struct arena *arena, struct expr_list *list, const struct expr_list *more);
bool expr_list_has(const struct expr_list *list, const struct expr *expr);

/* Its value, if its arguments are constants and expr_precompute gives it. */
struct expr *expr_fold(struct arena *arena, struct expr *expr);

static inline struct expr *expr_left(const struct expr *expr) {
    return expr->arguments.items[0];
}

static inline struct expr *expr_right(const struct expr *expr) {
    return expr->arguments.items[1];
}

static inline bool expr_is_null_constant(const struct expr *expr) {
    return expr->kind == EXPR_CONSTANT && expr->constant.is_null;
}

static inline bool expr_is_boolean(const struct expr *expr, bool value) {
    return expr->kind == EXPR_CONSTANT && !expr->constant.is_null &&
           (expr->constant.integer != 0) == value;
}

static inline bool expr_is_comparison(const struct expr *expr, enum comparison comparison) {
    return expr->kind == EXPR_COMPARE && expr->comparison == comparison;
}

/* Whether it is `column = column`. */
bool expr_equates_columns(const struct expr *expr);
/* Looks through casts that change no value, so that the result hashes and compares alike. */
struct expr *expr_without_widening(struct expr *expr);
/* Whether some row could make it raise an error. */
bool expr_may_fail(const struct expr *expr);
/* Whether it has more nodes than limit, counting a shared node each time. */
bool expr_is_larger(const struct expr *expr, uint32_t limit);

/* Whether equal values of the type are the same value, unlike 1.0 and 1.00. */
static inline bool equal_means_same(enum type_id type) {
    return type != TYPE_NUMERIC && !type_is_float(type) && type != TYPE_INTERVAL &&
           type != TYPE_CHAR;
}

/* Whether NULL on either side makes it NULL. */
static inline bool comparison_is_strict(enum comparison comparison) {
    return comparison != COMPARE_DISTINCT && comparison != COMPARE_NOT_DISTINCT;
}
