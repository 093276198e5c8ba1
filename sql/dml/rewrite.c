/* Filling a new store: CREATE TABLE AS, and the rewrite of ALTER TABLE. */
#include "sql/dml/feed.h"
#include "sql/dml/statement.h"

int dml_fill_table(const struct dml_context *context, struct binder *binder,
                   const struct logical_query *query, const struct value *parameters,
                   const struct table_def *table, uint64_t *row_count, struct error *err) {
    struct dml dml = {.description.kind = DML_INSERT, .binder = binder, .source = query->root};
    struct dml_result result;
    PROPAGATE(bind_write_target(binder, table, &dml.target, err));
    dml.first_returned = logical_scan(binder->arena, &binder->columns, table)->columns.items[0];
    for (uint32_t i = 0; i < table->columns.count; i++) {
        struct expr *value =
            i < query->results.count
                ? column_table_expr(&binder->columns, binder->arena, query->results.items[i])
                : expr_constant(binder->arena, table->columns.items[i].type, NULL_VALUE);
        ARRAY_PUSH(binder->arena, &dml.values, (struct assignment){i, value});
    }
    PROPAGATE(dml_run(context, &dml, parameters, &result, err));
    *row_count = result.row_count;
    return 0;
}

struct rewrite {
    const struct dml_context *context;
    struct write_target *target;
    struct loader *loader;
    struct arena scratch;
};

static int copy_rows(void *context, const struct result_rows *rows, struct error *err) {
    struct rewrite *rewrite = context;
    uint32_t bad_row;
    arena_reset(&rewrite->scratch);
    PROPAGATE(target_check_columns(rewrite->target, rows->columns, rows->count,
                                   rewrite->context->write.query_options.isa, &rewrite->scratch,
                                   &bad_row, err));
    PROPAGATE(loader_add(rewrite->loader, rows->columns, rows->count, err));
    return loader_wait_for_room(rewrite->loader, err);
}

int dml_rewrite_table(const struct dml_context *context, const struct table_def *old,
                      const struct table_def *table, struct error *err) {
    int rc = 0;
    struct arena arena = {.budget = context->write.budget};
    struct binder binder = {
        .arena = &arena, .catalog = txn_catalog(context->write.txn), .system = context->system};
    struct rewrite rewrite = {.context = context, .scratch.budget = context->write.budget};
    TRY(bind_write_target(&binder, table, &rewrite.target, err));
    TRY(bind_parameter_values(&binder, NULL, context->write.query_options.connection, true, &arena,
                              &rewrite.target->parameters, err));

    struct logical_query query = {.root = logical_scan(&arena, &binder.columns, old),
                                  .columns = &binder.columns};
    struct assignment_list nulls = {0};
    for (uint32_t i = 0; i < table->columns.count; i++) {
        const struct column_def *column = &table->columns.items[i];
        uint32_t id = column->is_hidden
                          ? column_table_add(&binder.columns, &arena, column->name, column->type)
                          : query.root->columns.items[i];
        if (column->is_hidden)
            ARRAY_PUSH(&arena, &nulls, {id, expr_constant(&arena, column->type, NULL_VALUE)});
        ARRAY_PUSH(&arena, &query.results, id);
    }
    query.root = logical_project(&arena, query.root, nulls);
    rewrite.loader = loader_create(&context->write, rewrite.target);
    TRY(feed_latest_rows(context, &query, &arena, (struct row_consumer){copy_rows, &rewrite}, err));
    TRY(finish_load(context, rewrite.loader, err));
out:
    loader_destroy(rewrite.loader);
    arena_release(&rewrite.scratch);
    arena_release(&arena);
    return rc;
}
