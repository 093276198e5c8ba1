/* Cristian's algorithm: ask the source for its time, and add half the round trip. A member asks a
 * few times in a row, and believes the quickest answer. */
#include "coord/clock/algorithm.h"

#define PROBES 3

static void tick(struct clock_sync *sync, struct clock_reading now) {
    sync->sample_count = 0;
    sync->probes_left = PROBES - 1;
    if (clock_is_root(sync))
        clock_steer(sync, clock_own_wall(now));
    else
        clock_send(sync, now, sync->source.member, CLOCK_ASK);
}

static void receive(struct clock_sync *sync, struct clock_reading now, struct clock_peer *peer,
                    const struct clock_message *message) {
    if (message->kind != CLOCK_TELL || !clock_tells_time(sync, peer, message))
        return;
    clock_filter(sync, clock_measure(now, message), message->stratum, PROBES);
    if (sync->probes_left > 0) {
        sync->probes_left--;
        clock_send(sync, now, peer->member, CLOCK_ASK);
    }
}

const struct clock_algorithm cristian_algorithm = {tick, receive};
