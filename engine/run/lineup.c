#include "engine/run/lineup.h"

#include <stdlib.h>

#include "engine/run/plan_codec.h"
#include "net/message.h"

/* As when it joined the cluster after the map was made. */
static bool has_homeless_module(const struct lineup_cluster *part, const struct fragment_map *map) {
    ARRAY_FOR_EACH (module, &part->modules) {
        uint32_t fragment = 0;
        while (fragment < map->fragment_count && map->places[fragment].home_module != *module)
            fragment++;
        if (fragment == map->fragment_count)
            return true;
    }
    return false;
}

void lineup_assign_owners(struct lineup *lineup, const struct fragment_map *map,
                          struct arena *arena) {
    lineup->owners.count = 0;
    for (uint32_t fragment = 0; fragment < map->fragment_count; fragment++)
        ARRAY_PUSH(arena, &lineup->owners, NO_MODULE);
    ARRAY_FOR_EACH (part, &lineup->clusters) {
        bool deals_anew = has_homeless_module(part, map);
        uint32_t dealt = 0;
        for (uint32_t fragment = 0; fragment < map->fragment_count; fragment++) {
            const struct fragment_place *place = &map->places[fragment];
            if (place->cluster == part->cluster)
                lineup->owners.items[fragment] =
                    deals_anew || id_list_find(&part->modules, place->home_module) < 0
                        ? part->modules.items[dealt++ % part->modules.count]
                        : place->home_module;
        }
    }
}

void lineup_encode(struct buffer *out, const struct lineup *lineup) {
    buffer_varint(out, lineup->gateway);
    buffer_varint(out, lineup->timestamp);
    buffer_varint(out, lineup->txn_id);
    buffer_varint(out, lineup->query_id);
    buffer_varint(out, lineup->stealing);
    buffer_u8(out, lineup->uses_simd);
    buffer_u8(out, lineup->streams);
    buffer_u8(out, lineup->forces_spills);
    buffer_u8(out, lineup->is_frugal);
    buffer_varint(out, lineup->clusters.count);
    ARRAY_FOR_EACH (part, &lineup->clusters) {
        buffer_varint(out, part->cluster);
        buffer_varint(out, part->index);
        ids_encode(out, &part->modules);
        task_ranges_encode(out, &part->delivered);
    }
    ids_encode(out, &lineup->owners);
}

void lineup_decode(struct reader *in, const struct config *config, struct arena *arena,
                   struct lineup *lineup) {
    *lineup = (struct lineup){.gateway = reader_below(in, config->modules.count)};
    lineup->timestamp = reader_varint(in);
    lineup->txn_id = reader_varint(in);
    lineup->query_id = reader_varint(in);
    lineup->stealing = reader_below(in, STEALING_FORCED + 1);
    lineup->uses_simd = reader_u8(in);
    lineup->streams = reader_u8(in);
    lineup->forces_spills = reader_u8(in);
    lineup->is_frugal = reader_u8(in);
    for (uint32_t left = reader_count(in); left > 0; left--) {
        struct lineup_cluster part = {.cluster = reader_below(in, config->cluster_count)};
        part.index = reader_varint(in);
        part.modules = ids_decode(in, config->modules.count, arena);
        task_ranges_decode(in, UINT32_MAX, &part.delivered);
        in->failed |= part.modules.count == 0;
        ARRAY_PUSH(arena, &lineup->clusters, part);
    }
    lineup->owners = ids_decode(in, (uint64_t)NO_MODULE + 1, arena);
    in->failed |= lineup->owners.count != config->fragment_count;
    ARRAY_FOR_EACH (owner, &lineup->owners)
        in->failed |= *owner != NO_MODULE && !lineup_cluster_of(lineup, *owner);
}

bool lineup_has_delivered(const struct lineup *lineup) {
    ARRAY_FOR_EACH (part, &lineup->clusters)
        if (part->delivered.count > 0)
            return true;
    return false;
}

void lineup_release(struct lineup *lineup) {
    ARRAY_FOR_EACH (part, &lineup->clusters)
        free(part->delivered.items);
}

struct lineup_cluster *lineup_cluster_of(const struct lineup *lineup, uint32_t module) {
    ARRAY_FOR_EACH (part, &lineup->clusters)
        if (id_list_find(&part->modules, module) >= 0)
            return part;
    return NULL;
}

static void add_inputs(const struct plan_node *node, struct arena *arena, struct id_list *inputs) {
    if (node->kind == PLAN_RECEIVE)
        id_list_add(arena, inputs, node->receive.stage);
    ARRAY_FOR_EACH (child, &node->children)
        add_inputs(*child, arena, inputs);
}

struct id_list stage_inputs(const struct stage *stage, struct arena *arena) {
    struct id_list inputs = {0};
    add_inputs(stage->root, arena, &inputs);
    return inputs;
}

static bool reads_repartition(const struct plan *plan, const struct plan_node *node) {
    ARRAY_FOR_EACH (child, &node->children)
        if (reads_repartition(plan, *child))
            return true;
    return node->kind == PLAN_RECEIVE && plan_reads_by_fragment(plan, node);
}

bool stage_reads_repartition(const struct plan *plan, const struct stage *stage) {
    return reads_repartition(plan, stage->root);
}

