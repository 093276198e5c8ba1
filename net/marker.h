/* net/marker.h: what a checkpoint needs of the channels.
 *
 * A module is past some cut, which has a number. On every channel, old or new, a marker with that
 * number precedes the module's next message. So whoever gets a message from past a cut, through
 * however many modules, has had the chance to record first. */
#pragma once

#include "net/net.h"

/* Both see only what comes from other modules, and before the clocks do. */
struct channel_watcher {
    /* If the cut is new, the module passes it afterwards at the latest. */
    void (*marked)(struct channel_watcher *watcher, uint32_t from, enum channel channel,
                   uint64_t cut);
    /* sent_time is the sender's entry of its vector clock. */
    void (*arrived)(struct channel_watcher *watcher, const struct message *message,
                    uint64_t sent_time);
};

/* There is one at most, which is borrowed until NULL is given. */
void net_watch_channels(struct net *net, struct channel_watcher *watcher);

/* The highest cut that this module has passed since it started, or 0. */
uint64_t net_cut(const struct net *net);
void net_pass_cut(struct net *net, uint64_t cut);
/* Sends the marker on both channels now, without waiting for a message to precede. */
void net_send_markers(struct net *net, uint32_t to);
