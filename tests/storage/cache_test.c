#include "storage/cache.h"

#include "base/hash.h"
#include "tests/support/unit.h"

#define ITEM_SIZE 1000
#define SLOT_COUNT 200
#define THREAD_COUNT 4

struct shelf {
    struct budget budget;
    struct cache cache;
    struct cache_slot slots[SLOT_COUNT];
    atomic_uint threads_started, faults;
};

static void shelf_init(struct shelf *shelf) {
    *shelf = (struct shelf){.budget.limit = (size_t)40 * ITEM_SIZE};
    cache_init(&shelf->cache, &shelf->budget);
}

static void shelf_release(struct shelf *shelf) {
    for (uint32_t i = SLOT_COUNT; i-- > 0;)
        cache_evict(&shelf->cache, &shelf->slots[i]);
    ck_assert_uint_eq(shelf->budget.used, 0);
    cache_release(&shelf->cache);
}

/* Leaves the slot pinned, with its number in every byte. */
static void fill(struct shelf *shelf, uint32_t number, struct cache_slot *needs) {
    struct error err;
    void *item = cache_allocate(&shelf->cache, ITEM_SIZE, &err);
    ASSERT(item);
    cache_fill(&shelf->cache, &shelf->slots[number], memset(item, (int)number, ITEM_SIZE),
               ITEM_SIZE, needs);
}

TEST(it_stays_within_its_capacity_and_keeps_what_is_pinned_needed_or_hot) {
    struct shelf shelf;
    shelf_init(&shelf);
    uint32_t hot_misses = 0;
    fill(&shelf, 0, NULL);
    fill(&shelf, 1, &shelf.slots[0]);
    fill(&shelf, 2, NULL);
    for (uint32_t i = 3; i < SLOT_COUNT; i++) {
        cache_unpin(&shelf.slots[2]);
        fill(&shelf, i, NULL);
        cache_unpin(&shelf.slots[i]);
        if (!cache_pin(&shelf.slots[2])) {
            fill(&shelf, 2, NULL);
            hot_misses++;
        }
        ck_assert_uint_le(shelf.cache.size, shelf.cache.capacity);
    }
    ck_assert(cache_is_filled(&shelf.slots[0]) && cache_is_filled(&shelf.slots[1]));
    ck_assert(!cache_is_filled(&shelf.slots[3]));
    ck_assert_uint_le(hot_misses, 1); /* At the first turn of the clock, all are marked. */
    cache_unpin(&shelf.slots[1]);
    cache_unpin(&shelf.slots[2]);
    shelf_release(&shelf);
}

TEST(it_gives_its_memory_to_a_statement_that_needs_it) {
    struct error err;
    struct shelf shelf;
    shelf_init(&shelf);
    for (uint32_t i = 0; i < SLOT_COUNT; i++) {
        fill(&shelf, i, NULL);
        cache_unpin(&shelf.slots[i]);
    }
    EXPECT_OK(budget_charge(&shelf.budget, shelf.budget.limit, &err));
    ck_assert_uint_eq(shelf.cache.size, 0);
    budget_refund(&shelf.budget, shelf.budget.limit);
    shelf_release(&shelf);
}

static void *use_slots(void *argument) {
    struct shelf *shelf = argument;
    struct random random = {shelf->threads_started++};
    for (int round = 0; round < 20000; round++) {
        uint32_t number = (uint32_t)random_below(&random, SLOT_COUNT / 4);
        struct cache_slot *slot = &shelf->slots[number];
        if (!cache_pin(slot))
            fill(shelf, number, NULL);
        shelf->faults += ((const uint8_t *)slot->item)[round % ITEM_SIZE] != number;
        cache_unpin(slot);
    }
    return NULL;
}

TEST(threads_that_fill_and_evict_at_once_each_get_the_right_item) {
    struct shelf shelf;
    pthread_t threads[THREAD_COUNT];
    shelf_init(&shelf);
    for (int i = 0; i < THREAD_COUNT; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, use_slots, &shelf), 0);
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], NULL);
    ck_assert_uint_eq(shelf.faults, 0);
    shelf_release(&shelf);
}
