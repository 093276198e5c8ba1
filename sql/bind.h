/* sql/bind.h: from the parser's tree to typed expressions and logical trees, by PostgreSQL's rules
 * for names and types. A binder serves one statement on one thread. What it makes lives in its
 * arena, and borrows from the catalog and from the parser's tree.
 *
 * Binding has no effects and needs no parameter values, so it also serves to describe a statement.
 * What depends on the connection, such as now(), becomes a parameter numbered after the client's.
 * To run a SELECT: bind_select, bind_finish, bind_parameter_values, then plan_query. */
#pragma once

#include "sql/logical.h"
#include "sql/names.h"
#include "sql/parse.h"

#define CATALOG_SCHEMA "pg_catalog"
#define INFORMATION_SCHEMA "information_schema"
#define SYSTEM_SCHEMA "omega"

#define SYSTEM_FUNCTION_MAX_ARGUMENTS 3

/* A function that the server answers, once for a statement, from arguments that read no column.
 * CURRENT_TIMESTAMP, CURRENT_DATE and LOCALTIMESTAMP use "now"; CURRENT_USER and its kin use
 * "current_user" or "session_user", CURRENT_CATALOG "current_database" and CURRENT_SCHEMA
 * "current_schema". */
struct system_function {
    const char *schema; /* NULL for pg_catalog. */
    const char *name;
    uint8_t argument_count;
    enum type_id arguments[SYSTEM_FUNCTION_MAX_ARGUMENTS];
    enum type_id result;
    bool has_effect; /* Such as taking a lock. Allowed only where SQL would call it just once. */
    /* Not called if an argument is NULL. The result may borrow from the arena. */
    int (*call)(void *connection, const struct value *arguments, struct arena *arena,
                struct value *out, struct error *err);
};

/* What the server adds to SQL. */
struct system_objects {
    const struct system_view *const *views;
    uint32_t view_count;
    const struct system_function *functions;
    uint32_t function_count;
    const struct definitions *definitions; /* May be NULL. */
};

struct system_call {
    const struct system_function *function;
    struct expr_list arguments;
    struct expr *result; /* An EXPR_PARAMETER. */
};

enum row_lock { ROW_LOCK_NONE, ROW_LOCK_SHARE, ROW_LOCK_UPDATE };

/* A table whose rows a FOR UPDATE or FOR SHARE names. */
struct locked_scan {
    struct logical *scan;
    enum row_lock lock;
    bool is_nowait;
};

/* Each time that a view's text names a relation, and the columns that the relation gives there. */
struct view_read {
    const PgQuery__RangeVar *name;
    const struct table_def *table;
    struct id_list columns;
};

struct view_reads {
    ARRAY_FIELDS(struct view_read);
    struct column_set used; /* The columns that the text names. */
};

/* A result of a function that gives several columns. Its value is the row as text. */
struct bound_record {
    const struct expr *expr;
    uint32_t column;       /* That a SELECT list has put it in; UINT32_MAX until then. */
    struct id_list fields; /* For their names and types. */
};

/* The caller sets the first group of fields, and leaves the rest zero. */
struct binder {
    struct arena *arena;
    const struct catalog *catalog;
    const struct system_objects *system; /* May be NULL. */
    struct search_path search_path;
    const struct zone *zone; /* The TimeZone setting; NULL for UTC. */
    bool sees_latest;        /* Its snapshot is yet to be taken, so it is newer than every index. */
    bool allows_parameters;
    bool ranks_ordered_sets; /* Slower, but in bounded memory: see sql/bind/ranking.h. */
    /* Of $1 and on. Those that are TYPE_UNKNOWN or missing are inferred. */
    ARRAY(enum type_id) parameter_types;

    struct column_table columns;
    ARRAY(const struct table_def *) tables; /* Every table and view that was named, once each. */
    ARRAY(struct system_call) calls;
    ARRAY(struct bound_record) records;
    ARRAY(struct locked_scan) locked_scans; /* Only the outermost SELECT may lock. */
    const struct table_def *view;           /* The one whose text is being bound, or NULL. */
    struct view_reads *view_reads;          /* Set by a caller that wants to know what is named. */
    uint32_t depth, relation_count, lateral_count;
    bool allows_effects, has_ordered_sets;
};

struct scope_column {
    const char *name;
    struct expr *expr;
};

struct scope_columns {
    ARRAY_FIELDS(struct scope_column);
};

/* One item of FROM. */
struct scope_table {
    const char *name;     /* NULL for a join without an alias. */
    struct logical *scan; /* If it is a stored table. */
    struct scope_columns columns;
    bool needs_qualifier; /* Its columns cannot be named alone: EXCLUDED, or a side of a join. */
    bool is_out_of_reach; /* From a join's condition, or because a join's alias hides it. */
    bool is_scalar;       /* A function of one column, which its name then stands for. */
};

