/* net/net.h: FIFO channels between modules, logical clocks and the failure detector.
 *
 * Channels open on demand. Messages arrive in order and at most once. If any may have been lost,
 * both channels to that peer are closed and the watchers are told before a later one arrives.
 * All that one turn of the loop sends on a channel leaves in one write.
 *
 * Everything runs on the communication thread, and no callback runs inside net_send. */
#pragma once

#include "base/codec.h"
#include "base/config.h"
#include "base/io.h"
#include "net/message.h"

struct net;

/* Reads the clock's ceiling from the module's first disk, and listens on its peer port. Blocks, so
 * it is called before the loop runs. Borrows io and config. */
MUST_CHECK int net_create(struct io *io, const struct config *config, uint32_t module,
                          struct net **out, struct error *err);
/* Called once the loop has stopped. Accepts NULL. */
void net_destroy(struct net *net);

struct io *net_io(const struct net *net);
const struct config *net_config(const struct net *net);
/* NULL in a system without certificates. Any thread. */
const struct tls_context *net_tls(const struct net *net);
uint32_t net_module(const struct net *net);

typedef void message_handler(void *context, const struct message *message);
void net_handle(struct net *net, uint32_t type, message_handler *handler, void *context);

/* Copies the body. A message to this module itself touches no socket. */
void net_send(struct net *net, uint32_t to, enum channel channel, uint32_t type, struct bytes body);
/* The same without the copy: append the body to the buffer, then call net_end at once. */
struct buffer *net_begin(struct net *net, uint32_t to, enum channel channel, uint32_t type);
void net_end(struct net *net);

/* Back-pressure. A channel has credit while little is queued on it; a stream sends only then.
 * A receiver returns credit by handling a message, so one that keeps what it receives bounds that
 * with acknowledgements of its own. */
bool net_has_credit(const struct net *net, uint32_t to, enum channel channel);

/* Embedded in its owner; {0} is not waiting. */
struct credit_wait {
    void (*ready)(struct credit_wait *wait);
    struct list *list;
    struct link link;
};
/* Calls ready once, when there is credit or the channel has broken. */
void net_await_credit(struct net *net, uint32_t to, enum channel channel, struct credit_wait *wait,
                      void (*ready)(struct credit_wait *wait));
/* Does nothing unless it is waiting. */
void net_cancel_credit_wait(struct credit_wait *wait);

enum peer_event {
    PEER_UP,     /* A handshake succeeded. net_incarnation tells whether the peer has restarted. */
    PEER_BROKEN, /* The channels closed, and messages may be lost. Sending opens new ones. */
    PEER_DOWN,   /* The same, but it refused to connect or fell silent. Repeats at each attempt. */
};

struct peer_watcher {
    void (*changed)(struct peer_watcher *watcher, uint32_t module, enum peer_event event);
    struct link link;
};
/* The watcher is borrowed for as long as the loop runs. */
void net_watch(struct net *net, struct peer_watcher *watcher);

struct config_watcher {
    void (*changed)(struct config_watcher *watcher);
    struct link link;
};
/* The watcher is borrowed for as long as the loop runs. */
void net_watch_config(struct net *net, struct config_watcher *watcher);
/* To be called in the turn in which the configuration gained modules or changed their standing.
 * Removed modules are down from then on. Tells the watchers, in the order in which they came. */
void net_reconfigure(struct net *net);

/* Heartbeats go to the modules of this cluster, and to others only between these two calls, which
 * nest. A frozen peer that is not monitored goes unnoticed; a dead one's sockets close anyway. */
void net_monitor(struct net *net, uint32_t module);
void net_unmonitor(struct net *net, uint32_t module);

/* Whether channels to the module are open. */
bool net_is_up(const struct net *net, uint32_t module);
/* A random number that differs for each start of the module, or 0 if it was never reached. */
uint64_t net_incarnation(const struct net *net, uint32_t module);

/* How many messages this module has sent to others since it started. */
uint64_t net_sent_count(const struct net *net);

/* The Lamport clock. Every message carries it, and it is past that message's time when the handler
 * runs. No time that has left this module is ever given again, even after a crash. */
uint64_t net_clock(const struct net *net);
/* Advances the clock and returns its new time. */
uint64_t net_tick(struct net *net);
/* Moves the clock past time. */
void net_witness(struct net *net, uint64_t time);
/* The vector clock: for each module, the time of the last event of its that was heard directly. */
const uint64_t *net_vector_clock(const struct net *net);
