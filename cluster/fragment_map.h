/* cluster/fragment_map.h: which cluster holds each fragment, and which module starts on it. */
#pragma once

#include "base/config.h"

struct fragment_place {
    uint32_t cluster;
    uint32_t home_module;
};

struct fragment_map {
    uint64_t version;
    uint32_t fragment_count, cluster_count;
    struct fragment_place *places;
};

/* The map of a new system: fragments are dealt to clusters in turn, and to modules within each. */
struct fragment_map fragment_map_initial(const struct config *config, struct arena *arena);
