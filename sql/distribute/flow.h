/* sql/distribute/flow.h: turning a logical tree into stages, from the leaves up. A flow is the
 * unfinished top of a stage: operators are put on it until its rows must move, and an exchange then
 * ends the stage and starts a new flow. Everything lives in the optimizer's arena. */
#pragma once

#include "sql/optimize/estimate.h"
#include "sql/optimize/join_cost.h"

/* For each part of the key that places rows in fragments, the columns that hold it. */
struct partitioning {
    ARRAY_FIELDS(struct id_list);
};

struct flow {
    struct plan_node *node;
    bool is_volatile;
    bool is_broadcast;                /* The node reads a broadcast, so any stage can have it. */
    bool is_at_gateway;               /* Otherwise it is in fragments, and the rest applies. */
    struct partitioning partitioning; /* Empty if rows lie anywhere. */
    bool can_run_by_unit;
    bool reads_clusters; /* Other than replicated tables. */
    double whole_rows;   /* These two as in struct join_side. */
    double largest_share;
    bool is_pruned; /* These two as in struct stage. */
    struct id_list fragments;
};

struct distributor {
    struct optimizer *optimizer;
    struct arena *arena;
    struct plan *plan;
    struct flow *shared_flows; /* By the tree's number: a reader of all its columns. */
};

/* Makes the stages of the optimizer's query and its shared trees. */
MUST_CHECK int distribute(struct optimizer *optimizer, struct plan *plan, struct error *err);
/* Places one tree. parent may be NULL. */
MUST_CHECK int distribute_node(struct distributor *distributor, struct logical *node,
                               const struct logical *parent, struct flow *out, struct error *err);
/* join_nest.c: the same for a tree that a join graph starts at, whose joins it reorders. */
MUST_CHECK int distribute_join_nest(struct distributor *distributor, struct logical *root,
                                    struct flow *out, struct error *err);

struct plan_node *flow_new_node(struct distributor *distributor, enum plan_kind kind, double rows);
/* Puts a new node on top, with as many rows, and gives it. */
struct plan_node *flow_add(struct distributor *distributor, struct flow *flow, enum plan_kind kind);
void flow_project(struct distributor *distributor, struct flow *flow,
                  struct assignment_list projections);

/* All of it but what depends on the join's keys. */
struct join_side flow_as_join_side(const struct flow *flow, double width);

/* Each of these ends the stage, if it must, and gives the flow that reads it. */
struct flow flow_gather(struct distributor *distributor, struct flow flow);
struct flow flow_broadcast(struct distributor *distributor, struct flow flow);
struct flow flow_repartition(struct distributor *distributor, struct flow flow,
                             const struct expr_list *keys);
/* Ends the last stage. */
void flow_finish(struct distributor *distributor, struct flow flow);

/* Whether the expression's value is that part of the partitioning's key. */
bool partitioning_holds(const struct partitioning *partitioning, uint32_t part, struct expr *expr);
/* The same for the columns that the assignments copy, with or without the old ones. */
struct partitioning partitioning_rename(struct arena *arena,
                                        const struct partitioning *partitioning,
                                        const struct assignment_list *assignments, bool keeps_old);

/* scan.c: a plain scan, which needs no statistics. */
struct flow flow_of_scan(struct distributor *distributor, const struct logical *node);
/* index_scan.c: has the scan's flow skip rows by an index, if one pays. */
void flow_use_index(struct distributor *distributor, const struct logical *scan, struct flow *flow);

/* Each has its own file, and takes the flows of the node's children. */
struct flow distribute_scan(struct distributor *distributor, const struct logical *node);
struct flow distribute_join(struct distributor *distributor, const struct logical *node,
                            struct flow left, struct flow right);
struct flow distribute_window(struct distributor *distributor, const struct logical *node,
                              struct flow flow);
struct flow distribute_recursion(struct distributor *distributor, const struct logical *node,
                                 const struct flow terms[2]);
struct flow distribute_working_rows(struct distributor *distributor, const struct logical *node);
/* parent may be NULL. */
struct flow distribute_aggregate(struct distributor *distributor, const struct logical *node,
                                 const struct logical *parent, struct flow input);

/* outputs.c: gives each node just the outputs that are read, and numbers the nodes. Until
 * then a leaf or an append lists all it could make, and a receive's sources are column ids. */
void plan_choose_outputs(struct plan *plan, struct arena *arena);
/* All that the node could give, until then. */
struct id_list plan_node_columns(struct arena *arena, const struct plan_node *node);
