/* The walk over the logical tree, and the nodes that are simple to place. */
#include <math.h>

#include "engine/expr/effort.h"
#include "engine/expr/program.h"
#include "engine/expr/sequence_calls.h"
#include "sql/distribute/flow.h"
#include "sql/optimize/join_graph.h"

static struct flow leaf_at_gateway(struct distributor *distributor, const struct logical *node,
                                   enum plan_kind kind) {
    struct flow flow = {.node = flow_new_node(distributor, kind, node->rows),
                        .is_at_gateway = true};
    flow.node->outputs = node->columns;
    return flow;
}

static struct flow distribute_series(struct distributor *distributor, const struct logical *node,
                                     struct flow flow) {
    if (node->children.count == 0)
        flow = leaf_at_gateway(distributor, node, PLAN_SERIES);
    else
        flow_add(distributor, &flow, PLAN_SERIES)->estimated_rows = node->rows;
    flow.node->generators = node->generators;
    return flow;
}

static struct flow read_shared(struct distributor *distributor, const struct logical *node) {
    struct arena *arena = distributor->arena;
    struct flow flow = distributor->shared_flows[node->shared.tree->number];
    struct plan_node *receive = flow_new_node(distributor, PLAN_RECEIVE, node->rows);
    struct assignment_list renames = {0};
    receive->receive.stage = flow.node->receive.stage;
    receive->receive.sources = node->shared.sources;
    receive->outputs = node->columns;
    for (uint32_t i = 0; i < node->columns.count; i++)
        ARRAY_PUSH(arena, &renames,
                   {node->columns.items[i],
                    optimizer_column(distributor->optimizer, node->shared.sources.items[i])});
    flow.node = receive;
    flow.partitioning = partitioning_rename(arena, &flow.partitioning, &renames, false);
    return flow;
}

/* A shared tree that changes with each round of a recursion is placed anew for each reader. */
static int repeat_shared(struct distributor *distributor, const struct logical *node,
                         struct flow *out, struct error *err) {
    struct assignment_list renames = {0};
    PROPAGATE(distribute_node(distributor, node->shared.tree->root, NULL, out, err));
    for (uint32_t i = 0; i < node->columns.count; i++)
        if (column_set_has(node->needed, node->columns.items[i]) &&
            node->columns.items[i] != node->shared.sources.items[i])
            ARRAY_PUSH(distributor->arena, &renames,
                       {node->columns.items[i],
                        optimizer_column(distributor->optimizer, node->shared.sources.items[i])});
    flow_project(distributor, out, renames);
    return 0;
}

static void add_sort(struct distributor *distributor, struct flow *flow,
                     const struct order_list *keys, uint64_t limit) {
    struct plan_node *node = flow_add(distributor, flow, PLAN_SORT);
    node->estimated_rows = fmin(node->estimated_rows, (double)limit);
    node->sort.limit = limit;
    ARRAY_FOR_EACH (key, keys)
        ARRAY_PUSH(distributor->arena, &node->sort.keys, *key);
}

static void add_limit(struct distributor *distributor, struct flow *flow, uint64_t offset,
                      uint64_t count) {
    struct plan_node *node = flow_add(distributor, flow, PLAN_LIMIT);
    node->estimated_rows = fmin(node->estimated_rows, (double)count);
    node->limit.offset = offset;
    node->limit.count = count;
}

/* Leaves *out alone if there is no bound, or it is NULL. */
static int evaluate_bound(struct arena *arena, const struct expr *bound, const char *clause,
                          const char *sqlstate, uint64_t *out, struct error *err) {
    struct value value = NULL_VALUE;
    if (bound)
        PROPAGATE(expr_evaluate(bound, NULL, NULL, arena, &value, err));
    if (!value.is_null && value.integer < 0)
        return FAIL(err, sqlstate, "%s must not be negative", clause);
    if (!value.is_null)
        *out = (uint64_t)value.integer;
    return 0;
}

