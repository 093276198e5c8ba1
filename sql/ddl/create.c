/* CREATE TABLE, CREATE TABLE AS and CREATE VIEW. */
#include "sql/ddl/definition.h"
#include "sql/ddl/relations.h"

/* Leaves *out NULL if IF NOT EXISTS has found the table. */
static int start_table(struct ddl *ddl, const PgQuery__RangeVar *name, bool if_not_exists,
                       struct table_def **out, struct error *err) {
    const struct table_def *existing = NULL;
    *out = NULL;
    PROPAGATE(relation_claim_name(ddl, name, &existing, err));
    if (existing && !if_not_exists)
        return relation_exists_error(name->relname, err);
    if (existing) {
        DDL_NOTICE(ddl, SQLSTATE_DUPLICATE_TABLE, "relation \"%s\" already exists, skipping",
                   name->relname);
        return 0;
    }
    *out = ARENA_NEW(ddl->arena, struct table_def);
    **out = (struct table_def){
        .name = name->relname, .schema_id = PUBLIC_SCHEMA_ID, .kind = TABLE_ORDINARY};
    return 0;
}

static int check_storage_clauses(PgQuery__OnCommitAction on_commit, const char *tablespace,
                                 const char *access_method, struct error *err) {
    if (on_commit != PG_QUERY__ON_COMMIT_ACTION__ONCOMMIT_NOOP)
        return FAIL_UNSUPPORTED(err, -1, "ON COMMIT");
    if (tablespace[0] != '\0')
        return FAIL_UNSUPPORTED(err, -1, "TABLESPACE");
    if (access_method[0] != '\0')
        return FAIL_UNSUPPORTED(err, -1, "choosing a table's access method");
    return 0;
}

static int check_table_clauses(const PgQuery__CreateStmt *create, struct error *err) {
    if (create->partspec || create->partbound)
        return FAIL_UNSUPPORTED(err, -1, "partitioning");
    if (create->n_inh_relations > 0)
        return FAIL_UNSUPPORTED(err, -1, "INHERITS");
    if (create->of_typename)
        return FAIL_UNSUPPORTED(err, -1, "CREATE TABLE OF");
    return check_storage_clauses(create->oncommit, create->tablespacename, create->access_method,
                                 err);
}

static int add_column(struct table_def *table, const PgQuery__ColumnDef *column,
                      struct arena *arena, struct error *err) {
    if (column->coll_clause)
        return FAIL_UNSUPPORTED(err, column->coll_clause->location, "COLLATE");
    bool says_null = false, says_not_null = false;
    for (size_t i = 0; i < column->n_constraints; i++) {
        PgQuery__ConstrType kind = column->constraints[i]->constraint->contype;
        says_null |= kind == PG_QUERY__CONSTR_TYPE__CONSTR_NULL;
        says_not_null |= kind == PG_QUERY__CONSTR_TYPE__CONSTR_NOTNULL;
    }
    if (says_null && says_not_null)
        return FAIL_AT(err, column->location, SQLSTATE_SYNTAX_ERROR,
                       "conflicting NULL/NOT NULL declarations for column \"%s\" of table \"%s\"",
                       column->colname, table->name);
    struct type type;
    PROPAGATE(bind_type_name(column->type_name, &type, err));
    return definition_add_column(table, column->colname, type, arena, err);
}

static int add_constraints(struct ddl *ddl, struct table_def *table, const PgQuery__Node *element,
                           struct error *err) {
    if (NODE_IS(element, CONSTRAINT))
        return definition_add_constraint(ddl->binder, table, element->constraint, TABLE_CONSTRAINT,
                                         err);
    const PgQuery__ColumnDef *column = element->column_def;
    int position = table_find_column(table, column->colname);
    for (size_t i = 0; i < column->n_constraints; i++)
        PROPAGATE(definition_add_constraint(ddl->binder, table, column->constraints[i]->constraint,
                                            position, err));
    return 0;
}

int ddl_create_table(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    const PgQuery__CreateStmt *create = statement->create_stmt;
    struct table_def *table = NULL;
    PROPAGATE(check_table_clauses(create, err));
    PROPAGATE(start_table(ddl, create->relation, create->if_not_exists, &table, err));
    if (!table)
        return 0;

    for (size_t i = 0; i < create->n_table_elts; i++) {
        const PgQuery__Node *element = create->table_elts[i];
        if (NODE_IS(element, COLUMN_DEF))
            PROPAGATE(add_column(table, element->column_def, ddl->arena, err));
        else if (!NODE_IS(element, CONSTRAINT))
            return FAIL_UNSUPPORTED(err, -1, "CREATE TABLE with LIKE");
    }
    PROPAGATE(definition_apply_options(table, create->options, create->n_options, ddl->arena, err));
    for (size_t i = 0; i < create->n_table_elts; i++)
        PROPAGATE(add_constraints(ddl, table, create->table_elts[i], err));
    const struct table_def *stored = NULL;
    return relation_put_empty(ddl, table, &stored, err);
}

