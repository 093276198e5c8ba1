/* The election and mutex algorithms of coord/, in one process, over a network on which every
 * message takes one step. So a latency is a number of message delays, whatever the hardware. */
#include <stdlib.h>

#include "base/hash.h"
#include "bench/bench.h"
#include "client/grid.h"
#include "coord/election.h"
#include "coord/mutex.h"

#define NOBODY UINT32_MAX
#define TURNS_EACH 20

struct letter {
    uint32_t from, to;
    uint64_t arrival;
    struct election_message election;
    struct mutex_message mutex;
};

/* Every letter ever sent, which with equal delays is also the order of arrival. */
struct network {
    struct arena arena;
    ARRAY(struct letter) letters;
    uint32_t delivered;
    uint64_t now;
};

static void post(struct network *network, struct letter letter) {
    letter.arrival = network->now + 1;
    ARRAY_PUSH(&network->arena, &network->letters, letter);
}

static bool has_letter_due(const struct network *network) {
    return network->delivered < network->letters.count &&
           network->letters.items[network->delivered].arrival <= network->now;
}

static bool is_quiet(const struct network *network) {
    return network->delivered == network->letters.count;
}

struct cost {
    double messages, delays;
};

static void add_cost(struct grid *grid, struct cost cost, double count) {
    grid_format(grid, "%.1f", cost.messages / count);
    grid_format(grid, "%.1f", cost.delays / count);
}

static void add_columns(struct grid *grid, const char *const *headings) {
    for (const char *const *heading = headings; *heading; heading++)
        grid_column(grid, *heading, heading == headings ? ALIGN_LEFT : ALIGN_RIGHT);
}

/* Elections */

static void act(struct network *network, uint32_t from, const struct election_actions *actions,
                uint64_t *last_news) {
    for (const struct election_send *send = actions->sends;
         send < actions->sends + actions->send_count; send++)
        post(network, (struct letter){from, send->to, .election = send->message});
    if (actions->has_winner)
        *last_news = network->now;
}

/* Adds the cost of one round, until the last member knows the winner. */
static void elect(enum election_method method, uint32_t size, bool all_start, struct random *random,
                  struct cost *cost) {
    struct network network = {0};
    struct election members[ELECTION_MAX_MEMBERS];
    uint64_t last_news = 0;
    for (uint32_t i = 0; i < size; i++)
        election_join(
            &members[i], method, UINT64_MAX >> (ELECTION_MAX_MEMBERS - size),
            (struct rank){.stands = true, .last_index = random_next(random), .member = i});
    for (uint32_t i = 0; i < (all_start ? size : 1); i++) {
        struct election_actions actions = {0};
        election_start(&members[i], &actions);
        act(&network, i, &actions, &last_news);
    }
    while (!is_quiet(&network)) {
        struct letter letter = network.letters.items[network.delivered++];
        struct election_actions actions = {0};
        network.now = letter.arrival;
        election_receive(&members[letter.to], letter.from, &letter.election, &actions);
        act(&network, letter.to, &actions, &last_news);
    }
    cost->messages += network.letters.count;
    cost->delays += (double)last_news;
    arena_release(&network.arena);
}

static void compare_elections(uint32_t size, uint32_t runs) {
    struct grid grid = {0};
    add_columns(&grid, (const char *const[]){"election", "one starts: messages", "delays",
                                             "all start: messages", "delays", NULL});
    for (enum election_method method = 0; method <= ELECTION_HIRSCHBERG_SINCLAIR; method++) {
        grid_cell(&grid, election_method_name(method));
        for (int all_start = 0; all_start <= 1; all_start++) {
            struct random random = {size};
            struct cost cost = {0};
            for (uint32_t run = 0; run < runs; run++)
                elect(method, size, all_start, &random, &cost);
            add_cost(&grid, cost, runs);
        }
    }
    grid_finish(&grid, stdout);
}

/* Mutexes. A holder keeps the mutex for one step. */

