/* A SELECT, clause by clause. */
#include "sql/bind/internal.h"

/* The clauses of one SELECT while they are bound. Keys are positions in the block's targets, of
 * which only the first shown_count are results. */
struct clauses {
    const PgQuery__SelectStmt *select;
    struct scope *scope;
    struct query_block block;
    uint32_t shown_count;
    struct aggregation aggregation;
    struct expr_list group_keys;
    struct expr *having;
    struct order_list order;
    struct id_list distinct_keys;
};

static int add_group_key(struct binder *binder, struct clauses *clauses, const PgQuery__Node *node,
                         struct error *err) {
    if (NODE_IS(node, GROUPING_SET) &&
        node->grouping_set->kind == PG_QUERY__GROUPING_SET_KIND__GROUPING_SET_EMPTY)
        return 0;
    if (NODE_IS(node, ROW_EXPR)) {
        for (size_t i = 0; i < node->row_expr->n_args; i++)
            PROPAGATE(add_group_key(binder, clauses, node->row_expr->args[i], err));
        return 0;
    }
    uint32_t position;
    struct target_list *targets = &clauses->block.targets;
    PROPAGATE(bind_target_reference(binder, clauses->scope, node, targets, clauses->shown_count,
                                    &position, err));
    const struct target *target = &targets->items[position];
    if (column_set_overlaps(expr_column_set(binder->arena, target->expr),
                            clauses->aggregation.columns))
        return FAIL_AT(err, target->location, SQLSTATE_GROUPING_ERROR,
                       "aggregate functions are not allowed in GROUP BY");
    ARRAY_PUSH(binder->arena, &clauses->group_keys, target->expr);
    return 0;
}

static bool is_distinct_on(const PgQuery__SelectStmt *select) {
    return select->n_distinct_clause > 0 &&
           select->distinct_clause[0]->node_case != PG_QUERY__NODE__NODE__NOT_SET;
}

static int bind_distinct_on(struct binder *binder, struct clauses *clauses, struct error *err) {
    clauses->scope->clause = "DISTINCT ON";
    for (size_t i = 0; i < clauses->select->n_distinct_clause; i++) {
        uint32_t position;
        PROPAGATE(bind_target_reference(binder, clauses->scope, clauses->select->distinct_clause[i],
                                        &clauses->block.targets, clauses->shown_count, &position,
                                        err));
        id_list_add(binder->arena, &clauses->distinct_keys, position);
    }
    struct id_list leading = {0};
    ARRAY_FOR_EACH (key, &clauses->order) {
        if (id_list_find(&clauses->distinct_keys, key->column) >= 0)
            id_list_add(binder->arena, &leading, key->column);
        else if (leading.count < clauses->distinct_keys.count)
            return FAIL(err, SQLSTATE_INVALID_COLUMN_REFERENCE,
                        "SELECT DISTINCT ON expressions must match initial ORDER BY expressions");
    }
    return 0;
}

static int bind_distinct(struct binder *binder, struct clauses *clauses, struct error *err) {
    struct target_list *targets = &clauses->block.targets;
    if (is_distinct_on(clauses->select))
        return bind_distinct_on(binder, clauses, err);
    ARRAY_FOR_EACH (key, &clauses->order)
        if (key->column >= clauses->shown_count)
            return FAIL_AT(err, targets->items[key->column].location,
                           SQLSTATE_INVALID_COLUMN_REFERENCE,
                           "for SELECT DISTINCT, ORDER BY expressions must appear in select list");
    for (uint32_t i = 0; i < clauses->shown_count; i++) {
        PROPAGATE(
            coerce_to_known(binder, &targets->items[i].expr, targets->items[i].location, err));
        ARRAY_PUSH(binder->arena, &clauses->distinct_keys, i);
    }
    return 0;
}

