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

/* In these a file rots before it is shipped, or goes while a move still needs it. */
static const uint64_t hard_seeds[] = {2183, 11163, 11917, 15427, 16429, 19745};

TEST_EACH(moves_and_merges_cope_with_files_that_go_bad, ARRAY_COUNT(hard_seeds)) {
    ck_assert_uint_gt(history_run(hard_seeds[_i]).checkpoints, 0);
}
