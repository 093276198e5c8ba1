/* storage/cache.h: the bounded cache of what was read from segments. Any thread may call it.
 *
 * There is no search: whoever may want an item keeps a slot for it, and a hit is one atomic
 * operation. Items that nobody has pinned are evicted by the clock algorithm. */
#pragma once

#include <pthread.h>

#include "base/list.h"
#include "base/memory.h"

/* {0} is empty. The fields may be read while it is pinned. */
struct cache_slot {
    atomic_uint holds; /* 0 if it is empty; else one more than the number of pins. */
    atomic_bool was_used;
    void *_Atomic item;
    size_t size;
    struct cache_slot *needs; /* Pinned for as long as this item is cached; or NULL. */
    struct link link;
};

struct cache {
    pthread_mutex_t lock;
    struct budget *budget;
    struct list slots; /* The full ones, in the clock's order. */
    size_t slot_count;
    atomic_size_t size;
    size_t capacity;
};

/* Takes over the budget's reclaim. The budget may be NULL. */
void cache_init(struct cache *cache, struct budget *budget);
/* Every slot must be empty. */
void cache_release(struct cache *cache);

/* Room for an item. It evicts others, and overdraws the budget if all are pinned. */
MUST_CHECK void *cache_allocate(struct cache *cache, size_t size, struct error *err);
void cache_discard(struct cache *cache, void *item, size_t size);
/* Takes the item and the pin on needs, and leaves the slot pinned. If another thread filled the
 * slot first, that one's item stays. */
void cache_fill(struct cache *cache, struct cache_slot *slot, void *item, size_t size,
                struct cache_slot *needs);
/* Empties the slot unless it is pinned. */
void cache_evict(struct cache *cache, struct cache_slot *slot);

static inline bool cache_is_filled(const struct cache_slot *slot) {
    return atomic_load_explicit(&slot->holds, memory_order_relaxed) > 0;
}

/* Without a pin the item may be gone, so this only asks the processor for its first bytes. */
static inline void cache_prefetch(const struct cache_slot *slot, size_t size) {
    const char *item = atomic_load_explicit(&slot->item, memory_order_relaxed);
    for (size_t offset = 0; item && offset < size; offset += CACHE_LINE_SIZE)
        __builtin_prefetch(item + offset, 0, 2);
}

/* False if the slot is empty. */
static inline bool cache_pin(struct cache_slot *slot) {
    unsigned holds = atomic_load_explicit(&slot->holds, memory_order_relaxed);
    while (holds > 0 && !atomic_compare_exchange_weak(&slot->holds, &holds, holds + 1))
        continue;
    atomic_store_explicit(&slot->was_used, true, memory_order_relaxed);
    return holds > 0;
}

/* Accepts NULL. */
static inline void cache_unpin(struct cache_slot *slot) {
    if (slot)
        atomic_fetch_sub(&slot->holds, 1);
}
