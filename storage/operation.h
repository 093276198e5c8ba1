/* storage/operation.h: the store's background work. It keeps a list of what is in flight, to free
 * it if the loop stops. */
#pragma once

#include "storage/internal.h"

/* Embedded first in a struct from memory_new. */
struct operation {
    struct store *store;
    /* Runs in the background. If it fails for a damaged segment, that is repaired, and it is run
     * again. */
    int (*work)(struct operation *operation);
    /* Then runs on the loop, and may change the outcome. May be NULL. */
    int (*finish)(struct operation *operation, int rc);
    /* Runs last, after the completion, to free what the struct holds. May be NULL. */
    void (*release)(struct operation *operation);
    struct completion *completion; /* If NULL, a failure is logged. */

    struct access access;
    struct error err;
    int rc;
    uint64_t repaired_file_id;
    struct job job;
    struct completion repaired;
    struct error repair_err;
    struct link link;
};

void operation_submit(struct store *store, struct operation *operation);
/* For one with no work, that is driven otherwise. Any thread may enlist it; the loop ends it. */
void operation_enlist(struct store *store, struct operation *operation);
void operation_end(struct operation *operation);

/* Replaces a file by a peer's copy. Calls for one file share a transfer. */
void store_repair(struct store *store, const char *name, struct completion *completion);
/* Frees what is in flight, and calls nothing back. */
void operations_discard(struct store *store);
