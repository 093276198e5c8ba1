/* A turn of the loop: wait for events, fire timers, run posted tasks, then deferred ones. */
#include "base/loop.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "base/log.h"
#include "base/loop/internal.h"

/* Tasks that post tasks go on without a system call, but only so long: sockets need their turn. */
#define TASK_ROUNDS 8
#define LONGEST_SLEEP_US 60000000

static int64_t read_clock_us(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static uint64_t now_us(struct io *io UNUSED) {
    return (uint64_t)read_clock_us(CLOCK_MONOTONIC);
}

static int64_t wall_us(struct io *io UNUSED) {
    return read_clock_us(CLOCK_REALTIME);
}

/* From the kernel, because the handshake's challenges must not be guessed. */
static uint64_t secure_random(struct io *io UNUSED) {
    uint64_t value;
    arc4random_buf(&value, sizeof value);
    return value;
}

static void halt(struct io *io UNUSED, const struct error *reason) {
    log_line(LOG_ERROR, "stopping: %s %s %s", reason->message, reason->detail, reason->hint);
    _exit(EXIT_FAILURE);
}

/* The loop sets is_asleep and then looks for mail, and senders do the reverse, so one of the two
 * sees the other. A loop that is awake costs no system call. */
void loop_wake(struct loop *loop) {
    if (atomic_load(&loop->is_asleep) && atomic_exchange(&loop->is_asleep, false))
        eventfd_write(loop->wake_descriptor, 1);
}

static void deliver(struct loop *loop, struct list *box, struct link *link) {
    pthread_mutex_lock(&loop->mutex);
    if (!loop->io.has_stopped)
        list_append(box, link);
    atomic_store(&loop->has_mail, true);
    pthread_mutex_unlock(&loop->mutex);
    loop_wake(loop);
}

static void post(struct io *io, struct task *task) {
    deliver(loop_of(io), &loop_of(io)->posted, &task->link);
}

void loop_finish_job(struct loop *loop, struct job *job) {
    deliver(loop, &loop->finished_jobs, &job->link);
}

static void submit(struct io *io, struct job *job) {
    workers_submit(&loop_of(io)->background, job);
}

static void start_disk(struct io *io, const struct disk_request *request) {
    struct loop *loop = loop_of(io);
    if (io->has_stopped)
        return;
    struct disk_transfer *transfer = NEW(struct disk_transfer);
    transfer->loop = loop;
    transfer->request = *request;
    list_append(&loop->unstarted_transfers, &transfer->link);
    loop->needs_backend = true;
}

static void start_transfers(struct loop *loop) {
    for (struct link *link; (link = list_pop(&loop->unstarted_transfers));) {
        list_append(&loop->transfers, link);
        loop->backend->start_disk(loop->backend, CONTAINER_OF(link, struct disk_transfer, link));
    }
}

static void complete_transfer(struct timer *delay) {
    struct disk_transfer *transfer = CONTAINER_OF(delay, struct disk_transfer, delay);
    list_remove(&transfer->loop->transfers, &transfer->link);
    complete(transfer->request.completion, transfer->rc);
    free(transfer);
}

void loop_finish_transfer(struct disk_transfer *transfer) {
    struct loop *loop = transfer->loop;
    enum disk_operation operation = transfer->request.operation;
    if (loop->sync_delay_us > 0 && (operation == DISK_SYNC || operation == DISK_WRITE_DURABLY))
        io_timer_start(&loop->io, &transfer->delay, loop->sync_delay_us, complete_transfer);
    else
        complete_transfer(&transfer->delay);
}

static void read_mail(struct loop *loop) {
    pthread_mutex_lock(&loop->mutex);
    struct list tasks = loop->posted, jobs = loop->finished_jobs;
    loop->posted = loop->finished_jobs = (struct list){0};
    atomic_store(&loop->has_mail, false);
    pthread_mutex_unlock(&loop->mutex);
    for (struct job *job; (job = LIST_ITEM(list_pop(&jobs), struct job, link));)
        job->done(job);
    for (struct task *task; (task = LIST_ITEM(list_pop(&tasks), struct task, link));)
        task->run(task);
}

void loop_run_tasks(struct loop *loop) {
    int rounds = 0;
    do {
        while (rounds++ < TASK_ROUNDS && atomic_load(&loop->has_mail))
            read_mail(loop);
        while (io_run_deferred(&loop->io))
            continue;
    } while (rounds < TASK_ROUNDS && atomic_load(&loop->has_mail));
}

static uint64_t fall_asleep(struct loop *loop) {
    atomic_store(&loop->is_asleep, true);
    uint64_t now = now_us(&loop->io), due = io_next_due_us(&loop->io);
    loop->needs_backend = false;
    loop->wakes_us = due;
    if (due > now && !atomic_load(&loop->has_mail) && !atomic_load(&loop->is_stopping))
        return MIN(due - now, LONGEST_SLEEP_US);
    atomic_store(&loop->is_asleep, false);
    return 0;
}

static void watch_for_rush(struct loop *loop, uint64_t now) {
    bool is_rush = rush_count_turn(&loop->rush, now, atomic_load(loop->compute_steps));
    atomic_store_explicit(&loop->is_rush, is_rush, memory_order_relaxed);
    rush_follow(is_rush);
}

static void wind_down(struct loop *loop) {
    pthread_mutex_lock(&loop->mutex);
    loop->io.has_stopped = true;
    pthread_mutex_unlock(&loop->mutex);
    workers_stop(&loop->background);
    LIST_FOR_EACH (stream, &loop->streams, struct stream, link)
        socket_close(&loop->io, stream);
    if (loop->backend)
        loop->backend->end(loop->backend);
    loop->backend = NULL;
}

void loop_run(struct io *io) {
    struct loop *loop = loop_of(io);
    loop_take_turn(loop);
    loop->is_running = true;
    while (!atomic_load(&loop->is_stopping)) {
        loop_run_tasks(loop);
        start_transfers(loop);
        sockets_reap(loop);
        loop->backend->wait(loop->backend, fall_asleep(loop));
        uint64_t now = now_us(io);
        while (io_next_due_us(io) < now)
            io_fire_timer(io);
        if (loop->compute_steps)
            watch_for_rush(loop, now);
    }
    loop->is_running = false;
    loop_give_up_turn(loop);
    wind_down(loop);
}

void loop_stop(struct io *io) {
    atomic_store(&loop_of(io)->is_stopping, true);
    loop_wake(loop_of(io));
}

void loop_delay_syncs(struct io *io, uint64_t delay_us) {
    loop_of(io)->sync_delay_us = delay_us;
}

void loop_allow_rushes(struct io *io, const atomic_uint_fast64_t *compute_steps) {
    loop_of(io)->compute_steps = compute_steps;
}

int loop_create(enum io_method method, struct io **out, struct error *err) {
    static const struct io_ops ops = {now_us,         wall_us,     secure_random, halt,
                                      post,           submit,      start_disk,    socket_listen,
                                      socket_connect, socket_send, socket_close};
    int rc = 0;
    struct loop *loop = NEW(struct loop);
    loop->io = (struct io){.ops = &ops, .vfs = vfs_system()};
    pthread_mutex_init(&loop->mutex, NULL);
    loop->turn = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    loop->wake_descriptor = eventfd(0, EFD_CLOEXEC);
    if (loop->wake_descriptor < 0)
        TRY(FAIL_SYSTEM(err, errno, "could not make an event descriptor"));
    TRY(workers_start(&loop->background, loop, 1, "background", err));
    TRY(method == IO_METHOD_URING ? uring_backend_create(loop, &loop->backend, err)
                                  : poll_backend_create(loop, &loop->backend, err));
    *out = &loop->io;
out:
    if (rc != 0)
        loop_destroy(&loop->io);
    return rc;
}

void loop_destroy(struct io *io) {
    if (!io)
        return;
    struct loop *loop = loop_of(io);
    wind_down(loop);
    sockets_reap(loop);
    LIST_FOR_EACH (transfer, &loop->transfers, struct disk_transfer, link)
        free(transfer);
    LIST_FOR_EACH (transfer, &loop->unstarted_transfers, struct disk_transfer, link)
        free(transfer);
    if (loop->wake_descriptor >= 0)
        close(loop->wake_descriptor);
    pthread_mutex_destroy(&loop->mutex);
    free(io->timers.items);
    free(loop);
}

int loop_probe_uring(struct error *err) {
    struct io *io = NULL;
    PROPAGATE(loop_create(IO_METHOD_URING, &io, err));
    loop_destroy(io);
    return 0;
}
