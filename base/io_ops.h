/* base/io_ops.h: what an implementation of the seam provides, and the timers that all share.
 * Only the real loop and the simulator include it. */
#pragma once

#include <semaphore.h>

#include "base/io.h"

enum disk_operation { DISK_READ, DISK_WRITE, DISK_WRITE_DURABLY, DISK_SYNC };

struct disk_request {
    enum disk_operation operation;
    struct file *file;
    uint64_t offset;
    void *data;
    size_t size;
    struct completion *completion;
};

/* Each is the call of the same name in base/io.h. */
struct io_ops {
    uint64_t (*now_us)(struct io *io);
    int64_t (*wall_us)(struct io *io);
    uint64_t (*random)(struct io *io);
    void (*halt)(struct io *io, const struct error *reason);
    void (*post)(struct io *io, struct task *task);
    void (*submit)(struct io *io, struct job *job);
    void (*start_disk)(struct io *io, const struct disk_request *request);
    int (*listen)(struct io *io, const char *host, uint16_t port, struct listener *listener,
                  struct error *err);
    struct stream *(*connect)(struct io *io, const char *host, uint16_t port,
                              struct stream_handler *handler);
    size_t (*send)(struct io *io, struct stream *stream, struct bytes bytes);
    void (*close)(struct io *io, struct stream *stream);
};

struct io {
    const struct io_ops *ops;
    struct vfs *vfs;
    ARRAY(struct timer *) timers; /* A binary heap; a timer's slot is its position plus one. */
    uint64_t timers_started;
    struct list deferred, deferred_last;
    /* Then owners are being freed, so no timer or task may be touched on behalf of another. */
    bool has_stopped;
};

/* What another thread waits for in io_call. Its completion sets rc and posts finished. */
struct blocking_call {
    struct task task;
    struct completion completion;
    void (*start)(void *argument, struct completion *completion);
    void *argument;
    sem_t finished;
    int rc;
};

/* Once its completion, start and argument are set: makes its task call start. */
void blocking_call_init(struct blocking_call *call);
MUST_CHECK int blocking_call_wait(struct blocking_call *call);

/* When the first timer is due, or UINT64_MAX. */
uint64_t io_next_due_us(const struct io *io);
/* Fires the first timer. */
void io_fire_timer(struct io *io);
/* Runs the first deferred task. False if there is none. */
bool io_run_deferred(struct io *io);
/* Does the request with the calls of base/vfs.h, and does not complete it. */
MUST_CHECK int disk_request_perform(const struct disk_request *request, struct error *err);
