/* The failure detector. Any bytes from a peer show that it lives; a quiet one is pinged. */
#include "net/internal.h"

#define SILENT_TICKS_UNTIL_PING 3

static bool is_monitored(const struct peer *peer) {
    const struct config *config = peer->net->config;
    bool is_neighbour = config->modules.items[peer->module].cluster ==
                            config->modules.items[peer->net->module].cluster &&
                        config_has_module(config, peer->module);
    return is_neighbour || peer->monitors > 0 || peer->outboxes[CHANNEL_CONTROL].is_stalled ||
           peer->outboxes[CHANNEL_BULK].is_stalled;
}

static void ping(struct peer *peer) {
    if (peer->outboxes[CHANNEL_CONTROL].frames.size == 0)
        net_send(peer->net, peer->module, CHANNEL_CONTROL, MESSAGE_PING, (struct bytes){0});
}

static void check_peer(struct peer *peer) {
    if (!is_monitored(peer))
        peer->silent_ticks = 0;
    else if (peer->is_up && ++peer->silent_ticks >= SILENT_TICKS_UNTIL_DOWN)
        peer_lose(peer, PEER_DOWN);
    else if (!peer->is_up || peer->silent_ticks >= SILENT_TICKS_UNTIL_PING)
        ping(peer);
}

static struct peer_connection *overdue_handshake(struct net *net) {
    LIST_FOR_EACH (connection, &net->connections, struct peer_connection, link)
        if (!connection->is_established && connection->handshake_ticks >= SILENT_TICKS_UNTIL_DOWN)
            return connection;
    return NULL;
}

static void tick(struct timer *timer) {
    struct net *net = CONTAINER_OF(timer, struct net, tick);
    io_timer_start(net->io, timer, NET_TICK_US, tick);
    LIST_FOR_EACH (connection, &net->connections, struct peer_connection, link)
        connection->handshake_ticks += !connection->is_established;
    for (struct peer_connection *connection; (connection = overdue_handshake(net));)
        connection_fail(connection);
    for (uint32_t module = 0; module < net->config->modules.count; module++)
        if (module != net->module)
            check_peer(&net->peers[module]);
}

static void answer_ping(void *net, const struct message *message) {
    net_send(net, message->from, CHANNEL_CONTROL, MESSAGE_PONG, (struct bytes){0});
}

void detector_start(struct net *net) {
    net_handle(net, MESSAGE_PING, answer_ping, net);
    io_timer_start(net->io, &net->tick, 0, tick);
}

void net_monitor(struct net *net, uint32_t module) {
    net->peers[module].monitors++;
}

void net_unmonitor(struct net *net, uint32_t module) {
    ASSERT(net->peers[module].monitors > 0);
    net->peers[module].monitors--;
}
