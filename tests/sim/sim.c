/* Hosts, their share of the seam, and the choice of the next event. */
#include <stdlib.h>

#include "base/log.h"
#include "tests/sim/sim_files.h"
#include "tests/sim/sim_internal.h"

#define START_US 1000000
#define WALL_START_US 1700000000000000
#define NETWORK_DELAY_US 300
#define DISK_DELAY_US 1000
/* One delay in this many is long, by this factor. */
#define LONG_DELAY_ODDS 50
#define LONG_DELAY_FACTOR 10
/* Room for modules that are added later, and for spare ios. */
#define SPARE_HOSTS 8
#define FRAGMENT_COUNT 8
#define MEMORY_LIMIT (256 << 20)

struct transfer {
    struct disk_request request;
    uint64_t due_us;
    struct link link;
};

uint64_t sim_random(struct sim *sim, uint64_t bound) {
    return random_below(&sim->random, bound);
}

uint64_t sim_delay_us(struct sim *sim, uint64_t usual_us) {
    bool is_long = sim_random(sim, LONG_DELAY_ODDS) == 0;
    return 1 + sim_random(sim, is_long ? usual_us * LONG_DELAY_FACTOR : usual_us);
}

static uint64_t disk_due_us(struct sim_host *host) {
    return host->sim->now_us + sim_delay_us(host->sim, host->disk_delay_us);
}

static uint64_t now_us(struct io *io) {
    return host_of(io)->sim->now_us;
}

static int64_t wall_us(struct io *io) {
    return WALL_START_US + (int64_t)now_us(io);
}

static uint64_t seeded_random(struct io *io) {
    return random_next(&host_of(io)->sim->random);
}

/* The module's code is still on the stack, so it is stopped before the next event. */
static void halt(struct io *io, const struct error *reason) {
    log_line(LOG_ERROR, "module %u halts: %s", host_of(io)->number, reason->message);
    host_of(io)->sim->halts++;
    host_of(io)->has_halted = io->has_stopped = true;
}

static void post(struct io *io, struct task *task) {
    if (!io->has_stopped)
        list_append(&host_of(io)->posted, &task->link);
}

static void submit(struct io *io, struct job *job) {
    struct sim_host *host = host_of(io);
    if (io->has_stopped)
        return;
    if (list_is_empty(&host->jobs))
        host->job_due_us = disk_due_us(host);
    list_append(&host->jobs, &job->link);
}

static void start_disk(struct io *io, const struct disk_request *request) {
    if (io->has_stopped)
        return;
    struct transfer *transfer = NEW(struct transfer);
    *transfer = (struct transfer){*request, .due_us = disk_due_us(host_of(io))};
    list_append(&host_of(io)->transfers, &transfer->link);
}

static struct sim_host *add_host(struct sim *sim) {
    static const struct io_ops ops = {now_us,      wall_us,  seeded_random, halt,
                                      post,        submit,   start_disk,    sim_listen,
                                      sim_connect, sim_send, sim_close};
    ASSERT(sim->hosts.count < sim->host_limit);
    struct sim_host *host = ARENA_NEW(&sim->config.arena, struct sim_host);
    *host = (struct sim_host){.io = {.ops = &ops, .vfs = sim_files_create()},
                              .sim = sim,
                              .number = sim->hosts.count,
                              .disk_delay_us = DISK_DELAY_US,
                              .blocked = ARENA_ARRAY(&sim->config.arena, bool, sim->host_limit)};
    ARRAY_PUSH(&sim->config.arena, &sim->hosts, host);
    return host;
}

uint32_t sim_add_module(struct sim *sim, uint32_t cluster) {
    struct arena *arena = &sim->config.arena;
    struct error err;
    ASSERT(sim->hosts.count == sim->config.modules.count);
    uint32_t position = 0;
    ARRAY_FOR_EACH (module, &sim->config.modules)
        position += module->cluster == cluster;
    struct sim_host *host = add_host(sim);
    struct module_config module = {.name = arena_format(arena, "c%um%u", cluster, position),
                                   .cluster = cluster,
                                   .host = "simulated",
                                   .peer_port = (uint16_t)(SIM_FIRST_PORT + host->number)};
    for (uint32_t disk = 0; disk < sim->config.settings.disks; disk++) {
        const char *path = arena_format(arena, "/%s/disk%u", module.name, disk);
        ASSERT(vfs_make_directory(host->io.vfs, path, &err) == 0);
        ARRAY_PUSH(arena, &module.disks, path);
    }
    ASSERT(config_add_module(&sim->config, &module, &err) == 0);
    return host->number;
}

void sim_set_standing(struct sim *sim, uint32_t module, enum standing standing) {
    sim->config.modules.items[module].standing = standing;
}

