/* A module that is short of space says so to its cluster again and again, and each notice holds for
 * a little while. So nothing need be undone if it dies, and a new coordinator knows already. */
#include "server/space_watch.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/disk_space.h"
#include "base/log.h"
#include "server/system/questions.h"
#include "txn/service.h"

#define CHECK_INTERVAL_MS 200
#define NOTICE_HOLDS_US 2000000
/* Given up when another program has filled the disk, so that the log can still take deletes. */
#define BALLAST_FILE "ballast"
#define BALLAST_SIZE (8 << 20)

struct space_watch {
    struct module_parts *parts;
    struct arena arena;
    const char *ballast_path;
    bool may_have_ballast, has_made_ballast, is_short;
    uint64_t next_check_ms;
    struct timer expiry;
};

static void expire(struct timer *timer) {
    txn_service_refuse_rows(CONTAINER_OF(timer, struct space_watch, expiry)->parts->txn_service,
                            NO_MODULE);
}

static void receive_notice(void *context, const struct message *message) {
    struct space_watch *watch = context;
    txn_service_refuse_rows(watch->parts->txn_service, message->from);
    io_timer_start(watch->parts->io, &watch->expiry, NOTICE_HOLDS_US, expire);
}

static void send_notices(void *argument, struct completion *completion) {
    const struct module_parts *parts = argument;
    for (uint32_t to = 0; to < parts->config->modules.count; to++)
        if (config_has_module(parts->config, to) &&
            parts->config->modules.items[to].cluster == own_config(parts)->cluster)
            net_send(parts->net, to, CHANNEL_CONTROL, NOTICE_DISK_FULL, (struct bytes){0});
    complete(completion, 0);
}

static void tend_ballast(struct space_watch *watch, const struct disk_space *space) {
    if (space->free < BALLAST_SIZE / 2 && watch->may_have_ballast) {
        unlink(watch->ballast_path);
        watch->may_have_ballast = watch->has_made_ballast = false;
    } else if (!watch->has_made_ballast && space->free > space_kept_from(space, SPACE_FOR_BULK)) {
        int descriptor = open(watch->ballast_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        watch->may_have_ballast = watch->has_made_ballast = true;
        if (descriptor < 0 || fallocate(descriptor, 0, 0, BALLAST_SIZE) != 0)
            log_line(LOG_INFO, "could not set space aside in \"%s\"", watch->ballast_path);
        if (descriptor >= 0)
            close(descriptor);
    }
}

void space_watch_check(struct space_watch *watch) {
    if (monotonic_ms() < watch->next_check_ms)
        return;
    watch->next_check_ms = monotonic_ms() + CHECK_INTERVAL_MS;
    const struct module_config *own = own_config(watch->parts);
    const char *short_one = NULL;
    struct error err;
    ARRAY_FOR_EACH (directory, &own->disks) {
        struct disk_space space;
        if (vfs_measure(vfs_system(), *directory, &space, &err) != 0)
            continue;
        if (directory == own->disks.items) /* It holds the log. */
            tend_ballast(watch, &space);
        if (space.free < space_kept_from(&space, SPACE_FOR_ROWS))
            short_one = *directory;
    }
    if (short_one && !watch->is_short)
        log_line(LOG_WARNING, "\"%s\" is nearly full, so the cluster takes no new rows", short_one);
    else if (!short_one && watch->is_short)
        log_line(LOG_INFO, "the disk has room again");
    watch->is_short = short_one != NULL;
    if (watch->is_short)
        ASSERT(io_call(watch->parts->io, send_notices, watch->parts, &err) == 0);
}

struct space_watch *space_watch_create(struct module_parts *parts) {
    struct space_watch *watch = NEW(struct space_watch);
    *watch = (struct space_watch){parts, .may_have_ballast = true};
    watch->ballast_path =
        arena_format(&watch->arena, "%s/" BALLAST_FILE, own_config(parts)->disks.items[0]);
    net_handle(parts->net, NOTICE_DISK_FULL, receive_notice, watch);
    return watch;
}

void space_watch_destroy(struct space_watch *watch) {
    if (!watch)
        return;
    io_timer_stop(watch->parts->io, &watch->expiry);
    arena_release(&watch->arena);
    free(watch);
}
