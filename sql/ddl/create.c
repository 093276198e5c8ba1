/* CREATE TABLE and CREATE TABLE AS. */
#include "sql/ddl/create.h"

#include "sql/access/statements.h"

#define ON_COMMIT(name) PG_QUERY__ON_COMMIT_ACTION__ONCOMMIT_##name

/* The parser's bits for LIKE's INCLUDING. */
enum {
    LIKE_COMMENTS = 1 << 0,
    LIKE_CONSTRAINTS = 1 << 2,
    LIKE_DEFAULTS = 1 << 3,
    LIKE_GENERATED = 1 << 4,
    LIKE_IDENTITY = 1 << 5,
    LIKE_INDEXES = 1 << 6,
};

static int read_storage_clauses(struct edit *edit, PgQuery__OnCommitAction on_commit,
                                const char *access_method, struct error *err) {
    if (access_method[0] != '\0' && strcmp(access_method, "heap") != 0)
        return FAIL(err, SQLSTATE_UNDEFINED_OBJECT, "access method \"%s\" does not exist",
                    access_method);
    if (on_commit != ON_COMMIT(NOOP) && !edit->table->is_temporary)
        return FAIL(err, SQLSTATE_INVALID_TABLE_DEFINITION,
                    "ON COMMIT can only be used on temporary tables");
    edit->table->on_commit = on_commit == ON_COMMIT(DROP)          ? ON_COMMIT_DROP
                             : on_commit == ON_COMMIT(DELETE_ROWS) ? ON_COMMIT_DELETE
                                                                   : ON_COMMIT_PRESERVE;
    edit->ddl->has_commit_action |= edit->table->on_commit != ON_COMMIT_PRESERVE;
    return 0;
}

static int copy_column(struct edit *edit, const struct column_def *source, uint32_t including,
                       struct error *err) {
    uint32_t position = edit->table->columns.count;
    PROPAGATE(column_append(edit->table, source->name, source->type, edit->ddl->arena, err));
    struct column_def *column = &edit->table->columns.items[position];
    column->not_null = source->not_null;
    column->comment = including & LIKE_COMMENTS ? source->comment : NULL;
    column->generated_sql = including & LIKE_GENERATED ? source->generated_sql : NULL;
    if (source->identity && including & LIKE_IDENTITY) {
        column->identity = source->identity;
        return column_add_sequence(edit, position, NULL, 0, err);
    }
    if (!source->identity && including & LIKE_DEFAULTS) {
        column->default_sql = source->default_sql;
        column->sequence_id = source->sequence_id;
    }
    return 0;
}

static void renumber(struct id_list *columns, const struct table_def *from,
                     const struct table_def *to) {
    ARRAY_FOR_EACH (column, columns)
        if (*column != INDEX_EXPRESSION)
            *column = (uint32_t)table_find_column(to, from->columns.items[*column].name);
}

static int copy_index(struct edit *edit, const struct table_def *source, struct index_def *index,
                      struct error *err) {
    if (index->is_primary && table_primary_key(edit->table))
        return FAIL(err, SQLSTATE_INVALID_TABLE_DEFINITION,
                    "multiple primary keys for table \"%s\" are not allowed", edit->table->name);
    renumber(&index->columns, source, edit->table);
    renumber(&index->included, source, edit->table);
    index->comment = index->constraint_comment = NULL;
    bool is_plain = !index->is_primary && id_list_find(&index->columns, INDEX_EXPRESSION) < 0;
    const char *label = index->is_primary ? "pkey" : index->constraint_id ? "key" : "idx";
    PROPAGATE(
        constraint_name(edit, "", is_plain ? &index->columns : NULL, label, &index->name, err));
    return index_add(edit, index, index->constraint_id != 0, err);
}

static int copy_definition(struct edit *edit, const PgQuery__TableLikeClause *like,
                           struct error *err) {
    struct ddl *ddl = edit->ddl;
    struct binder binder = ddl_binder(ddl);
    const struct table_def *found;
    PROPAGATE(bind_table_name(&binder, like->relation, &found, err));
    PROPAGATE(ddl_require(ddl, found, RIGHT_SELECT, err));
    PROPAGATE(txn_lock_table(ddl->txn, found, LOCK_INTENT_SHARED, err));
    struct table_def *source = table_def_copy(found, ddl->arena);
    ARRAY_FOR_EACH (column, &source->columns)
        if (!column->is_hidden)
            PROPAGATE(copy_column(edit, column, like->options, err));
    for (uint32_t i = 0; like->options & LIKE_CONSTRAINTS && i < source->checks.count; i++) {
        struct check_def check = {.sql = source->checks.items[i].sql};
        PROPAGATE(constraint_name(edit, source->checks.items[i].name, NULL, "", &check.name, err));
        PROPAGATE(ddl_new_id(ddl, &check.id, err));
        ARRAY_PUSH(ddl->arena, &edit->table->checks, check);
    }
    for (uint32_t i = 0; like->options & LIKE_INDEXES && i < source->indexes.count; i++)
        PROPAGATE(copy_index(edit, source, &source->indexes.items[i], err));
    return 0;
}

