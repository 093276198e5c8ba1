/* cluster/fragment_map.h: which clusters make up the system, which of them holds each fragment, and
 * which module starts on it. A map never changes: a change makes the next version. */
#pragma once

#include "base/codec.h"
#include "base/config.h"

struct fragment_place {
    uint32_t cluster;
    uint32_t home_module; /* A hint: it may have been removed since. */
};

struct fragment_map {
    uint64_t version;
    uint32_t fragment_count;
    uint32_t cluster_count;  /* Every cluster that has ever been a member has a lower number. */
    struct id_list clusters; /* The members, in order. Cluster 0 is always one. */
    struct fragment_place *places;
};

/* The map of a new system: fragments are dealt to clusters in turn, and to modules within each. */
struct fragment_map fragment_map_initial(const struct config *config, struct arena *arena);

static inline bool fragment_map_has_cluster(const struct fragment_map *map, uint32_t cluster) {
    return id_list_find(&map->clusters, cluster) >= 0;
}

/* It can never be a member again. */
static inline bool fragment_map_has_lost_cluster(const struct fragment_map *map, uint32_t cluster) {
    return cluster < map->cluster_count && !fragment_map_has_cluster(map, cluster);
}

struct id_list fragments_of_cluster(const struct fragment_map *map, uint32_t cluster,
                                    struct arena *arena);

void fragment_map_encode(struct buffer *out, const struct fragment_map *map);
/* Fails the reader if it is malformed. */
struct fragment_map *fragment_map_decode(struct reader *in, const struct config *config,
                                         struct arena *arena);
/* Of an encoded map; 0 if there are no bytes. */
uint64_t fragment_map_version(struct bytes encoded);

struct map_change {
    enum map_change_kind {
        MAP_MOVE,  /* The fragments, which one other cluster holds, go to the cluster. */
        MAP_JOIN,  /* The cluster becomes a member, with no fragments. */
        MAP_LEAVE, /* The cluster, which has none left or never joined, is out for good. */
        MAP_CHANGE_KINDS,
    } kind;
    uint32_t cluster;
    struct id_list fragments;
};

/* Whether the map is already as the change would leave it. */
bool map_change_is_made(const struct map_change *change, const struct fragment_map *map);
/* Makes the next version, or says why the change cannot be made. */
MUST_CHECK int map_change_apply(const struct map_change *change, const struct fragment_map *map,
                                const struct config *config, struct arena *arena,
                                struct fragment_map *out, struct error *err);
/* Fails unless the cluster could leave once it has no fragments. */
MUST_CHECK int map_check_may_leave(uint32_t cluster, struct error *err);
