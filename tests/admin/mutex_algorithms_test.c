/* The six algorithms among simulated modules, with nothing failing. */
#include <stdlib.h>

#include "coord/mutex.h"
#include "net/net.h"
#include "tests/sim/sim.h"
#include "tests/support/unit.h"

#define SECOND_US 1000000
#define MOST_MEMBERS 16
#define NOBODY UINT32_MAX

enum { MESSAGE_STEP = MESSAGE_FIRST_SERVER };

struct contest {
    struct sim *sim;
    enum mutex_method method;
    uint32_t member_count, holder;
    uint64_t longest_rest_us; /* Between a member's turns. */
    uint64_t messages, messages_of[MUTEX_MESSAGE_KIND_COUNT], entries, entries_left;
    uint64_t most_overtaken; /* The entries of others during one member's wait. */
};

struct member {
    struct contest *contest;
    struct net *net;
    struct mutex mutex;
    struct timer timer;
    uint32_t turns_left;
    uint64_t entries_at_request;
};

static void leave(struct timer *timer);

static void finish_step(struct member *member) {
    struct contest *contest = member->contest;
    ARRAY_FOR_EACH (send, &member->mutex.sends) {
        contest->messages++;
        contest->messages_of[send->message.kind]++;
        mutex_message_encode(net_begin(member->net, send->to, CHANNEL_CONTROL, MESSAGE_STEP),
                             &send->message);
        net_end(member->net);
    }
    if (member->mutex.state != MUTEX_HELD || contest->holder == member->mutex.self)
        return;
    ck_assert_msg(contest->holder == NOBODY, "two members hold the mutex");
    contest->holder = member->mutex.self;
    contest->most_overtaken =
        MAX(contest->most_overtaken, contest->entries - member->entries_at_request);
    contest->entries++;
    io_timer_start(net_io(member->net), &member->timer, 1 + sim_random(contest->sim, 2000), leave);
}

static void request(struct timer *timer) {
    struct member *member = CONTAINER_OF(timer, struct member, timer);
    member->entries_at_request = member->contest->entries;
    mutex_request(&member->mutex);
    finish_step(member);
}

static void leave(struct timer *timer) {
    struct member *member = CONTAINER_OF(timer, struct member, timer);
    struct contest *contest = member->contest;
    contest->holder = NOBODY;
    contest->entries_left--;
    mutex_release(&member->mutex);
    finish_step(member);
    if (--member->turns_left > 0)
        io_timer_start(net_io(member->net), timer,
                       sim_random(contest->sim, contest->longest_rest_us + 1), request);
}

static void receive(void *context, const struct message *message) {
    struct member *member = context;
    struct reader in = reader_of(message->body);
    struct mutex_message step = mutex_message_decode(&in);
    ck_assert(reader_done(&in));
    mutex_receive(&member->mutex, message->from, &step);
    finish_step(member);
}

static void *start_member(void *context, struct io *io, const struct config *config,
                          uint32_t module) {
    struct error err;
    struct member *member = NEW(struct member);
    member->contest = context;
    EXPECT_OK(net_create(io, config, module, &member->net, &err));
    net_handle(member->net, MESSAGE_STEP, receive, member);
    mutex_init(&member->mutex, member->contest->method, module, member->contest->member_count);
    return member;
}

static void stop_member(void *context UNUSED, void *instance) {
    struct member *member = instance;
    mutex_destroy(&member->mutex);
    net_destroy(member->net);
    free(member);
}

static void open_contest(struct contest *contest, enum mutex_method method, uint32_t member_count,
                         uint64_t seed) {
    *contest = (struct contest){.method = method, .member_count = member_count, .holder = NOBODY};
    contest->sim = sim_create(&(struct sim_options){.seed = seed,
                                                    .clusters = 1,
                                                    .modules_per_cluster = member_count,
                                                    .context = contest,
                                                    .start = start_member,
                                                    .stop = stop_member});
    sim_start_all(contest->sim);
    sim_run(contest->sim, SECOND_US / 5);
}

static void take_turns(struct contest *contest, uint32_t module, uint32_t turns) {
    struct member *member = sim_instance(contest->sim, module);
    member->turns_left = turns;
    contest->entries_left += turns;
    io_timer_start(net_io(member->net), &member->timer, 0, request);
}

static bool is_over(void *contest) {
    return ((struct contest *)contest)->entries_left == 0;
}

/* Also lets the last messages arrive. */
static void finish_turns(struct contest *contest) {
    ck_assert_msg(sim_run_until(contest->sim, is_over, contest, 60 * SECOND_US), "no progress");
    sim_run(contest->sim, SECOND_US / 5);
}

static void run_all(struct contest *contest, uint32_t turns) {
    for (uint32_t module = 0; module < contest->member_count; module++)
        take_turns(contest, module, turns);
    finish_turns(contest);
}

static uint64_t cost_of_lone_turn(struct contest *contest, uint32_t module) {
    uint64_t before = contest->messages;
    take_turns(contest, module, 1);
    finish_turns(contest);
    return contest->messages - before;
}

