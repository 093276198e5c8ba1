/* coord/clock/algorithm.h: what a way to synchronise clocks provides, and what it may use. */
#pragma once

#include "coord/clock_sync.h"

/* A follower that needs no answers still asks this often, to remain one. */
#define PERIODS_BETWEEN_ASKS 4

struct clock_algorithm {
    void (*tick)(struct clock_sync *sync, struct clock_reading now);
    /* peer is the source or a follower. CLOCK_ASK never comes here. */
    void (*receive)(struct clock_sync *sync, struct clock_reading now, struct clock_peer *peer,
                    const struct clock_message *message);
};

extern const struct clock_algorithm berkeley_algorithm, cristian_algorithm, ntp_multicast_algorithm,
    ntp_call_algorithm, ntp_symmetric_algorithm;

static inline bool clock_is_root(const struct clock_sync *sync) {
    return sync->source.member == CLOCK_NO_SOURCE;
}

/* Whether the message carries the source's idea of the system's time. */
static inline bool clock_tells_time(const struct clock_sync *sync, const struct clock_peer *peer,
                                    const struct clock_message *message) {
    return peer == &sync->source && message->stratum > 0;
}

/* Sends this member's time and stratum. The result may be changed until the next is sent. */
struct clock_message *clock_send(struct clock_sync *sync, struct clock_reading now, uint32_t to,
                                 enum clock_message_kind kind);
/* The same, as the answer to a message that has just come. */
struct clock_message *clock_answer(struct clock_sync *sync, struct clock_reading now, uint32_t to,
                                   enum clock_message_kind kind,
                                   const struct clock_message *question);
/* Asks the source, if it is time to remind it of this follower or it has been silent. */
void clock_stay_follower(struct clock_sync *sync, struct clock_reading now);

/* What an answer that has just come shows of its sender's time, whatever the two delays were. */
struct clock_estimate clock_measure(struct clock_reading now, const struct clock_message *answer);
/* Takes the best of this sample and those before it, of which it considers depth at most. */
void clock_filter(struct clock_sync *sync, struct clock_estimate sample, uint32_t source_stratum,
                  uint32_t depth);
/* The root: moves the system's time to the target; gently if that is within the target's error. */
void clock_steer(struct clock_sync *sync, struct clock_estimate target);
struct clock_estimate clock_own_wall(struct clock_reading now);
