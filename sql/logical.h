/* sql/logical.h: a query as a tree of relational operators, before it is placed on modules.
 * The tree lives in the statement's arena. Every column is made by exactly one node, and a node
 * passes on its children's columns, except that an aggregate, an append and a recursion give only
 * their own. */
#pragma once

#include "engine/plan.h"
#include "sql/column_set.h"
#include "storage/catalog.h"

/* The statement's columns, by id. */
struct column_table {
    ARRAY(struct type) types;
    ARRAY(const char *) names;
};

uint32_t column_table_add(struct column_table *columns, struct arena *arena, const char *name,
                          struct type type);
/* A new column with the name and the type of another. */
uint32_t column_table_copy(struct column_table *columns, struct arena *arena, uint32_t column);
struct expr *column_table_expr(const struct column_table *columns, struct arena *arena,
                               uint32_t column);

enum logical_kind {
    LOGICAL_SCAN,
    LOGICAL_VALUES, /* One row of no columns stands for a SELECT without FROM. */
    LOGICAL_SERIES, /* Once, or for each row of its child if it has one. */
    LOGICAL_SYSTEM_VIEW,
    LOGICAL_SHARED, /* The rows of a tree that runs once, however often it is read. */
    LOGICAL_FILTER,
    LOGICAL_PROJECT,
    LOGICAL_JOIN,
    LOGICAL_AGGREGATE,
    LOGICAL_SORT,
    LOGICAL_LIMIT,
    LOGICAL_APPEND,
    LOGICAL_WINDOW,
    LOGICAL_RECURSION, /* These two as in struct plan_node. */
    LOGICAL_WORKING_ROWS,
};

struct shared_tree {
    struct logical *root; /* It reads no column from outside. */
    uint32_t recursion;   /* What tree_outer_recursion gives. If not 0, it runs for each reader. */
    /* The planner's notes. */
    bool is_unnested;
    uint32_t number, reader_count;
};

struct logical_join {
    enum join_kind kind; /* Up to JOIN_MARK, or JOIN_FULL. */
    struct expr_list conditions;
    uint32_t mark_column; /* These two as in struct plan_join. */
    struct expr *test;
    bool is_dependent; /* The right side may read the left side's columns. */
};

struct aggregate_list {
    ARRAY_FIELDS(struct aggregate);
};

struct logical_aggregate {
    struct assignment_list keys;
    struct aggregate_list aggregates;
    /* It has no keys, but its parent treats a missing row like the row for no input. */
    bool may_omit_empty;
    bool needs_order; /* It must see its rows in the order of the sort below. */
};

struct logical {
    enum logical_kind kind;
    ARRAY(struct logical *) children;
    /* What it makes, unless it is a projection, an aggregate or a join. A scan has one for each
     * of the table's columns. */
    struct id_list columns;
    /* The planner's notes. */
    double rows;              /* Estimated; 0 until it is. */
    struct column_set needed; /* By the nodes above; it may name columns of other nodes too. */
    union {
        struct {
            const struct table_def *table;
            struct expr_list filters;
            const struct catalog *indexes; /* Has their hidden tables; NULL to use none. */
        } scan;
        struct {
            uint32_t row_count;
            struct expr_list cells; /* Row by row. */
        } values;
        struct generator_list generators;
        struct plan_window window;
        struct plan_recursion recursion; /* Its columns are the node's. */
        uint32_t working_rows;           /* The recursion's number. */
        const struct system_view *system_view;
        struct {
            struct shared_tree *tree;
            struct id_list sources; /* The tree's column behind each of ours. */
        } shared;
        struct expr_list filters;
        struct assignment_list projections;
        struct logical_join join;
        struct logical_aggregate aggregate;
        struct order_list sort_keys;
        struct {
            struct expr *offset, *count; /* Of type bigint, and reading no column; or NULL. */
        } limit;
        ARRAY(struct id_list) append_sources; /* For each child, the column behind each of ours. */
    };
};

enum subquery_kind {
    SUBQUERY_SCALAR,
    SUBQUERY_EXISTS,
    SUBQUERY_ANY,
    SUBQUERY_ONCE, /* No tree: a volatile value that several expressions must agree on. */
};

/* What an EXPR_SUBQUERY points at. The tree may read the columns of the queries around it. */
struct subquery {
    enum subquery_kind kind;
    struct logical *root;
    struct expr *value; /* A scalar one's result, or the test that ANY applies to each row. */
    /* The planner's: what stands for it once it is a join, and the join if it has a guard. */
    struct expr *result;
    struct logical *guarded_join;
};

/* A whole query. If its root is a sort, perhaps under projections and limits, rows are in order. */
struct logical_query {
    struct logical *root;
    struct id_list results; /* A column may stand twice. */
    struct column_table *columns;
};

/* A node with its other fields zero. child may be NULL. */
struct logical *logical_new(struct arena *arena, enum logical_kind kind, struct logical *child);
/* Each of these two gives child itself if the list is empty. */
struct logical *logical_filter(struct arena *arena, struct logical *child,
                               struct expr_list filters);
struct logical *logical_project(struct arena *arena, struct logical *child,
                                struct assignment_list projections);
struct logical *logical_join(struct arena *arena, enum join_kind kind, struct logical *left,
                             struct logical *right, struct expr_list conditions);
/* Reads the table into new columns. */
struct logical *logical_scan(struct arena *arena, struct column_table *columns,
                             const struct table_def *table);
/* One row of no columns. */
struct logical *logical_one_row(struct arena *arena);
bool logical_is_one_row(const struct logical *node);

/* child may be NULL. */
struct logical *logical_series(struct arena *arena, struct logical *child,
                               struct generator_list generators);
struct logical *logical_window(struct arena *arena, struct logical *child,
                               struct plan_window window);
/* Adds a window with one call that has no argument, whose bigint is *out. */
struct logical *logical_rank(struct arena *arena, struct column_table *columns,
                             struct logical *child, struct plan_window window,
                             enum window_kind kind, struct expr **out);
/* The order that the tree's rows are in, by the sort at its top. Empty if there is none. */
struct order_list logical_order(const struct logical *node);
/* What a limit node keeps, but for each partition, and with bounds that may read columns. */
struct logical *logical_limit_each(struct arena *arena, struct column_table *columns,
                                   const struct logical *limit, struct id_list partition,
                                   bool keeps_ties);

/* Groups by the columns, and gives the new column for each in *out. */
struct logical *logical_distinct(struct arena *arena, struct column_table *columns,
                                 struct logical *child, const struct id_list *keys,
                                 struct id_list *out);
/* Reads the tree's columns that sources names into new columns. */
struct logical *logical_read_shared(struct arena *arena, struct column_table *columns,
                                    struct shared_tree *tree, const struct id_list *sources);

/* Splits aggregates into two steps: upper combines any number of groups of lower. If upper may see
 * no row, or only NULLs, pass fixes, for a projection above it that turns NULL counts into 0. */
void aggregates_split(struct arena *arena, struct column_table *columns,
                      const struct aggregate_list *whole, struct aggregate_list *lower,
                      struct aggregate_list *upper, struct assignment_list *fixes);

/* Adds the terms of a conjunction, or else the expression itself. */
void conjuncts_add(struct arena *arena, struct expr_list *list, struct expr *expr);
