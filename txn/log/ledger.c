#include "txn/log/ledger.h"

#include <inttypes.h>
#include <stdlib.h>

#include "txn/log/change.h"
#include "txn/log/request_ids.h"

#define LEDGER_FORMAT 1

void vote_encode(struct buffer *out, const struct vote *vote) {
    buffer_varint(out, vote->timestamp);
    buffer_varint(out, vote->decider);
    buffer_varint(out, vote->tables.count);
    ARRAY_FOR_EACH (table_id, &vote->tables)
        buffer_varint(out, *table_id);
    buffer_bytes(out, vote->locks.data, vote->locks.size);
}

static void read_vote(struct ledger *ledger, struct undecided_txn *txn, struct reader *in) {
    struct vote *vote = &txn->vote;
    txn->is_prepared = true;
    vote->timestamp = reader_varint(in);
    vote->decider = reader_below(in, ledger->service->cluster_limit);
    for (uint32_t left = reader_count(in); left > 0; left--)
        ARRAY_PUSH(&txn->arena, &vote->tables, reader_varint(in));
    vote->locks = reader_bytes(in);
    vote->locks.data = arena_copy(&txn->arena, vote->locks.data, vote->locks.size);
    net_witness(ledger->service->net, vote->timestamp);
}

struct undecided_txn *ledger_find_open(const struct ledger *ledger, uint64_t txn_id) {
    LIST_FOR_EACH (txn, &ledger->open, struct undecided_txn, link)
        if (txn->id == txn_id)
            return txn;
    return NULL;
}

const struct outcome *ledger_find_outcome(const struct ledger *ledger, uint64_t txn_id) {
    return HASH_TABLE_FIND(&ledger->outcomes, txn_id, struct outcome, by_id);
}

struct decision *ledger_find_decision(const struct ledger *ledger, uint64_t txn_id) {
    LIST_FOR_EACH (decision, &ledger->decisions, struct decision, link)
        if (decision->txn_id == txn_id)
            return decision;
    return NULL;
}

static struct undecided_txn *open_txn(struct ledger *ledger, uint64_t txn_id) {
    struct undecided_txn *txn = ledger_find_open(ledger, txn_id);
    if (!txn) {
        txn = NEW(struct undecided_txn);
        txn->id = txn_id;
        list_append(&ledger->open, &txn->link);
    }
    return txn;
}

static void forget_open_txn(struct ledger *ledger, struct undecided_txn *txn) {
    list_remove(&ledger->open, &txn->link);
    arena_release(&txn->arena);
    free(txn);
}

static void read_outcome(struct ledger *ledger, uint64_t txn_id, struct reader *in) {
    struct bytes reply = reader_bytes(in);
    in->failed |= txn_id_gateway(txn_id) >= ledger->service->module_count;
    if (in->failed || !rule_holds(ledger->service, RULE_OUTCOMES_ARE_KEPT))
        return;
    struct outcome *outcome = memory_new(1, sizeof *outcome + reply.size);
    outcome->reply_size = (uint32_t)reply.size;
    memcpy(outcome->reply, reply.data, reply.size);
    hash_table_insert(&ledger->outcomes, &outcome->by_id, txn_id);
    list_append(&ledger->gateways[txn_id_gateway(txn_id)].outcomes, &outcome->by_gateway);
}

static void forget_outcome(struct ledger *ledger, struct gateway_record *gateway,
                           struct outcome *outcome) {
    hash_table_remove(&ledger->outcomes, &outcome->by_id);
    list_remove(&gateway->outcomes, &outcome->by_gateway);
    free(outcome);
}

static void read_decision(struct ledger *ledger, uint64_t txn_id, uint64_t timestamp,
                          struct reader *in) {
    struct id_list clusters = id_list_read(in, ledger->service->cluster_limit, NULL);
    if (clusters.count == 0)
        return;
    struct decision *decision = NEW(struct decision);
    *decision = (struct decision){.txn_id = txn_id, .timestamp = timestamp, .clusters = clusters};
    list_append(&ledger->decisions, &decision->link);
}

static void forget_decision(struct ledger *ledger, struct decision *decision) {
    list_remove(&ledger->decisions, &decision->link);
    free(decision->clusters.items);
    free(decision);
}

static void note_commit(struct ledger *ledger, uint64_t timestamp) {
    ledger->newest_commit = MAX(ledger->newest_commit, timestamp);
    net_witness(ledger->service->net, timestamp);
}

static void settle(struct ledger *ledger, uint64_t index, struct undecided_txn *txn,
                   uint64_t timestamp) {
    struct store *store = ledger->service->parts.store;
    if (timestamp != 0) {
        store_commit(store, index, txn->id, timestamp);
        note_commit(ledger, timestamp);
        service_follow_map(ledger->service);
    } else {
        store_abort(store, index, txn->id);
    }
    forget_open_txn(ledger, txn);
}

static void apply_changes(struct ledger *ledger, struct writer writer, struct reader *in) {
    changes_apply(ledger->service->parts.store, writer, in);
}

