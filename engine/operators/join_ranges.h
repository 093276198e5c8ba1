/* engine/operators/join_ranges.h: narrows the candidates of a join that has inequalities but no
 * keys, such as `t BETWEEN start AND finish`.
 *
 * The build rows are sorted by one inequality's value. For each inequality, the least value from a
 * position on (or the greatest up to it) then never falls, so a binary search cuts off one end.
 * Values are rounded to doubles, with slack: the join still tests every candidate. */
#pragma once

#include "engine/operators/join_table.h"
#include "engine/operators/operator.h"

struct join_ranges {
    struct op *op;
    struct program *probe_program, *build_program;
    ARRAY(bool) cuts_ends; /* For each inequality: whether it needs build values to be low. */
    struct vector *values;

    uint64_t table_version;
    uint32_t *order; /* The build row at each position; NULL if nothing is narrowed. */
    double *bounds;  /* For each inequality, one for each position. */
    struct arena arena;
};

void join_ranges_init(struct join_ranges *ranges, struct op *op);
/* Does nothing unless the table has changed. It uses the op's batch. */
void join_ranges_index(struct join_ranges *ranges, const struct join_table *table);
/* Gives each row of the batch its positions, from start up to end. */
void join_ranges_find(struct join_ranges *ranges, const struct join_table *table,
                      struct batch *probe, uint32_t *starts, uint32_t *ends);
void join_ranges_release(struct join_ranges *ranges);
