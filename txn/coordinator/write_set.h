/* txn/coordinator/write_set.h: a transaction's changes that are not in the log yet. They are kept
 * in order, so the set is its own undo log. {0} is empty. */
#pragma once

#include "base/hash_table.h"
#include "txn/log/change.h"

struct write_set {
    struct arena arena;
    struct list changes;
    struct hash_table newest_by_key;
    /* It is large, or holds a change that only the store can carry out. */
    bool must_be_logged;
    bool has_logged;
    uint32_t last_logged_step;
};

/* Copies the change. Steps never fall. */
void write_set_add(struct write_set *set, const struct change *change);
/* The key's newest change, or NULL. Valid until the set is taken. */
const struct change *write_set_find(const struct write_set *set, const struct row_key *key);
/* Takes back the changes from this step on, those in the log too. */
void write_set_undo(struct write_set *set, uint32_t first_undone);
/* Appends the changes to a log entry, and the files that they name to a list in arena; then holds
 * them no longer. If is_final, no undo will follow, so only each key's newest change is kept. */
void write_set_take(struct write_set *set, bool is_final, struct buffer *entry,
                    struct name_list *files, struct arena *arena);
void write_set_release(struct write_set *set);

static inline bool write_set_is_empty(const struct write_set *set) {
    return list_is_empty(&set->changes);
}
