/* engine/write/sequence.h: the values of sequences.
 *
 * A sequence's store has one row: last_value, log_cnt and is_called. A gateway leases a range by
 * moving last_value on, in a transaction of its own that commits at once, and its connections then
 * draw from that range. Leases start at one value and grow with use. setval counts itself in
 * log_cnt, and a statement reads that before it draws from a lease, so none outlives a setval. */
#pragma once

#include "engine/write/context.h"

/* A module's. Any thread may use it. */
struct sequence_leases *sequence_leases_create(void);
/* Accepts NULL. */
void sequence_leases_destroy(struct sequence_leases *leases);

/* Gives a new sequence its columns and its key. */
void sequence_define_row(struct table_def *sequence, struct arena *arena);
/* Stores the row of a sequence that the transaction has just put with a new store. */
MUST_CHECK int sequence_begin(const struct write_context *context, const struct table_def *sequence,
                              int64_t next, struct error *err);

/* One connection's way to the sequences. The caller sets the context, and leaves the rest zero. */
struct sequence_client {
    const struct write_context *context;
    struct txn *txn;
};

void sequence_client_release(struct sequence_client *client);
/* *is_checked is false for a statement's first call on the sequence; this sets it. */
MUST_CHECK int sequence_next(struct sequence_client *client, const struct table_def *sequence,
                             bool *is_checked, int64_t *out, struct error *err);
MUST_CHECK int sequence_set(struct sequence_client *client, const struct table_def *sequence,
                            int64_t value, bool is_called, struct error *err);
