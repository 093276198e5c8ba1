/* Peers and their outboxes: queueing, flushing, dispatching and losing messages. */
#include <stdlib.h>

#include "net/internal.h"
#include "net/safeguard.h"

#define CREDIT_SIZE (1 << 20)
/* Senders that ignore credit break the channel here, rather than take all memory. */
#define OUTBOX_LIMIT (2 * MESSAGE_MAX_SIZE)
#define KEPT_OUTBOX_CAPACITY (4 * CREDIT_SIZE)
#define DIAL_PAUSE_US 20000

static bool has_credit(const struct outbox *outbox) {
    return outbox->frames.size - outbox->sent < CREDIT_SIZE;
}

/* Only those that wait now: one that waits again is left for the next time. */
static void grant_credit(struct outbox *outbox) {
    struct list granted = outbox->credit_waits;
    outbox->credit_waits = (struct list){0};
    LIST_FOR_EACH (wait, &granted, struct credit_wait, link)
        wait->list = &granted;
    for (struct credit_wait *wait; (wait = LIST_FIRST(&granted, struct credit_wait, link));) {
        net_cancel_credit_wait(wait);
        wait->ready(wait);
    }
}

static void write_outbox(struct outbox *outbox) {
    struct buffer *frames = &outbox->frames;
    struct bytes rest = {frames->data + outbox->sent, frames->size - outbox->sent};
    outbox->sent += connection_send(outbox->connection, rest);
    outbox->is_stalled = outbox->sent < frames->size;
    if (outbox->sent < frames->size - outbox->sent) /* Moving the rest would cost too much. */
        return;
    buffer_consume(frames, outbox->sent);
    outbox->sent = 0;
    if (frames->size == 0 && frames->capacity > KEPT_OUTBOX_CAPACITY)
        buffer_release(frames);
}

static void flush_outbox(struct peer *peer, enum channel channel) {
    struct outbox *outbox = &peer->outboxes[channel];
    if (outbox->frames.failed || outbox->frames.size > OUTBOX_LIMIT) {
        peer_lose(peer, PEER_BROKEN);
    } else if (outbox->frames.size > 0 && !outbox->connection) {
        if (peer->dial_pause.slot == 0 && config_has_module(peer->net->config, peer->module))
            outbox->connection = connection_dial(peer, channel);
        else if (peer->dial_pause.slot == 0)
            peer_lose(peer, PEER_DOWN);
    } else if (outbox->frames.size > 0 && outbox->connection->is_established &&
               !outbox->is_stalled) {
        if (clock_is_covered(peer->net))
            write_outbox(outbox);
        else
            peer_mark_dirty(peer);
    }
    if (has_credit(outbox))
        grant_credit(outbox);
}

static void flush(struct task *task) {
    struct net *net = CONTAINER_OF(task, struct net, flush);
    net->is_flush_due = false;
    while (!list_is_empty(&net->dirty_peers) && clock_is_covered(net)) {
        struct peer *peer = CONTAINER_OF(list_pop(&net->dirty_peers), struct peer, dirty_link);
        peer->is_dirty = false;
        for (enum channel channel = 0; channel < CHANNEL_COUNT; channel++)
            flush_outbox(peer, channel);
    }
}

void net_schedule_flush(struct net *net) {
    if (!net->is_flush_due)
        io_defer_last(net->io, &net->flush);
    net->is_flush_due = true;
}

void net_dispatch(struct peer *peer, enum channel channel, const struct frame *frame) {
    struct net *net = peer->net;
    struct message message = {peer->module, peer->incarnation, channel, frame->type, frame->body};
    marker_inspect(net, &message, frame->vector_entry);
    net->vector_clock[peer->module] = MAX(net->vector_clock[peer->module], frame->vector_entry);
    net_witness(net, frame->lamport_time);
    if (net->handlers[frame->type].handle)
        net->handlers[frame->type].handle(net->handlers[frame->type].context, &message);
}

