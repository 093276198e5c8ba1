#include "server/admin/schedule.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "admin/admin.h"
#include "admin/archive.h"
#include "base/clock.h"
#include "base/log.h"
#include "server/packet/station.h"

#define DEFAULT_INTERVAL_S 3600
#define DEFAULT_KEEP 3
#define POLL_US 100000
#define LONGEST_RETRY_S 60

struct schedule {
    struct module_parts *parts;
    pthread_t thread;
    atomic_bool is_stopping;
    uint32_t interval_s, keep;
    bool is_due;
};

static int check_stop(void *context, struct error *err) {
    const struct schedule *schedule = context;
    return schedule->is_stopping ? FAIL(err, SQLSTATE_CANCELED, "the module is stopping") : 0;
}

static int check_progress(void *schedule, UNUSED const struct archive_totals *totals,
                          struct error *err) {
    return check_stop(schedule, err);
}

static int take_checkpoint(struct schedule *schedule, struct error *err) {
    int rc = 0;
    struct module_parts *parts = schedule->parts;
    struct archive archive = {io_vfs(parts->io), parts->config->settings.checkpoint_folder};
    struct checkpoint *checkpoint = NULL;
    struct arena arena = {0};
    struct archive_totals totals;
    TRY(archive_prepare(&archive, err));
    TRY(checkpoint_begin(parts->admin->checkpoints,
                         &(struct checkpoint_options){true, check_stop, schedule}, &checkpoint,
                         err));
    TRY(archive_add(&archive, checkpoint_manifest(checkpoint), schedule->keep,
                    &(struct archive_source){checkpoint_read, checkpoint, check_progress, schedule},
                    &arena, &totals, err));
    station_announce_checkpoint(parts->station);
    TRY(checkpoint_note_copied(checkpoint, err));
    log_line(LOG_INFO, "checkpoint %u is in %s", totals.number, archive.folder);
out:
    checkpoint_end(checkpoint);
    arena_release(&arena);
    return rc;
}

static void ask_if_due(void *argument, struct completion *completion) {
    struct schedule *schedule = argument;
    schedule->is_due = checkpoints_are_due(schedule->parts->admin->checkpoints,
                                           schedule->interval_s * UINT64_C(1000000));
    complete(completion, 0);
}

static void *run_schedule(void *argument) {
    struct schedule *schedule = argument;
    pthread_setname_np(pthread_self(), "checkpoints");
    for (uint64_t next_ms = 0; !schedule->is_stopping; usleep(POLL_US)) {
        struct error err;
        if (monotonic_ms() < next_ms ||
            io_call(schedule->parts->io, ask_if_due, schedule, &err) != 0 || !schedule->is_due ||
            take_checkpoint(schedule, &err) == 0)
            continue;
        log_line(LOG_WARNING, "a scheduled checkpoint failed: %s", err.message);
        next_ms = monotonic_ms() + MIN(schedule->interval_s, LONGEST_RETRY_S) * UINT64_C(1000);
    }
    return NULL;
}

struct schedule *schedule_start(struct module_parts *parts) {
    const struct settings *settings = &parts->config->settings;
    if (settings->checkpoint_folder[0] == '\0')
        return NULL;
    struct schedule *schedule = NEW(struct schedule);
    schedule->parts = parts;
    schedule->interval_s =
        settings->checkpoint_interval_s ? settings->checkpoint_interval_s : DEFAULT_INTERVAL_S;
    schedule->keep = settings->checkpoint_keep ? settings->checkpoint_keep : DEFAULT_KEEP;
    if (pthread_create(&schedule->thread, NULL, run_schedule, schedule) == 0)
        return schedule;
    log_line(LOG_ERROR, "could not start the thread that takes scheduled checkpoints");
    free(schedule);
    return NULL;
}

void schedule_stop(struct schedule *schedule) {
    if (!schedule)
        return;
    schedule->is_stopping = true;
    pthread_join(schedule->thread, NULL);
    free(schedule);
}
