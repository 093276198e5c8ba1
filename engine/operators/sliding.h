/* engine/operators/sliding.h: an aggregate of a span of rows whose two ends only move forward.
 *
 *     start            middle            end
 *       | a total for each |  one running  |
 *       | suffix of these  |  total        |
 *
 * When the start passes the middle, the suffixes are made anew up to the end. So each row is added
 * at most twice, and nothing is ever subtracted. */
#pragma once

#include "engine/operators/window_rows.h"

struct sliding {
    enum aggregate_kind kind;
    enum type_id type;
    const struct vector *argument; /* NULL to count rows. */
    const uint32_t *order;
    uint32_t middle, end;
    struct value *suffixes; /* The last is first. */
    uint32_t suffix_count;
    struct value running;
    struct arena arena;
};

/* Readies it for new rows. It starts as {0} with its kind, type and budget set. */
void sliding_restart(struct sliding *sliding, const struct vector *argument, const uint32_t *order);
/* Adds the span's rows to *total, which starts NULL and may come to borrow from the arena. */
MUST_CHECK int sliding_add_span(struct sliding *sliding, struct span span, struct value *total,
                                struct arena *arena, struct error *err);
