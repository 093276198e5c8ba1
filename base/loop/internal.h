/* base/loop/internal.h: what the real loop shares with its two backends. */
#pragma once

#include <pthread.h>

#include "base/io_ops.h"
#include "base/loop/rush.h"

#define STREAM_BUFFER_SIZE (256 * 1024)

struct loop;

/* Threads that run jobs and post each one back to the loop. */
struct workers {
    struct loop *loop;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    struct list queue;
    bool is_stopping;
    ARRAY(pthread_t) threads;
};

MUST_CHECK int workers_start(struct workers *workers, struct loop *loop, uint32_t count,
                             const char *name, struct error *err);
void workers_submit(struct workers *workers, struct job *job);
/* Waits for the jobs that are running, and drops the rest. May be called again. */
void workers_stop(struct workers *workers);

/* A connection, or a listening socket. */
struct stream {
    int descriptor;
    struct listener *listener;
    struct stream_handler *handler;
    uint8_t *buffer;
    struct task failure; /* Reports a connection that failed at once. */
    bool has_ended, is_closed, wants_to_write;
    bool is_reading, is_awaiting_room; /* The kernel has an operation that refers to it. */
    struct link link;
};

struct disk_transfer {
    struct loop *loop;
    struct disk_request request;
    int rc;
    struct job job;
    struct timer delay;
    struct link link;
};

struct backend {
    /* Waits for events, at most timeout_us, and handles them. Gives up the turn while it
     * waits. */
    void (*wait)(struct backend *backend, uint64_t timeout_us);
    void (*start_disk)(struct backend *backend, struct disk_transfer *transfer);
    /* Waits until no buffer is in use, and frees the backend. Every socket is shut down. */
    void (*end)(struct backend *backend);
};

struct loop {
    struct io io;
    struct backend *backend;
    struct workers background;
    struct list streams, transfers;
    struct list unstarted_transfers; /* Only the loop's own thread may give them to the backend. */
    uint64_t sync_delay_us;
    const atomic_uint_fast64_t *compute_steps; /* NULL if it never rushes. */
    struct rush rush;
    atomic_bool is_rush;

    pthread_mutex_t turn; /* Held by the thread that runs callbacks. Guards the next four. */
    bool is_running;
    bool needs_backend; /* There is a transfer or a stream that the backend has yet to learn of. */
    uint64_t wakes_us;
    struct list answered_calls;

    int wake_descriptor; /* An eventfd. */
    atomic_bool is_asleep, is_stopping;
    pthread_mutex_t mutex; /* Guards the two lists below. */
    struct list posted, finished_jobs;
    atomic_bool has_mail; /* Either list has items. */
};

static inline struct loop *loop_of(struct io *io) {
    return CONTAINER_OF(io, struct loop, io);
}

MUST_CHECK int uring_backend_create(struct loop *loop, struct backend **out, struct error *err);
MUST_CHECK int poll_backend_create(struct loop *loop, struct backend **out, struct error *err);

void loop_take_turn(struct loop *loop);
void loop_give_up_turn(struct loop *loop);
/* Gives up the turn before a backend waits. */
void loop_stand_aside(struct loop *loop, uint64_t timeout_us);
/* Posted tasks, then deferred ones. */
void loop_run_tasks(struct loop *loop);

/* Any thread. */
void loop_wake(struct loop *loop);
void loop_finish_job(struct loop *loop, struct job *job);
/* Completes the transfer with its rc, and frees it. */
void loop_finish_transfer(struct disk_transfer *transfer);

MUST_CHECK int socket_listen(struct io *io, const char *host, uint16_t port,
                             struct listener *listener, struct error *err);
struct stream *socket_connect(struct io *io, const char *host, uint16_t port,
                              struct stream_handler *handler);
size_t socket_send(struct io *io, struct stream *stream, struct bytes bytes);
void socket_close(struct io *io, struct stream *stream);
/* What a backend reports. result is recv's, or a negated errno value. */
void socket_received(struct stream *stream, ssize_t result);
void socket_has_room(struct stream *stream);
void socket_accept(struct loop *loop, struct stream *listening);
/* Frees the closed streams that the kernel has let go of. */
void sockets_reap(struct loop *loop);
