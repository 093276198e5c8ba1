/* A module's work for all its connections, and passing on probes to where they wait. */
#include "txn/gateway/gateway.h"

#include <stdlib.h>

static void forward_probe(const struct txn *txn, struct bytes path) {
    struct txn_service *service = txn->service;
    for (uint32_t cluster = 0; cluster < txn->cluster_count; cluster++) {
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
    leases_open(gateway);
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
    leases_close(gateway);
    pthread_mutex_destroy(&gateway->ids_mutex);
    free(gateway);
}
