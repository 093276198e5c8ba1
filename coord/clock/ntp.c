/* NTP's three modes. Each measures with four timestamps, and of the last eight samples believes the
 * one whose error is least by now. */
#include "coord/clock/algorithm.h"

/* Procedure call: a question and its answer in each period. */

static void tick_call(struct clock_sync *sync, struct clock_reading now) {
    if (clock_is_root(sync))
        clock_steer(sync, clock_own_wall(now));
    else
        clock_send(sync, now, sync->source.member, CLOCK_ASK);
}

static void receive_call(struct clock_sync *sync, struct clock_reading now, struct clock_peer *peer,
                         const struct clock_message *message) {
    if (message->kind == CLOCK_TELL && clock_tells_time(sync, peer, message))
        clock_filter(sync, clock_measure(now, message), message->stratum, CLOCK_FILTER_SIZE);
}

const struct clock_algorithm ntp_call_algorithm = {tick_call, receive_call};

/* Symmetric: both keep the association, and each sends once in a period. A message answers the last
 * that came the other way, however long ago, so every one completes a measurement. */

static void send_exchange(struct clock_sync *sync, struct clock_reading now,
                          const struct clock_peer *peer) {
    struct clock_message *message = clock_send(sync, now, peer->member, CLOCK_EXCHANGE);
    message->origin_us = peer->their_sent_us;
    message->received_us = peer->received_us;
}

static void tick_symmetric(struct clock_sync *sync, struct clock_reading now) {
    if (clock_is_root(sync))
        clock_steer(sync, clock_own_wall(now));
    else if (sync->source.received_us == 0 || sync->source.silent_periods > 2)
        clock_send(sync, now, sync->source.member, CLOCK_ASK);
    else
        send_exchange(sync, now, &sync->source);
    ARRAY_FOR_EACH (follower, &sync->followers)
        send_exchange(sync, now, follower);
}

static void receive_symmetric(struct clock_sync *sync, struct clock_reading now,
                              struct clock_peer *peer, const struct clock_message *message) {
    peer->their_sent_us = message->sent_us;
    peer->received_us = now.monotonic_us;
    /* An origin from before this member started may be of another monotonic clock. */
    if (clock_tells_time(sync, peer, message) && message->origin_us >= sync->started_us &&
        message->origin_us <= now.monotonic_us && message->received_us != 0 &&
        message->received_us <= message->sent_us)
        clock_filter(sync, clock_measure(now, message), message->stratum, CLOCK_FILTER_SIZE);
}

const struct clock_algorithm ntp_symmetric_algorithm = {tick_symmetric, receive_symmetric};

/* Multicast: the source sends its time to all its followers, who add the delay that they expect.
 * One way alone bounds the offset only from below, so every few periods a call calibrates it. */

static void tick_multicast(struct clock_sync *sync, struct clock_reading now) {
    if (clock_is_root(sync))
        clock_steer(sync, clock_own_wall(now));
    clock_stay_follower(sync, now);
    ARRAY_FOR_EACH (follower, &sync->followers)
        clock_send(sync, now, follower->member, CLOCK_BROADCAST);
}

static void hear_broadcast(struct clock_sync *sync, struct clock_reading now,
                           const struct clock_message *message) {
    const struct clock_estimate *known = &sync->filter[sync->sample_count - 1];
    int64_t error_us = clock_error_at(known, now.monotonic_us);
    int64_t undelayed_us = message->offset_us + message->sent_us - now.monotonic_us;
    int64_t least_us = MAX(known->offset_us - error_us, undelayed_us - message->error_us);
    int64_t most_us = known->offset_us + error_us, offset_us = undelayed_us + sync->delay_us;
    if (offset_us < least_us || offset_us > most_us) /* It was slow, or the time has jumped. */
        clock_send(sync, now, sync->source.member, CLOCK_ASK);
    else
        sync->estimate = (struct clock_estimate){
            offset_us, MAX(offset_us - least_us, most_us - offset_us), now.monotonic_us};
}

static void receive_multicast(struct clock_sync *sync, struct clock_reading now,
                              struct clock_peer *peer, const struct clock_message *message) {
    if (!clock_tells_time(sync, peer, message))
        return;
    if (message->kind == CLOCK_TELL) {
        clock_filter(sync, clock_measure(now, message), message->stratum, 1);
        sync->delay_us = (now.monotonic_us - message->origin_us) / 2;
    } else if (message->kind == CLOCK_BROADCAST && sync->sample_count > 0) {
        hear_broadcast(sync, now, message);
    }
}

const struct clock_algorithm ntp_multicast_algorithm = {tick_multicast, receive_multicast};
