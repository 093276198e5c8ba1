/* server/execution.h: one run of one statement, under either protocol. It chooses the statement's
 * command, keeps the rules of the transaction block, and binds again if the catalog was stale. */
#pragma once

#include "server/result.h"
#include "sql/dml/keyed.h"

struct connection;

/* The caller sets the first group of fields, and leaves the rest zero. */
struct execution {
    struct connection *connection;
    struct arena *arena;
    const char *text;
    const PgQuery__Node *node; /* The keyed path needs none. */
    bool is_prepared; /* It may have parameters; otherwise the keyed path strips literals. */
    const enum type_id *parameter_types;
    uint32_t parameter_count;
    const struct value *parameters;
    bool is_last; /* Nothing follows it in an implicit transaction. */
    struct result *result;

    struct binder binder;     /* A new one for each attempt. */
    bool is_bound;            /* A failure from here on is not for want of a fresh catalog. */
    bool has_outgrown_memory; /* In an earlier attempt. */
    const char *tag;          /* For CommandComplete, with row_count if has_row_count. */
    bool has_row_count;
    uint64_t row_count;
};

/* What a client is told of a statement before it runs. */
struct description {
    const enum type_id *parameter_types;
    uint32_t parameter_count;
    bool returns_rows;
    struct row_shape shape;
};

MUST_CHECK int execution_run(struct execution *execution, struct error *err);
/* Binds without running. What it gives lives in the arena. */
MUST_CHECK int execution_describe(struct execution *execution, struct description *out,
                                  struct error *err);

/* The same two on the keyed path, which needs no parsing. If the statement is not of that kind they
 * do nothing, and leave *is_keyed false. */
MUST_CHECK int execution_run_keyed(struct execution *execution, bool *is_keyed, struct error *err);
void execution_describe_keyed(struct execution *execution, bool *is_keyed, struct description *out);

/* Fails unless the transaction block, as it stands, would take the statement. node may be NULL. */
MUST_CHECK int execution_check_block(const struct connection *connection, const PgQuery__Node *node,
                                     struct error *err);
void execution_reply_complete(const struct execution *execution);

/* For commands. */

/* Only a command that is_control needs to call it. */
void execution_start_binder(struct execution *execution);
/* Ends binding, and gives the value of every parameter, those that stand for now() and its kin too.
 */
MUST_CHECK int execution_finish_binding(struct execution *execution, bool with_effects,
                                        const struct value **parameters, struct error *err);
/* Whether it is the only statement of an implicit transaction. */
bool execution_is_alone(const struct execution *execution);
/* Makes the tag "SELECT 7", say. */
void execution_count_rows(struct execution *execution, const char *tag, uint64_t row_count);
