#include "txn/coordinator/request.h"

#include <stdlib.h>

static const struct {
    request_server *serve;
    bool needs_participant;
} kinds[REQUEST_KIND_COUNT] = {
    [REQUEST_READ] = {serve_read, false},         [REQUEST_KEYED] = {serve_keyed, false},
    [REQUEST_ROWS] = {serve_rows, true},          [REQUEST_SEGMENTS] = {serve_segments, true},
    [REQUEST_DEFINE] = {serve_define, true},      [REQUEST_LOCK_TABLES] = {serve_lock_tables, true},
    [REQUEST_LOCK] = {serve_lock, true},          [REQUEST_UNLOCK] = {serve_unlock, true},
    [REQUEST_CLAIM] = {serve_claim, true},        [REQUEST_COMMIT] = {serve_commit, true},
    [REQUEST_PREPARE] = {serve_prepare, true},    [REQUEST_OUTCOME] = {serve_outcome, false},
    [REQUEST_INQUIRE] = {serve_inquire, false},   [REQUEST_LEASE] = {serve_lease, false},
    [REQUEST_IDS] = {serve_ids, false},           [REQUEST_VACUUM] = {serve_vacuum, false},
    [REQUEST_ACTIVITY] = {serve_activity, false}, [REQUEST_EXPORT] = {serve_export, false},
    [REQUEST_REMAP] = {serve_remap, true},
};

static void run(struct request *request);

/* Ending */

static void dequeue(struct request *request) {
    if (request->queue)
        list_remove(request->queue, &request->queued);
    request->queue = NULL;
}

/* Stops every wait that can be stopped, and frees the request unless one is left. */
static void end(struct request *request) {
    struct coordinator *coordinator = request->coordinator;
    struct participant *participant = request->participant;
    request->caller = NULL;
    request->participant = NULL;
    if (participant) {
        participant->request = NULL;
        lock_stop_waiting(&coordinator->locks, &participant->owner);
    }
    if (request->votes_pending > 0)
        two_phase_cancel(coordinator, request);
    dequeue(request);
    request_give_room_back(request);
    replica_cancel(&request->replica_wait);
    io_timer_stop(coordinator->service->parts.io, &request->lock_timer);
    if (request->awaits_completion)
        return;
    list_remove(&coordinator->requests, &request->link);
    buffer_release(&request->reply);
    arena_release(&request->arena);
    free(request);
}

static void redirect(struct rpc_request *caller) {
    struct error err;
    error_set(&err, SQLSTATE_WRONG_MODULE, "the module that was asked is not the coordinator");
    rpc_fail(caller, &err);
}

void request_redirect(struct request *request) {
    if (request->caller)
        redirect(request->caller);
    end(request);
}

static int fail_lost(struct request *request) {
    request->is_lost = true;
    error_set(&request->error, SQLSTATE_SERIALIZATION_FAILURE,
              "the transaction was aborted in cluster %u", request->coordinator->service->cluster);
    error_detail(&request->error,
                 "The cluster has a new coordinator, or lost touch with this connection's module.");
    error_hint(&request->error, "Run the transaction again.");
    return -1;
}

void request_lose(struct request *request) {
    fail_lost(request);
    rpc_fail(request->caller, &request->error);
    end(request);
}

void requests_discard(struct coordinator *coordinator) {
    coordinator->run_is_posted = true; /* The loop has stopped. */
    LIST_FOR_EACH (request, &coordinator->requests, struct request, link) {
        request->awaits_completion = false;
        end(request);
    }
}

static void write_reply_header(struct request *request) {
    struct reply_header header = {
        .epoch = request->coordinator->epoch,
        .has_written = request->participant && request->participant->has_written,
        .has_failed = request->has_failed,
    };
    request->reply.size = 0;
    reply_header_encode(&request->reply, &header);
}

