#include "sql/distribute/flow.h"

#include <math.h>

struct plan_node *flow_new_node(struct distributor *distributor, enum plan_kind kind, double rows) {
    struct plan_node *node = ARENA_NEW(distributor->arena, struct plan_node);
    node->kind = kind;
    node->estimated_rows = rows;
    return node;
}

struct plan_node *flow_add(struct distributor *distributor, struct flow *flow,
                           enum plan_kind kind) {
    struct plan_node *node = flow_new_node(distributor, kind, flow->node->estimated_rows);
    ARRAY_PUSH(distributor->arena, &node->children, flow->node);
    flow->node = node;
    flow->is_broadcast = false;
    return node;
}

void flow_project(struct distributor *distributor, struct flow *flow,
                  struct assignment_list projections) {
    if (projections.count == 0)
        return;
    flow_add(distributor, flow, PLAN_PROJECT)->projections = projections;
    flow->partitioning =
        partitioning_rename(distributor->arena, &flow->partitioning, &projections, true);
}

struct join_side flow_as_join_side(const struct flow *flow, double width) {
    return (struct join_side){.rows = flow->node->estimated_rows,
                              .width = width,
                              .is_at_gateway = flow->is_at_gateway,
                              .is_broadcast = flow->is_broadcast,
                              .whole_rows = flow->is_volatile ? 0 : flow->whole_rows,
                              .largest_share = flow->largest_share,
                              .hot_share = 1};
}

static void end_stage(struct distributor *distributor, const struct flow *flow,
                      enum exchange_kind exchange, struct id_list partition_keys) {
    struct stage stage = {
        .root = flow->node, .exchange = exchange, .partition_keys = partition_keys};
    if (!flow->is_at_gateway) {
        stage.kind = flow->can_run_by_unit ? STAGE_BY_UNIT : STAGE_BY_FRAGMENT;
        stage.is_pruned = flow->is_pruned;
        stage.fragments = flow->fragments;
        stage.in_one_cluster = !flow->reads_clusters;
    }
    ARRAY_PUSH(distributor->arena, &distributor->plan->stages, stage);
}

static struct flow exchange(struct distributor *distributor, const struct flow *flow,
                            enum exchange_kind kind, struct id_list partition_keys) {
    struct plan_node *receive =
        flow_new_node(distributor, PLAN_RECEIVE, flow->node->estimated_rows);
    receive->receive.stage = distributor->plan->stages.count;
    receive->outputs = plan_node_columns(distributor->arena, flow->node);
    receive->receive.sources = receive->outputs;
    end_stage(distributor, flow, kind, partition_keys);
    return (struct flow){.node = receive,
                         .is_at_gateway = kind != EXCHANGE_REPARTITION,
                         .is_broadcast = kind == EXCHANGE_BROADCAST,
                         .reads_clusters = kind == EXCHANGE_REPARTITION};
}

struct flow flow_gather(struct distributor *distributor, struct flow flow) {
    return flow.is_at_gateway ? flow
                              : exchange(distributor, &flow, EXCHANGE_GATHER, (struct id_list){0});
}

struct flow flow_broadcast(struct distributor *distributor, struct flow flow) {
    return flow.is_broadcast
               ? flow
               : exchange(distributor, &flow, EXCHANGE_BROADCAST, (struct id_list){0});
}

struct flow flow_repartition(struct distributor *distributor, struct flow flow,
                             const struct expr_list *keys) {
    struct arena *arena = distributor->arena;
    struct id_list columns = {0};
    struct assignment_list projections = {0};
    struct partitioning partitioning = {0};
    double hot_share = 1;
    ARRAY_FOR_EACH (key, keys) {
        struct expr *value = expr_without_widening(*key);
        struct id_list part = {0};
        if (value->kind == EXPR_COLUMN) {
            ARRAY_PUSH(arena, &part, value->column);
        } else {
            ARRAY_PUSH(
                arena, &part,
                column_table_add(distributor->optimizer->columns, arena, "key", value->type));
            ARRAY_PUSH(arena, &projections, {part.items[0], value});
        }
        ARRAY_PUSH(arena, &columns, part.items[0]);
        ARRAY_PUSH(arena, &partitioning, part);
        hot_share = fmin(hot_share, estimate_values(distributor->optimizer, value).hot_share);
    }
    flow_project(distributor, &flow, projections);
    flow = exchange(distributor, &flow, EXCHANGE_REPARTITION, columns);
    flow.partitioning = partitioning;
    flow.largest_share = hot_share;
    return flow;
}

void flow_finish(struct distributor *distributor, struct flow flow) {
    flow = flow_gather(distributor, flow);
    end_stage(distributor, &flow, EXCHANGE_GATHER, (struct id_list){0});
}

bool partitioning_holds(const struct partitioning *partitioning, uint32_t part, struct expr *expr) {
    expr = expr_without_widening(expr);
    return expr->kind == EXPR_COLUMN && id_list_find(&partitioning->items[part], expr->column) >= 0;
}

struct partitioning partitioning_rename(struct arena *arena,
                                        const struct partitioning *partitioning,
                                        const struct assignment_list *assignments, bool keeps_old) {
    struct partitioning renamed = {0};
    for (uint32_t part = 0; part < partitioning->count; part++) {
        struct id_list columns = {0};
        for (uint32_t i = 0; keeps_old && i < partitioning->items[part].count; i++)
            ARRAY_PUSH(arena, &columns, partitioning->items[part].items[i]);
        ARRAY_FOR_EACH (assignment, assignments)
            if (partitioning_holds(partitioning, part, assignment->expr))
                ARRAY_PUSH(arena, &columns, assignment->column);
        if (columns.count == 0)
            return (struct partitioning){0};
        ARRAY_PUSH(arena, &renamed, columns);
    }
    return renamed;
}
