/* Simulated TCP: each end of a connection has an inbox of packets that arrive in order. */
#include <stdlib.h>

#include "base/codec.h"
#include "tests/sim/sim_internal.h"

#define WINDOW_SIZE (128 * 1024)
/* One send in this many arrives in two pieces. */
#define SPLIT_ODDS 8

enum packet_kind { PACKET_OPEN, PACKET_DATA, PACKET_ROOM, PACKET_END };

struct packet {
    enum packet_kind kind;
    uint64_t due_us;
    struct link link;
    size_t size;
    uint8_t data[];
};

struct stream {
    struct sim_host *host;
    struct stream *other;
    struct stream_handler *handler;
    struct list inbox;
    size_t inbox_size;
    uint64_t due_us; /* Of the first packet. */
    bool has_ended, is_closed, wants_to_write;
    struct link link, by_arrival, closed_link;
};

static void expect_arrival(struct stream *stream) {
    struct list *arrivals = &stream->host->arrivals;
    stream->due_us = CONTAINER_OF(stream->inbox.first, struct packet, link)->due_us;
    struct link *following = NULL;
    for (struct link *link = arrivals->last;
         link && CONTAINER_OF(link, struct stream, by_arrival)->due_us > stream->due_us;
         link = link->previous)
        following = link;
    list_insert(arrivals, following, &stream->by_arrival);
}

static void enqueue(struct stream *to, enum packet_kind kind, struct bytes bytes) {
    struct sim *sim = to->host->sim;
    struct packet *packet = memory_new(1, sizeof *packet + bytes.size);
    packet->kind = kind;
    packet->due_us = sim->now_us + sim_delay_us(sim, sim->network_delay_us);
    packet->size = bytes.size;
    if (bytes.size > 0)
        memcpy(packet->data, bytes.data, bytes.size);
    to->inbox_size += bytes.size;
    list_append(&to->inbox, &packet->link);
    if (to->inbox.first == &packet->link)
        expect_arrival(to);
}

static void notify(struct stream *to, enum packet_kind kind) {
    if (!to->has_ended)
        enqueue(to, kind, (struct bytes){0});
}

static void empty_inbox(struct stream *stream) {
    if (!list_is_empty(&stream->inbox))
        list_remove(&stream->host->arrivals, &stream->by_arrival);
    LIST_FOR_EACH (packet, &stream->inbox, struct packet, link)
        free(packet);
    stream->inbox = (struct list){0};
    stream->inbox_size = 0;
}

static struct stream *add_stream(struct sim_host *host) {
    struct stream *stream = NEW(struct stream);
    stream->host = host;
    list_append(&host->sim->streams, &stream->link);
    return stream;
}

static void free_stream(struct stream *stream) {
    empty_inbox(stream);
    list_remove(&stream->host->sim->streams, &stream->link);
    free(stream);
}

int sim_listen(struct io *io, const char *host UNUSED, uint16_t port UNUSED,
               struct listener *listener, struct error *err UNUSED) {
    host_of(io)->listener = listener;
    return 0;
}

struct stream *sim_connect(struct io *io, const char *host UNUSED, uint16_t port,
                           struct stream_handler *handler) {
    struct stream *near = add_stream(host_of(io));
    struct stream *far = add_stream(host_of(io)->sim->hosts.items[port - SIM_FIRST_PORT]);
    near->handler = handler;
    near->other = far;
    far->other = near;
    notify(far, PACKET_OPEN);
    return near;
}

size_t sim_send(struct io *io, struct stream *stream, struct bytes bytes) {
    struct sim *sim = host_of(io)->sim;
    if (io->has_stopped || stream->has_ended)
        return bytes.size;
    size_t size = MIN(bytes.size, WINDOW_SIZE - stream->other->inbox_size);
    size_t first = sim_random(sim, SPLIT_ODDS) == 0 ? sim_random(sim, size) : 0;
    if (first > 0)
        enqueue(stream->other, PACKET_DATA, (struct bytes){bytes.data, first});
    if (size > first)
        enqueue(stream->other, PACKET_DATA, (struct bytes){bytes.data + first, size - first});
    stream->wants_to_write = size < bytes.size;
    return size;
}

static void mark_closed(struct stream *stream) {
    if (!stream->is_closed && stream->other->is_closed)
        list_append(&stream->host->sim->closed_streams, &stream->closed_link);
    stream->is_closed = stream->has_ended = true;
}

/* A machine without power tells nobody. Its peers find out when it answers what they send. */
void sim_close(struct io *io, struct stream *stream) {
    if (!stream->is_closed && !host_of(io)->is_powered_off)
        notify(stream->other, PACKET_END);
    mark_closed(stream);
}

void sim_close_all(struct sim_host *host) {
    LIST_FOR_EACH (stream, &host->sim->streams, struct stream, link)
        if (stream->host == host && stream->handler)
            sim_close(&host->io, stream);
    host->listener = NULL;
}

void sim_sweep_streams(struct sim *sim) {
    for (struct link *link; (link = list_pop(&sim->closed_streams));) {
        struct stream *stream = CONTAINER_OF(link, struct stream, closed_link);
        free_stream(stream->other);
        free_stream(stream);
    }
}

struct stream *sim_next_delivery(struct sim_host *host, uint64_t *due_us) {
    LIST_FOR_EACH (stream, &host->arrivals, struct stream, by_arrival) {
        if (stream->due_us >= *due_us || host->is_powered_off)
            break;
        if (!stream->other->host->blocked[host->number]) {
            *due_us = stream->due_us;
            return stream;
        }
    }
    return NULL;
}

static void handle_packet(struct stream *stream, const struct packet *packet) {
    struct listener *listener = stream->host->listener;
    switch (packet->kind) {
    case PACKET_OPEN:
        if (listener)
            stream->handler = listener->accepted(listener, stream);
        else
            sim_close(&stream->host->io, stream);
        break;
    case PACKET_DATA:
        if (stream->other->wants_to_write)
            notify(stream->other, PACKET_ROOM);
        stream->other->wants_to_write = false;
        stream->handler->received(stream->handler, (struct bytes){packet->data, packet->size});
        break;
    case PACKET_ROOM:
        stream->handler->writable(stream->handler);
        break;
    case PACKET_END:
        stream->has_ended = true;
        if (stream->handler)
            stream->handler->ended(stream->handler);
        else
            mark_closed(stream);
        break;
    }
}

void sim_deliver(struct sim *sim, struct stream *stream) {
    struct packet *packet = LIST_ITEM(list_pop(&stream->inbox), struct packet, link);
    stream->inbox_size -= packet->size;
    list_remove(&stream->host->arrivals, &stream->by_arrival);
    if (!list_is_empty(&stream->inbox))
        expect_arrival(stream);
    sim->trace = hash_mix(sim->trace ^ hash_memory(packet->data, packet->size));
    if (!stream->has_ended)
        handle_packet(stream, packet);
    else if (packet->kind == PACKET_DATA)
        notify(stream->other, PACKET_END);
    free(packet);
}

void sim_break(struct sim *sim, uint32_t one, uint32_t other) {
    LIST_FOR_EACH (stream, &sim->streams, struct stream, link) {
        uint32_t near = stream->host->number, far = stream->other->host->number;
        if ((near == one && far == other) || (near == other && far == one)) {
            empty_inbox(stream);
            notify(stream, PACKET_END);
        }
    }
    /* What either end sends before it learns of the reset is lost behind that last packet. */
}

void sim_free_streams(struct sim *sim) {
    LIST_FOR_EACH (stream, &sim->streams, struct stream, link)
        free_stream(stream);
}
