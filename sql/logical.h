/* sql/logical.h: a query as a tree of relational operators, before it is placed on modules.
 * The tree lives in the statement's arena. Every column is made by exactly one node, and a node
 * passes on its children's columns, except that an aggregate and an append give only their own. */
#pragma once

#include "engine/plan.h"
#include "storage/catalog.h"

/* The statement's columns, by id. */
struct column_table {
    ARRAY(struct type) types;
    ARRAY(const char *) names;
};

uint32_t column_table_add(struct column_table *columns, struct arena *arena, const char *name,
                          struct type type);

enum logical_kind {
    LOGICAL_SCAN,
    LOGICAL_VALUES, /* One row of no columns stands for a SELECT without FROM. */
    LOGICAL_SERIES,
    LOGICAL_SYSTEM_VIEW,
    LOGICAL_SHARED, /* The rows of a tree that runs once, however often it is read. */
    LOGICAL_FILTER,
    LOGICAL_PROJECT,
    LOGICAL_JOIN,
    LOGICAL_AGGREGATE,
    LOGICAL_SORT,
    LOGICAL_LIMIT,
    LOGICAL_APPEND,
};

struct shared_tree {
    struct logical *root; /* It reads no column from outside. */
    const char *name;
    bool is_materialized; /* By the user's wish, so it is not merged into a single reader. */
};

struct logical_join {
    enum join_kind kind; /* Up to JOIN_MARK, or JOIN_FULL. */
    struct expr_list conditions;
    uint32_t mark_column; /* These two as in struct plan_join. */
    struct expr *test;
    bool is_dependent; /* The right side may read the left side's columns. */
};

struct order_list {
    ARRAY_FIELDS(struct order_key);
};

struct logical {
    enum logical_kind kind;
    ARRAY(struct logical *) children;
    /* What a leaf or an append makes. A scan has one for each of the table's columns. */
    struct id_list columns;
    union {
        struct {
            const struct table_def *table;
            struct expr_list filters;
        } scan;
        struct {
            uint32_t row_count;
            struct expr_list cells; /* Row by row. */
        } values;
        struct {
            struct expr *start, *stop, *step;
        } series;
        const struct system_view *system_view;
        struct {
            struct shared_tree *tree;
            struct id_list sources; /* The tree's column behind each of ours. */
        } shared;
        struct expr_list filters;
        struct assignment_list projections;
        struct logical_join join;
        struct {
            struct assignment_list keys;
            ARRAY(struct aggregate) aggregates;
        } aggregate;
        struct order_list sort_keys;
        struct {
            struct expr *offset, *count; /* Of type bigint, and reading no column; or NULL. */
        } limit;
        ARRAY(struct id_list) append_sources; /* For each child, the column behind each of ours. */
    };
};

enum subquery_kind { SUBQUERY_SCALAR, SUBQUERY_EXISTS, SUBQUERY_ANY };

/* What an EXPR_SUBQUERY points at. The tree may read the columns of the queries around it. */
struct subquery {
    enum subquery_kind kind;
    struct logical *root;
    struct expr *value; /* A scalar one's result, or the test that ANY applies to each row. */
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

/* Adds the terms of a conjunction, or else the expression itself. */
void conjuncts_add(struct arena *arena, struct expr_list *list, struct expr *expr);
