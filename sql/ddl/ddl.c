/* Choosing what a statement of DDL does; and LOCK, VACUUM and ANALYZE. */
#include <ctype.h>

#include "sql/access/statements.h"
#include "sql/ddl/relations.h"

#define KIND(name) PG_QUERY__NODE__NODE_##name##_STMT

/* Merges keep rows and indexes in order by themselves. */
static int reorganize(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    const PgQuery__RangeVar *name = NODE_IS(statement, REINDEX_STMT)
                                        ? statement->reindex_stmt->relation
                                        : statement->cluster_stmt->relation;
    struct relation found;
    if (!name)
        return 0;
    PROPAGATE(relation_find_any(ddl, name, false, &found, err));
    return ddl_require_owner(ddl, found.table, err);
}

static const struct ddl_kind {
    PgQuery__Node__NodeCase kind;
    const char *tag; /* The type of the object follows DROP and ALTER. */
    ddl_runner *run;
} ddl_kinds[] = {
    {KIND(CREATE), "CREATE TABLE", ddl_create_table},
    {KIND(CREATE_TABLE_AS), "CREATE TABLE AS", ddl_create_table_as},
    {KIND(SELECT), "SELECT INTO", ddl_create_table_as},
    {KIND(VIEW), "CREATE VIEW", ddl_create_view},
    {KIND(REFRESH_MAT_VIEW), "REFRESH MATERIALIZED VIEW", ddl_refresh_view},
    {KIND(INDEX), "CREATE INDEX", ddl_create_index},
    {KIND(CREATE_SCHEMA), "CREATE SCHEMA", ddl_create_schema},
    {KIND(CREATE_SEQ), "CREATE SEQUENCE", ddl_create_sequence},
    {KIND(ALTER_SEQ), "ALTER SEQUENCE", ddl_alter_sequence},
    {KIND(ALTER_TABLE), "ALTER", ddl_alter_table},
    {KIND(RENAME), "ALTER", ddl_rename},
    {KIND(ALTER_OBJECT_SCHEMA), "ALTER", ddl_set_schema},
    {KIND(ALTER_OWNER), "ALTER SCHEMA", ddl_alter_owner},
    {KIND(COMMENT), "COMMENT", ddl_comment},
    {KIND(DROP), "DROP", ddl_drop},
    {KIND(TRUNCATE), "TRUNCATE TABLE", ddl_truncate},
    {KIND(REINDEX), "REINDEX", reorganize},
    {KIND(CLUSTER), "CLUSTER", reorganize},
    {KIND(CREATE_ROLE), "CREATE ROLE", ddl_create_role},
    {KIND(ALTER_ROLE), "ALTER ROLE", ddl_alter_role},
    {KIND(DROP_ROLE), "DROP ROLE", ddl_drop_role},
    {KIND(GRANT_ROLE), "GRANT ROLE", ddl_grant_role},
    {KIND(GRANT), "GRANT", ddl_grant},
    {KIND(ALTER_DEFAULT_PRIVILEGES), "ALTER DEFAULT PRIVILEGES", ddl_alter_default_grants},
    {KIND(REASSIGN_OWNED), "REASSIGN OWNED", ddl_reassign_owned},
    {KIND(DROP_OWNED), "DROP OWNED", ddl_drop_owned},
};

static const struct ddl_kind *kind_of(const PgQuery__Node *statement) {
    if (NODE_IS(statement, SELECT_STMT) && !statement->select_stmt->into_clause)
        return NULL;
    for (size_t i = 0; i < ARRAY_COUNT(ddl_kinds); i++)
        if (ddl_kinds[i].kind == statement->node_case)
            return &ddl_kinds[i];
    return NULL;
}

bool ddl_handles(const PgQuery__Node *statement) {
    return kind_of(statement) != NULL;
}

/* False if the statement's tag does not depend on it. */
static bool read_object_type(const PgQuery__Node *statement, PgQuery__ObjectType *out) {
    if (NODE_IS(statement, DROP_STMT))
        *out = statement->drop_stmt->remove_type;
    else if (NODE_IS(statement, ALTER_TABLE_STMT))
        *out = statement->alter_table_stmt->objtype;
    else if (NODE_IS(statement, RENAME_STMT))
        *out = statement->rename_stmt->rename_type == OBJECT_TYPE(COLUMN)
                   ? statement->rename_stmt->relation_type
                   : statement->rename_stmt->rename_type;
    else if (NODE_IS(statement, ALTER_OBJECT_SCHEMA_STMT))
        *out = statement->alter_object_schema_stmt->object_type;
    else
        return false;
    return true;
}

