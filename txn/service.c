#include <stdlib.h>

#include "storage/transfer.h"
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
    service->cluster_limit = parts->config->modules.capacity;
    service->map = parts->map;
    service->module_count = parts->config->modules.capacity;
    service->full_module = NO_MODULE;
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

const struct fragment_map *txn_service_map(const struct txn_service *service) {
    return service->map;
}

void service_follow_map(struct txn_service *service) {
    const struct fragment_map *old = service->map;
    struct reader in = reader_of(store_map(service->parts.store));
    if (fragment_map_version(store_map(service->parts.store)) <= old->version)
        return;
    const struct fragment_map *map =
        fragment_map_decode(&in, service->parts.config, &service->maps);
    ASSERT(reader_done(&in)); /* The coordinator decoded it before it was logged. */
    service->map = map;
    if (map->cluster_count == old->cluster_count)
        return;
    /* A new cluster must hear of the snapshots that are open before its horizon moves. */
    ARRAY_FOR_EACH (cluster, &map->clusters)
        leases_note_use(service->gateway, *cluster);
    if (!fragment_map_has_cluster(old, service->cluster))
        upkeep_renew_leases(service->coordinator);
}

void txn_service_set_keyed_runner(struct txn_service *service, keyed_runner *run, void *context) {
    service->run_keyed = run;
    service->keyed_context = context;
}

void txn_service_refuse_rows(struct txn_service *service, uint32_t full_module) {
    service->full_module = full_module;
}

int service_check_room(const struct txn_service *service, struct error *err) {
    if (service->full_module == NO_MODULE)
        return 0;
    error_set(err, SQLSTATE_DISK_FULL, "the disk of module %s is nearly full",
              service->parts.config->modules.items[service->full_module].name);
    error_hint(err, "Free some space, delete rows or drop a table.");
    return -1;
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
    arena_release(&service->maps);
    free(service);
}
