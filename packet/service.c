#include "packet/service_internal.h"

#include <stdio.h>
#include <stdlib.h>

/* The system's time may jump, as at its first estimate. */
#define LONGEST_SLEEP_US 60000000

static void run_next(struct packets *packets);
static void look_ahead(struct packets *packets);

static void do_order(struct job *job) {
    struct packets *packets = CONTAINER_OF(job, struct packets, job);
    packets->running->rc = packets->running->work(packets->depot, packets->running);
}

static void finish_order(struct job *job) {
    struct packets *packets = CONTAINER_OF(job, struct packets, job);
    packets->running->done(packets->running);
    packets->running = NULL;
    look_ahead(packets);
    run_next(packets);
}

static void run_next(struct packets *packets) {
    if (packets->running || list_is_empty(&packets->orders))
        return;
    packets->running = LIST_ITEM(list_pop(&packets->orders), struct order, link);
    packets->job = (struct job){.work = do_order, .done = finish_order};
    packets->host->submit(packets->host->context, &packets->job);
}

void packets_place(struct packets *packets, struct order *order) {
    list_append(&packets->orders, &order->link);
    run_next(packets);
}

static int tick(struct depot *depot, UNUSED struct order *order) {
    depot_tick(depot);
    return 0;
}

static void end_tick(struct order *order) {
    CONTAINER_OF(order, struct packets, tick)->is_tick_placed = false;
}

static void wake(struct timer *timer) {
    look_ahead(CONTAINER_OF(timer, struct packets, timer));
}

/* A tick queues like any order, so busy packets cannot keep a recall waiting. */
static void look_ahead(struct packets *packets) {
    struct depot_outlook outlook = depot_outlook(packets->depot);
    packets->sensors = outlook.sensors;
    couriers_dispatch(packets, &outlook.destinations);
    free(outlook.destinations.items);
    io_timer_stop(packets->host->io, &packets->timer);
    if (outlook.due_us == DEPOT_NEVER || packets->is_tick_placed)
        return;
    int64_t delay_us = outlook.due_us - host_now_us(packets->host);
    if (delay_us > 0) {
        io_timer_start(packets->host->io, &packets->timer,
                       (uint64_t)MIN(delay_us, LONGEST_SLEEP_US), wake);
        return;
    }
    packets->is_tick_placed = true;
    packets->tick = (struct order){.work = tick, .done = end_tick};
    packets_place(packets, &packets->tick);
}

/* ---- Calls ---- */

struct call_order {
    struct order order;
    struct budget *budget;
    struct rpc_request *request;
    uint32_t from;
    struct buffer reply;
    size_t size;
    uint8_t body[];
};

static struct call_order *call_of(struct order *order) {
    return CONTAINER_OF(order, struct call_order, order);
}

static void discard_call(struct order *order) {
    struct call_order *call = call_of(order);
    buffer_release(&call->reply);
    data_free(call->budget, call, sizeof *call + call->size);
}

static void answer_call(struct order *order) {
    struct call_order *call = call_of(order);
    if (order->rc == 0 && buffer_check(&call->reply, &order->err) == 0)
        rpc_reply(call->request, buffer_view(&call->reply));
    else
        rpc_fail(call->request, &order->err);
    discard_call(order);
}

static void place_call(struct packets *packets, struct rpc_request *request, struct bytes body,
                       int (*work)(struct depot *depot, struct order *order)) {
    struct error err;
    struct call_order *call = data_alloc(packets->host->budget, sizeof *call + body.size, &err);
    if (!call) {
        rpc_fail(request, &err);
        return;
    }
    *call = (struct call_order){{.work = work, .done = answer_call, .discard = discard_call},
                                packets->host->budget,
                                request,
                                request->from,
                                .size = body.size};
    if (body.size > 0)
        memcpy(call->body, body.data, body.size);
    packets_place(packets, &call->order);
}

static int issue(struct depot *depot, struct order *order) {
    struct call_order *call = call_of(order);
    uint64_t family;
    PROPAGATE(depot_issue(depot, (struct bytes){call->body, call->size}, &family, &order->err));
    buffer_u64(&call->reply, family);
    return 0;
}

static int deliver(struct depot *depot, struct order *order) {
    struct call_order *call = call_of(order);
    return depot_receive(depot, call->from, (struct bytes){call->body, call->size}, &order->err);
}

static int fetch(struct depot *depot, struct order *order) {
    return depot_fetch(depot, load_be64(call_of(order)->body), &call_of(order)->reply, &order->err);
}

static int recall(struct depot *depot, struct order *order) {
    return depot_recall(depot, load_be64(call_of(order)->body), &order->err);
}

static void receive_issue(void *packets, struct rpc_request *request, struct bytes body) {
    place_call(packets, request, body, issue);
}

static void receive_parcel(void *packets, struct rpc_request *request, struct bytes body) {
    place_call(packets, request, body, deliver);
}

