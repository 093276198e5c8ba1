/* The calling half of RPC: resending, giving up, and delivering the reply. */
#include <stdlib.h>

#include "net/rpc_internal.h"

/* Channels lose nothing without saying so, so a timed resend is only a second line of defence. */
#define FIRST_BACKOFF_US 250000
#define LONGEST_BACKOFF_US 4000000

struct rpc_pending {
    struct rpc *rpc;
    struct rpc_call *call;
    rpc_done *done;
    uint64_t id, deadline_us, backoff_us;
    uint64_t callee_incarnation; /* The first that may have got the request. */
    bool is_doomed;              /* By the loss of the callee, which is being reported. */
    struct timer timer;
    struct hash_link by_id;
    struct link by_peer;
    size_t size;
    uint8_t request[];
};

static bool is_local(const struct rpc_pending *pending) {
    return pending->call->options.to == net_module(pending->rpc->net);
}

static void transmit(struct rpc_pending *pending) {
    struct net *net = pending->rpc->net;
    const struct rpc_options *options = &pending->call->options;
    struct rpc_peer *peer = &pending->rpc->peers[options->to];
    struct buffer *out = net_begin(net, options->to, options->channel, MESSAGE_RPC_REQUEST);
    buffer_varint(out, pending->id);
    buffer_varint(out, options->type);
    buffer_varint(out, options->semantics);
    buffer_u64(out, options->semantics == RPC_AT_MOST_ONCE ? pending->callee_incarnation : 0);
    buffer_varint(out, CONTAINER_OF(peer->calls.first, struct rpc_pending, by_peer)->id);
    buffer_varint(out, peer->finished[options->channel].count);
    ARRAY_FOR_EACH (id, &peer->finished[options->channel])
        buffer_varint(out, *id);
    peer->finished[options->channel].count = 0;
    buffer_put(out, pending->request, pending->size);
    net_end(net);
}

static void retire(struct rpc_pending *pending) {
    struct rpc *rpc = pending->rpc;
    const struct rpc_options *options = &pending->call->options;
    struct rpc_peer *peer = &rpc->peers[options->to];
    if (!is_local(pending) && options->semantics != RPC_MAYBE)
        ARRAY_PUSH(NULL, &peer->finished[options->channel], pending->id);
    net_unmonitor(rpc->net, options->to);
    io_timer_stop(rpc->io, &pending->timer);
    hash_table_remove(&rpc->calls, &pending->by_id);
    list_remove(&peer->calls, &pending->by_peer);
    pending->call->rpc = NULL;
    pending->call->pending = NULL;
    free(pending);
}

static void finish(struct rpc_pending *pending, const struct error *failure, struct bytes reply) {
    struct rpc_call *call = pending->call;
    rpc_done *done = pending->done;
    retire(pending);
    done(call, failure, reply);
}

static void give_up(struct rpc_pending *pending, const char *what_it_did) {
    const struct module_config *callee =
        &net_config(pending->rpc->net)->modules.items[pending->call->options.to];
    struct error failure;
    if (callee->name)
        error_set(&failure, SQLSTATE_CONNECTION_FAILURE, "module %s of cluster %u %s", callee->name,
                  callee->cluster, what_it_did);
    else
        error_set(&failure, SQLSTATE_CONNECTION_FAILURE,
                  "module number %u is not in this module's configuration",
                  pending->call->options.to);
    finish(pending, &failure, (struct bytes){0});
}

static void on_timer(struct timer *timer);

static void arm_timer(struct rpc_pending *pending) {
    bool resends = !is_local(pending) && pending->call->options.semantics != RPC_MAYBE;
    uint64_t delay_us = resends ? pending->backoff_us : UINT64_MAX;
    if (pending->deadline_us > 0) {
        uint64_t now_us = io_now_us(pending->rpc->io);
        delay_us = MIN(delay_us, pending->deadline_us - MIN(now_us, pending->deadline_us));
    }
    if (delay_us != UINT64_MAX)
        io_timer_start(pending->rpc->io, &pending->timer, delay_us, on_timer);
}

static void on_timer(struct timer *timer) {
    struct rpc_pending *pending = CONTAINER_OF(timer, struct rpc_pending, timer);
    const struct rpc_options *options = &pending->call->options;
    if (pending->deadline_us > 0 && io_now_us(pending->rpc->io) >= pending->deadline_us) {
        give_up(pending, "did not answer in time");
        return;
    }
    if (net_has_credit(pending->rpc->net, options->to, options->channel))
        transmit(pending);
    pending->backoff_us = MIN(2 * pending->backoff_us, LONGEST_BACKOFF_US);
    arm_timer(pending);
}

void rpc_start(struct rpc *rpc, struct rpc_call *call, const struct rpc_options *options,
               struct bytes request, rpc_done *done) {
    bool keeps_request = options->to != net_module(rpc->net);
    size_t size = keeps_request ? request.size : 0;
    struct rpc_pending *pending = memory_resize(NULL, 1, sizeof *pending + size);
    *pending = (struct rpc_pending){
        .rpc = rpc,
        .call = call,
        .done = done,
        .id = ++rpc->last_id,
        .deadline_us = options->timeout_us ? io_now_us(rpc->io) + options->timeout_us : 0,
        .backoff_us = FIRST_BACKOFF_US,
        .callee_incarnation =
            net_is_up(rpc->net, options->to) ? net_incarnation(rpc->net, options->to) : 0,
        .size = size};
    if (size > 0)
        memcpy(pending->request, request.data, size);
    *call = (struct rpc_call){*options, rpc, pending};
    hash_table_insert(&rpc->calls, &pending->by_id, pending->id);
    list_append(&rpc->peers[call->options.to].calls, &pending->by_peer);
    net_monitor(rpc->net, call->options.to);
    if (is_local(pending))
        callee_call_locally(rpc, pending->id, call->options.type, request);
    else
        transmit(pending);
    arm_timer(pending);
}

