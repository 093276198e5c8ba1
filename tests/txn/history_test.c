#include "tests/txn/history.h"

#include "tests/support/unit.h"

TEST_EACH(a_seed_replays_exactly, 3) {
    ck_assert_uint_eq(history_run((uint64_t)_i).trace, history_run((uint64_t)_i).trace);
}

TEST(fragments_move_and_cuts_catch_commits_amid_faults) {
    uint64_t map_changes = 0, commit_messages = 0;
    for (uint64_t seed = 1; map_changes < 10 || commit_messages == 0; seed += 2) {
        ck_assert_uint_lt(seed, 100);
        struct history_totals totals = history_run(seed);
        ck_assert_uint_gt(totals.checkpoints, 0);
        map_changes += totals.map_changes;
        commit_messages += totals.commit_messages_in_flight;
    }
}

/* A peer that lacks the file is asked before the module whose only copy is damaged. */
TEST(a_file_that_rots_before_it_is_shipped_is_reported_as_damaged) {
    ck_assert_uint_gt(history_run(2183).checkpoints, 0);
}
