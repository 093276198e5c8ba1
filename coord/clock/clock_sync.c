/* What the algorithms share: the tree, and the arithmetic of estimates. */
#include <stdlib.h>

#include "coord/clock/algorithm.h"

#define SILENT_PERIODS_UNTIL_NEXT_SOURCE 3
#define SILENT_PERIODS_UNTIL_NO_FOLLOWER (3 * PERIODS_BETWEEN_ASKS)
/* How far the root moves its time in a period, unless it jumps. Every bound allows for it. */
#define SLEW_US 100
#define JUMP_US 1000
#define ERROR_GROWTH_PPM (2 * CLOCK_MAX_DRIFT_PPM + SLEW_US)
/* Far beyond any real time, and far from overflow. */
#define LARGEST_US (INT64_MAX / 64)

static const struct clock_algorithm *const algorithms[CLOCK_METHOD_COUNT] = {
    [CLOCK_BERKELEY] = &berkeley_algorithm,           [CLOCK_CRISTIAN] = &cristian_algorithm,
    [CLOCK_NTP_MULTICAST] = &ntp_multicast_algorithm, [CLOCK_NTP_CALL] = &ntp_call_algorithm,
    [CLOCK_NTP_SYMMETRIC] = &ntp_symmetric_algorithm,
};

void clock_message_encode(struct buffer *out, const struct clock_message *message) {
    buffer_varint(out, message->kind);
    buffer_varint(out, message->stratum);
    buffer_varint(out, message->weight);
    buffer_varint(out, (uint64_t)message->origin_us);
    buffer_varint(out, (uint64_t)message->received_us);
    buffer_varint(out, (uint64_t)message->sent_us);
    buffer_varint(out, (uint64_t)message->offset_us);
    buffer_varint(out, (uint64_t)message->error_us);
}

static int64_t read_time(struct reader *in) {
    int64_t time_us = (int64_t)reader_varint(in);
    in->failed |= time_us < -LARGEST_US || time_us > LARGEST_US;
    return time_us;
}

struct clock_message clock_message_decode(struct reader *in) {
    struct clock_message message = {.kind = reader_below(in, CLOCK_MESSAGE_KIND_COUNT)};
    message.stratum = reader_below(in, UINT16_MAX);
    message.weight = reader_below(in, UINT16_MAX);
    message.origin_us = read_time(in);
    message.received_us = read_time(in);
    message.sent_us = read_time(in);
    message.offset_us = read_time(in);
    message.error_us = read_time(in);
    return message;
}

/* Estimates */

static int64_t growth_in(int64_t duration_us) {
    return duration_us / (1000000 / ERROR_GROWTH_PPM) + 1;
}

int64_t clock_error_at(const struct clock_estimate *estimate, int64_t monotonic_us) {
    return estimate->error_us + growth_in(monotonic_us - estimate->at_us);
}

/* The question arrived after it left, and so did the answer: the offset lies between the two. */
struct clock_estimate clock_measure(struct clock_reading now, const struct clock_message *answer) {
    int64_t most = answer->received_us - answer->origin_us;
    int64_t least = answer->sent_us - now.monotonic_us;
    return (struct clock_estimate){.offset_us = answer->offset_us + (most + least) / 2,
                                   .error_us =
                                       answer->error_us + llabs(most - least) / 2 +
                                       growth_in(llabs(now.monotonic_us - answer->origin_us)),
                                   .at_us = now.monotonic_us};
}

void clock_filter(struct clock_sync *sync, struct clock_estimate sample, uint32_t source_stratum,
                  uint32_t depth) {
    uint32_t kept = 0;
    for (uint32_t i = sync->sample_count - MIN(sync->sample_count, depth - 1);
         i < sync->sample_count; i++) {
        const struct clock_estimate *earlier = &sync->filter[i];
        /* Two that contradict each other show that the source's time has jumped. */
        if (llabs(earlier->offset_us - sample.offset_us) <=
            clock_error_at(earlier, sample.at_us) + sample.error_us)
            sync->filter[kept++] = *earlier;
    }
    sync->filter[kept] = sync->estimate = sample;
    sync->sample_count = kept + 1;
    sync->stratum = source_stratum + 1;
    for (uint32_t i = 0; i < kept; i++)
        if (clock_error_at(&sync->filter[i], sample.at_us) <
            clock_error_at(&sync->estimate, sample.at_us))
            sync->estimate = sync->filter[i];
}

void clock_steer(struct clock_sync *sync, struct clock_estimate target) {
    int64_t step_us = target.offset_us - sync->estimate.offset_us;
    if (sync->stratum > 0 && llabs(step_us) <= target.error_us + JUMP_US)
        step_us = MAX(-SLEW_US, MIN(step_us, SLEW_US));
    sync->estimate =
        (struct clock_estimate){sync->estimate.offset_us + step_us, SLEW_US, target.at_us};
    sync->stratum = 1;
}

struct clock_estimate clock_own_wall(struct clock_reading now) {
    return (struct clock_estimate){now.wall_us - now.monotonic_us, 0, now.monotonic_us};
}

/* Messages */

