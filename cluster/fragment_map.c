#include "cluster/fragment_map.h"

#include "cluster/members.h"

struct fragment_map fragment_map_initial(const struct config *config, struct arena *arena) {
    struct fragment_map map = {
        .version = 1,
        .fragment_count = config->fragment_count,
        .cluster_count = config->cluster_count,
        .places = ARENA_ARRAY(arena, struct fragment_place, config->fragment_count)};
    for (uint32_t cluster = 0; cluster < map.cluster_count; cluster++) {
        struct id_list members = cluster_members(config, cluster, arena);
        uint32_t dealt = 0;
        for (uint32_t fragment = cluster; fragment < map.fragment_count;
             fragment += map.cluster_count)
            map.places[fragment] =
                (struct fragment_place){cluster, members.items[dealt++ % members.count]};
    }
    return map;
}
