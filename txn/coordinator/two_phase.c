/* Committing. A transaction in one cluster is one entry. Otherwise:
 *
 *   gateway        decider                      other participant
 *      |-- commit -->|------- prepare ---------->| logs its writes, locks and vote
 *      |             |<------ ready -------------|
 *      |<-- done ----| logs its writes and the decision
 *                    |------- outcome ---------->| logs it, and releases its locks
 *                    |<------ logged ------------|
 *
 * The decider decides only from its participant, which dies with the epoch. So a coordinator that
 * has confirmed its epoch, and has neither that nor a decision, can answer "aborted" for good. */
#include <stdlib.h>

#include "txn/coordinator/request.h"
#include "txn/route.h"

#define TICKS_BEFORE_INQUIRY 3

/* A request of this coordinator's to another cluster. */
struct errand {
    struct route route;
    struct coordinator *coordinator;
    uint64_t txn_id;
    struct request *request; /* The commit that awaits it, if it asks for a vote. */
    struct link link;
};

static struct errand *errand_create(struct coordinator *coordinator, uint32_t cluster,
                                    enum request_kind kind, uint64_t txn_id) {
    struct errand *errand = NEW(struct errand);
    errand->coordinator = coordinator;
    errand->txn_id = txn_id;
    route_prepare(&errand->route, cluster, kind);
    list_append(&coordinator->errands, &errand->link);
    return errand;
}

static void errand_destroy(struct errand *errand) {
    list_remove(&errand->coordinator->errands, &errand->link);
    route_release(&errand->route);
    free(errand);
}

void two_phase_cancel(struct coordinator *coordinator, const struct request *request) {
    LIST_FOR_EACH (errand, &coordinator->errands, struct errand, link)
        if (!request || errand->request == request)
            errand_destroy(errand);
}

static struct buffer outcome_entry(uint64_t txn_id, uint64_t timestamp) {
    struct buffer entry = {0};
    buffer_u64(&entry, txn_id);
    buffer_varint(&entry, timestamp);
    return entry;
}

void two_phase_append_outcome(struct coordinator *coordinator, uint64_t txn_id,
                              uint64_t timestamp) {
    struct buffer entry = outcome_entry(txn_id, timestamp);
    replica_append(coordinator->service->parts.replica, ENTRY_OUTCOME, buffer_view(&entry), NULL,
                   NULL, NULL);
    buffer_release(&entry);
}

/* A cluster leaves only when it holds no locks, and all have heard what it decided. */
static bool was_removed(const struct coordinator *coordinator, uint32_t cluster) {
    const struct config *config = coordinator->service->parts.config;
    return cluster < config->cluster_count && !config_has_cluster(config, cluster);
}

/* The decider */

static void outcome_delivered(struct route *route, const struct error *failure,
                              struct bytes reply) {
    struct errand *errand = CONTAINER_OF(route, struct errand, route);
    struct decision *decision =
        ledger_find_decision(errand->coordinator->service->ledger, errand->txn_id);
    struct reader in;
    struct error err;
    if (decision) {
        decision->calls_pending--;
        decision->clusters_told += route_read_reply(failure, reply, &in, &err) == 0;
    }
    errand_destroy(errand);
}

static void tell_outcome(struct coordinator *coordinator, const struct id_list *clusters,
                         uint64_t txn_id, uint64_t timestamp) {
    ARRAY_FOR_EACH (cluster, clusters) {
        if (was_removed(coordinator, *cluster))
            continue;
        struct errand *errand = errand_create(coordinator, *cluster, REQUEST_OUTCOME, txn_id);
        buffer_u64(&errand->route.request, txn_id);
        buffer_varint(&errand->route.request, timestamp);
        route_start(coordinator->service, &errand->route, outcome_delivered);
    }
}

static void announce(struct coordinator *coordinator, struct decision *decision) {
    decision->clusters_told = 0;
    ARRAY_FOR_EACH (cluster, &decision->clusters)
        decision->clusters_told += was_removed(coordinator, *cluster);
    decision->calls_pending = decision->clusters.count - decision->clusters_told;
    tell_outcome(coordinator, &decision->clusters, decision->txn_id, decision->timestamp);
}

static void vote_arrived(struct route *route, const struct error *failure, struct bytes reply) {
    struct errand *errand = CONTAINER_OF(route, struct errand, route);
    struct request *request = errand->request;
    struct reader in;
    request->has_failed = route_read_reply(failure, reply, &in, &request->error) != 0;
    request->votes_pending--;
    errand_destroy(errand);
    if (request->has_failed) {
        two_phase_cancel(request->coordinator, request);
        request->votes_pending = 0;
        /* Told once only: a participant that misses it will inquire. */
        tell_outcome(request->coordinator, &request->others, request->header.txn_id, 0);
    }
    if (request->votes_pending == 0)
        request_wake(request);
}

