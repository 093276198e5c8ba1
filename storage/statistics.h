/* storage/statistics.h: estimates about the rows that this module's cluster holds of a table.
 * They follow from its segments and deltas, so they are always current. */
#pragma once

#include "storage/scan.h"

struct column_statistics {
    double distinct_count;
    double null_fraction;
    struct value min, max; /* NULL if unknown. */
    struct vector sample;  /* Row i of every column's sample is the same row. */
};

struct table_statistics {
    uint64_t row_count;
    const uint64_t *fragment_rows; /* For every fragment; 0 for those of other clusters. */
    uint32_t sample_count;         /* At most VECTOR_ROWS. */
    const struct column_statistics *columns;
};

/* For threads that may wait; cheap while the table has changed little. A table that the store
 * does not know has no rows. The caller ends the reference with statistics_release. */
MUST_CHECK int store_statistics(struct store *store, const struct table_def *table,
                                struct table_statistics **out, struct error *err);
void statistics_release(struct table_statistics *statistics);
