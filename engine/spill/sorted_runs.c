/* A step of a merge takes from each run the rows up to the least of the last rows that the runs
 * have in memory, and sorts those together. So rows move by column, never one at a time. */
#include "engine/spill/sorted_runs.h"

#include <stdlib.h>

#include "engine/spill/pages.h"

/* So many short runs are merged into a long one, since a merge holds a chunk of each. */
#define MOST_SHORT_RUNS 64

struct sorted_run {
    struct pages pages;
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
        pages_release(&runs->list.items[runs->list.count - 1].pages);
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
    return pages_append(&run->pages, &runs->spill, runs->rows,
                        (uint32_t)MIN(runs->rows->set.count, runs->limit), runs->op, err);
}

static int compare_rows(const struct sorted_rows *rows, const struct row_chunk *a, uint32_t row,
                        const struct row_chunk *b, uint32_t other_row) {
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

/* Takes the run's rows that do not follow the last row in memory of the bounding run. That one's
 * next page may hold more equal rows, so a later run's equal rows wait. */
static int take_up_to(struct sorted_runs *runs, struct sorted_run *run,
                      const struct sorted_run *bounding, struct error *err) {
    const struct row_chunk *chunk = &run->parcel->chunk, *bound = &bounding->parcel->chunk;
    struct row_set *set = &runs->rows->set;
    uint32_t low = run->row, high = chunk->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (compare_rows(runs->rows, chunk, middle, bound, bound->count - 1) < (run <= bounding))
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

static bool ends_sooner(const struct sorted_rows *rows, const struct sorted_run *run,
                        const struct sorted_run *other) {
    const struct row_chunk *a = &run->parcel->chunk, *b = &other->parcel->chunk;
    return compare_rows(rows, a, a->count - 1, b, b->count - 1) < 0;
}

static int merge_step(struct sorted_runs *runs, uint32_t first, struct error *err) {
    struct sorted_run *begin = runs->list.items + first, *end = runs->list.items + runs->list.count;
    const struct sorted_run *bounding = NULL;
    sorted_rows_clear(runs->rows);
    for (struct sorted_run *run = begin; run < end; run++) {
        if (!has_rows(run) && run->position < run->pages.extents.count) {
            PROPAGATE(spill_read(&runs->spill, &run->pages.extents.items[run->position++],
                                 op_plan(runs->op), runs->rows->set.ids, &run->parcel, err));
            run->row = 0;
        }
        if (has_rows(run) && (!bounding || ends_sooner(runs->rows, run, bounding)))
            bounding = run;
    }
    for (struct sorted_run *run = begin; bounding && run < end; run++)
        if (has_rows(run))
            PROPAGATE(take_up_to(runs, run, bounding, err));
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
