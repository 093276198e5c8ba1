/* Target lists, and the names that PostgreSQL gives their columns. */
#include "sql/bind/internal.h"
#include "sql/parse_tree.h"

#define MAX_TARGETS 1664
#define UNNAMED "?column?"

static const char *target_name(const PgQuery__ResTarget *target);

static const char *subquery_name(const PgQuery__SubLink *link) {
    if (link->sub_link_type == PG_QUERY__SUB_LINK_TYPE__EXISTS_SUBLINK)
        return "exists";
    if (link->sub_link_type == PG_QUERY__SUB_LINK_TYPE__ARRAY_SUBLINK)
        return "array";
    if (link->sub_link_type != PG_QUERY__SUB_LINK_TYPE__EXPR_SUBLINK)
        return NULL;
    const PgQuery__SelectStmt *select = link->subselect->select_stmt;
    while (select->larg)
        select = select->larg;
    return select->n_target_list > 0 ? target_name(select->target_list[0]->res_target) : "column1";
}

/* A name that an enclosing cast or CASE keeps. NULL if the expression has none. */
static const char *strong_name(const PgQuery__Node *node) {
    switch (node->node_case) {
    case PG_QUERY__NODE__NODE_COLUMN_REF:
        return node_string(node->column_ref->fields[node->column_ref->n_fields - 1]);
    case PG_QUERY__NODE__NODE_FUNC_CALL:
        return node_string(node->func_call->funcname[node->func_call->n_funcname - 1]);
    case PG_QUERY__NODE__NODE_A_EXPR:
        return node->a_expr->kind == PG_QUERY__A__EXPR__KIND__AEXPR_NULLIF ? "nullif" : NULL;
    case PG_QUERY__NODE__NODE_TYPE_CAST:
        return strong_name(node->type_cast->arg);
    case PG_QUERY__NODE__NODE_COLLATE_CLAUSE:
        return strong_name(node->collate_clause->arg);
    case PG_QUERY__NODE__NODE_CASE_EXPR:
        return node->case_expr->defresult ? strong_name(node->case_expr->defresult) : NULL;
    case PG_QUERY__NODE__NODE_SUB_LINK:
        return subquery_name(node->sub_link);
    case PG_QUERY__NODE__NODE_A_ARRAY_EXPR:
        return "array";
    case PG_QUERY__NODE__NODE_A_INDIRECTION:
        return node_string(node->a_indirection->indirection[0])
                   ?: strong_name(node->a_indirection->arg);
    case PG_QUERY__NODE__NODE_ROW_EXPR:
        return "row";
    case PG_QUERY__NODE__NODE_GROUPING_FUNC:
        return "grouping";
    case PG_QUERY__NODE__NODE_COALESCE_EXPR:
        return "coalesce";
    case PG_QUERY__NODE__NODE_MIN_MAX_EXPR:
        return node->min_max_expr->op == PG_QUERY__MIN_MAX_OP__IS_GREATEST ? "greatest" : "least";
    case PG_QUERY__NODE__NODE_SQLVALUE_FUNCTION:
        return value_function_name(node->sqlvalue_function);
    default:
        return NULL;
    }
}

const char *expression_name(const PgQuery__Node *node) {
    const char *name = strong_name(node);
    if (name)
        return name;
    if (NODE_IS(node, TYPE_CAST)) {
        const PgQuery__TypeName *type = node->type_cast->type_name;
        return node_string(type->names[type->n_names - 1]);
    }
    return NODE_IS(node, CASE_EXPR) ? "case" : UNNAMED;
}

static const char *target_name(const PgQuery__ResTarget *target) {
    return target->name[0] != '\0' ? target->name : expression_name(target->val);
}

static int check_target_count(const struct target_list *targets, struct error *err) {
    if (targets->count <= MAX_TARGETS)
        return 0;
    return FAIL(err, SQLSTATE_TOO_MANY_COLUMNS, "target lists can have at most %d entries",
                MAX_TARGETS);
}

