#include <stdlib.h>

#include "engine/run/tasks.h"
#include "tests/support/unit.h"

/* Each character is a task of that fragment, with 100 rows. */
static struct task_queue queue_of(const char *fragments, struct task_list *tasks) {
    for (const char *next = fragments; *next; next++)
        ARRAY_PUSH(NULL, tasks, (struct stage_task){.fragment = (uint32_t)*next, .rows = 100});
    struct task_queue queue = {.tasks = tasks};
    task_queue_add(&queue, (struct task_range){0, tasks->count});
    return queue;
}

TEST(threads_keep_to_their_own_fragments_until_they_must_help) {
    struct task_list tasks = {0};
    struct task_queue queue = queue_of("aabbbbb", &tasks);
    uint32_t spans[2] = {NO_SPAN, NO_SPAN}, task;
    const uint32_t expected[] = {2, 0, 3, 1, 4, 5, 6};
    for (size_t turn = 0; turn < ARRAY_COUNT(expected); turn++) {
        ck_assert(task_queue_take(&queue, &spans[turn % 2], &task));
        ck_assert_uint_eq(task, expected[turn]);
    }
    ck_assert(!task_queue_take(&queue, &spans[0], &task));
    task_queue_release(&queue);
    free(tasks.items);
}

TEST(a_victim_gives_half_of_what_it_has_not_started_and_at_last_its_only_task) {
    struct task_list tasks = {0};
    struct task_queue queue = queue_of("aaaaaaaaa", &tasks);
    uint32_t span = NO_SPAN, task;
    ck_assert(task_queue_take(&queue, &span, &task));
    const struct task_range expected[] = {{5, 9}, {3, 5}, {2, 3}, {1, 2}};
    struct task_ranges given = {0};
    for (size_t i = 0; i <= ARRAY_COUNT(expected); i++)
        task_queue_give(&queue, &(struct thief_pace){.done_rows = queue.done_rows}, 0, &given);
    ck_assert_uint_eq(given.count, ARRAY_COUNT(expected));
    ck_assert_mem_eq(given.items, expected, sizeof expected);
    task_queue_release(&queue);
    free(given.items);
    free(tasks.items);
}

TEST_EACH(a_thief_gets_more_the_faster_it_has_been, 3) {
    static const struct {
        uint64_t thief_rows, victim_rows;
        uint32_t tasks;
    } cases[] = {{20000, 10000, 8}, {10000, 20000, 2}, {0, 40000, 1}};
    struct task_list tasks = {0};
    struct task_queue queue = queue_of("aaaaaaaaaa", &tasks);
    struct task_ranges given = {0};
    queue.done_rows = cases[_i].victim_rows;
    task_queue_give(&queue, &(struct thief_pace){.done_rows = cases[_i].thief_rows}, 0, &given);
    ck_assert_uint_eq(given.items[0].end - given.items[0].first, cases[_i].tasks);
    task_queue_release(&queue);
    free(given.items);
    free(tasks.items);
}

TEST(a_module_can_steal_back_all_that_it_gave) {
    struct task_list tasks = {0};
    struct task_queue queue = queue_of("a", &tasks);
    struct task_ranges given = {0};
    uint32_t span = NO_SPAN, task;
    task_queue_give(&queue, &(struct thief_pace){.done_rows = queue.done_rows}, 0, &given);
    task_queue_add(&queue, given.items[0]);
    ck_assert(task_queue_take(&queue, &span, &task));
    ck_assert_uint_eq(task, 0);
    task_queue_release(&queue);
    free(given.items);
    free(tasks.items);
}

TEST(a_last_task_does_not_go_back_and_forth_between_idle_modules) {
    struct task_list tasks = {0};
    struct task_queue one = queue_of("a", &tasks), other = {.tasks = &tasks};
    struct task_ranges there = {0}, back = {0};
    task_queue_give(&one, &(struct thief_pace){0}, 0, &there);
    task_queue_add_loot(&other, &there);
    ck_assert(!task_queue_give(&other, &(struct thief_pace){0}, 0, &back));
    ck_assert_uint_eq(other.count, 1);
    task_queue_release(&one);
    task_queue_release(&other);
    free(there.items);
    free(tasks.items);
}

/* The victim has done 10,000 rows in 10 ms, and so needs 1 ms for the 1,000 that it has left. */
TEST_EACH(what_a_thief_has_left_and_how_long_it_waits_count_against_it, 5) {
    static const struct {
        struct thief_pace thief;
        uint32_t tasks;
        bool may_ask_again;
    } cases[] = {
        {{10000, 400, 0}, 3, true},  {{10000, 1000, 0}, 0, true},  {{10000, 0, 600}, 5, false},
        {{2000, 0, 1100}, 0, false}, {{10000, 0, 1100}, 5, false},
    };
    struct task_list tasks = {0};
    struct task_queue queue = queue_of("aaaaaaaaaa", &tasks);
    struct task_ranges given = {0};
    queue.done_rows = 10000;
    ck_assert_int_eq(task_queue_give(&queue, &cases[_i].thief, 10000, &given),
                     cases[_i].may_ask_again);
    ck_assert_uint_eq(10 - queue.count, cases[_i].tasks);
    task_queue_release(&queue);
    free(given.items);
    free(tasks.items);
}

TEST(a_module_asks_the_earlier_the_longer_answers_take_but_not_twice_in_a_row) {
    struct task_list tasks = {0};
    struct task_queue queue = queue_of("aaaaaaaaaa", &tasks);
    queue.done_rows = 10000;
    ck_assert(!task_queue_runs_low(&queue, 10000, 400));
    ck_assert(task_queue_runs_low(&queue, 10000, 600));
    task_queue_add_loot(&queue, &(struct task_ranges){0});
    for (uint32_t span = NO_SPAN, task; queue.count > 5; task_queue_take(&queue, &span, &task))
        ck_assert(!task_queue_runs_low(&queue, 10000, 600));
    ck_assert(task_queue_runs_low(&queue, 10000, 600));
    task_queue_release(&queue);
    free(tasks.items);
}

TEST(a_victim_that_is_still_on_its_first_task_does_not_pass_for_a_fast_one) {
    struct task_list tasks = {0};
    struct task_queue queue = queue_of("abcde", &tasks);
    struct task_ranges given = {0};
    uint32_t span = NO_SPAN, task;
    ck_assert(task_queue_take(&queue, &span, &task));
    ck_assert(task_queue_give(&queue, &(struct thief_pace){.delay_us = 4000}, 100, &given));
    ck_assert_uint_eq(queue.count, 2);
    task_queue_release(&queue);
    free(given.items);
    free(tasks.items);
}

static bool is_partition(struct task_range first, struct task_range second, uint32_t task_count) {
    struct task_range both[] = {first, second};
    return task_ranges_are_partition(&(struct task_ranges){both, 2, 2}, task_count);
}

TEST(tasks_add_up_only_if_none_is_missing_or_done_twice) {
    ck_assert(is_partition((struct task_range){3, 5}, (struct task_range){0, 3}, 5));
    ck_assert(!is_partition((struct task_range){3, 5}, (struct task_range){0, 3}, 6));
    ck_assert(!is_partition((struct task_range){3, 5}, (struct task_range){0, 2}, 5));
    ck_assert(!is_partition((struct task_range){2, 4}, (struct task_range){0, 3}, 5));
}
