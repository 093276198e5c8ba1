/* tests/cluster/chaos.h: a ledger under a seeded mix of every fault that it should survive. */
#pragma once

#include <stdint.h>

/* The seed also picks the number of modules, the quorums and the election. Returns the promise that
 * was broken, or NULL. Once the faults end, the cluster must agree and commit again. */
const char *chaos_run(uint64_t seed);
