/* Views, plain and materialized. A view is its text, and a note of what each name in it meant
 * (struct view_source).
 */
#include "sql/access/statements.h"
#include "sql/ddl/create.h"
#include "sql/parse_tree.h"

/* Other views may read the old columns, so those must stay as they are. */
static int keep_old_columns(const struct table_def *old, struct table_def *view,
                            struct arena *arena, struct error *err) {
    if (view->columns.count < old->columns.count)
        return FAIL(err, SQLSTATE_INVALID_TABLE_DEFINITION, "cannot drop columns from view");
    for (uint32_t i = 0; i < old->columns.count; i++) {
        const struct column_def *before = &old->columns.items[i];
        struct column_def *after = &view->columns.items[i];
        if (strcmp(before->name, after->name) != 0)
            return FAIL(err, SQLSTATE_INVALID_TABLE_DEFINITION,
                        "cannot change name of view column \"%s\" to \"%s\"", before->name,
                        after->name);
        if (before->type.id != after->type.id || before->type.modifier != after->type.modifier)
            return FAIL(err, SQLSTATE_INVALID_TABLE_DEFINITION,
                        "cannot change data type of view column \"%s\" from %s to %s", before->name,
                        type_format(before->type, arena), type_format(after->type, arena));
        after->comment = before->comment;
    }
    return 0;
}

static struct view_source *source_for(struct table_def *view, const struct view_read *read,
                                      struct arena *arena) {
    ARRAY_FOR_EACH (source, &view->sources)
        if (strcmp(source->written_name, read->name->relname) == 0 &&
            strcmp(source->written_schema, read->name->schemaname) == 0)
            return source;
    struct view_source source = {.table_id = read->table->id,
                                 .written_schema = read->name->schemaname,
                                 .written_name = read->name->relname};
    ARRAY_FOR_EACH (column, &read->table->columns)
        ARRAY_PUSH(arena, &source.column_names, column->is_hidden ? "" : column->name);
    ARRAY_PUSH(arena, &view->sources, source);
    return &view->sources.items[view->sources.count - 1];
}

static void record_sources(struct table_def *view, const struct view_reads *reads,
                           struct arena *arena) {
    ARRAY_FOR_EACH (read, reads) {
        struct view_source *source = source_for(view, read, arena);
        /* An alias that names columns goes by their order, so it needs them all. */
        bool uses_all = read->name->alias && read->name->alias->n_colnames > 0;
        for (uint32_t i = 0; i < read->columns.count; i++)
            if (uses_all || column_set_has(reads->used, read->columns.items[i]))
                id_list_add(arena, &source->used_columns, i);
    }
}

static int start_view(struct ddl *ddl, const PgQuery__ViewStmt *create, bool is_temporary,
                      struct edit *out, struct error *err) {
    PgQuery__RangeVar name = *create->view;
    if (is_temporary && name.relpersistence[0] != 't') {
        DDL_NOTICE(ddl, SQLSTATE_SUCCESS, "view \"%s\" will be a temporary view", name.relname);
        name.relpersistence = "t";
    }
    const struct table_def *schema;
    PROPAGATE(schema_for_new(ddl, &name, &schema, err));
    const struct table_def *old = catalog_find(txn_catalog(ddl->txn), schema->id, name.relname);
    if (old && create->replace) {
        PROPAGATE(relation_check_type((struct relation){.table = old}, OBJECT_TYPE(VIEW), err));
        PROPAGATE(ddl_require_owner(ddl, old, err));
        return edit_begin(ddl, old->id, out, err);
    }
    struct table_def *view;
    if (relation_start(ddl, &name, TABLE_VIEW, false, &view, err) == 0) {
        *out = edit_new(ddl, view);
        return 0;
    }
    if (create->replace && catalog_find(txn_catalog(ddl->txn), schema->id, name.relname))
        return FAIL(err, SQLSTATE_STALE_PLAN, "the view was made during the statement");
    return -1;
}

static bool reads_temporary(const struct binder *binder) {
    ARRAY_FOR_EACH (table, &binder->tables)
        if ((*table)->is_temporary)
            return true;
    return false;
}

