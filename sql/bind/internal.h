/* sql/bind/internal.h: what the binder's files share. Everything lives in the binder's arena. */
#pragma once

#include "engine/expr/function.h"
#include "sql/bind.h"
#include "sql/exprs.h"
#include "sql/walk.h"

/* An expression and where it was written. */
struct operand {
    struct expr *expr;
    int location;
};

struct operand_list {
    ARRAY_FIELDS(struct operand);
};

struct column_reference {
    uint32_t column;
    const char *table, *name;
    int location;
};

/* One table of a WITH clause. */
struct common_table {
    const PgQuery__CommonTableExpr *definition;
    struct scope scope;       /* What the definition can see. */
    struct shared_tree *tree; /* NULL if it reads outer columns: each reader then binds it anew. */
    struct bound_select select;
    enum { COMMON_UNBOUND, COMMON_BINDING, COMMON_IN_STEP, COMMON_BOUND } state;
    /* While the last term of its UNION is bound, which may read it once. */
    struct target_list first_targets;
    uint32_t recursion_number;
    struct logical *reader;
};

/* The aggregates that a SELECT has met so far. */
struct aggregation {
    struct aggregate_list plain, distinct;
    struct column_set columns; /* That they make. */
    ARRAY(struct ranking) rankings;
};

/* A query's tree and its named results, which may still lack types. */
struct query_block {
    struct logical *root;
    struct target_list targets;
};

/* binder.c */

/* Bounds recursion, which views can take beyond what the parser saw. Pair it with bind_leave. */
MUST_CHECK int bind_enter(struct binder *binder, struct error *err);
void bind_leave(struct binder *binder);
/* Bounds the size of the tree, and so the planner's work and its recursion. */
MUST_CHECK int bind_count_relation(struct binder *binder, struct error *err);
MUST_CHECK int bind_parameter(struct binder *binder, const PgQuery__ParamRef *reference,
                              struct expr **out, struct error *err);
struct expr *bind_system_call(struct binder *binder, const struct system_function *function,
                              struct expr_list arguments);
/* A column that holds the expression: its own if it is one of available, or else a new one. */
uint32_t bind_column_for(struct binder *binder, struct expr *expr, const char *name,
                         struct column_set available, struct assignment_list *projections);
struct expr *bind_column_expr(struct binder *binder, uint32_t column);
/* The expression as SQL, to name its column in EXPLAIN. */
const char *bind_describe(struct binder *binder, const char *prefix, const struct expr *expr,
                          const char *suffix);
/* For errors in stored SQL, whose positions mean nothing in the client's text. Returns rc. */
int bind_without_position(int rc, struct error *err);

/* coerce.c */

enum type_category {
    CATEGORY_OTHER,
    CATEGORY_BOOLEAN,
    CATEGORY_NUMBER,
    CATEGORY_STRING,
    CATEGORY_DATETIME,
    CATEGORY_TIMESPAN,
    CATEGORY_ARRAY,
};

enum type_category type_category(enum type_id type);
bool type_is_preferred(enum type_id type);
bool can_coerce(enum type_id from, enum type_id to, enum cast_context context);
/* Gives a call or a cast the connection's time zone, if it meets a timestamptz. */
void bind_zone(const struct binder *binder, struct expr *expr);
/* Fails with SQLSTATE_CANNOT_COERCE if the context allows no such cast. */
MUST_CHECK int coerce(struct binder *binder, struct operand *operand, struct type type,
                      enum cast_context context, struct error *err);
/* The second, if the first casts to it implicitly but not the other way round; or else the first.
 */
enum type_id wider_type(enum type_id first, enum type_id second);
/* The type that all can take, as for CASE and UNION. */
MUST_CHECK int common_type(const struct operand *operands, uint32_t count, const char *construct,
                           struct type *out, struct error *err);
MUST_CHECK int coerce_to_common(struct binder *binder, struct operand *operands, uint32_t count,
                                const char *construct, struct type *out, struct error *err);
MUST_CHECK int coerce_to_construct(struct binder *binder, struct operand *operand,
                                   enum type_id type, const char *construct, struct error *err);

/* overload.c */

/* Each chooses among overloads, and casts the operands. An operator has one or two. */
MUST_CHECK int bind_function(struct binder *binder, const char *name, struct operand *operands,
                             uint32_t count, int location, struct expr **out, struct error *err);
