/* sql/planner.h: from a logical query to a distributed plan, and from a plan to EXPLAIN's text.
 * Both run on the client's thread. */
#pragma once

#include "cluster/fragment_map.h"
#include "engine/query.h"
#include "sql/logical.h"
#include "storage/statistics.h"

struct planner_context {
    struct txn *txn;
    const struct fragment_map *map; /* plan_query takes the statement's from txn. */
    uint32_t cluster;               /* The one that the statistics cover. */
    uint32_t module_count;          /* Of the system. */
    uint32_t thread_count;          /* Compute threads of each module. */
    size_t memory_size;             /* The budget of each module. */
    /* Set to store_statistics and statistics_release, except in tests. */
    struct store *store;
    int (*get_statistics)(struct store *store, const struct table_def *table,
                          struct table_statistics **out, struct error *err);
    void (*release_statistics)(struct table_statistics *statistics);
};

/* Rewrites the query's tree in place, so a tree is planned only once. The plan lives in the arena,
 * which must be the binder's, and holds the parameters' values as constants. */
MUST_CHECK int plan_query(const struct planner_context *context, const struct logical_query *query,
                          const struct value *parameters, struct arena *arena, struct plan **out,
                          struct error *err);

/* Writes lines that each end in a newline. profile is NULL unless the plan has run; config names
 * the modules in it. */
void plan_explain(struct buffer *out, const struct plan *plan, const struct query_profile *profile,
                  const struct config *config);
