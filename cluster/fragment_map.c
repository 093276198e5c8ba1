#include "cluster/fragment_map.h"

static struct id_list founders_of(const struct config *config, uint32_t cluster,
                                  struct arena *arena) {
    struct id_list founders = {0};
    for (uint32_t module = 0; module < config->founding_modules; module++)
        if (config->modules.items[module].cluster == cluster)
            ARRAY_PUSH(arena, &founders, module);
    return founders;
}

struct fragment_map fragment_map_initial(const struct config *config, struct arena *arena) {
    struct fragment_map map = {
        .version = 1,
        .fragment_count = config->fragment_count,
        .places = ARENA_ARRAY(arena, struct fragment_place, config->fragment_count)};
    for (uint32_t module = 0; module < config->founding_modules; module++)
        map.cluster_count = MAX(map.cluster_count, config->modules.items[module].cluster + 1);
    for (uint32_t cluster = 0; cluster < map.cluster_count; cluster++) {
        struct id_list members = founders_of(config, cluster, arena);
        uint32_t dealt = 0;
        for (uint32_t fragment = cluster; fragment < map.fragment_count;
             fragment += map.cluster_count)
            map.places[fragment] =
                (struct fragment_place){cluster, members.items[dealt++ % members.count]};
    }
    return map;
}
