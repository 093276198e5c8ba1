#include <stdlib.h>

#include "txn/coordinator/coordinator.h"
#include "txn/gateway/gateway.h"
#include "txn/log/flusher.h"

static void tick(struct timer *timer) {
    struct txn_service *service = CONTAINER_OF(timer, struct txn_service, tick);
    io_timer_start(service->parts.io, timer, TICK_US, tick);
    flusher_tick(service->flusher);
    coordinator_tick(service->coordinator);
    leases_tick(service->gateway);
}

static void role_changed(struct replica_watcher *watcher) {
    struct txn_service *service = CONTAINER_OF(watcher, struct txn_service, watcher);
    coordinator_follow_role(service->coordinator);
}

static void coordinator_changed(struct replica_watcher *watcher, uint32_t cluster) {
    struct txn_service *service = CONTAINER_OF(watcher, struct txn_service, watcher);
    routes_redirect(service, cluster);
    /* The old one may not have logged the last roster. */
    leases_note_use(service->gateway, cluster);
}

struct txn_service *txn_service_create(const struct txn_parts *parts) {
    struct txn_service *service = NEW(struct txn_service);
    service->parts = *parts;
    service->net = rpc_net(parts->rpc);
    service->cluster = parts->config->modules.items[parts->module].cluster;
    service->cluster_count = parts->config->cluster_count;
    service->module_count = parts->config->modules.capacity;
    service->ledger = ledger_create(service);
    service->flusher = flusher_create(service);
    service->coordinator = coordinator_create(service);
    service->gateway = gateway_create(service);
    service->watcher.role_changed = role_changed;
    service->watcher.coordinator_changed = coordinator_changed;
    replica_watch(parts->replica, &service->watcher);
    io_timer_start(parts->io, &service->tick, TICK_US, tick);
    return service;
}

void txn_service_set_keyed_runner(struct txn_service *service, keyed_runner *run, void *context) {
    service->run_keyed = run;
    service->keyed_context = context;
}

void txn_service_break_rule(struct txn_service *service, enum rule rule) {
    service->broken_rules |= 1U << rule;
}

void txn_service_drain(struct txn_service *service, struct completion *completion) {
    coordinator_drain(service->coordinator, completion);
}

void txn_service_destroy(struct txn_service *service) {
    if (!service)
        return;
    io_timer_stop(service->parts.io, &service->tick);
    gateway_destroy(service->gateway);
    coordinator_destroy(service->coordinator);
    flusher_destroy(service->flusher);
    ledger_destroy(service->ledger);
    free(service);
}
