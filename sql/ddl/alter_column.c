/* The actions of ALTER TABLE on a column. */
#include "engine/expr/program.h"
#include "sql/ddl/edit.h"
#include "sql/ddl/stored_sql.h"
#include "sql/dml/statement.h"

#define ACTION(name) PG_QUERY__ALTER_TABLE_TYPE__AT_##name

struct column_edit {
    struct edit edit;
    uint32_t position;
    struct column_def *column;
};

static int begin(struct ddl *ddl, uint64_t table_id, const char *name, struct column_edit *out,
                 struct error *err) {
    PROPAGATE(edit_begin(ddl, table_id, &out->edit, err));
    PROPAGATE(relation_find_column(out->edit.table, name, &out->position, err));
    out->column = &out->edit.table->columns.items[out->position];
    return 0;
}

/* As in: column "a" of relation "t" is an identity column. */
static int refuse(const struct column_edit *at, const char *sqlstate, const char *reason,
                  struct error *err) {
    return FAIL(err, sqlstate, "column \"%s\" of relation \"%s\" %s", at->column->name,
                at->edit.table->name, reason);
}

/* Adding */

/* The rows stay as they are, unless each needs a value of its own. */
static int give_old_rows_a_value(struct edit *edit, struct column_def *column, struct error *err) {
    struct ddl *ddl = edit->ddl;
    struct binder binder = ddl_binder(ddl);
    struct expr *expr;
    PROPAGATE(bind_default(&binder, column, &expr, err));
    edit->rewrites = expr_is_volatile(expr) || column->generated_sql;
    if (edit->rewrites)
        return 0;
    const struct value *parameters;
    struct value value;
    PROPAGATE(dml_parameter_values(ddl->context, &binder, &parameters, err));
    PROPAGATE(expr_evaluate(expr, NULL, parameters, ddl->arena, &value, err));
    struct buffer encoded = {0};
    value_encode(&encoded, column->type.id, &value);
    int rc = buffer_check(&encoded, err);
    if (rc == 0)
        column->missing_value =
            (struct bytes){arena_copy(ddl->arena, encoded.data, encoded.size), encoded.size};
    buffer_release(&encoded);
    PROPAGATE(rc);
    return ddl_new_id(ddl, &column->addition_id, err);
}

int alter_add_column(struct ddl *ddl, uint64_t table_id, const PgQuery__AlterTableCmd *command,
                     struct error *err) {
    const PgQuery__ColumnDef *definition = command->def->column_def;
    struct edit edit;
    PROPAGATE(edit_begin(ddl, table_id, &edit, err));
    if (table_find_column(edit.table, definition->colname) >= 0) {
        error_set(err, SQLSTATE_DUPLICATE_COLUMN, "column \"%s\" of relation \"%s\" already exists",
                  definition->colname, edit.table->name);
        if (!command->missing_ok)
            return -1;
        DDL_NOTICE(ddl, SQLSTATE_DUPLICATE_COLUMN, "%s, skipping", err->message);
        return 0;
    }
    PROPAGATE(column_define(&edit, definition, err));
    PROPAGATE(
        column_check_generation(&edit, &edit.table->columns.items[edit.old->columns.count], err));
    PROPAGATE(
        give_old_rows_a_value(&edit, &edit.table->columns.items[edit.old->columns.count], err));
    PROPAGATE(constraints_add(&edit, command->def, OWN_CONSTRAINTS, err));
    PROPAGATE(edit_finish(&edit, err));
    PROPAGATE(write_flush(&ddl->context->write, err));

    PROPAGATE(edit_begin(ddl, table_id, &edit, err));
    PROPAGATE(constraints_add(&edit, command->def, FOREIGN_KEYS, err));
    return edit.table->foreign_keys.count > edit.old->foreign_keys.count ? edit_finish(&edit, err)
                                                                         : 0;
}

/* Dropping */

