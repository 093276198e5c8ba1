/* engine/write/context.h: what a statement that changes rows works with. */
#pragma once

#include "engine/query.h"
#include "engine/run/admission.h"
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
    struct admission *large_writes; /* The module's. */
    size_t row_size_limit;          /* As in struct write_target. */
    struct query_options query_options;
};

/* Has every cluster's stores take in what the transaction has defined and written so far. */
MUST_CHECK int write_flush(const struct write_context *context, struct error *err);

/* Rows are copied several times on their way to a coordinator, so large sends take turns. A small
 * one does not wait. The turn ends with write_end_turn, in either case. */
MUST_CHECK int write_await_turn(const struct write_context *context, size_t size,
                                struct admission_turn *turn, struct error *err);
void write_end_turn(const struct write_context *context, struct admission_turn *turn);
