#include "cluster/fragment_map.h"

#include "cluster/members.h"

#define MAP_FORMAT 1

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
        ARRAY_PUSH(arena, &map.clusters, cluster);
        ASSERT(members.count > 0);
        uint32_t dealt = 0;
        for (uint32_t fragment = cluster; fragment < map.fragment_count;
             fragment += map.cluster_count)
            map.places[fragment] =
                (struct fragment_place){cluster, members.items[dealt++ % members.count]};
    }
    return map;
}

struct id_list fragments_of_cluster(const struct fragment_map *map, uint32_t cluster,
                                    struct arena *arena) {
    struct id_list fragments = {0};
    for (uint32_t fragment = 0; fragment < map->fragment_count; fragment++)
        if (map->places[fragment].cluster == cluster)
            ARRAY_PUSH(arena, &fragments, fragment);
    return fragments;
}

void fragment_map_encode(struct buffer *out, const struct fragment_map *map) {
    buffer_u8(out, MAP_FORMAT);
    buffer_varint(out, map->version);
    buffer_varint(out, map->cluster_count);
    buffer_varint(out, map->clusters.count);
    ARRAY_FOR_EACH (cluster, &map->clusters)
        buffer_varint(out, *cluster);
    for (uint32_t fragment = 0; fragment < map->fragment_count; fragment++) {
        buffer_varint(out, map->places[fragment].cluster);
        buffer_varint(out, map->places[fragment].home_module);
    }
}

static uint64_t read_version(struct reader *in) {
    in->failed |= reader_u8(in) != MAP_FORMAT;
    return reader_varint(in);
}

uint64_t fragment_map_version(struct bytes encoded) {
    struct reader in = reader_of(encoded);
    return read_version(&in);
}

/* It may name modules and clusters that this module has not yet read of. */
struct fragment_map *fragment_map_decode(struct reader *in, const struct config *config,
                                         struct arena *arena) {
    struct fragment_map *map = ARENA_NEW(arena, struct fragment_map);
    map->version = read_version(in);
    map->fragment_count = config->fragment_count;
    map->cluster_count = reader_below(in, (uint64_t)config->modules.capacity + 1);
    for (uint32_t left = reader_count(in); left > 0; left--)
        ARRAY_PUSH(arena, &map->clusters, reader_below(in, map->cluster_count));
    map->places = ARENA_ARRAY(arena, struct fragment_place, map->fragment_count);
    for (uint32_t fragment = 0; fragment < map->fragment_count; fragment++) {
        map->places[fragment].cluster = reader_below(in, map->cluster_count);
        map->places[fragment].home_module = reader_below(in, config->modules.capacity);
    }
    return map;
}

bool map_change_is_made(const struct map_change *change, const struct fragment_map *map) {
    if (change->kind != MAP_MOVE)
        return change->cluster < map->cluster_count &&
               fragment_map_has_cluster(map, change->cluster) == (change->kind == MAP_JOIN);
    ARRAY_FOR_EACH (fragment, &change->fragments)
        if (map->places[*fragment].cluster != change->cluster)
            return false;
    return true;
}

static int fail_unknown(uint32_t cluster, struct error *err) {
    return FAIL(err, SQLSTATE_UNDEFINED_OBJECT, "the system has no cluster %u", cluster);
}

static int fail_out_of_turn(const struct fragment_map *map, struct error *err) {
    return FAIL(err, SQLSTATE_WRONG_STATE, "cluster %u must join or be removed first",
                map->cluster_count);
}

int map_check_may_leave(uint32_t cluster, struct error *err) {
    if (cluster != 0)
        return 0;
    error_set(err, SQLSTATE_UNSUPPORTED, "cluster 0 cannot be removed");
    error_detail(err, "It gives out the ids of tables, and orders the writes to replicated ones.");
    error_hint(err, "\"omega replace-module\" moves a cluster to other disks, a module at a time.");
    return -1;
}

static void deal_homes(struct fragment_map *map, uint32_t cluster, const struct config *config,
                       struct arena *arena) {
    struct id_list members = cluster_members(config, cluster, arena);
    struct id_list fragments = fragments_of_cluster(map, cluster, arena);
    for (uint32_t i = 0; i < fragments.count; i++)
        map->places[fragments.items[i]].home_module = members.items[i % members.count];
}

static int move(const struct map_change *change, const struct config *config, struct arena *arena,
                struct fragment_map *map, struct error *err) {
    uint32_t source = map->places[change->fragments.items[0]].cluster;
    if (!fragment_map_has_cluster(map, change->cluster))
        return fail_unknown(change->cluster, err);
    ARRAY_FOR_EACH (fragment, &change->fragments) {
        if (map->places[*fragment].cluster != source || source == change->cluster)
            return FAIL(err, SQLSTATE_SERIALIZATION_FAILURE, "fragment %u was moved meanwhile",
                        *fragment);
        map->places[*fragment].cluster = change->cluster;
    }
    if (!config_has_cluster(config, source))
        return fail_unknown(source, err);
    deal_homes(map, source, config, arena);
    deal_homes(map, change->cluster, config, arena);
    return 0;
}

static int join(uint32_t cluster, struct arena *arena, struct fragment_map *map,
                struct error *err) {
    if (cluster < map->cluster_count)
        return FAIL(err, SQLSTATE_OBJECT_IN_USE, "cluster %u was removed, and cannot join again",
                    cluster);
    if (cluster > map->cluster_count)
        return fail_out_of_turn(map, err);
    map->cluster_count++;
    ARRAY_PUSH(arena, &map->clusters, cluster);
    return 0;
}

int map_change_apply(const struct map_change *change, const struct fragment_map *map,
                     const struct config *config, struct arena *arena, struct fragment_map *out,
                     struct error *err) {
    if (!config_has_cluster(config, change->cluster))
        return fail_unknown(change->cluster, err);
    *out = (struct fragment_map){
        map->version + 1, map->fragment_count, map->cluster_count,
        .places = arena_copy(arena, map->places, map->fragment_count * sizeof *map->places)};
    ARRAY_FOR_EACH (cluster, &map->clusters)
        if (change->kind != MAP_LEAVE || *cluster != change->cluster)
            ARRAY_PUSH(arena, &out->clusters, *cluster);
    if (change->kind == MAP_MOVE)
        return move(change, config, arena, out, err);
    if (change->kind == MAP_JOIN)
        return join(change->cluster, arena, out, err);
    PROPAGATE(map_check_may_leave(change->cluster, err));
    if (change->cluster > map->cluster_count)
        return fail_out_of_turn(map, err);
    out->cluster_count += change->cluster == map->cluster_count;
    if (fragments_of_cluster(map, change->cluster, arena).count > 0)
        return FAIL(err, SQLSTATE_OBJECT_IN_USE, "cluster %u still holds fragments",
                    change->cluster);
    return 0;
}
