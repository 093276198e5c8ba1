#include "engine/run/stealing.h"

#include <stdlib.h>

#define FIRST_PATIENCE_US 100
#define LONGEST_PATIENCE_US 20000

/* More is a pause, which says nothing of the next steal. */
#define LONGEST_DELAY_US 25000

enum answer { ANSWER_GIVEN, ANSWER_LATER, ANSWER_LAST, ANSWER_COUNT };

static void ask(struct thief *thief);

static void ask_again(struct timer *timer) {
    ask(CONTAINER_OF(timer, struct thief, timer));
}

static void next_victim(struct thief *thief) {
    thief->victim = (thief->victim + 1) % thief->modules->count;
}

static uint64_t now_of(const struct thief *thief) {
    return io_now_us(net_io(rpc_net(thief->rpc)));
}

/* It rises at once and falls slowly, since a module that waits for its core is quick by turns. */
static void note_delay(const struct thief *thief) {
    uint64_t earlier = *thief->delay_us, latest = now_of(thief) - thief->asked_us;
    *thief->delay_us = MIN(MAX(latest, earlier - earlier / 16), LONGEST_DELAY_US);
}

static void answered(struct rpc_call *call, const struct error *failure, struct bytes reply) {
    struct thief *thief = CONTAINER_OF(call, struct thief, call);
    struct task_ranges loot = {0};
    struct reader in = reader_of(reply);
    struct error malformed;
    enum answer answer = reader_below(&in, ANSWER_COUNT);
    task_ranges_decode(&in, thief->task_count, &loot);
    if (!failure && !reader_done(&in)) {
        error_set(&malformed, SQLSTATE_PROTOCOL_VIOLATION, "malformed answer to a steal request");
        failure = &malformed;
    }

    note_delay(thief);
    bool has_other_victims = thief->modules->count > 2;
    thief->may_ask_again |= answer == ANSWER_GIVEN || (loot.count > 0 && has_other_victims);
    if (failure || loot.count > 0) {
        thief->done(thief, &loot, failure);
    } else if (answer == ANSWER_LATER) {
        thief->empty_count = 0;
        thief->patience_us =
            MIN(MAX(thief->patience_us * 2, FIRST_PATIENCE_US), LONGEST_PATIENCE_US);
        next_victim(thief);
        io_timer_start(net_io(rpc_net(thief->rpc)), &thief->timer, thief->patience_us, ask_again);
    } else if (++thief->empty_count < thief->modules->count - 1) {
        next_victim(thief);
        ask(thief);
    } else {
        thief->done(thief, &loot, NULL);
    }
    free(loot.items);
}

static void ask(struct thief *thief) {
    if (thief->modules->items[thief->victim] == net_module(rpc_net(thief->rpc)))
        next_victim(thief);
    struct buffer request = {0};
    attempt_encode(&request, thief->attempt);
    buffer_varint(&request, thief->stage);
    buffer_varint(&request, thief->pace.done_rows);
    buffer_varint(&request, thief->pace.left_rows);
    buffer_varint(&request, thief->pace.delay_us);
    thief->asked_us = now_of(thief);
    /* On the control channel, a request at the very start would overtake the plan. */
    struct rpc_options options = {.channel =
                                      thief->pace.done_rows == 0 ? CHANNEL_BULK : CHANNEL_CONTROL,
                                  .to = thief->modules->items[thief->victim],
                                  .type = MESSAGE_QUERY_STEAL,
                                  .semantics = RPC_AT_MOST_ONCE};
    rpc_start(thief->rpc, &thief->call, &options, buffer_view(&request), answered);
    buffer_release(&request);
}

void thief_search(struct thief *thief, const struct task_queue *own) {
    ASSERT(thief->modules->count > 1);
    thief->empty_count = 0;
    thief->may_ask_again = false;
    thief->pace = (struct thief_pace){own->done_rows, own->rows, *thief->delay_us};
    ask(thief);
}

void thief_stop(struct thief *thief) {
    rpc_cancel(&thief->call);
    if (thief->rpc)
        io_timer_stop(net_io(rpc_net(thief->rpc)), &thief->timer);
}

struct steal_request steal_request_decode(struct reader *in) {
    struct steal_request request = {.attempt = attempt_decode(in)};
    request.stage = reader_below(in, UINT32_MAX);
    request.pace.done_rows = reader_varint(in);
    request.pace.left_rows = reader_varint(in);
    request.pace.delay_us = reader_varint(in);
    return request;
}

static void reply(struct rpc_request *request, enum answer answer,
                  const struct task_ranges *given) {
    struct buffer out = {0};
    buffer_varint(&out, answer);
    task_ranges_encode(&out, given);
    rpc_reply(request, buffer_view(&out));
    buffer_release(&out);
}

void steal_answer(struct rpc_request *request, const struct steal_request *steal,
                  struct task_queue *queue, uint64_t now_us) {
    struct task_ranges given = {0};
    bool may_ask_again = queue && task_queue_give(queue, &steal->pace, now_us, &given);
    reply(request, may_ask_again ? ANSWER_GIVEN : ANSWER_LAST, &given);
    free(given.items);
}

void steal_answer_later(struct rpc_request *request) {
    reply(request, ANSWER_LATER, &(struct task_ranges){0});
}
