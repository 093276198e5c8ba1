/* OWNER TO, REASSIGN OWNED and DROP OWNED. */
#include "sql/access/statements.h"

static int put_owner(struct ddl *ddl, uint64_t id, uint64_t owner, struct error *err) {
    struct edit edit;
    PROPAGATE(edit_begin(ddl, id, &edit, err));
    edit.table->owner_id = owner;
    return txn_put_table(ddl->txn, edit.table, err);
}

int owner_change(struct ddl *ddl, uint64_t id, const PgQuery__RoleSpec *written,
                 struct error *err) {
    const struct catalog *earlier = txn_catalog(ddl->txn);
    const struct table_def *object = ddl_table(ddl, id);
    uint64_t owner = 0;
    if (!object)
        return FAIL(err, SQLSTATE_STALE_PLAN, "a table was dropped during the statement");
    PROPAGATE(ddl_require_owner(ddl, object, err));
    PROPAGATE(role_find_own(ddl, written, &owner, err));
    if (object->owner_id == owner)
        return 0;
    if (object->sequence.owner_table != 0)
        return FAIL(err, SQLSTATE_UNSUPPORTED,
                    "cannot change owner of sequence \"%s\" without its table", object->name);
    /* A role is given only what it could have made. */
    if (!access_is_administrator(earlier, ddl_role(ddl)))
        PROPAGATE(access_require(earlier, owner,
                                 ddl_table(ddl, object->schema_id) ?: access_database(earlier),
                                 RIGHT_CREATE, err));
    struct id_list ids = sequences_owned_by(ddl, id, -1);
    ARRAY_PUSH(ddl->arena, &ids, (uint32_t)id);
    ARRAY_FOR_EACH (changed, &ids)
        PROPAGATE(put_owner(ddl, *changed, owner, err));
    return object->kind == TABLE_SCHEMA ? access_outdate_plans(ddl, earlier, err) : 0;
}

int ddl_alter_owner(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    const PgQuery__AlterOwnerStmt *alter = statement->alter_owner_stmt;
    const struct table_def *schema = NULL;
    if (alter->object_type != OBJECT_TYPE(SCHEMA))
        return FAIL_UNSUPPORTED(err, -1, "changing the owner of this kind of object");
    PROPAGATE(schema_find(ddl, node_string(alter->object), &schema, err));
    return owner_change(ddl, schema->id, alter->newowner, err);
}

static int read_roles(const struct ddl *ddl, PgQuery__Node *const *written, size_t count,
                      struct id_list *out, struct error *err) {
    for (size_t i = 0; i < count; i++) {
        uint64_t id = 0;
        PROPAGATE(role_find_own(ddl, written[i]->role_spec, &id, err));
        if (id == ADMINISTRATOR_ID)
            return FAIL(err, SQLSTATE_DEPENDENT_OBJECTS,
                        "the objects of role \"" ADMINISTRATOR_NAME
                        "\" are required by the system");
        ARRAY_PUSH(ddl->arena, out, (uint32_t)id);
    }
    return 0;
}

static struct id_list owned_by(const struct ddl *ddl, const struct id_list *roles) {
    const struct catalog *catalog = txn_catalog(ddl->txn);
    struct id_list owned = {0};
    for (uint32_t i = 0; i < catalog_count(catalog); i++)
        if (id_list_find(roles, (uint32_t)catalog_at(catalog, i)->owner_id) >= 0)
            ARRAY_PUSH(ddl->arena, &owned, (uint32_t)catalog_at(catalog, i)->id);
    return owned;
}

int ddl_reassign_owned(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    const PgQuery__ReassignOwnedStmt *reassign = statement->reassign_owned_stmt;
    const struct catalog *earlier = txn_catalog(ddl->txn);
    struct id_list roles = {0};
    uint64_t owner = 0;
    PROPAGATE(read_roles(ddl, reassign->roles, reassign->n_roles, &roles, err));
    PROPAGATE(role_find_own(ddl, reassign->newrole, &owner, err));
    struct id_list owned = owned_by(ddl, &roles);
    ARRAY_FOR_EACH (id, &owned)
        PROPAGATE(put_owner(ddl, *id, owner, err));
    return access_outdate_plans(ddl, earlier, err);
}

int ddl_drop_owned(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    const PgQuery__DropOwnedStmt *drop = statement->drop_owned_stmt;
    struct id_list roles = {0};
    PROPAGATE(read_roles(ddl, drop->roles, drop->n_roles, &roles, err));
    struct id_list owned = owned_by(ddl, &roles);
    PROPAGATE(drop_relations(ddl, &owned, CASCADES(drop), err));
    const struct catalog *earlier = txn_catalog(ddl->txn);
    for (uint32_t i = 0; i < catalog_count(earlier); i++) {
        const struct table_def *object = catalog_at(earlier, i);
        ARRAY_FOR_EACH (role, &roles)
            if (grants_name(object, *role) &&
                access_can_act_as(earlier, ddl_role(ddl), object->owner_id))
                PROPAGATE(grants_remove_role(ddl, object->id, *role, err));
    }
    return access_outdate_plans(ddl, earlier, err);
}
