#include <stdlib.h>

#include "txn/coordinator/request.h"

#define DRAIN_TICKS (2 * TICKS_PER_SECOND)
/* If no successor has taken over by then, the stop was called off or has failed. */
#define HOLD_BACK_TICKS (10 * TICKS_PER_SECOND)

struct participant *participant_find(const struct coordinator *coordinator, uint64_t txn_id) {
    return HASH_TABLE_FIND(&coordinator->participants_by_id, txn_id, struct participant, by_id);
}

struct participant *participant_create(struct coordinator *coordinator, uint64_t txn_id,
                                       uint64_t connection) {
    struct participant *participant = NEW(struct participant);
    participant->owner = (struct lock_owner){.txn_id = txn_id, .connection = connection};
    participant->writes.arena.budget = coordinator->service->parts.budget;
    participant->joined_us = io_now_us(coordinator->service->parts.io);
    hash_table_insert(&coordinator->participants_by_id, &participant->by_id, txn_id);
    list_append(&coordinator->participants, &participant->link);
    return participant;
}

static void finish_draining(struct coordinator *coordinator) {
    struct completion *drained = coordinator->drained;
    coordinator->drained = NULL;
    if (drained)
        complete(drained, 0);
}

void participant_end(struct coordinator *coordinator, struct participant *participant) {
    if (participant->request)
        request_lose(participant->request);
    lock_release_all(&coordinator->locks, &participant->owner);
    hash_table_remove(&coordinator->participants_by_id, &participant->by_id);
    list_remove(&coordinator->participants, &participant->link);
    write_set_release(&participant->writes);
    buffer_release(&participant->last_reply);
    buffer_release(&participant->claim);
    free(participant);
}

void participant_abort(struct coordinator *coordinator, struct participant *participant) {
    if (participant->writes.has_logged)
        two_phase_append_outcome(coordinator, participant->owner.txn_id, 0);
    participant_end(coordinator, participant);
}

static struct participant *addressee(struct coordinator *coordinator, const struct message *message,
                                     uint64_t *number) {
    struct reader in = reader_of(message->body);
    uint64_t txn_id = reader_u64(&in);
    *number = reader_varint(&in);
    return reader_done(&in) ? participant_find(coordinator, txn_id) : NULL;
}

static void abort_asked(void *context, const struct message *message) {
    uint64_t unused;
    struct participant *participant = addressee(context, message, &unused);
    if (participant && participant->state == PARTICIPANT_ACTIVE)
        participant_abort(context, participant);
}

static void withdrawal_asked(void *context, const struct message *message) {
    uint64_t sequence;
    struct participant *participant = addressee(context, message, &sequence);
    if (participant && participant->request && participant->sequence == sequence)
        request_interrupt(participant->request, INTERRUPTED_BY_GATEWAY);
}

static void victim_chosen(void *context, const struct message *message) {
    uint64_t wait_number;
    struct participant *participant = addressee(context, message, &wait_number);
    if (participant && participant->owner.waiting && participant->wait_number == wait_number)
        request_interrupt(participant->request, INTERRUPTED_BY_DEADLOCK);
}

static void lock_granted(struct lock_owner *owner) {
    request_wake(participant_of(owner)->request);
}

static void entry_applied(struct txn_service *service, uint64_t settled_txn_id) {
    struct coordinator *coordinator = service->coordinator;
    struct participant *participant = participant_find(coordinator, settled_txn_id);
    if (participant && participant->state == PARTICIPANT_PREPARED)
        participant_end(coordinator, participant);
    requests_poll(coordinator);
}

static void take_office(struct coordinator *coordinator) {
    struct txn_service *service = coordinator->service;
    coordinator->is_active = true;
    coordinator->epoch = replica_epoch(service->parts.replica);
    coordinator->first_time = net_clock(service->net);
    memcpy(coordinator->ids_given, service->ledger->ids_given, sizeof coordinator->ids_given);
    upkeep_start(coordinator);
    two_phase_recover(coordinator);
}

static void forget_transactions(struct coordinator *coordinator) {
    two_phase_cancel(coordinator, NULL);
    LIST_FOR_EACH (participant, &coordinator->participants, struct participant, link)
        participant_end(coordinator, participant);
    replica_cancel(&coordinator->upkeep);
}

static void leave_office(struct coordinator *coordinator) {
    coordinator->is_active = false;
    coordinator->is_draining = false;
    LIST_FOR_EACH (request, &coordinator->requests, struct request, link)
        request_redirect(request);
    forget_transactions(coordinator);
    finish_draining(coordinator);
}

void coordinator_follow_role(struct coordinator *coordinator) {
    if (coordinator->is_active)
        leave_office(coordinator);
    if (replica_is_coordinator(coordinator->service->parts.replica))
        take_office(coordinator);
}

void coordinator_drain(struct coordinator *coordinator, struct completion *completion) {
    coordinator->drained = completion;
    coordinator->is_draining = coordinator->is_active;
    coordinator->draining_ticks = 0;
    if (list_is_empty(&coordinator->participants))
        finish_draining(coordinator);
}

/* One that holds locks elsewhere may be what the open ones wait for, so it joins until the end. */
bool coordinator_holds_back(const struct coordinator *coordinator, bool is_first_request) {
    return coordinator->is_draining && (is_first_request || !coordinator->drained);
}

static void drain_tick(struct coordinator *coordinator) {
    coordinator->draining_ticks++;
    coordinator->is_draining = coordinator->draining_ticks < HOLD_BACK_TICKS;
    if (list_is_empty(&coordinator->participants) || coordinator->draining_ticks >= DRAIN_TICKS)
        finish_draining(coordinator);
}

void coordinator_tick(struct coordinator *coordinator) {
    if (!coordinator->is_active)
        return;
    upkeep_tick(coordinator);
    two_phase_tick(coordinator);
    merger_tick(coordinator);
    coordinator->wide_rows.has_admitted = false;
    requests_poll(coordinator);
    if (coordinator->is_draining)
        drain_tick(coordinator);
}

struct coordinator *coordinator_create(struct txn_service *service) {
    struct coordinator *coordinator = NEW(struct coordinator);
    coordinator->service = service;
    coordinator->locks.granted = lock_granted;
    coordinator->leases = NEW_ARRAY(struct lease, service->module_count);
    coordinator->peer_watcher.changed = upkeep_note_peer;
    service->ledger->applied = entry_applied;
    net_watch(service->net, &coordinator->peer_watcher);
    rpc_handle(service->parts.rpc, CALL_REQUEST, request_arrived, coordinator);
    net_handle(service->net, MESSAGE_ABORT, abort_asked, coordinator);
    net_handle(service->net, MESSAGE_WITHDRAW, withdrawal_asked, coordinator);
    net_handle(service->net, MESSAGE_PROBE, deadlock_follow_probe, coordinator);
    net_handle(service->net, MESSAGE_VICTIM, victim_chosen, coordinator);
    return coordinator;
}

void coordinator_destroy(struct coordinator *coordinator) {
    requests_discard(coordinator);
    forget_transactions(coordinator);
    replica_cancel(&coordinator->merger.applied);
    arena_release(&coordinator->merger.entry.arena);
    for (uint32_t module = 0; module < coordinator->service->module_count; module++)
        roster_release(&coordinator->leases[module].roster);
    free(coordinator->leases);
    buffer_release(&coordinator->keyed_row);
    buffer_release(&coordinator->keyed_reply);
    hash_table_release(&coordinator->locks.locks);
    hash_table_release(&coordinator->participants_by_id);
    free(coordinator);
}
