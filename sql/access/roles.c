/* CREATE, ALTER and DROP ROLE, and GRANT and REVOKE of a role. */
#include "sql/access/password.h"
#include "sql/access/statements.h"
#include "sql/ddl/options.h"

#define ROLE_SPEC(name) PG_QUERY__ROLE_SPEC_TYPE__ROLESPEC_##name

static int find_named(const struct ddl *ddl, const char *name, uint64_t *out, struct error *err) {
    const struct table_def *role = access_find_role(txn_catalog(ddl->txn), name);
    if (!role)
        return FAIL(err, SQLSTATE_UNDEFINED_OBJECT, "role \"%s\" does not exist", name);
    *out = role->id;
    return 0;
}

int role_find(const struct ddl *ddl, const PgQuery__RoleSpec *written, uint64_t *out,
              struct error *err) {
    if (written->roletype == ROLE_SPEC(CSTRING))
        return find_named(ddl, written->rolename, out, err);
    if (written->roletype == ROLE_SPEC(PUBLIC))
        return find_named(ddl, "public", out, err);
    *out = written->roletype == ROLE_SPEC(SESSION_USER) ? ddl->context->search_path.session_role_id
                                                        : ddl_role(ddl);
    if (!access_role(txn_catalog(ddl->txn), *out))
        return FAIL(err, SQLSTATE_UNDEFINED_OBJECT, "this connection's role has been dropped");
    return 0;
}

static const char *name_of(const struct ddl *ddl, uint64_t id) {
    return access_role(txn_catalog(ddl->txn), id)->name;
}

int role_find_own(const struct ddl *ddl, const PgQuery__RoleSpec *written, uint64_t *out,
                  struct error *err) {
    PROPAGATE(role_find(ddl, written, out, err));
    if (access_can_act_as(txn_catalog(ddl->txn), ddl_role(ddl), *out))
        return 0;
    return FAIL(err, SQLSTATE_INSUFFICIENT_PRIVILEGE, "must be member of role \"%s\"",
                name_of(ddl, *out));
}

/* Administrators change roles one at a time, so that two cannot make a cycle between them. */
static int begin_administration(struct ddl *ddl, const char *action, struct error *err) {
    PROPAGATE(access_require_administrator(txn_catalog(ddl->txn), ddl_role(ddl), action, err));
    PROPAGATE(txn_lock_name(ddl->txn, ROLES_SCHEMA, "public", err));
    return txn_sync_catalog(ddl->txn, err);
}

static int refuse_built_in(uint64_t id, struct error *err) {
    if (id != ADMINISTRATOR_ID)
        return 0;
    error_set(err, SQLSTATE_RESERVED_NAME, "role \"" ADMINISTRATOR_NAME "\" is built in");
    error_hint(err, "Its password is in the file that password_file names, on each host.");
    return -1;
}

static int edit_role(struct ddl *ddl, uint64_t id, struct edit *out, struct error *err) {
    PROPAGATE(refuse_built_in(id, err));
    return edit_begin(ddl, id, out, err);
}

static int check_new_name(const struct ddl *ddl, const char *name, struct error *err) {
    if (strncmp(name, "pg_", strlen("pg_")) == 0)
        return FAIL(err, SQLSTATE_RESERVED_NAME, "role name \"%s\" is reserved", name);
    if (access_find_role(txn_catalog(ddl->txn), name))
        return FAIL(err, SQLSTATE_DUPLICATE_OBJECT, "role \"%s\" already exists", name);
    return 0;
}

static int set_membership(struct ddl *ddl, uint64_t member, uint64_t group, bool joins,
                          struct error *err) {
    if (joins && access_is_member(txn_catalog(ddl->txn), group, member))
        return FAIL(err, SQLSTATE_INVALID_GRANT, "role \"%s\" is a member of role \"%s\"",
                    name_of(ddl, group), name_of(ddl, member));
    if (member == ADMINISTRATOR_ID) /* It may act as any role already. */
        return 0;
    struct edit edit;
    PROPAGATE(edit_role(ddl, member, &edit, err));
    struct id_list *groups = &edit.table->role.groups;
    int position = id_list_find(groups, (uint32_t)group);
    if (joins)
        id_list_add(ddl->arena, groups, (uint32_t)group);
    else if (position >= 0)
        groups->items[position] = groups->items[--groups->count];
    return edit_finish(&edit, err);
}