/* Binds the query, and gives the table a column for each of its results. */
static int take_columns(struct ddl *ddl, const PgQuery__Node *query, PgQuery__Node *const *names,
                        size_t name_count, struct table_def *table, struct bound_select *select,
                        struct error *err) {
    if (!NODE_IS(query, SELECT_STMT) || dml_handles(query))
        return FAIL_UNSUPPORTED(err, -1, "defining a relation by anything but a plain SELECT");
    PROPAGATE(bind_select(ddl->binder, NULL, query->select_stmt, select, err));
    PROPAGATE(bind_finish(ddl->binder, err));
    const struct id_list *results = &select->query.results;
    if (name_count > results->count)
        return FAIL(err, SQLSTATE_SYNTAX_ERROR, "too many column names were specified");
    for (uint32_t i = 0; i < results->count; i++)
        PROPAGATE(definition_add_column(
            table, i < name_count ? node_string(names[i]) : select->names.items[i],
            select->query.columns->types.items[results->items[i]], ddl->arena, err));
    return 0;
}

int ddl_create_table_as(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    const PgQuery__CreateTableAsStmt *create = statement->create_table_as_stmt;
    const PgQuery__IntoClause *into = create->into;
    if (create->objtype != PG_QUERY__OBJECT_TYPE__OBJECT_TABLE)
        return FAIL_UNSUPPORTED(err, -1, "CREATE MATERIALIZED VIEW");
    struct table_def *table = NULL;
    PROPAGATE(
        check_storage_clauses(into->on_commit, into->table_space_name, into->access_method, err));
    PROPAGATE(start_table(ddl, into->rel, create->if_not_exists, &table, err));
    if (!table)
        return 0;

    struct bound_select select = {0};
    const struct table_def *stored = NULL;
    PROPAGATE(
        take_columns(ddl, create->query, into->col_names, into->n_col_names, table, &select, err));
    PROPAGATE(definition_apply_options(table, into->options, into->n_options, ddl->arena, err));
    PROPAGATE(relation_put_empty(ddl, table, &stored, err));
    if (into->skip_data)
        return 0;
    const struct value *parameters = NULL;
    PROPAGATE(bind_parameter_values(ddl->binder, ddl->parameters,
                                    ddl->context->write.query_options.connection, true, ddl->arena,
                                    &parameters, err));
    ddl->has_row_count = true;
    return dml_fill_table(ddl->context, ddl->binder, &select.query, parameters, stored,
                          &ddl->row_count, err);
}

/* Other views may read the old columns, so those must stay as they are. */
static int check_replacement(const struct table_def *old, const struct table_def *view,
                             struct arena *arena, struct error *err) {
    if (view->columns.count < old->columns.count)
        return FAIL(err, SQLSTATE_INVALID_TABLE_DEFINITION, "cannot drop columns from view");
    for (uint32_t i = 0; i < old->columns.count; i++) {
        const struct column_def *before = &old->columns.items[i], *after = &view->columns.items[i];
        if (strcmp(before->name, after->name) != 0)
            return FAIL(err, SQLSTATE_INVALID_TABLE_DEFINITION,
                        "cannot change name of view column \"%s\" to \"%s\"", before->name,
                        after->name);
        if (before->type.id != after->type.id || before->type.modifier != after->type.modifier)
            return FAIL(err, SQLSTATE_INVALID_TABLE_DEFINITION,
                        "cannot change data type of view column \"%s\" from %s to %s", before->name,
                        type_format(before->type, arena), type_format(after->type, arena));
    }
    return 0;
}

/* The locks keep what the view reads from being dropped before the view can be seen. */
static int record_dependencies(struct ddl *ddl, struct table_def *view, struct error *err) {
    ARRAY_FOR_EACH (table, &ddl->binder->tables) {
        if ((*table)->id == view->id)
            return FAIL_UNSUPPORTED(err, -1, "a view that reads itself");
        PROPAGATE(txn_lock_table(ddl->txn, *table, LOCK_INTENT_SHARED, err));
        ARRAY_PUSH(ddl->arena, &view->sources,
                   {.table_id = (*table)->id, .written_schema = "", .written_name = ""});
    }
    return 0;
}

int ddl_create_view(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    const PgQuery__ViewStmt *create = statement->view_stmt;
    if (create->with_check_option != PG_QUERY__VIEW_CHECK_OPTION__NO_CHECK_OPTION)
        return FAIL_UNSUPPORTED(err, -1, "WITH CHECK OPTION");
    if (create->n_options > 0)
        return FAIL_UNSUPPORTED(err, -1, "a view with options");
    const struct table_def *old = NULL;
    PROPAGATE(relation_claim_name(ddl, create->view, &old, err));
    if (old && !create->replace)
        return relation_exists_error(old->name, err);
    if (old && old->kind != TABLE_VIEW)
        return FAIL(err, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is not a view", old->name);

    struct table_def view = {
        .name = create->view->relname, .schema_id = PUBLIC_SCHEMA_ID, .kind = TABLE_VIEW};
    struct bound_select select = {0};
    ddl->binder->allows_parameters = false;
    PROPAGATE(
        take_columns(ddl, create->query, create->aliases, create->n_aliases, &view, &select, err));
    PROPAGATE(deparse_statement(create->query, ddl->arena, &view.view_sql, err));
    if (old) {
        PROPAGATE(txn_lock_table(ddl->txn, old, LOCK_EXCLUSIVE, err));
        PROPAGATE(check_replacement(old, &view, ddl->arena, err));
        view.id = old->id;
    } else {
        PROPAGATE(relation_new_id(ddl, &view.id, err));
    }
    PROPAGATE(record_dependencies(ddl, &view, err));
    return txn_put_table(ddl->txn, &view, err);
}
