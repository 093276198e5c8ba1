/* engine/operators/window_frame.h: each row's frame among the sorted rows of a window. */
#pragma once

#include "engine/operators/window_rows.h"

/* Where a group of peers starts. Groups count from the start of their partition. */
struct group_start {
    uint32_t group, position;
};

/* One call's way through the frames, which never move back. */
struct frame_cursor {
    const struct window_frame *frame;
    int64_t offsets[2];
    struct group_start groups[2];
    struct span last;
};

/* A frame less what it excludes: the rows before the gap, the row itself, and those after it. */
#define FRAME_PARTS 3

/* Fails if an offset is NULL or negative. There must be a row. */
MUST_CHECK int frame_cursor_start(struct frame_cursor *cursor, const struct window_frame *frame,
                                  struct window_rows *rows, struct error *err);
/* Takes every place in turn. Gives the number of parts, of which any may be empty. */
uint32_t frame_cursor_next(struct frame_cursor *cursor, struct window_rows *rows,
                           const struct window_place *place, struct span parts[FRAME_PARTS]);
