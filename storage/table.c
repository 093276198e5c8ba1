/* The lists of runs that make up tables, and how runs come and go. */
#include <stdlib.h>

#include "storage/state/files.h"
#include "storage/statistics.h"

/* How long an earlier index stays pinnable, for a query whose read point is on its way here. */
#define RETIRED_GRACE_TICKS SECONDS_AS_TICKS(5)
#define DELTA_SHARE_DIVISOR 32
/* More would make flushes and restarts slow. */
#define MAX_DELTA_SHARE (8 * 1024 * 1024)
#define CONGESTED_SHARES 3
#define FLOODED_SHARES 4

struct retired_run {
    struct link link;
    struct table *table;
    uint32_t fragment;
    struct run *run;
    uint64_t tick;
};

size_t delta_share(const struct store *store) {
    return MIN(store->cache.capacity / DELTA_SHARE_DIVISOR, MAX_DELTA_SHARE);
}

bool store_is_congested(const struct store *store) {
    return store->delta_size > CONGESTED_SHARES * delta_share(store);
}

bool store_is_flooded(const struct store *store) {
    return store->delta_size > FLOODED_SHARES * delta_share(store);
}

struct table *table_find(const struct store *store, uint64_t store_id) {
    return HASH_TABLE_FIND(&store->tables_by_id, store_id, struct table, by_id);
}

int table_for_reading(const struct store *store, uint64_t store_id, const struct read_point *point,
                      struct table **out, struct error *err) {
    if (!(*out = table_find(store, store_id)))
        return FAIL(err, SQLSTATE_STALE_PLAN, "the table was dropped, emptied or rewritten");
    if (point->timestamp < store->horizon) {
        error_set(err, SQLSTATE_SNAPSHOT_TOO_OLD, "snapshot too old");
        error_detail(err, "Table \"%s\" no longer has the versions that it needs.",
                     (*out)->schema->table->name);
        return -1;
    }
    return 0;
}

struct table *table_create(struct store *store, const struct table_def *definition,
                           uint64_t index) {
    struct table *table = NEW(struct table);
    table->schema = schema_create(definition);
    table->fragments = NEW_ARRAY(struct run_list, store->fragment_count);
    table->oldest_index = index;
    list_append(&store->tables, &table->link);
    pthread_mutex_lock(&store->lock);
    hash_table_insert(&store->tables_by_id, &table->by_id, definition->store_id);
    pthread_mutex_unlock(&store->lock);
    return table;
}

void table_follow_definition(const struct store *store, struct table *table,
                             const struct table_def *definition) {
    if (have_same_columns(table->schema->table, definition))
        return;
    schema_release(table->schema);
    table->schema = schema_create(definition);
    for (uint32_t fragment = 0; fragment < store->fragment_count; fragment++)
        ARRAY_FOR_EACH (run, &table->fragments[fragment])
            if ((*run)->delta)
                (*run)->delta->is_closed = true;
}

void run_set_schema(struct run *run, struct schema *schema) {
    schema_retain(schema);
    schema_release(run->schema);
    run->schema = schema;
    if (run->segment)
        run->segment->table = schema->table;
}

static size_t delta_size_of(const struct run *run) {
    return run->delta ? run->delta->arena.size : 0;
}

static void expire(struct store *store, struct retired_run *retired) {
    struct run_list *runs = &retired->table->fragments[retired->fragment];
    uint32_t kept = 0;
    ARRAY_FOR_EACH (run, runs)
        if (*run != retired->run)
            runs->items[kept++] = *run;
    runs->count = kept;
    retired->table->oldest_index = MAX(retired->table->oldest_index, retired->run->retired_index);
    store->retired_delta_size -= delta_size_of(retired->run);
    run_release(retired->run);
    list_remove(&store->retired, &retired->link);
    free(retired);
}

void expire_retired_runs(struct store *store) {
    LIST_FOR_EACH (retired, &store->retired, struct retired_run, link) {
        if (store->tick - retired->tick < RETIRED_GRACE_TICKS &&
            store->retired_delta_size <= CONGESTED_SHARES * delta_share(store))
            break;
        expire(store, retired);
    }
}

