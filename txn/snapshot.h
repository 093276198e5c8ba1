/* txn/snapshot.h: what one statement reads, in each cluster that it needs. */
#pragma once

#include "base/array.h"

struct cluster_snapshot {
    uint32_t cluster;
    uint64_t index; /* A module may scan once it has applied the log this far. */
    /* The modules that the coordinator knows to be up and not far behind: they get the work. */
    struct id_list modules;
};

struct snapshot {
    const struct fragment_map *map; /* Says where the rows are. */
    uint64_t timestamp;
    uint64_t txn_id; /* The transaction whose own writes it sees, or 0. */
    ARRAY(struct cluster_snapshot) clusters;
};
