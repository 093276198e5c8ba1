#include "base/io_ops.h"

#include <errno.h>

uint64_t io_now_us(struct io *io) {
    return io->ops->now_us(io);
}

int64_t io_wall_us(struct io *io) {
    return io->ops->wall_us(io);
}

uint64_t io_random(struct io *io) {
    return io->ops->random(io);
}

struct vfs *io_vfs(struct io *io) {
    return io->vfs;
}

void io_halt(struct io *io, const struct error *reason) {
    io->ops->halt(io, reason);
}

static bool is_earlier(const struct timer *one, const struct timer *other) {
    return one->due_us != other->due_us ? one->due_us < other->due_us
                                        : one->sequence < other->sequence;
}

static struct timer *timer_in(const struct io *io, uint32_t slot) {
    return io->timers.items[slot - 1];
}

static void place_timer(struct io *io, struct timer *timer, uint32_t slot) {
    io->timers.items[slot - 1] = timer;
    timer->slot = slot;
}

/* Moves the timer up or down from a vacant slot to where it belongs. */
static void settle_timer(struct io *io, struct timer *timer, uint32_t slot) {
    for (; slot > 1 && is_earlier(timer, timer_in(io, slot / 2)); slot /= 2)
        place_timer(io, timer_in(io, slot / 2), slot);
    for (uint32_t child; (child = slot * 2) <= io->timers.count; slot = child) {
        if (child < io->timers.count && is_earlier(timer_in(io, child + 1), timer_in(io, child)))
            child++;
        if (!is_earlier(timer_in(io, child), timer))
            break;
        place_timer(io, timer_in(io, child), slot);
    }
    place_timer(io, timer, slot);
}

void io_timer_start(struct io *io, struct timer *timer, uint64_t delay_us,
                    void (*fire)(struct timer *timer)) {
    if (io->has_stopped)
        return;
    timer->fire = fire;
    timer->due_us = io_now_us(io) + delay_us;
    timer->sequence = io->timers_started++;
    if (timer->slot == 0) {
        ARRAY_PUSH(NULL, &io->timers, timer);
        timer->slot = io->timers.count;
    }
    settle_timer(io, timer, timer->slot);
}

void io_timer_stop(struct io *io, struct timer *timer) {
    uint32_t slot = timer->slot;
    timer->slot = 0;
    if (slot == 0 || io->has_stopped)
        return;
    struct timer *last = io->timers.items[--io->timers.count];
    if (last != timer)
        settle_timer(io, last, slot);
}

uint64_t io_next_due_us(const struct io *io) {
    return io->timers.count > 0 ? timer_in(io, 1)->due_us : UINT64_MAX;
}

void io_fire_timer(struct io *io) {
    struct timer *timer = timer_in(io, 1);
    io_timer_stop(io, timer);
    timer->fire(timer);
}

void io_post(struct io *io, struct task *task) {
    io->ops->post(io, task);
}

void io_defer(struct io *io, struct task *task) {
    if (!io->has_stopped)
        list_append(&io->deferred, &task->link);
}

void io_defer_last(struct io *io, struct task *task) {
    if (!io->has_stopped)
        list_append(&io->deferred_last, &task->link);
}

bool io_run_deferred(struct io *io) {
    struct list *tasks = list_is_empty(&io->deferred) ? &io->deferred_last : &io->deferred;
    struct task *task = LIST_ITEM(list_pop(tasks), struct task, link);
    if (task)
        task->run(task);
    return task != NULL;
}

void io_submit(struct io *io, struct job *job) {
    io->ops->submit(io, job);
}

static void start_call(struct task *task) {
    struct blocking_call *call = CONTAINER_OF(task, struct blocking_call, task);
    call->start(call->argument, &call->completion);
}

void blocking_call_init(struct blocking_call *call) {
    call->task.run = start_call;
    sem_init(&call->finished, 0, 0);
}

int blocking_call_wait(struct blocking_call *call) {
    while (sem_wait(&call->finished) != 0)
        ASSERT(errno == EINTR);
    sem_destroy(&call->finished);
    return call->rc;
}

static void finish_call(struct completion *completion, int rc) {
    struct blocking_call *call = CONTAINER_OF(completion, struct blocking_call, completion);
    call->rc = rc;
    sem_post(&call->finished);
}

int io_call(struct io *io, void (*start)(void *argument, struct completion *completion),
            void *argument, struct error *err) {
    struct blocking_call call = {
        .completion = {finish_call, err}, .start = start, .argument = argument};
    blocking_call_init(&call);
    io_post(io, &call.task);
    return blocking_call_wait(&call);
}

void io_read(struct io *io, struct file *file, uint64_t offset, void *data, size_t size,
             struct completion *completion) {
    io->ops->start_disk(io,
                        &(struct disk_request){DISK_READ, file, offset, data, size, completion});
}

void io_write(struct io *io, struct file *file, uint64_t offset, const void *data, size_t size,
              struct completion *completion) {
    struct disk_request request = {DISK_WRITE, file, offset, (void *)data, size, completion};
    io->ops->start_disk(io, &request);
}

void io_write_durably(struct io *io, struct file *file, uint64_t offset, const void *data,
                      size_t size, struct completion *completion) {
    struct disk_request request = {DISK_WRITE_DURABLY, file, offset,
                                   (void *)data,       size, completion};
    io->ops->start_disk(io, &request);
}

void io_sync(struct io *io, struct file *file, struct completion *completion) {
    io->ops->start_disk(io, &(struct disk_request){DISK_SYNC, file, .completion = completion});
}

int disk_request_perform(const struct disk_request *request, struct error *err) {
    if (request->operation == DISK_READ)
        return file_read(request->file, request->offset, request->data, request->size, err);
    if (request->operation != DISK_SYNC)
        PROPAGATE(file_write(request->file, request->offset, request->data, request->size, err));
    return request->operation == DISK_WRITE ? 0 : file_sync(request->file, err);
}

int io_listen(struct io *io, const char *host, uint16_t port, struct listener *listener,
              struct error *err) {
    return io->ops->listen(io, host, port, listener, err);
}

struct stream *io_connect(struct io *io, const char *host, uint16_t port,
                          struct stream_handler *handler) {
    return io->ops->connect(io, host, port, handler);
}

size_t stream_send(struct io *io, struct stream *stream, struct bytes bytes) {
    return io->ops->send(io, stream, bytes);
}

void stream_close(struct io *io, struct stream *stream) {
    io->ops->close(io, stream);
}