static void apply_uncommitted(struct ledger *ledger, const struct log_entry *entry,
                              struct reader *in) {
    struct undecided_txn *txn = open_txn(ledger, reader_u64(in));
    if (entry->type == ENTRY_PREPARE)
        read_vote(ledger, txn, in);
    apply_changes(ledger, (struct writer){.index = entry->index, .txn_id = txn->id}, in);
}

static void apply_commit(struct ledger *ledger, uint64_t index, struct reader *in) {
    uint64_t txn_id = reader_u64(in);
    uint64_t timestamp = reader_varint(in);
    read_decision(ledger, txn_id, timestamp, in);
    read_outcome(ledger, txn_id, in);
    struct undecided_txn *txn = ledger_find_open(ledger, txn_id);
    /* These changes must commit after the earlier ones, if there are any. */
    struct writer writer = {.index = index, .txn_id = txn_id, .timestamp = txn ? 0 : timestamp};
    apply_changes(ledger, writer, in);
    if (txn)
        settle(ledger, index, txn, timestamp);
    else
        note_commit(ledger, timestamp);
}

/* Only the first outcome counts, so logging another is harmless. */
static uint64_t apply_outcome(struct ledger *ledger, uint64_t index, struct reader *in) {
    uint64_t txn_id = reader_u64(in);
    uint64_t timestamp = reader_varint(in);
    struct undecided_txn *txn = ledger_find_open(ledger, txn_id);
    if (txn && !in->failed)
        settle(ledger, index, txn, timestamp);
    return txn_id;
}

/* Later entries are stamped after time, so only a prepared transaction can still commit below. */
static void close_up_to(struct ledger *ledger, uint64_t time) {
    net_witness(ledger->service->net, time);
    LIST_FOR_EACH (txn, &ledger->open, struct undecided_txn, link)
        if (txn->is_prepared)
            time = MIN(time, txn->vote.timestamp);
    ledger->closed_timestamp = MAX(ledger->closed_timestamp, time);
}

static void apply_upkeep(struct ledger *ledger, struct reader *in) {
    close_up_to(ledger, reader_varint(in));
    uint64_t horizon = reader_varint(in);
    if (horizon > store_horizon(ledger->service->parts.store))
        store_set_horizon(ledger->service->parts.store, horizon);
    for (uint32_t left = reader_count(in); left > 0; left--) {
        struct decision *decision = ledger_find_decision(ledger, reader_u64(in));
        if (decision)
            forget_decision(ledger, decision);
    }
    while (in->left > 0 && !in->failed) {
        uint32_t module = reader_below(in, ledger->service->module_count);
        struct gateway_record *gateway = &ledger->gateways[module];
        roster_merge(&gateway->roster, in);
        LIST_FOR_EACH (outcome, &gateway->outcomes, struct outcome, by_gateway)
            if (roster_has_ended(&gateway->roster, outcome_txn_id(outcome)))
                forget_outcome(ledger, gateway, outcome);
    }
}

static void apply_ids(struct ledger *ledger, struct reader *in) {
    enum id_kind kind = reader_below(in, ID_KIND_COUNT);
    ledger->ids_given[kind] = reader_varint(in);
}

static void apply_request_generation(struct ledger *ledger, uint64_t index, struct reader *in) {
    uint64_t generation = reader_varint(in);
    uint64_t wall_us = reader_varint(in);
    if (generation != ledger->request_generation + 1)
        return;
    ledger->request_generation = generation;
    ledger->request_generation_wall_us = wall_us;
    /* Its rows are only ever read at their latest, so any timestamp serves. */
    struct writer writer = {.index = index, .timestamp = MAX(ledger->newest_commit, 1)};
    request_ids_begin_generation(ledger->service->parts.store, &writer, generation);
}

/* The locks and write sets of the last coordinator are gone, but for those that were prepared. */
static void enter_epoch(struct ledger *ledger, const struct log_entry *entry) {
    ledger->epoch = entry->epoch;
    LIST_FOR_EACH (txn, &ledger->open, struct undecided_txn, link)
        if (!txn->is_prepared)
            settle(ledger, entry->index, txn, 0);
}

static void apply(void *context, const struct log_entry *entry) {
    struct ledger *ledger = context;
    struct reader in = reader_of(entry->body);
    uint64_t settled_txn_id = 0;
    if (entry->epoch > ledger->epoch)
        enter_epoch(ledger, entry);
    switch ((enum txn_entry)entry->type) {
    case ENTRY_CHANGES:
    case ENTRY_PREPARE:
        apply_uncommitted(ledger, entry, &in);
        break;
    case ENTRY_COMMIT:
        apply_commit(ledger, entry->index, &in);
        break;
    case ENTRY_OUTCOME:
        settled_txn_id = apply_outcome(ledger, entry->index, &in);
        break;
    case ENTRY_UPKEEP:
        apply_upkeep(ledger, &in);
        break;
    case ENTRY_IDS:
        apply_ids(ledger, &in);
        break;
    case ENTRY_REQUEST_GENERATION:
        apply_request_generation(ledger, entry->index, &in);
        break;
    case ENTRY_MERGE:
        store_apply_merge(ledger->service->parts.store, entry->index, reader_rest(&in));
        break;
    case ENTRY_PAST_TXN:
        UNREACHABLE();
    }
    if (reader_done(&in)) {
        ledger->applied(ledger->service, settled_txn_id);
        return;
    }
    struct error err;
    error_set(&err, SQLSTATE_DATA_CORRUPTED, "log entry %" PRIu64 " is malformed", entry->index);
    io_halt(ledger->service->parts.io, &err);
}

