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

/* x op ALL (rows) is NOT (NOT (x op row) for ANY row). */
static int bind_quantified(struct binder *binder, struct scope *scope, const PgQuery__SubLink *link,
                           const struct logical_query *query, struct expr **out,
                           struct error *err) {
    const char *name = "=";
    if (link->n_oper_name > 0)
        PROPAGATE(
            bind_catalog_name(link->oper_name, link->n_oper_name, link->location, &name, err));
    struct operand_list left, right = {0};
    PROPAGATE(bind_row(binder, scope, link->testexpr, &left, err));
    if (left.count != query->results.count)
        return FAIL_AT(err, link->location, SQLSTATE_SYNTAX_ERROR, "subquery has too %s columns",
                       left.count < query->results.count ? "many" : "few");
    ARRAY_FOR_EACH (operand, &left)
        PROPAGATE(bind_for_reuse(binder, operand, err));
    ARRAY_FOR_EACH (column, &query->results)
        ARRAY_PUSH(binder->arena, &right, {bind_column_expr(binder, *column), link->location});
    struct expr *test;
    PROPAGATE(bind_row_operator(binder, name, left, right, link->location, &test, err));
    bool is_all = link->sub_link_type == LINK(ALL);
    *out = subquery_expr(binder, SUBQUERY_ANY, query->root,
                         is_all ? expr_not(binder->arena, test) : test);
    if (is_all)
        *out = expr_not(binder->arena, *out);
    return 0;
}

int bind_subquery(struct binder *binder, struct scope *scope, const PgQuery__SubLink *link,
                  struct expr **out, struct error *err) {
    if (link->sub_link_type == LINK(ARRAY))
        return FAIL_UNSUPPORTED(err, link->location, "ARRAY of a subquery");
    struct bound_select select;
    PROPAGATE(bind_count_relation(binder, err));
    PROPAGATE(bind_select(binder, scope, link->subselect->select_stmt, &select, err));
    if (link->sub_link_type == LINK(EXISTS)) {
        *out = subquery_expr(binder, SUBQUERY_EXISTS, select.query.root, NULL);
        return 0;
    }
    if (link->sub_link_type != LINK(EXPR))
        return bind_quantified(binder, scope, link, &select.query, out, err);
    if (select.query.results.count != 1)
        return FAIL_AT(err, link->location, SQLSTATE_SYNTAX_ERROR,
                       "subquery must return only one column");
    *out = subquery_expr(binder, SUBQUERY_SCALAR, select.query.root,
                         bind_column_expr(binder, select.query.results.items[0]));
    return 0;
}
