/* client/rebalance/rebalance.h: changing which cluster holds what, in a running system. Every call
 * blocks, and rides out failovers by connecting and planning again. */
#pragma once

#include <stdio.h>

#include "admin/rebalance.h"

struct rebalancing {
    const char *target;
    bool is_dry_run;
    FILE *report; /* Gets a line for each move. May be NULL. */

    /* What was moved, or would be. */
    uint32_t move_count;
    uint64_t bytes;
    double largest_share_before, largest_share_after; /* Of all bytes, in one cluster. */
};

MUST_CHECK int rebalance_system(struct rebalancing *rebalancing, struct error *err);
/* Moves the cluster's fragments to the others, and takes it out of the map for good. */
MUST_CHECK int rebalance_retire(struct rebalancing *rebalancing, uint32_t cluster,
                                struct error *err);
/* Makes a configured cluster, whose modules run, a member with no fragments. */
MUST_CHECK int rebalance_join(const char *target, uint32_t cluster, struct error *err);
/* A cluster that is configured but has not joined, or NO_CLUSTER. */
MUST_CHECK int rebalance_find_joining(const char *target, uint32_t *out, struct error *err);
