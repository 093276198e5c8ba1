/* Threads that stand in for the real loop. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/loop.h"
#include "tests/support/unit.h"

#define GUESTS 4
#define CALLS 300

struct host {
    struct io *io;
    struct file *file;
    pthread_t thread;
    uint32_t count, counted_by_guests; /* No lock but the turn guards them. */
};

struct visit {
    struct host *host;
    struct timer timer;
    struct completion *completion;
};

static void *run_loop(void *io) {
    loop_run(io);
    return NULL;
}

static void count(void *argument, struct completion *completion) {
    struct host *host = ((struct visit *)argument)->host;
    host->count++;
    host->counted_by_guests += !pthread_equal(pthread_self(), host->thread);
    complete(completion, 0);
}

static void count_on_timer(struct timer *timer) {
    struct visit *visit = CONTAINER_OF(timer, struct visit, timer);
    count(visit, visit->completion);
}

/* These two hang unless the guest wakes the loop. */
static void start_timer(void *argument, struct completion *completion) {
    struct visit *visit = argument;
    visit->completion = completion;
    io_timer_start(visit->host->io, &visit->timer, 1, count_on_timer);
}

static void start_writing(void *argument, struct completion *completion) {
    struct host *host = ((struct visit *)argument)->host;
    io_write(host->io, host->file, host->count++, "x", 1, completion);
}

static void *visit_often(void *host) {
    struct error err;
    struct visit visit = {.host = host};
    for (uint32_t i = 0; i < CALLS; i++)
        EXPECT_OK(loop_call(visit.host->io,
                            i % 3 == 0   ? start_timer
                            : i % 3 == 1 ? start_writing
                                         : count,
                            &visit, &err));
    return NULL;
}

TEST_EACH(guests_run_one_at_a_time_and_leave_no_timer_or_write_behind, 2) {
    struct error err;
    struct host host = {0};
    char path[] = "/tmp/omega-guests-XXXXXX";
    close(mkstemp(path));
    bool has_uring = _i == 0 && loop_probe_uring(&err) == 0;
    EXPECT_OK(loop_create(has_uring ? IO_METHOD_URING : IO_METHOD_POLL, &host.io, &err));
    EXPECT_OK(vfs_open(io_vfs(host.io), path, FILE_WRITE, &host.file, &err));
    unlink(path);
    pthread_t guests[GUESTS];
    pthread_create(&host.thread, NULL, run_loop, host.io);
    for (uint32_t i = 0; i < GUESTS; i++)
        pthread_create(&guests[i], NULL, visit_often, &host);
    for (uint32_t i = 0; i < GUESTS; i++)
        pthread_join(guests[i], NULL);
    ck_assert_uint_eq(host.count, GUESTS * CALLS);
    while (host.counted_by_guests == 0)
        EXPECT_OK(loop_call(host.io, count, &(struct visit){.host = &host}, &err));
    loop_stop(host.io);
    pthread_join(host.thread, NULL);
    file_close(host.file);
    loop_destroy(host.io);
}
