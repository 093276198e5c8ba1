/* The answering half of RPC: running handlers, and the reply cache. */
#include <stdlib.h>

#include "net/rpc_internal.h"

struct served_request {
    struct rpc_request public;
    struct rpc *rpc;
    uint64_t id;
    uint32_t type;
    enum rpc_semantics semantics;
    enum channel channel;
    enum reply_status status;
    bool is_tracked;    /* Its duplicates can find it. */
    struct bytes reply; /* Owned, if it is cached or local. */
    struct task task;   /* Carries a local request, and then its reply. */
    struct hash_link by_id;
    struct link by_arrival, link;
    size_t size;
    uint8_t body[]; /* Of a local request. */
};

static struct served_request *request_create(struct rpc *rpc, uint32_t from, uint64_t id,
                                             uint32_t type, size_t size) {
    struct served_request *request = memory_resize(NULL, 1, sizeof *request + size);
    *request = (struct served_request){.public = {from, net_incarnation(rpc->net, from)},
                                       .rpc = rpc,
                                       .id = id,
                                       .type = type,
                                       .status = REPLY_WORKING,
                                       .size = size};
    list_append(&rpc->requests, &request->link);
    return request;
}

static void request_free(struct served_request *request) {
    list_remove(&request->rpc->requests, &request->link);
    free((void *)request->reply.data);
    free(request);
}

/* One that is still running is freed when it is answered. */
static void forget(struct served_request *request) {
    struct rpc_peer *peer = &request->rpc->peers[request->public.from];
    if (request->is_tracked) {
        hash_table_remove(&peer->requests, &request->by_id);
        list_remove(&peer->arrivals, &request->by_arrival);
    }
    request->is_tracked = false;
    if (request->status != REPLY_WORKING)
        request_free(request);
}

static void forget_below(struct rpc_peer *peer, uint64_t floor) {
    LIST_FOR_EACH (request, &peer->arrivals, struct served_request, by_arrival) {
        if (request->id >= floor)
            break;
        forget(request);
    }
}

static void send_reply(const struct served_request *request, struct bytes reply) {
    struct net *net = request->rpc->net;
    struct buffer *out = net_begin(net, request->public.from, request->channel, MESSAGE_RPC_REPLY);
    buffer_varint(out, request->id);
    buffer_u64(out, request->public.incarnation);
    buffer_varint(out, request->status);
    buffer_put(out, reply.data, reply.size);
    net_end(net);
}

static void deliver_local_reply(struct task *task) {
    struct served_request *request = CONTAINER_OF(task, struct served_request, task);
    caller_finish(request->rpc, request->id, request->status, request->reply);
    request_free(request);
}

static void answer(struct rpc_request *public, enum reply_status status, struct bytes reply) {
    struct served_request *request = CONTAINER_OF(public, struct served_request, public);
    ASSERT(request->status == REPLY_WORKING);
    request->status = status;
    bool is_local = public->from == net_module(request->rpc->net);
    bool is_cached = request->is_tracked && caches_reply(request->semantics);
    if ((is_local || is_cached) && reply.size > 0)
        request->reply = (struct bytes){memory_copy(reply.data, reply.size), reply.size};
    if (is_local) {
        request->task.run = deliver_local_reply;
        io_post(request->rpc->io, &request->task);
        return;
    }
    send_reply(request, reply);
    if (!is_cached)
        forget(request);
}

void rpc_reply(struct rpc_request *request, struct bytes reply) {
    answer(request, REPLY_DONE, reply);
}

void rpc_fail(struct rpc_request *request, const struct error *failure) {
    struct buffer reply = {0};
    error_encode(&reply, failure);
    answer(request, REPLY_FAILED, buffer_view(&reply));
    buffer_release(&reply);
}

static void refuse(struct served_request *request, const char *sqlstate, const char *reason) {
    struct net *net = request->rpc->net;
    struct error failure;
    error_set(&failure, sqlstate, "module %s refused a request of type %u: %s",
              net_config(net)->modules.items[net_module(net)].name, request->type, reason);
    rpc_fail(&request->public, &failure);
}

