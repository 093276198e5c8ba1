/* tests/txn/history.h: clients work on a bank while modules fail, and what they were told is
 * judged.
 */
#pragma once

#include "base/common.h"

struct history_totals {
    uint64_t trace; /* The simulator's. */
    uint64_t map_changes, commit_messages_in_flight;
    uint32_t checkpoints; /* Each was restored and judged. */
};

/* Fails the test that is running if the system breaks a promise. Odd seeds have an operator. */
struct history_totals history_run(uint64_t seed);
