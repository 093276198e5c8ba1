#include "tests/txn/world.h"

#include <stdlib.h>

#include "admin/admin.h"
#include "tests/support/unit.h"
#include "tests/txn/fiber.h"
#include "tests/txn/table.h"
#include "txn/coordinator/coordinator.h"
#include "txn/gateway/gateway.h"

#define HANG_US (60 * SECOND_US)

/* What waits in txn_parts.call, which has no context. The client is NULL for the test itself. */
static struct world *the_world;
static struct client *running;

/* Waiting */

static bool can_run(const struct client *client) {
    return client->fiber && !(client->world->paused >> client->module & 1) &&
           (client->is_runnable || client->wakes_us <= sim_now_us(client->world->sim));
}

static void resume(struct client *client) {
    client->is_runnable = false;
    client->wakes_us = UINT64_MAX;
    running = client;
    if (fiber_resume(client->fiber)) {
        fiber_destroy(client->fiber);
        client->fiber = NULL;
    }
    running = NULL;
}

struct goal {
    struct world *world;
    bool (*is_done)(void *context);
    void *context;
};

static bool needs_attention(void *context) {
    struct goal *goal = context;
    LIST_FOR_EACH (client, &goal->world->clients, struct client, link)
        if (can_run(client))
            return true;
    return goal->is_done && goal->is_done(goal->context);
}

bool world_await(struct world *world, bool (*is_done)(void *context), void *context,
                 uint64_t limit_us) {
    ASSERT(!running);
    uint64_t end_us = sim_now_us(world->sim) + limit_us;
    for (;;) {
        uint64_t next_us = end_us;
        LIST_FOR_EACH (client, &world->clients, struct client, link) {
            if (can_run(client))
                resume(client);
            if (client->fiber && client->wakes_us > sim_now_us(world->sim))
                next_us = MIN(next_us, client->wakes_us);
        }
        if (is_done && is_done(context))
            return true;
        if (sim_now_us(world->sim) >= end_us)
            return false;
        sim_run_until(world->sim, needs_attention, &(struct goal){world, is_done, context},
                      next_us - sim_now_us(world->sim));
    }
}

void world_sleep(struct world *world, uint64_t duration_us) {
    if (!running) {
        world_await(world, NULL, NULL, duration_us);
        return;
    }
    running->wakes_us = sim_now_us(world->sim) + duration_us;
    fiber_yield(running->fiber);
}

struct waiter {
    struct completion completion;
    struct client *client;
    bool is_done;
    int rc;
};

static void wake(struct completion *completion, int rc) {
    struct waiter *waiter = CONTAINER_OF(completion, struct waiter, completion);
    ASSERT(!waiter->is_done);
    waiter->is_done = true;
    waiter->rc = rc;
    if (waiter->client)
        waiter->client->is_runnable = true;
}

static bool is_woken(void *waiter) {
    return ((struct waiter *)waiter)->is_done;
}

static int call(struct io *io UNUSED, void (*start)(void *argument, struct completion *completion),
                void *argument, struct error *err) {
    struct waiter waiter = {.completion = {wake, err}, .client = running};
    start(argument, &waiter.completion);
    if (waiter.client)
        fiber_yield(waiter.client->fiber);
    else
        ck_assert_msg(world_await(the_world, is_woken, &waiter, HANG_US), "a call hangs");
    return waiter.rc;
}

/* Modules */

static void locate(void *disk, const char *name, char path[PATH_MAX]) {
    disk_locate(disk, name, path);
}

static int verify(void *disk, const char *name, const char *path, struct error *err) {
    return disk_verify(disk, name, path, err);
}

static int open_store(struct txn_parts *parts, struct arena *arena, struct saved_state *saved,
                      struct error *err) {
    struct store_options options = {parts->io, parts->disk, parts->budget,
                                    parts->map->fragment_count};
    if (store_open(&options, arena, saved, &parts->store, err) == 0)
        return 0;
    if (!error_is(err, SQLSTATE_DATA_CORRUPTED))
        return -1;
    PROPAGATE(store_erase(parts->io, parts->disk, err));
    return store_open(&options, arena, saved, &parts->store, err);
}

