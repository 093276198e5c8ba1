/* engine/operators/join_table.h: the build side of a join, and the index that finds its rows.
 *
 * A key has a slot: its offset in the range if the keys are dense integers, and otherwise part of
 * its hash. A bitmap of the slots in use turns most probes away while it is small enough to stay in
 * the processor's cache. The rank of a slot's bit then leads to its rows:
 *
 *   slot -> bits, before -> rank -> starts[rank] .. starts[rank + 1] -> rows[...] -> build row
 *
 * starts is left out if no slot has two rows, and rows if they arrived in order. Once indexed, a
 * table may be probed by many threads. */
#pragma once

#include "engine/operators/key_filter.h"
#include "engine/operators/row_set.h"

struct join_table {
    const struct plan_join *join;
    uint64_t probe_rows; /* An estimate, for all fragments. */
    struct id_list payload_ids;
    struct row_set payload;
    struct vector *columns; /* The payload as it is given out, once the table is indexed. */
    struct builder *keys;
    uint32_t count;
    bool has_null_key;
    uint64_t version; /* Counts the times that it was indexed. */

    struct arena arena;         /* For the index. */
    struct key_filter *filters; /* For each key. They never move, so scans may point to them. */
    struct key_filter hashed;
    const struct key_filter *slots; /* One of the above, or NULL if the join has no keys. */
    bool is_exact;                  /* Keys that share a slot are equal. */
    uint32_t *before, *starts, *rows;
};

void join_table_init(struct join_table *table, const struct plan *plan,
                     const struct plan_node *node, struct budget *budget);
MUST_CHECK int join_table_append(struct join_table *table, struct batch *batch,
                                 const struct vector *keys, struct error *err);
/* If the table is one fragment's share of the build side, fragment_count is the system's, and
 * otherwise 1. */
MUST_CHECK int join_table_index(struct join_table *table, enum isa isa, uint32_t fragment_count,
                                struct error *err);
/* Both empty it. */
void join_table_clear(struct join_table *table);
void join_table_free_memory(struct join_table *table);
void join_table_release(struct join_table *table);

/* Shows the named rows, counted from start, through the batch. */
void join_table_show(const struct join_table *table, struct batch *batch, uint32_t start,
                     const uint32_t *rows);
/* Finds each row's slot, and sets its mask if the slot is in use. */
void join_table_find(const struct join_table *table, enum isa isa, const struct vector *keys,
                     uint32_t count, struct arena *scratch, uint32_t *slots, uint8_t *mask);

/* Whether a probe row with no match has no effect. */
bool join_drops_unmatched(const struct plan_join *join);
/* Whether the bitmap alone answers the join. */
bool join_table_is_bitmap(const struct join_table *table);
/* Whether the join only asks if a probe row has a match. */
bool join_tests_existence(const struct plan_join *join);
