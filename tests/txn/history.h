/* tests/txn/history.h: clients work on a bank while modules fail, and what they were told is
 * judged.
 */
#pragma once

#include "base/common.h"

/* Fails the test that is running if the system breaks a promise. Returns the simulator's trace. */
uint64_t history_run(uint64_t seed);
