/* base/hash_table.h: an intrusive hash table for bookkeeping. {0} is empty.
 * The caller hashes and compares keys. A 64-bit id may serve as its own hash. */
#pragma once

#include "base/list.h"

struct hash_link {
    struct hash_link *next;
    uint64_t hash;
};

struct hash_table {
    struct hash_link **buckets;
    size_t bucket_count, count;
};

void hash_table_insert(struct hash_table *table, struct hash_link *link, uint64_t hash);
void hash_table_remove(struct hash_table *table, struct hash_link *link);
/* The first link with this hash, and the next one after link; NULL if there is none. */
struct hash_link *hash_table_find(const struct hash_table *table, uint64_t hash);
struct hash_link *hash_table_find_next(const struct hash_link *link);
/* Frees the buckets. The items stay the caller's. */
void hash_table_release(struct hash_table *table);

#define HASH_TABLE_ITEM(link, type, member) \
    ((type *)hash_table_item_at(link, offsetof(type, member)))
#define HASH_TABLE_FIND(table, hash, type, member) \
    HASH_TABLE_ITEM(hash_table_find(table, hash), type, member)
/* Declares item, each item with this hash in turn. */
#define HASH_TABLE_FOR_MATCHES(item, table, hash, type, member)         \
    for (type *item = HASH_TABLE_FIND(table, hash, type, member); item; \
         item = HASH_TABLE_ITEM(hash_table_find_next(&item->member), type, member))

static inline void *hash_table_item_at(struct hash_link *link, size_t offset) {
    return link ? (char *)link - offset : NULL;
}