bool stage_runs_in_one_cluster(const struct plan *plan, const struct stage *stage) {
    return stage->in_one_cluster && !stage_reads_repartition(plan, stage);
}

bool stage_has_fragment(const struct stage *stage, uint32_t fragment) {
    return !stage->is_pruned || id_list_find(&stage->fragments, fragment) >= 0;
}

/* NO_MODULE if the stage passes over the fragment. */
static uint32_t owner_in_stage(const struct lineup *lineup, const struct stage *stage,
                               bool is_in_one_cluster, uint32_t fragment) {
    if (!stage_has_fragment(stage, fragment))
        return NO_MODULE;
    if (!is_in_one_cluster)
        return lineup->owners.items[fragment];
    const struct id_list *modules = &lineup->clusters.items[0].modules;
    return modules->items[fragment % modules->count];
}

struct id_list stage_members(const struct lineup *lineup, const struct plan *plan,
                             const struct stage *stage, struct arena *arena) {
    struct id_list members = {0};
    if (stage->kind == STAGE_AT_GATEWAY) {
        ARRAY_PUSH(arena, &members, lineup->gateway);
        return members;
    }
    bool is_in_one_cluster = stage_runs_in_one_cluster(plan, stage);
    for (uint32_t fragment = 0; fragment < lineup->owners.count; fragment++) {
        uint32_t owner = owner_in_stage(lineup, stage, is_in_one_cluster, fragment);
        if (owner == NO_MODULE || id_list_find(&members, owner) >= 0)
            continue;
        ARRAY_FOR_EACH (module, &lineup_cluster_of(lineup, owner)->modules)
            ARRAY_PUSH(arena, &members, *module);
    }
    return members;
}

static uint64_t rows_in_fragment(const struct plan_node *node, struct pinned_table *const *tables,
                                 uint32_t fragment) {
    uint64_t rows = 0;
    const struct pinned_table *table = tables[node->id];
    if (node->kind == PLAN_SCAN && !node->scan.is_whole && table->unit_count > 0)
        for (uint32_t i = table->fragment_starts[fragment];
             i < table->fragment_starts[fragment + 1]; i++)
            rows += table->units[i].row_count;
    ARRAY_FOR_EACH (child, &node->children)
        rows += rows_in_fragment(*child, tables, fragment);
    return rows;
}

/* Whether a fragment in which no scan has rows gives none. */
static bool needs_scanned_rows(const struct plan_node *node) {
    if (node->kind == PLAN_SCAN)
        return !node->scan.is_whole;
    if (node->children.count == 0 ||
        (node->kind == PLAN_AGGREGATE && node->aggregate.keys.count == 0 &&
         !node->aggregate.is_partial))
        return false;
    bool keeps_build_rows = node->kind == PLAN_JOIN && node->join.kind >= JOIN_RIGHT;
    for (uint32_t i = 0;
         i < (node->kind == PLAN_APPEND || keeps_build_rows ? node->children.count : 1); i++)
        if (!needs_scanned_rows(node->children.items[i]))
            return false;
    return true;
}

static void add_tasks(const struct stage *stage, uint32_t fragment,
                      struct pinned_table *const *tables, struct arena *arena,
                      struct task_list *tasks) {
    if (stage->kind == STAGE_BY_FRAGMENT) {
        uint64_t rows = rows_in_fragment(stage->root, tables, fragment);
        if (rows > 0 || !needs_scanned_rows(stage->root))
            ARRAY_PUSH(arena, tasks,
                       (struct stage_task){.fragment = fragment, .rows = MAX(rows, 1)});
        return;
    }
    const struct pinned_table *table = tables[plan_driver(stage->root)->id];
    if (table->unit_count == 0)
        return;
    for (uint32_t i = table->fragment_starts[fragment]; i < table->fragment_starts[fragment + 1];
         i++)
        ARRAY_PUSH(arena, tasks,
                   (struct stage_task){
                       .fragment = fragment, .unit = i, .rows = MAX(table->units[i].row_count, 1)});
}

static bool is_delivered(const struct lineup_cluster *part, uint32_t task) {
    ARRAY_FOR_EACH (range, &part->delivered)
        if (task >= range->first && task < range->end)
            return true;
    return false;
}

struct task_list stage_tasks(const struct lineup *lineup, const struct plan *plan,
                             const struct stage *stage, uint32_t module,
                             struct pinned_table *const *tables, struct arena *arena,
                             struct task_ranges *own) {
    const struct lineup_cluster *part = lineup_cluster_of(lineup, module);
    bool is_in_one_cluster = stage_runs_in_one_cluster(plan, stage);
    struct task_list tasks = {0};
    for (uint32_t fragment = 0; fragment < lineup->owners.count; fragment++) {
        uint32_t owner = owner_in_stage(lineup, stage, is_in_one_cluster, fragment);
        if (id_list_find(&part->modules, owner) < 0)
            continue;
        uint32_t task = tasks.count;
        add_tasks(stage, fragment, tables, arena, &tasks);
        for (; owner == module && task < tasks.count; task++)
            if (!is_delivered(part, task))
                task_ranges_add(own, (struct task_range){task, task + 1});
    }
    return tasks;
}
