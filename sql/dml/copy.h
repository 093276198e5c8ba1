/* sql/dml/copy.h: COPY FROM STDIN and COPY TO STDOUT, on the client's thread and inside a statement
 * of the transaction. The binder is a new one, and outlives the copy. */
#pragma once

#include "sql/dml/dml.h"

struct copy_from;

/* Binds the statement. Only this call fails with SQLSTATE_STALE_PLAN. Borrows the context. */
MUST_CHECK int copy_from_begin(const struct dml_context *context, struct binder *binder,
                               const PgQuery__CopyStmt *statement, struct copy_from **out,
                               struct error *err);
/* For CopyInResponse. The format is always text. */
uint32_t copy_from_column_count(const struct copy_from *copy);
/* Copies the next bytes, which may be cut anywhere. May wait, and may report an earlier line. */
MUST_CHECK int copy_from_feed(struct copy_from *copy, struct bytes data, struct error *err);
MUST_CHECK int copy_from_finish(struct copy_from *copy, uint64_t *row_count, struct error *err);
/* Due in every case, before txn_statement_end. Stops what still runs. Accepts NULL. */
void copy_from_close(struct copy_from *copy);

struct copy_to;

/* Binds the statement, and gives the query, which the caller runs as it would a SELECT. */
MUST_CHECK int copy_to_bind(struct binder *binder, const PgQuery__CopyStmt *statement,
                            struct copy_to **out, struct bound_select *query, struct error *err);
/* Each appends the contents of one CopyData. The header is empty unless it was asked for. */
void copy_to_header(struct copy_to *copy, struct buffer *out);
void copy_to_row(struct copy_to *copy, const struct result_rows *rows, uint32_t row,
                 struct buffer *out);
