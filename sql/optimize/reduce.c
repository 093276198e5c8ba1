/* An aggregate that is joined by a key makes groups for nothing if a small relation of the same
 * nest has few of the key's values. That relation then runs once, and a semi join with it sifts the
 * aggregate's input. Most correlated aggregates come to this. */
#include "sql/optimize/estimate.h"
#include "sql/optimize/join_cost.h"
#include "sql/optimize/join_graph.h"

#define MOST_KEPT_SHARE 0.25
#define LEAST_INPUT_ROWS 50000
#define INPUT_ROWS_PER_SIEVE_ROW 50

/* A column that every row of the nest's result has a value of. */
struct sieve {
    const struct join_relation *relation;
    uint32_t column;
};

/* The aggregate below the node whose key the column is, with the key's input in *column. */
static struct logical *aggregate_keyed_by(struct logical *node, uint32_t *column) {
    while (node->kind == LOGICAL_FILTER || node->kind == LOGICAL_PROJECT ||
           node->kind == LOGICAL_AGGREGATE) {
        const struct expr *source = node->kind == LOGICAL_FILTER ? NULL
                                    : node->kind == LOGICAL_PROJECT
                                        ? assignments_find(&node->projections, *column)
                                        : assignments_find(&node->aggregate.keys, *column);
        if (source ? source->kind != EXPR_COLUMN : node->kind == LOGICAL_AGGREGATE)
            return NULL;
        *column = source ? source->column : *column;
        if (node->kind == LOGICAL_AGGREGATE)
            return node->aggregate.needs_order ? NULL : node;
        node = logical_left(node);
    }
    return NULL;
}

static void keep_smaller(struct sieve *best, const struct join_relation *relation,
                         uint32_t column) {
    if (!best->relation || (*relation->slot)->rows < (*best->relation->slot)->rows)
        *best = (struct sieve){relation, column};
}

static struct sieve smallest_sieve(const struct join_graph *graph, int class,
                                   const struct join_relation *sifted) {
    struct sieve best = {0};
    ARRAY_FOR_EACH (member, &graph->classes.items[class].members)
        if (&graph->relations.items[member->relation] != sifted)
            keep_smaller(&best, &graph->relations.items[member->relation], member->column);
    ARRAY_FOR_EACH (relation, &graph->relations) {
        if (relation == sifted || !relation->attachment || relation->attachment->kind != JOIN_SEMI)
            continue;
        ARRAY_FOR_EACH (condition, &relation->attachment->conditions) {
            uint32_t own, other;
            if (attachment_equates(relation, *condition, &own, &other) &&
                join_graph_class_of(graph, other) == class)
                keep_smaller(&best, relation, own);
        }
    }
    return best;
}

/* Makes the tree in the slot a shared one, and gives a second reader of its column. */
static struct logical *share(struct optimizer *optimizer, struct logical **slot, uint32_t column) {
    struct arena *arena = optimizer->arena;
    if ((*slot)->kind != LOGICAL_SHARED) {
        struct logical *reader = logical_new(arena, LOGICAL_SHARED, NULL);
        reader->shared.tree = ARENA_NEW(arena, struct shared_tree);
        *reader->shared.tree = (struct shared_tree){.root = *slot, .is_unnested = true};
        reader->columns = column_set_list(arena, logical_columns(arena, *slot));
        reader->shared.sources = reader->columns;
        reader->rows = (*slot)->rows;
        *slot = reader;
    }
    struct id_list source = {0};
    ARRAY_PUSH(arena, &source,
               (*slot)->shared.sources.items[id_list_find(&(*slot)->columns, column)]);
    return logical_read_shared(arena, optimizer->columns, (*slot)->shared.tree, &source);
}

static bool try_sifting(struct optimizer *optimizer, const struct join_graph *graph,
                        const struct join_relation *relation, uint32_t column, int class) {
    struct arena *arena = optimizer->arena;
    struct logical *aggregate = class >= 0 ? aggregate_keyed_by(*relation->slot, &column) : NULL;
    if (!aggregate || logical_left(aggregate)->rows < LEAST_INPUT_ROWS)
        return false;
    struct sieve sieve = smallest_sieve(graph, class, relation);
    struct expr *key = optimizer_column(optimizer, column);
    double most_rows = estimate_values(optimizer, key).distinct * MOST_KEPT_SHARE;
    double affordable_rows =
        MAX(MAX_BROADCAST_SHARED_ROWS, logical_left(aggregate)->rows / INPUT_ROWS_PER_SIEVE_ROW);
    if (!sieve.relation || (*sieve.relation->slot)->rows > MIN(most_rows, affordable_rows))
        return false;
    struct logical *reader = share(optimizer, sieve.relation->slot, sieve.column);
    struct expr *is_wanted = expr_compare(arena, COMPARE_EQUAL, key,
                                          optimizer_column(optimizer, reader->columns.items[0]));
    aggregate->children.items[0] = logical_join(arena, JOIN_SEMI, logical_left(aggregate), reader,
                                                expr_list_of(arena, is_wanted, NULL));
    return true;
}

static void sift_relation(struct optimizer *optimizer, const struct join_graph *graph,
                          uint32_t number) {
    const struct join_relation *relation = &graph->relations.items[number];
    for (uint32_t i = 0; relation->attachment && i < relation->attachment->conditions.count; i++) {
        uint32_t own, other;
        if (attachment_equates(relation, relation->attachment->conditions.items[i], &own, &other) &&
            try_sifting(optimizer, graph, relation, own, join_graph_class_of(graph, other)))
            return;
    }
    for (uint32_t i = 0; i < graph->classes.count; i++)
        ARRAY_FOR_EACH (member, &graph->classes.items[i].members)
            if (member->relation == number &&
                try_sifting(optimizer, graph, relation, member->column, (int)i))
                return;
}

struct logical *reduce_aggregates(struct optimizer *optimizer, struct logical *node) {
    if (!join_graph_starts_at(optimizer->arena, node)) {
        ARRAY_FOR_EACH (child, &node->children)
            reduce_aggregates(optimizer, *child);
        return node;
    }
    struct join_graph graph = join_graph_of(optimizer, node);
    for (uint32_t i = 0; i < graph.relations.count; i++)
        sift_relation(optimizer, &graph, i);
    ARRAY_FOR_EACH (relation, &graph.relations)
        reduce_aggregates(optimizer, *relation->slot);
    return node;
}
