/* admin/rebalance.h: global balancing: which fragments should move, and getting each change of the
 * map through while the system is busy. Every change is one transaction, so a job that is cut short
 * leaves nothing to undo, and planning again resumes it. */
#pragma once

#include "txn/moves.h"

#define NO_CLUSTER UINT32_MAX

struct fragment_load {
    uint32_t cluster;
    uint64_t bytes, rows;
    uint64_t rows_scanned; /* Lately, by all modules. */
};

/* What a plan starts from. */
struct system_load {
    struct id_list clusters;
    ARRAY(struct fragment_load) fragments;
};

struct fragment_move {
    uint32_t fragment, from, to;
};

struct move_list {
    ARRAY_FIELDS(struct fragment_move);
};

/* Moves that even out the clusters' bytes and scans. No fragment moves twice, and none at all if
 * the clusters are nearly even. */
struct move_list rebalance_plan(const struct system_load *load, struct arena *arena);
/* Moves that empty one cluster as evenly as they can, and no others. It must not be the only one.
 */
struct move_list rebalance_plan_drain(const struct system_load *load, uint32_t cluster,
                                      struct arena *arena);

struct patience {
    /* Waits that long before another attempt, since the last has failed for that reason. Its own
     * failure ends the attempts. */
    int (*wait)(void *context, uint64_t duration_us, const struct error *reason, struct error *err);
    void *context;
};

/* For a thread that may wait, and a txn with no transaction open. Copies ahead, then changes the
 * map. It never keeps writers waiting behind a long transaction for more than a second at a time.
 */
MUST_CHECK int rebalance_carry_out(struct txn *txn, const struct map_change *change,
                                   const struct patience *patience, struct error *err);
