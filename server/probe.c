#include "server/probe.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"

enum { STATUS_FORMAT_VERSION = 1, STATUS_MAX_SIZE = 128 };

const char *module_state_name(enum module_state state) {
    static const char *const names[] = {
        [MODULE_DOWN] = "down", [MODULE_CATCHING_UP] = "catching_up", [MODULE_UP] = "up"};
    return names[state];
}

const char *module_role_name(const struct module_status *status) {
    return status->is_coordinator ? "coordinator" : "follower";
}

void module_status_encode(struct buffer *out, const struct module_status *status) {
    buffer_u8(out, STATUS_FORMAT_VERSION);
    buffer_varint(out, status->state);
    buffer_u8(out, status->is_coordinator);
    buffer_u64(out, status->system_id);
    buffer_u32(out, status->module);
    buffer_u32(out, status->cluster);
    buffer_u32(out, status->pid);
    buffer_u64(out, status->epoch);
    buffer_u64(out, status->applied_index);
    buffer_u32(out, status->config_revision);
    buffer_u64(out, status->voters);
    buffer_u8(out, status->knows_time);
    buffer_u64(out, (uint64_t)status->clock_offset_us);
    buffer_u64(out, status->fetched_bytes);
}

bool module_status_decode(struct bytes bytes, struct module_status *out) {
    struct reader in = reader_of(bytes);
    uint8_t version = reader_u8(&in);
    out->state = reader_below(&in, MODULE_UP + 1);
    out->is_coordinator = reader_u8(&in) != 0;
    out->system_id = reader_u64(&in);
    out->module = reader_u32(&in);
    out->cluster = reader_u32(&in);
    out->pid = reader_u32(&in);
    out->epoch = reader_u64(&in);
    out->applied_index = reader_u64(&in);
    out->config_revision = reader_u32(&in);
    out->voters = reader_u64(&in);
    out->knows_time = reader_u8(&in) != 0;
    out->clock_offset_us = (int64_t)reader_u64(&in);
    out->fetched_bytes = reader_u64(&in);
    return version == STATUS_FORMAT_VERSION && reader_done(&in);
}

/* Returns a socket that is connecting, or -1. */
static int start_connecting(const struct probe *probe) {
    char port[8];
    snprintf(port, sizeof port, "%u", probe->port);
    struct addrinfo *address = NULL;
    if (getaddrinfo(probe->host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &address))
        return -1;
    int descriptor = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor >= 0 && connect(descriptor, address->ai_addr, address->ai_addrlen) != 0 &&
        errno != EINPROGRESS) {
        close(descriptor);
        descriptor = -1;
    }
    freeaddrinfo(address);
    return descriptor;
}

/* Acts on a socket that is ready. Returns true if there is more to wait for. */
static bool advance(struct probe *probe, struct pollfd *socket, struct buffer *answer) {
    if (socket->events == POLLOUT) {
        uint8_t request[8];
        store_be32(request, sizeof request);
        store_be32(request + 4, PROBE_REQUEST_CODE);
        socket->events = POLLIN;
        return send(socket->fd, request, sizeof request, MSG_NOSIGNAL) == sizeof request;
    }
    uint8_t bytes[STATUS_MAX_SIZE];
    ssize_t size = recv(socket->fd, bytes, sizeof bytes, 0);
    if (size <= 0)
        return false;
    buffer_put(answer, bytes, (size_t)size);
    struct module_status status;
    if (!module_status_decode(buffer_view(answer), &status))
        return answer->size < STATUS_MAX_SIZE;
    probe->status = status;
    return false;
}

void probe_modules(struct probe *probes, uint32_t count, uint32_t timeout_ms) {
    struct pollfd *sockets = NEW_ARRAY(struct pollfd, count);
    struct buffer *answers = NEW_ARRAY(struct buffer, count);
    uint32_t waiting = 0;
    for (uint32_t i = 0; i < count; i++) {
        probes[i].status = (struct module_status){0};
        sockets[i] = (struct pollfd){.fd = start_connecting(&probes[i]), .events = POLLOUT};
        waiting += sockets[i].fd >= 0;
    }

    uint64_t deadline_ms = monotonic_ms() + timeout_ms;
    while (waiting > 0 && poll(sockets, count, ms_until(deadline_ms)) > 0) {
        for (uint32_t i = 0; i < count; i++) {
            if (sockets[i].revents == 0 || advance(&probes[i], &sockets[i], &answers[i]))
                continue;
            close(sockets[i].fd);
            sockets[i].fd = -1;
            waiting--;
        }
    }

    for (uint32_t i = 0; i < count; i++) {
        if (sockets[i].fd >= 0)
            close(sockets[i].fd);
        buffer_release(&answers[i]);
    }
    free(answers);
    free(sockets);
}
