/* storage/scan.h: how queries read a table: they pin its units, then read a unit's columns. */
#pragma once

#include "storage/catalog.h"
#include "types/vector.h"

#define UNIT_ROWS 16384

struct store;

/* What a reader sees. */
struct read_point {
    uint64_t timestamp; /* Commits at or below it. */
    uint64_t index;     /* The log index whose segments and deltas make up the units. */
    /* Also this transaction's own versions, logged up to index; or 0. If it has inserted a key that
     * another deleted after the timestamp, a scan may give both rows, as PostgreSQL's does. */
    uint64_t txn_id;
};

/* A range of rows of a segment or a delta. */
struct unit {
    uint32_t fragment;
    uint32_t first_row, row_count;
    void *source; /* Storage's own. */
};

/* The same list, in the same order, on every module of the cluster: so a position in it names a
 * unit to a peer. Sorted by fragment. Any thread may read it. */
struct pinned_table {
    const struct unit *units;
    uint32_t unit_count;
    const uint32_t *fragment_starts; /* Fragment f has units [f] up to [f + 1]. */
};

/* Both run on the communication thread. The module must have applied the log up to point->index.
 * Fails with SQLSTATE_STALE_PLAN if the rows are gone, and with SQLSTATE_SNAPSHOT_TOO_OLD if this
 * module no longer has the units of that index. */
MUST_CHECK int store_pin(struct store *store, uint64_t store_id, const struct read_point *point,
                         struct pinned_table **out, struct error *err);
void store_unpin(struct store *store, struct pinned_table *table);

/* What is known of a column without reading it. */
struct column_summary {
    bool has_bounds; /* Otherwise nothing is known. */
    bool has_nulls;
    struct value min, max; /* In value_compare's order; NULL if every row is. */
};

/* Of the block of VECTOR_ROWS rows that starts at this row of the unit. */
struct column_summary unit_summary(const struct unit *unit, uint32_t column, uint32_t row);

/* One thread's access to the units of a pinned table. Its calls may wait for the disk. */
struct unit_reader;

/* columns are those that it will be asked for, so that it can read ahead. */
struct unit_reader *unit_reader_create(struct store *store, const struct pinned_table *table,
                                       const struct id_list *columns);
/* Moves to a unit, and lets go of the last one's columns. *visible gets 1 or 0 for each row, or
 * NULL if all are visible. */
MUST_CHECK int unit_reader_open(struct unit_reader *reader, const struct unit *unit,
                                const uint8_t **visible, struct error *err);
/* All the unit's rows of a column, valid until the reader moves. A cached column is not copied. */
MUST_CHECK int unit_reader_column(struct unit_reader *reader, uint32_t column, struct vector *out,
                                  struct error *err);
/* Accepts NULL. */
void unit_reader_destroy(struct unit_reader *reader);
