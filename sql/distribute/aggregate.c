/* Aggregates: whole where each group's rows lie together, and otherwise in two phases. */
#include <math.h>

#include "sql/distribute/flow.h"

/* A first phase is not worth its cost if it keeps more than this share of the rows. */
#define USELESS_SHARE 0.8
/* Two phases cost next to nothing for so few groups, and let work be stolen by the unit. */
#define FEW_GROUPS 2048

static struct plan_node *add_aggregate(struct distributor *distributor, struct flow *flow,
                                       double rows, struct assignment_list keys,
                                       const struct aggregate_list *aggregates) {
    struct plan_node *node = flow_add(distributor, flow, PLAN_AGGREGATE);
    node->estimated_rows = rows;
    node->aggregate.keys = keys;
    ARRAY_FOR_EACH (aggregate, aggregates)
        ARRAY_PUSH(distributor->arena, &node->aggregate.aggregates, *aggregate);
    return node;
}

static struct flow aggregate_whole(struct distributor *distributor, struct flow flow, double rows,
                                   struct assignment_list keys,
                                   const struct aggregate_list *aggregates) {
    add_aggregate(distributor, &flow, rows, keys, aggregates);
    flow.partitioning = partitioning_rename(distributor->arena, &flow.partitioning, &keys, false);
    flow.can_run_by_unit = false;
    flow.whole_rows = 0;
    return flow;
}

/* Moves rows by those keys that an aggregate above groups by too, if they spread the rows well
 * enough: it then needs no exchange of its own. */
static struct flow repartition(struct distributor *distributor, struct flow flow,
                               const struct assignment_list *keys, const struct logical *parent) {
    struct arena *arena = distributor->arena;
    struct expr_list all = {0}, common = {0};
    struct column_set wanted = {0};
    double spread = 1, fragment_count = distributor->optimizer->context->map->fragment_count;
    for (uint32_t i = 0;
         parent && parent->kind == LOGICAL_AGGREGATE && i < parent->aggregate.keys.count; i++)
        expr_add_columns(arena, parent->aggregate.keys.items[i].expr, &wanted);
    ARRAY_FOR_EACH (key, keys) {
        ARRAY_PUSH(arena, &all, key->expr);
        if (column_set_has(wanted, key->column)) {
            ARRAY_PUSH(arena, &common, key->expr);
            spread *= estimate_of_column(distributor->optimizer, key->column)->distinct;
        }
    }
    return flow_repartition(distributor, flow,
                            spread > fragment_count * fragment_count ? &common : &all);
}

static struct flow aggregate_in_two_phases(struct distributor *distributor,
                                           const struct logical *node, const struct logical *parent,
                                           struct flow flow) {
    struct optimizer *optimizer = distributor->optimizer;
    struct arena *arena = distributor->arena;
    struct assignment_list first_keys = {0}, final_keys = {0}, fixes = {0};
    struct aggregate_list first = {0}, final = {0};
    ARRAY_FOR_EACH (key, &node->aggregate.keys) {
        uint32_t column = column_table_copy(optimizer->columns, arena, key->column);
        ARRAY_PUSH(arena, &first_keys, {column, key->expr});
        ARRAY_PUSH(arena, &final_keys, {key->column, optimizer_column(optimizer, column)});
    }
    aggregates_split(arena, optimizer->columns, &node->aggregate.aggregates, &first, &final,
                     first_keys.count == 0 ? &fixes : NULL);
    double input_rows = flow.node->estimated_rows;
    double partial_rows = fmin(input_rows, node->rows * planner_thread_total(optimizer->context));
    add_aggregate(distributor, &flow, partial_rows, first_keys, &first)->aggregate.is_partial =
        true;
    if (first_keys.count == 0 || groups_suit_gateway(optimizer->context, node->rows, input_rows))
        flow = flow_gather(distributor, flow);
    else
        flow = repartition(distributor, flow, &final_keys, parent);
    flow = aggregate_whole(distributor, flow, node->rows, final_keys, &final);
    flow_project(distributor, &flow, fixes);
    return flow;
}

static bool has_plain_keys(const struct logical *node) {
    ARRAY_FOR_EACH (key, &node->aggregate.keys)
        if (key->expr->kind != EXPR_COLUMN)
            return false;
    return node->aggregate.keys.count > 0;
}

struct flow distribute_aggregate(struct distributor *distributor, const struct logical *node,
                                 const struct logical *parent, struct flow input) {
    struct optimizer *optimizer = distributor->optimizer;
    const struct logical_aggregate *aggregate = &node->aggregate;
    double rows = input.node->estimated_rows, threads = planner_thread_total(optimizer->context);
    bool is_together =
        partitioning_rename(distributor->arena, &input.partitioning, &aggregate->keys, false)
            .count > 0;
    bool is_skewed = input.largest_share * threads > 1 && rows > 2 * UNIT_ROWS;
    bool reduces = node->rows < rows * USELESS_SHARE;
    bool prefers_units = input.can_run_by_unit && reduces &&
                         (is_skewed || (node->rows < FEW_GROUPS && rows > UNIT_ROWS));
    if (input.is_at_gateway || (is_together && !prefers_units))
        return aggregate_whole(distributor, input, node->rows, aggregate->keys,
                               &aggregate->aggregates);

    double hot_share = 1;
    ARRAY_FOR_EACH (key, &aggregate->keys)
        hot_share = fmin(hot_share, estimate_values(optimizer, key->expr).hot_share);
    if (reduces || hot_share * threads > 1 || !has_plain_keys(node) ||
        groups_suit_gateway(optimizer->context, node->rows, rows))
        return aggregate_in_two_phases(distributor, node, parent, input);
    input = repartition(distributor, input, &aggregate->keys, parent);
    return aggregate_whole(distributor, input, node->rows, aggregate->keys, &aggregate->aggregates);
}