MUST_CHECK int bind_operator(struct binder *binder, const char *name, struct operand *operands,
                             uint32_t count, int location, struct expr **out, struct error *err);
MUST_CHECK int bind_comparison(struct binder *binder, enum comparison comparison,
                               struct operand left, struct operand right, int location,
                               struct expr **out, struct error *err);
/* The type in which two types compare, or TYPE_UNKNOWN if they do not. */
enum type_id comparison_type(enum type_id left, enum type_id right);
bool comparison_by_name(const char *name, enum comparison *out);
/* Always fails, naming the function and its argument types. */
MUST_CHECK int fail_undefined_function(const char *name, const struct operand *operands,
                                       uint32_t count, int location, struct error *err);

/* expression.c */

MUST_CHECK int bind_operand(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
                            struct operand *out, struct error *err);
MUST_CHECK int bind_operands(struct binder *binder, struct scope *scope,
                             PgQuery__Node *const *nodes, size_t count, struct operand_list *out,
                             struct error *err);
/* The fields of a row constructor, or else the one expression. */
MUST_CHECK int bind_row(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
                        struct operand_list *out, struct error *err);
MUST_CHECK int bind_condition(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
                              const char *construct, struct expr **out, struct error *err);
/* A balanced tree of calls of two arguments, so that a long list is not a deep one. */
MUST_CHECK int bind_pairwise(struct binder *binder, const char *name,
                             const struct operand *operands, uint32_t count, struct expr **out,
                             struct error *err);
/* Makes an operand fit to stand in several places. */
MUST_CHECK int bind_for_reuse(struct binder *binder, struct operand *operand, struct error *err);
/* The last part of a function's or an operator's name, whose schema must be pg_catalog or none. */
MUST_CHECK int bind_catalog_name(PgQuery__Node *const *parts, size_t count, int location,
                                 const char **out, struct error *err);

/* operator.c */

MUST_CHECK int bind_operator_node(struct binder *binder, struct scope *scope,
                                  const PgQuery__AExpr *node, struct expr **out, struct error *err);
/* A boolean operator on two rows, or on two lists of one. */
MUST_CHECK int bind_row_operator(struct binder *binder, const char *name, struct operand_list left,
                                 struct operand_list right, int location, struct expr **out,
                                 struct error *err);

/* array.c and set_function.c */

MUST_CHECK int array_type_of(enum type_id element, int location, enum type_id *out,
                             struct error *err);
/* ARRAY[...]. cast_to is the array type that it is cast to at once, or TYPE_UNKNOWN. */
MUST_CHECK int bind_array(struct binder *binder, struct scope *scope,
                          const PgQuery__AArrayExpr *node, enum type_id cast_to, struct expr **out,
                          struct error *err);
MUST_CHECK int bind_subscripts(struct binder *binder, struct scope *scope,
                               const PgQuery__AIndirection *node, struct expr **out,
                               struct error *err);
/* The operator between a value and ANY or ALL of an array. */
MUST_CHECK int bind_array_test(struct binder *binder, const char *name, struct operand subject,
                               struct operand array, bool needs_all, int location,
                               struct expr **out, struct error *err);

/* A column of a set-returning function. */
struct set_column {
    const char *name; /* NULL for the function's own. */
    struct type type;
    struct expr *list; /* An array of the rows' values, which are then cast to the type. */
};

struct set_column_list {
    ARRAY_FIELDS(struct set_column);
};

bool is_set_function(const char *name);
MUST_CHECK int bind_set_call(struct binder *binder, struct scope *scope,
                             const PgQuery__FuncCall *call, struct set_column_list *out,
                             struct error *err);

/* definitions.c */

/* Each gives NULL if there is none. */
const struct defined_relation *find_defined_relation(const struct binder *binder,
                                                     const PgQuery__RangeVar *name);
const struct defined_function *find_defined_function(const struct binder *binder, const char *name,
                                                     const struct operand *operands,
                                                     uint32_t count);
MUST_CHECK int bind_defined_function(struct binder *binder, const struct defined_function *function,
                                     const struct operand *operands, uint32_t count,
                                     struct expr **out, struct error *err);
/* The first step of a cast between text and regclass or its kin. Others are left alone. */
MUST_CHECK int coerce_by_catalog(struct binder *binder, struct operand *operand, enum type_id to,
                                 enum cast_context context, struct error *err);
/* Turns such operands into names, for a function that takes any type, as format does. */
MUST_CHECK int name_printed_operands(struct binder *binder, const char *function,
                                     struct operand_list *operands, struct error *err);

