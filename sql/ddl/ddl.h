/* sql/ddl/ddl.h: statements that define, lock or maintain tables. They run on the client's thread,
 * inside a statement of the transaction, whose catalog the caller has just synced. The caller
 * refuses them in a read-only transaction, and runs them again after SQLSTATE_STALE_PLAN. */
#pragma once

#include "sql/dml/dml.h"

/* The caller sets the first group of fields, and leaves the rest zero. */
struct ddl {
    const struct dml_context *context;
    struct txn *txn;
    struct arena *arena;
    struct binder *binder;          /* A new one, on that arena. */
    const struct value *parameters; /* The client's. */

    ARRAY(struct error) notices;
    bool has_row_count; /* CREATE TABLE AS has stored row_count rows. */
    uint64_t row_count;
    bool has_made_temporary; /* The connection's temporary schema must go when it ends. */
    bool has_commit_action;  /* ddl_run_commit_actions has work at the next commit. */
    struct id_list locked;
};

typedef int ddl_runner(struct ddl *ddl, const PgQuery__Node *statement, struct error *err);

/* CREATE, ALTER, DROP, TRUNCATE, COMMENT and SELECT INTO. */
bool ddl_handles(const PgQuery__Node *statement);
MUST_CHECK ddl_runner ddl_run;
/* The command tag of a statement that ddl_run takes. */
const char *ddl_tag(const PgQuery__Node *statement, struct arena *arena);

/* What ON COMMIT asks of the connection's temporary tables. */
MUST_CHECK int ddl_run_commit_actions(struct ddl *ddl, struct error *err);
/* With all that is in it, if it exists. */
MUST_CHECK int ddl_drop_schema(struct ddl *ddl, const char *name, struct error *err);

MUST_CHECK ddl_runner ddl_lock_tables;
/* VACUUM and ANALYZE. */
MUST_CHECK ddl_runner ddl_vacuum;
