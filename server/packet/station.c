#include "server/packet/station.h"

#include <stdlib.h>

#include "admin/admin.h"
#include "base/log.h"
#include "server/packet/views.h"

#define THREAD_RETRY_US 5000000

static void finish_job(struct task *task) {
    struct job *job = CONTAINER_OF(task, struct station, finish)->finished_job;
    job->done(job);
}

/* NULL once the module is stopping. */
static struct job *await_job(struct station *station) {
    pthread_mutex_lock(&station->lock);
    while (!station->next_job && !station->is_stopping)
        pthread_cond_wait(&station->changed, &station->lock);
    struct job *job = station->is_stopping ? NULL : station->next_job;
    station->next_job = NULL;
    pthread_mutex_unlock(&station->lock);
    return job;
}

static void *run_jobs(void *argument) {
    struct station *station = argument;
    pthread_setname_np(pthread_self(), "packets");
    for (struct job *job; (job = await_job(station));) {
        job->work(job);
        station->finished_job = job;
        station->finish = (struct task){.run = finish_job};
        io_post(station->parts->io, &station->finish);
    }
    return NULL;
}

static void start_thread(struct timer *retry) {
    struct station *station = CONTAINER_OF(retry, struct station, retry);
    pthread_mutex_lock(&station->lock);
    bool is_needed = !station->has_thread && !station->is_stopping;
    if (is_needed)
        station->has_thread = pthread_create(&station->thread, NULL, run_jobs, station) == 0;
    pthread_mutex_unlock(&station->lock);
    if (is_needed && !station->has_thread) {
        log_line(LOG_WARNING, "could not start the thread that runs packets");
        io_timer_start(station->parts->io, retry, THREAD_RETRY_US, start_thread);
    }
}

static void submit(void *context, struct job *job) {
    struct station *station = context;
    pthread_mutex_lock(&station->lock);
    station->next_job = job;
    pthread_cond_signal(&station->changed);
    pthread_mutex_unlock(&station->lock);
    start_thread(&station->retry);
}

static int64_t now_us(void *context) {
    return clocks_now_us(((struct station *)context)->parts->admin->clocks);
}

static int change_setting(void *context, const char *name, const char *value, int64_t stamp_us,
                          struct error *err) {
    struct station *station = context;
    return overrides_change(station->overrides, station->parts->io, name, value, stamp_us, err);
}

static void note_coordinator(struct replica_watcher *watcher, uint32_t cluster) {
    struct station *station = CONTAINER_OF(watcher, struct station, watcher);
    uint32_t coordinator = replica_coordinator_of(station->parts->replica, cluster);
    if (coordinator < station->parts->config->modules.count)
        packets_sense(station->packets, SENSOR_COORDINATOR,
                      module_name(station->parts, coordinator));
}

static void announce_checkpoint(void *argument, struct completion *completion) {
    struct station *station = argument;
    packets_announce(station->packets, SENSOR_CHECKPOINT, own_config(station->parts)->name);
    complete(completion, 0);
}

void station_announce_checkpoint(struct station *station) {
    struct error err;
    ASSERT(io_call(station->parts->io, announce_checkpoint, station, &err) == 0);
}

int station_open(struct module_parts *parts, struct overrides *overrides, struct error *err) {
    struct station *station = parts->station = NEW(struct station);
    *station = (struct station){.parts = parts,
                                .overrides = overrides,
                                .host = {.io = parts->io,
                                         .config = parts->config,
                                         .module = parts->number,
                                         .budget = &parts->memory.budget,
                                         .context = station,
                                         .now_us = now_us,
                                         .submit = submit,
                                         .report = station_report,
                                         .query = station_query,
                                         .end_session = station_end_session,
                                         .change_setting = change_setting,
                                         .find_low_disk = station_find_low_disk},
                                .watcher.coordinator_changed = note_coordinator,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .changed = PTHREAD_COND_INITIALIZER};
    PROPAGATE(packets_open(&station->host, parts->rpc, &station->packets, err));
    replica_watch(parts->replica, &station->watcher);
    rpc_handle(parts->rpc, QUESTION_PACKETS, answer_packets, station);
    rpc_handle(parts->rpc, QUESTION_DISTRIBUTED_SETTINGS, answer_distributed_settings, station);
    return 0;
}

void station_stop(struct station *station) {
    depot_interrupt(packets_depot(station->packets));
    pthread_mutex_lock(&station->lock);
    station->is_stopping = true;
    pthread_cond_signal(&station->changed);
    pthread_mutex_unlock(&station->lock);
    if (station->has_thread)
        pthread_join(station->thread, NULL);
}

void station_close(struct station *station) {
    if (!station)
        return;
    io_timer_stop(station->parts->io, &station->retry);
    packets_close(station->packets);
    free(station);
}
