/* sql/bind/clauses.h: the calls that a SELECT computes in nodes of their own, after its other
 * clauses are bound: window functions, functions that return sets, and GROUPING. Each stands in
 * its expression as a column, which the SELECT must then make. */
#pragma once

#include "sql/bind/internal.h"

struct grouping_call {
    struct expr_list arguments;
    uint32_t column;
    int location;
};

struct late_calls {
    const PgQuery__SelectStmt *select;
    bool allows_windows, allows_sets;
    /* Until they are applied, windows name their inputs by position in this list. */
    struct expr_list window_inputs;
    ARRAY(struct plan_window) windows;
    struct column_set window_columns;
    struct generator_list generators;
    ARRAY(struct grouping_call) groupings;
};

/* GROUP BY. Each set has positions in keys. */
struct group_clause {
    struct expr_list keys;
    struct set_list {
        ARRAY_FIELDS(struct column_set);
    } sets;
};

/* window.c and window_definition.c */

MUST_CHECK int check_window_names(const PgQuery__SelectStmt *select, struct error *err);
/* Fills in the window's keys, and the frame. Both start as zeros. */
MUST_CHECK int bind_window_definition(struct binder *binder, struct scope *scope,
                                      const PgQuery__WindowDef *over, struct plan_window *window,
                                      struct window_frame *frame, struct error *err);
/* The expression's position among the inputs, to which it is added if it is new. */
uint32_t window_input(struct binder *binder, struct late_calls *calls, struct expr *expr);
struct logical *apply_windows(struct binder *binder, struct late_calls *calls,
                              struct logical *tree);

/* generator.c */

/* Applies, and takes out of the list, the generators that make the wanted columns. */
struct logical *apply_generators(struct binder *binder, struct generator_list *generators,
                                 struct column_set wanted, struct logical *tree);
struct column_set generator_columns(struct arena *arena, const struct generator_list *generators);

/* grouping_sets.c */

/* Keys may name the targets, and are added to them if they are new. */
MUST_CHECK int bind_group_clause(struct binder *binder, struct scope *scope,
                                 const PgQuery__SelectStmt *select, struct target_list *targets,
                                 uint32_t shown_count, struct group_clause *out, struct error *err);
/* Groups the tree by each set. keys starts with those of the clause. */
struct logical *group_by_sets(struct binder *binder, const struct group_clause *clause,
                              const struct assignment_list *keys, struct aggregation *aggregation,
                              const struct late_calls *calls, struct logical *tree);
MUST_CHECK int check_grouping_calls(const struct group_clause *clause,
                                    const struct late_calls *calls, struct error *err);

/* grouping.c */

/* Groups *tree, and makes each of the expressions read the groups. */
MUST_CHECK int bind_grouping(struct binder *binder, struct scope *scope,
                             struct aggregation *aggregation, const struct group_clause *clause,
                             const struct slot_list *exprs, struct logical **tree,
                             struct error *err);
struct logical *group_by_keys(struct binder *binder, const struct assignment_list *keys,
                              const struct aggregation *aggregation, struct logical *tree);
