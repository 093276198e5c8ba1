/* storage/state/files.h: which files the store uses, and the removal of those that nothing does. */
#pragma once

#include "storage/internal.h"

struct file_use {
    struct hash_link by_id;
    struct link link;
    enum file_kind kind;
    uint32_t users; /* Runs and flushes. The sweep takes the file once there are none. */
    /* Replaying the log needs the file until a flush has this index. */
    uint64_t logged_index;
    /* A file that no entry has named yet may be on its way to the log, so it gets until then. */
    uint64_t kept_until_tick;
    /* The same for a known file that is sent again. Its earlier uses do not end this wait. */
    uint64_t expected_until_tick;
};

struct file_use *file_use_begin(struct store *store, enum file_kind kind, uint64_t id,
                                uint64_t logged_index);
/* Accepts NULL. */
void file_use_end(struct file_use *use);

static inline uint64_t file_use_id(const struct file_use *use) {
    return use->by_id.hash;
}

static inline struct file_name file_use_name(const struct file_use *use) {
    return file_name_of(use->kind, file_use_id(use));
}

/* Removes the unused files that the log does not need either. With should_list, also looks for
 * files that the store has never heard of, which a later sweep removes. */
void files_sweep(struct store *store, bool should_list);
void files_forget(struct store *store);