int bind_targets(struct binder *binder, struct scope *scope, PgQuery__Node *const *items,
                 size_t count, struct target_list *out, struct error *err) {
    *out = (struct target_list){0};
    for (size_t i = 0; i < count; i++) {
        const PgQuery__ResTarget *target = items[i]->res_target;
        if (is_star(target->val)) {
            PROPAGATE(bind_star(binder, scope, target->val->column_ref, out, err));
        } else {
            struct expr *expr;
            PROPAGATE(bind_expr(binder, scope, target->val, &expr, err));
            ARRAY_PUSH(binder->arena, out,
                       {target_name(target), expr, target->location, target->val});
        }
        PROPAGATE(check_target_count(out, err));
    }
    return 0;
}

static int find_by_name(const struct scope *scope, const char *name, int location,
                        const struct target_list *targets, uint32_t shown_count, int *found,
                        struct error *err) {
    for (uint32_t i = 0; i < shown_count; i++) {
        if (strcmp(targets->items[i].name, name) != 0)
            continue;
        if (*found < 0)
            *found = (int)i;
        else if (!expr_equal(targets->items[*found].expr, targets->items[i].expr))
            return FAIL_AT(err, location, SQLSTATE_AMBIGUOUS_COLUMN, "%s \"%s\" is ambiguous",
                           scope->clause, name);
    }
    return 0;
}

static int find_by_position(const struct scope *scope, const PgQuery__AConst *constant,
                            uint32_t shown_count, int *found, struct error *err) {
    if (constant->val_case != PG_QUERY__A__CONST__VAL_IVAL)
        return FAIL_AT(err, constant->location, SQLSTATE_SYNTAX_ERROR, "non-integer constant in %s",
                       scope->clause);
    int32_t position = constant->ival->ival;
    if (position < 1 || (uint32_t)position > shown_count)
        return FAIL_AT(err, constant->location, SQLSTATE_INVALID_COLUMN_REFERENCE,
                       "%s position %d is not in select list", scope->clause, position);
    *found = position - 1;
    return 0;
}

/* Two subqueries are the same if they are written alike. */
static bool is_same(const struct target *target, const struct expr *expr,
                    const PgQuery__Node *node) {
    return expr_equal(target->expr, expr) ||
           (target->node && expr_has_subquery(expr) && trees_equal(target->node, node));
}

static int find_by_expression(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
                              struct target_list *targets, int *found, struct error *err) {
    struct operand operand = {.location = node_location(node)};
    PROPAGATE(bind_key(binder, scope, node, &operand.expr, err));
    uint32_t position = 0;
    while (position < targets->count && !is_same(&targets->items[position], operand.expr, node))
        position++;
    if (position == targets->count)
        ARRAY_PUSH(binder->arena, targets, {UNNAMED, operand.expr, operand.location, node});
    *found = (int)position;
    return 0;
}

int bind_target_reference(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
                          struct target_list *targets, uint32_t shown_count, uint32_t *position,
                          struct error *err) {
    int found = -1;
    if (NODE_IS(node, COLUMN_REF) && node->column_ref->n_fields == 1 && !is_star(node)) {
        const char *name = node_string(node->column_ref->fields[0]);
        bool prefers_input =
            strcmp(scope->clause, "GROUP BY") == 0 && scope_has_column(scope, name);
        if (!prefers_input)
            PROPAGATE(
                find_by_name(scope, name, node_location(node), targets, shown_count, &found, err));
    } else if (NODE_IS(node, A_CONST)) {
        PROPAGATE(find_by_position(scope, node->a_const, shown_count, &found, err));
    }
    if (found < 0)
        PROPAGATE(find_by_expression(binder, scope, node, targets, &found, err));
    PROPAGATE(check_target_count(targets, err));
    *position = (uint32_t)found;
    struct target *target = &targets->items[found];
    return coerce_to_known(binder, &target->expr, target->location, err);
}

void block_project(struct binder *binder, struct query_block *block) {
    struct column_set available = logical_columns(binder->arena, block->root);
    struct assignment_list projections = {0};
    ARRAY_FOR_EACH (target, &block->targets)
        if (target->expr->type.id != TYPE_UNKNOWN)
            target->expr =
                bind_column_expr(binder, bind_column_for(binder, target->expr, target->name,
                                                         available, &projections));
    block->root = logical_project(binder->arena, block->root, projections);
}
