/* txn/route.h: a request to a cluster. It finds the coordinator, and is sent again when that
 * changes; every kind of request is safe to repeat. Runs on the communication thread. */
#pragma once

#include "txn/internal.h"

struct route;
/* failure is NULL, the coordinator's refusal, or SQLSTATE_UNAVAILABLE with the cluster's name.
 * reply starts with a reply_header. Both are borrowed. The route may be freed or started again. */
typedef void route_done(struct route *route, const struct error *failure, struct bytes reply);

/* Embedded in its owner; {0} is idle. */
struct route {
    struct request_header header; /* May be changed until route_start. */
    struct buffer request;
    uint32_t cluster;
    bool was_sent; /* Some module may have received it. */

    struct txn_service *service; /* NULL while idle. */
    route_done *done;
    uint32_t failures;
    uint64_t failing_since_us, sent_us;
    struct rpc_call call;
    struct replica_wait search;
    struct timer pause;
    struct link link;
};

/* Returns the buffer that the body is appended to. Any thread may call it on an idle route. */
struct buffer *route_prepare(struct route *route, uint32_t cluster, enum request_kind kind);
void route_start(struct txn_service *service, struct route *route, route_done *done);
/* done will not be called. Does nothing to an idle route. */
void route_cancel(struct route *route);
/* Cancels it, and frees its buffer. */
void route_release(struct route *route);

static inline bool route_is_idle(const struct route *route) {
    return route->service == NULL;
}

/* For route_done: returns the failure or the reply's error, or points body past the header. */
MUST_CHECK int route_read_reply(const struct error *failure, struct bytes reply,
                                struct reader *body, struct error *err);

/* Sends to the cluster's new coordinator what its old one has not answered. */
void routes_redirect(struct txn_service *service, uint32_t cluster);
/* A one-way message to the cluster's coordinator, if one is known. */
void route_send_message(struct txn_service *service, uint32_t cluster, enum txn_message type,
                        uint64_t txn_id, uint64_t number);
