/* engine/operators/selector.h: finds the rows of a batch that pass several tests.
 *
 * Cheap tests run over all rows into a mask. The survivors are listed before a costly test, or once
 * few are left. Where ranges of integers alone leave few, one loop tests them all and lists the
 * survivors, with no mask. The tests are reordered by what they cost and drop; if one then fails on
 * a row that an earlier one would have dropped, the batch is done again strictly in the order
 * written. */
#pragma once

#include "engine/operators/key_filter.h"
#include "engine/operators/listing.h"
#include "engine/operators/operator.h"

struct selector_test {
    struct program *program; /* Or NULL, and its one column must pass keys. */
    const struct key_filter *keys;
    struct id_list columns;
    bool is_simple; /* It only compares, and so is cheap on integers and codes. */
    bool is_range;  /* It passes the integers from low to high, in vectors of this scale. */
    uint8_t scale;
    int128 low, high;
    float cost;
    uint64_t rows_in, rows_out;
};

struct selector {
    struct op *op;
    ARRAY(struct selector_test) tests;
    uint32_t *order;
    struct id_list columns; /* All that the tests read. */
    struct batch survivors;
    uint32_t batch_count;
    bool is_strict, starts_with_ranges;
};

/* If both are NULL, all rows pass. Both live in the op's scratch arena. */
struct selection {
    uint32_t count;
    const uint8_t *mask;
    const uint32_t *rows;
};

void selector_init(struct selector *selector, struct op *op, const struct expr_list *filters);
/* Borrows keys, which may change between batches. Called before the first batch. */
void selector_add_keys(struct selector *selector, uint32_t column, const struct key_filter *keys);
/* Only rows that are set in visible can pass, unless that is NULL. */
MUST_CHECK int selector_run(struct selector *selector, struct batch *batch, const uint8_t *visible,
                            struct selection *out, struct error *err);

/* Writes first + each selected row, and up to ROWS_SLACK more. */
void selection_list(const struct selection *selection, enum isa isa, uint32_t batch_count,
                    uint32_t first, uint32_t *rows);
/* Whether it costs less to carry the dropped rows along than to gather the others. */
bool selection_is_dense(const struct selection *selection, uint32_t batch_count);
