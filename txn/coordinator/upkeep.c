/* Gateways' leases, and the entry that regularly logs what follows from them: the closed
 * timestamp, the horizon, and which outcomes may be forgotten. An idle cluster logs nothing. */
#include "txn/coordinator/request.h"
#include "txn/gateway/gateway.h"

#define LEASE_TICKS (5 * TICKS_PER_SECOND)
/* What is left of a lease once its module is found to be down. */
#define GRACE_TICKS (TICKS_PER_SECOND / 2 + 1)
/* A silent gateway's outcomes are kept this long; it then gets SQLSTATE_OUTCOME_UNKNOWN. */
#define OUTCOME_TICKS (60 * TICKS_PER_SECOND)
#define UPKEEP_TICKS 2

bool upkeep_txn_has_ended(const struct coordinator *coordinator, uint64_t txn_id) {
    uint32_t gateway = txn_id_gateway(txn_id);
    return roster_has_ended(&coordinator->leases[gateway].roster, txn_id) ||
           roster_has_ended(&coordinator->service->ledger->gateways[gateway].roster, txn_id);
}

static bool has_expired(const struct lease *lease) {
    return lease->silent_ticks >= LEASE_TICKS;
}

static void abort_abandoned(struct coordinator *coordinator) {
    if (!rule_holds(coordinator->service, RULE_LEASES_EXPIRE))
        return;
    LIST_FOR_EACH (participant, &coordinator->participants, struct participant, link) {
        uint64_t txn_id = participant->owner.txn_id;
        const struct lease *lease = &coordinator->leases[txn_id_gateway(txn_id)];
        if (participant->state == PARTICIPANT_ACTIVE &&
            (has_expired(lease) || roster_has_ended(&lease->roster, txn_id)))
            participant_abort(coordinator, participant);
    }
}

int serve_lease(struct request *request, struct reader *in, struct error *err) {
    struct coordinator *coordinator = request->coordinator;
    const struct ledger *ledger = coordinator->service->ledger;
    struct lease *lease = &coordinator->leases[request->caller->from];
    roster_merge(&lease->roster, in);
    uint64_t floor = reader_varint(in);
    bool is_idle = reader_u8(in);
    uint64_t newest_commit = reader_varint(in);
    PROPAGATE(protocol_check(in, err));
    lease->floor = floor;
    lease->is_idle = is_idle;
    lease->silent_ticks = 0;
    coordinator->newest_commit_anywhere = MAX(coordinator->newest_commit_anywhere, newest_commit);
    buffer_varint(&request->reply, ledger->closed_timestamp);
    buffer_varint(&request->reply, coordinator->service->gateway->floor);
    return 0;
}

void upkeep_note_request(struct coordinator *coordinator, uint32_t gateway) {
    coordinator->leases[gateway].silent_ticks = 0;
    coordinator->leases[gateway].is_idle = false;
}

void upkeep_note_peer(struct peer_watcher *watcher, uint32_t module, enum peer_event event) {
    struct lease *lease = &CONTAINER_OF(watcher, struct coordinator, peer_watcher)->leases[module];
    if (event == PEER_DOWN)
        lease->silent_ticks = MAX(lease->silent_ticks, LEASE_TICKS - GRACE_TICKS);
    else if (event == PEER_UP)
        lease->silent_ticks = 0;
}

/* This module's own floor is below every cluster's closed timestamp, and so below any snapshot that
 * an idle gateway may yet take. */
static uint64_t next_horizon(const struct coordinator *coordinator) {
    uint64_t horizon = coordinator->service->gateway->floor;
    for (uint32_t module = 0; module < coordinator->service->module_count; module++) {
        const struct lease *lease = &coordinator->leases[module];
        if (!lease->is_idle && !has_expired(lease))
            horizon = MIN(horizon, lease->floor);
    }
    return horizon;
}

static bool is_told(const struct decision *decision) {
    return decision->clusters_told == decision->clusters.count;
}