static int set_password(struct ddl *ddl, struct role_def *role, const PgQuery__DefElem *option,
                        struct error *err) {
    const char *given = option_text(option->arg, ddl->arena);
    role->password = NULL;
    if (option->arg && given[0] == '\0')
        DDL_NOTICE(ddl, SQLSTATE_SUCCESS,
                   "empty string is not a valid password, clearing password");
    return given[0] != '\0' ? password_store(given, ddl->arena, &role->password, err) : 0;
}

/* The attributes that Omega lacks, and the one value of each that says so. */
static const struct {
    const char *name, *value, *written;
} fixed_attributes[] = {
    {"inherit", "true", "NOINHERIT"},          {"createrole", "false", "CREATEROLE"},
    {"createdb", "false", "CREATEDB"},         {"isreplication", "false", "REPLICATION"},
    {"bypassrls", "false", "BYPASSRLS"},       {"connectionlimit", "-1", "CONNECTION LIMIT"},
    {"validUntil", "infinity", "VALID UNTIL"}, {"adminmembers", "", "ADMIN"},
};

static int set_attribute(struct ddl *ddl, struct role_def *role, const PgQuery__DefElem *option,
                         struct error *err) {
    const char *name = option->defname;
    if (strcmp(name, "password") == 0)
        return set_password(ddl, role, option, err);
    if (strcmp(name, "superuser") == 0)
        return option_boolean(option, ddl->arena, &role->is_administrator, err);
    if (strcmp(name, "canlogin") == 0)
        return option_boolean(option, ddl->arena, &role->can_sign_in, err);
    for (size_t i = 0; i < ARRAY_COUNT(fixed_attributes); i++)
        if (strcmp(name, fixed_attributes[i].name) == 0 &&
            strcmp(option_text(option->arg, ddl->arena), fixed_attributes[i].value) != 0)
            return FAIL_AT(err, option->location, SQLSTATE_UNSUPPORTED,
                           "a role with %s is not supported", fixed_attributes[i].written);
    return 0;
}

/* ROLE and IN ROLE, or the ADD USER and DROP USER of a group. */
static int apply_members(struct ddl *ddl, uint64_t id, const PgQuery__DefElem *option, bool joins,
                         struct error *err) {
    bool lists_members = strcmp(option->defname, "rolemembers") == 0;
    if (!lists_members && strcmp(option->defname, "addroleto") != 0)
        return 0;
    for (size_t i = 0; i < option->arg->list->n_items; i++) {
        uint64_t other = 0;
        PROPAGATE(role_find(ddl, option->arg->list->items[i]->role_spec, &other, err));
        PROPAGATE(lists_members ? set_membership(ddl, other, id, joins, err)
                                : set_membership(ddl, id, other, joins, err));
    }
    return 0;
}

static int store_role(struct ddl *ddl, struct table_def *role, PgQuery__Node *const *options,
                      size_t count, bool joins, struct error *err) {
    for (size_t i = 0; i < count; i++) {
        const PgQuery__DefElem *option = options[i]->def_elem;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcmp(options[earlier]->def_elem->defname, option->defname) == 0)
                return FAIL_AT(err, option->location, SQLSTATE_SYNTAX_ERROR,
                               "conflicting or redundant options");
        PROPAGATE(set_attribute(ddl, &role->role, option, err));
    }
    PROPAGATE(txn_put_table(ddl->txn, role, err));
    for (size_t i = 0; i < count; i++)
        PROPAGATE(apply_members(ddl, role->id, options[i]->def_elem, joins, err));
    return 0;
}

int ddl_create_role(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    const PgQuery__CreateRoleStmt *create = statement->create_role_stmt;
    struct table_def role = {.schema_id = ROLES_SCHEMA,
                             .name = create->role,
                             .kind = TABLE_ROLE,
                             .role.can_sign_in =
                                 create->stmt_type == PG_QUERY__ROLE_STMT_TYPE__ROLESTMT_USER};
    PROPAGATE(begin_administration(ddl, "create role", err));
    PROPAGATE(check_new_name(ddl, role.name, err));
    PROPAGATE(ddl_new_id(ddl, &role.id, err));
    return store_role(ddl, &role, create->options, create->n_options, true, err);
}

