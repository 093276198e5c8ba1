/* Channels, clocks and RPC in the simulator. */
#include <stdlib.h>

#include "net/rpc.h"
#include "net/safeguard.h"
#include "tests/sim/sim.h"
#include "tests/support/unit.h"

#define SECOND_US 1000000
#define SEEDS 20
#define CALL_COUNT 200

enum { MESSAGE_NUMBER = MESSAGE_FIRST_SERVER, CALL_COUNTED, CALL_SLOW };

struct world {
    struct sim *sim;
    const char *secret_of_second; /* If not NULL, module 1 has this instead of the right one. */
    bool waives_ceiling;
    uint32_t runs[CALL_COUNT]; /* Of the handler, for each argument, across restarts. */
};

struct node {
    struct world *world;
    struct config config;
    struct net *net;
    struct rpc *rpc;
    struct peer_watcher watcher;
    uint32_t events[PEER_DOWN + 1];
    uint64_t last_number, received;
    bool may_skip;
    struct rpc_request *held;
};

static void receive_number(void *context, const struct message *message) {
    struct node *node = context;
    uint64_t number = load_be64(message->body.data);
    ck_assert(number > node->last_number);
    ck_assert_msg(number == node->last_number + 1 || node->may_skip, "a silent gap");
    node->last_number = number;
    node->may_skip = false;
    node->received++;
}

static void note_event(struct peer_watcher *watcher, uint32_t module UNUSED,
                       enum peer_event event) {
    struct node *node = CONTAINER_OF(watcher, struct node, watcher);
    node->events[event]++;
    node->may_skip = true;
}

static void count_call(void *context, struct rpc_request *request, struct bytes body) {
    ((struct node *)context)->world->runs[load_be32(body.data)]++;
    rpc_reply(request, body);
}

static void hold_call(void *context, struct rpc_request *request, struct bytes body UNUSED) {
    struct node *node = context;
    node->world->runs[0]++;
    node->held = request;
}

static void *start_node(void *context, struct io *io, const struct config *config,
                        uint32_t module) {
    struct error err;
    struct node *node = NEW(struct node);
    *node = (struct node){context, *config, .watcher.changed = note_event};
    if (module == 1 && node->world->secret_of_second)
        node->config.secret = node->world->secret_of_second;
    EXPECT_OK(net_create(io, &node->config, module, &node->net, &err));
    if (node->world->waives_ceiling)
        net_waive(node->net, SAFEGUARD_CLOCK_CEILING);
    node->rpc = rpc_create(node->net);
    net_watch(node->net, &node->watcher);
    net_handle(node->net, MESSAGE_NUMBER, receive_number, node);
    rpc_handle(node->rpc, CALL_COUNTED, count_call, node);
    rpc_handle(node->rpc, CALL_SLOW, hold_call, node);
    return node;
}

static void stop_node(void *context UNUSED, void *instance) {
    struct node *node = instance;
    rpc_destroy(node->rpc);
    net_destroy(node->net);
    free(node);
}

static struct sim *start_world(struct world *world, int seed, uint32_t clusters, uint32_t modules) {
    world->sim =
        sim_create(&(struct sim_options){(uint64_t)seed, clusters, modules, .context = world,
                                         .start = start_node, .stop = stop_node});
    sim_start_all(world->sim);
    return world->sim;
}

static struct node *node_of(struct sim *sim, uint32_t module) {
    return sim_instance(sim, module);
}

static void send_number(struct sim *sim, uint32_t to, uint64_t number, size_t padding) {
    struct net *net = node_of(sim, 0)->net;
    struct buffer *out = net_begin(net, to, CHANNEL_BULK, MESSAGE_NUMBER);
    buffer_u64(out, number);
    memset(buffer_reserve(out, padding + 1), 0, padding);
    out->size += padding;
    net_end(net);
}

static uint64_t stream_through_breaks(int seed) {
    struct world world = {0};
    struct sim *sim = start_world(&world, seed, 1, 2);
    uint64_t number = 0;
    while (number < 500) {
        send_number(sim, 1, ++number, sim_random(sim, 50) ? 0 : 300000);
        sim_run(sim, sim_random(sim, 1000));
        if (sim_random(sim, 40) == 0)
            sim_break(sim, 0, 1);
    }
    sim_run(sim, SECOND_US);
    send_number(sim, 1, ++number, 0);
    sim_run(sim, SECOND_US);
    ck_assert_uint_eq(node_of(sim, 1)->last_number, number);
    uint64_t trace = sim_trace(sim);
    sim_destroy(sim);
    return trace;
}