static void receive_fetch(void *packets, struct rpc_request *request, struct bytes body) {
    if (body.size == sizeof(uint64_t))
        place_call(packets, request, body, fetch);
    else
        rpc_fail_malformed(request);
}

static void receive_recall(void *packets, struct rpc_request *request, struct bytes body) {
    if (body.size == sizeof(uint64_t))
        place_call(packets, request, body, recall);
    else
        rpc_fail_malformed(request);
}

static void receive_knock(UNUSED void *packets, struct rpc_request *request,
                          UNUSED struct bytes body) {
    rpc_reply(request, (struct bytes){0});
}

/* ---- Events ---- */

struct event_order {
    struct order order;
    enum sensor sensor;
    char subject[PACKET_NAME_SIZE];
};

static struct event_order *event_of(struct order *order) {
    return CONTAINER_OF(order, struct event_order, order);
}

static int sense(struct depot *depot, struct order *order) {
    const struct event_order *event = event_of(order);
    depot_sense(depot, event->sensor, event->subject[0] != '\0' ? event->subject : NULL);
    return 0;
}

static void discard_event(struct order *order) {
    free(event_of(order));
}

void packets_sense(struct packets *packets, enum sensor sensor, const char *subject) {
    /* The order that is running may be bringing a packet that has the sensor. */
    if (!(packets->sensors & 1u << sensor) && !packets->running)
        return;
    LIST_FOR_EACH (order, &packets->orders, struct order, link)
        if (order->work == sense && event_of(order)->sensor == sensor &&
            strcmp(event_of(order)->subject, subject) == 0)
            return;
    struct event_order *event = NEW(struct event_order);
    event->order = (struct order){.work = sense, .done = discard_event, .discard = discard_event};
    event->sensor = sensor;
    snprintf(event->subject, sizeof event->subject, "%s", subject);
    packets_place(packets, &event->order);
}

void packets_announce(struct packets *packets, enum sensor sensor, const char *subject) {
    struct net *net = rpc_net(packets->rpc);
    for (uint32_t to = 0; to < net_config(net)->modules.count; to++) {
        if (!config_has_module(net_config(net), to))
            continue;
        struct buffer *out = net_begin(net, to, CHANNEL_CONTROL, MESSAGE_PACKET_EVENT);
        buffer_varint(out, sensor);
        buffer_string(out, subject);
        net_end(net);
    }
}

static void receive_event(void *packets, const struct message *message) {
    struct reader in = reader_of(message->body);
    enum sensor sensor = reader_below(&in, SENSOR_COUNT);
    char subject[PACKET_NAME_SIZE];
    reader_text(&in, subject, sizeof subject);
    if (reader_done(&in))
        packets_sense(packets, sensor, subject);
}

static void watch_peer(struct peer_watcher *watcher, uint32_t module, enum peer_event event) {
    struct packets *packets = CONTAINER_OF(watcher, struct packets, watcher);
    if (event == PEER_DOWN && !packets->is_down[module] &&
        config_has_module(packets->host->config, module))
        packets_sense(packets, SENSOR_MEMBER_DOWN, host_module_name(packets->host, module));
    if (event != PEER_BROKEN)
        packets->is_down[module] = event == PEER_DOWN;
}

/* ---- The service ---- */

static void start(struct timer *timer) {
    struct packets *packets = CONTAINER_OF(timer, struct packets, timer);
    look_ahead(packets);
    packets_sense(packets, SENSOR_START, "");
}

int packets_open(const struct packet_host *host, struct rpc *rpc, struct packets **out,
                 struct error *err) {
    struct depot *depot = NULL;
    PROPAGATE(depot_open(host, &depot, err));
    struct packets *packets = NEW(struct packets);
    *packets =
        (struct packets){.host = host, .rpc = rpc, .depot = depot, .watcher.changed = watch_peer};
    rpc_handle(rpc, CALL_PACKET_ISSUE, receive_issue, packets);
    rpc_handle(rpc, CALL_PACKET_FETCH, receive_fetch, packets);
    rpc_handle(rpc, CALL_PACKET_RECALL, receive_recall, packets);
    rpc_handle(rpc, CALL_PACKET_KNOCK, receive_knock, packets);
    rpc_handle(rpc, CALL_PACKET_DELIVER, receive_parcel, packets);
    net_handle(rpc_net(rpc), MESSAGE_PACKET_EVENT, receive_event, packets);
    net_watch(rpc_net(rpc), &packets->watcher);
    io_timer_start(host->io, &packets->timer, 0, start);
    *out = packets;
    return 0;
}

void packets_close(struct packets *packets) {
    if (!packets)
        return;
    if (packets->running)
        list_append(&packets->orders, &packets->running->link);
    LIST_FOR_EACH (order, &packets->orders, struct order, link)
        if (order->discard)
            order->discard(order);
    couriers_close(packets);
    io_timer_stop(packets->host->io, &packets->timer);
    depot_close(packets->depot);
    free(packets);
}

struct depot *packets_depot(const struct packets *packets) {
    return packets->depot;
}
