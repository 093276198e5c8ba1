#include "server/protocol/wire.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "net/tls.h"

enum {
    LENGTH_SIZE = 4,
    READ_SIZE = 8 * 1024,
    ENCRYPTED_READ_SIZE = 32 * 1024,
    FLUSH_SIZE = 64 * 1024,
    /* Input past this is charged, and freed once it is used, so idle connections stay small. */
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
    tls_end(wire->tls);
}

int wire_start_tls(struct wire *wire, const struct tls_context *context, struct error *err) {
    if (wire->in_used < wire->in.size)
        return FAIL(err, SQLSTATE_PROTOCOL_VIOLATION, "received plain data after a TLS request");
    wire->tls = tls_start(context, TLS_FOR_CLIENT);
    return 0;
}

static int closed(struct error *err) {
    return FAIL(err, SQLSTATE_CONNECTION_FAILURE, "the client closed the connection");
}

static int send_all(const struct wire *wire, struct buffer *bytes, int flags, struct error *err) {
    size_t total = bytes->size;
    bytes->size = 0;
    for (size_t sent = 0; sent < total;) {
        ssize_t size = send(wire->socket, bytes->data + sent, total - sent, MSG_NOSIGNAL | flags);
        if (size < 0 && errno != EINTR)
            return closed(err);
        sent += (size_t)MAX(size, 0);
    }
    return 0;
}

static int send_output(struct wire *wire, int flags, struct error *err) {
    PROPAGATE(buffer_check(&wire->out, err));
    if (!wire->tls)
        return send_all(wire, &wire->out, flags, err);
    for (size_t sent = 0; sent < wire->out.size; sent += FLUSH_SIZE) {
        struct bytes part = {wire->out.data + sent, MIN(wire->out.size - sent, FLUSH_SIZE)};
        PROPAGATE(tls_encrypt(wire->tls, part, err));
        PROPAGATE(send_all(wire, tls_output(wire->tls), flags, err));
    }
    return 0;
}

static int receive_encrypted(struct wire *wire, struct error *err) {
    uint8_t bytes[ENCRYPTED_READ_SIZE];
    ssize_t size = recv(wire->socket, bytes, sizeof bytes, 0);
    if (size == 0 || (size < 0 && errno != EINTR))
        return closed(err);
    int rc = tls_decrypt(wire->tls, (struct bytes){bytes, (size_t)MAX(size, 0)}, &wire->in, err);
    PROPAGATE(send_all(wire, tls_output(wire->tls), 0, err));
    return rc;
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
    /* Decrypting asks for room beyond the message, which must not double a large buffer. */
    uint8_t *to = buffer_reserve(&wire->in, room + (wire->tls ? 2 * ENCRYPTED_READ_SIZE : 0));
    PROPAGATE(buffer_check(&wire->in, err));
    if (wire->deadline_ms != NO_DEADLINE)
        PROPAGATE(await_input(wire, err));
    if (wire->tls)
        return receive_encrypted(wire, err);

    ssize_t size = recv(wire->socket, to, room, 0);
    if (size == 0 || (size < 0 && errno != EINTR))
        return closed(err);
    wire->in.size += (size_t)MAX(size, 0);
    return 0;
}

static int require(struct wire *wire, size_t size, struct error *err) {
    while (wire->in.size - wire->in_used < size)
        PROPAGATE(receive(wire, size - (wire->in.size - wire->in_used), err));
    return 0;
}

void wire_forget_message(struct wire *wire) {
    if (wire->in_charged > 0 && wire->in_used == wire->in.size)
        release_input(wire);
}

static int read_packet(struct wire *wire, size_t type_size, size_t most_size,
                       struct client_message *out, struct error *err) {
    wire_forget_message(wire);
    int rc = 0;
    TRY(require(wire, type_size + LENGTH_SIZE, err));
    size_t size = load_be32(wire->in.data + wire->in_used + type_size);
    if (size < LENGTH_SIZE || size > wire->max_message_size) {
        rc = FAIL(err, SQLSTATE_PROTOCOL_VIOLATION, "invalid message length %zu", size);
        error_detail(err, "The limit is %zu bytes.", wire->max_message_size);
        goto out;
    }
    out->unread_size = size > most_size ? size : 0;
    if (out->unread_size > 0)
        goto out;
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
    return read_packet(wire, 1, SIZE_MAX, out, err);
}

int wire_read_within(struct wire *wire, size_t most_size, struct client_message *out,
                     struct error *err) {
    return read_packet(wire, 1, most_size, out, err);
}

int wire_read_startup(struct wire *wire, struct reader *out, struct error *err) {
    struct client_message message;
    PROPAGATE(read_packet(wire, 0, SIZE_MAX, &message, err));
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

int wire_leave_bound(struct wire *wire, const struct buffer_bound *bound, struct error *err) {
    if (buffer_bound_leave(bound, err) == 0)
        return 0;
    wire->out.size = wire->message_start - 1;
    wire->out.failed = false;
    return -1;
}

void wire_send_empty(struct wire *wire, enum backend_message type) {
    wire_begin(wire, type);
    wire_end(wire);
}

int wire_flush(struct wire *wire, struct error *err) {
    /* The client may take its time. */
    size_t charged = wire->out.capacity > KEPT_BUFFER_SIZE ? wire->out.capacity : 0;
    if (charged > 0)
        budget_overdraw(wire->budget, charged);
    int rc = send_output(wire, 0, err);
    if (charged > 0)
        budget_refund(wire->budget, charged);
    wire->is_broken |= rc != 0;
    buffer_recycle(&wire->out);
    return rc;
}

int wire_flush_if_full(struct wire *wire, struct error *err) {
    return wire->out.size < FLUSH_SIZE ? 0 : wire_flush(wire, err);
}

void wire_flush_at_close(struct wire *wire) {
    struct error ignored;
    wire->is_broken |= send_output(wire, MSG_DONTWAIT, &ignored) != 0;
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