/* row.c */

/* ROW(...), t.*, or a table's name. */
bool is_row(const struct scope *scope, const PgQuery__Node *node);
/* As bind_row, but it also takes a whole table. */
MUST_CHECK int bind_row_fields(struct binder *binder, struct scope *scope,
                               const PgQuery__Node *node, struct operand_list *out,
                               struct error *err);
/* As bind_expr, for what is only sorted, grouped or counted, and so may be a row. */
MUST_CHECK int bind_key(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
                        struct expr **out, struct error *err);
/* Calls a function of the engine's on a row's fields. */
MUST_CHECK int bind_row_as(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
                           const char *function, struct expr **out, struct error *err);
/* ROW(...) or a whole table as a JSON object, if the node is one; otherwise *out is NULL. */
MUST_CHECK int bind_row_as_json(struct binder *binder, struct scope *scope,
                                const PgQuery__Node *node, struct expr **out, struct error *err);

/* clock.c */

/* Makes a literal such as 'today' an expression, if the type is one of time. */
MUST_CHECK int bind_moving_literal(struct binder *binder, struct operand *operand,
                                   enum type_id type, struct error *err);
/* Writes out the operands of age(x), and of OVERLAPS with a length. Others are left alone. */
MUST_CHECK int complete_time_operands(struct binder *binder, const char *function,
                                      struct operand_list *operands, struct error *err);

/* call.c */

/* The start of the transaction, cast to the type. */
MUST_CHECK int bind_now(struct binder *binder, enum type_id type, struct operand *out,
                        struct error *err);
MUST_CHECK int bind_call(struct binder *binder, struct scope *scope, const PgQuery__FuncCall *call,
                         struct expr **out, struct error *err);
MUST_CHECK int bind_value_function(struct binder *binder, const PgQuery__SQLValueFunction *node,
                                   struct expr **out, struct error *err);
/* The name of the column that it gives. */
const char *value_function_name(const PgQuery__SQLValueFunction *node);

/* subquery.c */

MUST_CHECK int bind_subquery(struct binder *binder, struct scope *scope,
                             const PgQuery__SubLink *link, struct expr **out, struct error *err);
/* A row's comparison with the one row of a subquery. */
MUST_CHECK int bind_row_subquery(struct binder *binder, struct scope *scope,
                                 const PgQuery__AExpr *node, const char *name, struct expr **out,
                                 struct error *err);
struct expr *subquery_expr(struct binder *binder, enum subquery_kind kind, struct logical *root,
                           struct expr *value);

/* aggregate.c */

bool is_aggregate_name(const char *name);
MUST_CHECK int bind_aggregate(struct binder *binder, struct scope *scope,
                              const PgQuery__FuncCall *call, const char *name, struct expr **out,
                              struct error *err);

/* Takes the engine's aggregates that a call is written in, and gives what stands for each. */
struct aggregate_sink {
    struct expr *(*add)(struct aggregate_sink *sink, enum aggregate_kind kind,
                        struct expr *argument, enum type_id type);
};

/* Leaves them to the sink, instead of to the scope's query. */
MUST_CHECK int bind_aggregate_into(struct binder *binder, struct scope *scope,
                                   const PgQuery__FuncCall *call, const char *name,
                                   struct aggregate_sink *sink, struct expr **out,
                                   struct error *err);
/* array_agg of the value, by keys whose columns are ids of columns. order may be NULL. */
MUST_CHECK int bind_array_agg(struct binder *binder, struct aggregation *aggregation,
                              struct expr *value, const struct order_list *order, struct expr **out,
                              struct error *err);

/* window.c, generator.c and grouping_sets.c. See clauses.h. */

bool is_window_name(const char *name);
MUST_CHECK int bind_window_call(struct binder *binder, struct scope *scope,
                                const PgQuery__FuncCall *call, const char *name, struct expr **out,
                                struct error *err);
bool returns_set(const char *name);
/* NULL if the node is no call. */
const char *called_name(const PgQuery__Node *node);
/* field picks one of several columns, or is NULL. */
MUST_CHECK int bind_set_result(struct binder *binder, struct scope *scope,
                               const PgQuery__FuncCall *call, const char *field, struct expr **out,
                               struct error *err);
/* Replaces a record (sql/bind.h) with its field. A NULL name stands for a star. */
MUST_CHECK int bind_field(struct binder *binder, struct operand *subject, const char *name,
                          struct error *err);
