/* engine/operators/accumulator.h: the running state of one sum, min or max, for every group.
 * Group 0 takes the rows that do not count, so that loops need no branch.
 *
 * States are 64-bit integers while the bounds of what was added prove that they fit, then 128-bit
 * integers, and at last whole values. */
#pragma once

#include "engine/operators/groups.h"
#include "engine/operators/loops.h"
#include "engine/plan.h"

/* Up to this many groups are summed in lanes. */
#define LANED_GROUPS 64

/* One batch, as all the accumulators of an aggregate see it. */
struct accumulation {
    enum isa isa;
    uint32_t row_count;
    const uint8_t *mask;
    const uint32_t *groups; /* NULL if there are no keys: rows that count are then in group 1. */
    const uint32_t *cells;  /* group * LANES + lane, or NULL if there are too many groups. */
    uint32_t group_count;   /* Not counting group 0. */
    struct arena *scratch;
};

struct accumulator {
    enum aggregate_kind kind;
    enum type_id type;
    enum state_form { STATE_I64, STATE_I128, STATE_DOUBLE, STATE_VALUE } form;
    void *states;
    /* For each group, 0 if it has no value, and otherwise one more than the digits that it prints
     * after the point. NULL while every group has a value and prints them all. */
    uint8_t *marks;
    uint32_t count, capacity; /* Of states. */
    uint8_t scale;
    int128 reach;       /* No sum is further from zero. */
    struct arena text;  /* What whole values borrow. Its budget pays for the arrays too. */
    size_t text_in_use; /* When it was last compacted. */
};

/* A count is a sum, to which the caller gives no argument for each row to add one. */
void accumulator_init(struct accumulator *accumulator, enum aggregate_kind kind, enum type_id type,
                      struct budget *budget);
MUST_CHECK int accumulator_add(struct accumulator *accumulator, const struct accumulation *batch,
                               const struct vector *argument, struct error *err);
/* The results of count groups from first on, which may never have been given a row. */
MUST_CHECK int accumulator_results(struct accumulator *accumulator, uint32_t first, uint32_t count,
                                   struct arena *scratch, struct vector *out, struct error *err);
size_t accumulator_size(const struct accumulator *accumulator);
void accumulator_clear(struct accumulator *accumulator);
void accumulator_release(struct accumulator *accumulator);