TEST_EACH(messages_keep_their_order_and_every_gap_is_reported, SEEDS) {
    stream_through_breaks(_i);
}

TEST(a_seed_replays_exactly) {
    ck_assert_uint_eq(stream_through_breaks(1), stream_through_breaks(1));
    ck_assert_uint_ne(stream_through_breaks(1), stream_through_breaks(2));
}

TEST(a_message_to_oneself_arrives_later) {
    struct world world = {0};
    struct sim *sim = start_world(&world, 0, 1, 1);
    send_number(sim, 0, 1, 0);
    ck_assert_uint_eq(node_of(sim, 0)->received, 0);
    sim_run(sim, 1);
    ck_assert_uint_eq(node_of(sim, 0)->received, 1);
    sim_destroy(sim);
}

TEST(a_module_without_the_secret_is_not_heard) {
    struct world world = {.secret_of_second = "a guess"};
    struct sim *sim = start_world(&world, 0, 1, 2);
    send_number(sim, 1, 1, 0);
    sim_run(sim, SECOND_US);
    ck_assert_uint_eq(node_of(sim, 1)->received, 0);
    ck_assert_uint_eq(node_of(sim, 0)->events[PEER_UP] + node_of(sim, 1)->events[PEER_UP], 0);
    sim_destroy(sim);
}

TEST(a_frozen_member_is_reported_and_other_clusters_are_left_alone) {
    struct world world = {0};
    struct sim *sim = start_world(&world, 0, 2, 2);
    sim_run(sim, 10 * SECOND_US);
    struct node *node = node_of(sim, 0);
    ck_assert(net_is_up(node->net, 1) && node->events[PEER_DOWN] == 0);
    ck_assert_uint_eq(net_incarnation(node->net, 2), 0);
    sim_pause(sim, 1, true);
    sim_run(sim, 2 * SECOND_US);
    ck_assert(!net_is_up(node->net, 1) && node->events[PEER_DOWN] == 1);
    sim_pause(sim, 1, false);
    sim_run(sim, SECOND_US);
    ck_assert(net_is_up(node->net, 1));
    sim_destroy(sim);
}

static void note_credit(struct credit_wait *wait) {
    wait->ready = NULL;
}

TEST(credit_runs_out_while_the_receiver_stalls) {
    struct world world = {0};
    struct sim *sim = start_world(&world, 0, 1, 2);
    struct net *net = node_of(sim, 0)->net;
    sim_pause(sim, 1, true);
    uint64_t sent = 0;
    while (net_has_credit(net, 1, CHANNEL_BULK))
        send_number(sim, 1, ++sent, 10000);
    struct credit_wait wait = {0};
    net_await_credit(net, 1, CHANNEL_BULK, &wait, note_credit);
    sim_run(sim, SECOND_US / 2);
    ck_assert(wait.ready != NULL);
    sim_pause(sim, 1, false);
    sim_run(sim, SECOND_US);
    ck_assert(wait.ready == NULL);
    ck_assert_uint_eq(node_of(sim, 1)->received, sent);
    sim_destroy(sim);
}

/* Module 0's clock leaps while its disk hangs. It then sends, and loses power. */
static bool clock_goes_back(bool waives_ceiling) {
    struct world world = {.waives_ceiling = waives_ceiling};
    struct sim *sim = start_world(&world, 3, 1, 2);
    bool went_back = false;
    for (uint64_t leap = 1; leap <= 8; leap++) {
        sim_run(sim, SECOND_US);
        sim_hang_disk(sim, 0, true);
        net_witness(node_of(sim, 0)->net, leap << 40);
        send_number(sim, 1, leap, 0);
        sim_run(sim, SECOND_US / 2);
        bool has_left = node_of(sim, 1)->last_number == leap;
        sim_crash(sim, 0);
        sim_heal(sim);
        went_back |= has_left && net_clock(node_of(sim, 0)->net) < leap << 40;
    }
    sim_destroy(sim);
    return went_back;
}

TEST(no_time_leaves_a_module_before_its_ceiling_is_durable) {
    ck_assert(!clock_goes_back(false));
    ck_assert(clock_goes_back(true));
}

struct outcome {
    struct rpc_call call;
    bool is_done;
    char sqlstate[6];
};

static void note_outcome(struct rpc_call *call, const struct error *failure,
                         struct bytes reply UNUSED) {
    struct outcome *outcome = CONTAINER_OF(call, struct outcome, call);
    ck_assert(!outcome->is_done);
    outcome->is_done = true;
    if (failure)
        memcpy(outcome->sqlstate, failure->sqlstate, sizeof outcome->sqlstate);
}

