/* coord/clock_sync.h: five ways for members to agree on the time.
 *
 * Members form a binary tree, so that none talks to more than three. The root defines the system's
 * time, and each other member takes it from a source: its parent, or while that is silent an
 * ancestor, or else any member before it. One that hears none of those is the root.
 *
 * A member keeps the system's time as an offset from its monotonic clock, so jumps of its own wall
 * clock do not disturb it, with a bound on the error that holds for any delays. The bound fails
 * only for the few periods after the root's time has jumped, or another member has become the root.
 *
 * This is one member's pure state machine. Messages may be lost. */
#pragma once

#include "base/array.h"
#include "base/settings.h"

#define CLOCK_PERIOD_US 1000000
/* No clock is assumed to gain or lose more than this many microseconds in a second. */
#define CLOCK_MAX_DRIFT_PPM 200
#define CLOCK_NO_SOURCE UINT32_MAX
#define CLOCK_FILTER_SIZE 8

/* The member's own clocks, at a step. */
struct clock_reading {
    int64_t monotonic_us, wall_us;
};

enum clock_message_kind {
    CLOCK_ASK,       /* To a source. It also makes the sender a follower for some periods. */
    CLOCK_TELL,      /* The answer. */
    CLOCK_BROADCAST, /* NTP multicast: the time, unasked. */
    CLOCK_EXCHANGE,  /* NTP symmetric: both sides send this, each at its own pace. */
    CLOCK_POLL,      /* Berkeley: what do the clocks of your subtree say? */
    CLOCK_REPORT,    /* Berkeley: their average. */
    CLOCK_ADJUST,    /* Berkeley: your offset. */
    CLOCK_MESSAGE_KIND_COUNT,
};

/* Origin, received and sent are monotonic times: the first the receiver's own, from the message
 * that this answers, and the others the sender's. The sender's offset makes system times of them.
 */
struct clock_message {
    enum clock_message_kind kind;
    uint32_t stratum, weight;
    int64_t origin_us, received_us, sent_us;
    int64_t offset_us, error_us;
};

void clock_message_encode(struct buffer *out, const struct clock_message *message);
struct clock_message clock_message_decode(struct reader *in);

/* Some time, as an offset from this member's monotonic clock. */
struct clock_estimate {
    int64_t offset_us, error_us;
    int64_t at_us; /* The error grows from then on. */
};

int64_t clock_error_at(const struct clock_estimate *estimate, int64_t monotonic_us);

struct clock_peer {
    uint32_t member;
    uint32_t silent_periods;
    int64_t their_sent_us, received_us; /* NTP symmetric: of its last message. */
    struct clock_estimate average;      /* Berkeley: of the wall clocks of its subtree, */
    uint32_t weight;                    /* which are this many. */
};

/* The host reads the first group of fields. */
struct clock_sync {
    uint32_t
        stratum; /* 1 at the root, one more with each step from it, or 0 before any estimate. */
    struct clock_estimate estimate;
    struct clock_peer source; /* Its member is CLOCK_NO_SOURCE at the root. */
    ARRAY(struct clock_send {
        uint32_t to;
        struct clock_message message;
    })
    sends; /* What the last step asks for. */

    enum clock_method method;
    uint32_t self, member_count;
    int64_t started_us;
    uint64_t periods;
    struct id_list candidates; /* For the source, best first. */
    ARRAY(struct clock_peer) followers;
    struct clock_estimate filter[CLOCK_FILTER_SIZE]; /* The latest samples from the source. */
    uint32_t sample_count;
    int64_t delay_us;     /* NTP multicast: what a broadcast is taken to have been delayed by. */
    uint32_t probes_left; /* Cristian: in this period. */
};

void clock_sync_init(struct clock_sync *sync, enum clock_method method, uint32_t self,
                     struct clock_reading now);
void clock_sync_destroy(struct clock_sync *sync);

/* Once in each period. The members are in the same order everywhere, and may change. */
void clock_sync_tick(struct clock_sync *sync, struct clock_reading now,
                     const struct id_list *members);
void clock_sync_receive(struct clock_sync *sync, struct clock_reading now, uint32_t from,
                        const struct clock_message *message);
