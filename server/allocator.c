#include "server/allocator.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef OMEGA_JEMALLOC
#include <jemalloc/jemalloc.h>
#endif

enum { LEAST_BOOKKEEPING_SIZE = 32 << 20, BOOKKEEPING_SHARE = 8 };

size_t allocator_budget_size(uint64_t memory_limit) {
    uint64_t bookkeeping = MAX(memory_limit / BOOKKEEPING_SHARE, LEAST_BOOKKEEPING_SIZE);
    return memory_limit - MIN(bookkeeping, memory_limit / 2);
}

#ifdef OMEGA_JEMALLOC

/* With one arena, what any thread frees every other can reuse. Huge blocks stay in it too, where
 * jemalloc would unmap them at once, and a freed block of any size may be split for a small one.
 * Each client has a thread, so threads' caches are kept small. */
__attribute__((visibility("default"))) const char *malloc_conf =
    "narenas:1,oversize_threshold:0,lg_extent_max_active_fit:63,dirty_decay_ms:60000,thp:always,"
    "tcache_nslots_small_max:32,tcache_nslots_large:4";

void allocator_start(void) {
    bool is_enabled = true;
    mallctl("background_thread", NULL, NULL, &is_enabled, sizeof is_enabled);
}

void allocator_rest_thread(void) {
    mallctl("thread.tcache.flush", NULL, NULL, NULL, 0);
}

static uint64_t resident_size(void) {
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file)
        return 0;
    char *after_total = fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
    fclose(file);
    return after_total ? strtoull(after_total, NULL, 10) * (unsigned)getpagesize() : 0;
}

void allocator_check(uint64_t memory_limit) {
    /* Early enough that what is allocated before the next check still fits. */
    if (resident_size() > memory_limit - memory_limit / BOOKKEEPING_SHARE)
        mallctl("arena.0.purge", NULL, NULL, NULL, 0);
}

#else /* The sanitizers bring their own allocator. */

void allocator_start(void) {
}

void allocator_rest_thread(void) {
}

void allocator_check(UNUSED uint64_t memory_limit) {
}

#endif
