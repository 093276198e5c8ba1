/* Adding, removing and replacing modules. tests/cluster/chaos.h does the same amid faults. */
#include "base/log.h"
#include "tests/cluster/ledger.h"
#include "tests/support/unit.h"

#define LIMIT_US (20 * SECOND_US)

static uint32_t begin(struct ledger *ledger, uint32_t modules) {
    log_set_level(LOG_NOTHING);
    ledger_start(ledger, &(struct ledger_options){modules, modules, .flush_entries = 4});
    for (int i = 0; i < 10; i++)
        ck_assert(ledger_commit(ledger, LIMIT_US));
    ck_assert(ledger_await_agreement(ledger, LIMIT_US));
    return ledger_coordinator(ledger);
}

static void finish(struct ledger *ledger) {
    ck_assert(ledger_commit(ledger, LIMIT_US) && ledger_await_agreement(ledger, LIMIT_US));
    ledger_end(ledger);
    ck_assert_pstr_eq(ledger->violation, NULL);
}

static uint32_t add(struct ledger *ledger) {
    uint32_t module = sim_add_module(ledger->sim, 0);
    ledger_reconfigure_all(ledger);
    return module;
}

static void dismiss(struct ledger *ledger, uint32_t module) {
    sim_set_standing(ledger->sim, module, STANDING_LEAVING);
    ledger_reconfigure_all(ledger);
}

static uint64_t voters(const struct ledger *ledger) {
    return replica_voters(ledger_module(ledger, ledger_coordinator(ledger))->replica);
}

TEST(a_cluster_of_three_that_grows_to_five_survives_the_loss_of_two) {
    struct ledger ledger;
    begin(&ledger, 3);
    add(&ledger);
    add(&ledger);
    sim_start_all(ledger.sim);
    ck_assert(ledger_await_voters(&ledger, LIMIT_US));
    ck_assert_uint_eq(ledger.coordinators, 1);
    sim_crash(ledger.sim, 1);
    sim_crash(ledger.sim, 2);
    ck_assert(ledger_commit(&ledger, LIMIT_US));
    sim_crash(ledger.sim, 0);
    ck_assert(!ledger_commit(&ledger, LIMIT_US));
    sim_start_all(ledger.sim);
    finish(&ledger);
}

TEST(a_module_that_has_not_caught_up_is_in_no_quorum) {
    struct ledger ledger;
    uint32_t coordinator = begin(&ledger, 3), added = add(&ledger);
    sim_start(ledger.sim, added);
    sim_hang_disk(ledger.sim, added, true);
    sim_crash(ledger.sim, (coordinator + 1) % 3);
    ck_assert(!ledger_await_voters(&ledger, LIMIT_US));
    ck_assert_uint_eq(voters(&ledger), 07);
    ck_assert(ledger_commit(&ledger, SECOND_US));
    sim_heal(ledger.sim);
    ck_assert(ledger_await_voters(&ledger, LIMIT_US));
    finish(&ledger);
}

TEST_EACH(every_module_can_be_replaced_in_turn, 3) {
    struct ledger ledger;
    uint32_t count = (uint32_t)_i + 1;
    begin(&ledger, count);
    for (uint32_t old = 0; old < count; old++) {
        sim_start(ledger.sim, add(&ledger));
        dismiss(&ledger, old);
        ck_assert(ledger_await_voters(&ledger, LIMIT_US) && ledger_commit(&ledger, LIMIT_US));
    }
    for (uint32_t module = 0; module < 2 * count; module++)
        sim_crash(ledger.sim, module);
    sim_start_all(ledger.sim);
    ck_assert(ledger_commit(&ledger, LIMIT_US));
    ck_assert_uint_eq(voters(&ledger), ((1U << count) - 1) << count);
    finish(&ledger);
}

TEST(a_dead_module_stays_a_voter_until_its_replacement_is_one) {
    struct ledger ledger;
    uint32_t dead = begin(&ledger, 3), added = add(&ledger);
    sim_crash(ledger.sim, dead);
    dismiss(&ledger, dead);
    ck_assert(!ledger_await_voters(&ledger, LIMIT_US));
    ck_assert_uint_eq(voters(&ledger), 07);
    sim_start(ledger.sim, added);
    ck_assert(ledger_await_voters(&ledger, LIMIT_US));
    sim_crash(ledger.sim, ledger_coordinator(&ledger));
    finish(&ledger);
}

