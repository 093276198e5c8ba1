/* server/commands/commands.h: what each kind of statement does. A new kind is a row in the table in
 * commands.c. All run on the connection's thread, in an open transaction. */
#pragma once

#include "server/connection.h"
#include "server/execution.h"

typedef int command_runner(struct execution *execution, struct error *err);
/* Binds, and fills in the description's rows. */
typedef int command_describer(struct execution *execution, struct description *out,
                              struct error *err);

struct statement_command {
    PgQuery__Node__NodeCase kind;
    const char *tag; /* Unless run sets another. */
    command_runner *run;
    command_describer *describe; /* NULL if it has no parameters and gives no rows. */
    /* It acts on the transaction or the connection, and so runs outside any statement of txn/. */
    bool is_control;
};

/* Refuses, by name, a statement that has none. */
MUST_CHECK int command_find(const PgQuery__Node *node, const struct statement_command **out,
                            struct error *err);

MUST_CHECK command_runner run_select, run_dml, run_explain, run_copy;
MUST_CHECK command_runner run_transaction_control, run_set, run_show, run_deallocate, run_discard;
MUST_CHECK command_runner run_ddl, run_lock, run_set_constraints, run_vacuum, run_call;
MUST_CHECK command_runner run_declare, run_fetch, run_close, run_prepare, run_execute;
MUST_CHECK command_describer describe_declare, describe_fetch, describe_execute;
MUST_CHECK command_describer describe_select, describe_dml, describe_explain, describe_show;

/* Shared between commands. */

/* Takes a query's rows, and last of all an empty batch. */
typedef int rows_consumer(void *context, const struct result_rows *rows, struct error *err);

MUST_CHECK int select_plan(struct execution *execution, const struct bound_select *select,
                           bool with_effects, struct plan **out, struct error *err);
/* Takes a snapshot and runs the plan. With explanation, also writes EXPLAIN ANALYZE's text there.
 */
MUST_CHECK int select_run_plan(struct execution *execution, const struct plan *plan,
                               rows_consumer *consume, void *context, struct buffer *explanation,
                               struct error *err);

/* The names are copied into the arena. */
struct row_shape dml_shape(const struct dml_description *description, struct arena *arena);
/* As in "cannot execute UPDATE". */
const char *dml_action(enum dml_kind kind);
/* Sends the rows that a statement of sql/dml/ has given, and sets its tag. */
MUST_CHECK int dml_reply(struct execution *execution, const struct dml_description *description,
                         const struct dml_result *result, struct error *err);

/* Applies the list of a BEGIN or a SET TRANSACTION, or makes it the connection's default. */
MUST_CHECK int set_transaction_modes(struct connection *connection, PgQuery__Node *const *modes,
                                     size_t count, bool as_default, struct error *err);
/* What SET and set_config do. NULL text means the default. */
MUST_CHECK int set_setting(struct connection *connection, enum setting_id id, const char *text,
                           bool is_local, struct error *err);
