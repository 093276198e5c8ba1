/* A gateway's leases, and the floor below which it takes no snapshot.
 *
 * It renews only with the clusters that it has used, until it has told them that nothing is open.
 * A coordinator's gateway also renews with every cluster until all have closed its newest commit,
 * which spreads that commit's timestamp and lets the horizon pass it. So idle modules send nothing.
 */
#include <stdlib.h>

#include "txn/gateway/gateway.h"
#include "txn/log/ledger.h"

#define RENEWAL_TICKS 2

struct lease_call {
    struct route route;
    struct gateway *gateway;
    uint64_t closed_timestamp;
    bool is_needed;
    bool is_last; /* Nothing was open when it was sent, and nothing has been asked since. */
};

void leases_open(struct gateway *gateway) {
    gateway->lease_calls = NEW_ARRAY(struct lease_call, gateway->service->cluster_limit);
    /* The first roster ends whatever this module had open before it restarted. */
    ARRAY_FOR_EACH (cluster, &txn_service_map(gateway->service)->clusters)
        leases_note_use(gateway, *cluster);
}

void leases_close(struct gateway *gateway) {
    for (uint32_t cluster = 0; cluster < gateway->service->cluster_limit; cluster++)
        if (gateway->lease_calls[cluster].gateway)
            route_release(&gateway->lease_calls[cluster].route);
    free(gateway->lease_calls);
}

void leases_note_use(struct gateway *gateway, uint32_t cluster) {
    gateway->lease_calls[cluster].gateway = gateway;
    gateway->lease_calls[cluster].is_needed = true;
    gateway->lease_calls[cluster].is_last = false;
}

static void lease_renewed(struct route *route, const struct error *failure, struct bytes reply) {
    struct lease_call *call = CONTAINER_OF(route, struct lease_call, route);
    struct reader in;
    struct error err;
    if (route_read_reply(failure, reply, &in, &err) != 0)
        return;
    uint64_t closed_timestamp = reader_varint(&in);
    uint64_t floor = reader_varint(&in);
    call->closed_timestamp = MAX(call->closed_timestamp, closed_timestamp);
    call->gateway->floor = MAX(call->gateway->floor, floor);
    call->is_needed &= !call->is_last;
}

static void renew_leases(struct gateway *gateway) {
    struct txn_service *service = gateway->service;
    struct roster roster = {.next_id = txn_id_make(net_tick(service->net), 0)};
    uint64_t oldest_snapshot = UINT64_MAX;
    LIST_FOR_EACH (txn, &gateway->txns, struct txn, link) {
        uint64_t its_floor = atomic_load(&txn->floor);
        oldest_snapshot = MIN(oldest_snapshot, its_floor);
        if (txn->current.id != 0)
            ARRAY_PUSH(NULL, &roster.open, txn->current.id);
        if (txn->lasting.id != 0)
            ARRAY_PUSH(NULL, &roster.open, txn->lasting.id);
    }
    uint64_t newest_commit = service->ledger->newest_commit;
    bool spreads = replica_is_coordinator(service->parts.replica) && gateway->floor < newest_commit;
    const struct fragment_map *map = txn_service_map(service);
    /* A move holds a lock in a cluster that is only joining. */
    for (uint32_t cluster = 0; cluster < service->parts.config->cluster_count; cluster++) {
        struct lease_call *call = &gateway->lease_calls[cluster];
        if (!(call->is_needed || (spreads && fragment_map_has_cluster(map, cluster))) ||
            !route_is_idle(&call->route) || !config_has_cluster(service->parts.config, cluster))
            continue;
        call->is_last = roster.open.count == 0 && oldest_snapshot == UINT64_MAX;
        struct buffer *out = route_prepare(&call->route, cluster, REQUEST_LEASE);
        roster_encode(out, &roster);
        buffer_varint(out, MIN(oldest_snapshot, gateway->floor));
        buffer_u8(out, call->is_last);
        buffer_varint(out, newest_commit);
        route_start(service, &call->route, lease_renewed);
    }
    roster_release(&roster);
}

/* The floor lags, so that a local read may use a module that is a little behind. */
static void raise_floor(struct gateway *gateway) {
    gateway->floor = MAX(gateway->floor, gateway->closed_lately);
    gateway->closed_lately = UINT64_MAX;
    ARRAY_FOR_EACH (cluster, &txn_service_map(gateway->service)->clusters)
        gateway->closed_lately =
            MIN(gateway->closed_lately, gateway->lease_calls[*cluster].closed_timestamp);
}

void leases_tick(struct gateway *gateway) {
    /* The floor, and with it the horizon, of a cluster that has not joined stays at 0. */
    if (!fragment_map_has_cluster(txn_service_map(gateway->service), gateway->service->cluster))
        return;
    gateway->ticks++;
    if (gateway->ticks % TICKS_PER_SECOND == 0)
        raise_floor(gateway);
    if (gateway->ticks % RENEWAL_TICKS == 0)
        renew_leases(gateway);
}