static void send_reply(struct request *request) {
    size_t size = request->reply.size;
    write_reply_header(request);
    if (request->has_failed)
        error_encode(&request->reply, &request->error);
    else
        request->reply.size = size;
    rpc_reply(request->caller, buffer_view(&request->reply));
    if (request->participant) {
        buffer_release(&request->participant->last_reply);
        request->participant->last_reply = request->reply;
        request->reply = (struct buffer){0};
    }
}

static void answer(struct request *request) {
    struct coordinator *coordinator = request->coordinator;
    struct participant *participant = request->participant;
    if (request->is_lost ||
        (request->has_failed && error_is(&request->error, SQLSTATE_WRONG_MODULE)))
        rpc_fail(request->caller, &request->error);
    else
        send_reply(request);
    end(request);
    if (participant && participant->state == PARTICIPANT_COMMITTED)
        participant_end(coordinator, participant);
    else if (participant && participant->state == PARTICIPANT_DECIDING)
        participant_abort(coordinator, participant);
}

/* Waiting */

static void run_ready(struct task *task) {
    struct coordinator *coordinator = CONTAINER_OF(task, struct coordinator, run_ready);
    for (struct link *link; (link = list_pop(&coordinator->ready));) {
        struct request *request = CONTAINER_OF(link, struct request, queued);
        request->queue = NULL;
        run(request);
    }
    coordinator->run_is_posted = false;
}

static void enqueue(struct request *request, struct list *queue) {
    dequeue(request);
    request->queue = queue;
    list_append(queue, &request->queued);
}

void request_wake(struct request *request) {
    struct coordinator *coordinator = request->coordinator;
    enqueue(request, &coordinator->ready);
    if (coordinator->run_is_posted)
        return;
    coordinator->run_is_posted = true;
    coordinator->run_ready.run = run_ready;
    io_post(coordinator->service->parts.io, &coordinator->run_ready);
}

int request_poll(struct request *request) {
    enqueue(request, &request->coordinator->polled);
    return REQUEST_WAITS;
}

void requests_poll(struct coordinator *coordinator) {
    LIST_FOR_EACH (request, &coordinator->polled, struct request, queued)
        request_wake(request);
}

void request_interrupt(struct request *request, enum interruption why) {
    request->interruption = why;
    if (request->participant->owner.waiting) {
        lock_stop_waiting(&request->coordinator->locks, &request->participant->owner);
        request->has_failed = request_check_interruption(request, &request->error) != 0;
        request_wake(request);
    }
}

int request_check_interruption(const struct request *request, struct error *err) {
    if (request->interruption == INTERRUPTED_BY_GATEWAY)
        return FAIL(err, SQLSTATE_CANCELED, "the request was withdrawn");
    if (request->interruption == NOT_INTERRUPTED)
        return 0;
    error_set(err, SQLSTATE_DEADLOCK, "deadlock detected");
    error_detail(err, "This transaction was the youngest of a cycle that waited for each other's "
                      "locks.");
    error_hint(err, "Run the transaction again.");
    return -1;
}

static void replica_wait_ended(struct replica_wait *wait, const struct error *failure) {
    struct request *request = CONTAINER_OF(wait, struct request, replica_wait);
    if (failure)
        request_redirect(request);
    else
        run(request);
}

int request_append(struct request *request, enum txn_entry type, struct buffer *entry,
                   const struct name_list *files) {
    const struct txn_parts *parts = &request->coordinator->service->parts;
    /* The write set has gone into the entry, so there is no way back. */
    if (buffer_check(entry, &request->error) != 0)
        io_halt(parts->io, &request->error);
    else
        replica_append(parts->replica, type, buffer_view(entry), files, &request->replica_wait,
                       replica_wait_ended);
    buffer_release(entry);
    return REQUEST_WAITS;
}

int request_confirm(struct request *request) {
    if (!request_begins(request, STEP_CONFIRMED))
        return 0;
    replica_confirm(request->coordinator->service->parts.replica, &request->replica_wait,
                    replica_wait_ended);
    return REQUEST_WAITS;
}