struct clock_message *clock_send(struct clock_sync *sync, struct clock_reading now, uint32_t to,
                                 enum clock_message_kind kind) {
    struct clock_message message = {
        .kind = kind,
        .stratum = sync->stratum,
        .sent_us = now.monotonic_us,
        .offset_us = sync->estimate.offset_us,
        .error_us =
            clock_is_root(sync) ? SLEW_US : clock_error_at(&sync->estimate, now.monotonic_us)};
    ARRAY_PUSH(NULL, &sync->sends, {to, message});
    return &sync->sends.items[sync->sends.count - 1].message;
}

struct clock_message *clock_answer(struct clock_sync *sync, struct clock_reading now, uint32_t to,
                                   enum clock_message_kind kind,
                                   const struct clock_message *question) {
    struct clock_message *answer = clock_send(sync, now, to, kind);
    answer->origin_us = question->sent_us;
    answer->received_us = now.monotonic_us;
    return answer;
}

void clock_stay_follower(struct clock_sync *sync, struct clock_reading now) {
    if (!clock_is_root(sync) && (sync->periods % PERIODS_BETWEEN_ASKS == 0 ||
                                 sync->source.silent_periods > 1 || sync->sample_count == 0))
        clock_send(sync, now, sync->source.member, CLOCK_ASK);
}

/* The tree */

static void list_candidates(struct clock_sync *sync, const struct id_list *members) {
    int own = id_list_find(members, sync->self);
    sync->candidates.count = 0;
    for (int position = own; position > 0;) {
        position = (position - 1) / 2;
        ARRAY_PUSH(NULL, &sync->candidates, members->items[position]);
    }
    struct id_list ancestors = {.count = sync->candidates.count};
    for (int position = 0; position < own; position++) {
        ancestors.items = sync->candidates.items;
        if (id_list_find(&ancestors, members->items[position]) < 0)
            ARRAY_PUSH(NULL, &sync->candidates, members->items[position]);
    }
}

/* The root has a rank too, after every candidate. */
static uint32_t rank_of(const struct clock_sync *sync, uint32_t member) {
    int position = id_list_find(&sync->candidates, member);
    return position >= 0 ? (uint32_t)position : sync->candidates.count;
}

static void choose_source(struct clock_sync *sync, uint32_t rank) {
    sync->source = (struct clock_peer){
        .member = rank < sync->candidates.count ? sync->candidates.items[rank] : CLOCK_NO_SOURCE};
    sync->sample_count = 0;
}

static void review_source(struct clock_sync *sync, struct clock_reading now) {
    uint32_t rank = rank_of(sync, sync->source.member);
    if (sync->periods == 0 || (!clock_is_root(sync) && rank == sync->candidates.count))
        choose_source(sync, 0);
    else if (!clock_is_root(sync) &&
             ++sync->source.silent_periods > SILENT_PERIODS_UNTIL_NEXT_SOURCE)
        choose_source(sync, rank + 1);
    for (uint32_t better = 0; better < rank_of(sync, sync->source.member); better++)
        if (sync->periods % PERIODS_BETWEEN_ASKS == 0)
            clock_send(sync, now, sync->candidates.items[better], CLOCK_ASK);
}

static void review_followers(struct clock_sync *sync) {
    uint32_t kept = 0;
    ARRAY_FOR_EACH (follower, &sync->followers)
        if (++follower->silent_periods <= SILENT_PERIODS_UNTIL_NO_FOLLOWER)
            sync->followers.items[kept++] = *follower;
    sync->followers.count = kept;
}

static struct clock_peer *find_peer(struct clock_sync *sync, uint32_t member) {
    ARRAY_FOR_EACH (follower, &sync->followers)
        if (follower->member == member)
            return follower;
    return member == sync->source.member ? &sync->source : NULL;
}

void clock_sync_init(struct clock_sync *sync, enum clock_method method, uint32_t self,
                     struct clock_reading now) {
    *sync = (struct clock_sync){.method = method,
                                .self = self,
                                .started_us = now.monotonic_us,
                                .source.member = CLOCK_NO_SOURCE};
}

void clock_sync_destroy(struct clock_sync *sync) {
    free(sync->sends.items);
    free(sync->candidates.items);
    free(sync->followers.items);
}

void clock_sync_tick(struct clock_sync *sync, struct clock_reading now,
                     const struct id_list *members) {
    sync->sends.count = 0;
    sync->member_count = members->count;
    list_candidates(sync, members);
    review_source(sync, now);
    review_followers(sync);
    algorithms[sync->method]->tick(sync, now);
    sync->periods++;
}

void clock_sync_receive(struct clock_sync *sync, struct clock_reading now, uint32_t from,
                        const struct clock_message *message) {
    sync->sends.count = 0;
    if (message->kind == CLOCK_ASK) {
        if (!find_peer(sync, from))
            ARRAY_PUSH(NULL, &sync->followers, {.member = from});
        find_peer(sync, from)->silent_periods = 0;
        clock_answer(sync, now, from, CLOCK_TELL, message);
        return;
    }
    if (message->kind == CLOCK_TELL && rank_of(sync, from) < rank_of(sync, sync->source.member))
        choose_source(sync, rank_of(sync, from));
    struct clock_peer *peer = find_peer(sync, from);
    if (!peer)
        return;
    peer->silent_periods = 0;
    algorithms[sync->method]->receive(sync, now, peer, message);
}
