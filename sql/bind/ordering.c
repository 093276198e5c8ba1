/* The clauses that end a query: ORDER BY, LIMIT, OFFSET and FOR UPDATE. */
#include "sql/bind/internal.h"

int bind_direction(const PgQuery__SortBy *item, struct order_key *key, struct error *err) {
    key->descending = item->sortby_dir == PG_QUERY__SORT_BY_DIR__SORTBY_DESC;
    if (item->sortby_dir == PG_QUERY__SORT_BY_DIR__SORTBY_USING) {
        const char *name;
        PROPAGATE(bind_catalog_name(item->use_op, item->n_use_op, item->location, &name, err));
        key->descending = strcmp(name, ">") == 0;
        if (!key->descending && strcmp(name, "<") != 0)
            return FAIL_AT(err, item->location, SQLSTATE_WRONG_OBJECT_TYPE,
                           "operator %s is not a valid ordering operator", name);
    }
    key->nulls_first = item->sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_DEFAULT
                           ? key->descending
                           : item->sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_FIRST;
    return 0;
}

int bind_order(struct binder *binder, struct scope *scope, const PgQuery__SelectStmt *select,
               struct target_list *targets, uint32_t shown_count, struct order_list *out,
               struct error *err) {
    scope->clause = "ORDER BY";
    for (size_t i = 0; i < select->n_sort_clause; i++) {
        const PgQuery__SortBy *item = select->sort_clause[i]->sort_by;
        struct order_key key;
        PROPAGATE(bind_direction(item, &key, err));
        PROPAGATE(bind_target_reference(binder, scope, item->node, targets, shown_count,
                                        &key.column, err));
        ARRAY_PUSH(binder->arena, out, key);
    }
    return 0;
}

void block_sort(struct binder *binder, struct query_block *block, const struct order_list *order) {
    if (order->count == 0)
        return;
    block->root = logical_new(binder->arena, LOGICAL_SORT, block->root);
    ARRAY_FOR_EACH (key, order)
        ARRAY_PUSH(
            binder->arena, &block->root->sort_keys,
            {block->targets.items[key->column].expr->column, key->descending, key->nulls_first});
}

static int bind_bound(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
                      const char *clause, struct expr **out, struct error *err) {
    if (!node)
        return 0;
    struct operand operand;
    uint32_t references = scope->references.count;
    scope->clause = clause;
    PROPAGATE(bind_operand(binder, scope, node, &operand, err));
    PROPAGATE(coerce_to_construct(binder, &operand, TYPE_INT8, clause, err));
    if (scope->references.count > references)
        return FAIL_AT(err, operand.location, SQLSTATE_INVALID_COLUMN_REFERENCE,
                       "argument of %s must not contain variables", clause);
    *out = operand.expr;
    return 0;
}

static bool is_fixed(const struct expr *bound) {
    return !bound || (!expr_has_subquery(bound) && expr_reads_only(bound, (struct column_set){0}));
}

int bind_limit(struct binder *binder, struct scope *scope, const PgQuery__SelectStmt *select,
               struct logical **tree, struct error *err) {
    if (!select->limit_count && !select->limit_offset)
        return 0;
    struct logical *node = *tree = logical_new(binder->arena, LOGICAL_LIMIT, *tree);
    PROPAGATE(bind_bound(binder, scope, select->limit_offset, "OFFSET", &node->limit.offset, err));
    PROPAGATE(bind_bound(binder, scope, select->limit_count, "LIMIT", &node->limit.count, err));
    bool keeps_ties = select->limit_option == PG_QUERY__LIMIT_OPTION__LIMIT_OPTION_WITH_TIES;
    if (keeps_ties || !is_fixed(node->limit.offset) || !is_fixed(node->limit.count))
        *tree = logical_limit_each(binder->arena, &binder->columns, node, (struct id_list){0},
                                   keeps_ties);
    return 0;
}

static int lock_table(struct binder *binder, const struct scope_table *table,
                      const PgQuery__LockingClause *clause, struct error *err) {
    if (!table->scan)
        return FAIL_UNSUPPORTED(err, -1, "locking the rows of a view, a subquery or a function");
    bool is_update = clause->strength >= PG_QUERY__LOCK_CLAUSE_STRENGTH__LCS_FORNOKEYUPDATE;
    struct locked_scan locked = {table->scan, is_update ? ROW_LOCK_UPDATE : ROW_LOCK_SHARE,
                                 clause->wait_policy == PG_QUERY__LOCK_WAIT_POLICY__LockWaitError};
    ARRAY_FOR_EACH (known, &binder->locked_scans) {
        if (known->scan == locked.scan) {
            known->lock = MAX(known->lock, locked.lock);
            known->is_nowait |= locked.is_nowait;
            return 0;
        }
    }
    ARRAY_PUSH(binder->arena, &binder->locked_scans, locked);
    return 0;
}

static int lock_named(struct binder *binder, const struct scope *scope,
                      const PgQuery__RangeVar *name, const PgQuery__LockingClause *clause,
                      struct error *err) {
    ARRAY_FOR_EACH (table, &scope->tables)
        if ((*table)->name && strcmp((*table)->name, name->relname) == 0)
            return lock_table(binder, *table, clause, err);
    return FAIL_AT(err, name->location, SQLSTATE_UNDEFINED_TABLE,
                   "relation \"%s\" in FOR UPDATE clause not found in FROM clause", name->relname);
}

int bind_locking(struct binder *binder, const struct scope *scope,
                 const PgQuery__SelectStmt *select, bool is_grouped, struct error *err) {
    for (size_t i = 0; i < select->n_locking_clause; i++) {
        const PgQuery__LockingClause *clause = select->locking_clause[i]->locking_clause;
        if (is_grouped)
            return FAIL(
                err, SQLSTATE_UNSUPPORTED,
                "FOR UPDATE and FOR SHARE are not allowed with grouping, DISTINCT, VALUES or set operations");
        if (scope->outer)
            return FAIL_UNSUPPORTED(err, -1, "FOR UPDATE or FOR SHARE in a subquery");
        if (clause->wait_policy == PG_QUERY__LOCK_WAIT_POLICY__LockWaitSkip)
            return FAIL_UNSUPPORTED(err, -1, "SKIP LOCKED");
        for (size_t k = 0; k < clause->n_locked_rels; k++)
            PROPAGATE(lock_named(binder, scope, clause->locked_rels[k]->range_var, clause, err));
        ARRAY_FOR_EACH (table, &scope->tables)
            if (clause->n_locked_rels == 0 && ((*table)->name || (*table)->scan))
                PROPAGATE(lock_table(binder, *table, clause, err));
    }
    return 0;
}
