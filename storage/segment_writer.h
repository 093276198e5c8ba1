/* storage/segment_writer.h: turns one fragment's rows into the bytes of a segment file. It does no
 * I/O and shares nothing, so any thread may call it. */
#pragma once

#include "storage/catalog.h"
#include "types/vector.h"

/* The most rows of a segment. Full units scan best, so aim for a multiple of UNIT_ROWS. */
#define SEGMENT_MAX_ROWS (256 * 1024)

/* All that a log entry says of a segment, so that applying it reads no file. */
struct segment_info {
    uint64_t file_id;
    uint32_t fragment;
    uint32_t row_count;
    uint64_t size;                 /* Of the file. */
    struct bytes min_key, max_key; /* As key_append makes them. */
};

void segment_info_encode(struct buffer *out, const struct segment_info *info);
/* The keys borrow the reader's bytes. Fails the reader if it is malformed. */
struct segment_info segment_info_decode(struct reader *in);

/* columns has a vector for each of the table's columns, the row id too, with from 1 to
 * SEGMENT_MAX_ROWS rows in any order; none is constant or coded, as a builder's is not. Rows that
 * are in key order already are not moved. Two rows with one key fail with
 * SQLSTATE_UNIQUE_VIOLATION, which names it.
 *
 * Fills the empty buffer file, and all of *info but file_id and fragment. The keys in it, and
 * nothing else, are put in arena, whose budget also pays for the work. */
MUST_CHECK int segment_write(const struct table_def *table, const struct vector *columns,
                             uint32_t row_count, struct arena *arena, struct buffer *file,
                             struct segment_info *info, struct error *err);