struct sim *sim_create(const struct sim_options *options) {
    struct sim *sim = NEW(struct sim);
    *sim = (struct sim){
        .options = *options,
        .random = {hash_mix(options->seed)},
        .now_us = START_US,
        .network_delay_us = NETWORK_DELAY_US,
        .config = {.system_id = options->seed + 1,
                   .fragment_count = FRAGMENT_COUNT,
                   .founding_modules = options->clusters * options->modules_per_cluster,
                   .settings = options->settings,
                   .secret = "the system's secret",
                   .password = "the administrator's password"}};
    sim->host_limit = sim->config.modules.capacity = sim->config.founding_modules + SPARE_HOSTS;
    sim->config.modules.items =
        ARENA_ARRAY(&sim->config.arena, struct module_config, sim->host_limit);
    while (sim->config.fragment_count < options->clusters)
        sim->config.fragment_count *= 2;
    struct settings *settings = &sim->config.settings;
    settings->threads = MAX(settings->threads, 1);
    settings->disks = MAX(settings->disks, 1);
    settings->memory_limit = settings->memory_limit ? settings->memory_limit : MEMORY_LIMIT;
    for (uint32_t cluster = 0; cluster < options->clusters; cluster++)
        for (uint32_t position = 0; position < options->modules_per_cluster; position++)
            sim_add_module(sim, cluster);
    return sim;
}

struct io *sim_spare_io(struct sim *sim) {
    struct sim_host *host = add_host(sim);
    host->is_running = true;
    return &host->io;
}

void sim_start(struct sim *sim, uint32_t module) {
    struct sim_host *host = sim->hosts.items[module];
    ASSERT(!host->is_running);
    host->is_running = true;
    host->is_powered_off = host->io.has_stopped = false;
    host->instance = sim->options.start(sim->options.context, &host->io, &sim->config, module);
}

void sim_start_all(struct sim *sim) {
    for (uint32_t module = 0; module < sim->config.modules.count; module++)
        if (!sim->hosts.items[module]->is_running && config_has_module(&sim->config, module))
            sim_start(sim, module);
}

/* A write that was under way may have reached the file, though it was not synced. */
static void abandon_transfers(struct sim_host *host) {
    LIST_FOR_EACH (transfer, &host->transfers, struct transfer, link) {
        struct disk_request *request = &transfer->request;
        struct error err;
        bool is_write =
            request->operation == DISK_WRITE || request->operation == DISK_WRITE_DURABLY;
        request->operation = DISK_WRITE;
        if (is_write && host->instance && sim_random(host->sim, 2))
            ASSERT(disk_request_perform(request, &err) == 0);
        free(transfer);
    }
}

static void stop_host(struct sim_host *host) {
    if (!host->is_running)
        return;
    host->io.has_stopped = true;
    abandon_transfers(host);
    if (host->instance)
        host->sim->options.stop(host->sim->options.context, host->instance);
    sim_close_all(host);
    host->instance = NULL;
    host->is_running = host->is_paused = host->has_halted = host->has_job_worked = false;
    host->posted = host->jobs = host->transfers = (struct list){0};
    host->io.deferred = host->io.deferred_last = (struct list){0};
    host->io.timers.count = 0;
}

void sim_kill(struct sim *sim, uint32_t module) {
    stop_host(sim->hosts.items[module]);
}

void sim_crash(struct sim *sim, uint32_t module) {
    struct sim_host *host = sim->hosts.items[module];
    host->is_powered_off = true;
    stop_host(host);
    sim_files_cut_power(host->io.vfs, &sim->random);
}

void sim_destroy(struct sim *sim) {
    ARRAY_FOR_EACH (host, &sim->hosts)
        stop_host(*host);
    sim_free_streams(sim);
    ARRAY_FOR_EACH (host, &sim->hosts) {
        sim_files_destroy((*host)->io.vfs);
        free((*host)->io.timers.items);
    }
    arena_release(&sim->config.arena);
    free(sim);
}

/* Work and done are separate events, so that a crash can fall between them. */
static void advance_job(struct sim_host *host) {
    struct job *job = LIST_FIRST(&host->jobs, struct job, link);
    host->job_due_us = disk_due_us(host);
    host->has_job_worked = !host->has_job_worked;
    if (host->has_job_worked) {
        job->work(job);
    } else {
        list_remove(&host->jobs, &job->link);
        job->done(job);
    }
}

static void finish_transfer(struct sim_host *host, struct transfer *transfer) {
    struct disk_request request = transfer->request;
    list_remove(&host->transfers, &transfer->link);
    free(transfer);
    complete(request.completion, disk_request_perform(&request, request.completion->err));
}

/* Tasks take no time, so they come before every other event. */
static bool run_task(struct sim *sim) {
    ARRAY_FOR_EACH (item, &sim->hosts) {
        struct sim_host *host = *item;
        if (host->has_halted)
            stop_host(host);
        if (host->is_paused)
            continue;
        if (!list_is_empty(&host->posted)) {
            struct task *task = CONTAINER_OF(list_pop(&host->posted), struct task, link);
            task->run(task);
            return true;
        }
        if (!list_is_empty(&host->io.deferred) || !list_is_empty(&host->io.deferred_last))
            return io_run_deferred(&host->io);
    }
    return false;
}

