#include "engine/write/key_set.h"

#include <string.h>

#include "base/hash.h"

struct member {
    struct hash_link link;
    size_t size;
    uint8_t key[];
};

bool key_set_has(const struct key_set *set, struct bytes key) {
    HASH_TABLE_FOR_MATCHES (member, &set->table, hash_memory(key.data, key.size), struct member,
                            link)
        if (member->size == key.size && memcmp(member->key, key.data, key.size) == 0)
            return true;
    return false;
}

int key_set_add(struct key_set *set, struct bytes key, struct error *err) {
    struct member *member = arena_alloc(&set->arena, sizeof *member + key.size, err);
    if (!member)
        return -1;
    member->size = key.size;
    memcpy(member->key, key.data, key.size);
    hash_table_insert(&set->table, &member->link, hash_memory(key.data, key.size));
    return 0;
}

void key_set_release(struct key_set *set) {
    hash_table_release(&set->table);
    arena_release(&set->arena);
}
