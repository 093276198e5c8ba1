/* engine/write/context.h: what a statement that changes rows works with. */
#pragma once

#include "engine/query.h"
#include "txn/txn.h"

/* All are borrowed for the statement, which the caller has begun and will end. */
struct write_context {
    struct txn *txn;
    struct txn_service *txn_service;
    struct engine *engine;
    struct pool *pool;
    struct budget *budget;          /* The module's. */
    const struct fragment_map *map; /* Only for the number of fragments. */
    struct sequence_leases *leases; /* The module's. */
    atomic_uint *load_count;        /* The module's bulk loads, which divide their memory. */
    size_t row_size_limit;          /* As in struct write_target. */
    struct query_options query_options;
};

/* Has every cluster's stores take in what the transaction has defined and written so far. */
MUST_CHECK int write_flush(const struct write_context *context, struct error *err);