static void completed(struct completion *completion, int rc) {
    struct request *request = CONTAINER_OF(completion, struct request, completion);
    request->awaits_completion = false;
    request->has_failed = rc != 0;
    if (request->caller)
        run(request);
    else
        end(request);
}

int request_await_completion(struct request *request) {
    request->awaits_completion = true;
    return REQUEST_WAITS;
}

int request_log_writes(struct request *request) {
    struct participant *participant = request->participant;
    if (write_set_is_empty(&participant->writes))
        return 0;
    struct buffer entry = {0};
    struct name_list files = {0};
    buffer_u64(&entry, participant->owner.txn_id);
    write_set_take(&participant->writes, false, &entry, &files, &request->arena);
    return request_append(request, ENTRY_CHANGES, &entry, &files);
}

/* Admission */

static bool commits(const struct request *request) {
    return request->header.flags & REQUEST_COMMITS;
}

/* Makes the request one that has nothing left to do but send these bytes. */
static int answer_with(struct request *request, struct bytes reply) {
    buffer_put(&request->reply, reply.data, reply.size);
    request->header.flags = 0;
    request->steps |= STEP_SERVED;
    return 0;
}

static void attach(struct request *request, struct participant *participant) {
    request->participant = participant;
    participant->request = request;
    participant->sequence = request->header.sequence;
    if (request->header.first_undone != NOTHING_UNDONE)
        write_set_undo(&participant->writes, request->header.first_undone);
}

static int join(struct request *request, struct error *err) {
    struct coordinator *coordinator = request->coordinator;
    const struct request_header *header = &request->header;
    if (upkeep_txn_has_ended(coordinator, header->txn_id)) {
        fail_lost(request);
        if (commits(request))
            error_set(err, SQLSTATE_OUTCOME_UNKNOWN,
                      "cluster %u no longer knows whether the transaction committed",
                      coordinator->service->cluster);
        return -1;
    }
    if (header->epoch != 0 && rule_holds(coordinator->service, RULE_REQUESTS_CARRY_EPOCH))
        return fail_lost(request);
    /* Meant for an earlier epoch, so its gateway may have given up on it since. */
    if (commits(request) && header->sent_time < coordinator->first_time)
        return FAIL(err, SQLSTATE_WRONG_MODULE, "the request is older than the epoch");
    if (coordinator_holds_back(coordinator, header->flags & REQUEST_IS_FIRST))
        return request_poll(request);
    uint64_t connection = txn_id_make(header->connection, txn_id_gateway(header->txn_id));
    attach(request, participant_create(coordinator, header->txn_id, connection));
    return 0;
}

static int admit(struct request *request, struct error *err) {
    const struct request_header *header = &request->header;
    struct participant *participant = participant_find(request->coordinator, header->txn_id);
    if (!participant) {
        const struct outcome *outcome =
            ledger_find_outcome(request->coordinator->service->ledger, header->txn_id);
        if (outcome)
            return answer_with(request, (struct bytes){outcome->reply, outcome->reply_size});
        return join(request, err);
    }
    if (participant->request)
        return fail_lost(request);
    if (participant->state == PARTICIPANT_PREPARED && header->kind == REQUEST_PREPARE)
        return answer_with(request, (struct bytes){0});
    if (participant->state != PARTICIPANT_ACTIVE || header->sequence != participant->sequence + 1)
        return fail_lost(request);
    attach(request, participant);
    return 0;
}

/* Running */

/* Large transactions wait here for merges to catch up, which keeps the deltas in memory bounded. */
static int log_writes_if_due(struct request *request) {
    if (!request->participant || !request->participant->writes.must_be_logged)
        return 0;
    if (store_is_congested(request->coordinator->service->parts.store) && !request->interruption)
        return request_poll(request);
    return request_log_writes(request);
}

/* Small ones wait later, and not at all while merges fail: their deletes may be what frees a disk.
 */
