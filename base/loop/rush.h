/* base/loop/rush.h: a rush is a long run of short turns, such as many keyed statements make.
 *
 * Usually the loop and its guests take a core as soon as they are woken, so that they never wait
 * behind a scan. In a rush they only take it from each other, and from clients that have more to
 * send. So they wait for it instead, and each turn finds more to do. They also yield it before they
 * sleep, since what they wait for often comes meanwhile, and then nobody has to wake them. Waiting
 * behind a thread that keeps its core makes turns rare, which ends the rush. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define RUSH_PERIOD_US 10000
#define RUSH_TURNS_PER_PERIOD 20
#define RUSH_BUSY_PERIODS 10

struct rush {
    uint64_t period_start_us, compute_steps;
    uint32_t turns, busy_periods;
};

/* Returns whether there is a rush. A change in compute_steps ends one at once. */
bool rush_count_turn(struct rush *rush, uint64_t now_us, uint64_t compute_steps);
/* Sets how the calling thread is scheduled, unless the operator has chosen a policy. */
void rush_follow(bool is_rush);
