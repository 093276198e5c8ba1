/* sql/dml/feed.h: running the queries that feed rows to writes, and that prove a load's keys. */
#pragma once

#include "engine/write/loader.h"
#include "sql/dml/dml.h"

struct row_consumer {
    int (*consume)(void *context, const struct result_rows *rows, struct error *err);
    void *context;
};

MUST_CHECK int feed_rows(const struct dml_context *context, const struct plan *plan,
                         const struct snapshot *snapshot, struct row_consumer consumer,
                         struct error *err);
/* Plans and runs a query that has no parameters on the latest commits, whatever the isolation
 * level. The caller has locked its tables. */
MUST_CHECK int feed_latest_rows(const struct dml_context *context,
                                const struct logical_query *query, struct arena *arena,
                                struct row_consumer consumer, struct error *err);
/* Finishes the load, and fails if it has repeated a key. */
MUST_CHECK int finish_load(const struct dml_context *context, struct loader *loader,
                           struct error *err);
