#include "sql/ddl/relations.h"

#include "engine/write/index_table.h"
#include "sql/ddl/definition.h"

static int check_new_name(const PgQuery__RangeVar *name, struct error *err) {
    const char *schema = name->schemaname;
    if (name->catalogname[0] != '\0')
        return FAIL_UNSUPPORTED(err, name->location, "naming a database");
    if (name->relpersistence[0] == 't' || strcmp(schema, "pg_temp") == 0)
        return FAIL_UNSUPPORTED(err, name->location, "TEMPORARY");
    if (name->relpersistence[0] == 'u')
        return FAIL_UNSUPPORTED(err, name->location, "UNLOGGED");
    if (strcmp(schema, "omega") == 0 || strcmp(schema, "pg_catalog") == 0)
        return FAIL_AT(err, name->location, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                       "permission denied to create \"%s.%s\"", schema, name->relname);
    if (schema[0] != '\0' && strcmp(schema, "public") != 0)
        return FAIL_AT(err, name->location, SQLSTATE_UNDEFINED_SCHEMA,
                       "schema \"%s\" does not exist", schema);
    return 0;
}

int relation_claim_name(struct ddl *ddl, const PgQuery__RangeVar *name,
                        const struct table_def **existing, struct error *err) {
    PROPAGATE(check_new_name(name, err));
    *existing = catalog_find(txn_catalog(ddl->txn), PUBLIC_SCHEMA_ID, name->relname);
    if (*existing)
        return 0;
    PROPAGATE(txn_lock_name(ddl->txn, PUBLIC_SCHEMA_ID, name->relname, err));
    PROPAGATE(txn_sync_catalog(ddl->txn, err));
    *existing = catalog_find(txn_catalog(ddl->txn), PUBLIC_SCHEMA_ID, name->relname);
    return 0;
}

int relation_exists_error(const char *name, struct error *err) {
    return FAIL(err, SQLSTATE_DUPLICATE_TABLE, "relation \"%s\" already exists", name);
}

int relation_find(struct ddl *ddl, const PgQuery__RangeVar *name, enum table_kind kind,
                  bool missing_ok, const struct table_def **out, struct error *err) {
    ddl->binder->catalog = txn_catalog(ddl->txn);
    if (bind_table_name(ddl->binder, name, out, err) != 0) {
        *out = NULL;
        bool is_missing =
            error_is(err, SQLSTATE_UNDEFINED_TABLE) || error_is(err, SQLSTATE_UNDEFINED_SCHEMA);
        return is_missing && missing_ok ? 0 : -1;
    }
    if ((*out)->kind != kind)
        return FAIL(err, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is not a %s", name->relname,
                    kind == TABLE_VIEW ? "view" : "table");
    return 0;
}

int relation_new_id(struct ddl *ddl, uint64_t *out, struct error *err) {
    return txn_new_ids(ddl->context->write.txn_service, ID_TABLE, 1, out, err);
}

int relation_drop_hidden_table(struct ddl *ddl, const struct index_def *unique, struct error *err) {
    if (unique->hidden_table == 0)
        return 0;
    const struct table_def *hidden = catalog_table(txn_catalog(ddl->txn), unique->hidden_table);
    ASSERT(hidden); /* It goes only with its owner's definition, which the caller has locked. */
    return txn_drop_table(ddl->txn, hidden, err);
}

static int replace_hidden_table(struct ddl *ddl, const struct table_def *table,
                                struct index_def *unique, struct error *err) {
    PROPAGATE(relation_drop_hidden_table(ddl, unique, err));
    unique->hidden_table = 0;
    if (!definition_needs_hidden_table(table, unique))
        return 0;
    PROPAGATE(relation_new_id(ddl, &unique->hidden_table, err));
    ARRAY(struct column_def) parts = {0};
    ARRAY_FOR_EACH (column, &unique->columns)
        ARRAY_PUSH(ddl->arena, &parts, table->columns.items[*column]);
    struct table_def *hidden = index_table_define(table, unique, parts.items, ddl->arena);
    hidden->id = unique->hidden_table;
    PROPAGATE(relation_new_id(ddl, &hidden->store_id, err));
    return txn_put_table(ddl->txn, hidden, err);
}

int relation_put_empty(struct ddl *ddl, struct table_def *table, const struct table_def **out,
                       struct error *err) {
    definition_settle_keys(table, ddl->arena);
    if (table->id == 0)
        PROPAGATE(relation_new_id(ddl, &table->id, err));
    PROPAGATE(relation_new_id(ddl, &table->store_id, err));
    ARRAY_FOR_EACH (unique, &table->indexes) {
        if (unique->id == 0) {
            PROPAGATE(relation_new_id(ddl, &unique->id, err));
            PROPAGATE(relation_new_id(ddl, &unique->constraint_id, err));
        }
        PROPAGATE(replace_hidden_table(ddl, table, unique, err));
    }
    PROPAGATE(txn_put_table(ddl->txn, table, err));
    *out = catalog_table(txn_catalog(ddl->txn), table->id);
    return 0;
}
