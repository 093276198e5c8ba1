/* The replicated log in the simulator: ordinary life, planned stops, recovery and chaos. */
#include "base/log.h"
#include "tests/cluster/chaos.h"
#include "tests/cluster/ledger.h"
#include "tests/support/unit.h"

#define LIMIT_US (20 * SECOND_US)
#define METHOD_COUNT (ELECTION_HIRSCHBERG_SINCLAIR + 1)
#define CHAOS_BATCHES 4
#define SEEDS_PER_BATCH 25

static uint32_t begin(struct ledger *ledger, struct ledger_options options) {
    log_set_level(LOG_NOTHING);
    ledger_start(ledger, &options);
    ck_assert(ledger_commit(ledger, LIMIT_US) && ledger_await_agreement(ledger, LIMIT_US));
    return ledger_coordinator(ledger);
}

static void finish(struct ledger *ledger) {
    ck_assert(ledger_commit(ledger, LIMIT_US) && ledger_await_agreement(ledger, LIMIT_US));
    ledger_end(ledger);
    ck_assert_pstr_eq(ledger->violation, NULL);
}

static void commit_many(struct ledger *ledger, uint32_t count) {
    while (count-- > 0)
        ck_assert(ledger_commit(ledger, LIMIT_US));
}

TEST_EACH(writes_resume_within_a_second_of_a_coordinators_death, 4 * METHOD_COUNT) {
    struct ledger ledger;
    uint32_t old = begin(&ledger, (struct ledger_options){(uint64_t)_i, 3 + (uint32_t)_i / 8 * 2,
                                                          .settings.election = _i % METHOD_COUNT});
    sim_kill(ledger.sim, old);
    ck_assert(ledger_commit(&ledger, SECOND_US));
    struct arena arena = {0};
    uint32_t count, winner = ledger_coordinator(&ledger);
    struct election_record *records =
        replica_elections(ledger_module(&ledger, winner)->replica, &arena, &count);
    ck_assert_int_eq(records[count - 1].method, _i % METHOD_COUNT);
    ck_assert_uint_eq(records[count - 1].winner, winner);
    ck_assert_uint_gt(records[count - 1].messages, 0);
    arena_release(&arena);
    finish(&ledger);
}

TEST_EACH(a_frozen_coordinator_is_replaced_and_serves_nothing_when_it_wakes, METHOD_COUNT) {
    struct ledger ledger;
    uint32_t old = begin(&ledger, (struct ledger_options){1, 3, .settings.election = _i});
    sim_pause(ledger.sim, old, true);
    ck_assert(ledger_commit(&ledger, 3 * SECOND_US));
    uint32_t commits = ledger.commits;
    ledger_write(&ledger, old, 1);
    ledger_read(&ledger, old);
    sim_pause(ledger.sim, old, false);
    sim_run(ledger.sim, 5 * SECOND_US);
    ck_assert_uint_eq(ledger.commits, commits);
    ck_assert_uint_eq(ledger.reads, 0);
    finish(&ledger);
}

TEST(neither_a_restarted_follower_nor_a_busy_disk_causes_an_election) {
    struct ledger ledger;
    uint32_t coordinator = begin(&ledger, (struct ledger_options){.seed = 1, .modules = 3});
    sim_crash(ledger.sim, (coordinator + 1) % 3);
    sim_start_all(ledger.sim);
    sim_set_disk_delay(ledger.sim, coordinator, 300000);
    commit_many(&ledger, 300);
    finish(&ledger);
    ck_assert_uint_eq(ledger.coordinators, 1);
}

TEST_EACH(a_follower_catches_up_from_the_log_or_else_from_files, 2) {
    struct ledger ledger;
    uint32_t coordinator =
        begin(&ledger, (struct ledger_options){1, 3, .flush_entries = _i ? 5 : 0});
    sim_crash(ledger.sim, (coordinator + 1) % 3);
    sim_run(ledger.sim, 2 * SECOND_US);
    ledger_write_file(&ledger, coordinator, 300000);
    commit_many(&ledger, 20);
    sim_start_all(ledger.sim);
    finish(&ledger);
    ck_assert_int_eq(ledger.installs, _i);
}

static void note_retirement(struct replica_wait *wait, const struct error *failure) {
    ck_assert_ptr_null(failure);
    wait->done = NULL;
}

static bool has_retired(void *wait) {
    return ((struct replica_wait *)wait)->done == NULL;
}

TEST_EACH(a_retiring_coordinator_hands_over_without_failing_a_write, METHOD_COUNT) {
    struct ledger ledger;
    uint32_t old = begin(&ledger, (struct ledger_options){2, 3, .settings.election = _i});
    uint32_t commits = ledger.commits;
    struct replica_wait wait;
    ledger_write(&ledger, old, 100);
    replica_retire(ledger_module(&ledger, old)->replica, &wait, note_retirement);
    ck_assert(sim_run_until(ledger.sim, has_retired, &wait, SECOND_US / 10));
    ck_assert_uint_eq(ledger.commits, commits + 1);
    sim_kill(ledger.sim, old);
    finish(&ledger);
    ck_assert_uint_eq(ledger.coordinators, 2);
}

TEST_EACH(a_cluster_that_lost_its_majority_stays_down_until_recovery_is_forced, 6) {
    struct ledger ledger;
    struct error err;
    uint32_t count = _i < 3 ? 3 : 5, survivor = (uint32_t)_i % 3;
    begin(&ledger, (struct ledger_options){(uint64_t)_i, count, .flush_entries = 3});
    commit_many(&ledger, 10);
    ck_assert(ledger_await_agreement(&ledger, LIMIT_US));
    for (uint32_t module = 0; module < count; module++) {
        sim_crash(ledger.sim, module);
        if (module != survivor)
            sim_wipe(ledger.sim, module);
    }
    sim_start_all(ledger.sim);
    ck_assert(!ledger_commit(&ledger, LIMIT_US));

    EXPECT_OK(replica_force_recovery(ledger_module(&ledger, survivor)->io, sim_config(ledger.sim),
                                     survivor, &err));
    sim_kill(ledger.sim, survivor);
    sim_start(ledger.sim, survivor);
    ck_assert(ledger_commit(&ledger, LIMIT_US) && ledger_await_agreement(&ledger, LIMIT_US));
    sim_crash(ledger.sim, survivor);
    finish(&ledger);
}

TEST_EACH(the_log_keeps_its_promises_under_every_fault, CHAOS_BATCHES) {
    log_set_level(LOG_NOTHING);
    for (int seed = _i * SEEDS_PER_BATCH; seed < (_i + 1) * SEEDS_PER_BATCH; seed++) {
        const char *violation = chaos_run((uint64_t)seed);
        ck_assert_msg(!violation, "seed %d: %s", seed, violation);
    }
}
