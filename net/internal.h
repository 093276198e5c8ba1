/* net/internal.h: what the parts of net/net.h share.
 *
 * A connection carries one channel, both ways. If two modules dial each other at once, both
 * connections stay, and each side sends only on the first that it completed. */
#pragma once

#include "base/durable_record.h"
#include "net/frame.h"
#include "net/handshake.h"
#include "net/net.h"
#include "net/tls.h"

#define NET_TICK_US 100000
/* Silence is counted in this module's own ticks, so its own stalls are blamed on no one else. */
#define SILENT_TICKS_UNTIL_DOWN 15

struct peer_connection {
    struct net *net;
    struct stream *stream;
    struct stream_handler handler;
    struct tls *tls;   /* NULL in a system without certificates. */
    struct peer *peer; /* NULL until an accepted connection's hello has come. */
    enum channel channel;
    bool is_dialled, has_sent_hello, is_established;
    uint32_t handshake_ticks;
    uint8_t challenge[CHALLENGE_SIZE];
    struct buffer partial; /* The start of a frame. */
    struct link link;
};

struct outbox {
    struct buffer frames;
    size_t sent;
    struct peer_connection *connection; /* Established, being dialled, or NULL. */
    bool is_stalled;                    /* The stream is full. */
    struct list credit_waits;
    uint64_t cut; /* Of the last marker. */
};

struct peer {
    struct net *net;
    uint32_t module;
    struct outbox outboxes[CHANNEL_COUNT];
    bool is_up, is_dirty;
    uint64_t incarnation, their_session, our_session;
    uint32_t monitors, silent_ticks;
    struct timer dial_pause;
    struct link dirty_link;
};

struct net {
    struct io *io;
    const struct config *config;
    uint32_t module;
    struct tls_context *tls; /* Or NULL. */
    struct buffer decrypted;
    uint32_t waived; /* A bit for each safeguard. */

    uint64_t sent_count;
    uint64_t clock;
    uint64_t *vector_clock;
    struct durable_record ceiling;
    uint64_t cut;
    struct channel_watcher *channel_watcher;

    struct peer *peers; /* Its own entry queues the messages that it sends to itself. */
    struct list connections, watchers, config_watchers, dirty_peers;
    struct listener listener;
    struct timer tick;
    struct task flush, loopback;
    bool is_flush_due, is_loopback_due;
    struct buffer looped; /* The messages to itself that are being handled. */

    struct {
        struct peer *peer;
        struct outbox *outbox;
        size_t start;
        uint32_t type;
    } draft; /* Between net_begin and net_end. */

    struct {
        message_handler *handle;
        void *context;
    } handlers[MESSAGE_TYPE_COUNT];
};

MUST_CHECK int clock_open(struct net *net, struct error *err);
/* Whether all that was stamped so far may leave. If not, net_schedule_flush follows once it may. */
bool clock_is_covered(const struct net *net);

void net_schedule_flush(struct net *net);
void net_dispatch(struct peer *peer, enum channel channel, const struct frame *frame);
/* Has the peer's outboxes looked at when this turn ends. */
void peer_mark_dirty(struct peer *peer);
/* Closes its connections, drops what was queued, and tells the watchers. */
void peer_lose(struct peer *peer, enum peer_event event);
/* Takes a connection whose handshake has succeeded. */
void peer_adopt(struct peer *peer, struct peer_connection *connection, uint64_t incarnation,
                uint64_t session);

struct stream_handler *connection_accept(struct listener *listener, struct stream *stream);
struct peer_connection *connection_dial(struct peer *peer, enum channel channel);
/* As stream_send. */
size_t connection_send(struct peer_connection *connection, struct bytes bytes);
/* Closes it, and loses its peer if messages may have been lost with it. */
void connection_fail(struct peer_connection *connection);
void connection_free(struct peer_connection *connection);

/* Sends the marker that must precede a message on a channel that has not had it. */
void marker_precede(struct net *net, uint32_t to, enum channel channel);
/* Sees each message that arrives, before the clocks and its handler do. */
void marker_inspect(struct net *net, const struct message *message, uint64_t sent_time);

void detector_start(struct net *net);