TEST_EACH(one_holds_at_a_time_and_each_is_served_soon, MUTEX_METHOD_COUNT * 14) {
    static const uint32_t sizes[] = {7, 8, 13, MOST_MEMBERS, 1, 2, 3};
    uint32_t variant = (uint32_t)_i / MUTEX_METHOD_COUNT;
    struct contest contest;
    open_contest(&contest, (enum mutex_method)(_i % MUTEX_METHOD_COUNT), sizes[variant / 2],
                 (uint64_t)_i);
    contest.longest_rest_us = variant % 2 == 0 ? 0 : 30000;
    run_all(&contest, 20);
    ck_assert_uint_eq(contest.entries, 20 * contest.member_count);
    /* Others may each have a turn while a request travels, and then no more than two. */
    ck_assert_uint_le(contest.most_overtaken, 3 * (contest.member_count - 1));
    uint64_t messages = contest.messages;
    sim_run(contest.sim, SECOND_US);
    ck_assert_uint_eq(contest.messages, messages);
    sim_destroy(contest.sim);
}

TEST_EACH(asking_everyone_costs_the_same_under_any_load, 2) {
    uint32_t size = 9, per_member = _i == 0 ? 3 : 2;
    struct contest contest;
    open_contest(&contest, _i == 0 ? MUTEX_LAMPORT : MUTEX_RICART_AGRAWALA, size, 1);
    ck_assert_uint_eq(cost_of_lone_turn(&contest, 4), per_member * (size - 1));
    run_all(&contest, 10);
    ck_assert_uint_eq(contest.messages, contest.entries * per_member * (size - 1));
    sim_destroy(contest.sim);
}

TEST(suzuki_kasami_costs_n_messages_or_none) {
    struct contest contest;
    open_contest(&contest, MUTEX_SUZUKI_KASAMI, 9, 1);
    ck_assert_uint_eq(cost_of_lone_turn(&contest, 4), 9);
    ck_assert_uint_eq(cost_of_lone_turn(&contest, 4), 0);
    run_all(&contest, 10);
    ck_assert_uint_le(contest.messages, contest.entries * 9);
    sim_destroy(contest.sim);
}

TEST(a_busy_token_ring_costs_one_message_for_each_entry) {
    struct contest contest;
    open_contest(&contest, MUTEX_TOKEN_RING, 9, 1);
    /* The call, the lap on which the token is used, and the lap that finds nobody. */
    ck_assert_uint_eq(cost_of_lone_turn(&contest, 4), 1 + 2 * 9);
    contest.messages = contest.entries = 0;
    run_all(&contest, 50);
    ck_assert_uint_le(contest.messages, contest.entries + 3 * 9);
    sim_destroy(contest.sim);
}

TEST(raymond_costs_twice_the_path_or_four_when_busy) {
    struct contest contest;
    open_contest(&contest, MUTEX_RAYMOND, 15, 1);
    ck_assert_uint_eq(cost_of_lone_turn(&contest, 7), 2 * 3);
    ck_assert_uint_eq(cost_of_lone_turn(&contest, 14), 2 * 6);
    ck_assert_uint_eq(cost_of_lone_turn(&contest, 14), 0);
    contest.messages = contest.entries = 0;
    run_all(&contest, 20);
    ck_assert_uint_le(contest.messages, contest.entries * 4);
    sim_destroy(contest.sim);
}

TEST_EACH(maekawa_costs_three_to_five_times_its_quorum_and_takes_votes_back, 2) {
    uint32_t size = _i == 0 ? 7 : 13, others = _i == 0 ? 2 : 3;
    struct contest contest;
    open_contest(&contest, MUTEX_MAEKAWA, size, 1);
    ck_assert_uint_eq(cost_of_lone_turn(&contest, 4), 3 * others);
    run_all(&contest, 20);
    /* A vote is taken back only when requests cross, as when all start at once. */
    for (int round = 0; round < 50 && contest.messages_of[MUTEX_RELINQUISH] == 0; round++)
        run_all(&contest, 1);
    ck_assert_uint_le(contest.messages, contest.entries * 5 * others);
    ck_assert_uint_gt(contest.messages_of[MUTEX_RELINQUISH], 0);
    sim_destroy(contest.sim);
}

TEST(any_two_of_maekawas_quorums_meet) {
    for (uint32_t size = 1; size <= 100; size++) {
        struct mutex first, other;
        mutex_init(&first, MUTEX_MAEKAWA, 0, size);
        ck_assert_uint_le(first.quorum.count * first.quorum.count, 2 * size + 2);
        for (uint32_t i = 0; i < size; i++) {
            mutex_init(&other, MUTEX_MAEKAWA, i, size);
            bool meet = false;
            ARRAY_FOR_EACH (voter, &other.quorum)
                meet |= id_list_find(&first.quorum, *voter) >= 0;
            ck_assert(meet);
            mutex_destroy(&other);
        }
        mutex_destroy(&first);
    }
}
