/* Schemas, and the one that holds a connection's temporary relations. */
#include "sql/access/statements.h"
#include "sql/ddl/relations.h"

static bool is_systems(const char *name) {
    return strcmp(name, "omega") == 0 || strcmp(name, "pg_catalog") == 0 ||
           strcmp(name, "information_schema") == 0;
}

int schema_find(struct ddl *ddl, const char *name, const struct table_def **out,
                struct error *err) {
    *out = names_find_schema(txn_catalog(ddl->txn), &ddl->context->search_path, name);
    if (is_systems(name))
        return FAIL(err, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied for schema %s", name);
    return *out ? 0 : FAIL(err, SQLSTATE_UNDEFINED_SCHEMA, "schema \"%s\" does not exist", name);
}

static int put_schema(struct ddl *ddl, const char *name, bool is_temporary, uint64_t owner_id,
                      struct error *err) {
    struct table_def schema = {.name = name, .kind = TABLE_SCHEMA, .is_temporary = is_temporary};
    grants_start(ddl, &schema, owner_id);
    PROPAGATE(ddl_new_id(ddl, &schema.id, err));
    return txn_put_table(ddl->txn, &schema, err);
}

static int temporary_schema(struct ddl *ddl, const struct table_def **out, struct error *err) {
    const char *name = ddl->context->search_path.temporary_schema;
    PROPAGATE(ddl_require(ddl, access_database(txn_catalog(ddl->txn)), RIGHT_TEMPORARY, err));
    ddl->has_made_temporary = true;
    if (!catalog_find_schema(txn_catalog(ddl->txn), name))
        PROPAGATE(put_schema(ddl, name, true, ADMINISTRATOR_ID, err));
    *out = catalog_find_schema(txn_catalog(ddl->txn), name);
    return 0;
}

int schema_for_new(struct ddl *ddl, const PgQuery__RangeVar *name, const struct table_def **out,
                   struct error *err) {
    const struct search_path *path = &ddl->context->search_path;
    const char *written = name->schemaname;
    bool names_temporary = strcmp(written, TEMPORARY_SCHEMA_ALIAS) == 0 ||
                           strcmp(written, path->temporary_schema) == 0;
    if (name->catalogname[0] != '\0')
        return FAIL_UNSUPPORTED(err, name->location, "naming a database");
    if (names_temporary || (name->relpersistence[0] == 't' && written[0] == '\0'))
        return temporary_schema(ddl, out, err);
    if (name->relpersistence[0] == 't')
        return FAIL_AT(err, name->location, SQLSTATE_INVALID_TABLE_DEFINITION,
                       "cannot create temporary relation in non-temporary schema");
    if (written[0] != '\0') {
        PROPAGATE(schema_find(ddl, written, out, err));
    } else {
        struct schema_list schemas = names_schemas(txn_catalog(ddl->txn), path, false, ddl->arena);
        if (schemas.count == 0)
            return FAIL_AT(err, name->location, SQLSTATE_UNDEFINED_SCHEMA,
                           "no schema has been selected to create in");
        *out = schemas.items[0];
    }
    PROPAGATE(ddl_require(ddl, *out, RIGHT_CREATE, err));
    return txn_lock_table(ddl->txn, *out, LOCK_INTENT_SHARED, err);
}

int schema_claim_name(struct ddl *ddl, const char *name, struct error *err) {
    if (strncmp(name, "pg_", strlen("pg_")) == 0) {
        error_set(err, SQLSTATE_RESERVED_NAME, "unacceptable schema name \"%s\"", name);
        error_detail(err, "The prefix \"pg_\" is reserved for system schemas.");
        return -1;
    }
    if (!is_systems(name) && relation_claim_name(ddl, NO_SCHEMA, name, err) == 0)
        return 0;
    if (!is_systems(name) && !error_is(err, SQLSTATE_DUPLICATE_TABLE))
        return -1;
    return FAIL(err, SQLSTATE_DUPLICATE_SCHEMA, "schema \"%s\" already exists", name);
}

/* The statements inside CREATE SCHEMA run as its owner, with it at the head of the path. */
static int create_elements(struct ddl *ddl, const PgQuery__CreateSchemaStmt *create,
                           const char *name, uint64_t owner_id, struct error *err) {
    int rc = 0;
    const struct dml_context *outer = ddl->context;
    struct dml_context inner = *outer;
    const char *rest = outer->search_path.setting;
    inner.search_path.setting = arena_format(ddl->arena, "%s%s%s", names_quote(name, ddl->arena),
                                             rest[0] != '\0' ? ", " : "", rest);
    inner.search_path.role_id = owner_id;
    ddl->context = &inner;
    for (size_t i = 0; i < create->n_schema_elts; i++) {
        if (!ddl_handles(create->schema_elts[i]))
            TRY(FAIL_UNSUPPORTED(err, -1, "CREATE TRIGGER"));
        TRY(ddl_run(ddl, create->schema_elts[i], err));
    }
out:
    ddl->context = outer;
    return rc;
}

int ddl_create_schema(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    const PgQuery__CreateSchemaStmt *create = statement->create_schema_stmt;
    const struct catalog *catalog = txn_catalog(ddl->txn);
    uint64_t owner_id = ddl_role(ddl);
    PROPAGATE(ddl_require(ddl, access_database(catalog), RIGHT_CREATE, err));
    if (create->authrole)
        PROPAGATE(role_find_own(ddl, create->authrole, &owner_id, err));
    const char *name =
        create->schemaname[0] != '\0' ? create->schemaname : access_role(catalog, owner_id)->name;
    if (schema_claim_name(ddl, name, err) != 0) {
        if (!create->if_not_exists || !error_is(err, SQLSTATE_DUPLICATE_SCHEMA))
            return -1;
        DDL_NOTICE(ddl, SQLSTATE_DUPLICATE_SCHEMA, "%s, skipping", err->message);
        return 0;
    }
    PROPAGATE(put_schema(ddl, name, false, owner_id, err));
    return create_elements(ddl, create, name, owner_id, err);
}

int ddl_drop_schema(struct ddl *ddl, const char *name, struct error *err) {
    const struct table_def *schema = catalog_find_schema(txn_catalog(ddl->txn), name);
    return schema ? drop_relation(ddl, schema->id, true, err) : 0;
}

int ddl_run_commit_actions(struct ddl *ddl, struct error *err) {
    const struct catalog *catalog = txn_catalog(ddl->txn);
    const struct table_def *schema =
        catalog_find_schema(catalog, ddl->context->search_path.temporary_schema);
    for (uint32_t i = 0; schema && i < catalog_count(catalog); i++) {
        const struct table_def *table = catalog_at(catalog, i);
        if (table->schema_id != schema->id || table->on_commit == ON_COMMIT_PRESERVE)
            continue;
        ddl->has_commit_action |= table->on_commit == ON_COMMIT_DELETE;
        PROPAGATE(table->on_commit == ON_COMMIT_DROP ? drop_relation(ddl, table->id, true, err)
                                                     : truncate_table(ddl, table->id, err));
    }
    return 0;
}
