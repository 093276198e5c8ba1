/* For each safeguard of the log, a scenario that ends well with it and badly without it. */
#include "base/log.h"
#include "net/safeguard.h"
#include "tests/cluster/ledger.h"
#include "tests/support/unit.h"

#define LIMIT_US (20 * SECOND_US)
#define SEED_COUNT 6
#define FAR_AHEAD ((uint64_t)1 << 40)

static const char stalled[] = "the cluster made no progress";
static const char lost_commit[] = "a new coordinator lacks a commit";
static const char clock_behind[] = "a new coordinator's clock is behind a read point";

/* A is the coordinator, and B and C are its followers of highest rank. */
struct cast {
    struct ledger ledger;
    struct sim *sim;
    uint32_t a, b, c;
};

/* Returns whether the cluster made the progress that it should have so far. */
typedef bool scenario(struct cast *cast);

static const char *play(scenario *script, const struct ledger_options *options) {
    struct cast cast;
    struct ledger *ledger = &cast.ledger;
    log_set_level(LOG_NOTHING);
    ledger_start(ledger, options);
    ck_assert(ledger_commit(ledger, LIMIT_US) && ledger_await_agreement(ledger, LIMIT_US));
    cast.sim = ledger->sim;
    cast.a = ledger_coordinator(ledger);
    cast.b = options->modules - 1 - (cast.a == options->modules - 1);
    cast.c = cast.b - 1 - (cast.a == cast.b - 1);
    bool has_progressed = script(&cast);
    sim_heal(cast.sim);
    has_progressed &= ledger_commit(ledger, LIMIT_US) && ledger_await_agreement(ledger, LIMIT_US);
    ledger_end(ledger);
    return ledger->violation || has_progressed ? ledger->violation : stalled;
}

/* What a crash keeps is left to chance, so not every seed need show the violation. */
static void expect_need(enum safeguard safeguard, scenario *script, struct ledger_options options,
                        const char *expected) {
    const char *violation = NULL;
    for (options.seed = 0; options.seed < SEED_COUNT; options.seed++) {
        options.waived = 0;
        ck_assert_pstr_eq(play(script, &options), NULL);
        options.waived = 1U << safeguard;
        violation = violation ? violation : play(script, &options);
    }
    ck_assert_pstr_eq(violation, expected);
}

static void commit_without_c(struct cast *cast) {
    sim_kill(cast->sim, cast->c);
    ck_assert(ledger_commit(&cast->ledger, LIMIT_US));
}

static bool leave_b_and_c_alone(struct cast *cast) {
    sim_pause(cast->sim, cast->a, true);
    sim_start_all(cast->sim);
    sim_run(cast->sim, LIMIT_US);
    return true;
}

static bool wipe_the_second_copy(struct cast *cast) {
    commit_without_c(cast);
    sim_crash(cast->sim, cast->b);
    sim_wipe(cast->sim, cast->b);
    return leave_b_and_c_alone(cast);
}

TEST(a_wiped_module_does_not_help_to_elect_one_that_lacks_a_commit) {
    expect_need(SAFEGUARD_DISK_ID, wipe_the_second_copy, (struct ledger_options){.modules = 3},
                lost_commit);
}

static bool rot_the_second_copy(struct cast *cast) {
    commit_without_c(cast);
    sim_crash(cast->sim, cast->b);
    ledger_rot_log(&cast->ledger, cast->b, false);
    return leave_b_and_c_alone(cast);
}

TEST(an_acknowledged_entry_that_rots_is_not_cut_as_a_torn_tail) {
    expect_need(SAFEGUARD_TORN_TAIL, rot_the_second_copy, (struct ledger_options){.modules = 3},
                lost_commit);
}

static bool lose_the_only_file(struct cast *cast) {
    sim_hang_disk(cast->sim, cast->a, true); /* It sends the entry, but cannot read the file. */
    ledger_write_file(&cast->ledger, cast->a, 1000);
    sim_run(cast->sim, SECOND_US / 10);
    sim_crash(cast->sim, cast->a);
    sim_wipe(cast->sim, cast->a);
    return ledger_commit(&cast->ledger, LIMIT_US);
}

TEST(an_entry_is_not_appended_before_its_file_has_come) {
    expect_need(SAFEGUARD_FILES_FIRST, lose_the_only_file, (struct ledger_options){.modules = 3},
                "an entry was applied without its file");
}

static void read_far_ahead(struct cast *cast) {
    net_witness(ledger_module(&cast->ledger, cast->a)->net, FAR_AHEAD);
    ledger_read(&cast->ledger, cast->a);
    sim_run(cast->sim, SECOND_US / 10);
}

static bool crash_above_the_ceiling(struct cast *cast) {
    sim_kill(cast->sim, cast->c);
    sim_hang_disk(cast->sim, cast->b, true);
    read_far_ahead(cast);
    sim_crash(cast->sim, cast->b);
    sim_hang_disk(cast->sim, cast->b, false);
    sim_isolate(cast->sim, cast->a, true);
    return leave_b_and_c_alone(cast);
}

TEST(a_time_above_the_durable_ceiling_is_not_confirmed) {
    expect_need(SAFEGUARD_CLOCK_CEILING, crash_above_the_ceiling,
                (struct ledger_options){.modules = 3}, clock_behind);
}

static bool hang_the_favourites_disk(struct cast *cast) {
    sim_hang_disk(cast->sim, cast->b, true);
    sim_kill(cast->sim, cast->a);
    return ledger_commit(&cast->ledger, LIMIT_US);
}

TEST_EACH(a_nominee_with_a_hung_disk_makes_way, ELECTION_HIRSCHBERG_SINCLAIR + 1) {
    expect_need(SAFEGUARD_FITNESS, hang_the_favourites_disk,
                (struct ledger_options){.modules = 5, .settings.election = _i}, stalled);
}

static bool mute_the_favourite(struct cast *cast) {
    for (uint32_t other = 0; other < cast->ledger.options.modules; other++)
        sim_block(cast->sim, cast->b, other, other != cast->c);
    sim_kill(cast->sim, cast->a);
    return ledger_commit(&cast->ledger, LIMIT_US);
}

TEST_EACH(a_module_that_hears_all_but_reaches_few_makes_way, ELECTION_HIRSCHBERG_SINCLAIR + 1) {
    struct ledger_options options = {1, 5, .settings.election = _i};
    if (_i == ELECTION_BULLY)
        expect_need(SAFEGUARD_FITNESS, mute_the_favourite, options, stalled);
    else
        ck_assert_pstr_eq(play(mute_the_favourite, &options), NULL);
}

static bool lose_the_only_clock(struct cast *cast) {
    sim_isolate(cast->sim, cast->a, true);
    read_far_ahead(cast);
    sim_break(cast->sim, cast->a, cast->b);
    sim_break(cast->sim, cast->a, cast->c);
    sim_crash(cast->sim, cast->a);
    sim_wipe(cast->sim, cast->a);
    return true;
}

TEST(a_read_point_does_not_rest_on_one_modules_disk) {
    expect_need(
        SAFEGUARD_TWO_CONFIRMATIONS, lose_the_only_clock,
        (struct ledger_options){.modules = 3, .settings = {.write_quorum = 3, .read_quorum = 1}},
        clock_behind);
}
