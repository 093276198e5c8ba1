#include "base/hash_table.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"

#define FIRST_BUCKET_COUNT 16

static struct hash_link **bucket_of(const struct hash_table *table, uint64_t hash) {
    return &table->buckets[hash_mix(hash) & (table->bucket_count - 1)];
}

static void push(struct hash_table *table, struct hash_link *link) {
    struct hash_link **bucket = bucket_of(table, link->hash);
    link->next = *bucket;
    *bucket = link;
}

static void grow(struct hash_table *table) {
    struct hash_table old = *table;
    table->bucket_count = MAX(old.bucket_count * 2, FIRST_BUCKET_COUNT);
    table->buckets = NEW_ARRAY(struct hash_link *, table->bucket_count);
    for (size_t i = 0; i < old.bucket_count; i++) {
        for (struct hash_link *link = old.buckets[i], *next; link; link = next) {
            next = link->next;
            push(table, link);
        }
    }
    free(old.buckets);
}

void hash_table_insert(struct hash_table *table, struct hash_link *link, uint64_t hash) {
    if (table->count++ >= table->bucket_count)
        grow(table);
    link->hash = hash;
    push(table, link);
}

void hash_table_remove(struct hash_table *table, struct hash_link *link) {
    struct hash_link **place = bucket_of(table, link->hash);
    while (*place != link) {
        ASSERT(*place);
        place = &(*place)->next;
    }
    *place = link->next;
    table->count--;
}

static struct hash_link *first_with_hash(struct hash_link *link, uint64_t hash) {
    while (link && link->hash != hash)
        link = link->next;
    return link;
}

struct hash_link *hash_table_find(const struct hash_table *table, uint64_t hash) {
    return table->count > 0 ? first_with_hash(*bucket_of(table, hash), hash) : NULL;
}

struct hash_link *hash_table_find_next(const struct hash_link *link) {
    return first_with_hash(link->next, link->hash);
}

void hash_table_release(struct hash_table *table) {
    free(table->buckets);
    *table = (struct hash_table){0};
}
