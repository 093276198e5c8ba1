/* Choosing what a statement of DDL does; and LOCK, VACUUM and ANALYZE. */
#include "sql/ddl/relations.h"

static const struct ddl_kind {
    PgQuery__Node__NodeCase kind;
    const char *tag;
    ddl_runner *run;
} ddl_kinds[] = {
    {PG_QUERY__NODE__NODE_CREATE_STMT, "CREATE TABLE", ddl_create_table},
    {PG_QUERY__NODE__NODE_CREATE_TABLE_AS_STMT, "CREATE TABLE AS", ddl_create_table_as},
    {PG_QUERY__NODE__NODE_VIEW_STMT, "CREATE VIEW", ddl_create_view},
    {PG_QUERY__NODE__NODE_DROP_STMT, "DROP TABLE", ddl_drop},
    {PG_QUERY__NODE__NODE_TRUNCATE_STMT, "TRUNCATE TABLE", ddl_truncate},
    {PG_QUERY__NODE__NODE_ALTER_TABLE_STMT, "ALTER TABLE", ddl_alter_table},
};

static const struct ddl_kind *kind_of(const PgQuery__Node *statement) {
    for (size_t i = 0; i < ARRAY_COUNT(ddl_kinds); i++)
        if (ddl_kinds[i].kind == statement->node_case)
            return &ddl_kinds[i];
    UNREACHABLE();
}

const char *ddl_tag(const PgQuery__Node *statement) {
    if (NODE_IS(statement, DROP_STMT) &&
        statement->drop_stmt->remove_type == PG_QUERY__OBJECT_TYPE__OBJECT_VIEW)
        return "DROP VIEW";
    return kind_of(statement)->tag;
}

int ddl_run(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    return kind_of(statement)->run(ddl, statement, err);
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
        PROPAGATE(
            relation_find(ddl, lock->relations[i]->range_var, TABLE_ORDINARY, false, &table, err));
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

/* Statistics follow from the segments, so the same work serves both statements. The options are all
 * physical hints. */
int ddl_vacuum(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    const PgQuery__VacuumStmt *vacuum = statement->vacuum_stmt;
    for (size_t i = 0; i < vacuum->n_rels; i++) {
        const struct table_def *table = NULL;
        PROPAGATE(
            bind_table_name(ddl->binder, vacuum->rels[i]->vacuum_relation->relation, &table, err));
        PROPAGATE(vacuum_table(ddl, table, err));
    }
    return vacuum->n_rels == 0 ? txn_vacuum(ddl->txn, NULL, err) : 0;
}
