#include "base/loop/rush.h"

#include <sched.h>

bool rush_count_turn(struct rush *rush, uint64_t now_us, uint64_t compute_steps) {
    if (compute_steps != rush->compute_steps) {
        *rush = (struct rush){.period_start_us = now_us, .compute_steps = compute_steps};
    } else if (now_us - rush->period_start_us >= RUSH_PERIOD_US) {
        uint64_t periods = (now_us - rush->period_start_us) / RUSH_PERIOD_US;
        if (rush->turns < periods * RUSH_TURNS_PER_PERIOD)
            rush->busy_periods = 0;
        else if (rush->busy_periods < RUSH_BUSY_PERIODS)
            rush->busy_periods++;
        rush->period_start_us = now_us;
        rush->turns = 0;
    }
    rush->turns++;
    return rush->busy_periods == RUSH_BUSY_PERIODS;
}

void rush_follow(bool is_rush) {
    static _Thread_local bool was_rush, has_changed_policy;
    if (is_rush == was_rush)
        return;
    was_rush = is_rush;
    if (is_rush)
        has_changed_policy = sched_getscheduler(0) == SCHED_OTHER;
    if (has_changed_policy)
        sched_setscheduler(0, is_rush ? SCHED_BATCH : SCHED_OTHER, &(struct sched_param){0});
}
