#include "engine/run/tasks.h"

#include <stdlib.h>

/* Both modules are credited with this share of what is left, so that a head start counts little. */
#define DOUBT_SHARE (1.0 / 16)
#define LEAST_SHARE (1.0 / 8)

void task_ranges_add(struct task_ranges *ranges, struct task_range range) {
    if (ranges->count > 0 && ranges->items[ranges->count - 1].end == range.first)
        ranges->items[ranges->count - 1].end = range.end;
    else
        ARRAY_PUSH(NULL, ranges, range);
}

void task_ranges_encode(struct buffer *out, const struct task_ranges *ranges) {
    buffer_varint(out, ranges->count);
    ARRAY_FOR_EACH (range, ranges) {
        buffer_varint(out, range->first);
        buffer_varint(out, range->end);
    }
}

void task_ranges_decode(struct reader *in, uint32_t task_count, struct task_ranges *ranges) {
    for (uint32_t left = reader_count(in); left > 0; left--) {
        struct task_range range = {.first = reader_below(in, task_count)};
        range.end = reader_below(in, (uint64_t)task_count + 1);
        in->failed |= range.end <= range.first;
        if (!in->failed)
            task_ranges_add(ranges, range);
    }
}

static int compare_ranges(const void *a, const void *b) {
    return COMPARE(((const struct task_range *)a)->first, ((const struct task_range *)b)->first);
}

bool task_ranges_are_partition(struct task_ranges *ranges, uint32_t task_count) {
    if (ranges->count > 1)
        qsort(ranges->items, ranges->count, sizeof *ranges->items, compare_ranges);
    uint32_t next = 0;
    ARRAY_FOR_EACH (range, ranges) {
        if (range->first != next)
            return false;
        next = range->end;
    }
    return next == task_count;
}

static bool is_empty(const struct task_span *span) {
    return span->left.first == span->left.end;
}

void task_queue_add(struct task_queue *queue, struct task_range range) {
    const struct stage_task *tasks = queue->tasks->items;
    for (uint32_t task = range.first; task < range.end; task++) {
        uint32_t count = queue->spans.count;
        struct task_span *last = count > 0 ? &queue->spans.items[count - 1] : NULL;
        if (count == 0 || is_empty(last) || last->left.end != task ||
            tasks[task - 1].fragment != tasks[task].fragment) {
            ARRAY_PUSH(NULL, &queue->spans, (struct task_span){.left = {task, task}});
            last = &queue->spans.items[queue->spans.count - 1];
        }
        last->left.end++;
        last->rows += tasks[task].rows;
        queue->rows += tasks[task].rows;
        queue->count++;
    }
}

static void count_out(struct task_queue *queue, struct task_span *span, uint32_t task) {
    span->rows -= queue->tasks->items[task].rows;
    queue->rows -= queue->tasks->items[task].rows;
    queue->count--;
}

/* The largest span that no thread works on, or else the largest. The queue is not empty. */
static struct task_span *best_span(const struct task_queue *queue) {
    struct task_span *best = NULL;
    ARRAY_FOR_EACH (span, &queue->spans)
        if (!is_empty(span) &&
            (!best || (span->is_attended != best->is_attended ? best->is_attended
                                                              : span->rows > best->rows)))
            best = span;
    ASSERT(best);
    return best;
}

bool task_queue_take(struct task_queue *queue, uint32_t *span, uint32_t *task) {
    if (queue->count == 0)
        return false;
    if (*span == NO_SPAN || is_empty(&queue->spans.items[*span]))
        *span = (uint32_t)(best_span(queue) - queue->spans.items);
    struct task_span *own = &queue->spans.items[*span];
    own->is_attended = true;
    queue->has_untouched_loot = false;
    *task = own->left.first++;
    count_out(queue, own, *task);
    return true;
}

void task_queue_add_loot(struct task_queue *queue, const struct task_ranges *loot) {
    ARRAY_FOR_EACH (range, loot)
        task_queue_add(queue, *range);
    queue->rows_after_steal = queue->rows;
    queue->has_untouched_loot |= loot->count > 0;
}

static bool ends_within(const struct task_queue *queue, uint64_t now_us, uint64_t span_us) {
    return (double)queue->rows * (double)(now_us - queue->started_us) <
           (double)span_us * (double)queue->done_rows;
}

bool task_queue_runs_low(const struct task_queue *queue, uint64_t now_us, uint64_t delay_us) {
    if (queue->count == 0)
        return true;
    if (queue->rows_after_steal > 0 && queue->rows > queue->rows_after_steal / 2)
        return false;
    /* A short stage is not worth more messages. */
    return ends_within(queue, now_us, MIN(2 * delay_us, now_us - queue->started_us));
}

/* Speeds count squared. A slow module also answers slowly, so it had better finish early. */
static double thiefs_share(const struct task_queue *queue, uint64_t thief_rows) {
    double doubt = (double)queue->rows * DOUBT_SHARE + 1;
    double speed = ((double)thief_rows + doubt) / ((double)queue->done_rows + doubt);
    return MAX(speed * speed / (speed * speed + 1), LEAST_SHARE);
}

static void give_rows(struct task_queue *queue, double wanted, struct task_ranges *given) {
    const struct stage_task *tasks = queue->tasks->items;
    uint64_t total = queue->rows;
    while (queue->count > 0) {
        struct task_span *span = best_span(queue);
        uint32_t end = span->left.end;
        /* A task goes if its middle is in the share. */
        while (!is_empty(span) &&
               (double)(total - queue->rows) + (double)tasks[span->left.end - 1].rows / 2 <= wanted)
            count_out(queue, span, --span->left.end);
        if (span->left.end < end)
            task_ranges_add(given, (struct task_range){span->left.end, end});
        if (!is_empty(span))
            return;
    }
}

bool task_queue_give(struct task_queue *queue, const struct thief_pace *thief, uint64_t now_us,
                     struct task_ranges *given) {
    bool is_slower = 2 * thief->done_rows < queue->done_rows;
    if (queue->count == 0 || (is_slower && ends_within(queue, now_us, thief->delay_us)))
        return false;
    double left = (double)thief->left_rows;
    double wanted = ((double)queue->rows + left) * thiefs_share(queue, thief->done_rows) - left;
    /* A last task goes to an idle thief; but one that just came would go back and forth. */
    if (queue->count == 1 && left == 0)
        wanted = queue->has_untouched_loot ? 0 : (double)queue->rows;
    give_rows(queue, wanted, given);
    return (given->count > 0 || left > 0) && !ends_within(queue, now_us, thief->delay_us);
}

void task_queue_release(struct task_queue *queue) {
    free(queue->spans.items);
}