/* Each thread keeps all that the gateway might need, and only the gateway skips the offset. */
static int distribute_limit(struct distributor *distributor, struct logical *node, struct flow *out,
                            struct error *err) {
    uint64_t offset = 0, count = NO_LIMIT;
    PROPAGATE(evaluate_bound(distributor->arena, node->limit.offset, "OFFSET",
                             SQLSTATE_INVALID_OFFSET, &offset, err));
    PROPAGATE(evaluate_bound(distributor->arena, node->limit.count, "LIMIT", SQLSTATE_INVALID_LIMIT,
                             &count, err));
    uint64_t wanted = count == NO_LIMIT ? NO_LIMIT : offset + count;
    struct logical *child = logical_left(node);
    const struct order_list *order = child->kind == LOGICAL_SORT ? &child->sort_keys : NULL;
    PROPAGATE(distribute_node(distributor, order ? logical_left(child) : child, NULL, out, err));
    if (!out->is_at_gateway && wanted != NO_LIMIT) {
        if (order)
            add_sort(distributor, out, order, wanted);
        else
            add_limit(distributor, out, 0, wanted);
    }
    *out = flow_gather(distributor, *out);
    if (order)
        add_sort(distributor, out, order, wanted);
    if (!order || offset > 0)
        add_limit(distributor, out, offset, count);
    return 0;
}

static int distribute_append(struct distributor *distributor, struct logical *node,
                             struct flow *out, struct error *err) {
    struct flow *flows = ARENA_ARRAY(distributor->arena, struct flow, node->children.count);
    *out = (struct flow){.node = flow_new_node(distributor, PLAN_APPEND, node->rows)};
    out->node->outputs = node->columns;
    for (uint32_t i = 0; i < node->children.count; i++) {
        PROPAGATE(distribute_node(distributor, node->children.items[i], node, &flows[i], err));
        out->is_at_gateway |= flows[i].is_at_gateway;
    }
    for (uint32_t i = 0; i < node->children.count; i++) {
        struct flow flow = out->is_at_gateway ? flow_gather(distributor, flows[i]) : flows[i];
        ARRAY_PUSH(distributor->arena, &out->node->children, flow.node);
        ARRAY_PUSH(distributor->arena, &out->node->append_sources, node->append_sources.items[i]);
        out->reads_clusters |= flow.reads_clusters;
        out->is_volatile |= flow.is_volatile;
    }
    return 0;
}

/* For a node whose children have been placed. */
static struct flow place(struct distributor *distributor, const struct logical *node,
                         const struct logical *parent, const struct flow inputs[2]) {
    struct flow flow = inputs[0];
    ASSERT(flow.node || node->children.count == 0);
    switch (node->kind) {
    case LOGICAL_SCAN:
        return distribute_scan(distributor, node);
    case LOGICAL_VALUES:
        flow = leaf_at_gateway(distributor, node, PLAN_VALUES);
        flow.node->values.row_count = node->values.row_count;
        flow.node->values.cells = node->values.cells;
        return flow;
    case LOGICAL_SERIES:
        return distribute_series(distributor, node, flow);
    case LOGICAL_SYSTEM_VIEW:
        flow = leaf_at_gateway(distributor, node, PLAN_SYSTEM_VIEW);
        flow.node->system_view.view = node->system_view;
        return flow;
    case LOGICAL_SHARED:
        return read_shared(distributor, node);
    case LOGICAL_FILTER:
        flow_add(distributor, &flow, PLAN_FILTER)->filters = node->filters;
        flow.node->estimated_rows = node->rows;
        return flow;
    case LOGICAL_PROJECT:
        flow_project(distributor, &flow, node->projections);
        return flow;
    case LOGICAL_JOIN:
        return distribute_join(distributor, node, flow, inputs[1]);
    case LOGICAL_AGGREGATE:
        return distribute_aggregate(distributor, node, parent, flow);
    case LOGICAL_SORT:
        flow = flow_gather(distributor, flow);
        add_sort(distributor, &flow, &node->sort_keys, NO_LIMIT);
        return flow;
    case LOGICAL_WINDOW:
        return distribute_window(distributor, node, flow);
    case LOGICAL_RECURSION:
        return distribute_recursion(distributor, node, inputs);
    case LOGICAL_WORKING_ROWS:
        return distribute_working_rows(distributor, node);
    case LOGICAL_LIMIT:
    case LOGICAL_APPEND:
        break;
    }
    UNREACHABLE();
}

