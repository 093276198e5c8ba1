/* DROP, and what must go first. */
#include "sql/access/statements.h"
#include "sql/ddl/edit.h"

/* In place of an index's id: any index of the table. */
#define ANY_INDEX 0

struct dropping {
    struct ddl *ddl;
    bool cascades;
    struct id_list named; /* These go anyway, so nothing is refused for their sake. */
    struct id_list begun; /* A materialized view and a view may read each other. */
};

static int drop_one(struct dropping *dropping, uint64_t id, struct error *err);

int drop_refuse(const char *object, const char *dependent, struct error *err) {
    error_set(err, SQLSTATE_DEPENDENT_OBJECTS, "cannot drop %s because other objects depend on it",
              object);
    error_detail(err, "%s depends on %s", dependent, object);
    error_hint(err, "Use DROP ... CASCADE to drop the dependent objects too.");
    return -1;
}

static const char *describe(const struct ddl *ddl, const struct table_def *table) {
    return arena_format(ddl->arena, "%s %s", relation_kind_name((struct relation){.table = table}),
                        table->name);
}

/* The dependent is the relation `holder`, or a part of it. */
static int permit(struct dropping *dropping, const char *object, const struct table_def *holder,
                  const char *dependent, struct error *err) {
    if (id_list_find(&dropping->named, (uint32_t)holder->id) >= 0)
        return 0;
    if (!dropping->cascades)
        return drop_refuse(object, dependent, err);
    DDL_NOTICE(dropping->ddl, SQLSTATE_SUCCESS, "drop cascades to %s", dependent);
    return 0;
}

static int drop_keys_of_child(struct dropping *dropping, const char *object, uint64_t child_id,
                              uint64_t parent_id, uint64_t index_id, struct error *err) {
    struct ddl *ddl = dropping->ddl;
    struct edit edit;
    PROPAGATE(edit_begin(ddl, child_id, &edit, err));
    for (uint32_t i = edit.table->foreign_keys.count; i-- > 0;) {
        struct foreign_key_def *key = &edit.table->foreign_keys.items[i];
        if (key->parent_id != parent_id ||
            (index_id != ANY_INDEX && key->parent_index_id != index_id))
            continue;
        PROPAGATE(permit(
            dropping, object, edit.old,
            arena_format(ddl->arena, "constraint %s on table %s", key->name, edit.old->name), err));
        ARRAY_REMOVE(&edit.table->foreign_keys, key);
    }
    return edit.table->foreign_keys.count < edit.old->foreign_keys.count ? edit_finish(&edit, err)
                                                                         : 0;
}

int drop_index_dependents(struct ddl *ddl, uint64_t table_id, uint64_t index_id, bool cascades,
                          struct error *err) {
    const struct table_def *table = ddl_table(ddl, table_id);
    const struct index_def *index = table_index(table, index_id);
    const char *object =
        index->constraint_id
            ? arena_format(ddl->arena, "constraint %s on table %s", index->name, table->name)
            : arena_format(ddl->arena, "index %s", index->name);
    struct dropping dropping = {.ddl = ddl, .cascades = cascades};
    ARRAY_FOR_EACH (child, &table->children)
        PROPAGATE(drop_keys_of_child(&dropping, object, *child, table_id, index_id, err));
    return 0;
}

static int drop_default(struct dropping *dropping, const struct table_def *sequence,
                        uint64_t table_id, uint32_t position, struct error *err) {
    struct ddl *ddl = dropping->ddl;
    const struct table_def *table = ddl_table(ddl, table_id);
    const struct column_def *column = &table->columns.items[position];
    const char *place =
        arena_format(ddl->arena, "column %s of table %s", column->name, table->name);
    if (column->identity && id_list_find(&dropping->named, (uint32_t)table->id) < 0)
        return FAIL(err, SQLSTATE_DEPENDENT_OBJECTS,
                    "cannot drop sequence %s because %s requires it", sequence->name, place);
    PROPAGATE(permit(dropping, describe(ddl, sequence), table,
                     arena_format(ddl->arena, "default value for %s", place), err));
    struct edit edit;
    PROPAGATE(edit_begin(ddl, table->id, &edit, err));
    PROPAGATE(column_set_default(ddl, &edit.table->columns.items[position], NULL, err));
    return edit_finish(&edit, err);
}

static bool depends_on(const struct table_def *dependent, const struct table_def *table) {
    ARRAY_FOR_EACH (source, &dependent->sources)
        if (source->table_id == table->id)
            return true;
    /* Hidden tables and owned sequences go with their tables. */
    return dependent->schema_id == table->id && dependent->kind != TABLE_HIDDEN &&
           dependent->sequence.owner_table == 0;
}

static int drop_dependents(struct dropping *dropping, const struct table_def *table,
                           struct error *err) {
    struct ddl *ddl = dropping->ddl;
    const struct catalog *catalog = txn_catalog(ddl->txn);
    for (uint32_t i = 0; i < catalog_count(catalog); i++) {
        const struct table_def *other = ddl_table(ddl, catalog_at(catalog, i)->id);
        if (other && depends_on(other, table)) {
            PROPAGATE(permit(dropping, describe(ddl, table), other, describe(ddl, other), err));
            PROPAGATE(drop_one(dropping, other->id, err));
            continue;
        }
        for (uint32_t position = 0; other && position < other->columns.count; position++)
            if (other->columns.items[position].sequence_id == table->id)
                PROPAGATE(drop_default(dropping, table, other->id, position, err));
    }
    ARRAY_FOR_EACH (child, &table->children)
        if (*child != table->id)
            PROPAGATE(drop_keys_of_child(dropping, describe(ddl, table), *child, table->id,
                                         ANY_INDEX, err));
    return 0;
}