/* Each prepare is sent on the gateway's behalf, as its next request to that cluster. */
static void ask_for_vote(struct request *request, struct reader *in) {
    struct coordinator *coordinator = request->coordinator;
    uint32_t cluster = reader_below(in, coordinator->service->cluster_limit);
    struct errand *errand =
        errand_create(coordinator, cluster, REQUEST_PREPARE, request->header.txn_id);
    struct request_header *header = &errand->route.header;
    header->txn_id = request->header.txn_id;
    header->step = request->header.step;
    header->epoch = reader_u64(in);
    header->sequence = reader_u32(in);
    header->first_undone = reader_u32(in);
    buffer_varint(&errand->route.request, coordinator->service->cluster);
    errand->request = request;
    ARRAY_PUSH(&request->arena, &request->others, cluster);
    request->votes_pending++;
    if (!in->failed)
        route_start(coordinator->service, &errand->route, vote_arrived);
}

int serve_commit(struct request *request, struct reader *in, struct error *err) {
    if (!request_begins(request, STEP_BEGUN))
        return 0;
    request->participant->state = PARTICIPANT_DECIDING;
    while (in->left > 0 && !in->failed)
        ask_for_vote(request, in);
    if (in->failed)
        two_phase_cancel(request->coordinator, request);
    PROPAGATE(protocol_check(in, err));
    return request->votes_pending > 0 ? REQUEST_WAITS : 0;
}

static int append_with_writes(struct request *request, enum txn_entry type, struct buffer *entry) {
    struct name_list files = {0};
    /* The client may start its next transaction before this one's writes are applied here, and that
     * one must wait for these locks like any other. */
    request->participant->owner.connection = 0;
    request_record_id(request);
    write_set_take(&request->participant->writes, true, entry, &files, &request->arena);
    return request_append(request, type, entry, &files);
}

/* The votes' replies have moved the clock past their timestamps. */
static int append_commit(struct request *request) {
    struct buffer entry = {0};
    buffer_u64(&entry, request->header.txn_id);
    buffer_varint(&entry, net_tick(request->coordinator->service->net));
    id_list_write(&entry, &request->others);
    buffer_bytes(&entry, request->reply.data + request->reply_start,
                 request->reply.size - request->reply_start);
    return append_with_writes(request, ENTRY_COMMIT, &entry);
}

int request_commit(struct request *request) {
    struct participant *participant = request->participant;
    participant->state = PARTICIPANT_COMMITTED;
    /* With nothing to log, what it read is right if its locks were valid to the end. */
    if (!participant->has_written && request->others.count == 0)
        return request_confirm(request);
    if (request_begins(request, STEP_LOGGED))
        return append_commit(request);
    if (request->others.count > 0)
        announce(request->coordinator, ledger_find_decision(request->coordinator->service->ledger,
                                                            request->header.txn_id));
    return 0;
}

int serve_inquire(struct request *request, struct reader *in, struct error *err) {
    uint64_t txn_id = reader_u64(in);
    PROPAGATE(protocol_check(in, err));
    PROPAGATE(request_confirm(request));
    const struct decision *decision =
        ledger_find_decision(request->coordinator->service->ledger, txn_id);
    buffer_u8(&request->reply, decision || !participant_find(request->coordinator, txn_id));
    buffer_varint(&request->reply, decision ? decision->timestamp : 0);
    return 0;
}

/* The other participants */

static void note_changed_table(struct request *request, const struct claim *claim,
                               struct vote *vote) {
    const struct lock_name *name = &claim->lock->name;
    enum lock_mode mode = claim_mode(claim);
    if (name->kind == LOCK_ON_NAME)
        ARRAY_PUSH(&request->arena, &vote->tables, TABLE_ID_CATALOG);
    else if (name->kind == LOCK_ON_MAP && mode == LOCK_EXCLUSIVE)
        ARRAY_PUSH(&request->arena, &vote->tables, map_claim_changes(claim));
    else if (name->kind == LOCK_ON_TABLE && mode != LOCK_INTENT_SHARED && mode != LOCK_SHARED)
        ARRAY_PUSH(&request->arena, &vote->tables, name->object);
}

