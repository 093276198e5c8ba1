/* cluster/members.h: the modules of a cluster, and how many of them make each quorum. */
#pragma once

#include "base/config.h"

/* Those that are not removed, in the order of their numbers. Only the cluster's own log knows which
 * of them count in its quorums yet. */
struct id_list cluster_members(const struct config *config, uint32_t cluster, struct arena *arena);

struct quorums {
    uint32_t majority, write, read;
};

/* The settings, raised or lowered so that quorums intersect at this size too: a cluster passes
 * through another size while a module is replaced. */
struct quorums cluster_quorums(const struct config *config, uint32_t member_count);
