/* base/memory.h: heap memory, in two tiers.
 *
 * Data, whose size follows from what users store or ask, is charged to a budget, and running out
 * fails one statement. Bookkeeping, which is small and bounded by the module's own limits, is
 * covered by the part of memory_limit that no budget holds, and so needs no error path. */
#pragma once

#include <stdatomic.h>

#include "base/error.h"

/* Every block of data may be read and written this far past its end, for vector instructions. */
#define MEMORY_PADDING 64
#define CACHE_LINE_SIZE 64

/* A limit on bytes in use, shared by any number of threads. A charge counts in every ancestor. */
struct budget {
    struct budget *parent;
    atomic_size_t limit; /* SIZE_MAX for none but the parent's. */
    atomic_size_t used;
    /* Asked to give back at least size bytes before a charge fails. Returns how many it did. */
    size_t (*reclaim)(void *context, size_t size);
    void *reclaim_context;
    /* Called after a charge of size bytes uses up the credit, and before they are allocated; and,
     * with 0, before a charge fails. It may change the limit, and grants new credit. Refunds add
     * none. */
    void (*audit)(struct budget *budget, size_t size);
    _Atomic int64_t credit;
    atomic_bool is_cramped; /* Set by the audit while much memory is in use without a charge. */
};

/* These accept a NULL budget, which has no limit. */
MUST_CHECK int budget_charge(struct budget *budget, size_t size, struct error *err);
/* Fails as budget_charge would, but leaves no charge. */
MUST_CHECK int budget_check_room(struct budget *budget, size_t size, struct error *err);
/* Charges even past the limit, so that the next budget_charge fails. */
void budget_overdraw(struct budget *budget, size_t size);
void budget_refund(struct budget *budget, size_t size);
/* How much more could be charged without reclaiming. */
size_t budget_left(const struct budget *budget);

/* Sets the error of a charge that failed, and returns -1. */
int budget_refuse(const struct budget *budget, size_t size, struct error *err);

/* Data: uninitialised, 64-byte aligned and padded, or NULL with err set. */
MUST_CHECK void *data_alloc(struct budget *budget, size_t size, struct error *err);
/* The same, for a caller that has made the charge. */
MUST_CHECK void *data_alloc_charged(size_t size, struct error *err);
/* Takes the size that data_alloc was given. Accepts NULL. */
void data_free(struct budget *budget, void *data, size_t size);

/* Bookkeeping: zeroed, and released with free. */
__attribute__((returns_nonnull, malloc)) void *memory_new(size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_resize(void *memory, size_t count, size_t size);
__attribute__((returns_nonnull)) char *memory_string(const char *text);
__attribute__((returns_nonnull)) void *memory_copy(const void *data, size_t size);
#define NEW(type) ((type *)memory_new(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)memory_new(count, sizeof(type)))

/* A large value makes large blocks that no budget pays for, such as buffers that it is encoded in.
 * The watcher hears of each before it is allocated, on any thread, and can make room. A process has
 * one heap, and so one watcher or NULL; it is changed while no other thread runs. */
struct heap_watcher {
    void (*expect)(struct heap_watcher *watcher, size_t size);
};

void heap_watch(struct heap_watcher *watcher);
/* For a caller that allocates by itself. */
void heap_announce(size_t size);