static const struct table_def *find_view_on(const struct ddl *ddl, uint64_t table_id,
                                            uint32_t position) {
    const struct catalog *catalog = txn_catalog(ddl->txn);
    for (uint32_t i = 0; i < catalog_count(catalog); i++)
        ARRAY_FOR_EACH (source, &catalog_at(catalog, i)->sources)
            if (source->table_id == table_id && id_list_find(&source->used_columns, position) >= 0)
                return catalog_at(catalog, i);
    return NULL;
}

static int refuse_if_in_formula(const struct column_edit *at, const char *sqlstate,
                                struct error *err) {
    struct id_list read = {0};
    ARRAY_FOR_EACH (column, &at->edit.table->columns)
        PROPAGATE(stored_columns(at->edit.ddl, at->edit.table, column->generated_sql, &read, err));
    return id_list_find(&read, at->position) >= 0
               ? refuse(at, sqlstate, "is used by a generated column", err)
               : 0;
}

static int drop_views_on(struct ddl *ddl, const struct table_def *table, uint32_t position,
                         bool cascades, struct error *err) {
    for (const struct table_def *view; (view = find_view_on(ddl, table->id, position));) {
        const char *dependent = arena_format(ddl->arena, "view %s", view->name);
        if (!cascades)
            return drop_refuse(arena_format(ddl->arena, "column %s of table %s",
                                            table->columns.items[position].name, table->name),
                               dependent, err);
        DDL_NOTICE(ddl, SQLSTATE_SUCCESS, "drop cascades to %s", dependent);
        PROPAGATE(drop_relation(ddl, view->id, true, err));
    }
    return 0;
}

static int remove_own_keys(struct column_edit *at, struct error *err) {
    struct table_def *table = at->edit.table;
    for (uint32_t i = table->foreign_keys.count; i-- > 0;)
        if (id_list_find(&table->foreign_keys.items[i].columns, at->position) >= 0)
            ARRAY_REMOVE(&table->foreign_keys, &table->foreign_keys.items[i]);
    for (uint32_t i = table->checks.count; i-- > 0;) {
        struct id_list read = {0};
        PROPAGATE(stored_columns(at->edit.ddl, table, table->checks.items[i].sql, &read, err));
        if (id_list_find(&read, at->position) >= 0)
            ARRAY_REMOVE(&table->checks, &table->checks.items[i]);
    }
    return edit_finish(&at->edit, err);
}

/* Lists the indexes that name the column, and drops the foreign keys that rely on them. */
static int doom_indexes(struct ddl *ddl, const struct table_def *table, uint32_t position,
                        bool cascades, struct id_list *doomed, struct error *err) {
    ARRAY_FOR_EACH (index, &table->indexes) {
        struct id_list read = {0};
        PROPAGATE(index_columns(ddl, table, index, &read, err));
        if (id_list_find(&read, position) < 0)
            continue;
        ARRAY_PUSH(ddl->arena, doomed, (uint32_t)index->id);
        PROPAGATE(drop_index_dependents(ddl, table->id, index->id, cascades, err));
    }
    return 0;
}

int alter_drop_column(struct ddl *ddl, uint64_t table_id, const PgQuery__AlterTableCmd *command,
                      struct error *err) {
    struct column_edit at;
    struct id_list doomed = {0};
    if (begin(ddl, table_id, command->name, &at, err) != 0) {
        if (!command->missing_ok || !error_is(err, SQLSTATE_UNDEFINED_COLUMN))
            return -1;
        DDL_NOTICE(ddl, SQLSTATE_SUCCESS, "%s, skipping", err->message);
        return 0;
    }
    PROPAGATE(refuse_if_in_formula(&at, SQLSTATE_DEPENDENT_OBJECTS, err));
    PROPAGATE(drop_views_on(ddl, at.edit.old, at.position, CASCADES(command), err));
    PROPAGATE(remove_own_keys(&at, err));
    PROPAGATE(doom_indexes(ddl, at.edit.old, at.position, CASCADES(command), &doomed, err));

    PROPAGATE(begin(ddl, table_id, command->name, &at, err));
    struct table_def *table = at.edit.table;
    for (uint32_t i = table->indexes.count; i-- > 0;)
        if (id_list_find(&doomed, (uint32_t)table->indexes.items[i].id) >= 0)
            ARRAY_REMOVE(&table->indexes, &table->indexes.items[i]);
    table->fragment_key_is_chosen &= id_list_find(&table->fragment_key, at.position) < 0;
    column_vacate(table, at.position, ddl->arena);
    PROPAGATE(edit_finish(&at.edit, err));
    struct id_list sequences = sequences_owned_by(ddl, table_id, (int)at.position);
    ARRAY_FOR_EACH (id, &sequences)
        PROPAGATE(drop_relation(ddl, *id, CASCADES(command), err));
    return 0;
}

