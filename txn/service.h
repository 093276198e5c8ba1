/* txn/service.h: a module's transaction service. It is the gateway of the module's clients, applies
 * the cluster's log to the store, and holds the cluster's locks while the module is coordinator.
 * All of it runs on the communication thread. */
#pragma once

#include "base/codec.h"
#include "base/io.h"
#include "cluster/fragment_map.h"

struct disk;
struct files;
struct replica;
struct rpc;
struct store;
struct txn_service;

/* What a keyed program decides. Both buffers start empty. */
struct keyed_effect {
    enum keyed_change { KEYED_KEEP, KEYED_PUT, KEYED_DELETE } change;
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
    struct rpc *rpc;
    struct disk *disk;
    struct files *files;
    struct replica *replica;
    struct store *store;
    struct budget *budget;
    const struct config *config;
    const struct fragment_map *map; /* The first: see txn_service_map. */
    uint32_t module;
    /* How a client's thread waits for the loop: loop_call, or the simulator's own. */
    int (*call)(struct io *io, void (*start)(void *argument, struct completion *completion),
                void *argument, struct error *err);
};

/* Registers its handlers, and ties the store and the replica together: it sets the hooks of the one
 * and the host of the other. Then come replica_load, if the store had a flush, and replica_start.
 */
struct txn_service *txn_service_create(const struct txn_parts *parts);
/* The newest that this module has applied. It lives as long as the service. Any thread. */
const struct fragment_map *txn_service_map(const struct txn_service *service);
void txn_service_set_keyed_runner(struct txn_service *service, keyed_runner *run, void *context);
/* Makes a coordinator refuse new rows, in the name of the module whose disk is nearly full; or take
 * them again, if that is NO_MODULE. */
void txn_service_refuse_rows(struct txn_service *service, uint32_t full_module);
/* For a planned stop, before replica_retire: a coordinator holds back new transactions for its
 * successor. Completes, perhaps at once, when the open ones have ended or after two seconds. */
void txn_service_drain(struct txn_service *service, struct completion *completion);
/* Once the loop has stopped, and before the parts end. Frees any struct txn that is left. Accepts
 * NULL. */
void txn_service_destroy(struct txn_service *service);