struct contest {
    struct network network;
    uint32_t size, holder;
    struct mutex members[ELECTION_MAX_MEMBERS];
    uint32_t turns_left[ELECTION_MAX_MEMBERS];
    uint64_t free_since; /* With somebody waiting. */
    uint64_t waited;
};

static void finish_step(struct contest *contest, uint32_t member) {
    struct network *network = &contest->network;
    ARRAY_FOR_EACH (send, &contest->members[member].sends) {
        struct letter letter = {member, send->to, .mutex = send->message};
        struct bytes *payload = &letter.mutex.payload;
        payload->data = arena_copy(&network->arena, payload->data, payload->size);
        post(network, letter);
    }
    if (contest->members[member].state == MUTEX_HELD && contest->holder != member) {
        ASSERT(contest->holder == NOBODY);
        contest->holder = member;
        contest->waited += network->now - contest->free_since;
    }
}

static void request(struct contest *contest, uint32_t member) {
    contest->turns_left[member]--;
    mutex_request(&contest->members[member]);
    finish_step(contest, member);
}

static void release(struct contest *contest) {
    uint32_t member = contest->holder;
    contest->holder = NOBODY;
    contest->free_since = contest->network.now;
    mutex_release(&contest->members[member]);
    finish_step(contest, member);
    if (contest->turns_left[member] > 0)
        request(contest, member);
}

static void take_turns(struct contest *contest) {
    struct network *network = &contest->network;
    contest->free_since = network->now;
    for (uint32_t member = 0; member < contest->size; member++)
        if (contest->turns_left[member] > 0)
            request(contest, member);
    while (contest->holder != NOBODY || !is_quiet(network)) {
        bool was_held = contest->holder != NOBODY;
        for (network->now++; has_letter_due(network);) {
            struct letter letter = network->letters.items[network->delivered++];
            mutex_receive(&contest->members[letter.to], letter.from, &letter.mutex);
            finish_step(contest, letter.to);
        }
        if (was_held)
            release(contest);
    }
}

/* Of all entries: those of each member at once, or else that many by one member at a time. */
static struct cost contend(enum mutex_method method, uint32_t size, uint32_t lone_turns) {
    struct contest *contest = NEW(struct contest);
    struct random random = {size};
    contest->size = size;
    contest->holder = NOBODY;
    for (uint32_t i = 0; i < size; i++) {
        mutex_init(&contest->members[i], method, i, size);
        contest->turns_left[i] = lone_turns == 0 ? TURNS_EACH : 0;
    }
    take_turns(contest);
    for (uint32_t turn = 0; turn < lone_turns; turn++) {
        contest->turns_left[random_below(&random, size)] = 1;
        take_turns(contest);
    }
    struct cost cost = {contest->network.letters.count, (double)contest->waited};
    for (uint32_t member = 0; member < size; member++)
        mutex_destroy(&contest->members[member]);
    arena_release(&contest->network.arena);
    free(contest);
    return cost;
}

static void compare_mutexes(uint32_t size, uint32_t runs) {
    struct grid grid = {0};
    add_columns(&grid, (const char *const[]){"mutex", "one asks: messages", "delays",
                                             "all ask: messages", "delays", NULL});
    for (enum mutex_method method = 0; method < MUTEX_METHOD_COUNT; method++) {
        grid_cell(&grid, mutex_method_name(method));
        add_cost(&grid, contend(method, size, runs), runs);
        add_cost(&grid, contend(method, size, 0), (double)size * TURNS_EACH);
    }
    grid_finish(&grid, stdout);
}

void bench_coord(uint32_t members, uint32_t runs) {
    ASSERT(members <= ELECTION_MAX_MEMBERS);
    printf("%u members. Every message takes one delay.\n\n"
           "Until all know the winner, with ranks in random order:\n\n",
           members);
    compare_elections(members, runs);
    puts("\nFor each entry. Delays are those in which the mutex is wanted but not held:\n");
    compare_mutexes(members, runs);
}
