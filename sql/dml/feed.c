#include "sql/dml/feed.h"

#include "sql/exprs.h"
#include "storage/key.h"

int feed_rows(const struct dml_context *context, const struct plan *plan,
              const struct snapshot *snapshot, struct row_consumer consumer, struct error *err) {
    int rc = 0;
    struct query *query = NULL;
    struct result_rows rows;
    TRY(query_open(context->write.engine, context->write.txn, plan, snapshot,
                   &context->write.query_options, &query, err));
    TRY(query_next(query, &rows, err));
    while (rows.count > 0) {
        TRY(consumer.consume(consumer.context, &rows, err));
        TRY(query_next(query, &rows, err));
    }
out:
    query_close(query);
    return rc;
}

struct logical_query feed_query(struct binder *binder, struct logical *source,
                                const struct expr_list *values) {
    struct logical_query query = {.columns = &binder->columns};
    struct assignment_list projections = {0};
    ARRAY_FOR_EACH (value, values) {
        uint32_t id = column_table_add(query.columns, binder->arena, "value", (*value)->type);
        ARRAY_PUSH(binder->arena, &projections, {id, *value});
        ARRAY_PUSH(binder->arena, &query.results, id);
    }
    query.root = logical_project(binder->arena, source, projections);
    return query;
}

int feed_latest_rows(const struct dml_context *context, const struct logical_query *query,
                     const struct value *parameters, const struct table_list *tables,
                     struct arena *arena, struct row_consumer consumer, struct error *err) {
    struct plan *plan;
    const struct snapshot *snapshot;
    PROPAGATE(plan_query(context->planner, query, parameters, arena, &plan, err));
    struct id_list clusters = query_clusters(context->write.engine, plan, arena);
    PROPAGATE(txn_snapshot_latest(context->write.txn, &clusters, tables, &snapshot, err));
    return feed_rows(context, plan, snapshot, consumer, err);
}

static struct logical *first_row_of(struct arena *arena, struct logical *source) {
    struct logical *node = logical_new(arena, LOGICAL_LIMIT, source);
    node->limit.count = expr_integer(arena, TYPE_INT8, 1);
    return node;
}

struct row_teller {
    struct row_listener listener;
    uint32_t width;
};

static int tell_row(void *context, const struct result_rows *rows, struct error *err) {
    const struct row_teller *teller = context;
    struct value row[MAX_INDEX_PARTS];
    vectors_get_row(rows->columns, teller->width, 0, row);
    return teller->listener.on_row(teller->listener.context, row, err);
}

int feed_first_row(const struct dml_context *context, struct binder *binder, struct logical *source,
                   const struct expr_list *values, struct row_listener listener,
                   struct error *err) {
    struct logical_query query = feed_query(binder, first_row_of(binder->arena, source), values);
    struct table_list tables = {.items = binder->tables.items, .count = binder->tables.count};
    struct row_teller teller = {listener, values->count};
    const struct value *parameters;
    PROPAGATE(dml_parameter_values(context, binder, &parameters, err));
    return feed_latest_rows(context, &query, parameters, &tables, binder->arena,
                            (struct row_consumer){tell_row, &teller}, err);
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
    query.root = first_row_of(arena, logical_filter(arena, query.root, repeated));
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
        PROPAGATE(feed_latest_rows(context, &query, NULL, &(struct table_list){0}, arena,
                                   (struct row_consumer){take_count, &count}, err));
        if (count == keys->row_count)
            return 0;
    }
    struct logical_query query = find_repeated_key(keys, arena);
    return feed_latest_rows(context, &query, NULL, &(struct table_list){0}, arena,
                            (struct row_consumer){report_key, keys}, err);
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
