#include "sql/dml/copy.h"

#include "engine/expr/sequence_calls.h"
#include "engine/write/copy/stream.h"
#include "sql/access/access.h"
#include "sql/dml/copy_options.h"
#include "sql/dml/feed.h"
#include "sql/dml/references.h"
#include "sql/dml/statement.h"

struct copy_from {
    const struct dml_context *context;
    struct copy_source source;
    struct loader *loader;
    struct copy_stream *stream;
};

static int bind_table(struct binder *binder, const PgQuery__CopyStmt *statement,
                      struct write_target **target, struct copy_format *format, struct error *err) {
    const struct table_def *table;
    struct id_list positions = {0};
    PROPAGATE(bind_table_name(binder, statement->relation, &table, err));
    if (table->kind != TABLE_ORDINARY || table->view_sql)
        return FAIL(err, SQLSTATE_WRONG_OBJECT_TYPE, "cannot copy %s %s \"%s\"",
                    statement->is_from ? "to" : "from", table->view_sql ? "view" : "sequence",
                    table->name);
    PROPAGATE(access_require(binder->catalog, binder->search_path.role_id, table,
                             statement->is_from ? RIGHT_INSERT : RIGHT_SELECT, err));
    PROPAGATE(bind_write_target(binder, table, target, err));
    for (size_t i = 0; i < statement->n_attlist; i++)
        PROPAGATE(bind_listed_column(binder, *target, node_string(statement->attlist[i]), -1,
                                     &positions, err));
    if (statement->n_attlist == 0)
        positions = visible_columns(table, binder->arena);
    ARRAY_FOR_EACH (position, &positions) {
        const struct column_def *column = &table->columns.items[*position];
        if (column->generated_sql && statement->n_attlist > 0)
            return FAIL(err, SQLSTATE_INVALID_COLUMN_REFERENCE,
                        "column \"%s\" is a generated column", column->name);
        if (column->generated_sql)
            continue;
        ARRAY_PUSH(binder->arena, &format->columns,
                   (struct copy_column){
                       .name = column->name, .type = column->type, .position = *position});
    }
    return 0;
}

static int bind_defaults(struct binder *binder, struct copy_source *source, struct error *err) {
    const struct row_form *form = &source->target->form;
    bool *is_given = ARENA_ARRAY(binder->arena, bool, form->column_count);
    ARRAY_FOR_EACH (column, &source->format.columns)
        is_given[column->position] = true;
    for (uint32_t i = 0; i < form->column_count; i++) {
        struct assignment missing = {.column = i};
        if (is_given[i])
            continue;
        PROPAGATE(bind_default(binder, &form->table->columns.items[i], &missing.expr, err));
        ARRAY_PUSH(binder->arena, &source->defaults, missing);
        source->is_serial |= expr_needs_gateway(missing.expr);
    }
    ARRAY_FOR_EACH (check, &source->target->checks)
        source->is_serial |= expr_needs_gateway(*check);
    return 0;
}

static int bind_filter(struct binder *binder, const PgQuery__Node *where,
                       struct copy_source *source, struct error *err) {
    struct scope scope = {.clause = "COPY FROM WHERE conditions"};
    const struct table_def *table = source->target->form.table;
    uint32_t first = scope_add_table(binder, &scope, table, NULL)->scan->columns.items[0];
    PROPAGATE(bind_expr(binder, &scope, where, &source->filter, err));
    PROPAGATE(coerce_to_boolean(binder, &source->filter, "WHERE", node_location(where), err));
    return bind_by_position(binder, &source->filter, first, scope.clause, err);
}

static int prepare_load(void *loader, struct error *err) {
    PROPAGATE(loader_begin_bulk(loader, err));
    return loader_wait_for_room(loader, err);
}

static int add_to_load(void *loader, const struct result_rows *rows, struct error *err) {
    return loader_add(loader, rows->columns, rows->count, err);
}

