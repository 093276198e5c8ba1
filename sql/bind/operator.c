/* Operators, and the constructs that stand for several of them: IN, BETWEEN, rows and NULLIF. */
#include "sql/bind/internal.h"

#define KIND(name) PG_QUERY__A__EXPR__KIND__AEXPR_##name
/* Each field of an ordered comparison of rows nests one level deeper. */
#define MAX_ORDERED_FIELDS 100

static struct expr *junction_of(struct arena *arena, enum expr_kind kind, struct expr *first,
                                struct expr *second) {
    return expr_junction(arena, kind, expr_list_of(arena, first, second));
}

static int reuse_all(struct binder *binder, struct operand_list *operands, struct error *err) {
    ARRAY_FOR_EACH (operand, operands)
        PROPAGATE(bind_for_reuse(binder, operand, err));
    return 0;
}

/* (a, b) <= (c, d) is a < c OR (a = c AND b <= d). */
static int compare_in_order(struct binder *binder, enum comparison comparison,
                            struct operand_list left, struct operand_list right, int location,
                            struct expr **out, struct error *err) {
    if (left.count > MAX_ORDERED_FIELDS)
        return FAIL_AT(err, location, SQLSTATE_TOO_COMPLEX, "row comparison has too many fields");
    bool is_less = comparison == COMPARE_LESS || comparison == COMPARE_LESS_EQUAL;
    uint32_t i = left.count - 1;
    PROPAGATE(
        bind_comparison(binder, comparison, left.items[i], right.items[i], location, out, err));
    while (i-- > 0) {
        struct operand a = left.items[i], b = right.items[i];
        struct expr *decided, *tied;
        PROPAGATE(bind_for_reuse(binder, &a, err));
        PROPAGATE(bind_for_reuse(binder, &b, err));
        PROPAGATE(bind_comparison(binder, is_less ? COMPARE_LESS : COMPARE_GREATER, a, b, location,
                                  &decided, err));
        PROPAGATE(bind_comparison(binder, COMPARE_EQUAL, a, b, location, &tied, err));
        *out = junction_of(binder->arena, EXPR_OR, decided,
                           junction_of(binder->arena, EXPR_AND, tied, *out));
    }
    return 0;
}

static int compare_rows(struct binder *binder, enum comparison comparison, struct operand_list left,
                        struct operand_list right, int location, struct expr **out,
                        struct error *err) {
    if (left.count != right.count || left.count == 0)
        return FAIL_AT(err, location, SQLSTATE_SYNTAX_ERROR,
                       "unequal number of entries in row expressions");
    bool needs_all = comparison == COMPARE_EQUAL || comparison == COMPARE_NOT_DISTINCT;
    if (!needs_all && comparison != COMPARE_NOT_EQUAL && comparison != COMPARE_DISTINCT)
        return compare_in_order(binder, comparison, left, right, location, out, err);
    struct expr_list terms = {0};
    for (uint32_t i = 0; i < left.count; i++) {
        PROPAGATE(
            bind_comparison(binder, comparison, left.items[i], right.items[i], location, out, err));
        ARRAY_PUSH(binder->arena, &terms, *out);
    }
    *out = expr_junction(binder->arena, needs_all ? EXPR_AND : EXPR_OR, terms);
    return 0;
}

int bind_row_operator(struct binder *binder, const char *name, struct operand_list left,
                      struct operand_list right, int location, struct expr **out,
                      struct error *err) {
    enum comparison comparison;
    if (comparison_by_name(name, &comparison))
        return compare_rows(binder, comparison, left, right, location, out, err);
    if (left.count != 1 || right.count != 1)
        return FAIL_AT(err, location, SQLSTATE_UNSUPPORTED, "operator %s is not supported for rows",
                       name);
    PROPAGATE(bind_operator(binder, name, (struct operand[]){left.items[0], right.items[0]}, 2,
                            location, out, err));
    if ((*out)->type.id != TYPE_BOOL)
        return FAIL_AT(err, location, SQLSTATE_DATATYPE_MISMATCH,
                       "operator %s must yield type boolean, not type %s", name,
                       type_info((*out)->type.id)->name);
    return 0;
}

static int bind_plain(struct binder *binder, struct scope *scope, const PgQuery__AExpr *node,
                      const char *name, struct expr **out, struct error *err) {
    struct operand operands[2];
    uint32_t count = 0;
    if (node->lexpr)
        PROPAGATE(bind_operand(binder, scope, node->lexpr, &operands[count++], err));
    PROPAGATE(bind_operand(binder, scope, node->rexpr, &operands[count++], err));
    return bind_operator(binder, name, operands, count, node->location, out, err);
}

