/* A step of a merge takes from each run the rows up to the least of the last rows that the runs
 * have in memory, and sorts those together. So rows move by column, never one at a time. */
#include "engine/spill/sorted_runs.h"

#include <stdlib.h>

/* So many short runs are merged into a long one, since a merge holds a chunk of each. */
#define MOST_SHORT_RUNS 64
#define CHUNK_SIZE (128 << 10)

struct sorted_run {
    struct extent_list extents;
    uint32_t position, row;
    struct parcel *parcel;
};

struct sorted_runs {
    struct sorted_rows *rows;
    uint64_t limit;
    struct op *op;
    struct spill spill;
    ARRAY(struct sorted_run) list;
    uint32_t long_count; /* They come first. */
};

struct sorted_runs *sorted_runs_create(struct sorted_rows *rows, uint64_t limit, struct op *op) {
    struct sorted_runs *runs = NEW(struct sorted_runs);
    *runs = (struct sorted_runs){.rows = rows, .limit = limit, .op = op};
    spill_init(&runs->spill, op->worker->inputs->workspace);
    return runs;
}

static void drop_runs(struct sorted_runs *runs, uint32_t first) {
    for (; runs->list.count > first; runs->list.count--) {
        free(runs->list.items[runs->list.count - 1].extents.items);
        parcel_free(runs->list.items[runs->list.count - 1].parcel);
    }
}

void sorted_runs_destroy(struct sorted_runs *runs) {
    if (!runs)
        return;
    drop_runs(runs, 0);
    free(runs->list.items);
    spill_close(&runs->spill);
    free(runs);
}

/* Writes the rows, which are sorted, at the end of a run. */
static int extend_run(struct sorted_runs *runs, struct sorted_run *run, struct error *err) {
    int rc = 0;
    const struct sorted_rows *rows = runs->rows;
    struct batch *batch = &runs->op->batch;
    uint32_t count = (uint32_t)MIN(rows->set.count, runs->limit);
    size_t step = MAX(1, (size_t)CHUNK_SIZE * rows->set.count / (row_set_size(&rows->set) + 1));
    struct row_set chunk;
    row_set_init(&chunk, op_plan(runs->op), rows->set.ids, runs->op->scratch.budget);
    for (uint32_t start = 0, part; (part = (uint32_t)MIN(count - start, step)) > 0; start += part) {
        TRY(op_check_interrupt(runs->op, err));
        row_set_show(&rows->set, batch, 0, NULL);
        TRY(row_set_append(&chunk, batch, rows->order + start, part, err));
        TRY(spill_write_rows(&runs->spill, &chunk, &run->extents, err));
    }
out:
    row_set_release(&chunk);
    return rc;
}

static int compare_rows(const struct sorted_rows *rows, const struct chunk *a, uint32_t row,
                        const struct chunk *b, uint32_t other_row) {
    for (uint32_t k = 0; k < rows->key_count; k++) {
        struct sort_key key = rows->keys[k];
        key.vector = &a->columns[rows->key_positions[k]];
        int order = sort_key_compare(&key, row, &b->columns[rows->key_positions[k]], other_row);
        if (order != 0)
            return order;
    }
    return 0;
}

static bool has_rows(const struct sorted_run *run) {
    return run->parcel && run->row < run->parcel->chunk.count;
}

/* Takes the run's rows that do not follow the last of bound. */
static int take_up_to(struct sorted_runs *runs, struct sorted_run *run, const struct chunk *bound,
                      struct error *err) {
    const struct chunk *chunk = &run->parcel->chunk;
    struct row_set *set = &runs->rows->set;
    uint32_t low = run->row, high = chunk->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (compare_rows(runs->rows, chunk, middle, bound, bound->count - 1) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (uint32_t i = 0; i < set->ids->count; i++)
        batch_set(&runs->op->batch, set->ids->items[i], vector_slice(&chunk->columns[i], run->row));
    PROPAGATE(row_set_append(set, &runs->op->batch, NULL, low - run->row, err));
    run->row = low;
    return 0;
}

static int merge_step(struct sorted_runs *runs, uint32_t first, struct error *err) {
    struct sorted_run *begin = runs->list.items + first, *end = runs->list.items + runs->list.count;
    const struct chunk *bound = NULL;
    sorted_rows_clear(runs->rows);
    for (struct sorted_run *run = begin; run < end; run++) {
        if (!has_rows(run) && run->position < run->extents.count) {
            PROPAGATE(spill_read(&runs->spill, &run->extents.items[run->position++],
                                 op_plan(runs->op), runs->rows->set.ids, &run->parcel, err));
            run->row = 0;
        }
        const struct chunk *chunk = has_rows(run) ? &run->parcel->chunk : NULL;
        if (chunk && (!bound || compare_rows(runs->rows, chunk, chunk->count - 1, bound,
                                             bound->count - 1) < 0))
            bound = chunk;
    }
    for (struct sorted_run *run = begin; bound && run < end; run++)
        if (has_rows(run))
            PROPAGATE(take_up_to(runs, run, bound, err));
    return sorted_rows_sort(runs->rows, err);
}

static int merge_short_runs(struct sorted_runs *runs, struct error *err) {
    int rc = 0;
    struct sorted_run merged = {0};
    do {
        TRY(merge_step(runs, runs->long_count, err));
        TRY(extend_run(runs, &merged, err));
    } while (runs->rows->set.count > 0);
out:
    drop_runs(runs, runs->long_count++);
    ARRAY_PUSH(NULL, &runs->list, merged);
    return rc;
}

int sorted_runs_add(struct sorted_runs *runs, struct error *err) {
    ARRAY_PUSH(NULL, &runs->list, {0});
    PROPAGATE(sorted_rows_sort(runs->rows, err));
    PROPAGATE(extend_run(runs, &runs->list.items[runs->list.count - 1], err));
    sorted_rows_free_memory(runs->rows);
    return runs->list.count - runs->long_count < MOST_SHORT_RUNS ? 0 : merge_short_runs(runs, err);
}

int sorted_runs_merge(struct sorted_runs *runs, struct error *err) {
    return merge_step(runs, 0, err);
}
