/* The listings of roles and of their rights. */
#include "sql/access/access.h"
#include "sql/catalog/listing.h"

/* PostgreSQL's numbers. */
enum { EVERYONE_OID = 0, ADMINISTRATOR_OID = 10 };

struct definition_list {
    ARRAY_FIELDS(const struct table_def *);
};

uint64_t role_oid(uint64_t id) {
    return id == ADMINISTRATOR_ID ? ADMINISTRATOR_OID : id == EVERYONE_ID ? EVERYONE_OID : id;
}

static const char *letters_of(uint32_t rights, struct arena *arena) {
    char *letters = arena_take(arena, sizeof rights * 8), *end = letters;
    for (const struct right_name *name = right_names; name->word; name++)
        if (rights & name->right)
            *end++ = name->letter;
    *end = '\0';
    return letters;
}

static const char *quoted_role(const struct lister *lister, uint64_t id) {
    const struct table_def *role = access_role(lister->catalog, id);
    return role ? names_quote(role->name, lister->arena) : "";
}

static void emit_grants(struct lister *lister, const struct grant_list *grants, uint64_t grantor) {
    struct arena *arena = lister->arena;
    struct value *items = ARENA_ARRAY(arena, struct value, grants->count);
    for (uint32_t i = 0; i < grants->count; i++) {
        const struct grant *grant = &grants->items[i];
        const char *item = arena_string(
            arena, arena_format(arena, "%s=%s/%s", quoted_role(lister, grant->role_id),
                                letters_of(grant->rights, arena), quoted_role(lister, grantor)));
        items[i].text = text_of(item, strlen(item));
    }
    emit_array(lister, items, grants->count);
}

/* The owner's first, then those that were granted to others. */
static struct grant_list all_grants(const struct lister *lister, const struct table_def *object) {
    struct grant_list grants = {0};
    ARRAY_PUSH(lister->arena, &grants,
               {.role_id = object->owner_id, .rights = access_all_rights(object->kind)});
    ARRAY_FOR_EACH (grant, &object->grants)
        if (grant->role_id != object->owner_id &&
            (grant->role_id == EVERYONE_ID || access_role(lister->catalog, grant->role_id)))
            ARRAY_PUSH(lister->arena, &grants, *grant);
    return grants;
}

void emit_access(struct lister *lister, const struct table_def *object) {
    emit_integer(lister, role_oid(object->owner_id));
    emit_text(lister, letters_of(access_rights(lister->catalog, lister->path.role_id, object),
                                 lister->arena));
    if (object->grants.count == 0) {
        emit_null(lister);
        return;
    }
    struct grant_list grants = all_grants(lister, object);
    emit_grants(lister, &grants, object->owner_id);
}

static struct definition_list roles_of(const struct lister *lister) {
    struct definition_list roles = {0};
    ARRAY_PUSH(lister->arena, &roles, access_role(lister->catalog, ADMINISTRATOR_ID));
    for (uint32_t i = 0; i < catalog_count(lister->catalog); i++)
        if (catalog_at(lister->catalog, i)->kind == TABLE_ROLE)
            ARRAY_PUSH(lister->arena, &roles, catalog_at(lister->catalog, i));
    return roles;
}

static struct definition_list objects_of(const struct lister *lister) {
    struct definition_list objects = {0};
    ARRAY_PUSH(lister->arena, &objects, access_database(lister->catalog));
    FOR_EACH_DEFINITION(object, lister)
    ARRAY_PUSH(lister->arena, &objects, object);
    return objects;
}

static const struct view_column roles_columns[] = {
    {"oid", TYPE_OID},           {"name", TYPE_NAME},
    {"shown_name", TYPE_TEXT},   {"is_administrator", TYPE_BOOL},
    {"can_sign_in", TYPE_BOOL},  {"groups", TYPE_OID_ARRAY},
    {"acts_as", TYPE_OID_ARRAY},
};

