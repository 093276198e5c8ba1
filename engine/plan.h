/* engine/plan.h: a distributed physical plan. It carries all that an executor needs.
 *
 * A plan is a list of stages, each a tree of operators whose rows go to an exchange. A stage reads
 * only earlier stages, and any number of later ones may read it. The last one runs at the gateway
 * and gives the result. Columns have ids that are unique in the plan.
 *
 * A stage that is not at the gateway runs as tasks, on the compute threads of every module. In a
 * task, a scan or a repartitioned input gives only the rows of the task's fragment. The driver is
 * the leaf at the end of the stage's first children: when tasks are units, it gives just one
 * unit. The build side of a join is built for each fragment if it has a leaf that is read by
 * fragment, and otherwise once per module, to be shared by its threads. */
#pragma once

#include "engine/expr/expr.h"

enum plan_kind {
    PLAN_SCAN,
    PLAN_RECEIVE,     /* The rows of an earlier stage. */
    PLAN_VALUES,      /* Rows of expressions that read no column. */
    PLAN_SERIES,      /* Generators in step: once, or for each row of its child if it has one. */
    PLAN_SYSTEM_VIEW, /* At the gateway only. */
    PLAN_FILTER,
    PLAN_PROJECT,
    PLAN_JOIN, /* Its children are the probe side and the build side. */
    PLAN_AGGREGATE,
    PLAN_SORT,
    PLAN_LIMIT,
    PLAN_WINDOW,       /* Its input is whole partitions. */
    PLAN_RECURSION,    /* At the gateway only. Its children are the first term and the step. */
    PLAN_WORKING_ROWS, /* Under a recursion's step: the rows of the round before. */
    PLAN_APPEND,       /* UNION ALL. Not under tasks that are units. */
};

/* Left is the probe side. Those from JOIN_RIGHT on give rows of the build side once all probing is
 * done, so the build side must belong to the task: not shared, and not under units. */
enum join_kind {
    JOIN_INNER,
    JOIN_LEFT,
    JOIN_SINGLE, /* LEFT, but a second match is an error: a scalar subquery. */
    JOIN_SEMI,
    JOIN_ANTI,
    JOIN_MARK, /* Every probe row, with a boolean: EXISTS, IN or ANY as a value. */
    JOIN_RIGHT,
    JOIN_FULL,
    JOIN_RIGHT_SEMI,
    JOIN_RIGHT_ANTI,
};

struct join_key {
    struct expr *probe, *build; /* Of one type id, or both integers. */
    bool nulls_match;
};

/* Others, such as avg, DISTINCT and FILTER, are written in terms of these. */
enum aggregate_kind {
    AGGREGATE_COUNT, /* Of rows, if it has no argument. */
    AGGREGATE_SUM,   /* In the type of its column, which may be wider than the argument's. */
    AGGREGATE_MIN,
    AGGREGATE_MAX,
    AGGREGATE_ANY, /* The value in the group's first row, for what the keys determine. */
    /* These take and give a bytea: see engine/operators/merge.h. */
    AGGREGATE_CONCAT,
    AGGREGATE_MOMENTS,
    AGGREGATE_BITS,
    AGGREGATE_KIND_COUNT,
};

struct aggregate {
    enum aggregate_kind kind;
    struct expr *argument;
    uint32_t column;
};

/* A column and how it is computed. */
struct assignment {
    uint32_t column;
    struct expr *expr;
};

struct assignment_list {
    ARRAY_FIELDS(struct assignment);
};

struct order_key {
    uint32_t column;
    bool descending, nulls_first;
};

struct order_list {
    ARRAY_FIELDS(struct order_key);
};

enum generator_kind {
    GENERATOR_RANGE,    /* Its arguments are the start, the stop, the step and any time zone. */
    GENERATOR_ARRAY,    /* The elements of its argument. */
    GENERATOR_ONE,      /* Its argument. */
    GENERATOR_ORDINALS, /* 1, 2 and so on, for as long as another has values. */
};

struct generator {
    enum generator_kind kind;
    uint32_t column;
    struct expr_list arguments; /* They may read the child's columns. */
};

struct generator_list {
    ARRAY_FIELDS(struct generator);
};

enum window_kind {
    WINDOW_ROW_NUMBER,
    WINDOW_RANK,
    WINDOW_DENSE_RANK,
    WINDOW_PERCENT_RANK,
    WINDOW_CUME_DIST,
    WINDOW_NTILE,
    WINDOW_LAG,
    WINDOW_LEAD,
    WINDOW_FIRST_VALUE,
    WINDOW_LAST_VALUE,
    WINDOW_NTH_VALUE,
    WINDOW_AGGREGATE,
};

#define WINDOW_MAX_ARGUMENTS 3

struct frame_bound {
    enum bound_kind { BOUND_UNBOUNDED, BOUND_CURRENT, BOUND_PRECEDING, BOUND_FOLLOWING } kind;
    /* Columns, for the last two kinds. A range also has the order's key, and the edge: the key
     * moved by the offset, in the same type. */
    uint32_t offset, key, edge;
};

enum { FRAME_START, FRAME_END };

struct window_frame {
    enum frame_unit { FRAME_ROWS, FRAME_RANGE, FRAME_GROUPS } unit;
    enum frame_exclusion { EXCLUDE_NOTHING, EXCLUDE_ROW, EXCLUDE_GROUP, EXCLUDE_TIES } exclusion;
    struct frame_bound bounds[2];
};

struct window_call {
    enum window_kind kind;
    enum aggregate_kind aggregate;
    struct id_list arguments;
    struct window_frame frame;
    uint32_t column;
};

/* It reads only columns. Rows that its keys do not tell apart keep their order. */
struct plan_window {
    struct id_list partition;
    struct order_list order;
    ARRAY(struct window_call) calls;
};

