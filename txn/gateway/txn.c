/* The life of a connection's transactions and statements. Runs on the client's thread. */
#include <stdlib.h>

#include "txn/gateway/gateway.h"

/* An idle connection keeps no larger buffer. */
#define KEPT_BUFFER_SIZE (64 * 1024)

struct txn *txn_create(struct txn_service *service) {
    struct txn *txn = NEW(struct txn);
    txn->service = service;
    txn->floor = UINT64_MAX;
    txn_adopt_map(txn);
    pthread_mutex_init(&txn->load_mutex, NULL);
    return txn;
}

void txn_free(struct txn *txn) {
    for (uint32_t cluster = 0; cluster < txn->cluster_count; cluster++) {
        route_release(&txn->calls[cluster].route);
        buffer_release(&txn->calls[cluster].reply);
    }
    load_destroy(txn->load);
    txn_release_catalogs(txn);
    arena_release(&txn->statement_arena);
    arena_release(&txn->arena);
    free(txn->catalogs_given.items);
    free(txn->table_changes.items);
    free(txn->holds.items);
    free(txn->calls);
    free(txn->lasting.parts);
    free(txn->current.parts);
    free(txn);
}

void txn_destroy(struct txn *txn) {
    if (!txn)
        return;
    txn_disconnect(txn);
    pthread_mutex_destroy(&txn->load_mutex);
    txn_free(txn);
}

void txn_cancel(struct txn *txn) {
    atomic_store(&txn->is_canceled, true);
}

bool txn_has_one_snapshot(const struct txn *txn) {
    return txn->options.isolation == ISOLATION_REPEATABLE_READ ||
           (txn->options.isolation == ISOLATION_SERIALIZABLE && txn->options.is_read_only &&
            !txn->reads_under_locks);
}

struct txn_membership *txn_if_joined(struct txn *txn, uint32_t cluster) {
    return txn->current.parts[cluster].epoch != 0 ? &txn->current : NULL;
}

bool txn_may_commit_in(const struct txn *txn, uint32_t cluster) {
    for (uint32_t other = 0; other < txn->cluster_count; other++)
        if (other != cluster && txn->current.parts[other].was_asked)
            return false;
    return txn->statement.is_last;
}

/* Transactions */

void txn_begin(struct txn *txn, const struct txn_options *options) {
    txn->options = *options;
}

int txn_set_options(struct txn *txn, const struct txn_options *options, struct error *err) {
    bool has_begun = txn->has_read || txn->current.id != 0;
    if (has_begun && options->isolation != txn->options.isolation)
        return FAIL(err, SQLSTATE_ACTIVE_TRANSACTION,
                    "SET TRANSACTION ISOLATION LEVEL must be called before any query");
    if (has_begun && txn->options.is_read_only && !options->is_read_only)
        return FAIL(err, SQLSTATE_ACTIVE_TRANSACTION,
                    "transaction read-write mode must be set before any query");
    /* What it has read so far would not fit a snapshot taken now. */
    txn->reads_under_locks |= has_begun && !txn_has_one_snapshot(txn);
    txn->options = *options;
    return 0;
}

const struct txn_options *txn_options(const struct txn *txn) {
    return &txn->options;
}

static void shrink_buffers(struct txn *txn) {
    for (uint32_t cluster = 0; cluster < txn->cluster_count; cluster++) {
        struct cluster_call *call = &txn->calls[cluster];
        if (call->route.request.capacity > KEPT_BUFFER_SIZE)
            buffer_release(&call->route.request);
        if (call->reply.capacity > KEPT_BUFFER_SIZE)
            buffer_release(&call->reply);
    }
}

void txn_abort(struct txn *txn) {
    txn_end_membership(txn, &txn->current);
    txn_undo_table_changes(txn, 0);
    arena_release(&txn->arena);
    shrink_buffers(txn);
    txn->has_read = false;
    txn->reads_under_locks = false;
    txn->may_start_over = false;
    txn->timestamp = 0;
    txn->step = 0;
    txn->statement_step = 0;
    atomic_store(&txn->floor, UINT64_MAX);
}

