/* Finding a keyed plan by its statement's text. The cache also remembers texts that have none. */
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/hash.h"
#include "base/hash_table.h"
#include "sql/dml/keyed_plan.h"
#include "sql/dml/literals.h"
#include "types/format.h"

#define MAX_ENTRIES 128
#define MAX_TEXT_SIZE 4096
#define VERB_SIZE 6

struct entry {
    struct hash_link by_name;
    struct link link;
    struct arena arena;
    struct binder binder;
    struct bytes name;
    const struct keyed_plan *plan; /* Or NULL. */
};

struct keyed_cache {
    const struct system_objects *system;
    struct catalog *catalog; /* What every entry was bound to. */
    struct search_path path; /* Likewise these two, which live in the arena. */
    const struct zone *zone;
    struct arena arena;
    struct hash_table entries;
    struct list by_use; /* The least recent first. */
    struct buffer name; /* The text, a zero, and a byte for each parameter's type. */
};

struct keyed_cache *keyed_cache_create(const struct system_objects *system) {
    struct keyed_cache *cache = NEW(struct keyed_cache);
    cache->system = system;
    return cache;
}

static void drop_entry(struct keyed_cache *cache, struct entry *entry) {
    hash_table_remove(&cache->entries, &entry->by_name);
    list_remove(&cache->by_use, &entry->link);
    arena_release(&entry->arena);
    free(entry);
}

static void drop_all(struct keyed_cache *cache) {
    LIST_FOR_EACH (entry, &cache->by_use, struct entry, link)
        drop_entry(cache, entry);
    catalog_release(cache->catalog);
    cache->catalog = NULL;
}

void keyed_cache_set_context(struct keyed_cache *cache, const struct search_path *path,
                             const struct zone *zone) {
    const char *name = zone_name(zone);
    if (cache->path.setting && cache->path.role_id == path->role_id &&
        strcmp(cache->path.setting, path->setting) == 0 &&
        strcmp(zone_name(cache->zone), name) == 0)
        return;
    drop_all(cache);
    arena_release(&cache->arena);
    cache->path = *path;
    cache->path.setting = arena_string(&cache->arena, path->setting);
    struct error err;
    ASSERT(zone_find(name, strlen(name), &cache->arena, &cache->zone, &err) == 0);
}

void keyed_cache_destroy(struct keyed_cache *cache) {
    if (!cache)
        return;
    drop_all(cache);
    hash_table_release(&cache->entries);
    buffer_release(&cache->name);
    arena_release(&cache->arena);
    free(cache);
}

static struct entry *add_entry(struct keyed_cache *cache, uint64_t hash) {
    if (cache->entries.count == MAX_ENTRIES)
        drop_entry(cache, LIST_FIRST(&cache->by_use, struct entry, link));
    struct entry *entry = NEW(struct entry);
    struct arena *arena = &entry->arena;
    size_t size = cache->name.size;
    const char *text = arena_copy(arena, cache->name.data, size);
    entry->name = (struct bytes){(const uint8_t *)text, size};
    entry->binder = (struct binder){.arena = arena,
                                    .catalog = cache->catalog,
                                    .system = cache->system,
                                    .search_path = cache->path,
                                    .zone = cache->zone,
                                    .allows_parameters = true};
    for (size_t i = strlen(text) + 1; i < size; i++)
        ARRAY_PUSH(arena, &entry->binder.parameter_types, entry->name.data[i]);
    entry->plan = keyed_plan_make(&entry->binder, text);
    if (!entry->plan) {
        arena_release(arena);
        entry->name.data = arena_copy(arena, cache->name.data, size);
    }
    hash_table_insert(&cache->entries, &entry->by_name, hash);
    return entry;
}

static const struct keyed_statement *find_named(struct keyed_cache *cache,
                                                const struct catalog *catalog) {
    if (cache->name.failed)
        return NULL;
    if (catalog != cache->catalog) {
        drop_all(cache);
        cache->catalog = catalog_retain((struct catalog *)catalog);
    }
    struct bytes name = buffer_view(&cache->name);
    uint64_t hash = hash_memory(name.data, name.size);
    struct entry *found = NULL;
    HASH_TABLE_FOR_MATCHES (entry, &cache->entries, hash, struct entry, by_name)
        if (entry->name.size == name.size && memcmp(entry->name.data, name.data, name.size) == 0)
            found = entry;
    if (found)
        list_remove(&cache->by_use, &found->link);
    else
        found = add_entry(cache, hash);
    list_append(&cache->by_use, &found->link);
    return found->plan ? &found->plan->statement : NULL;
}

static bool starts_with_verb(const char *text) {
    static const char verbs[][VERB_SIZE + 1] = {"select", "update", "insert", "delete"};
    while (isspace((uint8_t)*text))
        text++;
    for (size_t i = 0; i < ARRAY_COUNT(verbs); i++)
        if (strncasecmp(text, verbs[i], VERB_SIZE) == 0)
            return true;
    return false;
}

const struct keyed_statement *keyed_find(struct keyed_cache *cache, const struct catalog *catalog,
                                         const char *text, const enum type_id *declared_types,
                                         uint32_t declared_count) {
    size_t size = strnlen(text, MAX_TEXT_SIZE);
    if (size == MAX_TEXT_SIZE || !starts_with_verb(text))
        return NULL;
    cache->name.size = 0;
    buffer_put(&cache->name, text, size + 1);
    for (uint32_t i = 0; i < declared_count; i++)
        buffer_u8(&cache->name, (uint8_t)declared_types[i]);
    return find_named(cache, catalog);
}

const struct keyed_statement *keyed_find_literal(struct keyed_cache *cache,
                                                 const struct catalog *catalog, const char *text,
                                                 struct arena *arena,
                                                 const struct value **parameters) {
    struct literal_list literals = {0};
    cache->name.size = 0;
    if (!starts_with_verb(text) ||
        !literals_strip(text, MAX_TEXT_SIZE, arena, &cache->name, &literals))
        return NULL;
    buffer_u8(&cache->name, 0);
    ARRAY_FOR_EACH (literal, &literals)
        buffer_u8(&cache->name, (uint8_t)literal->type);
    const struct keyed_statement *statement = find_named(cache, catalog);
    if (!statement)
        return NULL;

    struct value *values = ARENA_ARRAY(arena, struct value, literals.count);
    struct error ignored;
    for (uint32_t i = 0; i < literals.count; i++) {
        const struct literal *literal = &literals.items[i];
        if (utf8_validate(literal->data, literal->size, &ignored) != 0 ||
            value_parse_in(cache->zone, type_of(statement->parameter_types[i]), literal->data,
                           literal->size, arena, &values[i], &ignored) != 0)
            return NULL;
    }
    *parameters = values;
    return statement;
}
