/* Taking locks for a request: waiting, timing out, and escalating. */
#include "txn/coordinator/request.h"

#define DEADLOCK_TIMEOUT_US (100 * MILLISECOND_US)
/* After this many of a table's keys, the table's lock replaces theirs if it is free. */
#define KEYS_TO_TRY_ESCALATION 32768
/* After this many it is waited for, so that a transaction's locks take bounded memory. */
#define KEYS_TO_FORCE_ESCALATION (4 * KEYS_TO_TRY_ESCALATION)

static void lock_timer_fired(struct timer *timer);

/* Returns false if the lock timeout has passed. */
static bool start_lock_timer(struct request *request) {
    struct io *io = request->coordinator->service->parts.io;
    uint64_t timeout_us = request->header.lock_timeout_ms * MILLISECOND_US;
    uint64_t waited_us = io_now_us(io) - request->waiting_since_us;
    if (timeout_us > 0 && waited_us >= timeout_us)
        return false;
    uint64_t left_us = timeout_us > 0 ? timeout_us - waited_us : UINT64_MAX;
    io_timer_start(io, &request->lock_timer, MIN(left_us, DEADLOCK_TIMEOUT_US), lock_timer_fired);
    return true;
}

static void lock_timer_fired(struct timer *timer) {
    struct request *request = CONTAINER_OF(timer, struct request, lock_timer);
    struct participant *participant = request->participant;
    if (!participant->owner.waiting)
        return;
    if (start_lock_timer(request)) {
        deadlock_search(request->coordinator, participant);
        return;
    }
    lock_stop_waiting(&request->coordinator->locks, &participant->owner);
    error_set(&request->error, SQLSTATE_LOCK_NOT_AVAILABLE,
              "canceling statement due to lock timeout");
    request->has_failed = true;
    request_wake(request);
}

int request_lock(struct request *request, const struct lock_name *name, enum lock_mode mode,
                 bool waits, struct claim **out, struct error *err) {
    struct coordinator *coordinator = request->coordinator;
    struct participant *participant = request->participant;
    *out = lock_acquire(&coordinator->locks, &participant->owner, name, mode,
                        waits && !request->interruption);
    if (*out)
        return 0;
    PROPAGATE(request_check_interruption(request, err));
    if (!waits)
        return FAIL(err, SQLSTATE_LOCK_NOT_AVAILABLE, "could not obtain lock on %s",
                    name->kind == LOCK_ON_KEY ? "row" : "relation");
    participant->wait_number = net_tick(coordinator->service->net);
    request->waiting_since_us = io_now_us(coordinator->service->parts.io);
    start_lock_timer(request);
    return REQUEST_WAITS;
}

int request_lock_table(struct request *request, const struct table_use *table, enum lock_mode mode,
                       bool waits, struct claim **out, struct error *err) {
    struct lock_name name = {.kind = LOCK_ON_TABLE, .object = table->table_id};
    PROPAGATE(request_hold_map(request, err));
    PROPAGATE(request_lock(request, &name, mode, waits, out, err));
    return request_check_table(request, table, err);
}

static bool covers_keys(const struct claim *table, enum lock_mode mode) {
    return claim_has(table, LOCK_EXCLUSIVE) ||
           (mode <= LOCK_SHARED && claim_mode(table) >= LOCK_SHARED);
}

static int escalate(struct request *request, struct claim *table, bool waits, struct error *err) {
    struct lock_table *locks = &request->coordinator->locks;
    const struct lock_name *name = &table->lock->name;
    enum lock_mode mode = claim_mode(table) == LOCK_INTENT_SHARED ? LOCK_SHARED : LOCK_EXCLUSIVE;
    if (table->keys_locked >= KEYS_TO_FORCE_ESCALATION)
        PROPAGATE(request_lock(request, name, mode, waits, &table, err));
    else if (!lock_acquire(locks, table->owner, name, mode, false))
        return 0;
    lock_release_keys(locks, table->owner, name->object);
    table->keys_locked = 0;
    return 0;
}

int request_lock_key(struct request *request, struct claim *table, const struct row_key *key,
                     enum lock_mode mode, bool waits, struct error *err) {
    if (table->keys_locked > 0 && table->keys_locked % KEYS_TO_TRY_ESCALATION == 0)
        PROPAGATE(escalate(request, table, waits, err));
    if (covers_keys(table, mode))
        return 0;
    struct lock_name name = {LOCK_ON_KEY, table->lock->name.object, key->fragment, key->key};
    uint32_t claims_before = table->owner->claim_count;
    struct claim *claim;
    PROPAGATE(request_lock(request, &name, mode, waits, &claim, err));
    table->keys_locked += table->owner->claim_count - claims_before;
    return 0;
}

int serve_lock_tables(struct request *request, struct reader *in, struct error *err) {
    enum lock_mode mode = reader_below(in, LOCK_MODE_COUNT);
    while (in->left > 0 && !in->failed) {
        struct table_use table = table_use_decode(in);
        struct claim *claim;
        if (!in->failed)
            PROPAGATE(request_lock_table(request, &table, mode, true, &claim, err));
    }
    return protocol_check(in, err);
}

int serve_lock(struct request *request, struct reader *in, struct error *err) {
    struct lock_name name = lock_name_decode(in);
    enum lock_mode mode = reader_below(in, LOCK_MODE_COUNT);
    bool waits = reader_u8(in);
    PROPAGATE(protocol_check(in, err));
    PROPAGATE(name.kind == LOCK_ON_ADVISORY ? request_hold_membership(request, err)
                                            : request_hold_map(request, err));
    struct claim *claim;
    if (waits)
        PROPAGATE(request_lock(request, &name, mode, true, &claim, err));
    else
        claim = lock_acquire(&request->coordinator->locks, &request->participant->owner, &name,
                             mode, false);
    buffer_u8(&request->reply, claim != NULL);
    return 0;
}

int serve_unlock(struct request *request, struct reader *in, struct error *err) {
    struct lock_name name = lock_name_decode(in);
    enum lock_mode mode = reader_below(in, LOCK_MODE_COUNT);
    PROPAGATE(protocol_check(in, err));
    lock_release_mode(&request->coordinator->locks, &request->participant->owner, &name, mode);
    return 0;
}
