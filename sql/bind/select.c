/* A SELECT, clause by clause. */
#include "engine/expr/sequence_calls.h"
#include "sql/bind/clauses.h"

/* The clauses of one SELECT while they are bound. Keys are positions in the block's targets, of
 * which only the first shown_count are results. */
struct clauses {
    const PgQuery__SelectStmt *select;
    struct scope *scope;
    struct query_block block;
    uint32_t shown_count;
    struct aggregation aggregation;
    struct late_calls late_calls;
    struct group_clause groups;
    struct expr *having;
    struct order_list order;
    struct id_list distinct_keys;
};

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
    for (uint32_t i = 0; i < clauses->shown_count; i++)
        PROPAGATE(
            coerce_to_known(binder, &targets->items[i].expr, targets->items[i].location, err));
    return 0;
}

static void apply_distinct(struct binder *binder, struct query_block *block, uint32_t shown_count) {
    struct id_list keys = {0}, made;
    for (uint32_t i = 0; i < shown_count; i++)
        ARRAY_PUSH(binder->arena, &keys, block->targets.items[i].expr->column);
    block->root = logical_distinct(binder->arena, &binder->columns, block->root, &keys, &made);
    for (uint32_t i = 0; i < shown_count; i++)
        block->targets.items[i].expr = bind_column_expr(binder, made.items[i]);
}

/* Keeps the first row of each group. */
static void apply_distinct_on(struct binder *binder, struct clauses *clauses) {
    struct arena *arena = binder->arena;
    struct query_block *block = &clauses->block;
    struct plan_window window = {0};
    ARRAY_FOR_EACH (key, &clauses->distinct_keys)
        id_list_add(arena, &window.partition, block->targets.items[*key].expr->column);
    ARRAY_FOR_EACH (key, &clauses->order)
        if (id_list_find(&clauses->distinct_keys, key->column) < 0)
            ARRAY_PUSH(arena, &window.order,
                       {block->targets.items[key->column].expr->column, key->descending,
                        key->nulls_first});
    struct expr *number;
    block->root =
        logical_rank(arena, &binder->columns, block->root, window, WINDOW_ROW_NUMBER, &number);
    struct expr *is_first =
        expr_compare(arena, COMPARE_EQUAL, number, expr_integer(arena, TYPE_INT8, 1));
    block->root = logical_filter(arena, block->root, expr_list_of(arena, is_first, NULL));
}

static bool is_grouped(const struct clauses *clauses) {
    return clauses->select->n_group_clause > 0 || clauses->having ||
           !column_set_is_empty(clauses->aggregation.columns);
}

static struct column_set columns_of_all(struct arena *arena, const struct expr_list *exprs) {
    struct column_set columns = {0};
    ARRAY_FOR_EACH (expr, exprs)
        expr_add_columns(arena, *expr, &columns);
    return columns;
}

/* What is computed from the groups cannot also go into them. */
static int check_group_inputs(struct arena *arena, const struct clauses *clauses,
                              struct column_set keys, struct error *err) {
    const struct late_calls *calls = &clauses->late_calls;
    const struct aggregate_list *lists[] = {&clauses->aggregation.plain,
                                            &clauses->aggregation.distinct};
    struct column_set arguments = {0};
    for (size_t i = 0; i < ARRAY_COUNT(lists); i++)
        ARRAY_FOR_EACH (aggregate, lists[i])
            if (aggregate->argument)
                expr_add_columns(arena, aggregate->argument, &arguments);
    if (column_set_overlaps(keys, clauses->aggregation.columns))
        return FAIL(err, SQLSTATE_GROUPING_ERROR,
                    "aggregate functions are not allowed in GROUP BY");
    if (column_set_overlaps(keys, calls->window_columns))
        return FAIL(err, SQLSTATE_WINDOWING_ERROR, "window functions are not allowed in GROUP BY");
    if (column_set_overlaps(arguments, calls->window_columns))
        return FAIL(err, SQLSTATE_GROUPING_ERROR,
                    "aggregate function calls cannot contain window function calls");
    if (column_set_overlaps(arguments, generator_columns(arena, &calls->generators)))
        return FAIL(err, SQLSTATE_UNSUPPORTED,
                    "aggregate function calls cannot contain set-returning function calls");
    return 0;
}

/* Applies the generators that the expressions read. They may not read what comes later. */
static int generate_for(struct binder *binder, struct clauses *clauses,
                        const struct expr_list *exprs, struct column_set later, struct error *err) {
    struct arena *arena = binder->arena;
    if (clauses->late_calls.generators.count == 0)
        return 0;
    clauses->block.root = apply_generators(binder, &clauses->late_calls.generators,
                                           columns_of_all(arena, exprs), clauses->block.root);
    if (column_set_overlaps(tree_free_columns(arena, clauses->block.root), later))
        return FAIL(
            err, SQLSTATE_GROUPING_ERROR,
            "a set-returning function in a key cannot read an aggregate or a window function");
    return 0;
}