static int bind_rows(struct binder *binder, struct scope *scope, const PgQuery__AExpr *node,
                     const char *name, struct expr **out, struct error *err) {
    struct operand_list left, right;
    PROPAGATE(bind_row(binder, scope, node->lexpr, &left, err));
    PROPAGATE(bind_row(binder, scope, node->rexpr, &right, err));
    if (node->kind == KIND(OP))
        return bind_row_operator(binder, name, left, right, node->location, out, err);
    return compare_rows(binder,
                        node->kind == KIND(DISTINCT) ? COMPARE_DISTINCT : COMPARE_NOT_DISTINCT,
                        left, right, node->location, out, err);
}

/* The items of an IN list that read no column take one type with the subject, if there is one. */
static int unify_in_list(struct binder *binder, struct operand subject, struct operand_list *rows,
                         size_t count, struct error *err) {
    struct operand_list fixed = {0};
    ARRAY(struct operand *) places = {0};
    ARRAY_PUSH(binder->arena, &fixed, subject);
    for (size_t i = 0; i < count; i++) {
        struct operand *item = &rows[i].items[0];
        if (rows[i].count == 1 && expr_reads_only(item->expr, (struct column_set){0})) {
            ARRAY_PUSH(binder->arena, &fixed, *item);
            ARRAY_PUSH(binder->arena, &places, item);
        }
    }
    struct type type;
    if (places.count < 2 || common_type(fixed.items, fixed.count, "IN", &type, err) != 0)
        return 0;
    ARRAY_FOR_EACH (place, &places)
        PROPAGATE(coerce(binder, *place, type_of(type.id), CAST_IMPLICIT, err));
    return 0;
}

/* An OR of comparisons, which the planner folds back into one test where it can. */
static int bind_list(struct binder *binder, struct scope *scope, const PgQuery__AExpr *node,
                     const char *name, PgQuery__Node *const *items, size_t count, bool needs_all,
                     struct expr **out, struct error *err) {
    struct operand_list subject, *rows = ARENA_ARRAY(binder->arena, struct operand_list, count);
    PROPAGATE(bind_row(binder, scope, node->lexpr, &subject, err));
    PROPAGATE(reuse_all(binder, &subject, err));
    for (size_t i = 0; i < count; i++)
        PROPAGATE(bind_row(binder, scope, items[i], &rows[i], err));
    if (subject.count == 1)
        PROPAGATE(unify_in_list(binder, subject.items[0], rows, count, err));
    struct expr_list terms = {0};
    for (size_t i = 0; i < count; i++) {
        PROPAGATE(bind_row_operator(binder, name, subject, rows[i], node->location, out, err));
        ARRAY_PUSH(binder->arena, &terms, *out);
    }
    *out = expr_junction(binder->arena, needs_all ? EXPR_AND : EXPR_OR, terms);
    return 0;
}

static int bind_range(struct binder *binder, struct operand subject, struct operand low,
                      struct operand high, int location, struct expr **out, struct error *err) {
    struct expr *above, *below;
    PROPAGATE(bind_comparison(binder, COMPARE_GREATER_EQUAL, subject, low, location, &above, err));
    PROPAGATE(bind_comparison(binder, COMPARE_LESS_EQUAL, subject, high, location, &below, err));
    *out = junction_of(binder->arena, EXPR_AND, above, below);
    return 0;
}

static int bind_between(struct binder *binder, struct scope *scope, const PgQuery__AExpr *node,
                        struct expr **out, struct error *err) {
    struct operand subject, low, high;
    PROPAGATE(bind_operand(binder, scope, node->lexpr, &subject, err));
    PROPAGATE(bind_operand(binder, scope, node->rexpr->list->items[0], &low, err));
    PROPAGATE(bind_operand(binder, scope, node->rexpr->list->items[1], &high, err));
    PROPAGATE(bind_for_reuse(binder, &subject, err));
    if (node->kind == KIND(BETWEEN_SYM) || node->kind == KIND(NOT_BETWEEN_SYM)) {
        struct expr *reversed;
        PROPAGATE(bind_for_reuse(binder, &low, err));
        PROPAGATE(bind_for_reuse(binder, &high, err));
        PROPAGATE(bind_range(binder, subject, low, high, node->location, out, err));
        /* NOLINTNEXTLINE(readability-suspicious-call-argument): the other way round. */
        PROPAGATE(bind_range(binder, subject, high, low, node->location, &reversed, err));
        *out = junction_of(binder->arena, EXPR_OR, *out, reversed);
    } else {
        PROPAGATE(bind_range(binder, subject, low, high, node->location, out, err));
    }
    if (node->kind == KIND(NOT_BETWEEN) || node->kind == KIND(NOT_BETWEEN_SYM))
        *out = expr_not(binder->arena, *out);
    return 0;
}

