/* sql/dml/feed.h: running the queries that feed rows to writes, and that prove a load's keys. */
#pragma once

#include "engine/write/loader.h"
#include "engine/write/upsert.h"
#include "sql/dml/dml.h"

struct row_consumer {
    int (*consume)(void *context, const struct result_rows *rows, struct error *err);
    void *context;
};

MUST_CHECK int feed_rows(const struct dml_context *context, const struct plan *plan,
                         const struct snapshot *snapshot, struct row_consumer consumer,
                         struct error *err);
/* The query whose results are the values, for each row of the source. */
struct logical_query feed_query(struct binder *binder, struct logical *source,
                                const struct expr_list *values);
/* Plans and runs a query on the latest commits, whatever the isolation level. tables are those
 * that the caller has not locked. */
MUST_CHECK int feed_latest_rows(const struct dml_context *context,
                                const struct logical_query *query, const struct value *parameters,
                                const struct table_list *tables, struct arena *arena,
                                struct row_consumer consumer, struct error *err);
/* The same for at most one row, of at most MAX_INDEX_PARTS values. It checks the binder's tables.
 */
MUST_CHECK int feed_first_row(const struct dml_context *context, struct binder *binder,
                              struct logical *source, const struct expr_list *values,
                              struct row_listener listener, struct error *err);
/* Finishes the load, and fails if it has repeated a key. */
MUST_CHECK int finish_load(const struct dml_context *context, struct loader *loader,
                           struct error *err);