const char *ddl_tag(const PgQuery__Node *statement, struct arena *arena) {
    PgQuery__ObjectType type;
    if (NODE_IS(statement, GRANT_STMT) && !statement->grant_stmt->is_grant)
        return "REVOKE";
    if (NODE_IS(statement, GRANT_ROLE_STMT) && !statement->grant_role_stmt->is_grant)
        return "REVOKE ROLE";
    if (NODE_IS(statement, CREATE_TABLE_AS_STMT) &&
        statement->create_table_as_stmt->objtype == OBJECT_TYPE(MATVIEW))
        return "CREATE MATERIALIZED VIEW";
    if (!read_object_type(statement, &type))
        return kind_of(statement)->tag;
    if (type == OBJECT_TYPE(ROLE))
        return "ALTER ROLE";
    char *tag =
        arena_format(arena, "%s %s", kind_of(statement)->tag, relation_type_name(type) ?: "table");
    for (char *letter = tag; *letter != '\0'; letter++)
        *letter = (char)toupper((uint8_t)*letter);
    return tag;
}

int ddl_run(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    return kind_of(statement)->run(ddl, statement, err);
}

static uint32_t rights_to_lock(int32_t mode) {
    enum { ACCESS_SHARE = 1, ROW_EXCLUSIVE = 3 };
    if (mode == ACCESS_SHARE)
        return RIGHT_SELECT;
    return RIGHT_UPDATE | RIGHT_DELETE | RIGHT_TRUNCATE |
           (mode == ROW_EXCLUSIVE ? RIGHT_INSERT : 0);
}

int ddl_lock_tables(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    /* PostgreSQL's modes, from 1, each as the weakest of ours that excludes all that it does. */
    static const enum lock_mode modes[] = {
        LOCK_INTENT_SHARED,           /* ACCESS SHARE */
        LOCK_INTENT_SHARED,           /* ROW SHARE */
        LOCK_INTENT_EXCLUSIVE,        /* ROW EXCLUSIVE */
        LOCK_SHARED_INTENT_EXCLUSIVE, /* SHARE UPDATE EXCLUSIVE */
        LOCK_SHARED,                  /* SHARE */
        LOCK_SHARED_INTENT_EXCLUSIVE, /* SHARE ROW EXCLUSIVE */
        LOCK_EXCLUSIVE,               /* EXCLUSIVE */
        LOCK_EXCLUSIVE,               /* ACCESS EXCLUSIVE */
    };
    const PgQuery__LockStmt *lock = statement->lock_stmt;
    if (lock->nowait) {
        error_set(err, SQLSTATE_UNSUPPORTED, "LOCK TABLE with NOWAIT is not supported");
        error_hint(err, "Set lock_timeout instead.");
        return -1;
    }
    for (size_t i = 0; i < lock->n_relations; i++) {
        const struct table_def *table = NULL;
        PROPAGATE(relation_find_table(ddl, lock->relations[i]->range_var, &table, err));
        PROPAGATE(ddl_require(ddl, table, rights_to_lock(lock->mode), err));
        PROPAGATE(txn_lock_table(ddl->txn, table, modes[lock->mode - 1], err));
    }
    return 0;
}

static int vacuum_table(struct ddl *ddl, const struct table_def *table, struct error *err) {
    ARRAY_FOR_EACH (index, &table->indexes)
        if (index->hidden_table != 0)
            PROPAGATE(
                vacuum_table(ddl, catalog_table(txn_catalog(ddl->txn), index->hidden_table), err));
    return table->store_id != 0 ? txn_vacuum(ddl->txn, table, err) : 0;
}

static int vacuum_own_tables(struct ddl *ddl, struct error *err) {
    const struct catalog *catalog = txn_catalog(ddl->txn);
    if (access_is_administrator(catalog, ddl_role(ddl)))
        return txn_vacuum(ddl->txn, NULL, err);
    for (uint32_t i = 0; i < catalog_count(catalog); i++) {
        const struct table_def *table = catalog_at(catalog, i);
        if (table->kind == TABLE_ORDINARY &&
            access_is_member(catalog, ddl_role(ddl), table->owner_id))
            PROPAGATE(vacuum_table(ddl, table, err));
    }
    return 0;
}

/* Statistics follow from the segments, so the same work serves both statements. The options are all
 * physical hints. */
int ddl_vacuum(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    const PgQuery__VacuumStmt *vacuum = statement->vacuum_stmt;
    for (size_t i = 0; i < vacuum->n_rels; i++) {
        const struct table_def *table = NULL;
        PROPAGATE(
            bind_table_name(ddl->binder, vacuum->rels[i]->vacuum_relation->relation, &table, err));
        if (ddl_require_owner(ddl, table, err) == 0)
            PROPAGATE(vacuum_table(ddl, table, err));
        else
            DDL_NOTICE(ddl, SQLSTATE_WARNING, "%s, skipping", err->message);
    }
    return vacuum->n_rels == 0 ? vacuum_own_tables(ddl, err) : 0;
}
