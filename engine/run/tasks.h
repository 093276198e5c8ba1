/* engine/run/tasks.h: a stage's tasks in one cluster, who has yet to start which, and the proof
 * that each was done exactly once. Pure bookkeeping: the caller locks. */
#pragma once

#include "base/array.h"
#include "base/codec.h"

/* Every module of a cluster lists the same tasks in the same order, by fragment, so a task's number
 * means the same to all. */
struct stage_task {
    uint32_t fragment;
    uint32_t unit; /* Its position in the driver's pinned table, if tasks are units. */
    uint64_t rows;
    bool is_stolen; /* By this module. */
};

struct task_list {
    ARRAY_FIELDS(struct stage_task);
};

/* The tasks numbered from first up to end. */
struct task_range {
    uint32_t first, end;
};

/* Its items are on the heap. */
struct task_ranges {
    ARRAY_FIELDS(struct task_range);
};

/* Extends the last range if the new one follows it. */
void task_ranges_add(struct task_ranges *ranges, struct task_range range);
void task_ranges_encode(struct buffer *out, const struct task_ranges *ranges);
/* Adds to ranges. Fails the reader unless each is within task_count. */
void task_ranges_decode(struct reader *in, uint32_t task_count, struct task_ranges *ranges);
/* Whether they hold each number below task_count exactly once. Sorts them. */
bool task_ranges_are_partition(struct task_ranges *ranges, uint32_t task_count);

#define NO_SPAN UINT32_MAX

/* The tasks that this module has and no thread has started. {0} with its tasks set is empty. */
struct task_queue {
    const struct task_list *tasks;
    ARRAY(struct task_span {
        struct task_range left; /* All of one fragment. */
        uint64_t rows;
        bool is_attended;
    })
    spans;
    uint64_t rows;
    uint32_t count;
    /* The owner sets these two, which tell how fast this module is. A task counts once it ends. */
    uint64_t done_rows, started_us;
    uint64_t rows_after_steal; /* When its last search ended; 0 before the first. */
    bool has_untouched_loot;
};

/* What a thief says of itself. */
struct thief_pace {
    uint64_t done_rows, left_rows;
    uint64_t delay_us; /* How long its steals have lately taken. */
};

void task_queue_add(struct task_queue *queue, struct task_range range);
/* Takes a task for a thread, or returns false if there is none. *span is the thread's own, at first
 * NO_SPAN: it keeps to one fragment while it can, since its hash tables are that fragment's. */
bool task_queue_take(struct task_queue *queue, uint32_t *span, uint32_t *task);
/* After a search, which may have found nothing. */
void task_queue_add_loot(struct task_queue *queue, const struct task_ranges *loot);
/* Whether to ask now, so that an answer which takes delay_us comes before the queue runs out. */
bool task_queue_runs_low(const struct task_queue *queue, uint64_t now_us, uint64_t delay_us);
/* Moves tasks to given, so that the thief has half of the rows that the two have left; or more or
 * less, if it has been faster or slower. Returns false if it need not ask this module again. */
bool task_queue_give(struct task_queue *queue, const struct thief_pace *thief, uint64_t now_us,
                     struct task_ranges *given);
void task_queue_release(struct task_queue *queue);
