/* What service.c and courier.c share. */
#pragma once

#include "packet/service.h"

/* Work for the depot. Embedded in its owner. */
struct order {
    int (*work)(struct depot *depot, struct order *order); /* On the packet thread. */
    void (*done)(struct order *order);                     /* May free the order, or place it. */
    void (*discard)(struct order *order); /* For one that is left at the end; may be NULL. */
    int rc;
    struct error err;
    struct link link;
};

struct packets {
    const struct packet_host *host;
    struct rpc *rpc;
    struct depot *depot;
    struct list orders, couriers;
    struct order *running, tick;
    bool is_tick_placed;
    struct job job;
    struct timer timer;
    uint32_t sensors;
    struct peer_watcher watcher;
    bool is_down[CONFIG_MAX_MODULES];
};

void packets_place(struct packets *packets, struct order *order);

/* Makes sure that there is a courier for each of these modules, and ends those that only wait. */
void couriers_dispatch(struct packets *packets, const struct id_list *destinations);
void couriers_close(struct packets *packets);
