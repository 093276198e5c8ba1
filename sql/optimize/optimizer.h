/* sql/optimize/optimizer.h: the passes that rewrite a logical tree, in the order in which they run.
 * A pass takes the root of one tree and gives the new root. Everything lives in the arena. */
#pragma once

#include "sql/exprs.h"
#include "sql/planner.h"
#include "sql/walk.h"

/* What is known of a column's values, before the joins and filters on other columns above it. */
struct column_estimate {
    double distinct;
    double source_rows;      /* Of the table or the aggregate that it comes from. */
    double hot_share;        /* Of the rows, that its most common value has. */
    struct id_list hot_keys; /* The tags of the values that many rows have. */
};

struct known_table {
    const struct table_def *table;
    struct table_statistics *statistics;
};

struct shared_list {
    ARRAY_FIELDS(struct shared_tree *);
};

struct optimizer {
    const struct planner_context *context;
    struct arena *arena;
    struct column_table *columns;
    const struct value *parameters;
    struct logical *root;
    struct id_list results;
    struct shared_list shared; /* Each follows those that it reads. */
    ARRAY(struct known_table) tables;
    ARRAY(struct column_estimate) estimates; /* Indexed by column id. */
    bool has_failed;
    struct error failure;
};

/* Runs every pass on the query and its shared trees. */
MUST_CHECK int optimize(struct optimizer *optimizer, struct error *err);
/* Lets go of the statistics. */
void optimizer_release(struct optimizer *optimizer);

/* For a pass that can take long: whether the statement is interrupted or out of memory. Once it is,
 * the pass may leave its work undone, since planning will fail. */
bool optimizer_gives_up(struct optimizer *optimizer);

static inline struct expr *optimizer_column(struct optimizer *optimizer, uint32_t column) {
    return column_table_expr(optimizer->columns, optimizer->arena, column);
}

/* unnest.c: turns every subquery into a join, which may be dependent. */
struct logical *unnest_subqueries(struct optimizer *optimizer, struct logical *node);

/* simplify.c: fills in parameters, folds constants and puts conditions in a normal form. */
struct expr *simplify(struct optimizer *optimizer, struct expr *expr);
struct logical *simplify_tree(struct optimizer *optimizer, struct logical *node);

/* pushdown.c: moves each filter as low as it can go, and weakens the joins that it can. */
struct logical *push_filters(struct optimizer *optimizer, struct logical *node);
/* The same, with more filters from above. */
struct logical *push_down(struct optimizer *optimizer, struct logical *node,
                          struct expr_list filters);

/* decorrelate.c: removes the dependence of the outermost dependent joins, and sets *has_changed if
 * there were any. Those inside them may be left for the next call. */
MUST_CHECK int decorrelate(struct optimizer *optimizer, struct logical **node, bool *has_changed,
                           struct error *err);

/* transitive.c: carries comparisons with constants across the equalities of joins. */
struct logical *spread_constants(struct optimizer *optimizer, struct logical *node);

/* group_keys.c: drops the group keys that others determine, and counts rows where it may. */
struct logical *simplify_aggregates(struct optimizer *optimizer, struct logical *node);

/* prune.c: drops what no node reads, in all trees, and notes what each node must give. */
void prune_columns(struct optimizer *optimizer);

/* reduce.c: spares an aggregate the groups that a join above would drop. */
struct logical *reduce_aggregates(struct optimizer *optimizer, struct logical *node);

/* early_aggregate.c: aggregates below a join where that saves moving rows. */
struct logical *aggregate_early(struct optimizer *optimizer, struct logical *node);

/* nulls.c */

/* Whether the condition cannot be true when all the columns are NULL. */
bool rejects_nulls(const struct expr *condition, struct column_set columns);
/* For the rows of the node. False if that is not known. */
bool is_never_null(const struct logical *node, const struct expr *expr);
