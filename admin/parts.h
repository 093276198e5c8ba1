/* admin/parts.h: what this folder's services are built on, and the numbers that they share. */
#pragma once

#include "cluster/replica.h"

struct disk;
struct store;
struct txn_service;

/* All are borrowed, and outlive the services. */
struct admin_parts {
    struct io *io;
    struct net *net;
    struct rpc *rpc;
    struct replica *replica;
    struct disk *disk;
    struct store *store;
    struct txn_service *txn;
    /* How a thread that may block waits for the loop: io_call, but for the simulator. */
    int (*call)(struct io *io, void (*start)(void *argument, struct completion *completion),
                void *argument, struct error *err);
};

/* Part of the wire format. Each is described where it is sent. */
enum admin_message {
    CALL_MUTEX_CLAIMS = MESSAGE_FIRST_ADMIN,
    CALL_MUTEX_JOIN,
    CALL_MUTEX_CHECK,
    MESSAGE_MUTEX_NEWS,
    MESSAGE_MUTEX_START,
    MESSAGE_MUTEX_STEP,

    MESSAGE_FIRST_CHECKPOINT = MESSAGE_FIRST_ADMIN + 8,
    MESSAGE_FIRST_CLOCK = MESSAGE_FIRST_ADMIN + 18,
};

/* Part of the stored format. */
enum admin_entry {
    ENTRY_MUTEX_JOIN = ENTRY_FIRST_ADMIN,
    ENTRY_MUTEX_GRANT,
    ENTRY_MUTEX_RELEASE,
    ENTRY_CHECKPOINT,
};

#define ADMIN_TICK_US 100000
#define ADMIN_TICKS_PER_SECOND 10

static inline uint32_t admin_cluster_of(const struct admin_parts *parts, uint32_t module) {
    return net_config(parts->net)->modules.items[module].cluster;
}

static inline uint32_t admin_own_cluster(const struct admin_parts *parts) {
    return admin_cluster_of(parts, net_module(parts->net));
}

static inline const char *admin_module_name(const struct admin_parts *parts, uint32_t module) {
    return net_config(parts->net)->modules.items[module].name;
}

/* The clusters that the system has now, in order. */
struct id_list admin_clusters(const struct admin_parts *parts, struct arena *arena);
/* Fails the request, and returns true, unless this module coordinates its cluster. */
bool admin_refuses_as_follower(const struct admin_parts *parts, struct rpc_request *request);
/* Fails a request whose wait for the log has failed, so that an errand asks the successor. */
void admin_fail_as_deposed(struct rpc_request *request, const struct error *cause);
/* Replies, and releases the buffer. */
void admin_reply(struct rpc_request *request, struct buffer *reply);