/* Keeps the first row of each group. */
static void apply_distinct(struct binder *binder, struct clauses *clauses) {
    struct arena *arena = binder->arena;
    struct query_block *block = &clauses->block;
    bool needs_order = is_distinct_on(clauses->select) && clauses->order.count > 0;
    if (needs_order)
        block_sort(binder, block, &clauses->order);
    block->root = logical_new(arena, LOGICAL_AGGREGATE, block->root);
    struct logical_aggregate *aggregate = &block->root->aggregate;
    aggregate->needs_order = needs_order;
    for (uint32_t i = 0; i < block->targets.count; i++) {
        struct expr **expr = &block->targets.items[i].expr;
        if ((*expr)->type.id == TYPE_UNKNOWN)
            continue;
        uint32_t column = column_table_copy(&binder->columns, arena, (*expr)->column);
        if (id_list_find(&clauses->distinct_keys, i) >= 0)
            ARRAY_PUSH(arena, &aggregate->keys, {column, *expr});
        else
            ARRAY_PUSH(arena, &aggregate->aggregates, {AGGREGATE_ANY, *expr, column});
        *expr = bind_column_expr(binder, column);
    }
}

static bool is_grouped(const struct clauses *clauses) {
    return clauses->select->n_group_clause > 0 || clauses->having ||
           !column_set_is_empty(clauses->aggregation.columns);
}

static int apply_grouping(struct binder *binder, struct clauses *clauses, struct error *err) {
    struct slot_list exprs = {0};
    ARRAY_FOR_EACH (target, &clauses->block.targets)
        ARRAY_PUSH(binder->arena, &exprs, &target->expr);
    if (clauses->having)
        ARRAY_PUSH(binder->arena, &exprs, &clauses->having);
    PROPAGATE(bind_grouping(binder, clauses->scope, &clauses->aggregation, &clauses->group_keys,
                            &exprs, &clauses->block.root, err));
    struct expr_list filters = {0};
    if (clauses->having)
        conjuncts_add(binder->arena, &filters, clauses->having);
    clauses->block.root = logical_filter(binder->arena, clauses->block.root, filters);
    return 0;
}

static bool has_only_targets(const PgQuery__SelectStmt *select) {
    return select->n_from_clause == 0 && !select->where_clause && select->n_group_clause == 0 &&
           !select->having_clause && !select->limit_count && !select->limit_offset;
}

/* The clauses that may hold aggregates. */
static int bind_outputs(struct binder *binder, struct clauses *clauses, struct error *err) {
    const PgQuery__SelectStmt *select = clauses->select;
    struct scope *scope = clauses->scope;
    struct target_list *targets = &clauses->block.targets;
    binder->allows_effects = !scope->outer && has_only_targets(select);
    PROPAGATE(
        bind_targets(binder, scope, select->target_list, select->n_target_list, targets, err));
    binder->allows_effects = false;
    clauses->shown_count = targets->count;
    if (select->having_clause)
        PROPAGATE(
            bind_condition(binder, scope, select->having_clause, "HAVING", &clauses->having, err));
    PROPAGATE(
        bind_order(binder, scope, select, targets, clauses->shown_count, &clauses->order, err));
    return select->n_distinct_clause > 0 ? bind_distinct(binder, clauses, err) : 0;
}

static int bind_plain_select(struct binder *binder, struct scope *scope,
                             const PgQuery__SelectStmt *select, struct query_block *out,
                             struct error *err) {
    struct clauses clauses = {.select = select, .scope = scope};
    struct query_block *block = &clauses.block;
    PROPAGATE(
        bind_from(binder, scope, select->from_clause, select->n_from_clause, &block->root, err));
    if (!block->root)
        block->root = logical_one_row(binder->arena);
    scope->aggregation = &clauses.aggregation;
    int rc = bind_outputs(binder, &clauses, err);
    scope->aggregation = NULL;
    PROPAGATE(rc);
    PROPAGATE(bind_where(binder, scope, select->where_clause, &block->root, err));
    scope->clause = "GROUP BY";
    for (size_t i = 0; i < select->n_group_clause; i++)
        PROPAGATE(add_group_key(binder, &clauses, select->group_clause[i], err));

    if (is_grouped(&clauses))
        PROPAGATE(apply_grouping(binder, &clauses, err));
    block_project(binder, block);
    if (select->n_distinct_clause > 0)
        apply_distinct(binder, &clauses);
    block_sort(binder, block, &clauses.order);
    block->targets.count = clauses.shown_count;
    *out = *block;
    return bind_locking(binder, scope, select,
                        is_grouped(&clauses) || select->n_distinct_clause > 0, err);
}

