/* Streams over non-blocking TCP sockets. A backend only waits for them. */
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/loop/internal.h"

#define SOCKET_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)

static struct stream *add_stream(struct loop *loop, int descriptor) {
    struct stream *stream = NEW(struct stream);
    stream->descriptor = descriptor;
    stream->buffer = memory_resize(NULL, STREAM_BUFFER_SIZE, 1);
    list_append(&loop->streams, &stream->link);
    loop->needs_backend = true;
    return stream;
}

/* Returns a socket that is bound to the address or is connecting to it, or -1. */
static int open_socket(const char *host, uint16_t port, bool listens, struct error *err) {
    char service[sizeof "65535"];
    snprintf(service, sizeof service, "%u", port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *address;
    int failure = getaddrinfo(host, service, &hints, &address);
    if (failure != 0)
        return FAIL(err, SQLSTATE_CONNECTION_FAILURE, "could not resolve host \"%s\": %s", host,
                    gai_strerror(failure));
    int descriptor = socket(address->ai_family, SOCK_STREAM | SOCKET_FLAGS, 0), on = 1;
    bool is_open = descriptor >= 0 &&
                   setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
                   setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0 &&
                   (listens ? bind(descriptor, address->ai_addr, address->ai_addrlen) == 0 &&
                                  listen(descriptor, SOMAXCONN) == 0
                            : connect(descriptor, address->ai_addr, address->ai_addrlen) == 0 ||
                                  errno == EINPROGRESS);
    failure = errno;
    freeaddrinfo(address);
    if (is_open)
        return descriptor;
    if (descriptor >= 0)
        close(descriptor);
    return FAIL_SYSTEM(err, failure, "could not %s %s:%u", listens ? "listen on" : "connect to",
                       host, port);
}

int socket_listen(struct io *io, const char *host, uint16_t port, struct listener *listener,
                  struct error *err) {
    int descriptor = open_socket(host, port, true, err);
    if (descriptor < 0)
        return -1;
    add_stream(loop_of(io), descriptor)->listener = listener;
    return 0;
}

/* An accepted socket inherits TCP_NODELAY from the listening one. */
void socket_accept(struct loop *loop, struct stream *listening) {
    for (int descriptor;
         (descriptor = accept4(listening->descriptor, NULL, NULL, SOCKET_FLAGS)) >= 0;) {
        struct stream *stream = add_stream(loop, descriptor);
        stream->handler = listening->listener->accepted(listening->listener, stream);
    }
}

static void report_failure(struct task *task) {
    struct stream *stream = CONTAINER_OF(task, struct stream, failure);
    stream->failure.run = NULL;
    if (!stream->is_closed)
        stream->handler->ended(stream->handler);
}

struct stream *socket_connect(struct io *io, const char *host, uint16_t port,
                              struct stream_handler *handler) {
    struct error ignored; /* The owner learns only that the peer cannot be reached. */
    struct stream *stream = add_stream(loop_of(io), open_socket(host, port, false, &ignored));
    stream->handler = handler;
    if (stream->descriptor < 0) {
        stream->has_ended = true;
        stream->failure.run = report_failure;
        io_post(io, &stream->failure);
    }
    return stream;
}

/* A failure takes nothing here, and is reported when the pending receive meets it too. */
size_t socket_send(struct io *io, struct stream *stream, struct bytes bytes) {
    ssize_t sent = send(stream->descriptor, bytes.data, bytes.size, MSG_NOSIGNAL | MSG_DONTWAIT);
    size_t taken = sent < 0 ? 0 : (size_t)sent;
    stream->wants_to_write = taken < bytes.size;
    loop_of(io)->needs_backend |= stream->wants_to_write;
    return taken;
}

void socket_received(struct stream *stream, ssize_t result) {
    if (stream->has_ended || result == -EAGAIN || result == -EINTR)
        return;
    if (result > 0) {
        stream->handler->received(stream->handler, (struct bytes){stream->buffer, (size_t)result});
        return;
    }
    stream->has_ended = true;
    stream->handler->ended(stream->handler);
}

void socket_has_room(struct stream *stream) {
    if (stream->has_ended)
        return;
    stream->wants_to_write = false;
    stream->handler->writable(stream->handler);
}

/* Shutting down ends the operations that the kernel still has on it. */
void socket_close(struct io *io UNUSED, struct stream *stream) {
    if (!stream->is_closed && stream->descriptor >= 0)
        shutdown(stream->descriptor, SHUT_RDWR);
    stream->is_closed = stream->has_ended = true;
}

void sockets_reap(struct loop *loop) {
    LIST_FOR_EACH (stream, &loop->streams, struct stream, link) {
        bool is_in_use = stream->is_reading || stream->is_awaiting_room || stream->failure.run;
        if (!stream->is_closed || (is_in_use && !loop->io.has_stopped))
            continue;
        list_remove(&loop->streams, &stream->link);
        if (stream->descriptor >= 0)
            close(stream->descriptor);
        free(stream->buffer);
        free(stream);
    }
}
