/* Cuts through a simulated system, and the systems that are restored from them. */
#include "admin/admin.h"
#include "admin/checkpoint/internal.h"
#include "net/safeguard.h"
#include "tests/support/unit.h"
#include "tests/txn/jobs.h"
#include "tests/txn/table.h"

#define WRITERS 4
#define MOST_CUTS 40
#define SEEDS 3

enum { P, Q };

/* Each transaction adds one to a row in each cluster. */
struct pair {
    struct increment increment;
    int64_t acknowledged;
};

static int keep_incrementing(struct client *client) {
    struct pair *pair = (struct pair *)client->argument;
    for (;; pair->acknowledged++)
        PROPAGATE(commit_increments(client));
    return 0;
}

static struct world *restore(uint64_t seed, const struct archive *archive, uint32_t number) {
    struct world *world = world_prepare(seed, 2, 3, &(struct settings){0}, NO_RULE);
    world_restore(world, archive, number);
    return world;
}

/* A bit for each kind of message. */
static uint32_t kinds_caught(const struct archive *archive, uint32_t number, struct arena *arena) {
    struct error err;
    struct checkpoint_manifest manifest;
    uint32_t kinds = 0;
    EXPECT_OK(archive_read(archive, number, arena, &manifest, &err));
    ARRAY_FOR_EACH (cluster, &manifest.record.clusters)
        ARRAY_FOR_EACH (flight, &cluster->flights.listed)
            kinds |= 1U << flight->kind;
    return kinds;
}

TEST(cuts_catch_every_step_of_two_phase_commit_and_restore_whole) {
    struct world *world = world_create(1, 2, 3, NO_RULE);
    struct client *client = connect_and_create(world, 0, "t");
    struct archive archive = backup_create();
    struct pair pairs[WRITERS] = {0};
    struct {
        int64_t least, most;
    } bounds[MOST_CUTS][WRITERS];
    sim_set_network_delay(world->sim, 2 * MILLISECOND_US);
    for (uint32_t i = 0; i < WRITERS; i++) {
        pairs[i].increment =
            (struct increment){"t", {key_in_cluster(world, P, i), key_in_cluster(world, Q, i)}, 2};
        commit_value(client, "t", pairs[i].increment.keys[P], 0);
        commit_value(client, "t", pairs[i].increment.keys[Q], 0);
        client_start(client_connect(world, 1 + i), keep_incrementing, &pairs[i]);
    }
    uint32_t wanted = 1U << FLIGHT_PREPARE | 1U << FLIGHT_VOTE | 1U << FLIGHT_OUTCOME, cuts = 0;
    for (struct archive_totals totals; wanted != 0; cuts++) {
        ck_assert_uint_lt(cuts, MOST_CUTS);
        struct client *initiator = client_connect(world, cuts % world->module_count);
        for (uint32_t i = 0; i < WRITERS; i++)
            bounds[cuts][i].least = pairs[i].acknowledged;
        EXPECT_RUNS(initiator, job_checkpoint(initiator, &archive, &totals));
        for (uint32_t i = 0; i < WRITERS; i++)
            bounds[cuts][i].most = pairs[i].acknowledged + 1;
        wanted &= ~kinds_caught(&archive, totals.number, &world->arena);
    }
    world_destroy(world);

    for (uint32_t cut = 0; cut < cuts; cut++) {
        world = restore(1, &archive, cut + 1);
        client = client_connect(world, 0);
        for (uint32_t i = 0; i < WRITERS; i++) {
            int64_t value = committed_value(client, "t", pairs[i].increment.keys[P]);
            ck_assert_int_eq(committed_value(client, "t", pairs[i].increment.keys[Q]), value);
            ck_assert(value >= bounds[cut][i].least && value <= bounds[cut][i].most);
            client->argument = &pairs[i].increment;
            EXPECT_RUNS(client, commit_increments(client)); /* No lock is left behind. */
        }
        world_destroy(world);
    }
    backup_destroy(&archive);
}

static int take_checkpoint(struct client *client) {
    struct archive_totals totals;
    return job_checkpoint(client, client->argument, &totals);
}

static bool has_recorded(void *module) {
    return net_cut(((struct module *)module)->net) > 0;
}

static void waive(struct world *world, enum safeguard safeguard) {
    for (uint32_t module = 0; module < world->module_count; module++)
        net_waive(world_module(world, module)->net, safeguard);
}

/* Whether the first checkpoint has the one key's write if it has the other's. Ends the archive. */
static bool has_cause_of_effect(uint64_t seed, struct archive *archive, int64_t cause,
                                int64_t effect) {
    struct world *world = restore(seed, archive, 1);
    struct client *reader = client_connect(world, 0);
    bool has =
        committed_value(reader, "t", cause) == 1 || committed_value(reader, "t", effect) != 1;
    world_destroy(world);
    backup_destroy(archive);
    return has;
}

/* A module that takes no part writes in P after P has recorded, and then in Q, whose markers are
 * late. The checkpoint must not have the second write without the first. */