struct plan_recursion {
    uint32_t number; /* From 1. One inside another has the higher number. */
    bool is_distinct;
    struct id_list columns;    /* All that a row has, output or not. */
    struct id_list sources[2]; /* For each child, the column that feeds each of those. */
};

#define NO_LIMIT UINT64_MAX

struct plan_scan {
    uint64_t table_id, table_version, store_id;
    const char *name;
    struct id_list columns;       /* Every column that it reads, outputs included, and */
    struct id_list table_columns; /* the position of each in the table. */
    struct expr_list filters;     /* All must be true. */
    /* Reads every fragment, not just the task's: for the build side of a join, when each cluster
     * holds the whole table. */
    bool is_whole;
};

struct plan_join {
    enum join_kind kind;
    ARRAY(struct join_key) keys; /* With none, every pair is a candidate. */
    struct expr *condition;      /* What else a matching pair must meet, or NULL. */
    /* For JOIN_MARK. The mark is the three-valued OR of test over the matching pairs; with no test,
     * whether there is one. is_in means `probe IN (build)` for its one key, NULLs included, and
     * goes with no condition and no test. */
    uint32_t mark_column;
    struct expr *test;
    bool is_in;
};

struct plan_aggregate {
    struct assignment_list keys; /* With none it gives one row, even for no input. */
    ARRAY(struct aggregate) aggregates;
    /* It may give a group many times, and need give no row for no input: a later stage finishes
     * it. Only at the root of a stage, where it runs on across a thread's tasks. */
    bool is_partial;
};

struct plan_node {
    enum plan_kind kind;
    uint32_t id; /* From 0, unique in the plan. */
    double estimated_rows;
    /* The columns that its parent may read. A node passes on those that it does not make. */
    struct id_list outputs;
    ARRAY(struct plan_node *) children;
    union {
        struct plan_scan scan;
        struct {
            uint32_t stage;
            struct id_list sources; /* For each output, its position in that stage's outputs. */
        } receive;
        struct {
            uint32_t row_count;
            struct expr_list cells; /* Row by row, one for each output. */
        } values;
        struct generator_list generators;
        struct plan_window window;
        struct plan_recursion recursion;
        struct {
            uint32_t recursion;
            struct id_list positions; /* For each output, among the recursion's columns. */
        } working_rows;
        struct {
            const struct system_view *view;
            struct id_list view_columns; /* For each output. */
        } system_view;
        struct expr_list filters;
        struct assignment_list projections;
        struct plan_join join;
        struct plan_aggregate aggregate;
        /* At the root of a stage of tasks it keeps each thread's first rows, across tasks. */
        struct {
            ARRAY(struct order_key) keys;
            uint64_t limit;
        } sort;
        /* At the root of a stage of tasks it has no offset, and counts across a thread's tasks. */
        struct {
            uint64_t offset, count;
        } limit;
        /* For each child, the column that feeds each output. */
        ARRAY(struct id_list) append_sources;
    };
};

enum stage_kind {
    STAGE_AT_GATEWAY, /* Once, on the client's thread. It has no scan. */
    STAGE_BY_UNIT,    /* The driver is a scan, and only the root may need more than one row. */
    STAGE_BY_FRAGMENT,
};

enum exchange_kind {
    EXCHANGE_GATHER,      /* To the gateway. */
    EXCHANGE_BROADCAST,   /* To the gateway and to every module. */
    EXCHANGE_REPARTITION, /* To the module that has the fragment of the row's keys. */
};

struct stage {
    enum stage_kind kind;
    struct plan_node *root;
    /* The only fragments that can give rows, if is_pruned. */
    bool is_pruned;
    struct id_list fragments;
    /* Its scans are all of replicated tables, so one cluster does all its fragments. */
    bool in_one_cluster;
    enum exchange_kind exchange;
    struct id_list partition_keys; /* Among the root's outputs. */
    /* The tags (types/hashing.h) of values of its one key that would swamp a fragment. Rows with
     * those are dealt out over all fragments, or for the other side of the join copied to all. */
    struct id_list hot_keys;
    bool copies_hot_rows;
};

struct plan {
    const struct fragment_map *map; /* That it assumes; not sent to other modules. */
    ARRAY(struct stage) stages;
    ARRAY(struct type) column_types;  /* Indexed by column id, like the next. */
    ARRAY(const char *) column_names; /* For EXPLAIN; not sent to other modules. */
    uint32_t node_count;
    struct id_list results; /* Among the last root's outputs; a column may stand twice. */
};

/* The leaf at the end of the node's first children. */
const struct plan_node *plan_driver(const struct plan_node *node);
/* Whether the node's rows depend on the task's fragment. */
bool plan_reads_by_fragment(const struct plan *plan, const struct plan_node *node);
/* Calls visit on the node and on all below it. */
void plan_walk(const struct plan_node *node,
               void (*visit)(const struct plan_node *node, void *context), void *context);

/* The places where a window names a column that it reads. */
struct column_places {
    ARRAY_FIELDS(uint32_t *);
};

struct column_places window_input_places(struct plan_window *window, struct arena *arena);
void window_add_inputs(const struct plan_window *window, struct arena *arena,
                       struct id_list *columns);

struct view_rows;

/* A table that a function of the module fills when it is read. */
struct system_view {
    const char *schema, *name;
    const struct view_column {
        const char *name;
        enum type_id type;
    } * columns;
    uint32_t column_count;
    /* Runs on the client's thread, and calls view_rows_add for each row. */
    int (*fill)(void *connection, struct view_rows *rows, struct error *err);
};

/* Copies one value for each column of the view. */
MUST_CHECK int view_rows_add(struct view_rows *rows, const struct value *values, struct error *err);
