/* The named mutexes of whole simulated systems, while modules fail. */
#include "admin/admin.h"
#include "net/safeguard.h"
#include "tests/support/unit.h"
#include "tests/txn/faults.h"
#include "tests/txn/table.h"

#define NAME "shared"
#define CONTENDERS 7
#define FAULTS 6

struct contest {
    struct client *holder;
    bool was_frozen; /* The holder, which then cannot hear that its lease has ended. */
    uint32_t overlaps;
};

struct contender {
    struct contest *contest;
    struct client *client;
    uint32_t turns;
};

static void give_up(void *context) {
    struct contender *contender = context;
    if (contender->contest->holder == contender->client)
        contender->contest->holder = NULL;
}

static int lock(struct contender *contender, struct held_mutex **out) {
    struct client *client = contender->client;
    struct contest *contest = contender->contest;
    PROPAGATE(mutexes_lock(world_module(client->world, client->module)->admin->mutexes, NAME,
                           &(struct mutex_owner){.lost = give_up, .lost_context = contender}, out,
                           &client->err));
    contest->overlaps += contest->holder && !contest->holder->is_dead && !contest->was_frozen;
    contest->holder = client;
    contest->was_frozen = false;
    contender->turns++;
    return 0;
}

static int take_turns(struct client *client) {
    struct contender *contender = (struct contender *)client->argument;
    for (struct sim *sim = client->world->sim;;
         world_sleep(client->world, sim_random(sim, SECOND_US))) {
        struct held_mutex *mutex;
        if (lock(contender, &mutex) != 0) {
            ck_assert_str_eq(client->err.sqlstate, SQLSTATE_UNAVAILABLE);
            continue;
        }
        world_sleep(client->world, sim_random(sim, SECOND_US / 2));
        give_up(contender);
        mutexes_unlock(mutex);
    }
}

static void replace_the_dead(struct world *world, struct contender *contenders) {
    for (uint32_t i = 0; i < CONTENDERS; i++) {
        uint32_t module = i * world->module_count / CONTENDERS;
        if ((contenders[i].client && !contenders[i].client->is_dead) ||
            !world_module(world, module))
            continue;
        contenders[i].client = client_connect(world, module);
        client_start(contenders[i].client, take_turns, &contenders[i]);
    }
}

static bool all_had_turns(void *context) {
    const struct contender *contenders = context;
    for (uint32_t i = 0; i < CONTENDERS; i++)
        if (contenders[i].turns == 0)
            return false;
    return true;
}

static struct world *create_world(int variant, uint32_t clusters, uint32_t modules) {
    struct settings settings = {.mutex = (enum mutex_method)(variant % MUTEX_METHOD_COUNT)};
    return world_create_with((uint64_t)variant, clusters, modules, &settings, NO_RULE);
}

TEST_EACH(one_holds_at_a_time_amid_faults_and_all_are_served_afterwards, MUTEX_METHOD_COUNT * 4) {
    struct world *world =
        _i < MUTEX_METHOD_COUNT * 2 ? create_world(_i, CONTENDERS, 1) : create_world(_i, 3, 3);
    struct contest contest = {0};
    struct contender contenders[CONTENDERS];
    for (uint32_t i = 0; i < CONTENDERS; i++)
        contenders[i] = (struct contender){.contest = &contest};
    for (uint32_t i = 0; i < FAULTS; i++) {
        replace_the_dead(world, contenders);
        world_sleep(world, sim_random(world->sim, (i % 3 == 2 ? 8 : 2) * SECOND_US));
        faults_inject(world);
        contest.was_frozen |= contest.holder && world->paused >> contest.holder->module & 1;
    }
    world_heal(world);
    replace_the_dead(world, contenders);
    for (uint32_t i = 0; i < CONTENDERS; i++)
        contenders[i].turns = 0;
    ck_assert_msg(world_await(world, all_had_turns, contenders, 40 * SECOND_US), "one starves");
    ck_assert_uint_eq(contest.overlaps, 0);
    world_destroy(world);
}

static int lock_and_keep(struct client *client) {
    struct held_mutex *mutex;
    return lock((struct contender *)client->argument, &mutex);
}

static void contend(struct world *world, uint32_t module, struct contest *contest,
                    struct contender *out) {
    *out = (struct contender){.contest = contest, .client = client_connect(world, module)};
    client_start(out->client, lock_and_keep, out);
}

/* The holder's coordinator dies, and with it the token or the permissions. Then the holder dies. */
static uint32_t overlaps_after_failover(int variant, bool has_safeguard) {
    struct world *world = create_world(variant, 2, 3);
    struct contest contest = {0};
    struct contender holder, waiter;
    for (uint32_t module = 0; module < world->module_count && !has_safeguard; module++)
        net_waive(world_module(world, module)->net, SAFEGUARD_MUTEX_REPORTS);
    contend(world, world_follower(world, 1), &contest, &holder);
    EXPECT_RUNS(holder.client, client_finish(holder.client));
    contend(world, world_follower(world, 0), &contest, &waiter);
    sim_crash(world->sim, world_coordinator(world, 1));
    world_sleep(world, 10 * SECOND_US);
    if (has_safeguard)
        ck_assert_ptr_eq(contest.holder, holder.client);
    sim_crash(world->sim, holder.client->module);
    world_heal(world);
    EXPECT_RUNS(waiter.client, client_finish(waiter.client));
    world_destroy(world);
    return contest.overlaps;
}

TEST_EACH(a_grant_outlives_its_coordinator_and_ends_with_its_holder, MUTEX_METHOD_COUNT) {
    ck_assert_uint_eq(overlaps_after_failover(_i, true), 0);
    ck_assert_uint_eq(overlaps_after_failover(_i, false), 1);
}

TEST(a_holder_that_is_cut_off_hears_of_it_before_another_is_granted) {
    struct world *world = create_world(0, 2, 3);
    struct contest contest = {0};
    struct contender holder, waiter;
    contend(world, world_follower(world, 1), &contest, &holder);
    EXPECT_RUNS(holder.client, client_finish(holder.client));
    sim_isolate(world->sim, holder.client->module, true);
    contend(world, 0, &contest, &waiter);
    EXPECT_RUNS(waiter.client, client_finish(waiter.client));
    ck_assert_uint_eq(contest.overlaps, 0);
    world_destroy(world);
}
