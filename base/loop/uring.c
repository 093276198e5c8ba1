/* The io_uring backend. One system call a turn submits what the turn asked for, and waits. */
#include <errno.h>
#include <liburing.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/uio.h>

#include "base/loop/internal.h"
#include "base/vfs_ops.h"

#define RING_ENTRIES 256
#define LARGEST_TRANSFER ((size_t)1 << 30)

/* An operation's user data is its owner's address, with its kind in the low bits. */
enum operation { OPERATION_WAKE, OPERATION_READ, OPERATION_ROOM, OPERATION_DISK };
#define OPERATION_MASK ((uintptr_t)3)

struct uring_backend {
    struct backend backend;
    struct loop *loop;
    struct io_uring ring;
    uint32_t in_flight;
    bool is_awaiting_wake;
    eventfd_t wakes;
};

static struct io_uring_sqe *next_entry(struct uring_backend *self, void *owner,
                                       enum operation operation) {
    struct io_uring_sqe *entry;
    while (!(entry = io_uring_get_sqe(&self->ring)))
        io_uring_submit(&self->ring);
    io_uring_sqe_set_data(entry, (char *)owner + operation);
    self->in_flight++;
    return entry;
}

static void start_disk(struct backend *backend, struct disk_transfer *transfer) {
    struct uring_backend *self = CONTAINER_OF(backend, struct uring_backend, backend);
    const struct disk_request *request = &transfer->request;
    struct io_uring_sqe *entry = next_entry(self, transfer, OPERATION_DISK);
    int descriptor = request->file->descriptor;
    unsigned size = (unsigned)MIN(request->size, LARGEST_TRANSFER);
    if (request->operation == DISK_SYNC)
        io_uring_prep_fsync(entry, descriptor, IORING_FSYNC_DATASYNC);
    else if (request->operation == DISK_READ)
        io_uring_prep_read(entry, descriptor, request->data, size, request->offset);
    else
        io_uring_prep_write(entry, descriptor, request->data, size, request->offset);
    if (request->operation == DISK_WRITE_DURABLY)
        entry->rw_flags = RWF_DSYNC;
}

static void continue_transfer(struct uring_backend *self, struct disk_transfer *transfer,
                              int result) {
    static const char *const verbs[] = {[DISK_READ] = "read",
                                        [DISK_WRITE] = "write",
                                        [DISK_WRITE_DURABLY] = "write",
                                        [DISK_SYNC] = "sync"};
    struct disk_request *request = &transfer->request;
    struct error *err = request->completion->err;
    if (result < 0) {
        transfer->rc = FAIL_SYSTEM(err, -result, "could not %s file \"%s\"",
                                   verbs[request->operation], request->file->path);
    } else if (result == 0 && request->size > 0) {
        transfer->rc = file_fail_short(request->file, err);
    } else if ((size_t)result < request->size) {
        request->data = (char *)request->data + result;
        request->offset += (size_t)result;
        request->size -= (size_t)result;
        start_disk(&self->backend, transfer);
        return;
    }
    loop_finish_transfer(transfer);
}

static void handle_completion(struct uring_backend *self, char *data, int result) {
    enum operation operation = (uintptr_t)data & OPERATION_MASK;
    void *owner = data - operation;
    struct stream *stream = owner;
    switch (operation) {
    case OPERATION_WAKE:
        self->is_awaiting_wake = false;
        break;
    case OPERATION_READ:
        stream->is_reading = false;
        if (stream->listener)
            socket_accept(self->loop, stream);
        else
            socket_received(stream, result);
        break;
    case OPERATION_ROOM:
        stream->is_awaiting_room = false;
        socket_has_room(stream);
        break;
    case OPERATION_DISK:
        continue_transfer(self, owner, result);
        break;
    }
}

static void arm_stream(struct uring_backend *self, struct stream *stream) {
    if (!stream->is_reading) {
        stream->is_reading = true;
        struct io_uring_sqe *entry = next_entry(self, stream, OPERATION_READ);
        if (stream->listener) {
            io_uring_prep_poll_add(entry, stream->descriptor, POLLIN);
        } else {
            io_uring_prep_recv(entry, stream->descriptor, stream->buffer, STREAM_BUFFER_SIZE, 0);
            entry->ioprio = IORING_RECVSEND_POLL_FIRST; /* The last receive has just emptied it. */
        }
    }
    if (stream->wants_to_write && !stream->is_awaiting_room) {
        stream->is_awaiting_room = true;
        io_uring_prep_poll_add(next_entry(self, stream, OPERATION_ROOM), stream->descriptor,
                               POLLOUT);
    }
}

static void wait_for_events(struct backend *backend, uint64_t timeout_us) {
    struct uring_backend *self = CONTAINER_OF(backend, struct uring_backend, backend);
    struct loop *loop = self->loop;
    if (!self->is_awaiting_wake) {
        self->is_awaiting_wake = true;
        io_uring_prep_read(next_entry(self, self, OPERATION_WAKE), loop->wake_descriptor,
                           &self->wakes, sizeof self->wakes, 0);
    }
    LIST_FOR_EACH (stream, &loop->streams, struct stream, link)
        if (!stream->has_ended)
            arm_stream(self, stream);
    struct __kernel_timespec timeout = {(int64_t)(timeout_us / 1000000),
                                        (int64_t)(timeout_us % 1000000 * 1000)};
    struct io_uring_cqe *completion;
    loop_stand_aside(loop, timeout_us);
    if (timeout_us == 0)
        io_uring_submit_and_get_events(&self->ring);
    else
        io_uring_submit_and_wait_timeout(&self->ring, &completion, 1, &timeout, NULL);
    loop_take_turn(loop);
    for (unsigned ready = io_uring_cq_ready(&self->ring);
         ready > 0 && io_uring_peek_cqe(&self->ring, &completion) == 0; ready--) {
        char *data = io_uring_cqe_get_data(completion);
        int result = completion->res;
        io_uring_cqe_seen(&self->ring, completion);
        self->in_flight--;
        handle_completion(self, data, result);
    }
}

static void end(struct backend *backend) {
    struct uring_backend *self = CONTAINER_OF(backend, struct uring_backend, backend);
    eventfd_write(self->loop->wake_descriptor, 1);
    io_uring_submit(&self->ring);
    for (struct io_uring_cqe *completion; self->in_flight > 0;) {
        if (io_uring_wait_cqe(&self->ring, &completion) == 0) {
            io_uring_cqe_seen(&self->ring, completion);
            self->in_flight--;
        }
    }
    io_uring_queue_exit(&self->ring);
    free(self);
}

int uring_backend_create(struct loop *loop, struct backend **out, struct error *err) {
    struct uring_backend *self = NEW(struct uring_backend);
    self->backend = (struct backend){wait_for_events, start_disk, end};
    self->loop = loop;
    /* Cooperative: a completion does not interrupt the loop while it is busy. */
    int result = io_uring_queue_init(RING_ENTRIES, &self->ring, IORING_SETUP_COOP_TASKRUN);
    if (result < 0) {
        free(self);
        error_set_system(err, -result, "could not set up io_uring");
        error_hint(err,
                   "It needs Linux 5.19 or later. Set \"io_method\" to \"poll\" to do without.");
        return -1;
    }
    *out = &self->backend;
    return 0;
}
