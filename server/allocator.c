#include "server/allocator.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#ifdef OMEGA_JEMALLOC
#include <jemalloc/jemalloc.h>
#endif

enum {
    /* What is set aside for uncounted memory until more is measured. */
    LEAST_RESERVE = 32 << 20,
    RESERVE_SHARE = 8,
    /* Statements need this much to get anything done, whatever else is resident. */
    LEAST_BUDGET = 32 << 20,
    /* For what is allocated without a charge between two checks. */
    MARGIN_SHARE = 24,
    CRAMPED_SHARE = 4,
    /* A huge page is resident whole, however little of it is in use. That wastes tens of MB which
     * no purge gives back, and a smaller limit cannot spare them. */
    LEAST_LIMIT_FOR_HUGE_PAGES = 512 << 20,
};

/* What must fit beside all that is allocated. */
struct demand {
    size_t charged, uncharged; /* Bytes that are about to be allocated. */
    size_t spare;
};

static size_t largest_budget(size_t limit) {
    return limit - MIN(MAX(limit / RESERVE_SHARE, LEAST_RESERVE), limit / 2);
}

#ifdef OMEGA_JEMALLOC

/* With one arena, what any thread frees every other can reuse. Huge blocks stay in it too, where
 * jemalloc would unmap them at once, and a freed block of any size may be split for a small one.
 * Each client has a thread, so threads' caches are kept small. */
__attribute__((visibility("default"))) const char *malloc_conf =
    "narenas:1,oversize_threshold:0,lg_extent_max_active_fit:63,dirty_decay_ms:60000,thp:always,"
    "tcache_nslots_small_min:2,tcache_nslots_small_max:32,tcache_nslots_large:4";

void allocator_start(void) {
    bool is_enabled = true;
    mallctl("background_thread", NULL, NULL, &is_enabled, sizeof is_enabled);
}

void allocator_rest_thread(void) {
    mallctl("thread.tcache.flush", NULL, NULL, NULL, 0);
}

static size_t heap_statistic(const char *name) {
    size_t value = 0;
    mallctl(name, &value, &(size_t){sizeof value}, NULL, 0);
    return value;
}

struct footprint {
    size_t uncounted, freed;
};

/* The heap's own figure is the one that includes blocks which nobody has touched yet. */
static struct footprint measure(size_t charged) {
    size_t page_size = (size_t)getpagesize();
    char line[128] = "", *next = line;
    FILE *file = fopen("/proc/self/statm", "re");
    if (file) {
        if (fgets(line, sizeof line, file))
            strtoull(line, &next, 10);
        fclose(file);
    }
    size_t resident = strtoull(next, &next, 10) * page_size;
    size_t code = strtoull(next, NULL, 10) * page_size;

    mallctl("epoch", NULL, NULL, &(uint64_t){1}, sizeof(uint64_t));
    size_t heap = heap_statistic("stats.resident");
    size_t freed = heap_statistic("stats.arenas.0.pdirty") * page_size;
    size_t outside_heap = MAX(resident, heap + code) - heap;
    return (struct footprint){outside_heap + MAX(heap, freed + charged) - freed - charged, freed};
}

static void make_room(struct module_memory *memory, struct demand demand) {
    struct budget *budget = &memory->budget;
    size_t margin = memory->limit / MARGIN_SHARE, ceiling = memory->limit - margin;
    size_t largest = largest_budget(memory->limit), least = MAX(largest / 2, LEAST_BUDGET);

    pthread_mutex_lock(&memory->audit_lock);
    int64_t credit = budget->credit;
    size_t used = budget->used;
    struct footprint footprint = measure(used - MIN(used, demand.charged));
    footprint.uncounted += demand.uncharged;
    /* A second margin is left for freed pages, or each would go back at once. */
    size_t limit = ceiling - MIN(ceiling, margin + footprint.uncounted);
    budget->is_cramped = limit < largest - largest / CRAMPED_SHARE;
    budget->limit = limit = MIN(MAX(limit, least), largest);
    size_t total = used + footprint.uncounted + footprint.freed;
    bool must_purge = total + demand.spare > ceiling;
    total -= must_purge ? footprint.freed : 0;
    /* Added, so that charges made meanwhile still count. */
    budget->credit += (int64_t)MAX(ceiling - MIN(ceiling, total), margin / 4) - credit;
    pthread_mutex_unlock(&memory->audit_lock);

    if (used > limit && budget->reclaim)
        budget->reclaim(budget->reclaim_context, used - limit);
    if (must_purge)
        mallctl("arena.0.purge", NULL, NULL, NULL, 0);
}

#else /* The sanitizers bring their own allocator. */

void allocator_start(void) {
}

void allocator_rest_thread(void) {
}

static void make_room(struct module_memory *memory, UNUSED struct demand demand) {
    memory->budget.credit = INT64_MAX;
}

#endif

static void audit(struct budget *budget, size_t size) {
    make_room(CONTAINER_OF(budget, struct module_memory, budget), (struct demand){.charged = size});
}

static void expect_block(struct heap_watcher *watcher, size_t size) {
    struct module_memory *memory = CONTAINER_OF(watcher, struct module_memory, watcher);
    if (atomic_fetch_sub(&memory->budget.credit, (int64_t)size) < (int64_t)size)
        make_room(memory, (struct demand){.uncharged = size});
}

void module_memory_init(struct module_memory *memory, uint64_t limit) {
    *memory = (struct module_memory){.budget = {.limit = largest_budget(limit), .audit = audit},
                                     .watcher = {expect_block},
                                     .limit = limit,
                                     .audit_lock = PTHREAD_MUTEX_INITIALIZER};
    heap_watch(&memory->watcher);
    prctl(PR_SET_THP_DISABLE, (unsigned long)(limit < LEAST_LIMIT_FOR_HUGE_PAGES), 0UL, 0UL, 0UL);
}

/* It purges sooner than an audit, which would hold up a statement or the communication thread. */
void module_memory_check(struct module_memory *memory) {
    make_room(memory, (struct demand){.spare = memory->limit / MARGIN_SHARE});
}
