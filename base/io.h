/* base/io.h: the seam. Protocol code gets time, randomness, the network, the disk and background
 * work from here alone, so the same code runs on io_uring, on poll and in the simulator.
 *
 * One thread, the communication thread, runs the loop. Every callback runs on it, and never from
 * inside the call that asked for it. Only what says so may be called from other threads. */
#pragma once

#include "base/list.h"
#include "base/vfs.h"

struct io;

/* Monotonic time, and wall time since 1970, on which nothing safe may depend. Any thread. */
uint64_t io_now_us(struct io *io);
int64_t io_wall_us(struct io *io);
uint64_t io_random(struct io *io);
struct vfs *io_vfs(struct io *io);
/* Ends the module, as after a failed sync. In the simulator it returns, and no callback follows. */
void io_halt(struct io *io, const struct error *reason);

/* Embedded in its owner; {0} is a stopped timer. */
struct timer {
    void (*fire)(struct timer *timer);
    uint64_t due_us, sequence;
    uint32_t slot;
};
/* Starting a running timer moves it. Stopping a stopped one does nothing. */
void io_timer_start(struct io *io, struct timer *timer, uint64_t delay_us,
                    void (*fire)(struct timer *timer));
void io_timer_stop(struct io *io, struct timer *timer);

struct task {
    void (*run)(struct task *task);
    struct link link;
};
/* Runs task on the loop, after those posted before it. Any thread. */
void io_post(struct io *io, struct task *task);

/* Work that may block. work runs on a background thread, then done on the loop. */
struct job {
    void (*work)(struct job *job);
    void (*done)(struct job *job);
    struct link link;
};
void io_submit(struct io *io, struct job *job);

/* How an asynchronous call answers: it fills *err if it failed, then calls complete. */
struct completion {
    void (*done)(struct completion *completion, int rc);
    struct error *err;
};

static inline void complete(struct completion *completion, int rc) {
    completion->done(completion, rc);
}

/* For threads that may wait: runs start on the loop, and returns once its completion is called. */
MUST_CHECK int io_call(struct io *io, void (*start)(void *argument, struct completion *completion),
                       void *argument, struct error *err);

/* Whole transfers, as in base/vfs.h. The file and the bytes are borrowed until completion. */
void io_read(struct io *io, struct file *file, uint64_t offset, void *data, size_t size,
             struct completion *completion);
void io_write(struct io *io, struct file *file, uint64_t offset, const void *data, size_t size,
              struct completion *completion);
void io_sync(struct io *io, struct file *file, struct completion *completion);
