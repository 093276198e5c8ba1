#include "tests/txn/history.h"

#include "tests/support/unit.h"

TEST_EACH(a_seed_replays_exactly, 3) {
    ck_assert_uint_eq(history_run((uint64_t)_i), history_run((uint64_t)_i));
}