/* The binder has bound the query. */
static int store_query(struct edit *edit, const struct binder *binder, const PgQuery__Node *query,
                       struct error *err) {
    struct ddl *ddl = edit->ddl;
    PROPAGATE(deparse_statement(query, ddl->arena, &edit->table->view_sql, err));
    record_sources(edit->table, binder->view_reads, ddl->arena);
    /* The locks keep what the view reads from being dropped before the view can be seen. */
    ARRAY_FOR_EACH (table, &binder->tables) {
        if ((*table)->id == edit->table->id)
            return FAIL_UNSUPPORTED(err, -1, "a view that reads itself");
        PROPAGATE(txn_lock_table(ddl->txn, *table, LOCK_INTENT_SHARED, err));
    }
    return 0;
}

int ddl_create_view(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    const PgQuery__ViewStmt *create = statement->view_stmt;
    if (create->with_check_option != PG_QUERY__VIEW_CHECK_OPTION__NO_CHECK_OPTION)
        return FAIL_UNSUPPORTED(err, -1, "WITH CHECK OPTION");
    if (create->n_options > 0)
        return FAIL_UNSUPPORTED(err, -1, "a view with options");
    struct view_reads reads = {0};
    struct binder binder = ddl_binder(ddl);
    binder.view_reads = &reads;
    struct bound_select select;
    PROPAGATE(create_bind_query(&binder, create->query, &select, err));
    struct edit edit;
    PROPAGATE(start_view(ddl, create, reads_temporary(&binder), &edit, err));
    struct table_def *view = edit.table;
    view->columns.count = view->sources.count = 0;
    PROPAGATE(
        create_take_columns(view, &select, create->aliases, create->n_aliases, ddl->arena, err));
    if (edit.old)
        PROPAGATE(keep_old_columns(edit.old, view, ddl->arena, err));
    PROPAGATE(store_query(&edit, &binder, create->query, err));
    return edit_finish(&edit, err);
}

static int fill_view(struct ddl *ddl, uint64_t id, struct error *err) {
    struct binder binder = ddl_binder(ddl);
    struct statement_list statements;
    struct bound_select select;
    binder.view = ddl_table(ddl, id);
    PROPAGATE(parse_statements(binder.view->view_sql, ddl->arena, &statements, err));
    if (create_bind_query(&binder, statements.items[0].node, &select, err) == 0)
        return create_fill(ddl, &binder, &select, id, err);
    error_at(err, -1);
    return -1;
}

int create_materialized_view(struct ddl *ddl, const PgQuery__CreateTableAsStmt *create,
                             struct error *err) {
    const PgQuery__IntoClause *into = create->into;
    struct view_reads reads = {0};
    struct binder binder = ddl_binder(ddl);
    binder.view_reads = &reads;
    struct bound_select select;
    struct table_def *view;
    PROPAGATE(create_bind_query(&binder, create->query, &select, err));
    PROPAGATE(relation_start(ddl, into->rel, TABLE_ORDINARY, create->if_not_exists, &view, err));
    if (!view)
        return 0;
    if (view->is_temporary || reads_temporary(&binder))
        return FAIL(err, SQLSTATE_UNSUPPORTED,
                    "materialized views must not be, or use, temporary relations");
    struct edit edit = edit_new(ddl, view);
    view->is_unpopulated = into->skip_data;
    PROPAGATE(
        create_take_columns(view, &select, into->col_names, into->n_col_names, ddl->arena, err));
    PROPAGATE(layout_apply_options(&edit, into->options, into->n_options, false, err));
    PROPAGATE(store_query(&edit, &binder, create->query, err));
    PROPAGATE(edit_finish(&edit, err));
    return into->skip_data ? 0 : fill_view(ddl, view->id, err);
}

/* Readers never wait for it, so CONCURRENTLY changes nothing. */
int ddl_refresh_view(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    const PgQuery__RefreshMatViewStmt *refresh = statement->refresh_mat_view_stmt;
    struct relation found;
    struct edit edit;
    PROPAGATE(
        relation_find_altered(ddl, refresh->relation, OBJECT_TYPE(MATVIEW), false, &found, err));
    PROPAGATE(edit_begin(ddl, found.table->id, &edit, err));
    edit.is_empty = true;
    edit.table->is_unpopulated = refresh->skip_data;
    PROPAGATE(edit_finish(&edit, err));
    if (!refresh->skip_data)
        PROPAGATE(fill_view(ddl, edit.table->id, err));
    ddl->has_row_count = false;
    return 0;
}
