/* server/allocator.h: keeps a module's resident memory within memory_limit.
 *
 *   | the budget's charges | uncounted | freed pages | margin |
 *
 * Uncounted are code, stacks, bookkeeping and the allocator's rounding. They are measured, and the
 * budget shrinks to leave them room. Freed pages are kept, so that a query reuses the last one's
 * memory instead of faulting it in anew, and go back to the kernel before they would overflow. */
#pragma once

#include <pthread.h>

#include "base/memory.h"

struct module_memory {
    struct budget budget;
    struct heap_watcher watcher;
    size_t limit;
    pthread_mutex_t audit_lock;
};

/* Lets an idle module give its freed pages back. */
void allocator_start(void);
/* Gives back the freed memory that this thread keeps for itself, as it may now be idle for long. */
void allocator_rest_thread(void);

/* It watches the heap until heap_watch(NULL). */
void module_memory_init(struct module_memory *memory, uint64_t limit);
/* Called every MEMORY_CHECK_MS, for what grows without a charge. */
void module_memory_check(struct module_memory *memory);
#define MEMORY_CHECK_MS 50
