/* net/rpc.h: calls between modules, under four failure semantics.
 *
 * Everything runs on the communication thread. No callback runs inside the call that asked for it.
 * A call to this module itself is queued in memory, with no frame, timer or reply cache. */
#pragma once

#include "net/net.h"

struct rpc;

/* Borrows net. */
struct rpc *rpc_create(struct net *net);
/* Frees the requests that were never answered, and calls nothing back. Accepts NULL. */
void rpc_destroy(struct rpc *rpc);
struct net *rpc_net(const struct rpc *rpc);

enum rpc_semantics {
    RPC_MAYBE,         /* Sent once. Fails as soon as the channel breaks. */
    RPC_AT_LEAST_ONCE, /* Resent with backoff; a duplicate runs again. */
    RPC_AT_MOST_ONCE,  /* A duplicate gets the cached reply. Fails if the callee restarts. */
    RPC_EXACTLY_ONCE,  /* The same, but it is resent to a restarted callee, whose handler must know
                          a duplicate from replicated state. */
};

struct rpc_options {
    uint32_t to, type;
    enum rpc_semantics semantics;
    enum channel channel; /* Of the request and its reply. */
    uint64_t timeout_us;  /* 0 for none. */
    bool waits_for_peer;  /* Keeps trying when the callee is down, instead of failing. */
};

struct rpc_call;
/* failure is NULL, or the handler's error, or SQLSTATE_CONNECTION_FAILURE if the callee is down or
 * the time is up: then the handler may or may not have run. Both arguments are borrowed. The call
 * may be freed or started again from here. */
typedef void rpc_done(struct rpc_call *call, const struct error *failure, struct bytes reply);

/* Embedded in its owner, who may read options; {0} is an idle call. */
struct rpc_call {
    struct rpc_options options;
    struct rpc *rpc; /* NULL while idle. */
    struct rpc_pending *pending;
};

/* Copies the request. The callee is monitored until the call ends. */
void rpc_start(struct rpc *rpc, struct rpc_call *call, const struct rpc_options *options,
               struct bytes request, rpc_done *done);
/* done will not be called, though the handler may still run. Does nothing to an idle call. */
void rpc_cancel(struct rpc_call *call);

/* What a handler is given. It lives until it is answered, which must happen exactly once, at once
 * or later. Meanwhile a resend is answered with "still working", and does not run the handler. */
struct rpc_request {
    uint32_t from;
    uint64_t incarnation; /* Of the caller. */
};

/* The body is borrowed for this call only. */
typedef void rpc_handler(void *context, struct rpc_request *request, struct bytes body);
/* Calls and plain messages have separate handlers, though their types share one range. */
void rpc_handle(struct rpc *rpc, uint32_t type, rpc_handler *handler, void *context);

void rpc_reply(struct rpc_request *request, struct bytes reply);
void rpc_fail(struct rpc_request *request, const struct error *failure);
/* Fails the request because its body did not decode. */
void rpc_fail_malformed(struct rpc_request *request);

/* For a message that is about to be handled: if it is a call's request, or the reply to a call that
 * is still open, gives the call's type and its request, which is borrowed. */
bool rpc_identify(const struct rpc *rpc, const struct message *message, uint32_t *type,
                  struct bytes *request);
