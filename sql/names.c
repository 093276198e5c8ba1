#include "sql/names.h"

#include <ctype.h>

#include "sql/access/access.h"
#include "types/keyword.h"

#define SPACES " \t\r\n"

/* Moves *text past the identifier. NULL if there is none. */
static const char *take_identifier(const char **text, char separator, struct arena *arena) {
    const char *next = *text;
    char *name = arena_take(arena, strlen(next) + 1), *end = name;
    if (*next == '"') {
        for (next++; *next != '"' || *++next == '"'; next++) {
            if (*next == '\0')
                return NULL;
            *end++ = *next;
        }
    } else {
        for (; *next != '\0' && *next != separator && !strchr(SPACES, *next); next++)
            *end++ = (char)tolower((uint8_t)*next);
        if (end == name)
            return NULL;
    }
    *end = '\0';
    *text = next;
    return name;
}

bool names_split(const char *text, char separator, struct arena *arena,
                 struct identifier_list *out) {
    *out = (struct identifier_list){0};
    if (text[strspn(text, SPACES)] == '\0')
        return true;
    for (;; text++) {
        text += strspn(text, SPACES);
        const char *name = take_identifier(&text, separator, arena);
        if (!name)
            return false;
        ARRAY_PUSH(arena, out, name);
        text += strspn(text, SPACES);
        if (*text != separator)
            return *text == '\0';
    }
}

const char *names_quote(const char *name, struct arena *arena) {
    size_t size = strlen(name);
    if (size > 0 && !isdigit((uint8_t)name[0]) && !word_is_keyword(name, size) &&
        strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == size)
        return name;
    char *quoted = arena_take(arena, 2 * size + sizeof "\"\""), *end = quoted;
    *end++ = '"';
    for (; *name != '\0'; *end++ = *name++)
        if (*name == '"')
            *end++ = '"';
    memcpy(end, "\"", sizeof "\"");
    return quoted;
}

const struct table_def *names_find_schema(const struct catalog *catalog,
                                          const struct search_path *path, const char *name) {
    if (path->temporary_schema &&
        (strcmp(name, TEMPORARY_SCHEMA_ALIAS) == 0 || strcmp(name, path->temporary_schema) == 0))
        return catalog_find_schema(catalog, path->temporary_schema);
    const struct table_def *schema = catalog_find_schema(catalog, name);
    return schema && !schema->is_temporary ? schema : NULL;
}

static void add_schema(struct schema_list *list, const struct table_def *schema,
                       struct arena *arena) {
    ARRAY_FOR_EACH (listed, list)
        if (*listed == schema)
            return;
    if (schema)
        ARRAY_PUSH(arena, list, schema);
}

struct schema_list names_schemas(const struct catalog *catalog, const struct search_path *path,
                                 bool with_temporary, struct arena *arena) {
    struct identifier_list names;
    struct schema_list schemas = {0};
    if (!names_split(path->setting ?: PUBLIC_SCHEMA, ',', arena, &names))
        names.count = 0;
    ARRAY_FOR_EACH (name, &names)
        with_temporary &= strcmp(*name, TEMPORARY_SCHEMA_ALIAS) != 0;
    if (with_temporary)
        add_schema(&schemas, names_find_schema(catalog, path, TEMPORARY_SCHEMA_ALIAS), arena);
    ARRAY_FOR_EACH (name, &names) {
        bool is_user = path->user && strcmp(*name, "$user") == 0;
        const struct table_def *schema =
            names_find_schema(catalog, path, is_user ? path->user : *name);
        if (schema && access_rights(catalog, path->role_id, schema) & RIGHT_USAGE)
            add_schema(&schemas, schema, arena);
    }
    return schemas;
}

static struct relation find_in(const struct catalog *catalog, const struct table_def *schema,
                               const char *name) {
    struct relation found = {.table = catalog_find(catalog, schema->id, name)};
    if (!found.table || found.table->kind == TABLE_HIDDEN)
        found.index = catalog_find_index(catalog, schema->id, name, &found.table);
    return found;
}

struct relation names_find(const struct catalog *catalog, const struct search_path *path,
                           const char *schema, const char *name, struct arena *arena) {
    struct schema_list schemas = {0};
    if (schema && schema[0] != '\0')
        add_schema(&schemas, names_find_schema(catalog, path, schema), arena);
    else
        schemas = names_schemas(catalog, path, true, arena);
    struct relation found = {0};
    for (uint32_t i = 0; i < schemas.count && !found.table; i++)
        found = find_in(catalog, schemas.items[i], name);
    return found;
}

int names_find_text(const struct catalog *catalog, const struct search_path *path, const char *text,
                    struct arena *arena, struct relation *out, struct error *err) {
    struct identifier_list parts;
    if (!names_split(text, '.', arena, &parts) || parts.count == 0 || parts.count > 3)
        return FAIL(err, SQLSTATE_INVALID_NAME, "invalid name syntax");
    const char *name = parts.items[parts.count - 1];
    const char *schema = parts.count > 1 ? parts.items[parts.count - 2] : NULL;
    *out = names_find(catalog, path, schema, name, arena);
    if (out->table)
        return 0;
    return FAIL(err, SQLSTATE_UNDEFINED_TABLE, "relation \"%s%s%s\" does not exist", schema ?: "",
                schema ? "." : "", name);
}
