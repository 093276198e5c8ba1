/* engine/operators/sliding.h: an aggregate of a span of rows whose two ends only move forward.
 *
 *     start            middle            end
 *       | a total for each |  one running  |
 *       | suffix of these  |  total        |
 *
 * When the start passes the middle, the suffixes are made anew up to the end. So nothing is ever
 * subtracted. Only one block of suffixes is kept, with each block's base, from which it is made
 * again when the start reaches it. Each row is added at most three times. */
#pragma once

#include "engine/operators/window_rows.h"

struct sliding {
    enum aggregate_kind kind;
    enum type_id type;
    struct window_rows *rows;
    uint32_t argument; /* NO_WINDOW_COLUMN to count rows. */
    uint32_t middle, end;

    /* Blocks and their suffixes count back from the middle. */
    struct value *bases; /* The total of the rows between each block and the middle. */
    struct value *suffixes;
    uint32_t block;
    struct value running;
    size_t running_size; /* Of its arena, when that held nothing else. */
    struct arena bases_arena, block_arena, running_arena;
};

void sliding_init(struct sliding *sliding, const struct window_call *call, struct window_rows *rows,
                  uint32_t argument);
/* Readies it for new rows. */
void sliding_restart(struct sliding *sliding);
void sliding_release(struct sliding *sliding);
/* Adds the span's rows to *total, which starts NULL and may come to borrow from the arena. */
MUST_CHECK int sliding_add_span(struct sliding *sliding, struct span span, struct value *total,
                                struct arena *arena, struct error *err);
