/* The Berkeley algorithm: no clock is taken to be right. A master polls the others, averages the
 * clocks that roughly agree, and tells each how to adjust. Here every member is the master of its
 * followers, and reports its subtree's average when it is polled; the root's is the system's time.
 */
#include <stdlib.h>

#include "coord/clock/algorithm.h"

/* A clock this far from most others is faulty, and left out. */
#define TOLERANCE_US 100000
#define PERIODS_TO_AWAIT_REPORTS (2 * PERIODS_BETWEEN_ASKS)

/* The clocks that agree with this one. Its member is unused. */
static struct clock_peer average_around(const struct clock_sync *sync, struct clock_reading now,
                                        int64_t centre_us) {
    int64_t own_us = clock_own_wall(now).offset_us - centre_us;
    uint32_t weight = llabs(own_us) <= TOLERANCE_US;
    int64_t sum_us = weight * own_us, error_us = 0;
    ARRAY_FOR_EACH (follower, &sync->followers) {
        int64_t distance_us = follower->average.offset_us - centre_us;
        if (follower->weight == 0 || llabs(distance_us) > TOLERANCE_US)
            continue;
        weight += follower->weight;
        sum_us += follower->weight * distance_us;
        error_us = MAX(error_us, clock_error_at(&follower->average, now.monotonic_us));
    }
    return (struct clock_peer){
        .average = {centre_us + sum_us / MAX(weight, 1), error_us, now.monotonic_us},
        .weight = weight};
}

static struct clock_peer average_of_subtree(const struct clock_sync *sync,
                                            struct clock_reading now) {
    struct clock_peer best = average_around(sync, now, clock_own_wall(now).offset_us);
    ARRAY_FOR_EACH (follower, &sync->followers) {
        struct clock_peer rival = average_around(sync, now, follower->average.offset_us);
        if (rival.weight > best.weight)
            best = rival;
    }
    return best;
}

/* A root that has just started waits for reports, or its own clock alone would set the time. */
static void take_average(struct clock_sync *sync, struct clock_reading now) {
    struct clock_peer all = average_of_subtree(sync, now);
    /* The average shifts whenever a clock comes or goes. A jump would break the followers' bounds.
     */
    all.average.error_us += TOLERANCE_US;
    if (sync->stratum > 0 || all.weight > sync->member_count / 2 ||
        sync->periods >= PERIODS_TO_AWAIT_REPORTS)
        clock_steer(sync, all.average);
}

static void tick(struct clock_sync *sync, struct clock_reading now) {
    ARRAY_FOR_EACH (follower, &sync->followers) {
        if (follower->silent_periods > 2)
            follower->weight = 0;
        clock_send(sync, now, follower->member, CLOCK_POLL);
    }
    if (clock_is_root(sync))
        take_average(sync, now);
    else if (sync->sample_count == 0 || sync->source.silent_periods > 1)
        clock_send(sync, now, sync->source.member, CLOCK_ASK);
}

static void report(struct clock_sync *sync, struct clock_reading now,
                   const struct clock_message *poll) {
    struct clock_peer subtree = average_of_subtree(sync, now);
    struct clock_message *answer = clock_answer(sync, now, sync->source.member, CLOCK_REPORT, poll);
    answer->offset_us = subtree.average.offset_us;
    answer->error_us = subtree.average.error_us;
    answer->weight = subtree.weight;
}

/* An adjustment does not depend on how long it travels, as a time would. */
static void adjust(struct clock_sync *sync, struct clock_reading now, struct clock_peer *follower,
                   const struct clock_message *answer) {
    follower->average = clock_measure(now, answer);
    follower->weight = answer->weight;
    struct clock_message *adjustment =
        clock_answer(sync, now, follower->member, CLOCK_ADJUST, answer);
    adjustment->offset_us -= follower->average.offset_us - answer->offset_us;
    adjustment->error_us += follower->average.error_us - answer->error_us;
}

static void receive(struct clock_sync *sync, struct clock_reading now, struct clock_peer *peer,
                    const struct clock_message *message) {
    if (message->kind == CLOCK_POLL && peer == &sync->source)
        report(sync, now, message);
    else if (message->kind == CLOCK_REPORT && peer != &sync->source)
        adjust(sync, now, peer, message);
    else if (message->kind == CLOCK_ADJUST && clock_tells_time(sync, peer, message))
        clock_filter(
            sync,
            (struct clock_estimate){message->offset_us, message->error_us, message->origin_us},
            message->stratum, 1);
    else if (message->kind == CLOCK_TELL && clock_tells_time(sync, peer, message) &&
             sync->stratum == 0)
        clock_filter(sync, clock_measure(now, message), message->stratum, 1);
}

const struct clock_algorithm berkeley_algorithm = {tick, receive};