static void list_roles(struct lister *lister) {
    struct definition_list roles = roles_of(lister);
    ARRAY_FOR_EACH (each, &roles) {
        const struct table_def *role = *each;
        struct id_list groups = {0}, acts_as = {0};
        ARRAY_FOR_EACH (other, &roles) {
            uint32_t oid = (uint32_t)role_oid((*other)->id);
            if (id_list_find(&role->role.groups, (uint32_t)(*other)->id) >= 0)
                ARRAY_PUSH(lister->arena, &groups, oid);
            if (access_can_act_as(lister->catalog, role->id, (*other)->id))
                ARRAY_PUSH(lister->arena, &acts_as, oid);
        }
        emit_integer(lister, role_oid(role->id));
        emit_text(lister, role->name);
        emit_text(lister, names_quote(role->name, lister->arena));
        emit_integer(lister, role->role.is_administrator);
        emit_integer(lister, role->role.can_sign_in);
        emit_numbers(lister, &groups);
        emit_numbers(lister, &acts_as);
        emit_row(lister);
    }
}

DEFINE_LISTING(roles);

static const struct view_column databases_columns[] = {{"oid", TYPE_OID}, ACCESS_COLUMNS};

static void list_databases(struct lister *lister) {
    emit_integer(lister, DATABASE_ID);
    emit_access(lister, access_database(lister->catalog));
    emit_row(lister);
}

DEFINE_LISTING(databases);

/* What each role may do, by whatever route. The key is its OID, a colon and the object's. */
static const struct view_column rights_columns[] = {{"key", TYPE_TEXT}, {"rights", TYPE_TEXT}};

static void list_rights(struct lister *lister) {
    struct definition_list roles = roles_of(lister), objects = objects_of(lister);
    ARRAY_FOR_EACH (role, &roles) {
        ARRAY_FOR_EACH (object, &objects) {
            uint32_t rights = access_rights(lister->catalog, (*role)->id, *object);
            if (rights == 0)
                continue;
            emit_text(lister, arena_format(lister->arena, "%u:%u", (uint32_t)role_oid((*role)->id),
                                           (uint32_t)(*object)->id));
            emit_text(lister, letters_of(rights, lister->arena));
            emit_row(lister);
        }
    }
}

DEFINE_LISTING(rights);

static const struct view_column grants_columns[] = {
    {"object_oid", TYPE_OID}, {"grantee", TYPE_OID}, {"privilege", TYPE_TEXT}};

static void list_grants(struct lister *lister) {
    struct definition_list objects = objects_of(lister);
    ARRAY_FOR_EACH (object, &objects) {
        struct grant_list grants = all_grants(lister, *object);
        ARRAY_FOR_EACH (grant, &grants) {
            for (const struct right_name *name = right_names; name->word; name++) {
                if (!(grant->rights & name->right))
                    continue;
                emit_integer(lister, (*object)->id);
                emit_integer(lister, role_oid(grant->role_id));
                emit_text(lister, name->word);
                emit_row(lister);
            }
        }
    }
}

DEFINE_LISTING(grants);

static const struct view_column defaults_columns[] = {{"creator", TYPE_OID},
                                                      {"schema_oid", TYPE_OID},
                                                      {"kind", TYPE_LETTER},
                                                      {"grants", TYPE_TEXT_ARRAY}};

static bool go_together(const struct grant *a, const struct grant *b) {
    return a->creator_id == b->creator_id && a->kind == b->kind;
}

static void list_defaults_of(struct lister *lister, const struct table_def *holder) {
    ARRAY_FOR_EACH (first, &holder->default_grants) {
        struct grant_list grants = {0};
        ARRAY_FOR_EACH (grant, &holder->default_grants)
            if (go_together(grant, first))
                ARRAY_PUSH(lister->arena, &grants, *grant);
        if (grants.count == 0 || grants.items[0].role_id != first->role_id)
            continue;
        emit_integer(lister, role_oid(first->creator_id));
        emit_integer(lister, holder->kind == TABLE_SCHEMA ? holder->id : 0);
        emit_letter(lister, first->kind == TABLE_SEQUENCE ? 'S'
                            : first->kind == TABLE_SCHEMA ? 'n'
                                                          : 'r');
        emit_grants(lister, &grants, first->creator_id);
        emit_row(lister);
    }
}

static void list_defaults(struct lister *lister) {
    struct definition_list objects = objects_of(lister);
    ARRAY_FOR_EACH (holder, &objects)
        list_defaults_of(lister, *holder);
}

DEFINE_LISTING(defaults);
