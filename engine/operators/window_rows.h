/* engine/operators/window_rows.h: the sorted input of a window, and each row's frame in it.
 * A position counts rows in sorted order. Peers are rows that the order does not tell apart. */
#pragma once

#include "engine/operators/row_set.h"
#include "types/sort.h"

/* The positions from start up to end. */
struct span {
    uint32_t start, end;
};

struct window_rows {
    const struct plan_window *plan;
    struct row_set set;
    struct arena arena;         /* Holds the next three. */
    uint32_t *order;            /* The row at each position. */
    uint32_t *peer_starts;      /* Of each group of peers, and then the count of rows. */
    uint32_t *partition_starts; /* The first group of each, and then the count of groups. */
};

/* Where one row stands. {0} is before the first. */
struct window_place {
    uint32_t position, group, partitions_started;
    struct span rows, groups; /* Of its partition. */
};

/* One call's way through the frames, which never move back. */
struct frame_cursor {
    const struct frame *frame;
    int64_t offsets[2];
    struct span last;
};

/* A frame less what it excludes: the rows before the gap, the row itself, and those after it. */
#define FRAME_PARTS 3

/* Sorts the set, and finds its partitions and peers. */
MUST_CHECK int window_rows_sort(struct window_rows *rows, struct error *err);
const struct vector *window_rows_column(const struct window_rows *rows, uint32_t column);
/* Moves the place to the position, which follows its own or is 0. */
void window_place_move(struct window_place *place, const struct window_rows *rows,
                       uint32_t position);

/* Fails if an offset is NULL or negative. There must be a row. */
MUST_CHECK int frame_cursor_start(struct frame_cursor *cursor, const struct frame *frame,
                                  const struct window_rows *rows, struct error *err);
/* Gives the number of parts, of which any may be empty. */
uint32_t frame_cursor_next(struct frame_cursor *cursor, const struct window_rows *rows,
                           const struct window_place *place, struct span parts[FRAME_PARTS]);

static inline struct span window_peers(const struct window_rows *rows,
                                       const struct window_place *place) {
    return (struct span){rows->peer_starts[place->group], rows->peer_starts[place->group + 1]};
}