/* Changing the type */

static bool keeps_values(struct type from, struct type to) {
    bool is_from_text = from.id == TYPE_VARCHAR || from.id == TYPE_TEXT;
    if (from.id == to.id && from.modifier == to.modifier)
        return true;
    return is_from_text && from.id == to.id &&
           (to.modifier == NO_MODIFIER ||
            (from.modifier != NO_MODIFIER && to.modifier >= from.modifier));
}

static int recheck_keys(struct ddl *ddl, const struct table_def *child, uint64_t table_id,
                        uint32_t position, struct error *err) {
    ARRAY_FOR_EACH (key, &child->foreign_keys) {
        if (!(child->id == table_id && id_list_find(&key->columns, position) >= 0) &&
            !(key->parent_id == table_id && id_list_find(&key->parent_columns, position) >= 0))
            continue;
        PROPAGATE(foreign_key_check_types(key, child, ddl_table(ddl, key->parent_id), err));
        if (!key->is_unvalidated)
            PROPAGATE(dml_check_foreign_key(ddl->context, child, key, err));
    }
    return 0;
}

static int check_default(struct ddl *ddl, const struct column_def *column, struct error *err) {
    struct binder binder = ddl_binder(ddl);
    struct expr *value;
    if (bind_default(&binder, column, &value, err) == 0)
        return 0;
    return FAIL(err, SQLSTATE_DATATYPE_MISMATCH,
                "default for column \"%s\" cannot be cast automatically to type %s", column->name,
                type_info(column->type.id)->name);
}

int alter_column_type(struct ddl *ddl, uint64_t table_id, const PgQuery__AlterTableCmd *command,
                      struct error *err) {
    const PgQuery__ColumnDef *definition = command->def->column_def;
    struct column_edit at;
    PROPAGATE(begin(ddl, table_id, command->name, &at, err));
    const struct table_def *view = find_view_on(ddl, table_id, at.position);
    if (view) {
        error_set(err, SQLSTATE_UNSUPPORTED,
                  "cannot alter type of a column used by a view or rule");
        error_detail(err, "view %s depends on column \"%s\"", view->name, command->name);
        return -1;
    }
    PROPAGATE(refuse_if_in_formula(&at, SQLSTATE_UNSUPPORTED, err));
    if (at.column->generated_sql)
        return FAIL_UNSUPPORTED(err, -1, "changing the type of a generated column");
    struct type from = at.column->type;
    PROPAGATE(column_read_type(definition, &at.column->type, err));
    PROPAGATE(column_check_type(at.column->name, at.column->type, err));
    if (at.column->identity)
        PROPAGATE(sequence_set_type(ddl, at.column->sequence_id, at.column->type.id, err));
    PROPAGATE(check_default(ddl, at.column, err));
    if (!definition->raw_default && keeps_values(from, at.column->type))
        return edit_finish(&at.edit, err);

    at.column->missing_value = (struct bytes){0};
    at.edit.rewrites = true;
    at.edit.conversion = (struct conversion){true, at.position, definition->raw_default};
    PROPAGATE(edit_finish(&at.edit, err));
    const struct table_def *table = ddl_table(ddl, table_id);
    PROPAGATE(recheck_keys(ddl, table, table_id, at.position, err));
    ARRAY_FOR_EACH (child, &table->children)
        PROPAGATE(recheck_keys(ddl, ddl_table(ddl, *child), table_id, at.position, err));
    return 0;
}

