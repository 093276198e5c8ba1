/* The election algorithms on their own, over FIFO links whose messages interleave at random. */
#include <stdlib.h>

#include "base/hash.h"
#include "coord/election.h"
#include "tests/support/unit.h"

#define LEAST_MEMBERS 3
#define SHUFFLES 20

enum order { RISING, FALLING, SHUFFLED }; /* Of the ranks, clockwise. */

struct round {
    enum election_method method;
    uint32_t size;
    enum order order;
    uint64_t seed;
    uint64_t starters; /* A bit for each; 0 for all. */
    uint64_t dead;
};

struct letter {
    uint32_t from;
    struct election_message message;
};

/* One queue for each receiver keeps every link in order. */
struct member {
    struct election election;
    ARRAY(struct letter) inbox;
    uint32_t delivered, winner;
};

static uint32_t post(struct member *members, uint32_t from,
                     const struct election_actions *actions) {
    for (uint32_t i = 0; i < actions->send_count; i++)
        ARRAY_PUSH(NULL, &members[actions->sends[i].to].inbox, {from, actions->sends[i].message});
    if (actions->has_winner)
        members[from].winner = actions->winner.member;
    return actions->send_count;
}

/* Returns the live member of highest rank. */
static uint32_t join(const struct round *round, struct random *random, struct member *members) {
    uint64_t live = (UINT64_MAX >> (64 - round->size)) & ~round->dead;
    struct rank best = {0};
    for (uint32_t i = 0; i < round->size; i++) {
        struct rank rank = {.stands = true, .member = i};
        rank.last_index = round->order == RISING    ? i
                          : round->order == FALLING ? round->size - i
                                                    : random_next(random);
        members[i].winner = UINT32_MAX;
        election_join(&members[i].election, round->method, live, rank);
        if ((live >> i & 1) && rank_compare(&rank, &best) > 0)
            best = rank;
    }
    return best.member;
}

/* Checks that every live member learns the right winner, and returns how many messages it took. */
static uint32_t elect(struct round round) {
    struct random random = {round.seed};
    struct member members[ELECTION_MAX_MEMBERS] = {0};
    uint32_t best = join(&round, &random, members), sent = 0;
    struct election_actions actions;
    for (uint32_t i = 0; i < round.size; i++) {
        actions.send_count = actions.has_winner = 0;
        if (!(round.dead >> i & 1) && (round.starters == 0 || (round.starters >> i & 1)))
            election_start(&members[i].election, &actions);
        sent += post(members, i, &actions);
    }
    for (uint32_t delivered = 0; delivered < sent; delivered++) {
        uint32_t to = (uint32_t)random_below(&random, round.size);
        while (members[to].delivered == members[to].inbox.count)
            to = (to + 1) % round.size;
        struct letter letter = members[to].inbox.items[members[to].delivered++];
        actions.send_count = actions.has_winner = 0;
        election_receive(&members[to].election, letter.from, &letter.message, &actions);
        sent += post(members, to, &actions);
    }
    bool is_agreed = true;
    for (uint32_t i = 0; i < round.size; i++) {
        is_agreed &= round.dead >> i & 1 ? members[i].inbox.count == 0 : members[i].winner == best;
        free(members[i].inbox.items);
    }
    ck_assert_msg(is_agreed, "method %d did not agree among %u", round.method, round.size);
    return sent;
}

TEST(bully_takes_linear_messages_at_best_and_quadratic_at_worst) {
    for (uint32_t n = LEAST_MEMBERS; n <= ELECTION_MAX_MEMBERS; n++) {
        struct round round = {ELECTION_BULLY, n, RISING, n, .starters = (uint64_t)1 << (n - 1)};
        ck_assert_uint_eq(elect(round), 3 * (n - 1));
        round.starters = 1;
        ck_assert_uint_eq(elect(round), (2 * n + 1) * (n - 1));
    }
}

TEST(lelann_always_takes_n_squared_messages) {
    for (uint32_t n = LEAST_MEMBERS; n <= ELECTION_MAX_MEMBERS; n++)
        for (enum order order = RISING; order <= SHUFFLED; order++)
            ck_assert_uint_eq(elect((struct round){ELECTION_RING, n, order, n, .starters = order}),
                              n * n);
}

TEST(chang_roberts_takes_its_known_best_worst_and_mean_counts) {
    for (uint32_t n = LEAST_MEMBERS; n <= ELECTION_MAX_MEMBERS; n++) {
        struct round round = {ELECTION_CHANG_ROBERTS, n, RISING, .seed = n};
        ck_assert_uint_eq(elect(round), 3 * n - 1);
        round.order = FALLING;
        ck_assert_uint_eq(elect(round), n * (n + 1) / 2 + n);
        double harmonic = 0, mean = 0;
        for (uint32_t i = 1; i <= n; i++)
            harmonic += 1.0 / i;
        round.order = SHUFFLED;
        for (round.seed = 0; round.seed < SHUFFLES; round.seed++)
            mean += elect(round) / (double)SHUFFLES;
        ck_assert_double_eq_tol(mean / (n * harmonic + n), 1, 0.1);
    }
}

TEST(hirschberg_sinclair_never_takes_more_than_8_n_log_n_messages) {
    for (uint32_t n = LEAST_MEMBERS; n <= ELECTION_MAX_MEMBERS; n++) {
        uint32_t phases = 1 + (uint32_t)(32 - __builtin_clz(n - 1));
        for (enum order order = RISING; order <= SHUFFLED; order++) {
            uint32_t sent =
                elect((struct round){ELECTION_HIRSCHBERG_SINCLAIR, n, order, .seed = n});
            ck_assert_uint_le(sent, 8 * n * phases);
            /* The order that is worst for Chang and Roberts costs it linear messages only. */
            ck_assert(order == SHUFFLED || sent <= 14 * n);
        }
    }
}

TEST_EACH(the_highest_live_member_wins_whoever_starts, ELECTION_HIRSCHBERG_SINCLAIR + 1) {
    struct random random = {1};
    for (uint32_t n = LEAST_MEMBERS; n <= ELECTION_MAX_MEMBERS; n++) {
        uint64_t starter = (uint64_t)1 << random_below(&random, n);
        elect((struct round){_i, n, SHUFFLED, n, starter, random_next(&random) & ~starter});
    }
}
