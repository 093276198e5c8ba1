/* A report tells the gateway which tasks a module did, of how many, and what they cost. */
#include "engine/run/run.h"

struct node_coding {
    struct buffer *out;
    struct reader *in;
    uint64_t *rows;
};

static void code_node_rows(const struct plan_node *node, void *context) {
    struct node_coding *coding = context;
    if (coding->out)
        buffer_varint(coding->out, coding->rows[node->id]);
    else
        coding->rows[node->id] += reader_varint(coding->in);
}

void report_encode(struct buffer *out, struct stage_run *stage) {
    const struct module_work *work = &stage->work;
    buffer_varint(out, work->rows_scanned);
    buffer_varint(out, work->units);
    buffer_varint(out, work->units_stolen);
    buffer_varint(out, work->bytes_sent);
    buffer_varint(out, work->busy_us);
    plan_walk(stage->stage->root, code_node_rows,
              &(struct node_coding){.out = out, .rows = stage->run->node_rows});
    buffer_varint(out, stage->tasks.count);
    buffer_varint(out, stage->row_count);
    task_ranges_encode(out, &stage->done);
}

static void add_work(struct stage_run *stage, uint32_t from, struct reader *in) {
    struct query_profile *profile = &stage->run->profile;
    struct module_work unlisted = {0}, *work = &unlisted;
    ARRAY_FOR_EACH (listed, &profile->modules)
        if (listed->module == from)
            work = listed;
    work->rows_scanned += reader_varint(in);
    work->units += reader_varint(in);
    work->units_stolen += reader_varint(in);
    uint64_t bytes_sent = reader_varint(in), busy_us = reader_varint(in);
    work->bytes_sent += bytes_sent;
    work->busy_us += busy_us;
    profile->stage_bytes[stage->number] += bytes_sent;
    profile->stage_us[stage->number] += busy_us;
    plan_walk(stage->stage->root, code_node_rows,
              &(struct node_coding){.in = in, .rows = profile->node_rows});
}

/* False if the module listed other tasks than the rest of its cluster. */
static bool enter_tasks(struct stage_run *stage, uint32_t from, struct reader *in) {
    const struct lineup *lineup = &stage->run->lineup;
    const struct lineup_cluster *part = lineup_cluster_of(lineup, from);
    struct task_ledger *ledger = &stage->ledgers[part - lineup->clusters.items];
    uint32_t task_count = reader_below(in, UINT32_MAX);
    uint64_t row_count = reader_varint(in);
    if (!ledger->is_open) {
        *ledger =
            (struct task_ledger){.task_count = task_count, .row_count = row_count, .is_open = true};
        ARRAY_FOR_EACH (range, &part->delivered)
            task_ranges_add(&ledger->done, *range);
    }
    task_ranges_decode(in, task_count, &ledger->done);
    return reader_done(in) && task_count == ledger->task_count && row_count == ledger->row_count;
}

static bool tasks_add_up(struct stage_run *stage) {
    for (uint32_t i = 0; i < stage->run->lineup.clusters.count; i++)
        if (!task_ranges_are_partition(&stage->ledgers[i].done, stage->ledgers[i].task_count))
            return false;
    return true;
}

void report_receive(struct stage_run *stage, uint32_t from, struct reader *in) {
    struct query_run *run = stage->run;
    bool is_last = stage->members_ended + 1 == stage->members.count;
    if (run_is_at_gateway(run)) {
        add_work(stage, from, in);
        if (stage->stage->kind != STAGE_AT_GATEWAY &&
            (!enter_tasks(stage, from, in) || (is_last && !tasks_add_up(stage)))) {
            struct error err;
            error_set(&err, SQLSTATE_INTERNAL, "the units that the modules scanned do not add up");
            run_fail_for_retry(run, &err, NO_MODULE);
            return;
        }
    }
    stage->members_ended++;
    stage_note_progress(stage);
}
