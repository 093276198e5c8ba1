/* Filling a new store: CREATE TABLE AS, the rewrite of ALTER TABLE, and a new index. */
#include "sql/dml/feed.h"
#include "sql/dml/statement.h"
#include "sql/exprs.h"

int dml_fill_table(const struct dml_context *context, struct binder *binder,
                   const struct logical_query *query, const struct value *parameters,
                   const struct table_def *table, uint64_t *row_count, struct error *err) {
    struct arena *arena = binder->arena;
    struct dml dml = {.description.kind = DML_INSERT, .binder = binder, .source = query->root};
    struct dml_result result;
    PROPAGATE(bind_write_target(binder, table, &dml.target, err));
    dml.first_returned = logical_scan(arena, &binder->columns, table)->columns.items[0];
    for (uint32_t i = 0; i < table->columns.count; i++) {
        struct expr *value =
            i < query->results.count
                ? column_table_expr(&binder->columns, arena, query->results.items[i])
                : expr_null(arena, table->columns.items[i].type);
        ARRAY_PUSH(arena, &dml.values, (struct assignment){i, value});
    }
    PROPAGATE(dml_run(context, &dml, parameters, &result, err));
    *row_count = result.row_count;
    return 0;
}

struct refill {
    const struct dml_context *context;
    struct write_target *target;
    struct loader *loader;
    struct arena scratch;
};

static int copy_rows(void *context, const struct result_rows *rows, struct error *err) {
    struct refill *refill = context;
    uint32_t bad_row;
    arena_reset(&refill->scratch);
    PROPAGATE(target_check_columns(refill->target, rows->columns, rows->count,
                                   refill->context->write.query_options.isa, &refill->scratch,
                                   &bad_row, err));
    PROPAGATE(loader_add(refill->loader, rows->columns, rows->count, err));
    return loader_wait_for_room(refill->loader, err);
}

/* Loads the values, one for each column of the target, for each of the source's latest rows. */
static int load_latest(const struct dml_context *context, struct binder *binder,
                       struct logical *source, const struct expr_list *values,
                       struct write_target *target, struct error *err) {
    int rc = 0;
    struct refill refill = {
        .context = context, .target = target, .scratch.budget = context->write.budget};
    struct logical_query query = feed_query(binder, source, values);
    TRY(dml_parameter_values(context, binder, &target->parameters, err));
    refill.loader = loader_create(&context->write, target);
    TRY(feed_latest_rows(context, &query, target->parameters, &(struct table_list){0},
                         binder->arena, (struct row_consumer){copy_rows, &refill}, err));
    TRY(finish_load(context, refill.loader, err));
out:
    loader_destroy(refill.loader);
    arena_release(&refill.scratch);
    return rc;
}

static int convert(struct binder *binder, struct scope *scope, const struct column_def *column,
                   const PgQuery__Node *using, struct expr **value, struct error *err) {
    if (using)
        PROPAGATE(bind_expr(binder, scope, using, value, err));
    if (expr_has_subquery(*value))
        return FAIL(err, SQLSTATE_UNSUPPORTED, "cannot use subquery in transform expression");
    if (coerce_to_column(binder, value, column, -1, err) == 0)
        return 0;
    if (!error_is(err, SQLSTATE_DATATYPE_MISMATCH))
        return -1;
    error_set(
        err, SQLSTATE_DATATYPE_MISMATCH, "%scolumn \"%s\" cannot be cast automatically to type %s",
        using ? "result of USING clause for " : "", column->name, type_info(column->type.id)->name);
    error_hint(err, "You might need to specify \"USING %s::%s\".", column->name,
               type_format(column->type, binder->arena));
    return -1;
}

static int rewrite_rows(const struct dml_context *context, const struct table_def *old,
                        const struct table_def *table, const struct conversion *conversion,
                        struct arena *arena, struct error *err) {
    struct binder binder = dml_binder(context, arena);
    struct scope scope = {.clause = "transform expressions"};
    struct logical *scan = scope_add_table(&binder, &scope, old, NULL)->scan;
    struct expr_list values = {0};
    for (uint32_t i = 0; i < table->columns.count; i++) {
        const struct column_def *column = &table->columns.items[i];
        struct expr *value;
        if (column->generated_sql &&
            i >= old->columns.count) /* The first scan's ids are positions. */
            PROPAGATE(bind_generated(&binder, old, column, &value, err));
        else if (column->is_hidden || i >= old->columns.count)
            PROPAGATE(bind_default(&binder, column, &value, err));
        else
            value = column_table_expr(&binder.columns, arena, scan->columns.items[i]);
        if (conversion->is_wanted && conversion->column == i)
            PROPAGATE(convert(&binder, &scope, column, conversion->using, &value, err));
        ARRAY_PUSH(arena, &values, value);
    }
    struct write_target *target;
    PROPAGATE(bind_write_target(&binder, table, &target, err));
    for (uint32_t i = 0; i < table->checks.count; i++)
        if (table->checks.items[i].is_unvalidated)
            target->checks.items[i] = expr_boolean(arena, true);
    target->row_size_limit = context->write.row_size_limit;
    return load_latest(context, &binder, scan, &values, target, err);
}

int dml_rewrite_table(const struct dml_context *context, const struct table_def *old,
                      const struct table_def *table, const struct conversion *conversion,
                      struct error *err) {
    struct arena arena = {.budget = context->write.budget};
    int rc = rewrite_rows(context, old, table, conversion, &arena, err);
    arena_release(&arena);
    return rc;
}

static int load_entries(const struct dml_context *context, const struct table_def *table,
                        const struct index_def *index, struct arena *arena, struct error *err) {
    struct binder binder = dml_binder(context, arena);
    /* As the first scan, its columns' ids are their positions. */
    struct logical *scan = logical_scan(arena, &binder.columns, table);
    struct index_target hidden;
    struct expr_list has_entry = {0};
    PROPAGATE(bind_index_target(&binder, table, index, &hidden, err));
    ARRAY_FOR_EACH (column, &hidden.form.table->key)
        ARRAY_PUSH(arena, &has_entry,
                   expr_not(arena, expr_is_null(arena, hidden.sources.items[*column])));
    return load_latest(context, &binder, logical_filter(arena, scan, has_entry), &hidden.sources,
                       &(struct write_target){.form = hidden.form}, err);
}

int dml_fill_index(const struct dml_context *context, const struct table_def *table,
                   const struct index_def *index, struct error *err) {
    struct arena arena = {.budget = context->write.budget};
    int rc = load_entries(context, table, index, &arena, err);
    arena_release(&arena);
    return rc;
}