static int open_module(struct world *world, struct module *module, struct error *err) {
    struct txn_parts *parts = &module->parts;
    const struct module_config *own = &parts->config->modules.items[parts->module];
    struct arena arena = {0};
    struct saved_state saved = {0};
    PROPAGATE(disk_open(io_vfs(parts->io), own->disks.items, own->disks.count, &parts->disk, err));
    PROPAGATE(net_create(parts->io, parts->config, parts->module, &module->net, err));
    parts->rpc = rpc_create(module->net);
    parts->files = files_create(parts->rpc, &(struct file_host){parts->disk, locate, verify});
    PROPAGATE(replica_open(parts->rpc, parts->files, &parts->replica, err));
    PROPAGATE(open_store(parts, &arena, &saved, err));
    module->service = txn_service_create(parts);
    txn_service_set_keyed_runner(module->service, table_run_program, NULL);
    if (world->broken_rule != NO_RULE)
        txn_service_break_rule(module->service, (enum rule)world->broken_rule);
    module->admin = admin_create(&(struct admin_parts){.io = parts->io,
                                                       .net = module->net,
                                                       .rpc = parts->rpc,
                                                       .replica = parts->replica,
                                                       .disk = parts->disk,
                                                       .store = parts->store,
                                                       .txn = module->service,
                                                       .call = call});
    int rc = saved.index > 0 ? replica_load(parts->replica, saved.sections, err) : 0;
    replica_start(parts->replica);
    arena_release(&arena);
    return rc;
}

static void *start_module(void *context, struct io *io, const struct config *config,
                          uint32_t number) {
    struct world *world = context;
    struct module *module = NEW(struct module);
    module->budget.limit = config->settings.memory_limit;
    module->parts = (struct txn_parts){.io = io,
                                       .budget = &module->budget,
                                       .config = config,
                                       .map = &world->map,
                                       .module = number,
                                       .call = call};
    struct error err;
    if (world->starting)
        world->starting(world->starting_context, io, number);
    EXPECT_OK(open_module(world, module, &err));
    return module;
}

static void stop_module(void *context, void *instance) {
    struct world *world = context;
    struct module *module = instance;
    world->paused &= ~((uint64_t)1 << module->parts.module);
    /* The service frees the transactions that it has met. */
    LIST_FOR_EACH (client, &world->clients, struct client, link)
        if (client->module == module->parts.module && !client->is_dead && !client->txn->connection)
            txn_destroy(client->txn);
    admin_destroy(module->admin);
    txn_service_destroy(module->service);
    store_close(module->parts.store);
    replica_close(module->parts.replica);
    files_destroy(module->parts.files);
    rpc_destroy(module->parts.rpc);
    net_destroy(module->net);
    disk_close(module->parts.disk);
    LIST_FOR_EACH (client, &world->clients, struct client, link) {
        if (client->module != module->parts.module)
            continue;
        client->is_dead = true;
        if (client->fiber)
            fiber_destroy(client->fiber);
        client->fiber = NULL;
    }
    free(module);
}

struct world *world_create(uint64_t seed, uint32_t clusters, uint32_t modules_per_cluster,
                           int broken_rule) {
    return world_create_with(seed, clusters, modules_per_cluster, &(struct settings){0},
                             broken_rule);
}

struct world *world_prepare(uint64_t seed, uint32_t clusters, uint32_t modules_per_cluster,
                            const struct settings *settings, int broken_rule) {
    struct world *world = the_world = NEW(struct world);
    world->cluster_count = clusters;
    world->module_count = clusters * modules_per_cluster;
    world->broken_rule = broken_rule;
    world->sim = sim_create(&(struct sim_options){.seed = seed,
                                                  .clusters = clusters,
                                                  .modules_per_cluster = modules_per_cluster,
                                                  .settings = *settings,
                                                  .context = world,
                                                  .start = start_module,
                                                  .stop = stop_module});
    world->map = fragment_map_initial(sim_config(world->sim), &world->arena);
    return world;
}

void world_add_cluster(struct world *world) {
    uint32_t size = world->module_count / world->cluster_count;
    for (uint32_t i = 0; i < size; i++)
        sim_add_module(world->sim, world->cluster_count);
    world->cluster_count++;
    world->module_count += size;
}

void world_start(struct world *world) {
    sim_start_all(world->sim);
    for (uint32_t cluster = 0; cluster < world->cluster_count; cluster++)
        world_coordinator(world, cluster);
}

struct world *world_create_with(uint64_t seed, uint32_t clusters, uint32_t modules_per_cluster,
                                const struct settings *settings, int broken_rule) {
    struct world *world = world_prepare(seed, clusters, modules_per_cluster, settings, broken_rule);
    world_start(world);
    return world;
}

static void free_client(struct client *client) {
    list_remove(&client->world->clients, &client->link);
    buffer_release(&client->scratch);
    arena_release(&client->arena);
    free(client);
}

void world_destroy(struct world *world) {
    ck_assert(world->may_halt || sim_halts(world->sim) == 0);
    sim_destroy(world->sim);
    LIST_FOR_EACH (client, &world->clients, struct client, link)
        free_client(client);
    arena_release(&world->arena);
    free(world);
}

struct module *world_module(const struct world *world, uint32_t module) {
    return sim_instance(world->sim, module);
}

uint32_t world_cluster_of(const struct world *world, uint32_t module) {
    return sim_config(world->sim)->modules.items[module].cluster;
}