int copy_from_begin(const struct dml_context *context, struct binder *binder,
                    const PgQuery__CopyStmt *statement, struct copy_from **out, struct error *err) {
    struct copy_from *copy = ARENA_NEW(binder->arena, struct copy_from);
    struct copy_source *source = &copy->source;
    struct write_target *target;
    PROPAGATE(bind_table(binder, statement, &target, &source->format, err));
    source->target = target;
    source->format.zone = binder->zone;
    PROPAGATE(copy_read_options(statement, binder->arena, &source->format, err));
    PROPAGATE(bind_defaults(binder, source, err));
    if (statement->where_clause)
        PROPAGATE(bind_filter(binder, statement->where_clause, source, err));
    PROPAGATE(bind_finish(binder, err));
    if (binder->parameter_types.count > 0)
        return FAIL(err, SQLSTATE_UNDEFINED_PARAMETER, "COPY takes no parameters");
    PROPAGATE(bind_parameter_values(binder, NULL, context->write.query_options.connection, true,
                                    binder->arena, &target->parameters, err));
    target->row_size_limit = context->write.row_size_limit;
    /* The weakest lock that keeps the definition: two loads can both go on to a stronger one. */
    PROPAGATE(txn_lock_table(context->write.txn, target->form.table, LOCK_INTENT_SHARED, err));

    copy->context = context;
    target->references =
        reference_log_create(binder->catalog, target->form.table, context->write.budget);
    copy->loader = loader_create(&context->write, target);
    copy->stream = copy_stream_create(&context->write, source,
                                      (struct copy_sink){prepare_load, add_to_load, copy->loader},
                                      COPY_CHUNK_SIZE);
    *out = copy;
    return 0;
}

const struct copy_format *copy_from_format(const struct copy_from *copy) {
    return &copy->source.format;
}

int copy_from_feed(struct copy_from *copy, struct bytes data, struct error *err) {
    return copy_stream_feed(copy->stream, data, err);
}

int copy_from_finish(struct copy_from *copy, uint64_t *row_count, struct error *err) {
    PROPAGATE(copy_stream_finish(copy->stream, row_count, err));
    PROPAGATE(finish_load(copy->context, copy->loader, err));
    return references_enforce(copy->context, copy->source.target->references, err);
}

void copy_from_close(struct copy_from *copy) {
    if (!copy)
        return;
    copy_stream_destroy(copy->stream);
    loader_destroy(copy->loader);
    reference_log_destroy(copy->source.target->references);
}

static int bind_copied_table(struct binder *binder, const PgQuery__CopyStmt *statement,
                             struct copy_format *format, struct bound_select *out,
                             struct error *err) {
    struct write_target *target;
    PROPAGATE(bind_table(binder, statement, &target, format, err));
    struct logical *scan = logical_scan(binder->arena, &binder->columns, target->form.table);
    *out = (struct bound_select){.query = {.root = scan, .columns = &binder->columns}};
    ARRAY_FOR_EACH (column, &format->columns) {
        ARRAY_PUSH(binder->arena, &out->query.results, scan->columns.items[column->position]);
        ARRAY_PUSH(binder->arena, &out->names, column->name);
    }
    return 0;
}

static int bind_copied_query(struct binder *binder, const PgQuery__Node *query,
                             struct copy_format *format, struct bound_select *out,
                             struct error *err) {
    if (!NODE_IS(query, SELECT_STMT) || dml_handles(query))
        return FAIL_UNSUPPORTED(err, -1, "COPY of anything but a table or a plain SELECT");
    PROPAGATE(bind_select(binder, NULL, query->select_stmt, out, err));
    PROPAGATE(bind_name_results(binder, out, err));
    for (uint32_t i = 0; i < out->names.count; i++) {
        struct type type = binder->columns.types.items[out->query.results.items[i]];
        ARRAY_PUSH(binder->arena, &format->columns,
                   (struct copy_column){.name = out->names.items[i], .type = type});
    }
    return 0;
}

int copy_to_bind(struct binder *binder, const PgQuery__CopyStmt *statement,
                 struct copy_format *format, struct bound_select *query, struct error *err) {
    *format = (struct copy_format){.zone = binder->zone};
    PROPAGATE(statement->query ? bind_copied_query(binder, statement->query, format, query, err)
                               : bind_copied_table(binder, statement, format, query, err));
    return copy_read_options(statement, binder->arena, format, err);
}
