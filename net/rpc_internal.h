/* net/rpc_internal.h: what the calling and the answering halves of RPC share.
 *
 *   request: id, type, semantics, the callee's incarnation or 0, floor, finished ids, body
 *   reply:   id, the caller's incarnation, status, then a body or an error
 *
 * A cached reply is dropped when its id is listed as finished, or falls below the floor, which is
 * the caller's oldest open call. The list may be lost with a channel; the floor is repeated. */
#pragma once

#include "base/hash_table.h"
#include "net/rpc.h"

enum reply_status { REPLY_DONE, REPLY_FAILED, REPLY_WORKING, REPLY_STATUS_COUNT };

struct rpc_peer {
    struct list calls; /* To it, in the order of their ids. */
    ARRAY(uint64_t) finished[CHANNEL_COUNT];

    uint64_t caller_incarnation, floor;
    struct hash_table requests; /* From it: running, or with a cached reply. */
    struct list arrivals;       /* The same, oldest first. */
};

struct rpc {
    struct net *net;
    struct io *io;
    struct peer_watcher watcher;
    struct rpc_peer *peers;
    struct hash_table calls;
    uint64_t last_id;
    struct list requests; /* Every one that is allocated. */
    struct {
        rpc_handler *handle;
        void *context;
    } handlers[MESSAGE_TYPE_COUNT];
};

static inline bool caches_reply(enum rpc_semantics semantics) {
    return semantics == RPC_AT_MOST_ONCE || semantics == RPC_EXACTLY_ONCE;
}

/* Ends the call, unless it has ended already. */
void caller_finish(struct rpc *rpc, uint64_t id, enum reply_status status, struct bytes reply);

void callee_receive(void *context, const struct message *message);
/* Copies the body, and runs the handler from a posted task. */
void callee_call_locally(struct rpc *rpc, uint64_t id, uint32_t type, struct bytes body);
void callee_release(struct rpc *rpc);
