/* storage/segment/format.h: what a segment file holds, inside its envelope.
 *
 *   parts    for each column its dictionary, which may be empty, and a chunk for each unit;
 *            the Bloom filter of its keys; the digest: a sketch for each column, and sample rows
 *   footer   the number of columns; each one's scale, and the bounds of each of its blocks;
 *            the first key of each unit
 *
 * Rows are in key order. A merged segment may hold several versions of a key, the newest first. It
 * then has two more columns than its table, which say when each was written and what it is. */
#pragma once

#include "storage/scan.h"
#include "storage/segment_writer.h"

enum version_column {
    /* A commit's timestamp; 0 if that was below the horizon; or -1 - n for the segment's nth stamp.
     */
    VERSION_MOMENT,
    VERSION_FLAGS,
    VERSION_COLUMN_COUNT,
};

enum version_flag {
    VERSION_IS_DELETE = 1,
    VERSION_IS_OLDER = 2, /* The row before is a newer version of the same key. */
};

struct block_bounds {
    int64_t min, max; /* Of what is not NULL: integers, or the bits of doubles. */
    uint16_t null_count;
    bool is_known;
};

static inline uint32_t count_units(uint32_t rows) {
    return (rows + UNIT_ROWS - 1) / UNIT_ROWS;
}

static inline uint32_t count_blocks(uint32_t rows) {
    return (rows + VECTOR_ROWS - 1) / VECTOR_ROWS;
}

/* As segment_write, for rows that are in order, with or without the version columns. */
MUST_CHECK int segment_encode(const struct table_def *table, const struct vector *columns,
                              uint32_t column_count, uint32_t row_count, struct arena *arena,
                              struct buffer *file, struct segment_info *info, struct error *err);