void table_destroy(struct store *store, struct table *table) {
    pthread_mutex_lock(&store->lock);
    hash_table_remove(&store->tables_by_id, &table->by_id);
    pthread_mutex_unlock(&store->lock);
    list_remove(&store->tables, &table->link);
    LIST_FOR_EACH (retired, &store->retired, struct retired_run, link)
        if (retired->table == table)
            expire(store, retired);
    for (uint32_t fragment = 0; fragment < store->fragment_count; fragment++) {
        ARRAY_FOR_EACH (run, &table->fragments[fragment]) {
            store->delta_size -= delta_size_of(*run);
            store->wants_flush |= (*run)->segment != NULL;
            run_release(*run);
        }
        free(table->fragments[fragment].items);
    }
    statistics_release(table->statistics);
    schema_release(table->schema);
    free(table->fragments);
    free(table);
}

static struct run *add_run(struct store *store, struct table *table, uint32_t fragment,
                           uint32_t position, uint64_t index) {
    struct run *run = NEW(struct run);
    run->references = 1;
    run->id = run->group = ++store->last_id;
    run->schema = schema_retain(table->schema);
    run->added_index = index;
    run->retired_index = NOT_RETIRED;
    run->delete_set_arena.budget = store->budget;
    pthread_mutex_init(&run->delete_set_lock, NULL);

    struct run_list *runs = &table->fragments[fragment];
    ARRAY_PUSH(NULL, runs, run);
    memmove(&runs->items[position + 1], &runs->items[position],
            (runs->count - 1 - position) * sizeof(struct run *));
    return runs->items[position] = run;
}

struct run *table_add_delta(struct store *store, struct table *table, uint32_t fragment,
                            uint32_t position, uint64_t index) {
    struct run *run = add_run(store, table, fragment, position, index);
    run->delta = delta_create(store->budget);
    return run;
}

struct run *table_add_segment(struct store *store, struct table *table,
                              const struct segment_info *info, uint32_t position, uint64_t index) {
    struct run *run = add_run(store, table, info->fragment, position, index);
    run->segment = segment_create(info, run->schema->table, store->disk, &store->cache);
    run->file = file_use_begin(store, FILE_SEGMENT, info->file_id, index);
    return run;
}

struct run *table_open_delta(const struct table *table, uint32_t fragment) {
    const struct run_list *runs = &table->fragments[fragment];
    for (uint32_t i = runs->count; i-- > 0;) {
        struct run *run = runs->items[i];
        if (run_is_live(run))
            return run->delta && !run->delta->is_closed ? run : NULL;
    }
    return NULL;
}

void table_close_delta(struct table *table, uint32_t fragment) {
    struct run *last = table_open_delta(table, fragment);
    if (last)
        last->delta->is_closed = true;
}

void table_note_change(const struct store *store, struct table *table, uint32_t rows) {
    table->changed_tick = store->tick;
    atomic_fetch_add_explicit(&table->changed_rows, rows, memory_order_relaxed);
}

void run_append(struct store *store, struct run *run, struct stamp *stamp, struct bytes key,
                struct bytes row) {
    store->delta_size -= delta_size_of(run);
    delta_append(run->delta, stamp, key, row);
    store->delta_size += delta_size_of(run);
}

void run_retire(struct store *store, struct table *table, uint32_t fragment, struct run *run,
                uint64_t index) {
    struct retired_run *retired = NEW(struct retired_run);
    *retired =
        (struct retired_run){.table = table, .fragment = fragment, .run = run, .tick = store->tick};
    list_append(&store->retired, &retired->link);
    run->retired_index = index;
    store->delta_size -= delta_size_of(run);
    store->retired_delta_size += delta_size_of(run);
    store->wants_flush |= run->segment != NULL;
}

void run_release(struct run *run) {
    if (--run->references > 0)
        return;
    delta_destroy(run->delta);
    segment_destroy(run->segment);
    file_use_end(run->file);
    stamp_list_release(&run->stamps);
    arena_release(&run->delete_set_arena);
    pthread_mutex_destroy(&run->delete_set_lock);
    schema_release(run->schema);
    free(run);
}