int ddl_alter_role(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    const PgQuery__AlterRoleStmt *alter = statement->alter_role_stmt;
    uint64_t id = 0;
    PROPAGATE(role_find(ddl, alter->role, &id, err));
    bool sets_own_password = id == ddl_role(ddl) && alter->n_options == 1 &&
                             strcmp(alter->options[0]->def_elem->defname, "password") == 0;
    if (!sets_own_password)
        PROPAGATE(begin_administration(ddl, "alter role", err));
    struct edit edit;
    PROPAGATE(edit_role(ddl, id, &edit, err));
    const struct catalog *earlier = txn_catalog(ddl->txn);
    PROPAGATE(
        store_role(ddl, edit.table, alter->options, alter->n_options, alter->action > 0, err));
    return access_outdate_plans(ddl, earlier, err);
}

int role_rename(struct ddl *ddl, const char *from, const char *to, struct error *err) {
    uint64_t id = 0;
    struct edit edit;
    PROPAGATE(begin_administration(ddl, "rename role", err));
    PROPAGATE(find_named(ddl, from, &id, err));
    PROPAGATE(check_new_name(ddl, to, err));
    PROPAGATE(edit_role(ddl, id, &edit, err));
    edit.table->name = to;
    return edit_finish(&edit, err);
}

static int check_unused(const struct ddl *ddl, uint64_t id, struct error *err) {
    const struct catalog *catalog = txn_catalog(ddl->txn);
    const struct search_path *path = &ddl->context->search_path;
    if (id == path->role_id || id == path->session_role_id)
        return FAIL(err, SQLSTATE_OBJECT_IN_USE, "current user cannot be dropped");
    for (uint32_t i = 0; i < catalog_count(catalog); i++) {
        const struct table_def *object = catalog_at(catalog, i);
        if (object->owner_id != id && !grants_name(object, id))
            continue;
        error_set(err, SQLSTATE_DEPENDENT_OBJECTS,
                  "role \"%s\" cannot be dropped because some objects depend on it",
                  name_of(ddl, id));
        error_detail(err, "%s %s %s", object->owner_id == id ? "owner of" : "privileges for",
                     access_kind_name(object->kind), access_object_name(object));
        error_hint(err, "Use REASSIGN OWNED or DROP OWNED first.");
        return -1;
    }
    return 0;
}

int ddl_drop_role(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    const PgQuery__DropRoleStmt *drop = statement->drop_role_stmt;
    PROPAGATE(begin_administration(ddl, "drop role", err));
    const struct catalog *earlier = txn_catalog(ddl->txn);
    for (size_t i = 0; i < drop->n_roles; i++) {
        uint64_t id = 0;
        if (role_find(ddl, drop->roles[i]->role_spec, &id, err) != 0) {
            if (!drop->missing_ok)
                return -1;
            DDL_NOTICE(ddl, SQLSTATE_SUCCESS, "%s, skipping", err->message);
            continue;
        }
        PROPAGATE(refuse_built_in(id, err));
        PROPAGATE(check_unused(ddl, id, err));
        PROPAGATE(txn_drop_table(ddl->txn, ddl_table(ddl, id), err));
    }
    return access_outdate_plans(ddl, earlier, err);
}

int ddl_grant_role(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    const PgQuery__GrantRoleStmt *grant = statement->grant_role_stmt;
    if (grant->admin_opt)
        return FAIL_UNSUPPORTED(err, -1, "ADMIN OPTION");
    PROPAGATE(begin_administration(ddl, "change the members of a role", err));
    const struct catalog *earlier = txn_catalog(ddl->txn);
    for (size_t i = 0; i < grant->n_granted_roles; i++) {
        uint64_t group = 0, member = 0;
        PROPAGATE(find_named(ddl, grant->granted_roles[i]->access_priv->priv_name, &group, err));
        for (size_t k = 0; k < grant->n_grantee_roles; k++) {
            PROPAGATE(role_find(ddl, grant->grantee_roles[k]->role_spec, &member, err));
            PROPAGATE(set_membership(ddl, member, group, grant->is_grant, err));
        }
    }
    return grant->is_grant ? 0 : access_outdate_plans(ddl, earlier, err);
}