/* The names that an expression can see. {0} is empty. */
struct scope {
    struct scope *outer;
    ARRAY(struct scope_table *) tables;
    ARRAY(struct common_table *) common_tables;
    const char *clause;                        /* The one being bound, for messages: "WHERE". */
    struct aggregation *aggregation;           /* NULL where aggregates are not allowed. */
    struct late_calls *late_calls;             /* NULL outside a SELECT's own clauses. */
    struct common_table *recursive_table;      /* The one that it serves the definition of. */
    ARRAY(struct column_reference) references; /* To its columns, for messages. */
};

/* A SELECT list or a RETURNING list. */
struct target {
    const char *name;
    struct expr *expr;
    int location;
    const PgQuery__Node *node; /* NULL if it was not written as an expression. */
};

struct target_list {
    ARRAY_FIELDS(struct target);
};

struct bound_select {
    struct logical_query query;
    ARRAY(const char *) names; /* One for each result. Their types are in query.columns. */
};

/* A SELECT, VALUES or set operation. outer may be NULL. */
MUST_CHECK int bind_select(struct binder *binder, struct scope *outer,
                           const PgQuery__SelectStmt *select, struct bound_select *out,
                           struct error *err);
/* The same for INSERT: a result that is a bare literal or parameter gets the type that is wanted
 * at its position, where bind_select would make it text. */
MUST_CHECK int bind_select_as(struct binder *binder, struct scope *outer,
                              const PgQuery__SelectStmt *select, const struct type *wanted,
                              uint32_t wanted_count, struct bound_select *out, struct error *err);
/* For results that go to a client: these turn regclass and its kin into names, as text. */
MUST_CHECK int bind_name_result(struct binder *binder, struct expr **result, struct error *err);
MUST_CHECK int bind_name_results(struct binder *binder, struct bound_select *select,
                                 struct error *err);
/* Ends a statement: fails if a parameter's type is still unknown. */
MUST_CHECK int bind_finish(struct binder *binder, struct error *err);

/* Gives the value of every EXPR_PARAMETER: the client's, then the results of the calls, which it
 * makes now. It only reads the binder, so a cached statement may call it for each run. Without
 * with_effects, as for EXPLAIN, calls that have an effect are left out and give NULL. */
MUST_CHECK int bind_parameter_values(const struct binder *binder, const struct value *client_values,
                                     void *connection, bool with_effects, struct arena *arena,
                                     const struct value **out, struct error *err);

/* The pieces, for statements other than SELECT. */

MUST_CHECK int bind_type_name(const PgQuery__TypeName *name, struct type *out, struct error *err);
/* Checks the schema, and finds a table or a view. A missing one is SQLSTATE_UNDEFINED_TABLE. */
MUST_CHECK int bind_table_name(struct binder *binder, const PgQuery__RangeVar *name,
                               const struct table_def **out, struct error *err);
/* Puts a new scan of the table into the scope, under the alias if that is not NULL. */
struct scope_table *scope_add_table(struct binder *binder, struct scope *scope,
                                    const struct table_def *table, const char *alias);
/* Puts the WITH clause's tables into the scope. with may be NULL. */
MUST_CHECK int bind_with(struct binder *binder, struct scope *scope,
                         const PgQuery__WithClause *with, struct error *err);
/* Adds the items to the scope, and joins them to *tree, which may be NULL. */
MUST_CHECK int bind_from(struct binder *binder, struct scope *scope, PgQuery__Node *const *items,
                         size_t count, struct logical **tree, struct error *err);
/* Filters *tree. where may be NULL. */
MUST_CHECK int bind_where(struct binder *binder, struct scope *scope, const PgQuery__Node *where,
                          struct logical **tree, struct error *err);
/* Expands stars and names the columns. Bare literals and parameters are left TYPE_UNKNOWN. */
MUST_CHECK int bind_targets(struct binder *binder, struct scope *scope, PgQuery__Node *const *items,
                            size_t count, struct target_list *out, struct error *err);

/* The result is TYPE_UNKNOWN for a bare literal or parameter, until one of the functions below
 * gives it a type. It may hold subqueries, which only the planner can run. */
MUST_CHECK int bind_expr(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
                         struct expr **out, struct error *err);
/* One column's part of SET (a, b) = (SELECT ...). */
MUST_CHECK int bind_subquery_field(struct binder *binder, struct scope *scope,
                                   const PgQuery__MultiAssignRef *reference, struct expr **out,
                                   struct error *err);
/* As bind_expr, from stored text: a default or a check. */
MUST_CHECK int bind_expr_text(struct binder *binder, struct scope *scope, const char *text,
                              struct expr **out, struct error *err);

/* Each of these three replaces *expr. location is for the error, and may be -1. */

/* As a value that is stored in the column. */
MUST_CHECK int coerce_to_column(struct binder *binder, struct expr **expr,
                                const struct column_def *column, int location, struct error *err);
/* As the argument of a construct such as "WHERE" or "CHECK". */
MUST_CHECK int coerce_to_boolean(struct binder *binder, struct expr **expr, const char *construct,
                                 int location, struct error *err);
/* Makes it text if its type is unknown. */
MUST_CHECK int coerce_to_known(struct binder *binder, struct expr **expr, int location,
                               struct error *err);

bool expr_has_subquery(const struct expr *expr);
