/* GRANT and REVOKE on objects, and ALTER DEFAULT PRIVILEGES. */
#include <strings.h>

#include "sql/access/statements.h"

/* Adds or removes the rights of a grant. */
static void apply(struct grant_list *grants, struct grant change, bool adds, struct arena *arena) {
    ARRAY_FOR_EACH (grant, grants) {
        if (grant->role_id != change.role_id || grant->creator_id != change.creator_id ||
            grant->kind != change.kind)
            continue;
        grant->rights = adds ? grant->rights | change.rights : grant->rights & ~change.rights;
        if (grant->rights == 0)
            ARRAY_REMOVE(grants, grant);
        return;
    }
    if (adds && change.rights != 0)
        ARRAY_PUSH(arena, grants, change);
}

static void take_defaults(const struct table_def *holder, struct table_def *object,
                          struct arena *arena) {
    enum table_kind kind = object->kind == TABLE_VIEW ? TABLE_ORDINARY : object->kind;
    ARRAY_FOR_EACH (grant, &holder->default_grants)
        if (grant->creator_id == object->owner_id && grant->kind == kind)
            apply(&object->grants,
                  (struct grant){.role_id = grant->role_id, .rights = grant->rights}, true, arena);
}

void grants_start(const struct ddl *ddl, struct table_def *object, uint64_t owner_id) {
    object->owner_id = owner_id;
    if (object->is_temporary)
        return;
    take_defaults(access_database(txn_catalog(ddl->txn)), object, ddl->arena);
    if (object->kind != TABLE_SCHEMA)
        take_defaults(ddl_table(ddl, object->schema_id), object, ddl->arena);
}

static bool has_lost(const struct catalog *earlier, const struct catalog *later, uint64_t role,
                     const struct table_def *relation) {
    uint32_t had = access_rights(earlier, role, relation);
    const struct table_def *was = catalog_table(earlier, relation->schema_id);
    const struct table_def *is = catalog_table(later, relation->schema_id);
    return had != 0 && ((had & ~access_rights(later, role, relation)) != 0 ||
                        (access_rights(earlier, role, was) & ~access_rights(later, role, is) &
                         RIGHT_USAGE) != 0);
}

static bool is_relation(const struct table_def *object) {
    return object->kind == TABLE_ORDINARY || object->kind == TABLE_VIEW ||
           object->kind == TABLE_SEQUENCE;
}

int access_outdate_plans(struct ddl *ddl, const struct catalog *earlier, struct error *err) {
    const struct catalog *later = txn_catalog(ddl->txn);
    struct id_list roles = {0};
    for (uint32_t i = 0; i < catalog_count(earlier); i++)
        if (catalog_at(earlier, i)->kind == TABLE_ROLE)
            ARRAY_PUSH(ddl->arena, &roles, (uint32_t)catalog_at(earlier, i)->id);
    for (uint32_t i = 0; i < catalog_count(later); i++) {
        const struct table_def *relation = catalog_at(later, i);
        const struct table_def *old = catalog_table(earlier, relation->id);
        if (!is_relation(relation) || relation->is_temporary || !old ||
            old->version != relation->version)
            continue;
        bool is_lost = false;
        for (uint32_t k = 0; k < roles.count && !is_lost; k++)
            is_lost = has_lost(earlier, later, roles.items[k], relation);
        if (is_lost)
            PROPAGATE(txn_put_table(ddl->txn, relation, err));
    }
    return 0;
}

/* The database's definition is stored by the first change of it. */
static int begin_change(struct ddl *ddl, uint64_t id, struct table_def **out, struct error *err) {
    struct edit edit = {0};
    if (id == DATABASE_ID && !ddl_table(ddl, id))
        edit.table = table_def_copy(access_database(txn_catalog(ddl->txn)), ddl->arena);
    else
        PROPAGATE(edit_begin(ddl, id, &edit, err));
    *out = edit.table;
    return 0;
}

bool grants_name(const struct table_def *object, uint64_t role_id) {
    ARRAY_FOR_EACH (grant, &object->grants)
        if (grant->role_id == role_id)
            return true;
    ARRAY_FOR_EACH (grant, &object->default_grants)
        if (grant->role_id == role_id || grant->creator_id == role_id)
            return true;
    return false;
}

static void remove_role(struct grant_list *grants, uint64_t role_id) {
    uint32_t kept = 0;
    ARRAY_FOR_EACH (grant, grants)
        if (grant->role_id != role_id && grant->creator_id != role_id)
            grants->items[kept++] = *grant;
    grants->count = kept;
}