/* One that wrote, and this module's own if it can be. cluster_count if none wrote. */
static uint32_t choose_decider(const struct txn *txn) {
    for (uint32_t i = 0; i < txn->cluster_count; i++) {
        uint32_t cluster = (txn->service->cluster + i) % txn->cluster_count;
        if (txn->current.parts[cluster].has_written)
            return cluster;
    }
    return txn->cluster_count;
}

static struct buffer *stage_commit(struct txn *txn, uint32_t cluster) {
    struct buffer *out = txn_stage(txn, cluster, REQUEST_COMMIT, &txn->current);
    txn->calls[cluster].route.header.flags |= REQUEST_COMMITS;
    return out;
}

static void stage_two_phase_commit(struct txn *txn, uint32_t decider) {
    struct buffer *out = stage_commit(txn, decider);
    for (uint32_t cluster = 0; cluster < txn->cluster_count; cluster++) {
        const struct txn_part *part = &txn->current.parts[cluster];
        if (cluster == decider || part->epoch == 0 ||
            (!part->has_written && !rule_holds(txn->service, RULE_LOCK_HOLDERS_PREPARE)))
            continue;
        buffer_varint(out, cluster);
        buffer_u64(out, part->epoch);
        buffer_u32(out, part->sequence + 1);
        buffer_u32(out, part->first_undone);
    }
}

static int commit(struct txn *txn, struct error *err) {
    if (txn->current.is_lost) {
        *err = txn->current.loss;
        return -1;
    }
    uint32_t decider = choose_decider(txn);
    if (decider < txn->cluster_count) {
        stage_two_phase_commit(txn, decider);
        return txn_exchange(txn, err);
    }
    bool holds_locks = false;
    for (uint32_t cluster = 0; cluster < txn->cluster_count; cluster++) {
        if (txn_if_joined(txn, cluster)) {
            stage_commit(txn, cluster);
            holds_locks = true;
        }
    }
    return holds_locks ? txn_exchange(txn, err) : 0;
}

int txn_commit(struct txn *txn, struct error *err) {
    txn->may_start_over = false;
    int rc = commit(txn, err);
    txn_abort(txn); /* Whatever is left of it. */
    return rc;
}

uint32_t txn_savepoint(struct txn *txn) {
    return ++txn->step;
}

void txn_rollback_to(struct txn *txn, uint32_t savepoint) {
    for (uint32_t cluster = 0; cluster < txn->cluster_count; cluster++) {
        struct txn_part *part = &txn->current.parts[cluster];
        part->first_undone = MIN(part->first_undone, savepoint);
    }
    txn_undo_table_changes(txn, savepoint);
}

/* Statements */

void txn_statement_begin(struct txn *txn, const struct statement_options *options) {
    txn_adopt_map(txn);
    txn->statement = *options;
    txn->statement_step = txn_savepoint(txn);
    txn->may_start_over = options->may_redo && txn->current.id == 0 && !txn->current.is_lost;
    txn->deadline_us = options->statement_timeout_us == 0
                           ? 0
                           : io_now_us(txn->service->parts.io) + options->statement_timeout_us;
    txn->catalog = NULL;
    atomic_store(&txn->is_canceled, false);
}

static void release_statement(struct txn *txn) {
    txn_release_catalogs(txn);
    arena_reset(&txn->statement_arena);
    if (txn->timestamp == 0)
        atomic_store(&txn->floor, UINT64_MAX);
}

void txn_statement_redo(struct txn *txn) {
    txn_rollback_to(txn, txn->statement_step);
    release_statement(txn);
    txn_adopt_map(txn);
}

void txn_statement_end(struct txn *txn, bool succeeded) {
    if (!succeeded)
        txn_rollback_to(txn, txn->statement_step);
    release_statement(txn);
    txn_recycle_calls(txn);
    txn->statement = (struct statement_options){0};
    txn->may_start_over = false;
    txn->deadline_us = 0;
    atomic_store(&txn->is_canceled, false);
}
