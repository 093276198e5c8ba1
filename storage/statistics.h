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

struct fragment_size {
    uint64_t row_count; /* Exact, as of the newest commit applied. */
    uint64_t bytes;     /* Of its segment files and deltas. */
};

/* For threads that may wait. Fills one for every fragment, with zeros for an unknown store id. */
MUST_CHECK int store_fragment_sizes(struct store *store, uint64_t store_id,
                                    struct fragment_size *out, struct error *err);
