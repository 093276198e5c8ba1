/* Subqueries in expressions. They stay in the expression until the planner makes joins of them. */
#include "sql/bind/internal.h"

#define LINK(name) PG_QUERY__SUB_LINK_TYPE__##name##_SUBLINK

bool expr_has_subquery(const struct expr *expr) {
    ARRAY_FOR_EACH (argument, &expr->arguments)
        if (expr_has_subquery(*argument))
            return true;
    return expr->kind == EXPR_SUBQUERY;
}

struct expr *subquery_expr(struct binder *binder, enum subquery_kind kind, struct logical *root,
                           struct expr *value) {
    struct expr *expr =
        expr_new(binder->arena, EXPR_SUBQUERY, value ? value->type : type_of(TYPE_BOOL));
    expr->subquery = ARENA_NEW(binder->arena, struct subquery);
    *expr->subquery = (struct subquery){.kind = kind, .root = root, .value = value};
    return expr;
}

static int bind_query(struct binder *binder, struct scope *scope, const PgQuery__SubLink *link,
                      struct logical_query *out, struct error *err) {
    struct bound_select select;
    PROPAGATE(bind_count_relation(binder, err));
    PROPAGATE(bind_select(binder, scope, link->subselect->select_stmt, &select, err));
    *out = select.query;
    return 0;
}

/* The operator between the subject and a row of the query. */
static int bind_test(struct binder *binder, struct scope *scope, const PgQuery__Node *subject,
                     const char *name, const struct logical_query *query, int location,
                     struct expr **out, struct error *err) {
    struct operand_list left, right = {0};
    PROPAGATE(bind_row(binder, scope, subject, &left, err));
    if (left.count != query->results.count)
        return FAIL_AT(err, location, SQLSTATE_SYNTAX_ERROR, "subquery has too %s columns",
                       left.count < query->results.count ? "many" : "few");
    ARRAY_FOR_EACH (operand, &left)
        PROPAGATE(bind_for_reuse(binder, operand, err));
    ARRAY_FOR_EACH (column, &query->results)
        ARRAY_PUSH(binder->arena, &right, {bind_column_expr(binder, *column), location});
    return bind_row_operator(binder, name, left, right, location, out, err);
}

/* x op ALL (rows) is NOT (NOT (x op row) for ANY row). */
static int bind_any_or_all(struct binder *binder, struct scope *scope, const PgQuery__SubLink *link,
                           const struct logical_query *query, struct expr **out,
                           struct error *err) {
    const char *name = "=";
    if (link->n_oper_name > 0)
        PROPAGATE(
            bind_catalog_name(link->oper_name, link->n_oper_name, link->location, &name, err));
    struct expr *test;
    PROPAGATE(bind_test(binder, scope, link->testexpr, name, query, link->location, &test, err));
    bool is_all = link->sub_link_type == LINK(ALL);
    *out = subquery_expr(binder, SUBQUERY_ANY, query->root,
                         is_all ? expr_not(binder->arena, test) : test);
    if (is_all)
        *out = expr_not(binder->arena, *out);
    return 0;
}

int bind_row_subquery(struct binder *binder, struct scope *scope, const PgQuery__AExpr *node,
                      const char *name, struct expr **out, struct error *err) {
    struct logical_query query;
    struct expr *test;
    if (node->rexpr->sub_link->sub_link_type != LINK(EXPR))
        return FAIL_UNSUPPORTED(err, node->location, "a row as a value");
    PROPAGATE(bind_query(binder, scope, node->rexpr->sub_link, &query, err));
    PROPAGATE(bind_test(binder, scope, node->lexpr, name, &query, node->location, &test, err));
    *out = subquery_expr(binder, SUBQUERY_SCALAR, query.root, test);
    return 0;
}

/* A function's rows are in order without a sort. Numbering them keeps that through exchanges. */
static struct order_list order_of_elements(struct binder *binder, struct logical *node) {
    struct order_list order = logical_order(node);
    while (node->kind == LOGICAL_PROJECT || node->kind == LOGICAL_FILTER)
        node = logical_left(node);
    if (node->kind != LOGICAL_SERIES ||
        (node->children.count > 0 && !logical_is_one_row(logical_left(node))))
        return order;
    if (node->generators.items[node->generators.count - 1].kind != GENERATOR_ORDINALS) {
        uint32_t column =
            column_table_add(&binder->columns, binder->arena, "ordinality", type_of(TYPE_INT8));
        ARRAY_PUSH(binder->arena, &node->generators, {GENERATOR_ORDINALS, column, {0}});
        ARRAY_PUSH(binder->arena, &node->columns, column);
    }
    ARRAY_PUSH(binder->arena, &order, {.column = node->columns.items[node->columns.count - 1]});
    return order;
}

static int bind_array_subquery(struct binder *binder, struct logical *root, struct expr *element,
                               struct expr **out, struct error *err) {
    struct aggregation aggregation = {0};
    struct order_list order = order_of_elements(binder, root);
    struct expr *array;
    PROPAGATE(bind_array_agg(binder, &aggregation, element, &order, &array, err));
    root = logical_new(binder->arena, LOGICAL_AGGREGATE, root);
    root->aggregate.aggregates = aggregation.plain;
    struct expr *empty = expr_constant(binder->arena, array->type, (struct value){0});
    *out = subquery_expr(binder, SUBQUERY_SCALAR, root, expr_coalesce(binder->arena, array, empty));
    return 0;
}

int bind_subquery_field(struct binder *binder, struct scope *scope,
                        const PgQuery__MultiAssignRef *reference, struct expr **out,
                        struct error *err) {
    const PgQuery__SubLink *link = reference->source->sub_link;
    struct logical_query query;
    PROPAGATE(bind_query(binder, scope, link, &query, err));
    if (query.results.count != (uint32_t)reference->ncolumns)
        return FAIL_AT(err, link->location, SQLSTATE_SYNTAX_ERROR,
                       "number of columns does not match number of values");
    if (tree_is_volatile(binder->arena, query.root))
        return FAIL_UNSUPPORTED(err, link->location,
                                "setting several columns from a volatile query");
    *out = subquery_expr(binder, SUBQUERY_SCALAR, query.root,
                         bind_column_expr(binder, query.results.items[reference->colno - 1]));
    return 0;
}

int bind_subquery(struct binder *binder, struct scope *scope, const PgQuery__SubLink *link,
                  struct expr **out, struct error *err) {
    struct logical_query query;
    PROPAGATE(bind_query(binder, scope, link, &query, err));
    if (link->sub_link_type == LINK(EXISTS)) {
        *out = subquery_expr(binder, SUBQUERY_EXISTS, query.root, NULL);
        return 0;
    }
    if (link->sub_link_type != LINK(EXPR) && link->sub_link_type != LINK(ARRAY))
        return bind_any_or_all(binder, scope, link, &query, out, err);
    if (query.results.count != 1)
        return FAIL_AT(err, link->location, SQLSTATE_SYNTAX_ERROR,
                       "subquery must return only one column");
    struct expr *value = bind_column_expr(binder, query.results.items[0]);
    if (link->sub_link_type == LINK(ARRAY))
        return bind_array_subquery(binder, query.root, value, out, err);
    *out = subquery_expr(binder, SUBQUERY_SCALAR, query.root, value);
    return 0;
}
