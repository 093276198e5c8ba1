#include "engine/operators/window_rows.h"

#define WORD_BITS 64
/* So few rows are still in the processor's cache after the sort. */
#define CACHED_ROWS 65536

void window_rows_init(struct window_rows *rows, struct op *op) {
    const struct plan_window *plan = &op->node->window;
    struct arena *arena = &op->worker->arena;
    struct order_list keys = {0};
    *rows = (struct window_rows){.op = op,
                                 .columns = op_outputs_from(op, op->children[0]),
                                 .cache = {&rows->pages, &rows->spill, &rows->columns, op},
                                 .arena.budget = &op->budget};
    window_add_inputs(plan, arena, &rows->columns);
    ARRAY_FOR_EACH (column, &plan->partition)
        ARRAY_PUSH(arena, &keys, {.column = *column});
    ARRAY_FOR_EACH (key, &plan->order)
        ARRAY_PUSH(arena, &keys, *key);
    sorted_rows_init(&rows->sorted, op, &rows->columns, keys.items, keys.count);
    spill_init(&rows->spill, op->worker->inputs->workspace);
}

void window_rows_clear(struct window_rows *rows) {
    sorted_rows_clear(&rows->sorted);
    page_cache_empty(&rows->cache);
    pages_release(&rows->pages);
    spill_close(&rows->spill);
    arena_reset(&rows->arena);
    rows->count = 0;
    rows->has_failed = false;
}

void window_rows_release(struct window_rows *rows) {
    window_rows_clear(rows);
    sorted_rows_release(&rows->sorted);
    arena_release(&rows->arena);
}

uint32_t window_rows_column(const struct window_rows *rows, uint32_t id) {
    return (uint32_t)id_list_find(&rows->columns, id);
}

static const struct page *find_page(struct window_rows *rows, uint32_t position) {
    if (!rows->has_failed && page_cache_seek(&rows->cache, position, &rows->failure) != 0)
        rows->has_failed = true;
    return rows->cache.latest;
}

struct sorted_cell window_paged_cell(struct window_rows *rows, uint32_t column, uint32_t position) {
    const struct page *page = find_page(rows, position);
    return (struct sorted_cell){&page->parcel->chunk.columns[column],
                                rows->has_failed ? 0 : (uint32_t)(position - page->start)};
}

void window_rows_prefetch(const struct window_rows *rows, uint32_t column, uint32_t position) {
    if (rows->pages.extents.count == 0 && rows->count > CACHED_ROWS)
        vector_prefetch(&rows->sorted.set.columns[column].vector, rows->sorted.order + position,
                        MIN(rows->count - position, VECTOR_ROWS));
}

uint32_t window_rows_batch_size(struct window_rows *rows, uint32_t position) {
    uint64_t end = rows->pages.extents.count > 0 ? find_page(rows, position)->end : rows->count;
    return rows->has_failed ? 0 : (uint32_t)MIN(end - position, VECTOR_ROWS);
}

int window_rows_show(struct window_rows *rows, uint32_t position, struct error *err) {
    struct batch *batch = &rows->op->batch;
    if (rows->pages.extents.count == 0) {
        row_set_show(&rows->sorted.set, batch, 0, rows->sorted.order + position);
        return 0;
    }
    for (uint32_t i = 0; i < rows->columns.count; i++) {
        struct sorted_cell cell = window_paged_cell(rows, i, position);
        batch_set(batch, rows->columns.items[i], vector_slice(cell.vector, cell.row));
    }
    if (!rows->has_failed)
        return 0;
    *err = rows->failure;
    return -1;
}

static int merge_into_pages(struct window_rows *rows, struct sorted_runs *runs, struct error *err) {
    PROPAGATE(sorted_runs_add(runs, err));
    do {
        PROPAGATE(sorted_runs_merge(runs, err));
        PROPAGATE(pages_append(&rows->pages, &rows->spill, &rows->sorted, rows->sorted.set.count,
                               rows->op, err));
    } while (rows->sorted.set.count > 0);
    sorted_rows_free_memory(&rows->sorted);
    return page_cache_seek(&rows->cache, 0, err);
}

