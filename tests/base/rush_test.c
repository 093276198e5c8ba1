/* When the loop and its guests stop taking cores from others. */
#include <sched.h>

#include "base/loop/rush.h"
#include "tests/support/unit.h"

#define QUICK_US (RUSH_PERIOD_US / RUSH_TURNS_PER_PERIOD)

struct story {
    struct rush rush;
    uint64_t now_us, compute_steps;
};

/* Returns whether the last turn was in a rush. */
static bool turn_for(struct story *story, uint32_t periods, uint64_t gap_us) {
    bool is_rush = false;
    for (uint64_t end_us = story->now_us + periods * RUSH_PERIOD_US; story->now_us < end_us;
         story->now_us += gap_us)
        is_rush = rush_count_turn(&story->rush, story->now_us, story->compute_steps);
    return is_rush;
}

TEST(a_rush_begins_after_a_long_run_of_quick_turns) {
    struct story story = {0};
    ck_assert(!turn_for(&story, 3 * RUSH_BUSY_PERIODS, 2 * QUICK_US));
    ck_assert(!turn_for(&story, RUSH_BUSY_PERIODS, QUICK_US));
    ck_assert(turn_for(&story, 1, QUICK_US));
    ck_assert(turn_for(&story, 3 * RUSH_BUSY_PERIODS, QUICK_US));
}

TEST_EACH(a_scan_or_slow_turns_or_a_pause_end_a_rush_and_it_must_begin_anew, 3) {
    struct story story = {0};
    ck_assert(turn_for(&story, 2 * RUSH_BUSY_PERIODS, QUICK_US));
    if (_i == 0)
        story.compute_steps++;
    else if (_i == 1)
        turn_for(&story, 1, 2 * QUICK_US);
    else
        story.now_us += RUSH_PERIOD_US;
    ck_assert(!rush_count_turn(&story.rush, story.now_us, story.compute_steps));
    ck_assert(!turn_for(&story, RUSH_BUSY_PERIODS, QUICK_US));
    ck_assert(turn_for(&story, 1, QUICK_US));
}

TEST(a_thread_follows_a_rush_unless_its_policy_was_chosen) {
    int usual = sched_getscheduler(0);
    rush_follow(true);
    ck_assert_int_eq(sched_getscheduler(0), usual == SCHED_OTHER ? SCHED_BATCH : usual);
    rush_follow(false);
    ck_assert_int_eq(sched_getscheduler(0), usual);

    ck_assert_int_eq(sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0}), 0);
    rush_follow(true);
    ck_assert_int_eq(sched_getscheduler(0), SCHED_IDLE);
    rush_follow(false);
    ck_assert_int_eq(sched_getscheduler(0), SCHED_IDLE);
}