static int bind_nullif(struct binder *binder, struct scope *scope, const PgQuery__AExpr *node,
                       struct expr **out, struct error *err) {
    struct operand left, right;
    struct expr *equal;
    PROPAGATE(bind_operand(binder, scope, node->lexpr, &left, err));
    PROPAGATE(bind_operand(binder, scope, node->rexpr, &right, err));
    PROPAGATE(bind_for_reuse(binder, &left, err));
    PROPAGATE(bind_comparison(binder, COMPARE_EQUAL, left, right, node->location, &equal, err));
    /* The result has the type that the first operand is compared in. */
    if (!type_is_float(left.expr->type.id))
        left.expr = expr_left(equal);
    if (left.expr->type.id == TYPE_VARCHAR)
        PROPAGATE(coerce(binder, &left, type_of(TYPE_TEXT), CAST_IMPLICIT, err));
    if (expr_right(equal)->type.id == TYPE_NUMERIC)
        PROPAGATE(coerce(binder, &left, type_of(TYPE_NUMERIC), CAST_IMPLICIT, err));
    *out = expr_new(binder->arena, EXPR_CASE, left.expr->type);
    (*out)->arguments =
        expr_list_of(binder->arena, equal, expr_null(binder->arena, left.expr->type));
    ARRAY_PUSH(binder->arena, &(*out)->arguments, left.expr);
    return 0;
}

static int bind_any_or_all(struct binder *binder, struct scope *scope, const PgQuery__AExpr *node,
                           const char *name, struct expr **out, struct error *err) {
    struct operand subject, array;
    PROPAGATE(bind_operand(binder, scope, node->lexpr, &subject, err));
    PROPAGATE(bind_operand(binder, scope, node->rexpr, &array, err));
    return bind_array_test(binder, name, subject, array, node->kind == KIND(OP_ALL), node->location,
                           out, err);
}

int bind_operator_node(struct binder *binder, struct scope *scope, const PgQuery__AExpr *node,
                       struct expr **out, struct error *err) {
    const char *name;
    PROPAGATE(bind_catalog_name(node->name, node->n_name, node->location, &name, err));
    switch (node->kind) {
    case KIND(OP):
        if (node->lexpr && NODE_IS(node->lexpr, ROW_EXPR) && NODE_IS(node->rexpr, SUB_LINK))
            return bind_row_subquery(binder, scope, node, name, out, err);
        if (node->lexpr && NODE_IS(node->lexpr, ROW_EXPR) && NODE_IS(node->rexpr, ROW_EXPR))
            return bind_rows(binder, scope, node, name, out, err);
        return bind_plain(binder, scope, node, name, out, err);
    case KIND(LIKE):
    case KIND(ILIKE):
    case KIND(SIMILAR):
        return bind_plain(binder, scope, node, name, out, err);
    case KIND(DISTINCT):
    case KIND(NOT_DISTINCT):
        return bind_rows(binder, scope, node, name, out, err);
    case KIND(NULLIF):
        return bind_nullif(binder, scope, node, out, err);
    case KIND(IN):
        PROPAGATE(bind_list(binder, scope, node, "=", node->rexpr->list->items,
                            node->rexpr->list->n_items, false, out, err));
        *out = strcmp(name, "=") == 0 ? *out : expr_not(binder->arena, *out);
        return 0;
    case KIND(OP_ANY):
    case KIND(OP_ALL):
        if (!NODE_IS(node->rexpr, A_ARRAY_EXPR) || node->rexpr->a_array_expr->n_elements == 0)
            return bind_any_or_all(binder, scope, node, name, out, err);
        return bind_list(binder, scope, node, name, node->rexpr->a_array_expr->elements,
                         node->rexpr->a_array_expr->n_elements, node->kind == KIND(OP_ALL), out,
                         err);
    case KIND(BETWEEN):
    case KIND(NOT_BETWEEN):
    case KIND(BETWEEN_SYM):
    case KIND(NOT_BETWEEN_SYM):
        return bind_between(binder, scope, node, out, err);
    default:
        return FAIL_UNSUPPORTED(err, node->location, "this kind of operator");
    }
}
