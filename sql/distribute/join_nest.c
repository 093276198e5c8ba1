/* Puts a graph's relations together again, in the order that the search found. */
#include "sql/distribute/join_search.h"

struct assembly {
    struct distributor *distributor;
    struct arena *arena;
    const struct join_graph *graph;
    const struct flow *flows;
};

struct placed {
    struct logical *node;
    struct flow flow;
};

/* Once joined, a side's members are all equal. One that is needed anyway keeps rows narrow, and
 * else that of the largest relation lets a join's filter reach the largest scan. */
static uint32_t spokesman(const struct join_graph *graph, const struct column_class *class,
                          relation_set side, struct column_set needed) {
    const struct class_member *best = NULL;
    ARRAY_FOR_EACH (member, &class->members) {
        if (!(side & relation_bit(member->relation)))
            continue;
        if (column_set_has(needed, member->column))
            return member->column;
        if (!best || graph->relations.items[member->relation].log_rows >
                         graph->relations.items[best->relation].log_rows)
            best = member;
    }
    ASSERT(best);
    return best->column;
}

static void add_equality(struct assembly *assembly, uint32_t left, uint32_t right,
                         struct expr_list *conditions) {
    struct optimizer *optimizer = assembly->distributor->optimizer;
    ARRAY_PUSH(assembly->arena, conditions,
               expr_compare(assembly->arena, COMPARE_EQUAL, optimizer_column(optimizer, left),
                            optimizer_column(optimizer, right)));
}

static void add_class_equalities(struct assembly *assembly, const struct column_class *class,
                                 const relation_set sides[2], struct column_set needed,
                                 struct expr_list *conditions) {
    if (!(class->relations & sides[0]) || !(class->relations & sides[1]))
        return;
    uint32_t spokesmen[] = {spokesman(assembly->graph, class, sides[0], needed),
                            spokesman(assembly->graph, class, sides[1], needed)};
    add_equality(assembly, spokesmen[0], spokesmen[1], conditions);
    /* The members of a relation that has met no other of the class have not been compared yet. */
    for (uint32_t side = 0; side < 2; side++)
        ARRAY_FOR_EACH (member, &class->members)
            if ((class->relations & sides[side]) == relation_bit(member->relation) &&
                member->column != spokesmen[side])
                add_equality(assembly, member->column, spokesmen[!side], conditions);
}

static bool can_test(const struct join_graph *graph, const struct join_tree *tree,
                     const struct predicate *predicate) {
    return tree && relations_within(predicate->relations, tree->relations) &&
           (tree->sides[0] || !graph->relations.items[__builtin_ctzll(tree->relations)].attachment);
}

/* Those that the tree's rows can be tested for, and its sides' could not. */
static struct expr_list new_predicates(struct assembly *assembly, const struct join_tree *tree) {
    const struct join_graph *graph = assembly->graph;
    struct expr_list list = {0};
    ARRAY_FOR_EACH (predicate, &graph->predicates)
        if (predicate->expr && can_test(graph, tree, predicate) &&
            !can_test(graph, tree->sides[0], predicate) &&
            !can_test(graph, tree->sides[1], predicate))
            ARRAY_PUSH(assembly->arena, &list, predicate->expr);
    return list;
}

static void add_filters(struct assembly *assembly, struct flow *flow, struct expr_list filters) {
    if (filters.count > 0)
        flow_add(assembly->distributor, flow, PLAN_FILTER)->filters = filters;
}

static struct placed assemble(struct assembly *assembly, const struct join_tree *tree,
                              struct column_set needed) {
    struct arena *arena = assembly->arena;
    const struct join_graph *graph = assembly->graph;
    struct expr_list predicates = new_predicates(assembly, tree);
    if (!tree->sides[0]) {
        int number = __builtin_ctzll(tree->relations);
        struct placed leaf = {*graph->relations.items[number].slot, assembly->flows[number]};
        add_filters(assembly, &leaf.flow, predicates);
        return leaf;
    }

    const struct join_tree *right = tree->sides[1];
    const struct logical_join *attachment =
        right->sides[0] ? NULL
                        : graph->relations.items[__builtin_ctzll(right->relations)].attachment;
    struct logical *node = logical_new(arena, LOGICAL_JOIN, NULL);
    node->join = attachment ? *attachment : (struct logical_join){.conditions = predicates};
    node->rows = tree->side.rows;
    node->needed = needed;
    relation_set sides[] = {tree->sides[0]->relations, right->relations};
    ARRAY_FOR_EACH (class, &graph->classes)
        add_class_equalities(assembly, class, sides, needed, &node->join.conditions);

    struct column_set below = column_set_copy(arena, needed);
    struct slot_list slots = logical_slots(arena, node);
    ARRAY_FOR_EACH (slot, &slots)
        expr_add_columns(arena, **slot, &below);
    ARRAY_FOR_EACH (predicate, &predicates)
        expr_add_columns(arena, *predicate, &below);
    struct placed children[2];
    for (uint32_t side = 0; side < 2; side++) {
        children[side] = assemble(assembly, tree->sides[side], below);
        ARRAY_PUSH(arena, &node->children, children[side].node);
    }
    struct flow flow =
        distribute_join(assembly->distributor, node, children[0].flow, children[1].flow);
    if (attachment)
        add_filters(assembly, &flow, predicates);
    return (struct placed){node, flow};
}

int distribute_join_nest(struct distributor *distributor, struct logical *root, struct flow *out,
                         struct error *err) {
    struct arena *arena = distributor->arena;
    struct join_graph graph = join_graph_of(distributor->optimizer, root);
    struct flow *flows = ARENA_ARRAY(arena, struct flow, graph.relations.count);
    for (uint32_t i = 0; i < graph.relations.count; i++)
        PROPAGATE(
            distribute_node(distributor, *graph.relations.items[i].slot, NULL, &flows[i], err));

    struct column_set needed = column_set_copy(arena, root->needed);
    ARRAY_FOR_EACH (node, &graph.projections)
        ARRAY_FOR_EACH (projection, &(*node)->projections)
            expr_add_columns(arena, projection->expr, &needed);
    struct assembly assembly = {distributor, arena, &graph, flows};
    *out = assemble(&assembly, join_search(distributor->optimizer, &graph, flows, needed), needed)
               .flow;
    for (uint32_t i = graph.projections.count; i-- > 0;)
        flow_project(distributor, out, graph.projections.items[i]->projections);
    return 0;
}