struct event {
    enum { EVENT_NONE, EVENT_TIMER, EVENT_JOB, EVENT_TRANSFER, EVENT_DELIVERY } kind;
    uint64_t due_us;
    struct sim_host *host;
    struct transfer *transfer;
    struct stream *stream;
};

static void find_earlier_event(struct sim_host *host, struct event *event) {
    uint64_t due_us = io_next_due_us(&host->io);
    if (due_us < event->due_us)
        *event = (struct event){EVENT_TIMER, due_us, .host = host};
    struct stream *stream =
        list_is_empty(&host->arrivals) ? NULL : sim_next_delivery(host, &event->due_us);
    if (stream)
        *event = (struct event){EVENT_DELIVERY, event->due_us, .stream = stream};
    if (host->has_hung_disk)
        return;
    if (!list_is_empty(&host->jobs) && host->job_due_us < event->due_us)
        *event = (struct event){EVENT_JOB, host->job_due_us, .host = host};
    LIST_FOR_EACH (transfer, &host->transfers, struct transfer, link)
        if (transfer->due_us < event->due_us)
            *event = (struct event){EVENT_TRANSFER, transfer->due_us, host, transfer, NULL};
}

/* Runs the next event. False if none comes before end_us, which is then the time. */
static bool step(struct sim *sim, uint64_t end_us) {
    if (run_task(sim))
        return true;
    sim_sweep_streams(sim);
    struct event event = {.due_us = end_us};
    ARRAY_FOR_EACH (host, &sim->hosts)
        if (!(*host)->is_paused)
            find_earlier_event(*host, &event);
    sim->now_us = MAX(sim->now_us, event.due_us);
    sim->trace = hash_mix(sim->trace + sim->now_us + event.kind);
    if (event.kind == EVENT_DELIVERY)
        sim_deliver(sim, event.stream);
    else if (event.kind == EVENT_TIMER)
        io_fire_timer(&event.host->io);
    else if (event.kind == EVENT_JOB)
        advance_job(event.host);
    else if (event.kind == EVENT_TRANSFER)
        finish_transfer(event.host, event.transfer);
    return event.kind != EVENT_NONE;
}

void sim_run(struct sim *sim, uint64_t duration_us) {
    for (uint64_t end_us = sim->now_us + duration_us; step(sim, end_us);)
        continue;
}

bool sim_run_until(struct sim *sim, bool (*done)(void *context), void *context, uint64_t limit_us) {
    for (uint64_t end_us = sim->now_us + limit_us; !done(context);)
        if (!step(sim, end_us))
            return done(context);
    return true;
}

const struct config *sim_config(const struct sim *sim) {
    return &sim->config;
}

uint64_t sim_now_us(const struct sim *sim) {
    return sim->now_us;
}

uint64_t sim_trace(const struct sim *sim) {
    return sim->trace;
}

void *sim_instance(const struct sim *sim, uint32_t module) {
    return sim->hosts.items[module]->has_halted ? NULL : sim->hosts.items[module]->instance;
}

uint32_t sim_halts(const struct sim *sim) {
    return sim->halts;
}

struct vfs *sim_vfs(struct sim *sim, uint32_t module) {
    return sim->hosts.items[module]->io.vfs;
}

void sim_pause(struct sim *sim, uint32_t module, bool is_paused) {
    sim->hosts.items[module]->is_paused = is_paused && sim->hosts.items[module]->is_running;
}

void sim_block(struct sim *sim, uint32_t from, uint32_t to, bool is_blocked) {
    sim->hosts.items[from]->blocked[to] = is_blocked;
}

void sim_isolate(struct sim *sim, uint32_t module, bool is_isolated) {
    for (uint32_t other = 0; other < sim->hosts.count; other++) {
        sim_block(sim, module, other, is_isolated);
        sim_block(sim, other, module, is_isolated);
    }
}

void sim_set_network_delay(struct sim *sim, uint64_t delay_us) {
    sim->network_delay_us = delay_us;
}

void sim_set_disk_delay(struct sim *sim, uint32_t module, uint64_t delay_us) {
    sim->hosts.items[module]->disk_delay_us = delay_us;
}

void sim_hang_disk(struct sim *sim, uint32_t module, bool is_hung) {
    sim->hosts.items[module]->has_hung_disk = is_hung;
}

void sim_wipe(struct sim *sim, uint32_t module) {
    ASSERT(!sim->hosts.items[module]->is_running);
    sim_files_wipe(sim_vfs(sim, module));
}

void sim_heal(struct sim *sim) {
    sim->network_delay_us = NETWORK_DELAY_US;
    ARRAY_FOR_EACH (host, &sim->hosts) {
        (*host)->is_paused = (*host)->has_hung_disk = false;
        memset((*host)->blocked, 0, sim->host_limit * sizeof(bool));
        (*host)->disk_delay_us = DISK_DELAY_US;
    }
    sim_start_all(sim);
}
