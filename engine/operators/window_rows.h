/* engine/operators/window_rows.h: the sorted input of a window, in memory or on disk.
 * A position counts rows in sorted order. Peers are rows that the order does not tell apart. */
#pragma once

#include "engine/spill/pages.h"
#include "engine/spill/sorted_runs.h"

#define NO_WINDOW_COLUMN UINT32_MAX

/* The positions from start up to end. */
struct span {
    uint32_t start, end;
};

struct window_rows {
    struct op *op;
    struct id_list columns;
    uint32_t count;
    struct sorted_rows sorted; /* All the rows, unless there are pages. */

    struct spill spill;
    struct pages pages;
    struct page_cache cache;
    /* Once a page could not be read, cells come from another, and window_rows_show fails. */
    bool has_failed;
    struct error failure;

    /* A bit for each position, and a set one after the last. */
    uint64_t *peer_starts, *partition_starts;
    struct arena arena;
};

/* Where one row stands. {0} is before the first. */
struct window_place {
    uint32_t position, group; /* Groups of peers count from the start of their partition. */
    struct span rows, peers;
};

struct sorted_cell {
    const struct vector *vector;
    uint32_t row;
};

void window_rows_init(struct window_rows *rows, struct op *op);
/* Reads all of the op's input, sorts it, and finds its partitions and peers. */
MUST_CHECK int window_rows_fill(struct window_rows *rows, struct error *err);
void window_rows_clear(struct window_rows *rows);
void window_rows_release(struct window_rows *rows);

/* The number that window_cell knows a column of the plan by. */
uint32_t window_rows_column(const struct window_rows *rows, uint32_t id);
struct sorted_cell window_paged_cell(struct window_rows *rows, uint32_t column, uint32_t position);

/* It outlasts the next call, but not the one after. */
static inline struct sorted_cell window_cell(struct window_rows *rows, uint32_t column,
                                             uint32_t position) {
    if (rows->pages.extents.count > 0)
        return window_paged_cell(rows, column, position);
    return (struct sorted_cell){&rows->sorted.set.columns[column].vector,
                                rows->sorted.order[position]};
}

/* Asks the processor for a batch of cells from the position on, which lie scattered. */
void window_rows_prefetch(const struct window_rows *rows, uint32_t column, uint32_t position);

/* How many rows from the position on can be shown at once, and showing them in the op's batch. */
uint32_t window_rows_batch_size(struct window_rows *rows, uint32_t position);
MUST_CHECK int window_rows_show(struct window_rows *rows, uint32_t position, struct error *err);

uint32_t window_peers_end(const struct window_rows *rows, uint32_t position);
/* Moves the place to the position, which follows its own or is 0. */
void window_place_move(struct window_place *place, const struct window_rows *rows,
                       uint32_t position);
