/*   MESSAGE_MARKER: the cut's number */
#include "net/marker.h"

#include "net/internal.h"
#include "net/safeguard.h"

void net_watch_channels(struct net *net, struct channel_watcher *watcher) {
    net->channel_watcher = watcher;
}

uint64_t net_cut(const struct net *net) {
    return net->cut;
}

void net_pass_cut(struct net *net, uint64_t cut) {
    net->cut = MAX(net->cut, cut);
}

static void send_marker(struct net *net, uint32_t to, enum channel channel) {
    net->peers[to].outboxes[channel].cut = net->cut;
    buffer_varint(net_begin(net, to, channel, MESSAGE_MARKER), net->cut);
    net_end(net);
}

void net_send_markers(struct net *net, uint32_t to) {
    for (enum channel channel = 0; channel < CHANNEL_COUNT; channel++)
        send_marker(net, to, channel);
}

void marker_precede(struct net *net, uint32_t to, enum channel channel) {
    if (net_upholds(net, SAFEGUARD_CUT_NUMBER))
        send_marker(net, to, channel);
}

void marker_inspect(struct net *net, const struct message *message, uint64_t sent_time) {
    struct channel_watcher *watcher = message->from != net->module ? net->channel_watcher : NULL;
    if (message->type == MESSAGE_MARKER) {
        struct reader in = reader_of(message->body);
        uint64_t cut = reader_varint(&in);
        if (watcher)
            watcher->marked(watcher, message->from, message->channel, cut);
        net_pass_cut(net, cut);
    } else if (watcher) {
        watcher->arrived(watcher, message, sent_time);
    }
}
