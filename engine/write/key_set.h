/* engine/write/key_set.h: the keys that a statement has dealt with. {0} is empty, with no budget.
 */
#pragma once

#include "base/arena.h"
#include "base/hash_table.h"

struct key_set {
    struct arena arena;
    struct hash_table table;
};

bool key_set_has(const struct key_set *set, struct bytes key);
/* Copies the key. */
MUST_CHECK int key_set_add(struct key_set *set, struct bytes key, struct error *err);
void key_set_release(struct key_set *set);