/* In a saved ledger, each list ends with a transaction id of 0. */
static void save(void *context, struct buffer *out) {
    const struct ledger *ledger = context;
    buffer_varint(out, LEDGER_FORMAT);
    buffer_varint(out, ledger->epoch);
    buffer_varint(out, ledger->newest_commit);
    buffer_varint(out, ledger->closed_timestamp);
    for (uint32_t kind = 0; kind < ID_KIND_COUNT; kind++)
        buffer_varint(out, ledger->ids_given[kind]);
    buffer_varint(out, ledger->request_generation);
    buffer_varint(out, ledger->request_generation_wall_us);
    LIST_FOR_EACH (txn, &ledger->open, struct undecided_txn, link) {
        buffer_varint(out, txn->id);
        buffer_u8(out, txn->is_prepared);
        if (txn->is_prepared)
            vote_encode(out, &txn->vote);
    }
    buffer_varint(out, 0);
    LIST_FOR_EACH (decision, &ledger->decisions, struct decision, link) {
        buffer_varint(out, decision->txn_id);
        buffer_varint(out, decision->timestamp);
        id_list_write(out, &decision->clusters);
    }
    buffer_varint(out, 0);
    buffer_varint(out, ledger->service->module_count);
    for (uint32_t module = 0; module < ledger->service->module_count; module++) {
        roster_encode(out, &ledger->gateways[module].roster);
        LIST_FOR_EACH (outcome, &ledger->gateways[module].outcomes, struct outcome, by_gateway) {
            buffer_varint(out, outcome_txn_id(outcome));
            buffer_bytes(out, outcome->reply, outcome->reply_size);
        }
        buffer_varint(out, 0);
    }
}

static void forget_all(struct ledger *ledger) {
    LIST_FOR_EACH (txn, &ledger->open, struct undecided_txn, link)
        forget_open_txn(ledger, txn);
    LIST_FOR_EACH (decision, &ledger->decisions, struct decision, link)
        forget_decision(ledger, decision);
    for (uint32_t module = 0; module < ledger->service->module_count; module++) {
        struct gateway_record *gateway = &ledger->gateways[module];
        roster_release(&gateway->roster);
        LIST_FOR_EACH (outcome, &gateway->outcomes, struct outcome, by_gateway)
            forget_outcome(ledger, gateway, outcome);
    }
}

static void load(void *context, struct reader *in) {
    struct ledger *ledger = context;
    forget_all(ledger);
    service_follow_map(ledger->service);
    if (reader_varint(in) != LEDGER_FORMAT)
        in->failed = true;
    ledger->epoch = reader_varint(in);
    ledger->newest_commit = reader_varint(in);
    ledger->closed_timestamp = reader_varint(in);
    net_witness(ledger->service->net, MAX(ledger->newest_commit, ledger->closed_timestamp));
    for (uint32_t kind = 0; kind < ID_KIND_COUNT; kind++)
        ledger->ids_given[kind] = reader_varint(in);
    ledger->request_generation = reader_varint(in);
    ledger->request_generation_wall_us = reader_varint(in);
    for (uint64_t id = reader_varint(in); id != 0; id = reader_varint(in)) {
        struct undecided_txn *txn = open_txn(ledger, id);
        if (reader_u8(in))
            read_vote(ledger, txn, in);
    }
    for (uint64_t id = reader_varint(in); id != 0; id = reader_varint(in))
        read_decision(ledger, id, reader_varint(in), in);
    uint32_t module_count = reader_below(in, (uint64_t)ledger->service->module_count + 1);
    for (uint32_t module = 0; module < module_count; module++) {
        roster_merge(&ledger->gateways[module].roster, in);
        for (uint64_t id = reader_varint(in); id != 0; id = reader_varint(in))
            read_outcome(ledger, id, in);
    }
}

struct ledger *ledger_create(struct txn_service *service) {
    struct ledger *ledger = NEW(struct ledger);
    ledger->service = service;
    ledger->gateways = NEW_ARRAY(struct gateway_record, service->module_count);
    struct entry_handler handler = {.context = ledger, .apply = apply, .save = save, .load = load};
    for (uint32_t type = ENTRY_FIRST_TXN; type < ENTRY_PAST_TXN; type++) {
        replica_handle(service->parts.replica, type, &handler);
        handler.save = NULL; /* One section covers all the types. */
        handler.load = NULL;
    }
    return ledger;
}

void ledger_destroy(struct ledger *ledger) {
    forget_all(ledger);
    hash_table_release(&ledger->outcomes);
    free(ledger->gateways);
    free(ledger);
}
