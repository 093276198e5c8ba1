/* The backend for kernels that forbid io_uring: poll for sockets, and threads for the disk. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "base/loop/internal.h"

/* Enough that a read or a large sync does not hold up the log. */
#define DISK_THREADS 4

struct poll_backend {
    struct backend backend;
    struct loop *loop;
    struct workers disk;
    ARRAY(struct pollfd) descriptors; /* The wake-up's, then one for each stream in order. */
};

static void handle_events(struct loop *loop, struct stream *stream, int events) {
    if (events & POLLOUT)
        socket_has_room(stream);
    if (!(events & ~POLLOUT) || stream->has_ended)
        return;
    if (stream->listener) {
        socket_accept(loop, stream);
    } else {
        ssize_t result = recv(stream->descriptor, stream->buffer, STREAM_BUFFER_SIZE, 0);
        socket_received(stream, result < 0 ? -errno : result);
    }
}

static void wait_for_events(struct backend *backend, uint64_t timeout_us) {
    struct poll_backend *self = CONTAINER_OF(backend, struct poll_backend, backend);
    struct loop *loop = self->loop;
    self->descriptors.count = 0;
    ARRAY_PUSH(NULL, &self->descriptors, {.fd = loop->wake_descriptor, .events = POLLIN});
    LIST_FOR_EACH (stream, &loop->streams, struct stream, link)
        ARRAY_PUSH(NULL, &self->descriptors,
                   {.fd = stream->has_ended ? -1 : stream->descriptor,
                    .events = stream->wants_to_write ? POLLIN | POLLOUT : POLLIN});
    struct timespec timeout = {(time_t)(timeout_us / 1000000), (long)(timeout_us % 1000000 * 1000)};
    loop_stand_aside(loop, timeout_us);
    int ready = ppoll(self->descriptors.items, self->descriptors.count, &timeout, NULL);
    loop_take_turn(loop);
    if (ready <= 0)
        return;
    eventfd_t wakes;
    if (self->descriptors.items[0].revents)
        eventfd_read(loop->wake_descriptor, &wakes);
    /* Callbacks may add streams at the end of the list, but never remove any. */
    struct link *link = loop->streams.first;
    for (uint32_t i = 1; i < self->descriptors.count; i++, link = link->next)
        handle_events(loop, CONTAINER_OF(link, struct stream, link),
                      self->descriptors.items[i].revents);
}

static void perform_transfer(struct job *job) {
    struct disk_transfer *transfer = CONTAINER_OF(job, struct disk_transfer, job);
    transfer->rc = disk_request_perform(&transfer->request, transfer->request.completion->err);
}

static void finish_transfer(struct job *job) {
    loop_finish_transfer(CONTAINER_OF(job, struct disk_transfer, job));
}

static void start_disk(struct backend *backend, struct disk_transfer *transfer) {
    transfer->job = (struct job){.work = perform_transfer, .done = finish_transfer};
    workers_submit(&CONTAINER_OF(backend, struct poll_backend, backend)->disk, &transfer->job);
}

static void end(struct backend *backend) {
    struct poll_backend *self = CONTAINER_OF(backend, struct poll_backend, backend);
    workers_stop(&self->disk);
    free(self->descriptors.items);
    free(self);
}

int poll_backend_create(struct loop *loop, struct backend **out, struct error *err) {
    struct poll_backend *self = NEW(struct poll_backend);
    self->backend = (struct backend){wait_for_events, start_disk, end};
    self->loop = loop;
    if (workers_start(&self->disk, loop, DISK_THREADS, "disk", err) != 0) {
        end(&self->backend);
        return -1;
    }
    *out = &self->backend;
    return 0;
}