static int apply_grouping(struct binder *binder, struct clauses *clauses, struct error *err) {
    struct late_calls *calls = &clauses->late_calls;
    struct column_set later = column_set_copy(binder->arena, calls->window_columns);
    column_set_add_all(binder->arena, &later, clauses->aggregation.columns);
    PROPAGATE(check_group_inputs(binder->arena, clauses,
                                 columns_of_all(binder->arena, &clauses->groups.keys), err));
    PROPAGATE(generate_for(binder, clauses, &clauses->groups.keys, later, err));
    struct slot_list exprs = {0};
    ARRAY_FOR_EACH (target, &clauses->block.targets)
        ARRAY_PUSH(binder->arena, &exprs, &target->expr);
    ARRAY_FOR_EACH (input, &calls->window_inputs)
        ARRAY_PUSH(binder->arena, &exprs, input);
    ARRAY_FOR_EACH (generator, &calls->generators)
        ARRAY_FOR_EACH (argument, &generator->arguments)
            ARRAY_PUSH(binder->arena, &exprs, argument);
    if (clauses->having)
        ARRAY_PUSH(binder->arena, &exprs, &clauses->having);
    PROPAGATE(bind_grouping(binder, clauses->scope, &clauses->aggregation, &clauses->groups, &exprs,
                            &clauses->block.root, err));
    struct expr_list filters = {0};
    if (clauses->having)
        conjuncts_add(binder->arena, &filters, clauses->having);
    clauses->block.root = logical_filter(binder->arena, clauses->block.root, filters);
    return 0;
}

static int apply_late_calls(struct binder *binder, struct clauses *clauses, struct error *err) {
    struct late_calls *calls = &clauses->late_calls;
    struct logical **root = &clauses->block.root;
    PROPAGATE(generate_for(binder, clauses, &calls->window_inputs, calls->window_columns, err));
    *root = apply_windows(binder, calls, *root);
    *root = apply_generators(binder, &calls->generators,
                             generator_columns(binder->arena, &calls->generators), *root);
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
    struct late_calls *calls = scope->late_calls = &clauses->late_calls;
    if (select->having_clause) {
        scope->clause = "HAVING";
        PROPAGATE(
            bind_condition(binder, scope, select->having_clause, "HAVING", &clauses->having, err));
    }
    calls->allows_windows = calls->allows_sets = true;
    binder->allows_effects = !scope->outer && has_only_targets(select);
    PROPAGATE(
        bind_targets(binder, scope, select->target_list, select->n_target_list, targets, err));
    binder->allows_effects = false;
    clauses->shown_count = targets->count;
    PROPAGATE(
        bind_order(binder, scope, select, targets, clauses->shown_count, &clauses->order, err));
    return select->n_distinct_clause > 0 ? bind_distinct(binder, clauses, err) : 0;
}

/* Takes out the results that call a sequence and that the sort does not need, so that they can be
 * computed after it. Gives them by position, with NULL for the others. */
static struct expr **postpone_sequences(struct binder *binder, struct clauses *clauses) {
    struct target *targets = clauses->block.targets.items;
    struct expr **postponed = ARENA_ARRAY(binder->arena, struct expr *, clauses->shown_count);
    for (uint32_t i = 0; clauses->select->n_distinct_clause == 0 && i < clauses->shown_count; i++) {
        bool waits = clauses->order.count > 0 && expr_needs_gateway(targets[i].expr) &&
                     !expr_has_subquery(targets[i].expr);
        ARRAY_FOR_EACH (key, &clauses->order)
            waits &= key->column != i;
        if (waits) {
            postponed[i] = targets[i].expr;
            targets[i].expr = expr_null(binder->arena, type_of(TYPE_UNKNOWN));
        }
    }
    return postponed;
}

static int bind_plain_select(struct binder *binder, struct scope *scope,
                             const PgQuery__SelectStmt *select, struct query_block *out,
                             struct error *err) {
    struct clauses clauses = {.select = select, .scope = scope, .late_calls = {.select = select}};
    struct query_block *block = &clauses.block;
    PROPAGATE(
        bind_from(binder, scope, select->from_clause, select->n_from_clause, &block->root, err));
    if (!block->root)
        block->root = logical_one_row(binder->arena);
    scope->aggregation = &clauses.aggregation;
    int rc = bind_outputs(binder, &clauses, err);
    scope->aggregation = NULL;
    PROPAGATE(rc);
    clauses.late_calls.allows_windows = false;
    PROPAGATE(bind_group_clause(binder, scope, select, &block->targets, clauses.shown_count,
                                &clauses.groups, err));
    clauses.late_calls.allows_sets = false;
    PROPAGATE(bind_where(binder, scope, select->where_clause, &block->root, err));

    bool has_late_calls =
        clauses.late_calls.windows.count + clauses.late_calls.generators.count > 0;
    if (is_grouped(&clauses))
        PROPAGATE(apply_grouping(binder, &clauses, err));
    PROPAGATE(apply_late_calls(binder, &clauses, err));
    scope->late_calls = NULL;
    struct expr **postponed = postpone_sequences(binder, &clauses);
    block_project(binder, block);
    if (is_distinct_on(select))
        apply_distinct_on(binder, &clauses);
    else if (select->n_distinct_clause > 0)
        apply_distinct(binder, block, clauses.shown_count);
    block_sort(binder, block, &clauses.order);
    block->targets.count = clauses.shown_count;
    for (uint32_t i = 0; i < clauses.shown_count; i++)
        block->targets.items[i].expr = postponed[i] ?: block->targets.items[i].expr;
    block_project(binder, block);
    *out = *block;
    return bind_locking(binder, scope, select,
                        is_grouped(&clauses) || select->n_distinct_clause > 0 || has_late_calls,
                        err);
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
    PROPAGATE(check_window_names(select, err));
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