int serve_prepare(struct request *request, struct reader *in, struct error *err) {
    struct txn_service *service = request->coordinator->service;
    struct vote vote = {.decider = reader_below(in, service->cluster_limit)};
    PROPAGATE(protocol_check(in, err));
    if (!request_begins(request, STEP_LOGGED))
        return 0;
    request->participant->state = PARTICIPANT_PREPARED;
    struct buffer locks = {0};
    LIST_FOR_EACH (claim, &request->participant->owner.claims, struct claim, by_owner) {
        lock_name_encode(&locks, &claim->lock->name);
        buffer_varint(&locks, claim_mode(claim));
        note_changed_table(request, claim, &vote);
    }
    vote.timestamp = net_tick(service->net);
    vote.locks = buffer_view(&locks);
    struct buffer entry = {.failed = locks.failed};
    buffer_u64(&entry, request->header.txn_id);
    vote_encode(&entry, &vote);
    buffer_release(&locks);
    return append_with_writes(request, ENTRY_PREPARE, &entry);
}

/* The answer lets the decider forget, so it must hold for any successor too. */
int serve_outcome(struct request *request, struct reader *in, struct error *err) {
    uint64_t txn_id = reader_u64(in);
    uint64_t timestamp = reader_varint(in);
    PROPAGATE(protocol_check(in, err));
    if (request->steps & STEP_LOGGED)
        return 0;
    struct participant *participant = participant_find(request->coordinator, txn_id);
    /* A successor may have prepared a transaction that is only active here. */
    bool is_active = participant && participant->state == PARTICIPANT_ACTIVE;
    if (is_active)
        participant_abort(request->coordinator, participant);
    if (!participant || is_active)
        return rule_holds(request->coordinator->service, RULE_OUTCOMES_CONFIRM_EPOCH)
                   ? request_confirm(request)
                   : 0;
    if (!rule_holds(request->coordinator->service, RULE_OUTCOMES_LOGGED_FIRST)) {
        two_phase_append_outcome(request->coordinator, txn_id, timestamp);
        return 0;
    }
    request->steps |= STEP_LOGGED;
    struct buffer entry = outcome_entry(txn_id, timestamp);
    return request_append(request, ENTRY_OUTCOME, &entry, NULL);
}

static void inquiry_answered(struct route *route, const struct error *failure, struct bytes reply) {
    struct errand *errand = CONTAINER_OF(route, struct errand, route);
    struct participant *participant = participant_find(errand->coordinator, errand->txn_id);
    struct reader in;
    struct error err;
    if (participant)
        participant->is_inquiring = false;
    if (participant && route_read_reply(failure, reply, &in, &err) == 0) {
        bool is_decided = reader_u8(&in);
        uint64_t timestamp = reader_varint(&in);
        if (is_decided && reader_done(&in))
            two_phase_append_outcome(errand->coordinator, errand->txn_id, timestamp);
    }
    errand_destroy(errand);
}

static void inquire(struct coordinator *coordinator, struct participant *participant,
                    const struct undecided_txn *txn) {
    participant->ticks_in_doubt = 0;
    if (was_removed(coordinator, txn->vote.decider)) {
        two_phase_append_outcome(coordinator, txn->id, 0);
        return;
    }
    struct errand *errand = errand_create(coordinator, txn->vote.decider, REQUEST_INQUIRE, txn->id);
    participant->is_inquiring = true;
    buffer_u64(&errand->route.request, txn->id);
    route_start(coordinator->service, &errand->route, inquiry_answered);
}

void two_phase_tick(struct coordinator *coordinator) {
    const struct ledger *ledger = coordinator->service->ledger;
    LIST_FOR_EACH (decision, &ledger->decisions, struct decision, link)
        if (decision->calls_pending == 0 && decision->clusters_told < decision->clusters.count)
            announce(coordinator, decision);
    LIST_FOR_EACH (txn, &ledger->open, struct undecided_txn, link) {
        struct participant *participant = participant_find(coordinator, txn->id);
        if (txn->is_prepared && !participant->is_inquiring &&
            ++participant->ticks_in_doubt >= TICKS_BEFORE_INQUIRY)
            inquire(coordinator, participant, txn);
    }
}

static void recover_participant(struct coordinator *coordinator, const struct undecided_txn *txn) {
    /* No connection has the number 0, and prepared locks conflict with none of each other's. */
    struct participant *participant = participant_create(coordinator, txn->id, 0);
    participant->state = PARTICIPANT_PREPARED;
    for (struct reader in = reader_of(txn->vote.locks); in.left > 0 && !in.failed;) {
        struct lock_name name = lock_name_decode(&in);
        enum lock_mode mode = reader_below(&in, LOCK_MODE_COUNT);
        lock_acquire(&coordinator->locks, &participant->owner, &name, mode, false);
    }
    inquire(coordinator, participant, txn);
}

void two_phase_recover(struct coordinator *coordinator) {
    const struct ledger *ledger = coordinator->service->ledger;
    LIST_FOR_EACH (txn, &ledger->open, struct undecided_txn, link)
        if (txn->is_prepared)
            recover_participant(coordinator, txn);
    LIST_FOR_EACH (decision, &ledger->decisions, struct decision, link)
        announce(coordinator, decision);
}
