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
    uint32_t cluster, cluster_count;
    uint32_t module_count; /* All that there can be: the log may name one that is not listed yet. */
    keyed_runner *run_keyed;
    void *keyed_context;
    uint32_t broken_rules;

    struct ledger *ledger;
    struct flusher *flusher;
    struct coordinator *coordinator;
    struct gateway *gateway;

    struct list routes; /* Those that are under way. */
    struct replica_watcher watcher;
    struct timer tick;
};

static inline bool rule_holds(const struct txn_service *service, enum rule rule) {
    return !(service->broken_rules >> rule & 1);
}