static int sort_input(struct window_rows *rows, struct error *err) {
    int rc = 0;
    struct op *child = rows->op->children[0];
    struct sorted_runs *runs = NULL;
    for (;;) {
        TRY(op_next(child, err));
        if (child->batch.count == 0)
            break;
        if (child->batch.count > INT32_MAX - rows->count)
            TRY(FAIL(err, SQLSTATE_LIMIT_EXCEEDED, "a window cannot take over %d rows at once",
                     INT32_MAX));
        rows->count += child->batch.count;
        TRY(row_set_append(&rows->sorted.set, &child->batch, NULL, child->batch.count, err));
        if (sorted_rows_fit(&rows->sorted, rows->op))
            continue;
        runs = runs ? runs : sorted_runs_create(&rows->sorted, NO_LIMIT, rows->op);
        TRY(sorted_runs_add(runs, err));
    }
    TRY(runs ? merge_into_pages(rows, runs, err) : sorted_rows_sort(&rows->sorted, err));
out:
    sorted_runs_destroy(runs);
    return rc;
}

/* The first key in which the row at the position differs from the one before, or their count. */
static uint32_t first_difference(struct window_rows *rows, uint32_t position) {
    const struct sorted_rows *sorted = &rows->sorted;
    for (uint32_t k = 0; k < sorted->key_count; k++) {
        struct sorted_cell before = window_cell(rows, sorted->key_positions[k], position - 1);
        struct sorted_cell cell = window_cell(rows, sorted->key_positions[k], position);
        struct sort_key key = {.vector = cell.vector};
        if (sort_key_compare(&key, cell.row, before.vector, before.row) != 0)
            return k;
    }
    return sorted->key_count;
}

static void mark(uint64_t *starts, uint32_t position, bool is_start) {
    starts[position / WORD_BITS] |= (uint64_t)is_start << position % WORD_BITS;
}

static uint32_t next_start(const uint64_t *starts, uint32_t position) {
    uint32_t word = position / WORD_BITS;
    uint64_t bits = starts[word] & ~(uint64_t)1 << position % WORD_BITS;
    while (bits == 0)
        bits = starts[++word];
    return word * WORD_BITS + (uint32_t)__builtin_ctzll(bits);
}

int window_rows_fill(struct window_rows *rows, struct error *err) {
    PROPAGATE(sort_input(rows, err));
    size_t words = rows->count / WORD_BITS + 1, size = 2 * words * sizeof(uint64_t);
    if (!(rows->peer_starts = arena_alloc(&rows->arena, size, err)))
        return -1;
    rows->partition_starts = (uint64_t *)memset(rows->peer_starts, 0, size) + words;
    for (uint32_t position = 1; position < rows->count; position++) {
        for (uint32_t k = 0; position % VECTOR_ROWS == 0 && k < rows->sorted.key_count; k++)
            window_rows_prefetch(rows, rows->sorted.key_positions[k], position);
        uint32_t key = first_difference(rows, position);
        mark(rows->partition_starts, position, key < rows->op->node->window.partition.count);
        mark(rows->peer_starts, position, key < rows->sorted.key_count);
    }
    mark(rows->partition_starts, rows->count, true);
    mark(rows->peer_starts, rows->count, true);
    return 0;
}

uint32_t window_peers_end(const struct window_rows *rows, uint32_t position) {
    return next_start(rows->peer_starts, position);
}

void window_place_move(struct window_place *place, const struct window_rows *rows,
                       uint32_t position) {
    place->position = position;
    if (position < place->peers.end)
        return;
    place->peers = (struct span){position, window_peers_end(rows, position)};
    place->group++;
    if (position < place->rows.end)
        return;
    place->rows = (struct span){position, next_start(rows->partition_starts, position)};
    place->group = 0;
}