static int drop_one(struct dropping *dropping, uint64_t id, struct error *err) {
    struct ddl *ddl = dropping->ddl;
    const struct table_def *table = ddl_table(ddl, id);
    if (!table || id_list_find(&dropping->begun, (uint32_t)id) >= 0)
        return 0;
    ARRAY_PUSH(ddl->arena, &dropping->begun, (uint32_t)id);
    PROPAGATE(ddl_lock(ddl, table, err));
    PROPAGATE(drop_dependents(dropping, table, err));
    if (table->foreign_keys.count > 0) {
        struct edit edit;
        PROPAGATE(edit_begin(ddl, id, &edit, err));
        edit.table->foreign_keys.count = 0;
        PROPAGATE(edit_finish(&edit, err));
    }
    table = ddl_table(ddl, id);
    ARRAY_FOR_EACH (index, &table->indexes)
        if (index->hidden_table)
            PROPAGATE(txn_drop_table(ddl->txn, ddl_table(ddl, index->hidden_table), err));
    PROPAGATE(txn_drop_table(ddl->txn, table, err));
    struct id_list sequences = sequences_owned_by(ddl, id, -1);
    ARRAY_FOR_EACH (sequence, &sequences)
        PROPAGATE(drop_one(dropping, *sequence, err));
    return 0;
}

int drop_relation(struct ddl *ddl, uint64_t id, bool cascades, struct error *err) {
    return drop_one(&(struct dropping){.ddl = ddl, .cascades = cascades}, id, err);
}

int drop_relations(struct ddl *ddl, const struct id_list *ids, bool cascades, struct error *err) {
    struct dropping dropping = {.ddl = ddl, .cascades = cascades, .named = *ids};
    ARRAY_FOR_EACH (id, ids)
        PROPAGATE(drop_one(&dropping, *id, err));
    return 0;
}

static int drop_index(struct dropping *dropping, struct relation found, struct error *err) {
    struct ddl *ddl = dropping->ddl;
    const char *name = found.index->name;
    if (found.index->constraint_id)
        return FAIL(err, SQLSTATE_DEPENDENT_OBJECTS,
                    "cannot drop index %s because constraint %s on table %s requires it", name,
                    name, found.table->name);
    struct edit edit;
    PROPAGATE(
        drop_index_dependents(ddl, found.table->id, found.index->id, dropping->cascades, err));
    PROPAGATE(edit_begin(ddl, found.table->id, &edit, err));
    struct index_def *index = (struct index_def *)table_index(edit.table, found.index->id);
    ARRAY_REMOVE(&edit.table->indexes, index);
    return edit_finish(&edit, err);
}

/* Leaves out->table NULL if it is missing, with the error for that. */
static int find_named(struct ddl *ddl, const PgQuery__Node *object, PgQuery__ObjectType type,
                      struct relation *out, struct error *err) {
    *out = (struct relation){0};
    if (type == OBJECT_TYPE(SCHEMA)) {
        int rc = schema_find(ddl, node_string(object), &out->table, err);
        return rc != 0 && error_is(err, SQLSTATE_UNDEFINED_SCHEMA) ? 0 : rc;
    }
    PgQuery__RangeVar name;
    PROPAGATE(relation_read_name(object->list->items, object->list->n_items, &name, err));
    if (relation_find_any(ddl, &name, false, out, err) == 0)
        return relation_check_type(*out, type, err);
    if (!error_is(err, SQLSTATE_UNDEFINED_TABLE))
        return -1;
    error_set(err,
              type == OBJECT_TYPE(INDEX) ? SQLSTATE_UNDEFINED_OBJECT : SQLSTATE_UNDEFINED_TABLE,
              "%s \"%s\" does not exist", relation_type_name(type), name.relname);
    return 0;
}

int ddl_drop(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    const PgQuery__DropStmt *drop = statement->drop_stmt;
    if (!relation_type_name(drop->remove_type))
        return FAIL_UNSUPPORTED(err, -1,
                                "DROP of anything but a table, view, index, sequence or schema");
    struct dropping dropping = {.ddl = ddl, .cascades = CASCADES(drop)};
    for (size_t i = 0; i < drop->n_objects; i++) {
        struct relation found;
        PROPAGATE(find_named(ddl, drop->objects[i], drop->remove_type, &found, err));
        if (!found.table && !drop->missing_ok)
            return -1;
        if (!found.table) {
            DDL_NOTICE(ddl, SQLSTATE_SUCCESS, "%s, skipping", err->message);
            continue;
        }
        const struct table_def *schema = ddl_table(ddl, found.table->schema_id);
        if (!schema || ddl_require_owner(ddl, schema, err) != 0)
            PROPAGATE(ddl_require_owner(ddl, found.table, err));
        PROPAGATE(ddl_lock(ddl, found.table, err));
        if (found.index)
            PROPAGATE(drop_index(&dropping, found, err));
        else
            id_list_add(ddl->arena, &dropping.named, (uint32_t)found.table->id);
    }
    return drop_relations(ddl, &dropping.named, dropping.cascades, err);
}