/* The rest */

int alter_column_default(struct ddl *ddl, uint64_t table_id, const PgQuery__AlterTableCmd *command,
                         struct error *err) {
    struct column_edit at;
    PROPAGATE(begin(ddl, table_id, command->name, &at, err));
    if (at.column->identity)
        return refuse(&at, SQLSTATE_SYNTAX_ERROR, "is an identity column", err);
    if (at.column->generated_sql)
        return refuse(&at, SQLSTATE_SYNTAX_ERROR, "is a generated column", err);
    PROPAGATE(column_set_default(ddl, at.column, command->def, err));
    return edit_finish(&at.edit, err);
}

int alter_column_null(struct ddl *ddl, uint64_t table_id, const PgQuery__AlterTableCmd *command,
                      struct error *err) {
    struct column_edit at;
    PROPAGATE(begin(ddl, table_id, command->name, &at, err));
    const struct index_def *primary_key = table_primary_key(at.edit.table);
    at.column->not_null = command->subtype == ACTION(SetNotNull);
    if (!at.column->not_null && at.column->identity)
        return refuse(&at, SQLSTATE_SYNTAX_ERROR, "is an identity column", err);
    if (!at.column->not_null && primary_key &&
        id_list_find(&primary_key->columns, at.position) >= 0)
        return FAIL(err, SQLSTATE_INVALID_TABLE_DEFINITION, "column \"%s\" is in a primary key",
                    at.column->name);
    return edit_finish(&at.edit, err);
}

static int add_identity(struct column_edit *at, const PgQuery__Constraint *constraint,
                        struct error *err) {
    if (!at->column->not_null)
        return refuse(at, SQLSTATE_WRONG_STATE,
                      "must be declared NOT NULL before identity can be added", err);
    if (at->column->default_sql || at->column->generated_sql)
        return refuse(at, SQLSTATE_WRONG_STATE,
                      at->column->identity ? "is already an identity column"
                                           : "already has a default value",
                      err);
    PROPAGATE(column_add_identity(&at->edit, at->position, constraint, err));
    return edit_finish(&at->edit, err);
}

static int set_identity(struct column_edit *at, const PgQuery__List *options, struct error *err) {
    for (size_t i = 0; i < options->n_items; i++) {
        const PgQuery__DefElem *option = options->items[i]->def_elem;
        if (strcmp(option->defname, "generated") == 0)
            at->column->identity =
                option->arg->integer->ival == 'a' ? IDENTITY_ALWAYS : IDENTITY_BY_DEFAULT;
    }
    PROPAGATE(edit_finish(&at->edit, err));
    return sequence_alter(at->edit.ddl, at->column->sequence_id, options->items, options->n_items,
                          err);
}

int alter_column_identity(struct ddl *ddl, uint64_t table_id, const PgQuery__AlterTableCmd *command,
                          struct error *err) {
    struct column_edit at;
    PROPAGATE(begin(ddl, table_id, command->name, &at, err));
    if (command->subtype == ACTION(AddIdentity))
        return add_identity(&at, command->def->constraint, err);
    if (!at.column->identity)
        return command->missing_ok
                   ? 0
                   : refuse(&at, SQLSTATE_WRONG_STATE, "is not an identity column", err);
    if (command->subtype == ACTION(SetIdentity))
        return set_identity(&at, command->def->list, err);
    uint64_t sequence_id = at.column->sequence_id;
    at.column->identity = IDENTITY_NONE;
    PROPAGATE(column_set_default(ddl, at.column, NULL, err));
    PROPAGATE(edit_finish(&at.edit, err));
    return drop_relation(ddl, sequence_id, false, err);
}
