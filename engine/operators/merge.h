/* engine/operators/merge.h: the aggregates whose state is bytes. Their argument is the state of a
 * single row, so the same step adds a row and combines the work of threads and modules. */
#pragma once

#include "engine/plan.h"

static inline bool aggregate_merges(enum aggregate_kind kind) {
    return kind == AGGREGATE_CONCAT || kind == AGGREGATE_MOMENTS || kind == AGGREGATE_BITS;
}

/* The state starts as NULL. It then lives in the arena with room to grow, and is changed in place:
 * a copy of it may be an addend, but not a state. The addend is not NULL. */
MUST_CHECK int state_merge(enum aggregate_kind kind, struct value *state,
                           const struct value *addend, struct arena *arena, struct error *err);
