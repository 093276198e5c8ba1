/* tests/txn/world.h: a simulated system with all the layers up to admin/, and its clients.
 *
 * Clients use txn/txn.h as a server's threads do. The test itself may be one: the simulator runs
 * while it waits. Others run in the background, each on a fiber that dies with its module. */
#pragma once

#include "tests/sim/sim.h"
#include "txn/internal.h"

#define NO_RULE (-1)

struct module {
    struct net *net;
    struct txn_parts parts;
    struct budget budget;
    struct txn_service *service;
    struct admin *admin;
};

struct world {
    struct sim *sim;
    struct arena arena;
    struct fragment_map map; /* The first. */
    uint32_t cluster_count, module_count;
    int broken_rule;
    struct list clients;
    /* Called as a module starts, before it opens its disk. May be NULL. */
    void (*starting)(void *context, struct io *io, uint32_t module);
    void *starting_context;
    bool may_halt;   /* A module may stop itself, as after a failed sync. */
    uint64_t paused; /* A bit for each module. */
};

struct client {
    struct world *world;
    uint32_t module;
    struct txn *txn;
    struct statement_options statement; /* For each that it runs. */
    struct error err;
    struct buffer scratch;
    struct arena arena;
    bool is_dead; /* Its module has stopped. */

    /* In the background. */
    int (*body)(struct client *client);
    const void *argument;
    struct fiber *fiber;
    int rc;
    bool is_runnable;
    uint64_t wakes_us;
    struct link link;
};

/* Returns once every cluster has a coordinator. There is one world at a time. */
struct world *world_create(uint64_t seed, uint32_t clusters, uint32_t modules_per_cluster,
                           int broken_rule);
struct world *world_create_with(uint64_t seed, uint32_t clusters, uint32_t modules_per_cluster,
                                const struct settings *settings, int broken_rule);
/* The same in two steps, between which no module has run yet. */
struct world *world_prepare(uint64_t seed, uint32_t clusters, uint32_t modules_per_cluster,
                            const struct settings *settings, int broken_rule);
/* Between those: configures one more cluster, which is no member until it joins. */
void world_add_cluster(struct world *world);
void world_start(struct world *world);
void world_destroy(struct world *world);
/* NULL if it is not running. */
struct module *world_module(const struct world *world, uint32_t module);
uint32_t world_cluster_of(const struct world *world, uint32_t module);
/* Each waits until the cluster has one that is not paused. */
uint32_t world_coordinator(struct world *world, uint32_t cluster);
uint32_t world_follower(struct world *world, uint32_t cluster);

/* Lets time pass, for the test or for a client in the background. */
void world_sleep(struct world *world, uint64_t duration_us);
/* False if the time ran out. */
bool world_await(struct world *world, bool (*is_done)(void *context), void *context,
                 uint64_t limit_us);
/* As sim_pause and sim_heal, for the clients too. */
void world_pause(struct world *world, uint32_t module, bool is_paused);
void world_heal(struct world *world);
/* A planned stop: the module hands over, and is killed once it has, or after some seconds. */
void world_stop_gently(struct world *world, uint32_t number);
/* Holds back, or lets through, what the module sends to the other modules of a cluster. */
void world_block(struct world *world, uint32_t from, uint32_t cluster, bool is_blocked);
/* Whether no coordinator has a transaction, a lock or an outcome left. For world_await. */
bool world_is_settled(void *world);

/* Whether every module runs, and has caught up. */
bool world_is_caught_up(void *world);

/* It lives as long as the world. */
struct client *client_connect(struct world *world, uint32_t module);
void client_disconnect(struct client *client);
/* Runs body in the background, up to its first wait. */
void client_start(struct client *client, int (*body)(struct client *client), const void *argument);
/* Ends its world_sleep, if it is in one. */
void client_rouse(struct client *client);
bool client_is_busy(const struct client *client);
/* Waits for body, and returns its result. Fails the test if it hangs. */
int client_finish(struct client *client);
