/* Where a client's thread meets the communication thread. Functions named txn_ run on the former,
 * and the static ones on the latter. */
#include "txn/gateway/gateway.h"

/* How soon a wait notices a cancel. */
#define WATCHDOG_US (50 * MILLISECOND_US)
#define APPLY_PATIENCE_US (8 * SECOND_US)

static int check_interrupts(const struct txn *txn, struct error *err) {
    if (atomic_load(&txn->is_canceled))
        return FAIL(err, SQLSTATE_CANCELED, "canceling statement due to user request");
    if (txn->deadline_us != 0 && io_now_us(txn->service->parts.io) >= txn->deadline_us)
        return FAIL(err, SQLSTATE_CANCELED, "canceling statement due to statement timeout");
    return 0;
}

static void forget_membership(struct txn *txn, struct txn_membership *membership) {
    memset(membership->parts, 0, txn->cluster_count * sizeof *membership->parts);
    membership->id = 0;
}

static void end_membership(struct txn *txn, struct txn_membership *membership) {
    for (uint32_t cluster = 0; cluster < txn->cluster_count; cluster++)
        if (membership->parts[cluster].was_asked)
            route_send_message(txn->service, cluster, MESSAGE_ABORT, membership->id, 0);
    forget_membership(txn, membership);
}

static void finish(struct txn *txn) {
    io_timer_stop(txn->service->parts.io, &txn->watchdog);
    /* Its other locks are of no more use. */
    if (txn->current.is_lost)
        end_membership(txn, &txn->current);
    complete(txn->completion, txn->has_failed ? -1 : 0);
}

static void fail(struct txn *txn, const struct error *err) {
    if (!txn->has_failed)
        *txn->completion->err = *err;
    txn->has_failed = true;
}

static void report_unknown_outcome(const struct cluster_call *call, struct error *err) {
    struct error cause = *err;
    error_set(err, SQLSTATE_OUTCOME_UNKNOWN,
              "cluster %u did not say whether the transaction committed", call->route.cluster);
    error_detail(err, "The last attempt to ask failed: %s.", cause.message);
    error_hint(err, "Look before running it again, or set omega.request_id to make that safe.");
}

static bool may_have_committed(const struct cluster_call *call) {
    const struct request_header *header = &call->route.header;
    if (!(header->flags & REQUEST_COMMITS) || !call->route.was_sent)
        return false;
    bool has_written = header->kind == REQUEST_KEYED;
    for (uint32_t cluster = 0; cluster < call->txn->cluster_count; cluster++)
        has_written |= call->membership->parts[cluster].has_written;
    return has_written;
}

static void note_loss(struct cluster_call *call, struct error *err) {
    if (error_is(err, SQLSTATE_UNAVAILABLE) && may_have_committed(call))
        report_unknown_outcome(call, err);
    call->membership->is_lost = true;
    call->membership->loss = *err;
}

static void note_reply(struct cluster_call *call, struct bytes reply) {
    struct reader in = reader_of(reply);
    struct reply_header header = reply_header_decode(&in);
    struct txn_part *part = &call->membership->parts[call->route.cluster];
    part->epoch = header.epoch;
    part->sequence = call->route.header.sequence;
    part->first_undone = NOTHING_UNDONE;
    part->has_written = header.has_written;
    if (header.has_failed || !(call->route.header.flags & REQUEST_COMMITS))
        return;
    /* Only the last answer ends it: a commit that wrote nothing asks each cluster by itself. */
    if (call->txn->calls_pending == 1 && !call->txn->has_failed)
        forget_membership(call->txn, call->membership);
}

static void call_ended(struct route *route, const struct error *failure, struct bytes reply) {
    struct cluster_call *call = CONTAINER_OF(route, struct cluster_call, route);
    struct txn *txn = call->txn;
    struct reader body;
    struct error err;
    int rc = route_read_reply(failure, reply, &body, &err);
    if (rc == 0) {
        buffer_put(&call->reply, body.next, body.left);
        rc = buffer_check(&call->reply, &err);
    }
    if (call->membership && failure)
        note_loss(call, &err);
    else if (call->membership)
        note_reply(call, reply);
    if (rc != 0 && error_is(&err, SQLSTATE_CANCELED))
        rc |= check_interrupts(txn, &err);
    if (rc != 0)
        fail(txn, &err);
    if (--txn->calls_pending == 0)
        finish(txn);
}

