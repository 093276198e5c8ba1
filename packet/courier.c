/* A courier takes one parcel to one module: it knocks until the module answers, has the depot read
 * the parcel, delivers it, and has the depot drop it. There is one at a time for each module, which
 * is what lets the receiver know a repeat by the last parcel's number alone. */
#include <stdlib.h>

#include "packet/service_internal.h"

#define PAUSE_US 1000000

struct courier {
    struct packets *packets;
    struct ticket ticket;
    struct rpc_call call;
    struct order order;
    struct timer pause;
    struct buffer message;
    bool is_knocking, was_refused;
    struct error refusal;
    struct link link;
};

static struct courier *courier_of(struct order *order) {
    return CONTAINER_OF(order, struct courier, order);
}

static void dismiss(struct courier *courier) {
    rpc_cancel(&courier->call);
    io_timer_stop(courier->packets->host->io, &courier->pause);
    list_remove(&courier->packets->couriers, &courier->link);
    buffer_release(&courier->message);
    free(courier);
}

static void knock(struct timer *pause);

static void try_later(struct courier *courier) {
    buffer_release(&courier->message);
    courier->is_knocking = true;
    io_timer_start(courier->packets->host->io, &courier->pause, PAUSE_US, knock);
}

static int settle(struct depot *depot, struct order *order) {
    const struct courier *courier = courier_of(order);
    return depot_settle_parcel(depot, &courier->ticket,
                               courier->was_refused ? &courier->refusal : NULL, &order->err);
}

static void end_settling(struct order *order) {
    if (order->rc == 0)
        dismiss(courier_of(order));
    else
        try_later(courier_of(order));
}

static void end_delivery(struct rpc_call *call, const struct error *failure,
                         UNUSED struct bytes reply) {
    struct courier *courier = CONTAINER_OF(call, struct courier, call);
    if (failure && depot_may_retry(failure)) {
        try_later(courier);
        return;
    }
    courier->was_refused = failure != NULL;
    if (failure)
        courier->refusal = *failure;
    courier->order = (struct order){.work = settle, .done = end_settling};
    packets_place(courier->packets, &courier->order);
}

static int take(struct depot *depot, struct order *order) {
    struct courier *courier = courier_of(order);
    return depot_take_parcel(depot, &courier->ticket, &courier->message, &order->err);
}

static bool is_for_member(const struct courier *courier) {
    return config_has_module(courier->packets->host->config, courier->ticket.to);
}

/* Sent once, since it may be large: the courier itself tries again. */
static void deliver(struct order *order) {
    struct courier *courier = courier_of(order);
    struct error failure = order->err;
    if (order->rc != 0 && error_is(&failure, SQLSTATE_UNDEFINED_OBJECT)) {
        dismiss(courier);
        return;
    }
    if (order->rc == 0 && is_for_member(courier)) {
        rpc_start(courier->packets->rpc, &courier->call,
                  &(struct rpc_options){courier->ticket.to, CALL_PACKET_DELIVER, RPC_MAYBE,
                                        .channel = CHANNEL_BULK},
                  buffer_view(&courier->message), end_delivery);
        buffer_release(&courier->message);
        return;
    }
    if (order->rc == 0)
        error_set(&failure, SQLSTATE_UNDEFINED_OBJECT, "it is no longer a member");
    end_delivery(&courier->call, &failure, (struct bytes){0});
}

static void end_knock(struct rpc_call *call, const struct error *failure,
                      UNUSED struct bytes reply) {
    struct courier *courier = CONTAINER_OF(call, struct courier, call);
    if (failure && is_for_member(courier)) {
        try_later(courier);
        return;
    }
    courier->is_knocking = false;
    courier->order = (struct order){.work = take, .done = deliver};
    packets_place(courier->packets, &courier->order);
}

static void knock(struct timer *pause) {
    struct courier *courier = CONTAINER_OF(pause, struct courier, pause);
    rpc_start(courier->packets->rpc, &courier->call,
              &(struct rpc_options){courier->ticket.to, CALL_PACKET_KNOCK, .semantics = RPC_MAYBE},
              (struct bytes){0}, end_knock);
}

void couriers_dispatch(struct packets *packets, const struct id_list *destinations) {
    bool is_served[CONFIG_MAX_MODULES] = {0};
    LIST_FOR_EACH (courier, &packets->couriers, struct courier, link) {
        is_served[courier->ticket.to] = true;
        if (courier->is_knocking && id_list_find(destinations, courier->ticket.to) < 0)
            dismiss(courier);
    }
    ARRAY_FOR_EACH (to, destinations) {
        if (is_served[*to])
            continue;
        struct courier *courier = NEW(struct courier);
        *courier = (struct courier){.packets = packets, .ticket.to = *to, .is_knocking = true};
        list_append(&packets->couriers, &courier->link);
        knock(&courier->pause);
    }
}

void couriers_close(struct packets *packets) {
    LIST_FOR_EACH (courier, &packets->couriers, struct courier, link)
        dismiss(courier);
}
