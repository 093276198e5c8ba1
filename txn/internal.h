/* txn/internal.h: the service, as the files of this folder see it. */
#pragma once

#include "cluster/replica.h"
#include "storage/store.h"
#include "txn/protocol.h"
#include "txn/rules.h"

/* How often a module looks for periodic work. Leases are counted in ticks, so that a module which
 * was itself stalled does not take the others for dead. */
#define TICK_US (100 * MILLISECOND_US)
#define TICKS_PER_SECOND 10

struct txn_service {
    struct txn_parts parts;
    struct net *net;
    uint32_t cluster;
    uint32_t cluster_limit; /* Above the number of every cluster that there can be. */
    _Atomic(const struct fragment_map *) map;
    struct arena maps; /* Every version that this module has had, since threads may still use it. */
    uint32_t module_count; /* All that there can be: the log may name one that is not listed yet. */
    keyed_runner *run_keyed;
    void *keyed_context;
    uint32_t broken_rules;
    uint32_t full_module; /* Of this cluster, or NO_MODULE. */

    struct ledger *ledger;
    struct flusher *flusher;
    struct coordinator *coordinator;
    struct gateway *gateway;

    struct list routes; /* Those that are under way. */
    struct replica_watcher watcher;
    struct timer tick;
};

/* Takes up the store's map, if that is newer. */
void service_follow_map(struct txn_service *service);

/* Fails with SQLSTATE_DISK_FULL while the cluster takes no new rows. */
MUST_CHECK int service_check_room(const struct txn_service *service, struct error *err);

static inline bool rule_holds(const struct txn_service *service, enum rule rule) {
    return !(service->broken_rules >> rule & 1);
}
