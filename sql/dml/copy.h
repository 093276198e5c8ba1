/* sql/dml/copy.h: COPY FROM STDIN and COPY TO STDOUT, on the client's thread and inside a statement
 * of the transaction. The binder is a new one, and outlives the copy. */
#pragma once

#include "engine/write/copy/format.h"
#include "sql/dml/dml.h"

struct copy_from;

/* Binds the statement. Only this call fails with SQLSTATE_STALE_PLAN. Borrows the context. */
MUST_CHECK int copy_from_begin(const struct dml_context *context, struct binder *binder,
                               const PgQuery__CopyStmt *statement, struct copy_from **out,
                               struct error *err);
const struct copy_format *copy_from_format(const struct copy_from *copy);
/* Copies the next bytes, which may be cut anywhere. May wait, and may report an earlier line. */
MUST_CHECK int copy_from_feed(struct copy_from *copy, struct bytes data, struct error *err);
MUST_CHECK int copy_from_finish(struct copy_from *copy, uint64_t *row_count, struct error *err);
/* Due in every case, before txn_statement_end. Stops what still runs. Accepts NULL. */
void copy_from_close(struct copy_from *copy);

/* Binds the statement, and gives the query, which the caller runs as it would a SELECT. Its rows
 * are for engine/write/copy/writer.h. */
MUST_CHECK int copy_to_bind(struct binder *binder, const PgQuery__CopyStmt *statement,
                            struct copy_format *format, struct bound_select *query,
                            struct error *err);
