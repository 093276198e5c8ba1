/* SELECT, and running a plan for the statements that have one. */
#include "server/commands/commands.h"

struct select_output {
    struct result *result;
    struct row_shape shape;
    uint64_t row_count;
};

static struct row_shape select_shape(const struct bound_select *select,
                                     const struct binder *binder) {
    struct arena *arena = binder->arena;
    const struct id_list *results = &select->query.results;
    const char **names = ARENA_ARRAY(arena, const char *, results->count);
    struct type *types = ARENA_ARRAY(arena, struct type, results->count);
    struct column_origin *origins = ARENA_ARRAY(arena, struct column_origin, results->count);
    for (uint32_t i = 0; i < results->count; i++) {
        origins[i] = origin_find(binder, select->query.root, results->items[i]);
        names[i] = arena_string(arena, select->names.items[i]);
        types[i] = select->query.columns->types.items[results->items[i]];
    }
    return (struct row_shape){
        .column_count = results->count, .names = names, .types = types, .origins = origins};
}

int select_plan(struct execution *execution, const struct bound_select *select, bool with_effects,
                struct plan **out, struct error *err) {
    const struct value *parameters = NULL;
    PROPAGATE(execution_finish_binding(execution, with_effects, &parameters, err));
    return plan_query(&execution->connection->planner, &select->query, parameters, execution->arena,
                      out, err);
}

static void record_work(struct connection *connection, const struct query_profile *profile) {
    connection->activity.has_scanned = true;
    connection->last_work.count = 0;
    ARRAY_FOR_EACH (work, &profile->modules)
        ARRAY_PUSH(NULL, &connection->last_work, *work);
}

int select_run_plan(struct execution *execution, const struct plan *plan, rows_consumer *consume,
                    void *context, struct buffer *explanation, struct error *err) {
    struct connection *connection = execution->connection;
    const struct write_context *write = &connection->context.write;
    struct id_list clusters = query_clusters(write->engine, plan, execution->arena);
    struct table_list tables = {.items = execution->binder.tables.items,
                                .count = execution->binder.tables.count};
    const struct snapshot *snapshot = &(struct snapshot){0};
    if (tables.count > 0)
        PROPAGATE(txn_snapshot(write->txn, &clusters, &tables, &snapshot, err));

    int rc = 0;
    struct query *query = NULL;
    struct result_rows rows = {0};
    TRY(query_open(write->engine, write->txn, plan, snapshot, &write->query_options, &query, err));
    do {
        TRY(query_next(query, &rows, err));
        TRY(consume(context, &rows, err));
    } while (rows.count > 0);
    if (clusters.count > 0)
        record_work(connection, query_profile(query));
    if (explanation)
        plan_explain(explanation, plan, query_profile(query), connection->parts->config);
out:
    query_close(query);
    return rc;
}

/* The result begins as late as it can, since until then a stale plan may be made again. */
static int send_rows(void *context, const struct result_rows *rows, struct error *err) {
    struct select_output *output = context;
    if (!output->result->has_begun)
        PROPAGATE(result_begin(output->result, &output->shape, err));
    output->row_count += rows->count;
    return result_add_rows(output->result, rows, err);
}

static int bind_for_client(struct execution *execution, struct bound_select *out,
                           struct error *err) {
    PROPAGATE(bind_select(&execution->binder, NULL, execution->node->select_stmt, out, err));
    return bind_name_results(&execution->binder, out, err);
}

int run_select(struct execution *execution, struct error *err) {
    if (dml_handles(execution->node))
        return run_dml(execution, err);
    struct bound_select select = {0};
    struct plan *plan = NULL;
    PROPAGATE(bind_for_client(execution, &select, err));
    struct select_output output = {.result = execution->result,
                                   .shape = select_shape(&select, &execution->binder)};
    PROPAGATE(select_plan(execution, &select, true, &plan, err));
    PROPAGATE(select_run_plan(execution, plan, send_rows, &output, NULL, err));
    execution_count_rows(execution, "SELECT", output.row_count);
    return 0;
}

int describe_select(struct execution *execution, struct description *out, struct error *err) {
    if (dml_handles(execution->node))
        return describe_dml(execution, out, err);
    struct bound_select select = {0};
    PROPAGATE(bind_for_client(execution, &select, err));
    out->returns_rows = true;
    out->shape = select_shape(&select, &execution->binder);
    return 0;
}
