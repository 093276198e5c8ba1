/* server/name_table.h: things that a connection finds by name. Each embeds a struct named. */
#pragma once

#include <string.h>

#include "base/hash.h"
#include "base/hash_table.h"
#include "base/list.h"

struct named {
    const char *name;
    struct hash_link by_name;
    struct link link;
};

/* {0} is empty. */
struct name_table {
    struct hash_table by_name;
    struct list all;
};

static inline struct named *name_table_find(const struct name_table *table, const char *name) {
    uint64_t hash = hash_memory(name, strlen(name));
    HASH_TABLE_FOR_MATCHES (named, &table->by_name, hash, struct named, by_name)
        if (strcmp(named->name, name) == 0)
            return named;
    return NULL;
}

/* Borrows the name. */
static inline void name_table_add(struct name_table *table, struct named *named, const char *name) {
    named->name = name;
    hash_table_insert(&table->by_name, &named->by_name, hash_memory(name, strlen(name)));
    list_append(&table->all, &named->link);
}

static inline void name_table_remove(struct name_table *table, struct named *named) {
    hash_table_remove(&table->by_name, &named->by_name);
    list_remove(&table->all, &named->link);
}
