/* Drops the projections, aggregates and sorts that have no bearing on the result. */
#include "sql/optimize/optimizer.h"

struct pruning {
    struct arena *arena;
    struct column_set *shared_needs; /* By the tree's number. */
};

static void prune_assignments(struct assignment_list *list, struct column_set needed) {
    uint32_t kept = 0;
    ARRAY_FOR_EACH (assignment, list)
        if (column_set_has(needed, assignment->column))
            list->items[kept++] = *assignment;
    list->count = kept;
}

static void prune_aggregates(struct aggregate_list *list, struct column_set needed) {
    uint32_t kept = 0;
    ARRAY_FOR_EACH (aggregate, list)
        if (column_set_has(needed, aggregate->column))
            list->items[kept++] = *aggregate;
    list->count = kept;
}

static void prune_calls(struct logical *window) {
    uint32_t kept = 0;
    ARRAY_FOR_EACH (call, &window->window.calls) {
        if (!column_set_has(window->needed, call->column))
            continue;
        window->columns.items[kept] = call->column;
        window->window.calls.items[kept++] = *call;
    }
    window->columns.count = window->window.calls.count = kept;
}

static void add_needed_sources(struct arena *arena, const struct logical *node,
                               const struct id_list *sources, struct column_set *needed) {
    for (uint32_t i = 0; i < node->columns.count; i++)
        if (column_set_has(node->needed, node->columns.items[i]))
            column_set_add(arena, needed, sources->items[i]);
}

static bool passes_order_on(const struct logical *node) {
    return node->kind == LOGICAL_FILTER || node->kind == LOGICAL_PROJECT ||
           node->kind == LOGICAL_SERIES ||
           (node->kind == LOGICAL_JOIN &&
            (node->join.kind == JOIN_SINGLE || node->join.kind == JOIN_MARK));
}

static bool is_idle(struct logical *node, bool order_matters) {
    if (node->kind == LOGICAL_PROJECT)
        prune_assignments(&node->projections, node->needed);
    if (node->kind == LOGICAL_WINDOW)
        prune_calls(node);
    if (node->kind == LOGICAL_JOIN && node->join.kind == JOIN_MARK)
        return !column_set_has(node->needed, node->join.mark_column);
    return (node->kind == LOGICAL_PROJECT && node->projections.count == 0) ||
           (node->kind == LOGICAL_WINDOW && node->columns.count == 0) ||
           (node->kind == LOGICAL_SORT && !order_matters);
}

static bool needs_order(const struct logical *node) {
    return node->kind == LOGICAL_LIMIT ||
           (node->kind == LOGICAL_WINDOW && node->window.order.count == 0) ||
           (node->kind == LOGICAL_AGGREGATE && node->aggregate.needs_order);
}

static struct column_set needed_below(struct arena *arena, struct logical *node) {
    struct column_set below =
        node_hides_children(node) ? (struct column_set){0} : column_set_copy(arena, node->needed);
    struct slot_list slots = logical_slots(arena, node);
    ARRAY_FOR_EACH (slot, &slots)
        expr_add_columns(arena, **slot, &below);
    for (uint32_t i = 0; node->kind == LOGICAL_SORT && i < node->sort_keys.count; i++)
        column_set_add(arena, &below, node->sort_keys.items[i].column);
    for (uint32_t i = 0; node->kind == LOGICAL_APPEND && i < node->children.count; i++)
        add_needed_sources(arena, node, &node->append_sources.items[i], &below);
    for (uint32_t i = 0; node->kind == LOGICAL_RECURSION && i < 2; i++)
        column_set_add_list(arena, &below, &node->recursion.sources[i]);
    if (node->kind == LOGICAL_WINDOW) {
        struct id_list inputs = {0};
        window_add_inputs(&node->window, arena, &inputs);
        column_set_add_list(arena, &below, &inputs);
    }
    return below;
}

static struct logical *prune(struct pruning *pruning, struct logical *node,
                             struct column_set needed, bool order_matters) {
    struct arena *arena = pruning->arena;
    node->needed = needed;
    if (is_idle(node, order_matters))
        return prune(pruning, logical_left(node), needed, order_matters);
    if (node->kind == LOGICAL_SHARED)
        add_needed_sources(arena, node, &node->shared.sources,
                           &pruning->shared_needs[node->shared.tree->number]);
    if (node->kind == LOGICAL_AGGREGATE)
        prune_aggregates(&node->aggregate.aggregates, needed);
    if (node->children.count == 0)
        return node;

    struct column_set below = needed_below(arena, node);
    order_matters = needs_order(node) || (order_matters && passes_order_on(node));
    for (uint32_t i = 0; i < node->children.count; i++)
        node->children.items[i] =
            prune(pruning, node->children.items[i], below, order_matters && i == 0);
    return node;
}

void prune_columns(struct optimizer *optimizer) {
    struct arena *arena = optimizer->arena;
    struct pruning pruning = {arena,
                              ARENA_ARRAY(arena, struct column_set, optimizer->shared.count + 1)};
    struct column_set results = {0};
    column_set_add_list(arena, &results, &optimizer->results);
    optimizer->root = prune(&pruning, optimizer->root, results, true);
    for (uint32_t i = optimizer->shared.count; i-- > 0;) {
        struct shared_tree *tree = optimizer->shared.items[i];
        tree->root = prune(&pruning, tree->root, pruning.shared_needs[tree->number], false);
    }
}
