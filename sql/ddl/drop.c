/* DROP TABLE, DROP VIEW and TRUNCATE. */
#include "sql/ddl/relations.h"

static const char *kind_name(enum table_kind kind) {
    return kind == TABLE_VIEW ? "view" : "table";
}

static bool is_listed(const struct table_list *list, uint64_t id) {
    ARRAY_FOR_EACH (table, list)
        if ((*table)->id == id)
            return true;
    return false;
}

static int lock_and_list(struct ddl *ddl, const struct table_def *table, struct table_list *list,
                         struct error *err) {
    if (is_listed(list, table->id))
        return 0;
    ARRAY_PUSH(ddl->arena, list, table);
    return txn_lock_table(ddl->txn, table, LOCK_EXCLUSIVE, err);
}

static int list_named(struct ddl *ddl, const PgQuery__List *parts, enum table_kind kind,
                      bool missing_ok, struct table_list *doomed, struct error *err) {
    PgQuery__RangeVar name = PG_QUERY__RANGE_VAR__INIT;
    char **fields[] = {&name.relname, &name.schemaname, &name.catalogname};
    if (parts->n_items > ARRAY_COUNT(fields))
        return FAIL(err, SQLSTATE_SYNTAX_ERROR, "improper relation name (too many dotted names)");
    for (size_t i = 0; i < parts->n_items; i++)
        *fields[i] = parts->items[parts->n_items - 1 - i]->string->sval;
    name.location = -1;

    const struct table_def *table = NULL;
    PROPAGATE(relation_find(ddl, &name, kind, true, &table, err));
    if (table)
        return lock_and_list(ddl, table, doomed, err);
    if (!missing_ok)
        return FAIL(err, SQLSTATE_UNDEFINED_TABLE, "%s \"%s\" does not exist", kind_name(kind),
                    name.relname);
    DDL_NOTICE(ddl, SQLSTATE_SUCCESS, "%s \"%s\" does not exist, skipping", kind_name(kind),
               name.relname);
    return 0;
}

static bool reads(const struct table_def *view, uint64_t table_id) {
    ARRAY_FOR_EACH (source, &view->sources)
        if (source->table_id == table_id)
            return true;
    return false;
}

static int list_readers(struct ddl *ddl, const struct table_def *table, bool cascades,
                        struct table_list *doomed, struct error *err) {
    const struct catalog *catalog = txn_catalog(ddl->txn);
    for (uint32_t i = 0; i < catalog_count(catalog); i++) {
        const struct table_def *view = catalog_at(catalog, i);
        if (!reads(view, table->id) || is_listed(doomed, view->id))
            continue;
        if (!cascades) {
            error_set(err, SQLSTATE_DEPENDENT_OBJECTS,
                      "cannot drop %s %s because other objects depend on it",
                      kind_name(table->kind), table->name);
            error_detail(err, "view %s depends on %s %s", view->name, kind_name(table->kind),
                         table->name);
            error_hint(err, "Use DROP ... CASCADE to drop the dependent objects too.");
            return -1;
        }
        DDL_NOTICE(ddl, SQLSTATE_SUCCESS, "drop cascades to view %s", view->name);
        PROPAGATE(lock_and_list(ddl, view, doomed, err));
    }
    return 0;
}

int ddl_drop(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    const PgQuery__DropStmt *drop = statement->drop_stmt;
    bool drops_views = drop->remove_type == PG_QUERY__OBJECT_TYPE__OBJECT_VIEW;
    if (!drops_views && drop->remove_type != PG_QUERY__OBJECT_TYPE__OBJECT_TABLE)
        return FAIL_UNSUPPORTED(err, -1, "DROP of anything but a table or a view");
    struct table_list doomed = {0};
    for (size_t i = 0; i < drop->n_objects; i++)
        PROPAGATE(list_named(ddl, drop->objects[i]->list, drops_views ? TABLE_VIEW : TABLE_ORDINARY,
                             drop->missing_ok, &doomed, err));

    /* A view may have been made while a lock was awaited. */
    bool cascades = drop->behavior == PG_QUERY__DROP_BEHAVIOR__DROP_CASCADE;
    for (uint32_t i = 0, synced_count = 0; i < doomed.count; i++) {
        if (i == synced_count) {
            PROPAGATE(txn_sync_catalog(ddl->txn, err));
            synced_count = doomed.count;
        }
        PROPAGATE(list_readers(ddl, doomed.items[i], cascades, &doomed, err));
    }
    ARRAY_FOR_EACH (table, &doomed) {
        ARRAY_FOR_EACH (unique, &(*table)->indexes)
            PROPAGATE(relation_drop_hidden_table(ddl, unique, err));
        PROPAGATE(txn_drop_table(ddl->txn, *table, err));
    }
    return 0;
}

int ddl_truncate(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    const PgQuery__TruncateStmt *truncate = statement->truncate_stmt;
    struct table_list tables = {0};
    for (size_t i = 0; i < truncate->n_relations; i++) {
        const struct table_def *table = NULL;
        PROPAGATE(relation_find(ddl, truncate->relations[i]->range_var, TABLE_ORDINARY, false,
                                &table, err));
        PROPAGATE(lock_and_list(ddl, table, &tables, err));
    }
    ARRAY_FOR_EACH (table, &tables) {
        const struct table_def *stored = NULL;
        PROPAGATE(relation_put_empty(ddl, table_def_copy(*table, ddl->arena), &stored, err));
    }
    return 0;
}