/* A transaction's request is withdrawn, not abandoned: only its reply tells what it has done. */
static void interrupt(struct cluster_call *call, const struct error *reason) {
    struct txn *txn = call->txn;
    struct route *route = &call->route;
    if (route_is_idle(route) || route->header.kind == REQUEST_COMMIT)
        return;
    if (call->membership && route->was_sent) {
        route_send_message(txn->service, route->cluster, MESSAGE_WITHDRAW, route->header.txn_id,
                           route->header.sequence);
        return;
    }
    route_cancel(route);
    fail(txn, reason);
    txn->calls_pending--;
}

static void start_watchdog(struct txn *txn, void (*fire)(struct timer *timer)) {
    struct io *io = txn->service->parts.io;
    uint64_t now_us = txn->deadline_us != 0 ? io_now_us(io) : 0;
    uint64_t left_us = txn->deadline_us > now_us ? txn->deadline_us - now_us : WATCHDOG_US;
    io_timer_start(io, &txn->watchdog, MIN(left_us, WATCHDOG_US), fire);
}

static void watch_exchange(struct timer *timer) {
    struct txn *txn = CONTAINER_OF(timer, struct txn, watchdog);
    struct error reason;
    if (check_interrupts(txn, &reason) != 0)
        for (uint32_t cluster = 0; cluster < txn->cluster_count; cluster++)
            interrupt(&txn->calls[cluster], &reason);
    if (txn->calls_pending == 0)
        finish(txn);
    else
        start_watchdog(txn, watch_exchange);
}

static void fill_header(struct cluster_call *call) {
    struct txn *txn = call->txn;
    struct txn_membership *membership = call->membership;
    struct request_header *header = &call->route.header;
    struct txn_part *part = &membership->parts[call->route.cluster];
    if (membership->id == 0) {
        membership->id = txn_id_make(net_tick(txn->service->net), txn->service->parts.module);
        header->flags |= REQUEST_IS_FIRST;
    }
    header->txn_id = membership->id;
    header->epoch = part->epoch;
    header->sequence = part->sequence + 1;
    header->connection = txn->connection;
    header->step = txn->step;
    header->first_undone = part->epoch != 0 ? part->first_undone : NOTHING_UNDONE;
    uint64_t lock_timeout_ms =
        (txn->statement.lock_timeout_us + MILLISECOND_US - 1) / MILLISECOND_US;
    header->lock_timeout_ms = (uint32_t)MIN(lock_timeout_ms, UINT32_MAX);
    part->was_asked = true;
}

static void begin_call(struct txn *txn, struct completion *completion) {
    struct gateway *gateway = txn->service->gateway;
    if (txn->connection == 0) {
        txn->connection = gateway->connections++ % UINT32_MAX + 1;
        list_append(&gateway->txns, &txn->link);
    }
    txn->completion = completion;
    txn->has_failed = false;
}

static void start_exchange(void *argument, struct completion *completion) {
    struct txn *txn = argument;
    begin_call(txn, completion);
    if (atomic_load(&txn->floor) == UINT64_MAX)
        atomic_store(&txn->floor, txn->service->gateway->floor);
    for (uint32_t cluster = 0; cluster < txn->cluster_count; cluster++) {
        struct cluster_call *call = &txn->calls[cluster];
        if (!call->is_staged)
            continue;
        if (call->membership)
            fill_header(call);
        txn->calls_pending++;
        leases_note_use(txn->service->gateway, cluster);
        route_start(txn->service, &call->route, call_ended);
    }
    start_watchdog(txn, watch_exchange);
}

static void applied(struct replica_wait *wait, const struct error *failure UNUSED) {
    finish(CONTAINER_OF(wait, struct txn, applied));
}

static void watch_applying(struct timer *timer) {
    struct txn *txn = CONTAINER_OF(timer, struct txn, watchdog);
    struct error err;
    int rc = check_interrupts(txn, &err);
    if (rc == 0 && io_now_us(txn->service->parts.io) - txn->awaited_since_us > APPLY_PATIENCE_US)
        rc = FAIL(&err, SQLSTATE_UNAVAILABLE, "this module is still catching up with cluster %u",
                  txn->service->cluster);
    if (rc == 0) {
        start_watchdog(txn, watch_applying);
        return;
    }
    replica_cancel(&txn->applied);
    fail(txn, &err);
    finish(txn);
}

