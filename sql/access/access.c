#include "sql/access/access.h"

#include <stdio.h>

const struct right_name right_names[] = {
    {"INSERT", RIGHT_INSERT, 'a'},     {"SELECT", RIGHT_SELECT, 'r'},
    {"UPDATE", RIGHT_UPDATE, 'w'},     {"DELETE", RIGHT_DELETE, 'd'},
    {"TRUNCATE", RIGHT_TRUNCATE, 'D'}, {"REFERENCES", RIGHT_REFERENCES, 'x'},
    {"TRIGGER", RIGHT_TRIGGER, 't'},   {"USAGE", RIGHT_USAGE, 'U'},
    {"CREATE", RIGHT_CREATE, 'C'},     {"TEMPORARY", RIGHT_TEMPORARY, 'T'},
    {"CONNECT", RIGHT_CONNECT, 'c'},   {0},
};

static const struct table_def administrator = {
    .id = ADMINISTRATOR_ID,
    .name = ADMINISTRATOR_NAME,
    .kind = TABLE_ROLE,
    .role = {.can_sign_in = true, .is_administrator = true},
};

static struct grant initial_database_grant = {.role_id = EVERYONE_ID,
                                              .rights = RIGHT_CONNECT | RIGHT_TEMPORARY};

/* No role can have its name. */
static const struct table_def initial_database = {
    .id = DATABASE_ID,
    .schema_id = ROLES_SCHEMA,
    .name = "pg_database",
    .kind = TABLE_DATABASE,
    .grants = {.items = &initial_database_grant, .count = 1},
};

static const struct table_def *if_role(const struct table_def *found) {
    return found && found->kind == TABLE_ROLE ? found : NULL;
}

const struct table_def *access_role(const struct catalog *catalog, uint64_t id) {
    return id == ADMINISTRATOR_ID ? &administrator : if_role(catalog_table(catalog, id));
}

const struct table_def *access_find_role(const struct catalog *catalog, const char *name) {
    if (strcmp(name, ADMINISTRATOR_NAME) == 0)
        return &administrator;
    return if_role(catalog_find(catalog, ROLES_SCHEMA, name));
}

const struct table_def *access_database(const struct catalog *catalog) {
    return catalog_table(catalog, DATABASE_ID) ?: &initial_database;
}

bool access_is_administrator(const struct catalog *catalog, uint64_t role) {
    const struct table_def *found = access_role(catalog, role);
    return found && found->role.is_administrator;
}

/* Every role whose rights it has: itself, its groups, and everyone. */
static struct id_list roles_of(const struct catalog *catalog, uint64_t role, struct arena *arena) {
    struct id_list roles = {0};
    if (!access_role(catalog, role))
        return roles;
    ARRAY_PUSH(arena, &roles, (uint32_t)role);
    for (uint32_t i = 0; i < roles.count; i++)
        ARRAY_FOR_EACH (group, &access_role(catalog, roles.items[i])->role.groups)
            if (access_role(catalog, *group))
                id_list_add(arena, &roles, *group);
    ARRAY_PUSH(arena, &roles, EVERYONE_ID);
    return roles;
}

bool access_is_member(const struct catalog *catalog, uint64_t inner, uint64_t outer) {
    struct arena arena = {0};
    struct id_list roles = roles_of(catalog, inner, &arena);
    bool is_member = id_list_find(&roles, (uint32_t)outer) >= 0;
    arena_release(&arena);
    return is_member;
}

bool access_can_act_as(const struct catalog *catalog, uint64_t role, uint64_t group) {
    return access_is_administrator(catalog, role) || access_is_member(catalog, role, group);
}

uint32_t access_all_rights(enum table_kind kind) {
    switch (kind) {
    case TABLE_SEQUENCE:
        return RIGHT_SELECT | RIGHT_UPDATE | RIGHT_USAGE;
    case TABLE_SCHEMA:
        return RIGHT_USAGE | RIGHT_CREATE;
    case TABLE_DATABASE:
        return RIGHT_CREATE | RIGHT_TEMPORARY | RIGHT_CONNECT;
    default:
        return RIGHT_INSERT | RIGHT_SELECT | RIGHT_UPDATE | RIGHT_DELETE | RIGHT_TRUNCATE |
               RIGHT_REFERENCES | RIGHT_TRIGGER;
    }
}

uint32_t access_rights(const struct catalog *catalog, uint64_t role,
                       const struct table_def *object) {
    uint32_t all = access_all_rights(object->kind), rights = 0;
    /* Only its own connection can name a temporary schema. */
    if (access_is_administrator(catalog, role) ||
        (object->kind == TABLE_SCHEMA && object->is_temporary))
        return all;
    struct arena arena = {0};
    struct id_list roles = roles_of(catalog, role, &arena);
    if (id_list_find(&roles, (uint32_t)object->owner_id) >= 0)
        rights = all;
    ARRAY_FOR_EACH (grant, &object->grants)
        if (id_list_find(&roles, (uint32_t)grant->role_id) >= 0)
            rights |= grant->rights;
    arena_release(&arena);
    return rights;
}

const char *access_kind_name(enum table_kind kind) {
    static const char *const names[TABLE_KIND_COUNT] = {
        [TABLE_ORDINARY] = "table",    [TABLE_HIDDEN] = "index",  [TABLE_VIEW] = "view",
        [TABLE_SEQUENCE] = "sequence", [TABLE_SCHEMA] = "schema", [TABLE_ROLE] = "role",
        [TABLE_DATABASE] = "database"};
    return names[kind];
}

const char *access_object_name(const struct table_def *object) {
    return object->kind == TABLE_DATABASE ? DATABASE_NAME : object->name;
}

int access_require(const struct catalog *catalog, uint64_t role, const struct table_def *object,
                   uint32_t rights, struct error *err) {
    if (role == ADMINISTRATOR_ID || (access_rights(catalog, role, object) & rights) != 0)
        return 0;
    return FAIL(err, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied for %s %s",
                access_kind_name(object->kind), access_object_name(object));
}

int access_require_owner(const struct catalog *catalog, uint64_t role,
                         const struct table_def *object, struct error *err) {
    if (access_can_act_as(catalog, role, object->owner_id))
        return 0;
    return FAIL(err, SQLSTATE_INSUFFICIENT_PRIVILEGE, "must be owner of %s %s",
                access_kind_name(object->kind), access_object_name(object));
}

int access_require_administrator(const struct catalog *catalog, uint64_t role, const char *action,
                                 struct error *err) {
    if (access_is_administrator(catalog, role))
        return 0;
    error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied to %s", action);
    error_detail(err, "Only a role with the SUPERUSER attribute may.");
    return -1;
}

/* A violation names its table, or else that one's index. */
static bool is_blamed(const struct table_def *table, const struct error *err) {
    char quoted[sizeof err->message];
    snprintf(quoted, sizeof quoted, "\"%s\"", table->name);
    ARRAY_FOR_EACH (index, &table->indexes)
        if (strcmp(index->name, err->constraint) == 0)
            return true;
    return strstr(err->message, quoted) != NULL;
}

void access_censor(const struct catalog *catalog, uint64_t role, struct error *err) {
    if (role == ADMINISTRATOR_ID || strncmp(err->sqlstate, "23", 2) != 0)
        return;
    for (uint32_t i = 0; i < catalog_count(catalog); i++) {
        const struct table_def *table = catalog_at(catalog, i);
        if (table->kind == TABLE_ORDINARY && is_blamed(table, err) &&
            !(access_rights(catalog, role, table) & RIGHT_SELECT))
            err->detail[0] = '\0';
    }
}