static int await_merges_if_flooded(struct request *request) {
    const struct coordinator *coordinator = request->coordinator;
    bool may_write = request->participant && (request->header.kind == REQUEST_ROWS ||
                                              request->header.kind == REQUEST_KEYED);
    return may_write && !request->interruption && coordinator->merger.resting_ticks == 0 &&
                   store_is_flooded(coordinator->service->parts.store)
               ? request_poll(request)
               : 0;
}

static int advance(struct request *request, struct error *err) {
    if (request->header.txn_id != 0 && !(request->steps & STEP_ADMITTED)) {
        PROPAGATE(admit(request, err));
        request->steps |= STEP_ADMITTED;
    }
    if (!(request->steps & STEP_SERVED)) {
        struct reader in = reader_of(request->body);
        PROPAGATE(await_merges_if_flooded(request));
        PROPAGATE(log_writes_if_due(request));
        PROPAGATE(kinds[request->header.kind].serve(request, &in, err));
        PROPAGATE(buffer_check(&request->reply, err));
        request->steps |= STEP_SERVED;
    }
    return commits(request) ? request_commit(request) : log_writes_if_due(request);
}

static void run(struct request *request) {
    dequeue(request);
    io_timer_stop(request->coordinator->service->parts.io, &request->lock_timer);
    if (!request->has_failed) {
        int rc = advance(request, &request->error);
        /* The lock's holder may need the room. */
        if (rc == REQUEST_WAITS && request->participant && request->participant->owner.waiting)
            request_give_room_back(request);
        if (rc == REQUEST_WAITS)
            return;
        request->has_failed = rc != 0;
    }
    /* A deposed coordinator could not know that its successor has committed the same request. */
    if (request->has_failed && commits(request) && request_confirm(request) == REQUEST_WAITS)
        return;
    answer(request);
}

static bool is_well_formed(const struct coordinator *coordinator,
                           const struct request_header *header) {
    if (header->flags & REQUEST_IS_LOCAL)
        return header->txn_id == 0 && header->flags == REQUEST_IS_LOCAL &&
               (header->kind == REQUEST_READ || header->kind == REQUEST_KEYED);
    if (header->txn_id == 0)
        return !kinds[header->kind].needs_participant && header->flags == 0;
    return txn_id_gateway(header->txn_id) < coordinator->service->module_count;
}

static bool is_from_gateway(enum request_kind kind) {
    return kind != REQUEST_PREPARE && kind != REQUEST_OUTCOME && kind != REQUEST_INQUIRE;
}

/* Returns whether the request repeats its transaction's last, and so has been dealt with. */
static bool serve_resend(struct coordinator *coordinator, const struct request_header *header,
                         struct rpc_request *caller) {
    struct participant *participant = participant_find(coordinator, header->txn_id);
    if (!participant || participant->sequence != header->sequence)
        return false;
    if (participant->request) {
        redirect(participant->request->caller);
        participant->request->caller = caller;
    } else {
        rpc_reply(caller, buffer_view(&participant->last_reply));
    }
    return true;
}

void request_arrived(void *context, struct rpc_request *caller, struct bytes body) {
    struct coordinator *coordinator = context;
    struct reader in = reader_of(body);
    struct request_header header = request_header_decode(&in);
    if (in.failed || !is_well_formed(coordinator, &header)) {
        rpc_fail_malformed(caller);
        return;
    }
    if (!coordinator->is_active && !(header.flags & REQUEST_IS_LOCAL)) {
        redirect(caller);
        return;
    }
    if (is_from_gateway(header.kind))
        upkeep_note_request(coordinator, caller->from);
    if (header.txn_id != 0 && serve_resend(coordinator, &header, caller))
        return;
    struct request *request = memory_new(1, sizeof *request + in.left + MEMORY_PADDING);
    request->coordinator = coordinator;
    request->caller = caller;
    request->header = header;
    request->body = (struct bytes){memcpy(request + 1, in.next, in.left), in.left};
    request->arrival_time = net_clock(coordinator->service->net);
    request->completion = (struct completion){completed, &request->error};
    write_reply_header(request);
    request->reply_start = request->reply.size;
    list_append(&coordinator->requests, &request->link);
    run(request);
}