void rpc_cancel(struct rpc_call *call) {
    if (call->pending)
        retire(call->pending);
}

void caller_finish(struct rpc *rpc, uint64_t id, enum reply_status status, struct bytes reply) {
    struct rpc_pending *pending = HASH_TABLE_FIND(&rpc->calls, id, struct rpc_pending, by_id);
    if (!pending)
        return;
    if (status == REPLY_DONE) {
        finish(pending, NULL, reply);
    } else if (status == REPLY_WORKING) {
        pending->backoff_us = LONGEST_BACKOFF_US;
        arm_timer(pending);
    } else {
        struct reader in = reader_of(reply);
        struct error failure;
        error_decode(&in, &failure);
        if (reader_done(&in))
            finish(pending, &failure, (struct bytes){0});
        else
            give_up(pending, "sent a malformed error");
    }
}

static void receive_reply(void *context, const struct message *message) {
    struct rpc *rpc = context;
    struct reader in = reader_of(message->body);
    uint64_t id = reader_varint(&in);
    uint64_t incarnation = reader_u64(&in);
    enum reply_status status = reader_below(&in, REPLY_STATUS_COUNT);
    if (!in.failed && incarnation == net_incarnation(rpc->net, net_module(rpc->net)))
        caller_finish(rpc, id, status, (struct bytes){in.next, in.left});
}

static bool identify_request(struct reader *in, uint32_t *type, struct bytes *request) {
    reader_varint(in);
    *type = reader_below(in, MESSAGE_TYPE_COUNT);
    reader_varint(in);
    reader_u64(in);
    reader_varint(in);
    for (uint32_t finished = reader_count(in); finished > 0; finished--)
        reader_varint(in);
    *request = (struct bytes){in->next, in->left};
    return !in->failed;
}

bool rpc_identify(const struct rpc *rpc, const struct message *message, uint32_t *type,
                  struct bytes *request) {
    struct reader in = reader_of(message->body);
    if (message->type == MESSAGE_RPC_REQUEST)
        return identify_request(&in, type, request);
    if (message->type != MESSAGE_RPC_REPLY)
        return false;
    uint64_t id = reader_varint(&in);
    const struct rpc_pending *pending = HASH_TABLE_FIND(&rpc->calls, id, struct rpc_pending, by_id);
    if (!pending || reader_u64(&in) != net_incarnation(rpc->net, net_module(rpc->net)))
        return false;
    *type = pending->call->options.type;
    *request = (struct bytes){pending->request, pending->size};
    return true;
}

static struct rpc_pending *first_doomed(struct rpc_peer *peer) {
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a call leaves this list before it is freed. */
    LIST_FOR_EACH (pending, &peer->calls, struct rpc_pending, by_peer)
        if (pending->is_doomed)
            return pending;
    return NULL;
}

static void on_peer_changed(struct peer_watcher *watcher, uint32_t module, enum peer_event event) {
    struct rpc *rpc = CONTAINER_OF(watcher, struct rpc, watcher);
    struct rpc_peer *peer = &rpc->peers[module];
    LIST_FOR_EACH (pending, &peer->calls, struct rpc_pending, by_peer) {
        const struct rpc_options *options = &pending->call->options;
        if (event == PEER_UP) {
            if (pending->callee_incarnation == 0)
                pending->callee_incarnation = net_incarnation(rpc->net, module);
        } else if (options->semantics == RPC_MAYBE ||
                   (event == PEER_DOWN && !options->waits_for_peer)) {
            pending->is_doomed = true;
        } else {
            transmit(pending);
        }
    }
    /* A callback may cancel or start any call, so the list is searched afresh each time. */
    for (struct rpc_pending *pending; (pending = first_doomed(peer));)
        give_up(pending, event == PEER_DOWN ? "cannot be reached" : "closed its connection");
}

struct rpc *rpc_create(struct net *net) {
    struct rpc *rpc = NEW(struct rpc);
    rpc->net = net;
    rpc->io = net_io(net);
    rpc->peers = NEW_ARRAY(struct rpc_peer, net_config(net)->modules.capacity);
    rpc->watcher.changed = on_peer_changed;
    net_watch(net, &rpc->watcher);
    net_handle(net, MESSAGE_RPC_REQUEST, callee_receive, rpc);
    net_handle(net, MESSAGE_RPC_REPLY, receive_reply, rpc);
    return rpc;
}

void rpc_destroy(struct rpc *rpc) {
    if (!rpc)
        return;
    callee_release(rpc);
    for (uint32_t module = 0; module < net_config(rpc->net)->modules.capacity; module++) {
        LIST_FOR_EACH (pending, &rpc->peers[module].calls, struct rpc_pending, by_peer)
            free(pending);
        for (enum channel channel = 0; channel < CHANNEL_COUNT; channel++)
            free(rpc->peers[module].finished[channel].items);
    }
    hash_table_release(&rpc->calls);
    free(rpc->peers);
    free(rpc);
}

struct net *rpc_net(const struct rpc *rpc) {
    return rpc->net;
}
