/* Giving read points. The order of the steps is what makes a snapshot whole:
 *
 *   1. Wait for what is prepared now: its decider may have acknowledged it already.
 *   2. Fence: fix the timestamp, move the clock past it, and note the last appended entry.
 *   3. Only then confirm the epoch, so that any successor starts past the timestamp.
 *   4. Wait for that entry, and for the outcome of what was prepared before the fence.
 *
 * A prepared transaction is waited for only if it may change a table that is being read. */
#include "txn/coordinator/request.h"

/* A decider that stays away for this long is reported. */
#define IN_DOUBT_PATIENCE_US (8 * SECOND_US)

static bool may_change(const struct vote *vote, struct bytes tables) {
    ARRAY_FOR_EACH (changed, &vote->tables)
        if (*changed == TABLE_ID_EVERY)
            return true;
    for (struct reader in = reader_of(tables); in.left > 0 && !in.failed;) {
        uint64_t table_id = table_use_decode(&in).table_id;
        ARRAY_FOR_EACH (changed, &vote->tables)
            if (*changed == table_id)
                return true;
    }
    return false;
}

static int await_outcome(struct request *request, const struct vote *vote, struct error *err) {
    const struct txn_service *service = request->coordinator->service;
    PROPAGATE(request_check_interruption(request, err));
    uint64_t now_us = io_now_us(service->parts.io);
    if (request->waiting_since_us == 0)
        request->waiting_since_us = now_us;
    if (now_us - request->waiting_since_us < IN_DOUBT_PATIENCE_US)
        return request_poll(request);
    error_set(err, SQLSTATE_UNAVAILABLE, "cluster %u does not tell the outcome of a transaction",
              vote->decider);
    error_detail(err, "The transaction may have changed rows that cluster %u was asked for.",
                 service->cluster);
    error_hint(err, "See which modules are down with \"omega status\".");
    return -1;
}

static int await_prepared(struct request *request, const struct read_order *order, uint64_t time,
                          struct error *err) {
    const struct txn_service *service = request->coordinator->service;
    if (!rule_holds(service, RULE_READS_AWAIT_PREPARED))
        return 0;
    LIST_FOR_EACH (txn, &service->ledger->open, struct undecided_txn, link)
        if (txn->is_prepared && txn->vote.timestamp <= time &&
            may_change(&txn->vote, order->tables))
            return await_outcome(request, &txn->vote, err);
    return 0;
}

static void fence(struct request *request, const struct read_order *order) {
    struct txn_service *service = request->coordinator->service;
    net_witness(service->net, order->timestamp);
    request->fence_time = net_tick(service->net);
    request->point.timestamp = order->timestamp != 0 ? order->timestamp : request->fence_time;
    request->point.index = replica_last_index(service->parts.replica);
    request->newest_commit = service->ledger->newest_commit;
}

static int confirm(struct request *request) {
    return rule_holds(request->coordinator->service, RULE_READS_CONFIRM_EPOCH)
               ? request_confirm(request)
               : 0;
}

static int await_quorum_point(struct request *request, const struct read_order *order,
                              bool wants_latest, struct error *err) {
    struct txn_service *service = request->coordinator->service;
    if (order->timestamp == 0 && !order->asks_every_cluster)
        PROPAGATE(await_prepared(request, order, request->arrival_time, err));
    if (wants_latest) {
        request->point.timestamp = READ_NEWEST;
        return confirm(request);
    }
    if (request_begins(request, STEP_FENCED))
        fence(request, order);
    PROPAGATE(confirm(request));
    if (replica_applied_index(service->parts.replica) < request->point.index &&
        rule_holds(service, RULE_READS_AWAIT_APPENDED))
        return request_poll(request);
    return await_prepared(request, order, request->fence_time, err);
}

static int choose_local_point(struct request *request, const struct read_order *order,
                              struct error *err) {
    uint64_t closed = request->coordinator->service->ledger->closed_timestamp;
    if (closed == 0 || closed < order->timestamp)
        return FAIL(err, SQLSTATE_WRONG_MODULE, "the module is too far behind");
    request->point.timestamp = order->timestamp != 0 ? order->timestamp : closed;
    return 0;
}

static int check_tables(const struct request *request, struct bytes tables, struct error *err) {
    struct reader in = reader_of(tables);
    while (in.left > 0 && !in.failed) {
        struct table_use table = table_use_decode(&in);
        PROPAGATE(request_check_table(request, &table, err));
    }
    return protocol_check(&in, err);
}

int request_read_point(struct request *request, const struct read_order *order, bool wants_latest,
                       struct error *err) {
    request->point.txn_id = request->header.txn_id;
    /* Every wait below ends in running this again, so the map is also checked last. */
    if (rule_holds(request->coordinator->service, RULE_READS_CHECK_THE_MAP))
        PROPAGATE(request_check_map(request, err));
    /* A local read may be stale, and so may its definitions. */
    if (request->header.flags & REQUEST_IS_LOCAL)
        return choose_local_point(request, order, err);
    PROPAGATE(await_quorum_point(request, order, wants_latest, err));
    return check_tables(request, order->tables, err);
}

int serve_read(struct request *request, struct reader *in, struct error *err) {
    const struct txn_parts *parts = &request->coordinator->service->parts;
    struct read_order order = read_order_decode(in);
    PROPAGATE(protocol_check(in, err));
    if (request->participant)
        PROPAGATE(request_log_writes(request));
    PROPAGATE(request_read_point(request, &order, false, err));
    struct read_answer answer = {.timestamp = request->point.timestamp,
                                 .newest_commit = request->newest_commit,
                                 .index = replica_applied_index(parts->replica)};
    if (request->header.flags & REQUEST_IS_LOCAL)
        id_list_add(&request->arena, &answer.modules, parts->module);
    else
        answer.modules = replica_working_modules(parts->replica, &request->arena);
    read_answer_encode(&request->reply, &answer);
    return 0;
}