TEST(a_removal_that_would_stop_the_cluster_waits) {
    struct ledger ledger;
    uint32_t coordinator = begin(&ledger, 3);
    sim_crash(ledger.sim, (coordinator + 1) % 3);
    sim_run(ledger.sim, SECOND_US);
    dismiss(&ledger, (coordinator + 2) % 3);
    ck_assert(!ledger_await_voters(&ledger, LIMIT_US));
    ck_assert(ledger_commit(&ledger, SECOND_US));
    sim_start_all(ledger.sim);
    ck_assert(ledger_await_voters(&ledger, LIMIT_US));
    finish(&ledger);
}

TEST(one_of_two_that_missed_a_change_is_not_elected_by_the_others_wiped_disk) {
    struct ledger ledger;
    uint32_t coordinator = begin(&ledger, 2), other = 1 - coordinator, added = add(&ledger);
    sim_start(ledger.sim, added);
    while (voters(&ledger) == 03)
        sim_run(ledger.sim, 1);
    sim_kill(ledger.sim, other);
    ck_assert(!ledger_commit(&ledger, SECOND_US));
    sim_crash(ledger.sim, coordinator);
    sim_wipe(ledger.sim, coordinator);
    sim_kill(ledger.sim, added);
    sim_start(ledger.sim, coordinator);
    sim_start(ledger.sim, other);
    ck_assert(ledger_commit(&ledger, LIMIT_US));
    sim_start_all(ledger.sim);
    ck_assert(ledger_await_voters(&ledger, LIMIT_US));
    finish(&ledger);
}

TEST(a_deposed_coordinator_cannot_remove_a_module_with_the_help_of_a_wiped_disk) {
    struct ledger ledger;
    uint32_t deposed = begin(&ledger, 3), leaver = (deposed + 1) % 3, wiped = (deposed + 2) % 3;
    sim_block(ledger.sim, deposed, leaver, true);
    sim_block(ledger.sim, leaver, deposed, true);
    sim_set_disk_delay(ledger.sim, deposed, SECOND_US / 5);
    sim_set_standing(ledger.sim, leaver, STANDING_LEAVING);
    ledger_reconfigure(&ledger, deposed);
    sim_block(ledger.sim, deposed, wiped, true);
    sim_run(ledger.sim, SECOND_US / 5);
    sim_pause(ledger.sim, deposed, true);
    while (ledger.coordinators == 1)
        sim_run(ledger.sim, SECOND_US / 10);
    ck_assert(ledger_commit(&ledger, LIMIT_US));

    sim_crash(ledger.sim, wiped);
    sim_wipe(ledger.sim, wiped);
    sim_isolate(ledger.sim, leaver, true);
    sim_block(ledger.sim, deposed, wiped, false);
    sim_start(ledger.sim, wiped);
    sim_pause(ledger.sim, deposed, false);
    ck_assert(!ledger_commit(&ledger, LIMIT_US));
    sim_heal(ledger.sim);
    finish(&ledger);
}

TEST(a_wiped_founder_does_not_take_itself_for_the_whole_cluster) {
    struct ledger ledger;
    log_set_level(LOG_NOTHING);
    ledger_start(&ledger, &(struct ledger_options){.seed = 1, .modules = 1});
    ck_assert(ledger_commit(&ledger, LIMIT_US));
    add(&ledger);
    add(&ledger);
    sim_start_all(ledger.sim);
    ck_assert(ledger_await_voters(&ledger, LIMIT_US) && ledger_commit(&ledger, LIMIT_US));
    sim_crash(ledger.sim, 0);
    sim_wipe(ledger.sim, 0);
    sim_isolate(ledger.sim, 0, true);
    sim_start(ledger.sim, 0);
    sim_run(ledger.sim, LIMIT_US);
    ck_assert_uint_eq(replica_last_index(ledger_module(&ledger, 0)->replica), 0);
    sim_heal(ledger.sim);
    finish(&ledger);
}