static void start_awaiting(void *argument, struct completion *completion) {
    struct txn *txn = argument;
    begin_call(txn, completion);
    txn->awaited_since_us = io_now_us(txn->service->parts.io);
    replica_await_applied(txn->service->parts.replica, txn->awaited_index, &txn->applied, applied);
    start_watchdog(txn, watch_applying);
}

static void start_ending_current(void *argument, struct completion *completion) {
    end_membership(argument, &((struct txn *)argument)->current);
    complete(completion, 0);
}

static void start_ending_lasting(void *argument, struct completion *completion) {
    end_membership(argument, &((struct txn *)argument)->lasting);
    complete(completion, 0);
}

static void start_disconnecting(void *argument, struct completion *completion) {
    struct txn *txn = argument;
    end_membership(txn, &txn->current);
    end_membership(txn, &txn->lasting);
    list_remove(&txn->service->gateway->txns, &txn->link);
    complete(completion, 0);
}

int txn_call(struct txn *txn, void (*start)(void *txn, struct completion *completion),
             struct error *err) {
    return txn->service->parts.call(txn->service->parts.io, start, txn, err);
}

static void call_surely(struct txn *txn, void (*start)(void *txn, struct completion *completion)) {
    struct error err;
    int rc = txn_call(txn, start, &err);
    ASSERT(rc == 0);
}

void txn_end_membership(struct txn *txn, struct txn_membership *membership) {
    if (membership->id != 0)
        call_surely(txn, membership == &txn->current ? start_ending_current : start_ending_lasting);
    membership->is_lost = false;
}

void txn_disconnect(struct txn *txn) {
    if (txn->connection != 0)
        call_surely(txn, start_disconnecting);
}

int txn_await_applied(struct txn *txn, uint64_t index, struct error *err) {
    txn->awaited_index = index;
    return txn_call(txn, start_awaiting, err);
}

struct buffer *txn_stage(struct txn *txn, uint32_t cluster, enum request_kind kind,
                         struct txn_membership *membership) {
    struct cluster_call *call = &txn->calls[cluster];
    call->membership = membership;
    call->is_staged = true;
    call->reply.size = 0;
    call->reply.failed = false;
    struct buffer *body = route_prepare(&call->route, cluster, kind);
    call->route.header.map_version = txn_map(txn)->version;
    return body;
}

static int check_staged(const struct txn *txn, struct error *err) {
    for (uint32_t cluster = 0; cluster < txn->cluster_count; cluster++) {
        const struct cluster_call *call = &txn->calls[cluster];
        if (!call->is_staged)
            continue;
        /* Even a plain read: it would miss the transaction's own writes. */
        if (txn->current.is_lost && call->membership != &txn->lasting) {
            *err = txn->current.loss;
            return -1;
        }
        /* Perhaps it is by now, which txn_sync_catalog finds out. */
        if (call->route.header.map_version != ANY_MAP &&
            txn_check_membership(txn, txn->map, err) != 0) {
            memcpy(err->sqlstate, SQLSTATE_STALE_PLAN, sizeof err->sqlstate);
            return -1;
        }
        PROPAGATE(buffer_check(&call->route.request, err));
        if (call->route.request.size > MESSAGE_MAX_SIZE / 2)
            return FAIL(err, SQLSTATE_LIMIT_EXCEEDED, "the rows are too large to send");
        if (call->route.header.kind != REQUEST_COMMIT)
            PROPAGATE(check_interrupts(txn, err));
    }
    return 0;
}

int txn_exchange(struct txn *txn, struct error *err) {
    int rc = check_staged(txn, err);
    if (rc == 0)
        rc = txn_call(txn, start_exchange, err);
    for (uint32_t cluster = 0; cluster < txn->cluster_count; cluster++)
        txn->calls[cluster].is_staged = false;
    if (rc != 0 && txn->current.is_lost && txn->may_start_over &&
        error_is(&txn->current.loss, SQLSTATE_SERIALIZATION_FAILURE)) {
        txn->current.is_lost = false;
        memcpy(err->sqlstate, SQLSTATE_STALE_PLAN, sizeof err->sqlstate);
    }
    return rc;
}

struct reader txn_reply(const struct txn *txn, uint32_t cluster) {
    return reader_of(buffer_view(&txn->calls[cluster].reply));
}

void txn_recycle_calls(struct txn *txn) {
    for (uint32_t cluster = 0; cluster < txn->cluster_count; cluster++) {
        buffer_recycle(&txn->calls[cluster].route.request);
        buffer_recycle(&txn->calls[cluster].reply);
    }
}
