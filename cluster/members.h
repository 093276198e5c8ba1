/* cluster/members.h: the modules of a cluster, and how many of them make each quorum. */
#pragma once

#include "base/config.h"

/* In the order of their numbers. */
struct id_list cluster_members(const struct config *config, uint32_t cluster, struct arena *arena);

struct quorums {
    uint32_t majority, write, read;
};

struct quorums cluster_quorums(const struct config *config, uint32_t member_count);
