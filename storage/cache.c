#include "storage/cache.h"

/* This fraction of the budget is left free, so that what overdraws it seldom goes past the limit.
 */
#define HEADROOM_DIVISOR 4

void cache_discard(struct cache *cache, void *item, size_t size) {
    if (!item)
        return;
    cache->size -= size;
    data_free(cache->budget, item, size);
}

/* The lock is held. Returns the bytes freed. */
static size_t evict(struct cache *cache, struct cache_slot *slot) {
    unsigned unpinned = 1;
    if (!atomic_compare_exchange_strong(&slot->holds, &unpinned, 0))
        return 0;
    list_remove(&cache->slots, &slot->link);
    cache->slot_count--;
    cache_discard(cache, slot->item, slot->size);
    cache_unpin(slot->needs);
    return slot->size;
}

static size_t reclaim(void *context, size_t size) {
    struct cache *cache = context;
    size_t freed = 0;
    pthread_mutex_lock(&cache->lock);
    /* One turn clears the marks, one evicts, and one evicts what those items had pinned. */
    for (size_t steps = 3 * cache->slot_count; steps > 0 && freed < size; steps--) {
        struct cache_slot *slot = LIST_ITEM(list_pop(&cache->slots), struct cache_slot, link);
        if (!slot)
            break;
        list_append(&cache->slots, &slot->link);
        if (!atomic_exchange(&slot->was_used, false))
            freed += evict(cache, slot);
    }
    pthread_mutex_unlock(&cache->lock);
    return freed;
}

void cache_init(struct cache *cache, struct budget *budget) {
    size_t limit = budget ? budget->limit : SIZE_MAX;
    *cache = (struct cache){.budget = budget, .capacity = limit - limit / HEADROOM_DIVISOR};
    pthread_mutex_init(&cache->lock, NULL);
    if (budget) {
        budget->reclaim = reclaim;
        budget->reclaim_context = cache;
    }
}

void cache_release(struct cache *cache) {
    ASSERT(cache->slot_count == 0);
    if (cache->budget)
        cache->budget->reclaim = NULL;
    pthread_mutex_destroy(&cache->lock);
}

void *cache_allocate(struct cache *cache, size_t size, struct error *err) {
    size_t wanted = cache->size + size;
    if (wanted > cache->capacity)
        reclaim(cache, wanted - cache->capacity);
    if (budget_charge(cache->budget, size, err) != 0)
        budget_overdraw(cache->budget, size);
    void *item = data_alloc_charged(size, err);
    if (item)
        cache->size += size;
    else
        budget_refund(cache->budget, size);
    return item;
}

void cache_fill(struct cache *cache, struct cache_slot *slot, void *item, size_t size,
                struct cache_slot *needs) {
    pthread_mutex_lock(&cache->lock);
    if (cache_pin(slot)) {
        cache_discard(cache, item, size);
        cache_unpin(needs);
    } else {
        slot->item = item;
        slot->size = size;
        slot->needs = needs;
        list_append(&cache->slots, &slot->link);
        cache->slot_count++;
        slot->holds = 2;
    }
    pthread_mutex_unlock(&cache->lock);
}

void cache_evict(struct cache *cache, struct cache_slot *slot) {
    /* Also for a slot that looks empty: its eviction may not be over, and its owner may free it. */
    pthread_mutex_lock(&cache->lock);
    evict(cache, slot);
    pthread_mutex_unlock(&cache->lock);
}
