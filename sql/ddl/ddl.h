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
};

typedef int ddl_runner(struct ddl *ddl, const PgQuery__Node *statement, struct error *err);

/* CREATE, DROP, TRUNCATE and ALTER TABLE. */
MUST_CHECK ddl_runner ddl_run;
/* The command tag of a statement that ddl_run takes. */
const char *ddl_tag(const PgQuery__Node *statement);

MUST_CHECK ddl_runner ddl_lock_tables;
/* VACUUM and ANALYZE. */
MUST_CHECK ddl_runner ddl_vacuum;
