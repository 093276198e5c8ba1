/* sql/optimize/join_graph.h: a nest of joins, taken apart into what may be put together in any
 * order.
 *
 * The right side of a left, semi, anti or mark join is a relation too, but an attached one: it
 * joins only by itself, on its own conditions, to rows that have the relations those read. */
#pragma once

#include "sql/optimize/optimizer.h"

#define MAX_RELATIONS 64
#define MAX_CLASSES 64

typedef uint64_t relation_set;

struct join_relation {
    struct logical **slot;
    struct column_set columns;       /* What it adds to the rows that it joins. */
    struct logical_join *attachment; /* NULL if it is inner-joined. */
    relation_set needs;              /* What the attachment reads of the others. */
    double log_rows;                 /* If attached, for each row that it joins. */
};

struct class_member {
    uint32_t relation, column;
    double log_distinct;
};

/* Columns of inner-joined relations that must all be equal. */
struct column_class {
    ARRAY(struct class_member) members;
    relation_set relations;
};

struct predicate {
    struct expr *expr; /* NULL for a correction that only estimates use. */
    relation_set relations;
    double log_share;
};

struct join_graph {
    ARRAY(struct join_relation) relations; /* The first is inner-joined. */
    ARRAY(struct column_class) classes;
    ARRAY(struct predicate) predicates;
    ARRAY(struct logical *) projections; /* Lifted from between the joins, the highest first. */
};

/* Whether a graph can start at the node. */
bool join_graph_starts_at(struct arena *arena, struct logical *node);
/* Leaves the tree as it is, and estimates the relations. */
struct join_graph join_graph_of(struct optimizer *optimizer, struct logical *root);

double join_graph_rows(const struct join_graph *graph, relation_set set);
relation_set join_graph_readers(const struct join_graph *graph, const struct expr *expr);
/* The class that has the column, or -1. */
int join_graph_class_of(const struct join_graph *graph, uint32_t column);
/* If the condition of an attached relation equates one of its columns with another's, gives both.
 */
bool attachment_equates(const struct join_relation *relation, const struct expr *condition,
                        uint32_t *own, uint32_t *other);

static inline relation_set relation_bit(uint32_t relation) {
    return (relation_set)1 << relation;
}

static inline relation_set join_graph_all(const struct join_graph *graph) {
    ASSERT(graph->relations.count > 0);
    return ~(relation_set)0 >> (MAX_RELATIONS - graph->relations.count);
}

static inline bool relations_within(relation_set set, relation_set other) {
    return (set & ~other) == 0;
}