static void call(struct sim *sim, struct outcome *outcome, struct rpc_options options,
                 uint32_t argument) {
    uint8_t body[sizeof argument];
    store_be32(body, argument);
    *outcome = (struct outcome){0};
    rpc_start(node_of(sim, 0)->rpc, &outcome->call, &options, (struct bytes){body, sizeof body},
              note_outcome);
}

struct tally {
    uint32_t failures, repeats;
};

static struct tally call_through_faults(int seed, enum rpc_semantics semantics, bool restarts) {
    struct world world = {0};
    struct sim *sim = start_world(&world, seed, 2, 1);
    struct outcome outcomes[CALL_COUNT];
    for (uint32_t i = 0; i < CALL_COUNT; i++) {
        call(sim, &outcomes[i],
             (struct rpc_options){1, CALL_COUNTED, semantics, i % CHANNEL_COUNT,
                                  .waits_for_peer = true},
             i);
        sim_run(sim, sim_random(sim, 3000));
        if (sim_random(sim, 3) > 0)
            continue;
        sim_break(sim, 0, 1);
        if (restarts)
            sim_kill(sim, 1);
        sim_start_all(sim);
        sim_run(sim, sim_random(sim, 50000));
    }
    sim_run(sim, 10 * SECOND_US);
    struct tally tally = {0};
    for (uint32_t i = 0; i < CALL_COUNT; i++) {
        ck_assert(outcomes[i].is_done && (outcomes[i].sqlstate[0] || world.runs[i] > 0));
        tally.failures += outcomes[i].sqlstate[0] != '\0';
        tally.repeats += world.runs[i] > 1;
    }
    sim_destroy(sim);
    return tally;
}

TEST_EACH(each_semantics_keeps_its_promise, 5) {
    struct tally tally = call_through_faults(_i, RPC_MAYBE, false);
    ck_assert(tally.failures > 0 && tally.repeats == 0);
    tally = call_through_faults(_i, RPC_AT_LEAST_ONCE, false);
    ck_assert(tally.failures == 0 && tally.repeats > 0);
    tally = call_through_faults(_i, RPC_AT_MOST_ONCE, false);
    ck_assert(tally.failures == 0 && tally.repeats == 0);
    tally = call_through_faults(_i, RPC_AT_MOST_ONCE, true);
    ck_assert(tally.failures > 0 && tally.repeats == 0);
    tally = call_through_faults(_i, RPC_EXACTLY_ONCE, false);
    ck_assert(tally.failures == 0 && tally.repeats == 0);
    ck_assert_uint_eq(call_through_faults(_i, RPC_EXACTLY_ONCE, true).failures, 0);
}

TEST_EACH(a_slow_handler_runs_once_and_its_error_reaches_the_caller, 2) {
    struct world world = {0};
    struct sim *sim = start_world(&world, 0, 2, 1);
    uint32_t callee = (uint32_t)_i;
    struct outcome outcome;
    call(sim, &outcome, (struct rpc_options){callee, CALL_SLOW, .semantics = RPC_AT_LEAST_ONCE}, 0);
    sim_run(sim, 60 * SECOND_US);
    ck_assert(!outcome.is_done && world.runs[0] == 1);
    struct error failure;
    error_set(&failure, SQLSTATE_DEADLOCK, "deadlock detected");
    rpc_fail(node_of(sim, callee)->held, &failure);
    sim_run(sim, SECOND_US);
    ck_assert_str_eq(outcome.sqlstate, SQLSTATE_DEADLOCK);
    sim_destroy(sim);
}

TEST(a_call_ends_at_its_deadline_or_when_the_callee_dies_but_not_once_cancelled) {
    struct world world = {0};
    struct sim *sim = start_world(&world, 0, 2, 1);
    struct outcome timed, endless, cancelled;
    struct rpc_options options = {1, CALL_SLOW, .semantics = RPC_AT_MOST_ONCE};
    call(sim, &endless, options, 0);
    options.timeout_us = SECOND_US;
    call(sim, &timed, options, 0);
    call(sim, &cancelled, options, 0);
    rpc_cancel(&cancelled.call);
    sim_run(sim, SECOND_US + 1);
    ck_assert_str_eq(timed.sqlstate, SQLSTATE_CONNECTION_FAILURE);
    ck_assert(!endless.is_done);
    sim_kill(sim, 1);
    sim_run(sim, SECOND_US / 20);
    ck_assert_str_eq(endless.sqlstate, SQLSTATE_CONNECTION_FAILURE);
    ck_assert(!cancelled.is_done);
    sim_destroy(sim);
}
