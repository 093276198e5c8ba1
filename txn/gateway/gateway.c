/* A module's work for all its connections: renewing their leases, and passing on probes. */
#include "txn/gateway/gateway.h"

#include <stdlib.h>

#define RENEWAL_TICKS 2

struct lease_call {
    struct route route;
    struct gateway *gateway;
    uint64_t closed_timestamp;
};

static void lease_renewed(struct route *route, const struct error *failure, struct bytes reply) {
    struct lease_call *call = CONTAINER_OF(route, struct lease_call, route);
    struct reader in;
    struct error err;
    if (route_read_reply(failure, reply, &in, &err) != 0)
        return;
    uint64_t closed_timestamp = reader_varint(&in);
    uint64_t newest_commit = reader_varint(&in);
    call->closed_timestamp = MAX(call->closed_timestamp, closed_timestamp);
    call->gateway->newest_commit = MAX(call->gateway->newest_commit, newest_commit);
}

static void renew_leases(struct gateway *gateway) {
    struct txn_service *service = gateway->service;
    struct roster roster = {.next_id = txn_id_make(net_tick(service->net), 0)};
    uint64_t floor = gateway->floor;
    LIST_FOR_EACH (txn, &gateway->txns, struct txn, link) {
        uint64_t its_floor = atomic_load(&txn->floor);
        floor = MIN(floor, its_floor);
        if (txn->current.id != 0)
            ARRAY_PUSH(NULL, &roster.open, txn->current.id);
        if (txn->lasting.id != 0)
            ARRAY_PUSH(NULL, &roster.open, txn->lasting.id);
    }
    for (uint32_t cluster = 0; cluster < service->cluster_count; cluster++) {
        struct route *route = &gateway->lease_calls[cluster].route;
        if (!route_is_idle(route))
            continue;
        struct buffer *out = route_prepare(route, cluster, REQUEST_LEASE);
        roster_encode(out, &roster);
        buffer_varint(out, floor);
        buffer_varint(out, gateway->newest_commit);
        route_start(service, route, lease_renewed);
    }
    roster_release(&roster);
}

/* The floor lags, so that a local read may use a module that is a little behind. */
static void raise_floor(struct gateway *gateway) {
    gateway->floor = gateway->closed_lately;
    gateway->closed_lately = UINT64_MAX;
    for (uint32_t cluster = 0; cluster < gateway->service->cluster_count; cluster++)
        gateway->closed_lately =
            MIN(gateway->closed_lately, gateway->lease_calls[cluster].closed_timestamp);
}

void gateway_tick(struct gateway *gateway) {
    gateway->ticks++;
    if (gateway->ticks % TICKS_PER_SECOND == 0)
        raise_floor(gateway);
    if (gateway->ticks % RENEWAL_TICKS == 0)
        renew_leases(gateway);
}

static void forward_probe(const struct txn *txn, struct bytes path) {
    struct txn_service *service = txn->service;
    for (uint32_t cluster = 0; cluster < service->cluster_count; cluster++) {
        const struct route *route = &txn->calls[cluster].route;
        if (!route->call.rpc || route->header.txn_id == 0)
            continue;
        struct buffer *out =
            net_begin(service->net, route->call.options.to, CHANNEL_CONTROL, MESSAGE_PROBE);
        buffer_u64(out, route->header.txn_id);
        buffer_put(out, path.data, path.size);
        net_end(service->net);
    }
}

static void probe_arrived(void *context, const struct message *message) {
    struct gateway *gateway = context;
    struct reader in = reader_of(message->body);
    uint64_t txn_id = reader_u64(&in);
    if (txn_id == 0)
        return;
    LIST_FOR_EACH (txn, &gateway->txns, struct txn, link)
        if (txn->calls_pending > 0 && (txn->current.id == txn_id || txn->lasting.id == txn_id))
            forward_probe(txn, (struct bytes){in.next, in.left});
}

struct gateway *gateway_create(struct txn_service *service) {
    struct gateway *gateway = NEW(struct gateway);
    gateway->service = service;
    gateway->lease_calls = NEW_ARRAY(struct lease_call, service->cluster_count);
    for (uint32_t cluster = 0; cluster < service->cluster_count; cluster++)
        gateway->lease_calls[cluster].gateway = gateway;
    pthread_mutex_init(&gateway->ids_mutex, NULL);
    net_handle(service->net, MESSAGE_PROBE_GATEWAY, probe_arrived, gateway);
    return gateway;
}

void gateway_destroy(struct gateway *gateway) {
    LIST_FOR_EACH (txn, &gateway->txns, struct txn, link) {
        io_timer_stop(gateway->service->parts.io, &txn->watchdog);
        replica_cancel(&txn->applied);
        txn_free(txn);
    }
    for (uint32_t cluster = 0; cluster < gateway->service->cluster_count; cluster++)
        route_release(&gateway->lease_calls[cluster].route);
    pthread_mutex_destroy(&gateway->ids_mutex);
    free(gateway->lease_calls);
    free(gateway);
}