void rpc_fail_malformed(struct rpc_request *request) {
    refuse(CONTAINER_OF(request, struct served_request, public), SQLSTATE_PROTOCOL_VIOLATION,
           "it is malformed");
}

static void run_handler(struct served_request *request, struct bytes body) {
    struct rpc *rpc = request->rpc;
    if (rpc->handlers[request->type].handle)
        rpc->handlers[request->type].handle(rpc->handlers[request->type].context, &request->public,
                                            body);
    else
        refuse(request, SQLSTATE_PROTOCOL_VIOLATION, "the type is unknown");
}

static void run_local_request(struct task *task) {
    struct served_request *request = CONTAINER_OF(task, struct served_request, task);
    run_handler(request, (struct bytes){request->body, request->size});
}

void callee_call_locally(struct rpc *rpc, uint64_t id, uint32_t type, struct bytes body) {
    struct served_request *request = request_create(rpc, net_module(rpc->net), id, type, body.size);
    if (body.size > 0)
        memcpy(request->body, body.data, body.size);
    request->task.run = run_local_request;
    io_post(rpc->io, &request->task);
}

static struct served_request *find_request(struct rpc_peer *peer, uint64_t id) {
    return HASH_TABLE_FIND(&peer->requests, id, struct served_request, by_id);
}

static void forget_finished(struct rpc_peer *peer, uint64_t incarnation, struct reader *in) {
    if (peer->caller_incarnation != incarnation) {
        forget_below(peer, UINT64_MAX);
        peer->caller_incarnation = incarnation;
        peer->floor = 0;
    }
    uint64_t floor = reader_varint(in);
    peer->floor = MAX(peer->floor, floor);
    forget_below(peer, peer->floor);
    for (uint32_t count = reader_count(in); count > 0; count--) {
        struct served_request *request = find_request(peer, reader_varint(in));
        if (request)
            forget(request);
    }
}

void callee_receive(void *context, const struct message *message) {
    struct rpc *rpc = context;
    struct rpc_peer *peer = &rpc->peers[message->from];
    struct reader in = reader_of(message->body);
    uint64_t id = reader_varint(&in);
    uint32_t type = reader_below(&in, MESSAGE_TYPE_COUNT);
    enum rpc_semantics semantics = reader_below(&in, RPC_EXACTLY_ONCE + 1);
    uint64_t meant_for = reader_u64(&in);
    forget_finished(peer, message->incarnation, &in);
    /* Below the floor, a duplicate whose reply is forgotten looks like a first copy. */
    if (in.failed || (caches_reply(semantics) && id < peer->floor))
        return;
    struct served_request *request = find_request(peer, id);
    if (request) {
        send_reply(request, request->reply);
        return;
    }
    request = request_create(rpc, message->from, id, type, 0);
    request->semantics = semantics;
    request->channel = message->channel;
    request->is_tracked = semantics != RPC_MAYBE;
    if (request->is_tracked) {
        hash_table_insert(&peer->requests, &request->by_id, id);
        list_append(&peer->arrivals, &request->by_arrival);
    }
    if (meant_for != 0 && meant_for != net_incarnation(rpc->net, net_module(rpc->net)))
        refuse(request, SQLSTATE_CONNECTION_FAILURE, "it has restarted since that was first sent");
    else
        run_handler(request, (struct bytes){in.next, in.left});
}

void rpc_handle(struct rpc *rpc, uint32_t type, rpc_handler *handler, void *context) {
    ASSERT(type < MESSAGE_TYPE_COUNT && !rpc->handlers[type].handle);
    rpc->handlers[type].handle = handler;
    rpc->handlers[type].context = context;
}

void callee_release(struct rpc *rpc) {
    LIST_FOR_EACH (request, &rpc->requests, struct served_request, link)
        request_free(request);
    for (uint32_t module = 0; module < net_config(rpc->net)->modules.capacity; module++)
        hash_table_release(&rpc->peers[module].requests);
}