int grants_remove_role(struct ddl *ddl, uint64_t object_id, uint64_t role_id, struct error *err) {
    struct table_def *object = NULL;
    PROPAGATE(begin_change(ddl, object_id, &object, err));
    remove_role(&object->grants, role_id);
    remove_role(&object->default_grants, role_id);
    return txn_put_table(ddl->txn, object, err);
}

static int read_right(const PgQuery__AccessPriv *written, enum table_kind kind, uint32_t *rights,
                      struct error *err) {
    const char *word = strcmp(written->priv_name, "temp") == 0 ? "temporary" : written->priv_name;
    if (written->n_cols > 0)
        return FAIL_UNSUPPORTED(err, -1, "a privilege on a column");
    const struct right_name *name = right_names;
    while (name->word && strcasecmp(name->word, word) != 0)
        name++;
    if (!name->word)
        return FAIL(err, SQLSTATE_SYNTAX_ERROR, "unrecognized privilege type \"%s\"", word);
    if (!(access_all_rights(kind) & name->right))
        return FAIL(err, SQLSTATE_INVALID_GRANT, "invalid privilege type %s for %s", name->word,
                    access_kind_name(kind));
    *rights |= name->right;
    return 0;
}

/* Applies the statement's rights, on an object of this kind, for each of its grantees. */
static int apply_statement(struct ddl *ddl, const PgQuery__GrantStmt *statement,
                           enum table_kind kind, struct grant change, struct grant_list *grants,
                           struct error *err) {
    change.rights = statement->n_privileges == 0 ? access_all_rights(kind) : 0;
    for (size_t i = 0; i < statement->n_privileges; i++)
        PROPAGATE(read_right(statement->privileges[i]->access_priv, kind, &change.rights, err));
    for (size_t i = 0; i < statement->n_grantees; i++) {
        const PgQuery__RoleSpec *grantee = statement->grantees[i]->role_spec;
        change.role_id = EVERYONE_ID;
        if (grantee->roletype != PG_QUERY__ROLE_SPEC_TYPE__ROLESPEC_PUBLIC)
            PROPAGATE(role_find(ddl, grantee, &change.role_id, err));
        apply(grants, change, statement->is_grant, ddl->arena);
    }
    return 0;
}

static int read_kind(const PgQuery__GrantStmt *statement, enum table_kind *out, struct error *err) {
    if (statement->grant_option || statement->grantor)
        return FAIL_UNSUPPORTED(err, -1, "GRANT OPTION or GRANTED BY");
    PgQuery__ObjectType type = statement->objtype;
    *out = type == OBJECT_TYPE(TABLE)      ? TABLE_ORDINARY
           : type == OBJECT_TYPE(SEQUENCE) ? TABLE_SEQUENCE
           : type == OBJECT_TYPE(SCHEMA)   ? TABLE_SCHEMA
           : type == OBJECT_TYPE(DATABASE) ? TABLE_DATABASE
                                           : TABLE_KIND_COUNT;
    if (*out == TABLE_KIND_COUNT)
        return FAIL_UNSUPPORTED(err, -1,
                                "a privilege on anything but a relation, a schema or the database");
    return 0;
}

static int list_contents(struct ddl *ddl, const char *schema_name, enum table_kind kind,
                         struct id_list *out, struct error *err) {
    const struct catalog *catalog = txn_catalog(ddl->txn);
    const struct table_def *schema = NULL;
    PROPAGATE(schema_find(ddl, schema_name, &schema, err));
    for (uint32_t i = 0; i < catalog_count(catalog); i++) {
        const struct table_def *object = catalog_at(catalog, i);
        if (object->schema_id == schema->id &&
            (object->kind == kind || (object->kind == TABLE_VIEW && kind == TABLE_ORDINARY)))
            ARRAY_PUSH(ddl->arena, out, (uint32_t)object->id);
    }
    return 0;
}

static int find_object(struct ddl *ddl, const PgQuery__Node *name, enum table_kind kind,
                       struct id_list *out, struct error *err) {
    struct relation found = {.table = access_database(txn_catalog(ddl->txn))};
    if (kind == TABLE_SCHEMA)
        PROPAGATE(schema_find(ddl, node_string(name), &found.table, err));
    else if (kind != TABLE_DATABASE)
        PROPAGATE(relation_find_any(ddl, name->range_var, false, &found, err));
    else if (strcmp(node_string(name), DATABASE_NAME) != 0)
        return FAIL(err, SQLSTATE_UNDEFINED_DATABASE, "database \"%s\" does not exist",
                    node_string(name));
    if (found.index || kind == TABLE_SEQUENCE)
        PROPAGATE(relation_check_type(
            found, kind == TABLE_SEQUENCE ? OBJECT_TYPE(SEQUENCE) : OBJECT_TYPE(TABLE), err));
    ARRAY_PUSH(ddl->arena, out, (uint32_t)found.table->id);
    return 0;
}