static void loop_back_channel(struct peer *self, enum channel channel) {
    struct net *net = self->net;
    struct outbox *outbox = &self->outboxes[channel];
    struct buffer frames = outbox->frames;
    outbox->frames = net->looped;
    struct error err;
    int rc = buffer_check(&frames, &err);
    for (size_t offset = 0; rc == 0 && offset < frames.size;) {
        struct bytes bytes = {frames.data + offset, frame_size(frames.data + offset)};
        struct frame frame;
        offset += bytes.size;
        if ((rc = frame_decode(bytes, &frame, &err)) == 0)
            net_dispatch(self, channel, &frame);
    }
    if (rc != 0) /* A channel to oneself cannot be reported broken. */
        io_halt(net->io, &err);
    frames.size = 0;
    if (frames.capacity > KEPT_OUTBOX_CAPACITY)
        buffer_release(&frames);
    net->looped = frames;
    if (has_credit(outbox))
        grant_credit(outbox);
}

static void loop_back(struct task *task) {
    struct net *net = CONTAINER_OF(task, struct net, loopback);
    net->is_loopback_due = false;
    for (enum channel channel = 0; channel < CHANNEL_COUNT; channel++)
        loop_back_channel(&net->peers[net->module], channel);
}

void peer_mark_dirty(struct peer *peer) {
    struct net *net = peer->net;
    if (peer->module == net->module) {
        if (!net->is_loopback_due)
            io_post(net->io, &net->loopback);
        net->is_loopback_due = true;
        return;
    }
    if (!peer->is_dirty)
        list_append(&net->dirty_peers, &peer->dirty_link);
    peer->is_dirty = true;
    net_schedule_flush(net);
}

static void tell_watchers(struct peer *peer, enum peer_event event) {
    LIST_FOR_EACH (watcher, &peer->net->watchers, struct peer_watcher, link)
        watcher->changed(watcher, peer->module, event);
}

static void end_dial_pause(struct timer *timer) {
    peer_mark_dirty(CONTAINER_OF(timer, struct peer, dial_pause));
}

void peer_lose(struct peer *peer, enum peer_event event) {
    struct net *net = peer->net;
    LIST_FOR_EACH (connection, &net->connections, struct peer_connection, link)
        if (connection->peer == peer)
            connection_free(connection);
    for (enum channel channel = 0; channel < CHANNEL_COUNT; channel++) {
        struct outbox *outbox = &peer->outboxes[channel];
        buffer_release(&outbox->frames);
        *outbox = (struct outbox){.credit_waits = outbox->credit_waits};
    }
    peer->is_up = false;
    peer->our_session++;
    if (event == PEER_DOWN)
        io_timer_start(net->io, &peer->dial_pause, DIAL_PAUSE_US, end_dial_pause);
    peer_mark_dirty(peer); /* For those that wait for credit. */
    tell_watchers(peer, event);
}

void peer_adopt(struct peer *peer, struct peer_connection *connection, uint64_t incarnation,
                uint64_t session) {
    struct outbox *outbox = &peer->outboxes[connection->channel];
    if (!outbox->connection || !outbox->connection->is_established)
        outbox->connection = connection;
    connection->is_established = true;
    peer->silent_ticks = 0;
    peer_mark_dirty(peer);
    if (peer->is_up)
        return;
    peer->is_up = true;
    if (peer->incarnation != incarnation) /* With a new disk, it counts from the start again. */
        peer->net->vector_clock[peer->module] = 0;
    peer->incarnation = incarnation;
    peer->their_session = session;
    io_timer_stop(peer->net->io, &peer->dial_pause);
    tell_watchers(peer, PEER_UP);
}

struct buffer *net_begin(struct net *net, uint32_t to, enum channel channel, uint32_t type) {
    ASSERT(!net->draft.peer && to < net->config->modules.capacity && type < MESSAGE_TYPE_COUNT);
    if (UNLIKELY(net->peers[to].outboxes[channel].cut != net->cut))
        marker_precede(net, to, channel);
    net->draft.peer = &net->peers[to];
    net->draft.outbox = &net->peers[to].outboxes[channel];
    net->draft.type = type;
    net->draft.start = frame_begin(&net->draft.outbox->frames);
    return &net->draft.outbox->frames;
}

void net_end(struct net *net) {
    struct frame frame = {.type = net->draft.type, .lamport_time = net_tick(net)};
    frame.vector_entry = net->vector_clock[net->module];
    frame_end(&net->draft.outbox->frames, net->draft.start, &frame);
    net->sent_count += net->draft.peer->module != net->module;
    peer_mark_dirty(net->draft.peer);
    net->draft.peer = NULL;
}

