/* If one relation under an aggregate supplies all that it adds up, and has many rows for each value
 * of the columns that the joins and the keys read, it is aggregated before it is joined. */
#include "sql/optimize/estimate.h"
#include "sql/optimize/join_graph.h"

#define LEAST_ROWS_PER_GROUP 4
/* A join that drops more than the rest of this share is the better way to have fewer rows. */
#define LEAST_JOINED_SHARE 0.5
/* With less to join it to, the join costs no more than the early aggregate would. */
#define LEAST_OTHER_ROWS 30000

/* The relations that the aggregates read, or all if one cannot be done in two steps. */
static relation_set suppliers(const struct join_graph *graph, const struct logical *node,
                              struct column_set given) {
    relation_set set = 0;
    ARRAY_FOR_EACH (aggregate, &node->aggregate.aggregates) {
        const struct expr *argument = aggregate->argument;
        if (aggregate->kind == AGGREGATE_ANY)
            continue;
        if (aggregate->kind > AGGREGATE_ANY ||
            (argument && (expr_is_volatile(argument) || !expr_reads_only(argument, given))))
            return join_graph_all(graph);
        set |= argument ? join_graph_readers(graph, argument) : 0;
    }
    return set;
}

/* Unmatched rows of a left join must add nothing, as they do for a column. And rows that a join
 * would drop must not raise an error. */
static bool arguments_suit(const struct logical *node, const struct join_relation *relation) {
    ARRAY_FOR_EACH (aggregate, &node->aggregate.aggregates) {
        const struct expr *argument = aggregate->argument;
        if (aggregate->kind != AGGREGATE_ANY &&
            (relation->attachment ? !argument || argument->kind != EXPR_COLUMN
                                  : argument && expr_may_fail(argument)))
            return false;
    }
    return !relation->attachment || relation->attachment->kind == JOIN_LEFT;
}

static void add_columns_read(struct arena *arena, struct logical *node,
                             const struct logical *skipped, struct column_set *read) {
    if (node == skipped)
        return;
    struct slot_list slots = logical_slots(arena, node);
    ARRAY_FOR_EACH (slot, &slots)
        expr_add_columns(arena, **slot, read);
    ARRAY_FOR_EACH (child, &node->children)
        add_columns_read(arena, *child, skipped, read);
}

/* The relation's columns that something other than the sums reads. */
static struct id_list early_keys(struct arena *arena, struct logical *node,
                                 const struct join_relation *relation) {
    struct column_set read = {0};
    add_columns_read(arena, logical_left(node), *relation->slot, &read);
    ARRAY_FOR_EACH (key, &node->aggregate.keys)
        expr_add_columns(arena, key->expr, &read);
    ARRAY_FOR_EACH (aggregate, &node->aggregate.aggregates)
        if (aggregate->kind == AGGREGATE_ANY)
            expr_add_columns(arena, aggregate->argument, &read);
    return column_set_list(arena, column_set_intersection(arena, read, relation->columns));
}

static bool is_worthwhile(const struct join_graph *graph, const struct join_relation *relation,
                          double groups) {
    double rows = (*relation->slot)->rows, other_rows = 0;
    ARRAY_FOR_EACH (other, &graph->relations)
        other_rows += other == relation ? 0 : (*other->slot)->rows;
    return groups * LEAST_ROWS_PER_GROUP < rows && other_rows > LEAST_OTHER_ROWS &&
           join_graph_rows(graph, join_graph_all(graph)) > rows * LEAST_JOINED_SHARE;
}

static struct logical *split(struct optimizer *optimizer, struct logical *node,
                             const struct join_relation *relation, struct logical *early,
                             const struct assignment_list *renames) {
    struct arena *arena = optimizer->arena;
    struct aggregate_list summed = {0}, upper = {0};
    struct assignment_list fixes = {0};
    ARRAY_FOR_EACH (aggregate, &node->aggregate.aggregates)
        ARRAY_PUSH(arena, aggregate->kind == AGGREGATE_ANY ? &upper : &summed, *aggregate);
    aggregates_split(arena, optimizer->columns, &summed, &early->aggregate.aggregates, &upper,
                     &fixes);
    node->aggregate.aggregates = upper;
    *relation->slot = logical_project(arena, early, *renames);
    return logical_project(arena, node, fixes);
}

static struct logical *try_early(struct optimizer *optimizer, struct logical *node) {
    struct arena *arena = optimizer->arena;
    struct join_graph graph = join_graph_of(optimizer, logical_left(node));
    struct column_set given = {0};
    ARRAY_FOR_EACH (relation, &graph.relations)
        column_set_add_all(arena, &given, relation->columns);
    relation_set set = suppliers(&graph, node, given);
    if (__builtin_popcountll(set) != 1)
        return node;
    const struct join_relation *relation = &graph.relations.items[__builtin_ctzll(set)];
    if (!arguments_suit(node, relation))
        return node;

    struct logical *early = logical_new(arena, LOGICAL_AGGREGATE, *relation->slot);
    struct assignment_list renames = {0};
    struct id_list keys = early_keys(arena, node, relation);
    ARRAY_FOR_EACH (key, &keys) {
        if (!equal_means_same(optimizer->columns->types.items[*key].id))
            return node;
        uint32_t copy = column_table_copy(optimizer->columns, arena, *key);
        ARRAY_PUSH(arena, &early->aggregate.keys, {copy, optimizer_column(optimizer, *key)});
        ARRAY_PUSH(arena, &renames, {*key, optimizer_column(optimizer, copy)});
    }
    double groups = estimate_groups(optimizer, &early->aggregate.keys, (*relation->slot)->rows);
    return keys.count > 0 && is_worthwhile(&graph, relation, groups)
               ? split(optimizer, node, relation, early, &renames)
               : node;
}

struct logical *aggregate_early(struct optimizer *optimizer, struct logical *node) {
    ARRAY_FOR_EACH (child, &node->children)
        *child = aggregate_early(optimizer, *child);
    bool is_candidate = node->kind == LOGICAL_AGGREGATE && !node->aggregate.needs_order &&
                        !node_is_volatile(optimizer->arena, node) &&
                        join_graph_starts_at(optimizer->arena, logical_left(node));
    return is_candidate ? try_early(optimizer, node) : node;
}
