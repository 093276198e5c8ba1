/* One stream to a peer: TLS if the system has certificates, the handshake, then frames. A dialler
 * cannot send first, so to TLS the acceptor is the client. */
#include <stdlib.h>

#include "base/log.h"
#include "net/internal.h"

/* So that a stranger cannot make this module hold much. */
#define HANDSHAKE_FRAME_LIMIT 256
#define KEPT_PARTIAL_CAPACITY (2 << 20)
#define ENCRYPTED_AT_ONCE (64 << 10)

/* Returns whether the stream took all that was encrypted. */
static bool drain(struct peer_connection *connection) {
    struct buffer *output = tls_output(connection->tls);
    if (output->size > 0)
        buffer_consume(output,
                       stream_send(connection->net->io, connection->stream, buffer_view(output)));
    return output->size == 0;
}

size_t connection_send(struct peer_connection *connection, struct bytes bytes) {
    if (!connection->tls)
        return stream_send(connection->net->io, connection->stream, bytes);
    size_t taken = 0;
    while (drain(connection) && taken < bytes.size) {
        struct bytes part = {bytes.data + taken, MIN(bytes.size - taken, ENCRYPTED_AT_ONCE)};
        struct error err;
        if (tls_encrypt(connection->tls, part, &err) != 0)
            break; /* The peer takes the silence for a failure, and closes the stream. */
        taken += part.size;
    }
    return taken;
}

/* Handshake frames carry no time, so the clock's ceiling never holds them back. */
static int send_handshake(struct peer_connection *connection, struct buffer *out, uint32_t type,
                          struct error *err) {
    frame_end(out, 0, &(struct frame){.type = type});
    bool is_sent = !out->failed && connection_send(connection, buffer_view(out)) == out->size;
    buffer_release(out);
    return is_sent ? 0 : FAIL(err, SQLSTATE_CONNECTION_FAILURE, "it hung up during the handshake");
}

static int send_challenge(struct peer_connection *connection, struct error *err) {
    struct buffer out = {0};
    frame_begin(&out);
    buffer_put(&out, connection->challenge, CHALLENGE_SIZE);
    return send_handshake(connection, &out, MESSAGE_CHALLENGE, err);
}

static int send_hello(struct peer_connection *connection, const uint8_t *answered,
                      struct error *err) {
    struct net *net = connection->net;
    struct hello hello = {.from = net->module,
                          .to = connection->peer->module,
                          .is_from_dialler = connection->is_dialled,
                          .channel = connection->channel,
                          .incarnation = net_incarnation(net, net->module),
                          .session = connection->peer->our_session};
    memcpy(hello.challenge, connection->challenge, CHALLENGE_SIZE);
    struct buffer out = {0};
    frame_begin(&out);
    hello_encode(&out, net->config, &hello, answered);
    connection->has_sent_hello = true;
    return send_handshake(connection, &out, MESSAGE_HELLO, err);
}

static bool is_new_session(const struct peer *peer, const struct hello *hello) {
    return peer->is_up &&
           (hello->incarnation != peer->incarnation || hello->session != peer->their_session);
}

static int receive_hello(struct peer_connection *connection, struct bytes body, struct error *err) {
    struct net *net = connection->net;
    struct hello hello;
    PROPAGATE(hello_decode(body, net->config, connection->challenge, &hello, err));
    struct peer *peer = &net->peers[hello.from];
    if (hello.to != net->module || hello.from == net->module ||
        hello.is_from_dialler == connection->is_dialled ||
        (connection->is_dialled && peer != connection->peer))
        return FAIL(err, SQLSTATE_PROTOCOL_VIOLATION,
                    "it is %s, which has other addresses for the modules",
                    net->config->modules.items[hello.from].name);
    const char *host = net->config->modules.items[hello.from].host;
    if (connection->tls && !tls_peer_is(connection->tls, host))
        return FAIL(err, SQLSTATE_PROTOCOL_VIOLATION, "its certificate is not for %s", host);
    if (is_new_session(peer, &hello)) {
        /* The peer has closed the channels that we still take for open. If we dialled, it has been
         * told our old session, so this connection must go too. */
        if (connection->is_dialled) {
            connection->is_established = true;
            return FAIL(err, SQLSTATE_CONNECTION_FAILURE, "it has started a new session");
        }
        peer_lose(peer, PEER_BROKEN);
    }
    if (!connection->is_dialled) {
        connection->peer = peer;
        connection->channel = hello.channel;
        PROPAGATE(send_hello(connection, hello.challenge, err));
    }
    peer_adopt(peer, connection, hello.incarnation, hello.session);
    return 0;
}

static int receive_frame(struct peer_connection *connection, struct bytes bytes,
                         struct error *err) {
    struct frame frame;
    PROPAGATE(frame_decode(bytes, &frame, err));
    if (connection->is_established) {
        net_dispatch(connection->peer, connection->channel, &frame);
        return 0;
    }
    bool expects_challenge = connection->is_dialled && !connection->has_sent_hello;
    if (expects_challenge && frame.type == MESSAGE_CHALLENGE && frame.body.size == CHALLENGE_SIZE)
        return send_hello(connection, frame.body.data, err);
    if (!expects_challenge && frame.type == MESSAGE_HELLO)
        return receive_hello(connection, frame.body, err);
    return FAIL(err, SQLSTATE_PROTOCOL_VIOLATION, "it skipped the handshake");
}