void net_send(struct net *net, uint32_t to, enum channel channel, uint32_t type,
              struct bytes body) {
    buffer_put(net_begin(net, to, channel, type), body.data, body.size);
    net_end(net);
}

bool net_has_credit(const struct net *net, uint32_t to, enum channel channel) {
    return has_credit(&net->peers[to].outboxes[channel]);
}

void net_await_credit(struct net *net, uint32_t to, enum channel channel, struct credit_wait *wait,
                      void (*ready)(struct credit_wait *wait)) {
    net_cancel_credit_wait(wait);
    wait->ready = ready;
    wait->list = &net->peers[to].outboxes[channel].credit_waits;
    list_append(wait->list, &wait->link);
    peer_mark_dirty(&net->peers[to]);
}

void net_cancel_credit_wait(struct credit_wait *wait) {
    if (wait->list)
        list_remove(wait->list, &wait->link);
    wait->list = NULL;
}

int net_create(struct io *io, const struct config *config, uint32_t module, struct net **out,
               struct error *err) {
    int rc = 0;
    struct net *net = NEW(struct net);
    *net = (struct net){.io = io,
                        .config = config,
                        .module = module,
                        .vector_clock = NEW_ARRAY(uint64_t, config->modules.capacity),
                        .peers = NEW_ARRAY(struct peer, config->modules.capacity),
                        .listener = {connection_accept},
                        .flush.run = flush,
                        .loopback.run = loop_back};
    for (uint32_t other = 0; other < config->modules.capacity; other++)
        net->peers[other] = (struct peer){.net = net, .module = other};
    net->peers[module].is_up = true;
    net->peers[module].incarnation = io_random(io) | 1;
    TRY(clock_open(net, err));
    const struct module_config *address = &config->modules.items[module];
    if (config->tls.key)
        TRY(tls_context_open(&config->tls, address->host, &net->tls, err));
    TRY(io_listen(io, address->host, address->peer_port, &net->listener, err));
    detector_start(net);
    *out = net;
out:
    if (rc != 0)
        net_destroy(net);
    return rc;
}

void net_destroy(struct net *net) {
    if (!net)
        return;
    LIST_FOR_EACH (connection, &net->connections, struct peer_connection, link)
        connection_free(connection);
    for (uint32_t module = 0; module < net->config->modules.capacity; module++)
        for (enum channel channel = 0; channel < CHANNEL_COUNT; channel++)
            buffer_release(&net->peers[module].outboxes[channel].frames);
    buffer_release(&net->looped);
    buffer_release(&net->decrypted);
    tls_context_close(net->tls);
    durable_record_close(&net->ceiling);
    free(net->vector_clock);
    free(net->peers);
    free(net);
}

struct io *net_io(const struct net *net) {
    return net->io;
}

const struct config *net_config(const struct net *net) {
    return net->config;
}

const struct tls_context *net_tls(const struct net *net) {
    return net->tls;
}

uint32_t net_module(const struct net *net) {
    return net->module;
}

void net_handle(struct net *net, uint32_t type, message_handler *handler, void *context) {
    ASSERT(type < MESSAGE_TYPE_COUNT && !net->handlers[type].handle);
    net->handlers[type].handle = handler;
    net->handlers[type].context = context;
}

void net_watch(struct net *net, struct peer_watcher *watcher) {
    list_append(&net->watchers, &watcher->link);
}

void net_watch_config(struct net *net, struct config_watcher *watcher) {
    list_append(&net->config_watchers, &watcher->link);
}

void net_reconfigure(struct net *net) {
    LIST_FOR_EACH (watcher, &net->config_watchers, struct config_watcher, link)
        watcher->changed(watcher);
    for (uint32_t module = 0; module < net->config->modules.count; module++)
        if (module != net->module && net_is_up(net, module) &&
            !config_has_module(net->config, module))
            peer_lose(&net->peers[module], PEER_DOWN);
}

bool net_is_up(const struct net *net, uint32_t module) {
    return net->peers[module].is_up;
}

uint64_t net_incarnation(const struct net *net, uint32_t module) {
    return net->peers[module].incarnation;
}

uint64_t net_sent_count(const struct net *net) {
    return net->sent_count;
}

void net_waive(struct net *net, enum safeguard safeguard) {
    net->waived |= 1U << safeguard;
}

bool net_upholds(const struct net *net, enum safeguard safeguard) {
    return !(net->waived >> safeguard & 1);
}