/* VALUES and set operations, whose ORDER BY sees only their results. */
static int bind_compound(struct binder *binder, struct scope *scope,
                         const PgQuery__SelectStmt *select, struct query_block *out,
                         struct error *err) {
    bool is_values = select->n_values_lists > 0;
    PROPAGATE(is_values ? bind_values(binder, scope, select, out, err)
                        : bind_set_operation(binder, scope, select, out, err));
    uint32_t shown_count = out->targets.count;
    struct scope_table *results = scope_add(binder, scope, NULL);
    ARRAY_FOR_EACH (target, &out->targets)
        ARRAY_PUSH(binder->arena, &results->columns, {target->name, target->expr});
    struct order_list order = {0};
    PROPAGATE(bind_order(binder, scope, select, &out->targets, shown_count, &order, err));
    if (!is_values && out->targets.count > shown_count)
        return FAIL_AT(err, out->targets.items[shown_count].location, SQLSTATE_UNSUPPORTED,
                       "invalid UNION/INTERSECT/EXCEPT ORDER BY clause");
    block_project(binder, out);
    block_sort(binder, out, &order);
    out->targets.count = shown_count;
    return bind_locking(binder, scope, select, true, err);
}

static int bind_clauses(struct binder *binder, struct scope *scope,
                        const PgQuery__SelectStmt *select, struct query_block *out,
                        struct error *err) {
    if (select->into_clause)
        return FAIL_UNSUPPORTED(err, select->into_clause->rel->location, "SELECT INTO");
    if (select->n_window_clause > 0)
        return FAIL_UNSUPPORTED(err, node_location(select->window_clause[0]), "WINDOW");
    PROPAGATE(bind_with(binder, scope, select->with_clause, err));
    if (select->n_values_lists > 0 || select->larg)
        PROPAGATE(bind_compound(binder, scope, select, out, err));
    else
        PROPAGATE(bind_plain_select(binder, scope, select, out, err));
    return bind_limit(binder, scope, select, &out->root, err);
}

int bind_block(struct binder *binder, struct scope *outer, const PgQuery__SelectStmt *select,
               struct query_block *out, struct error *err) {
    struct scope *scope = ARENA_NEW(binder->arena, struct scope);
    scope->outer = outer;
    PROPAGATE(bind_enter(binder, err));
    int rc = bind_clauses(binder, scope, select, out, err);
    bind_leave(binder);
    return rc;
}

int bind_select_as(struct binder *binder, struct scope *outer, const PgQuery__SelectStmt *select,
                   const struct type *wanted, uint32_t wanted_count, struct bound_select *out,
                   struct error *err) {
    struct query_block block;
    PROPAGATE(bind_block(binder, outer, select, &block, err));
    for (uint32_t i = 0; i < block.targets.count; i++) {
        struct target *target = &block.targets.items[i];
        struct operand operand = {target->expr, target->location};
        if (operand.expr->type.id == TYPE_UNKNOWN && i < wanted_count)
            PROPAGATE(coerce(binder, &operand, wanted[i], CAST_ASSIGNMENT, err));
        target->expr = operand.expr;
        PROPAGATE(coerce_to_known(binder, &target->expr, target->location, err));
    }
    block_project(binder, &block);
    *out = (struct bound_select){.query = {.root = block.root, .columns = &binder->columns}};
    ARRAY_FOR_EACH (target, &block.targets) {
        ARRAY_PUSH(binder->arena, &out->query.results, target->expr->column);
        ARRAY_PUSH(binder->arena, &out->names, target->name);
    }
    return 0;
}

int bind_select(struct binder *binder, struct scope *outer, const PgQuery__SelectStmt *select,
                struct bound_select *out, struct error *err) {
    return bind_select_as(binder, outer, select, NULL, 0, out, err);
}
