#include "sql/dml/feed.h"

#include "storage/key.h"

int feed_rows(const struct dml_context *context, const struct plan *plan,
              const struct snapshot *snapshot, struct row_consumer consumer, struct error *err) {
    int rc = 0;
    struct query *query = NULL;
    struct result_rows rows;
    TRY(query_open(context->write.engine, plan, snapshot, &context->write.query_options, &query,
                   err));
    TRY(query_next(query, &rows, err));
    while (rows.count > 0) {
        TRY(consumer.consume(consumer.context, &rows, err));
        TRY(query_next(query, &rows, err));
    }
out:
    query_close(query);
    return rc;
}

int feed_latest_rows(const struct dml_context *context, const struct logical_query *query,
                     struct arena *arena, struct row_consumer consumer, struct error *err) {
    struct plan *plan;
    const struct snapshot *snapshot;
    PROPAGATE(plan_query(context->planner, query, NULL, arena, &plan, err));
    struct id_list clusters = query_clusters(context->write.engine, plan, arena);
    PROPAGATE(txn_snapshot_latest(context->write.txn, &clusters, &(struct table_list){0}, &snapshot,
                                  err));
    return feed_rows(context, plan, snapshot, consumer, err);
}

static struct expr *compare_to(struct arena *arena, struct expr *left, enum comparison comparison,
                               int128 integer) {
    return expr_compare(arena, comparison, left,
                        expr_constant(arena, left->type, (struct value){.integer = integer}));
}

/* Counts the rows in the range of the loaded keys, all together or for each key. The count is the
 * last result. */
static struct logical_query count_rows(const struct loaded_keys *keys, bool by_key,
                                       struct arena *arena) {
    const struct table_def *table = keys->table;
    struct logical_query query = {.columns = ARENA_NEW(arena, struct column_table)};
    struct logical *scan = logical_scan(arena, query.columns, table);
    struct expr_list range = {0};
    if (keys->has_bounds) {
        struct expr *first =
            column_table_expr(query.columns, arena, scan->columns.items[table->key.items[0]]);
        int128 greatest = integer_type_max(first->type.id);
        ARRAY_PUSH(arena, &range,
                   compare_to(arena, first, COMPARE_GREATER_EQUAL, MAX(keys->min, -greatest - 1)));
        ARRAY_PUSH(arena, &range,
                   compare_to(arena, first, COMPARE_LESS_EQUAL, MIN(keys->max, greatest)));
    }
    query.root = logical_new(arena, LOGICAL_AGGREGATE, logical_filter(arena, scan, range));
    for (uint32_t i = 0; by_key && i < table->key.count; i++) {
        uint32_t source = scan->columns.items[table->key.items[i]];
        uint32_t column = column_table_copy(query.columns, arena, source);
        ARRAY_PUSH(arena, &query.root->aggregate.keys,
                   (struct assignment){column, column_table_expr(query.columns, arena, source)});
        ARRAY_PUSH(arena, &query.results, column);
    }
    uint32_t count = column_table_add(query.columns, arena, "count", type_of(TYPE_INT8));
    ARRAY_PUSH(arena, &query.root->aggregate.aggregates,
               (struct aggregate){.kind = AGGREGATE_COUNT, .column = count});
    ARRAY_PUSH(arena, &query.results, count);
    return query;
}

static struct logical_query find_repeated_key(const struct loaded_keys *keys, struct arena *arena) {
    struct logical_query query = count_rows(keys, true, arena);
    struct expr *count =
        column_table_expr(query.columns, arena, query.results.items[query.results.count - 1]);
    struct expr_list repeated = {0};
    ARRAY_PUSH(arena, &repeated, compare_to(arena, count, COMPARE_GREATER, 1));
    query.root = logical_new(arena, LOGICAL_LIMIT, logical_filter(arena, query.root, repeated));
    query.root->limit.count = expr_constant(arena, count->type, (struct value){.integer = 1});
    return query;
}

static int take_count(void *count, const struct result_rows *rows, struct error *err UNUSED) {
    *(uint64_t *)count = (uint64_t)vector_get(&rows->columns[0], 0).integer;
    return 0;
}

static int report_key(void *context, const struct result_rows *rows, struct error *err) {
    const struct table_def *table = ((const struct loaded_keys *)context)->table;
    struct value key[table->key.count];
    vectors_get_row(rows->columns, table->key.count, 0, key);
    error_duplicate_key(err, table, key);
    return -1;
}

/* Sorted input whose range holds no other row is proven by a count. Any other needs grouping. */
static int prove_keys(const struct dml_context *context, struct loaded_keys *keys,
                      struct arena *arena, struct error *err) {
    if (!keys->segments_overlap) {
        uint64_t count = 0;
        struct logical_query query = count_rows(keys, false, arena);
        PROPAGATE(feed_latest_rows(context, &query, arena,
                                   (struct row_consumer){take_count, &count}, err));
        if (count == keys->row_count)
            return 0;
    }
    struct logical_query query = find_repeated_key(keys, arena);
    return feed_latest_rows(context, &query, arena, (struct row_consumer){report_key, keys}, err);
}

int finish_load(const struct dml_context *context, struct loader *loader, struct error *err) {
    int rc = 0;
    struct arena arena = {.budget = context->write.budget};
    struct loaded_keys_list unproven;
    TRY(loader_finish(loader, &unproven, err));
    ARRAY_FOR_EACH (keys, &unproven)
        TRY(prove_keys(context, keys, &arena, err));
out:
    arena_release(&arena);
    return rc;
}
