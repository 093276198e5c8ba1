/* sql/distribute/join_search.h: the cheapest order in which to join a graph's relations, given
 * where their rows lie. Small graphs are searched whole, and large ones greedily. */
#pragma once

#include "sql/distribute/flow.h"
#include "sql/optimize/join_graph.h"

struct join_tree {
    relation_set relations, neighbours;
    const struct join_tree *sides[2]; /* NULL for one relation. An attached one is on the right. */
    struct join_side side;
    uint64_t placing_classes; /* The classes whose values put its rows in fragments, or none. */
    double cost;
};

/* flows has one for each relation, and needed is what the graph must give. */
const struct join_tree *join_search(struct optimizer *optimizer, const struct join_graph *graph,
                                    const struct flow *flows, struct column_set needed);