static bool needs_gateway(struct arena *arena, struct logical *node) {
    struct slot_list slots = logical_slots(arena, node);
    ARRAY_FOR_EACH (slot, &slots)
        if (expr_needs_gateway(**slot))
            return true;
    return false;
}

int distribute_node(struct distributor *distributor, struct logical *node,
                    const struct logical *parent, struct flow *out, struct error *err) {
    PROPAGATE(effort_spend(EFFORT_OF_CALL, err));
    PROPAGATE(arena_check(distributor->arena, err));
    if (join_graph_starts_at(distributor->arena, node))
        return distribute_join_nest(distributor, node, out, err);
    if (node->kind == LOGICAL_LIMIT)
        return distribute_limit(distributor, node, out, err);
    if (node->kind == LOGICAL_APPEND)
        return distribute_append(distributor, node, out, err);
    if (node->kind == LOGICAL_SHARED && node->shared.tree->recursion != 0)
        return repeat_shared(distributor, node, out, err);
    struct flow inputs[2] = {0};
    for (uint32_t i = 0; i < node->children.count; i++)
        PROPAGATE(distribute_node(distributor, node->children.items[i], node, &inputs[i], err));
    bool is_volatile = node_is_volatile(distributor->arena, node);
    for (uint32_t i = 0; is_volatile && i < node->children.count; i++)
        if (needs_gateway(distributor->arena, node))
            inputs[i] = flow_gather(distributor, inputs[i]);
    *out = place(distributor, node, parent, inputs);
    out->is_volatile |= is_volatile;
    return 0;
}

/* The keys by which to leave a large shared tree in fragments: its own, or its most varied column.
 */
static struct expr_list shared_keys(struct distributor *distributor, const struct logical *root,
                                    const struct flow *flow) {
    struct optimizer *optimizer = distributor->optimizer;
    struct arena *arena = distributor->arena;
    struct expr_list keys = {0};
    struct column_set given =
        column_set_intersection(arena, root->needed, logical_columns(arena, root));
    ARRAY_FOR_EACH (part, &flow->partitioning) {
        uint32_t position = 0;
        while (position < part->count && !column_set_has(given, part->items[position]))
            position++;
        if (position < part->count)
            ARRAY_PUSH(arena, &keys, optimizer_column(optimizer, part->items[position]));
    }
    if (keys.count > 0 && keys.count == flow->partitioning.count)
        return keys;
    struct id_list columns = column_set_list(arena, given);
    double most = optimizer->context->map->fragment_count;
    keys.count = 0;
    ARRAY_FOR_EACH (column, &columns) {
        if (estimate_of_column(optimizer, *column)->distinct > most) {
            most = estimate_of_column(optimizer, *column)->distinct;
            keys = expr_list_of(arena, optimizer_column(optimizer, *column), NULL);
        }
    }
    return keys;
}

static int distribute_shared(struct distributor *distributor, struct shared_tree *tree,
                             struct error *err) {
    struct flow flow;
    struct expr_list keys = {0};
    estimate_rows(distributor->optimizer, tree->root);
    tree->recursion = tree_outer_recursion(tree->root);
    if (tree->recursion != 0)
        return 0;
    PROPAGATE(distribute_node(distributor, tree->root, NULL, &flow, err));
    if (!flow.is_at_gateway && tree->root->rows > MAX_BROADCAST_SHARED_ROWS)
        keys = shared_keys(distributor, tree->root, &flow);
    flow.is_broadcast = false; /* Its readers name its own columns, so it needs its own stage. */
    distributor->shared_flows[tree->number] = keys.count > 0
                                                  ? flow_repartition(distributor, flow, &keys)
                                                  : flow_broadcast(distributor, flow);
    return 0;
}

int distribute(struct optimizer *optimizer, struct plan *plan, struct error *err) {
    struct arena *arena = optimizer->arena;
    struct distributor distributor = {optimizer, arena, plan,
                                      ARENA_ARRAY(arena, struct flow, optimizer->shared.count + 1)};
    ARRAY_FOR_EACH (tree, &optimizer->shared)
        PROPAGATE(distribute_shared(&distributor, *tree, err));
    struct flow flow;
    estimate_rows(optimizer, optimizer->root);
    PROPAGATE(distribute_node(&distributor, optimizer->root, NULL, &flow, err));
    flow_finish(&distributor, flow);
    return 0;
}