static bool keeps_cause_with_effect(uint64_t seed, bool has_safeguard) {
    struct world *world = world_create(seed, 2, 3, NO_RULE);
    struct archive archive = backup_create();
    uint32_t outsider = world_follower(world, P), initiator = world_coordinator(world, P);
    struct client *writer = connect_and_create(world, outsider, "t");
    int64_t p = key_in_cluster(world, P, 0), q = key_in_cluster(world, Q, 0);
    if (!has_safeguard)
        waive(world, SAFEGUARD_CUT_NUMBER);
    world_pause(world, outsider, true);
    world_sleep(world, 3 * SECOND_US);
    struct client *archivist = client_connect(world, initiator);
    client_start(archivist, take_checkpoint, &archive);
    ck_assert(world_await(world, has_recorded, world_module(world, initiator), 5 * SECOND_US));
    for (uint32_t module = 0; module < world->module_count; module++)
        if (world_cluster_of(world, module) == P && module != outsider)
            world_block(world, module, Q, true);
    world_pause(world, outsider, false);
    commit_value(writer, "t", p, 1);
    commit_value(writer, "t", q, 1);
    world_heal(world);
    EXPECT_RUNS(archivist, client_finish(archivist));
    world_destroy(world);

    return has_cause_of_effect(seed, &archive, p, q);
}

struct watch {
    const struct module *initiator;
    uint64_t cut;
};

static bool has_recorded_anew(void *context) {
    const struct watch *watch = context;
    return net_cut(watch->initiator->net) > watch->cut;
}

static bool is_enlisted(void *module) {
    return ((struct module *)module)->admin->checkpoints->recording != NULL;
}

static bool is_not_enlisted(void *module) {
    return !is_enlisted(module);
}

/* Spoils the attempts in which followers take part, and returns as the next enlists its modules. */
static void leave_only_coordinators(struct world *world, struct module *initiator) {
    uint32_t follower = world_follower(world, Q);
    for (uint32_t attempt = 0; attempt < ATTEMPTS_WITH_FOLLOWERS; attempt++) {
        struct watch watch = {initiator, net_cut(initiator->net)};
        ck_assert(world_await(world, has_recorded_anew, &watch, 5 * SECOND_US));
        sim_break(world->sim, initiator->parts.module, follower);
    }
    ck_assert(world_await(world, is_not_enlisted, initiator, 5 * SECOND_US));
    ck_assert(world_await(world, is_enlisted, initiator, 5 * SECOND_US));
}

/* Q's coordinator is replaced, unknown to it, just before it records. A write through its successor
 * is followed by one in P, which records after that. */
static bool refuses_a_deposed_record(uint64_t seed, bool has_safeguard) {
    struct world *world = world_create(seed, 2, 3, NO_RULE);
    struct archive archive = backup_create();
    uint32_t initiator = world_coordinator(world, P), deposed = world_coordinator(world, Q);
    struct client *writer = connect_and_create(world, world_follower(world, Q), "t");
    struct client *archivist = client_connect(world, initiator);
    int64_t p = key_in_cluster(world, P, 0), q = key_in_cluster(world, Q, 0);
    if (!has_safeguard)
        waive(world, SAFEGUARD_CUT_EPOCH);
    world_sleep(world, SECOND_US);
    client_start(archivist, take_checkpoint, &archive);
    leave_only_coordinators(world, world_module(world, initiator));
    world->paused |= (uint64_t)1 << initiator; /* Only its clients. */
    world_sleep(world, 20 * MILLISECOND_US);
    world_pause(world, deposed, true);
    for (uint32_t module = 0; module < world->module_count; module++) {
        if (module == deposed || world_cluster_of(world, module) != Q)
            continue;
        sim_break(world->sim, module, deposed);
        sim_block(world->sim, module, deposed, true);
        sim_block(world->sim, deposed, module, true);
    }
    world_coordinator(world, Q);
    commit_value(writer, "t", q, 1);
    commit_value(writer, "t", p, 1);
    world_pause(world, deposed, false);
    world_pause(world, initiator, false);
    EXPECT_RUNS(archivist, client_finish(archivist));
    world_destroy(world);
    return has_cause_of_effect(seed, &archive, q, p);
}

static void check_safeguard(bool (*is_unharmed)(uint64_t seed, bool has_safeguard)) {
    bool was_harmed = false;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        ck_assert_msg(is_unharmed(seed, true), "harmed with seed %d", (int)seed);
        was_harmed = was_harmed || !is_unharmed(seed, false);
    }
    ck_assert_msg(was_harmed, "the scenario does not need its safeguard");
}

TEST(a_message_from_after_the_cut_makes_its_receiver_record_first) {
    check_safeguard(keeps_cause_with_effect);
}

TEST(a_coordinator_confirms_its_epoch_after_it_has_recorded) {
    check_safeguard(refuses_a_deposed_record);
}

TEST_EACH(a_cut_that_loses_a_module_is_taken_again, 2) {
    struct world *world = world_create((uint64_t)_i, 2, 3, NO_RULE);
    struct archive archive = backup_create();
    struct client *client = connect_and_create(world, 0, "t");
    int64_t q = key_in_cluster(world, Q, 0);
    commit_value(client, "t", q, 1);
    uint32_t victim = _i == 0 ? world_coordinator(world, Q) : world_follower(world, Q);
    client_start(client, take_checkpoint, &archive);
    ck_assert(world_await(world, has_recorded, world_module(world, 0), 5 * SECOND_US));
    sim_crash(world->sim, victim);
    EXPECT_RUNS(client, client_finish(client));
    struct error err;
    struct checkpoint_manifest manifest;
    EXPECT_OK(archive_read(&archive, 1, &world->arena, &manifest, &err));
    ck_assert_uint_gt(manifest.record.attempts, 1);
    ck_assert_uint_eq(manifest.record.participant_count, world->module_count - 1);
    world_destroy(world);

    world = restore((uint64_t)_i, &archive, 1);
    ck_assert_int_eq(committed_value(client_connect(world, 0), "t", q), 1);
    world_destroy(world);
    backup_destroy(&archive);
}