int ddl_grant(struct ddl *ddl, const PgQuery__Node *node, struct error *err) {
    const PgQuery__GrantStmt *statement = node->grant_stmt;
    const struct catalog *earlier = txn_catalog(ddl->txn);
    enum table_kind kind = TABLE_KIND_COUNT;
    struct id_list ids = {0};
    PROPAGATE(read_kind(statement, &kind, err));
    PROPAGATE(
        apply_statement(ddl, statement, kind, (struct grant){0}, &(struct grant_list){0}, err));
    for (size_t i = 0; i < statement->n_objects; i++)
        PROPAGATE(statement->targtype == PG_QUERY__GRANT_TARGET_TYPE__ACL_TARGET_ALL_IN_SCHEMA
                      ? list_contents(ddl, node_string(statement->objects[i]), kind, &ids, err)
                      : find_object(ddl, statement->objects[i], kind, &ids, err));
    ARRAY_FOR_EACH (id, &ids)
        PROPAGATE(ddl_require_owner(ddl, ddl_table(ddl, *id) ?: access_database(earlier), err));
    ARRAY_FOR_EACH (id, &ids) {
        struct table_def *object = NULL;
        PROPAGATE(begin_change(ddl, *id, &object, err));
        PROPAGATE(
            apply_statement(ddl, statement, object->kind, (struct grant){0}, &object->grants, err));
        PROPAGATE(txn_put_table(ddl->txn, object, err));
    }
    return kind == TABLE_SCHEMA ? access_outdate_plans(ddl, earlier, err) : 0;
}

static int read_scope(struct ddl *ddl, const PgQuery__DefElem *option, struct id_list *creators,
                      struct id_list *holders, struct error *err) {
    bool lists_schemas = strcmp(option->defname, "schemas") == 0;
    for (size_t i = 0; i < option->arg->list->n_items; i++) {
        const PgQuery__Node *item = option->arg->list->items[i];
        const struct table_def *schema = NULL;
        uint64_t creator = 0;
        if (lists_schemas) {
            PROPAGATE(schema_find(ddl, node_string(item), &schema, err));
            ARRAY_PUSH(ddl->arena, holders, (uint32_t)schema->id);
        } else {
            PROPAGATE(role_find_own(ddl, item->role_spec, &creator, err));
            ARRAY_PUSH(ddl->arena, creators, (uint32_t)creator);
        }
    }
    return 0;
}

int ddl_alter_default_grants(struct ddl *ddl, const PgQuery__Node *node, struct error *err) {
    const PgQuery__AlterDefaultPrivilegesStmt *alter = node->alter_default_privileges_stmt;
    enum table_kind kind = TABLE_KIND_COUNT;
    struct id_list creators = {0}, holders = {0};
    PROPAGATE(read_kind(alter->action, &kind, err));
    for (size_t i = 0; i < alter->n_options; i++)
        PROPAGATE(read_scope(ddl, alter->options[i]->def_elem, &creators, &holders, err));
    if (kind == TABLE_SCHEMA && holders.count > 0)
        return FAIL(err, SQLSTATE_INVALID_GRANT,
                    "cannot use IN SCHEMA clause when using GRANT/REVOKE ON SCHEMAS");
    if (creators.count == 0)
        ARRAY_PUSH(ddl->arena, &creators, (uint32_t)ddl_role(ddl));
    if (holders.count == 0)
        ARRAY_PUSH(ddl->arena, &holders, DATABASE_ID);
    ARRAY_FOR_EACH (id, &holders) {
        struct table_def *holder = NULL;
        PROPAGATE(begin_change(ddl, *id, &holder, err));
        ARRAY_FOR_EACH (creator, &creators)
            PROPAGATE(apply_statement(ddl, alter->action, kind,
                                      (struct grant){.creator_id = *creator, .kind = kind},
                                      &holder->default_grants, err));
        PROPAGATE(txn_put_table(ddl->txn, holder, err));
    }
    return 0;
}