static int add_foreign_keys(struct ddl *ddl, uint64_t id, const PgQuery__CreateStmt *create,
                            struct error *err) {
    struct edit edit = {.ddl = ddl, .old = ddl_table(ddl, id), .is_empty = true};
    edit.table = table_def_copy(edit.old, ddl->arena);
    for (size_t i = 0; i < create->n_table_elts; i++)
        PROPAGATE(constraints_add(&edit, create->table_elts[i], FOREIGN_KEYS, err));
    ARRAY_FOR_EACH (key, &edit.table->foreign_keys)
        key->is_unvalidated = false;
    return edit.table->foreign_keys.count > 0 ? edit_finish(&edit, err) : 0;
}

int ddl_create_table(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    const PgQuery__CreateStmt *create = statement->create_stmt;
    if (create->partspec || create->partbound)
        return FAIL_UNSUPPORTED(err, -1, "partitioning");
    if (create->n_inh_relations > 0)
        return FAIL_UNSUPPORTED(err, -1, "INHERITS");
    if (create->of_typename)
        return FAIL_UNSUPPORTED(err, -1, "CREATE TABLE OF");
    struct table_def *table;
    PROPAGATE(
        relation_start(ddl, create->relation, TABLE_ORDINARY, create->if_not_exists, &table, err));
    if (!table)
        return 0;

    struct edit edit = edit_new(ddl, table);
    PROPAGATE(read_storage_clauses(&edit, create->oncommit, create->access_method, err));
    for (size_t i = 0; i < create->n_table_elts; i++) {
        const PgQuery__Node *element = create->table_elts[i];
        if (NODE_IS(element, COLUMN_DEF))
            PROPAGATE(column_define(&edit, element->column_def, err));
        else if (NODE_IS(element, TABLE_LIKE_CLAUSE))
            PROPAGATE(copy_definition(&edit, element->table_like_clause, err));
    }
    ARRAY_FOR_EACH (column, &table->columns)
        PROPAGATE(column_check_generation(&edit, column, err));
    PROPAGATE(layout_apply_options(&edit, create->options, create->n_options, false, err));
    for (size_t i = 0; i < create->n_table_elts; i++)
        PROPAGATE(constraints_add(&edit, create->table_elts[i], OWN_CONSTRAINTS, err));
    PROPAGATE(edit_finish(&edit, err));
    return add_foreign_keys(ddl, table->id, create, err);
}

int create_bind_query(struct binder *binder, const PgQuery__Node *query, struct bound_select *out,
                      struct error *err) {
    if (!NODE_IS(query, SELECT_STMT) || dml_handles(query))
        return FAIL_UNSUPPORTED(err, -1, "defining a relation by anything but a plain SELECT");
    PROPAGATE(bind_select(binder, NULL, query->select_stmt, out, err));
    return bind_finish(binder, err);
}

int create_take_columns(struct table_def *table, const struct bound_select *select,
                        PgQuery__Node *const *names, size_t name_count, struct arena *arena,
                        struct error *err) {
    const struct id_list *results = &select->query.results;
    if (name_count > results->count)
        return FAIL(err, SQLSTATE_SYNTAX_ERROR, "too many column names were specified");
    for (uint32_t i = 0; i < results->count; i++)
        PROPAGATE(column_append(table,
                                i < name_count ? node_string(names[i]) : select->names.items[i],
                                select->query.columns->types.items[results->items[i]], arena, err));
    return 0;
}

int create_fill(struct ddl *ddl, struct binder *binder, const struct bound_select *select,
                uint64_t table_id, struct error *err) {
    const struct value *parameters = NULL;
    PROPAGATE(bind_parameter_values(binder, ddl->parameters,
                                    ddl->context->write.query_options.connection, true, ddl->arena,
                                    &parameters, err));
    ddl->has_row_count = true;
    return dml_fill_table(ddl->context, binder, &select->query, parameters,
                          ddl_table(ddl, table_id), &ddl->row_count, err);
}

static int create_from_query(struct ddl *ddl, const PgQuery__IntoClause *into,
                             const PgQuery__Node *query, bool if_not_exists, struct error *err) {
    struct table_def *table;
    PROPAGATE(relation_start(ddl, into->rel, TABLE_ORDINARY, if_not_exists, &table, err));
    if (!table)
        return 0;
    struct edit edit = edit_new(ddl, table);
    struct bound_select select;
    PROPAGATE(read_storage_clauses(&edit, into->on_commit, into->access_method, err));
    PROPAGATE(create_bind_query(ddl->binder, query, &select, err));
    PROPAGATE(
        create_take_columns(table, &select, into->col_names, into->n_col_names, ddl->arena, err));
    PROPAGATE(layout_apply_options(&edit, into->options, into->n_options, false, err));
    PROPAGATE(edit_finish(&edit, err));
    return into->skip_data ? 0 : create_fill(ddl, ddl->binder, &select, table->id, err);
}

int ddl_create_table_as(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    if (NODE_IS(statement, SELECT_STMT)) {
        PgQuery__SelectStmt select = *statement->select_stmt;
        PgQuery__Node query = *statement;
        select.into_clause = NULL;
        query.select_stmt = &select;
        return create_from_query(ddl, statement->select_stmt->into_clause, &query, false, err);
    }
    const PgQuery__CreateTableAsStmt *create = statement->create_table_as_stmt;
    if (create->objtype == OBJECT_TYPE(MATVIEW))
        return create_materialized_view(ddl, create, err);
    return create_from_query(ddl, create->into, create->query, create->if_not_exists, err);
}
