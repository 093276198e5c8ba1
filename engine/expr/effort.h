/* engine/expr/effort.h: lets a cancel or a timeout stop an expression that is slow by itself.
 * Operators ask between batches, but one batch, or one call, can take minutes. Functions also run
 * while planning, so what to ask is kept for each thread rather than passed down. */
#pragma once

#include "base/error.h"

struct interrupt;

/* A call counts as this many steps. A step is about a byte or an element looked at. */
#define EFFORT_OF_CALL 4096
#define EFFORT_PER_CHECK (32 * EFFORT_OF_CALL)

extern _Thread_local struct effort {
    struct interrupt *interrupt;
    size_t steps;
} thread_effort;

/* Makes this thread's expressions heed the interrupt, or none if it is NULL. Returns the last. */
struct interrupt *effort_heed(struct interrupt *interrupt);
MUST_CHECK int effort_check(struct error *err);

MUST_CHECK static inline int effort_spend(size_t steps, struct error *err) {
    return LIKELY((thread_effort.steps += steps) < EFFORT_PER_CHECK) ? 0 : effort_check(err);
}

/* For a scalar function's inner loops. Once this is true the function may return any result, since
 * function_call will fail. */
static inline bool effort_is_in_vain(size_t steps) {
    struct error unused;
    return effort_spend(steps, &unused) != 0;
}
