/* base/io.h: the seam. Protocol code gets time, randomness, the network, the disk and background
 * work from here alone, so the same code runs on io_uring, on poll and in the simulator.
 *
 * One thread, the communication thread, runs the loop. Every callback runs on it, or on a thread
 * that stands in for it (loop_call), and never from inside the call that asked for it. Only what
 * says so may be called from other threads. */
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

/* Runs task once the loop has nothing else to do in this turn: the moment to write out what the
 * turn has gathered. */
void io_defer(struct io *io, struct task *task);
/* The same, but after every task of io_defer, so that what those send shares its writes. */
void io_defer_last(struct io *io, struct task *task);

/* Work that may block. work runs on a background thread, then done on the loop. Jobs
 * run one at a time, in order. */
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
/* A write that is durable when it completes. It says nothing of the file's other bytes. */
void io_write_durably(struct io *io, struct file *file, uint64_t offset, const void *data,
                      size_t size, struct completion *completion);

/* Streams: TCP connections. The io closes those that are still open when it ends. */
struct stream;

/* Embedded in the stream's owner. */
struct stream_handler {
    /* Borrows the bytes for this call. */
    void (*received)(struct stream_handler *handler, struct bytes bytes);
    /* stream_send took less than it was given, and may now take more. */
    void (*writable)(struct stream_handler *handler);
    /* It failed to connect, broke, or was closed by the peer. The owner must still close it. */
    void (*ended)(struct stream_handler *handler);
};

struct listener {
    /* Returns the new stream's handler. */
    struct stream_handler *(*accepted)(struct listener *listener, struct stream *stream);
};

/* Listens until the io ends. */
MUST_CHECK int io_listen(struct io *io, const char *host, uint16_t port, struct listener *listener,
                         struct error *err);
struct stream *io_connect(struct io *io, const char *host, uint16_t port,
                          struct stream_handler *handler);
/* Never waits: returns how many bytes it took. Not before a stream from io_connect has received. */
size_t stream_send(struct io *io, struct stream *stream, struct bytes bytes);
/* No callback follows. May be called from one. */
void stream_close(struct io *io, struct stream *stream);