/* Adds one table to the scope. */
MUST_CHECK int bind_table_function(struct binder *binder, struct scope *scope,
                                   const PgQuery__RangeFunction *node, struct logical **out,
                                   struct error *err);
MUST_CHECK int bind_grouping_call(struct binder *binder, struct scope *scope,
                                  const PgQuery__GroupingFunc *node, struct expr **out,
                                  struct error *err);

/* common_table.c */

/* In the scope or around it; or NULL. */
struct common_table *find_common_table(const struct scope *scope, const char *name);
MUST_CHECK int read_common_table(struct binder *binder, struct common_table *common, int location,
                                 struct bound_select *out, struct error *err);
/* Binds the right side of a set operation, whose left is terms[0]. Sets *recursion_number if it
 * is the step of a recursion. */
MUST_CHECK int bind_last_term(struct binder *binder, struct scope *scope,
                              const PgQuery__SelectStmt *select, struct query_block terms[2],
                              uint32_t *recursion_number, struct error *err);

/* scope.c */

/* Tells CREATE VIEW that its text needs the expression's columns. */
void bind_note_use(struct binder *binder, const struct expr *expr);
MUST_CHECK int bind_column_reference(struct binder *binder, struct scope *scope,
                                     const PgQuery__ColumnRef *reference, struct expr **out,
                                     struct error *err);
bool is_star(const PgQuery__Node *node);
MUST_CHECK int bind_star(struct binder *binder, struct scope *scope,
                         const PgQuery__ColumnRef *reference, struct target_list *out,
                         struct error *err);
/* Whether a table of this scope itself has a column of that name. */
bool scope_has_column(const struct scope *scope, const char *name);
struct scope_table *scope_add(struct binder *binder, struct scope *scope, const char *name);
/* Renames the table and its columns. alias may be NULL. */
MUST_CHECK int scope_apply_alias(struct scope_table *table, const PgQuery__Alias *alias,
                                 struct error *err);
/* Fails if the scope's last table has the name of an earlier one. */
MUST_CHECK int scope_check_last_name(const struct scope *scope, struct error *err);

/* relation.c */

/* Binds an item of FROM that is not a join, and adds one table to the scope. */
MUST_CHECK int bind_relation(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
                             struct logical **out, struct error *err);

/* select.c, set_operation.c, targets.c and ordering.c */

MUST_CHECK int bind_block(struct binder *binder, struct scope *outer,
                          const PgQuery__SelectStmt *select, struct query_block *out,
                          struct error *err);
/* Projects each target whose type is known, so that it is a column of the block's tree. */
void block_project(struct binder *binder, struct query_block *block);
MUST_CHECK int bind_values(struct binder *binder, struct scope *scope,
                           const PgQuery__SelectStmt *select, struct query_block *out,
                           struct error *err);
MUST_CHECK int bind_set_operation(struct binder *binder, struct scope *scope,
                                  const PgQuery__SelectStmt *select, struct query_block *out,
                                  struct error *err);

/* Finds the target that an item of ORDER BY, GROUP BY or DISTINCT ON names by position, by name or
 * by its expression. One that is none of them is added after the first shown_count. */
MUST_CHECK int bind_target_reference(struct binder *binder, struct scope *scope,
                                     const PgQuery__Node *node, struct target_list *targets,
                                     uint32_t shown_count, uint32_t *position, struct error *err);
/* The name of a column that has no AS. */
const char *expression_name(const PgQuery__Node *node);
/* Sets all of the key but its column. */
MUST_CHECK int bind_direction(const PgQuery__SortBy *item, struct order_key *key,
                              struct error *err);
/* The keys' columns are positions in targets. */
MUST_CHECK int bind_order(struct binder *binder, struct scope *scope,
                          const PgQuery__SelectStmt *select, struct target_list *targets,
                          uint32_t shown_count, struct order_list *out, struct error *err);
/* Sorts a projected block by such keys. */
void block_sort(struct binder *binder, struct query_block *block, const struct order_list *order);
MUST_CHECK int bind_limit(struct binder *binder, struct scope *scope,
                          const PgQuery__SelectStmt *select, struct logical **tree,
                          struct error *err);
MUST_CHECK int bind_locking(struct binder *binder, const struct scope *scope,
                            const PgQuery__SelectStmt *select, bool is_grouped, struct error *err);
