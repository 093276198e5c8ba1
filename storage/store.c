/* Opening and closing a store, and its housekeeping. */
#include <stdlib.h>

#include "storage/merge/merge.h"
#include "storage/operation.h"
#include "storage/state/files.h"
#include "storage/state/flush.h"
#include "storage/state/scrub.h"

#define LIST_FILES_TICKS SECONDS_AS_TICKS(300)
#define SCRUB_TICKS SECONDS_AS_TICKS(600)
#define SCAN_HALF_LIFE_TICKS SECONDS_AS_TICKS(600)

static void keep_house(struct timer *timer) {
    struct store *store = CONTAINER_OF(timer, struct store, timer);
    expire_retired_runs(store);
    vacuums_resume(store);
    files_sweep(store, store->tick % LIST_FILES_TICKS == 0);
    if (++store->tick % SCRUB_TICKS == 0)
        scrub_slowly(store);
    for (uint32_t i = 0; store->tick % SCAN_HALF_LIFE_TICKS == 0 && i < store->fragment_count; i++)
        store->rows_scanned[i] -= store->rows_scanned[i] / 2;
    io_timer_start(store->io, timer, TICK_US, keep_house);
}

int store_open(const struct store_options *options, struct arena *arena, struct saved_state *saved,
               struct store **out, struct error *err) {
    struct store *store = NEW(struct store);
    store->io = options->io;
    store->disk = options->disk;
    store->budget = options->budget;
    store->fragment_count = options->fragment_count;
    store->catalog = catalog_initial();
    store->departed_indexes = NEW_ARRAY(uint64_t, store->fragment_count);
    store->rows_scanned = NEW_ARRAY(_Atomic uint64_t, store->fragment_count);
    store->lookup_cursor.access = &store->lookup_access;
    pthread_mutex_init(&store->lock, NULL);
    cache_init(&store->cache, options->budget);
    if (flush_recover(store, arena, saved, err) != 0) {
        store_close(store);
        return -1;
    }
    io_timer_start(store->io, &store->timer, TICK_US, keep_house);
    *out = store;
    return 0;
}

void store_set_hooks(struct store *store, struct store_hooks hooks) {
    store->hooks = hooks;
}

void store_close(struct store *store) {
    if (!store)
        return;
    io_timer_stop(store->io, &store->timer);
    operations_discard(store);
    store_clear(store);
    flushes_forget(store);
    files_forget(store);
    hash_table_release(&store->tables_by_id);
    hash_table_release(&store->txns_by_id);
    catalog_release(store->catalog);
    cursor_release(&store->lookup_cursor);
    arena_release(&store->lookup_arena);
    buffer_release(&store->found_row);
    cache_release(&store->cache);
    pthread_mutex_destroy(&store->lock);
    free((void *)store->map.data);
    free(store->departed_indexes);
    free((void *)store->rows_scanned);
    free(store);
}
