/* txn/service.h: a module's transaction service. It is the gateway of the module's clients, applies
 * the cluster's log to the store, and holds the cluster's locks while the module is coordinator.
 * All of it runs on the communication thread. */
#pragma once

#include "base/codec.h"
#include "base/io.h"
#include "cluster/fragment_map.h"

struct net;
struct replica;
struct store;
struct txn_service;

/* What a keyed program decides. Both buffers start empty. */
struct keyed_effect {
    enum { KEYED_KEEP, KEYED_PUT, KEYED_DELETE } change;
    struct buffer *row;   /* The new row, for KEYED_PUT. */
    struct buffer *reply; /* For the gateway. */
};

/* Runs on the coordinator's communication thread; the program carries all that it needs. row.data
 * is NULL if the key has no row. For a replicated table it runs in one cluster, and its effect is
 * copied to the others. A failure changes nothing, and is the statement's error. */
typedef int keyed_runner(void *context, struct bytes program, struct bytes row,
                         struct keyed_effect *effect, struct error *err);

/* All are borrowed, and outlive the service. */
struct txn_parts {
    struct io *io;
    struct net *net;
    struct replica *replica;
    struct store *store;
    struct budget *budget;
    const struct config *config;
    const struct fragment_map *map;
    uint32_t module;
};

/* Registers its message and log-entry handlers, so it is called before the replica starts. */
struct txn_service *txn_service_create(const struct txn_parts *parts);
void txn_service_set_keyed_runner(struct txn_service *service, keyed_runner *run, void *context);
/* Once the loop has stopped, and every struct txn is destroyed. Accepts NULL. */
void txn_service_destroy(struct txn_service *service);