struct search {
    struct world *world;
    uint32_t cluster;
    bool wants_coordinator;
    uint32_t found;
};

static bool find_module(void *context) {
    struct search *search = context;
    struct world *world = search->world;
    for (search->found = 0; search->found < world->module_count; search->found++) {
        struct module *module = world_module(world, search->found);
        if (module && !(world->paused >> search->found & 1) &&
            world_cluster_of(world, search->found) == search->cluster &&
            replica_is_coordinator(module->parts.replica) == search->wants_coordinator)
            return true;
    }
    return false;
}

uint32_t world_coordinator(struct world *world, uint32_t cluster) {
    struct search search = {world, cluster, true, 0};
    ck_assert_msg(world_await(world, find_module, &search, HANG_US), "no coordinator is elected");
    return search.found;
}

uint32_t world_follower(struct world *world, uint32_t cluster) {
    struct search search = {world, cluster, false, 0};
    world_coordinator(world, cluster);
    ck_assert(find_module(&search));
    return search.found;
}

void world_pause(struct world *world, uint32_t module, bool is_paused) {
    sim_pause(world->sim, module, is_paused);
    world->paused = (world->paused & ~((uint64_t)1 << module)) | (uint64_t)is_paused << module;
}

void world_heal(struct world *world) {
    sim_heal(world->sim);
    world->paused = 0;
}

struct stop {
    struct completion drained;
    struct replica_wait retired;
    struct replica *replica;
    bool is_done;
};

static void retired(struct replica_wait *wait, const struct error *failure UNUSED) {
    CONTAINER_OF(wait, struct stop, retired)->is_done = true;
}

static void drained(struct completion *completion, int rc UNUSED) {
    struct stop *stop = CONTAINER_OF(completion, struct stop, drained);
    replica_retire(stop->replica, &stop->retired, retired);
}

static bool has_stopped(void *stop) {
    return ((struct stop *)stop)->is_done;
}

void world_stop_gently(struct world *world, uint32_t number) {
    struct module *module = world_module(world, number);
    struct stop stop = {.drained.done = drained, .replica = module->parts.replica};
    txn_service_drain(module->service, &stop.drained);
    world_await(world, has_stopped, &stop, 5 * SECOND_US);
    sim_kill(world->sim, number);
}

void world_block(struct world *world, uint32_t from, uint32_t cluster, bool is_blocked) {
    for (uint32_t to = 0; to < world->module_count; to++)
        if (to != from && world_cluster_of(world, to) == cluster)
            sim_block(world->sim, from, to, is_blocked);
}

bool world_is_settled(void *context) {
    struct world *world = context;
    for (uint32_t number = 0; number < world->module_count; number++) {
        struct module *module = world_module(world, number);
        if (!module)
            continue;
        const struct ledger *ledger = module->service->ledger;
        const struct coordinator *coordinator = module->service->coordinator;
        if (!list_is_empty(&ledger->open) || !list_is_empty(&ledger->decisions) ||
            ledger->outcomes.count > 0 || !list_is_empty(&coordinator->participants) ||
            coordinator->locks.locks.count > 0)
            return false;
    }
    return true;
}

bool world_is_caught_up(void *world) {
    for (uint32_t number = 0; number < ((struct world *)world)->module_count; number++) {
        const struct module *module = world_module(world, number);
        if (!module || !replica_is_caught_up(module->parts.replica))
            return false;
    }
    return true;
}

/* Clients */

struct client *client_connect(struct world *world, uint32_t module) {
    struct client *client = NEW(struct client);
    client->world = world;
    client->module = module;
    client->txn = txn_create(world_module(world, module)->service);
    list_append(&world->clients, &client->link);
    return client;
}

void client_disconnect(struct client *client) {
    if (!client->is_dead)
        txn_destroy(client->txn);
    free_client(client);
}

static void run_body(void *argument) {
    struct client *client = argument;
    client->rc = client->body(client);
}

void client_start(struct client *client, int (*body)(struct client *client), const void *argument) {
    ASSERT(!client->fiber && !client->is_dead && !running);
    client->body = body;
    client->argument = argument;
    client->fiber = fiber_create(run_body, client);
    client->is_runnable = true;
    if (can_run(client))
        resume(client);
}

void client_rouse(struct client *client) {
    if (client->wakes_us != UINT64_MAX)
        client->wakes_us = 0;
}

bool client_is_busy(const struct client *client) {
    return client->fiber != NULL;
}

static bool has_finished(void *client) {
    return !client_is_busy(client);
}

int client_finish(struct client *client) {
    ck_assert_msg(world_await(client->world, has_finished, client, HANG_US), "a client hangs");
    ck_assert(!client->is_dead);
    return client->rc;
}