/* How many bytes are needed to learn more: a header, or the frame that it announces. */
static int measure_frame(const struct peer_connection *connection, struct bytes start, size_t *out,
                         struct error *err) {
    *out = start.size < FRAME_HEADER_SIZE ? FRAME_HEADER_SIZE : frame_size(start.data);
    if (*out > (connection->is_established ? MESSAGE_MAX_SIZE : HANDSHAKE_FRAME_LIMIT))
        return FAIL(err, SQLSTATE_PROTOCOL_VIOLATION, "it announced a frame of %zu bytes", *out);
    return 0;
}

/* Whole frames are handled where they lie. Only one that is split between receives is copied. */
static int receive_frames(struct peer_connection *connection, struct reader *in,
                          struct error *err) {
    struct buffer *partial = &connection->partial;
    for (size_t size; in->left > 0;) {
        struct bytes rest = {in->next, in->left};
        PROPAGATE(
            measure_frame(connection, partial->size ? buffer_view(partial) : rest, &size, err));
        if (partial->size == 0 && size <= in->left) {
            PROPAGATE(receive_frame(connection, (struct bytes){reader_take(in, size), size}, err));
            continue;
        }
        size_t taken = MIN(size - partial->size, in->left);
        buffer_put(partial, reader_take(in, taken), taken);
        PROPAGATE(buffer_check(partial, err));
        if (partial->size < FRAME_HEADER_SIZE || partial->size < frame_size(partial->data))
            continue;
        PROPAGATE(receive_frame(connection, buffer_view(partial), err));
        partial->size = 0;
        if (partial->capacity > KEPT_PARTIAL_CAPACITY)
            buffer_release(partial);
    }
    return 0;
}

/* Replaces the bytes with their plain text, which lasts until the next call for any connection. */
static int decrypt(struct peer_connection *connection, struct bytes *bytes, struct error *err) {
    struct buffer *plain = &connection->net->decrypted;
    bool was_ready = tls_is_ready(connection->tls);
    if (plain->failed)
        buffer_release(plain);
    plain->size = 0;
    int rc = tls_decrypt(connection->tls, *bytes, plain, err);
    *bytes = buffer_view(plain);
    if (!connection->is_established)
        drain(connection);
    if (rc == 0 && !connection->is_dialled && !was_ready && tls_is_ready(connection->tls))
        return send_challenge(connection, err);
    return rc;
}

static int receive(struct peer_connection *connection, struct bytes bytes, struct error *err) {
    if (connection->tls)
        PROPAGATE(decrypt(connection, &bytes, err));
    struct reader in = reader_of(bytes);
    return receive_frames(connection, &in, err);
}

static void on_received(struct stream_handler *handler, struct bytes bytes) {
    struct peer_connection *connection = CONTAINER_OF(handler, struct peer_connection, handler);
    struct error err;
    if (connection->is_established)
        connection->peer->silent_ticks = 0;
    if (receive(connection, bytes, &err) == 0)
        return;
    const struct config *config = connection->net->config;
    log_line(error_is(&err, SQLSTATE_CONNECTION_FAILURE) ? LOG_DEBUG : LOG_WARNING,
             "closing a connection to %s: %s",
             connection->peer ? config->modules.items[connection->peer->module].name : "a stranger",
             err.message);
    connection_fail(connection);
}

static void on_writable(struct stream_handler *handler) {
    struct peer_connection *connection = CONTAINER_OF(handler, struct peer_connection, handler);
    if ((connection->tls && !drain(connection)) || !connection->is_established)
        return;
    connection->peer->outboxes[connection->channel].is_stalled = false;
    peer_mark_dirty(connection->peer);
}

static void on_ended(struct stream_handler *handler) {
    connection_fail(CONTAINER_OF(handler, struct peer_connection, handler));
}

static struct peer_connection *connection_create(struct net *net, enum tls_side side) {
    struct peer_connection *connection = NEW(struct peer_connection);
    connection->net = net;
    connection->tls = net->tls ? tls_start(net->tls, side) : NULL;
    connection->handler = (struct stream_handler){on_received, on_writable, on_ended};
    for (size_t i = 0; i < CHALLENGE_SIZE; i += sizeof(uint64_t))
        store_be64(connection->challenge + i, io_random(net->io));
    list_append(&net->connections, &connection->link);
    return connection;
}

struct stream_handler *connection_accept(struct listener *listener, struct stream *stream) {
    struct peer_connection *connection =
        connection_create(CONTAINER_OF(listener, struct net, listener), TLS_SPEAKS_FIRST);
    connection->stream = stream;
    struct error err;
    if ((connection->tls ? decrypt(connection, &(struct bytes){0}, &err)
                         : send_challenge(connection, &err)) != 0)
        connection->handshake_ticks = SILENT_TICKS_UNTIL_DOWN;
    return &connection->handler;
}

struct peer_connection *connection_dial(struct peer *peer, enum channel channel) {
    struct net *net = peer->net;
    const struct module_config *address = &net->config->modules.items[peer->module];
    struct peer_connection *connection = connection_create(net, TLS_SPEAKS_SECOND);
    connection->peer = peer;
    connection->channel = channel;
    connection->is_dialled = true;
    connection->stream =
        io_connect(net->io, address->host, address->peer_port, &connection->handler);
    return connection;
}

void connection_fail(struct peer_connection *connection) {
    struct peer *peer = connection->peer;
    if (connection->is_established)
        peer_lose(peer, PEER_BROKEN);
    else if (peer && peer->outboxes[connection->channel].connection == connection)
        peer_lose(peer, peer->is_up ? PEER_BROKEN : PEER_DOWN);
    else
        connection_free(connection);
}

void connection_free(struct peer_connection *connection) {
    stream_close(connection->net->io, connection->stream);
    list_remove(&connection->net->connections, &connection->link);
    buffer_release(&connection->partial);
    tls_end(connection->tls);
    free(connection);
}