/* Each of these two returns whether it has added anything. */
static bool write_told_decisions(const struct ledger *ledger, struct buffer *entry) {
    uint32_t count = 0;
    LIST_FOR_EACH (decision, &ledger->decisions, struct decision, link)
        count += is_told(decision);
    buffer_varint(entry, count);
    LIST_FOR_EACH (decision, &ledger->decisions, struct decision, link)
        if (is_told(decision))
            buffer_u64(entry, decision->txn_id);
    return count > 0;
}

static bool write_roster(struct coordinator *coordinator, uint32_t module, struct buffer *entry) {
    struct lease *lease = &coordinator->leases[module];
    const struct list *outcomes = &coordinator->service->ledger->gateways[module].outcomes;
    if (lease->silent_ticks >= OUTCOME_TICKS)
        LIST_FOR_EACH (outcome, outcomes, struct outcome, by_gateway)
            lease->roster.fence = MAX(lease->roster.fence, outcome_txn_id(outcome) + 1);
    LIST_FOR_EACH (outcome, outcomes, struct outcome, by_gateway) {
        if (roster_has_ended(&lease->roster, outcome_txn_id(outcome))) {
            buffer_varint(entry, module);
            roster_encode(entry, &lease->roster);
            return true;
        }
    }
    return false;
}

static void upkeep_applied(struct replica_wait *wait, const struct error *failure UNUSED) {
    CONTAINER_OF(wait, struct coordinator, upkeep)->upkeep_is_pending = false;
}

static void log_upkeep(struct coordinator *coordinator) {
    struct txn_service *service = coordinator->service;
    const struct ledger *ledger = service->ledger;
    uint64_t horizon = next_horizon(coordinator);
    uint64_t old_horizon = store_horizon(service->parts.store);
    uint64_t newest_commit = MAX(coordinator->newest_commit_anywhere, ledger->newest_commit);
    bool is_needed = ledger->epoch < coordinator->epoch ||
                     ledger->closed_timestamp < newest_commit ||
                     (old_horizon < horizon && old_horizon < ledger->newest_commit);
    struct buffer entry = {0};
    buffer_varint(&entry, net_tick(service->net));
    buffer_varint(&entry, horizon);
    is_needed |= write_told_decisions(ledger, &entry);
    for (uint32_t module = 0; module < service->module_count; module++)
        is_needed |= write_roster(coordinator, module, &entry);
    if (is_needed && !entry.failed) {
        coordinator->upkeep_is_pending = true;
        coordinator->ticks_since_upkeep = 0;
        replica_append(service->parts.replica, ENTRY_UPKEEP, buffer_view(&entry), NULL,
                       &coordinator->upkeep, upkeep_applied);
    }
    buffer_release(&entry);
}

/* Every gateway starts with a whole lease, and holds the horizon back until it is heard from. */
void upkeep_renew_leases(struct coordinator *coordinator) {
    for (uint32_t module = 0; module < coordinator->service->module_count; module++) {
        coordinator->leases[module].floor = 0;
        upkeep_note_request(coordinator, module);
        coordinator->leases[module].is_idle =
            !config_has_module(coordinator->service->parts.config, module);
    }
}

void upkeep_start(struct coordinator *coordinator) {
    upkeep_renew_leases(coordinator);
    coordinator->upkeep_is_pending = false;
    log_upkeep(coordinator);
}

void upkeep_tick(struct coordinator *coordinator) {
    for (uint32_t module = 0; module < coordinator->service->module_count; module++) {
        struct lease *lease = &coordinator->leases[module];
        lease->silent_ticks = MIN(lease->silent_ticks + 1, OUTCOME_TICKS);
    }
    abort_abandoned(coordinator);
    if (++coordinator->ticks_since_upkeep >= UPKEEP_TICKS && !coordinator->upkeep_is_pending)
        log_upkeep(coordinator);
}
