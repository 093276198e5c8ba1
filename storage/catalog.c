#include "storage/catalog.h"

#include <stdlib.h>

/* A definition, shared by every catalog that has it. */
struct entry {
    atomic_uint references;
    struct arena arena;
    struct table_def *table;
};

struct catalog {
    atomic_uint references;
    uint32_t count;
    struct entry **by_id, **by_name;
};

static struct catalog *catalog_with_room(uint32_t capacity) {
    struct catalog *catalog = NEW(struct catalog);
    catalog->references = 1;
    catalog->by_id = NEW_ARRAY(struct entry *, capacity);
    catalog->by_name = NEW_ARRAY(struct entry *, capacity);
    return catalog;
}

struct catalog *catalog_empty(void) {
    return catalog_with_room(1);
}

struct catalog *catalog_initial(void) {
    struct catalog *empty = catalog_empty();
    struct table_def schema = {
        .id = PUBLIC_SCHEMA_ID,
        .version = 1,
        .name = PUBLIC_SCHEMA,
        .kind = TABLE_SCHEMA,
        .grants = {.items = &(struct grant){EVERYONE_ID, .rights = RIGHT_USAGE}, .count = 1}};
    struct catalog *catalog = catalog_put(empty, &schema);
    catalog_release(empty);
    return catalog;
}

static int compare_name(const void *wanted, const void *entry) {
    const struct table_def *a = wanted, *b = (*(struct entry *const *)entry)->table;
    return a->schema_id == b->schema_id ? strcmp(a->name, b->name)
                                        : COMPARE(a->schema_id, b->schema_id);
}

struct catalog *catalog_drop(const struct catalog *catalog, uint64_t table_id) {
    struct catalog *copy = catalog_with_room(catalog->count + 1); /* catalog_put adds one. */
    uint32_t named = 0;
    for (uint32_t i = 0; i < catalog->count; i++) {
        if (catalog->by_name[i]->table->id != table_id)
            copy->by_name[named++] = catalog->by_name[i];
        if (catalog->by_id[i]->table->id != table_id) {
            copy->by_id[copy->count++] = catalog->by_id[i];
            catalog->by_id[i]->references++;
        }
    }
    return copy;
}

struct catalog *catalog_put(const struct catalog *catalog, const struct table_def *table) {
    struct entry *entry = NEW(struct entry);
    entry->references = 1;
    entry->table = table_def_copy(table, &entry->arena);

    struct catalog *copy = catalog_drop(catalog, table->id);
    uint32_t at = copy->count;
    for (; at > 0 && copy->by_id[at - 1]->table->id > table->id; at--)
        copy->by_id[at] = copy->by_id[at - 1];
    copy->by_id[at] = entry;
    at = copy->count++;
    for (; at > 0 && compare_name(table, &copy->by_name[at - 1]) < 0; at--)
        copy->by_name[at] = copy->by_name[at - 1];
    copy->by_name[at] = entry;
    return copy;
}

struct catalog *catalog_retain(struct catalog *catalog) {
    catalog->references++;
    return catalog;
}

void catalog_release(struct catalog *catalog) {
    if (!catalog || --catalog->references > 0)
        return;
    for (uint32_t i = 0; i < catalog->count; i++) {
        struct entry *entry = catalog->by_id[i];
        if (--entry->references == 0) {
            arena_release(&entry->arena);
            free(entry);
        }
    }
    free(catalog->by_id);
    free(catalog->by_name);
    free(catalog);
}

static int compare_id(const void *id, const void *entry) {
    return COMPARE(*(const uint64_t *)id, (*(struct entry *const *)entry)->table->id);
}

const struct table_def *catalog_find(const struct catalog *catalog, uint64_t schema_id,
                                     const char *name) {
    struct table_def wanted = {.schema_id = schema_id, .name = name};
    struct entry **found =
        bsearch(&wanted, catalog->by_name, catalog->count, sizeof(struct entry *), compare_name);
    return found ? (*found)->table : NULL;
}

const struct table_def *catalog_find_schema(const struct catalog *catalog, const char *name) {
    const struct table_def *found = catalog_find(catalog, NO_SCHEMA, name);
    return found && found->kind == TABLE_SCHEMA ? found : NULL;
}

const struct index_def *catalog_find_index(const struct catalog *catalog, uint64_t schema_id,
                                           const char *name, const struct table_def **table) {
    for (uint32_t i = 0; i < catalog->count; i++) {
        *table = catalog->by_id[i]->table;
        ARRAY_FOR_EACH (index, &(*table)->indexes)
            if ((*table)->schema_id == schema_id && strcmp(index->name, name) == 0)
                return index;
    }
    *table = NULL;
    return NULL;
}

const struct table_def *catalog_table(const struct catalog *catalog, uint64_t table_id) {
    struct entry **found =
        bsearch(&table_id, catalog->by_id, catalog->count, sizeof(struct entry *), compare_id);
    return found ? (*found)->table : NULL;
}

uint32_t catalog_count(const struct catalog *catalog) {
    return catalog->count;
}

const struct table_def *catalog_at(const struct catalog *catalog, uint32_t position) {
    ASSERT(position < catalog->count);
    return catalog->by_id[position]->table;
}
