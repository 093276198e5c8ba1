#include "server/protocol/wire.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#include "server/clock.h"

enum {
    LENGTH_SIZE = 4,
    READ_SIZE = 8 * 1024,
    FLUSH_SIZE = 64 * 1024,
    /* A buffer that grew past this is freed once it is empty, so idle connections stay small. */
    KEPT_BUFFER_SIZE = 256 * 1024,
};

void wire_init(struct wire *wire, int socket, struct budget *budget, size_t max_message_size) {
    *wire = (struct wire){.socket = socket,
                          .budget = budget,
                          .max_message_size = max_message_size,
                          .deadline_ms = NO_DEADLINE};
}

static void release_input(struct wire *wire) {
    budget_refund(wire->budget, wire->in_charged);
    buffer_release(&wire->in);
    wire->in = (struct buffer){0};
    wire->in_charged = wire->in_used = 0;
}

void wire_release(struct wire *wire) {
    release_input(wire);
    buffer_release(&wire->out);
}

static int await_input(struct wire *wire, struct error *err) {
    struct pollfd readable = {.fd = wire->socket, .events = POLLIN};
    while (poll(&readable, 1, ms_until(wire->deadline_ms)) <= 0)
        if (monotonic_ms() >= wire->deadline_ms)
            return FAIL(err, SQLSTATE_CANCELED, "the client sent nothing in time");
    return 0;
}

static int receive(struct wire *wire, size_t missing, struct error *err) {
    /* Reading further ahead while input keeps the buffer full spares a COPY most of its calls. */
    size_t room = MAX(missing, MIN(MAX(READ_SIZE, 2 * wire->in_used), FLUSH_SIZE));
    buffer_consume(&wire->in, wire->in_used);
    wire->in_used = 0;
    size_t total = wire->in.size + missing;
    if (total > KEPT_BUFFER_SIZE && total > wire->in_charged) {
        PROPAGATE(budget_charge(wire->budget, total - wire->in_charged, err));
        wire->in_charged = total;
    }
    uint8_t *to = buffer_reserve(&wire->in, room);
    PROPAGATE(buffer_check(&wire->in, err));
    if (wire->deadline_ms != NO_DEADLINE)
        PROPAGATE(await_input(wire, err));

    ssize_t size = recv(wire->socket, to, room, 0);
    if (size == 0 || (size < 0 && errno != EINTR))
        return FAIL(err, SQLSTATE_CONNECTION_FAILURE, "the client closed the connection");
    wire->in.size += (size_t)MAX(size, 0);
    return 0;
}

static int require(struct wire *wire, size_t size, struct error *err) {
    while (wire->in.size - wire->in_used < size)
        PROPAGATE(receive(wire, size - (wire->in.size - wire->in_used), err));
    return 0;
}

static int read_packet(struct wire *wire, size_t type_size, struct client_message *out,
                       struct error *err) {
    if (wire->in_charged > 0 && wire->in_used == wire->in.size)
        release_input(wire);
    int rc = 0;
    TRY(require(wire, type_size + LENGTH_SIZE, err));
    size_t size = load_be32(wire->in.data + wire->in_used + type_size);
    if (size < LENGTH_SIZE || size > wire->max_message_size) {
        rc = FAIL(err, SQLSTATE_PROTOCOL_VIOLATION, "invalid message length %zu", size);
        error_detail(err, "The limit is %zu bytes.", wire->max_message_size);
        goto out;
    }
    TRY(require(wire, type_size + size, err));
    const uint8_t *start = wire->in.data + wire->in_used;
    out->type = start[0];
    out->body = reader_of((struct bytes){start + type_size + LENGTH_SIZE, size - LENGTH_SIZE});
    wire->in_used += type_size + size;
out:
    wire->is_broken |= rc != 0;
    return rc;
}

int wire_read(struct wire *wire, struct client_message *out, struct error *err) {
    return read_packet(wire, 1, out, err);
}

int wire_read_startup(struct wire *wire, struct reader *out, struct error *err) {
    struct client_message message;
    PROPAGATE(read_packet(wire, 0, &message, err));
    *out = message.body;
    return 0;
}

bool wire_next_is(const struct wire *wire, enum frontend_message type) {
    return wire->in_used < wire->in.size && wire->in.data[wire->in_used] == type;
}

struct buffer *wire_begin(struct wire *wire, enum backend_message type) {
    const uint8_t header[1 + LENGTH_SIZE] = {(uint8_t)type};
    wire->message_start = wire->out.size + 1;
    buffer_put(&wire->out, header, sizeof header);
    return &wire->out;
}

void wire_end(struct wire *wire) {
    if (!wire->out.failed)
        store_be32(wire->out.data + wire->message_start,
                   (uint32_t)(wire->out.size - wire->message_start));
}

void wire_send_empty(struct wire *wire, enum backend_message type) {
    wire_begin(wire, type);
    wire_end(wire);
}

int wire_flush(struct wire *wire, struct error *err) {
    int rc = buffer_check(&wire->out, err);
    for (size_t sent = 0; rc == 0 && sent < wire->out.size;) {
        ssize_t size =
            send(wire->socket, wire->out.data + sent, wire->out.size - sent, MSG_NOSIGNAL);
        if (size < 0 && errno != EINTR)
            rc = FAIL(err, SQLSTATE_CONNECTION_FAILURE, "the client closed the connection");
        sent += (size_t)MAX(size, 0);
    }
    wire->is_broken |= rc != 0;
    wire->out.size = 0;
    if (wire->out.capacity > KEPT_BUFFER_SIZE) {
        buffer_release(&wire->out);
        wire->out = (struct buffer){0};
    }
    return rc;
}

int wire_flush_if_full(struct wire *wire, struct error *err) {
    return wire->out.size < FLUSH_SIZE ? 0 : wire_flush(wire, err);
}

void wire_flush_at_close(struct wire *wire) {
    if (wire->out.size > 0 && !wire->out.failed)
        send(wire->socket, wire->out.data, wire->out.size, MSG_NOSIGNAL | MSG_DONTWAIT);
    wire->out.size = 0;
}

void put_terminated(struct buffer *out, const char *text) {
    buffer_put(out, text, strlen(text) + 1);
}

const char *read_terminated(struct reader *in) {
    size_t size = in->left > 0 ? strnlen((const char *)in->next, in->left) : 0;
    const uint8_t *text = reader_take(in, size + 1);
    return text ? (const char *)text : "";
}

int message_check(const struct reader *body, struct error *err) {
    return reader_done(body) ? 0 : FAIL(err, SQLSTATE_PROTOCOL_VIOLATION, "invalid message format");
}
