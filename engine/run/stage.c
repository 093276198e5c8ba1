/* A stage's workers: one job for each compute thread, which takes a task at each turn. A worker
 * that must wait, for a thief or for credit, parks and leaves its thread to other queries. */
#include <stdlib.h>

#include "engine/expr/effort.h"
#include "engine/operators/join_build.h"
#include "engine/run/sink.h"

/* A stage with fewer rows in its cluster is over before a thief could get any. */
#define ROWS_WORTH_STEALING (4 * UNIT_ROWS)

struct stage_worker {
    struct pool_job job;
    struct stage_run *stage;
    struct interrupt interrupt;
    struct worker worker;
    struct op *root; /* Made for the first task. */
    struct sink sink;
    uint32_t span;
    uint64_t busy_us, units_stolen, done_rows;
};

void stage_wake_workers(struct stage_run *stage) {
    for (struct link *link; (link = list_pop(&stage->parked));)
        pool_submit(stage->run->engine->parts.pool, CONTAINER_OF(link, struct pool_job, link));
}

static void steal_more(struct stage_run *stage) {
    if (stage->steal == STEAL_IDLE) {
        stage->steal = STEAL_WANTED;
        run_poke(stage->run);
    }
}

static void has_searched(struct thief *thief, const struct task_ranges *loot,
                         const struct error *failure) {
    struct stage_run *stage = CONTAINER_OF(thief, struct stage_run, thief);
    struct query_run *run = stage->run;
    pthread_mutex_lock(&run->lock);
    if (failure)
        run_fail_for_retry(run, failure, thief->call.options.to);
    stage->steal = thief->may_ask_again && !failure ? STEAL_IDLE : STEAL_NO_MORE;
    task_queue_add_loot(&stage->queue, loot);
    ARRAY_FOR_EACH (range, loot)
        for (uint32_t task = range->first; task < range->end; task++)
            stage->tasks.items[task].is_stolen = true;
    stage_wake_workers(stage);
    pthread_mutex_unlock(&run->lock);
}

void stage_list_tasks(struct stage_run *stage) {
    struct query_run *run = stage->run;
    struct task_ranges own = {0};
    stage->tasks = stage_tasks(&run->lineup, run->plan, stage->stage, run_module(run),
                               run->inputs.tables, &run->arena, &own);
    ARRAY_FOR_EACH (range, &own)
        task_queue_add(&stage->queue, *range);
    free(own.items);
    ARRAY_FOR_EACH (task, &stage->tasks)
        stage->row_count += task->rows;

    /* Repartitioned rows are on one module only, so their tasks cannot move. */
    const struct id_list *modules = &lineup_cluster_of(&run->lineup, run_module(run))->modules;
    enum stealing stealing = run->lineup.stealing;
    if (stealing == STEALING_OFF || modules->count < 2 ||
        stage_reads_repartition(run->plan, stage->stage) ||
        (stealing == STEALING_ON && stage->row_count < ROWS_WORTH_STEALING))
        return;
    stage->steal = STEAL_IDLE;
    stage->awaits_thief = stealing == STEALING_FORCED;
    stage->thief = (struct thief){
        .rpc = run->engine->parts.rpc,
        .attempt = run->attempt,
        .stage = stage->number,
        .task_count = stage->tasks.count,
        .modules = modules,
        .delay_us = &run->engine->steal_delay_us,
        .done = has_searched,
        .victim = (uint32_t)id_list_find(modules, run_module(run)),
    };
}

static int check_stop(struct interrupt *interrupt, struct error *err) {
    const struct stage_worker *worker = CONTAINER_OF(interrupt, struct stage_worker, interrupt);
    return worker->stage->run->is_stopping ? FAIL(err, SQLSTATE_CANCELED, "the statement has ended")
                                           : 0;
}

static int make_operators(struct stage_worker *self, struct error *err) {
    struct query_run *run = self->stage->run;
    self->worker = (struct worker){
        .inputs = &run->inputs,
        .stage = self->stage->stage,
        .programs = {.isa = run->lineup.uses_simd ? isa_detect() : ISA_PORTABLE},
        .interrupt = &self->interrupt,
        .arena = {.budget = run_budget(run)},
    };
    self->worker.node_rows = ARENA_ARRAY(&self->worker.arena, uint64_t, run->plan->node_count);
    sink_init(&self->sink, self->stage);
    self->root = op_create(&self->worker, self->stage->stage->root);
    return op_help_build(self->root, err);
}

static int do_task(struct stage_worker *self, uint32_t number, struct error *err) {
    const struct stage *stage = self->stage->stage;
    const struct stage_task *task = &self->stage->tasks.items[number];
    if (!self->root)
        PROPAGATE(make_operators(self, err));
    self->worker.fragment = task->fragment;
    if (stage->kind == STAGE_BY_UNIT)
        self->worker.unit =
            &self->worker.inputs->tables[plan_driver(stage->root)->id]->units[task->unit];
    self->sink.task = number;
    uint64_t units_before = self->worker.units_scanned;
    op_rewind(self->root);
    PROPAGATE(sink_drain(&self->sink, self->root, err));
    if (self->stage->run->lineup.streams)
        PROPAGATE(sink_flush(&self->sink, err));
    self->done_rows += task->rows;
    if (task->is_stolen)
        self->units_stolen +=
            stage->kind == STAGE_BY_UNIT ? 1 : self->worker.units_scanned - units_before;
    return 0;
}

static int give_held_rows(struct stage_worker *self, struct error *err) {
    if (!self->root)
        return 0;
    self->worker.is_finishing = true;
    if (op_holds_rows(self->root))
        PROPAGATE(sink_drain(&self->sink, self->root, err));
    return sink_flush(&self->sink, err);
}

void stage_end(struct stage_run *stage) {
    struct query_run *run = stage->run;
    stage->state = STAGE_ENDED;
    ARRAY_FOR_EACH (input, &stage->inputs)
        if (--run->stages[*input].stages_reading == 0)
            exchange_drop_rows(&run->stages[*input]);

    struct buffer body = {0};
    ARRAY_FOR_EACH (reader, &stage->readers) {
        if (*reader != run->lineup.gateway && *reader != run_module(run)) {
            buffer_varint(&body, stage->number);
            exchange_send_to(run, *reader, MESSAGE_QUERY_STAGE_END, &body);
        }
    }
    if (!run_is_at_gateway(run))
        buffer_varint(&body, stage->number);
    report_encode(&body, stage);
    struct reader report = reader_of(buffer_view(&body));
    report_receive(stage, run_module(run), &report);
    if (!run_is_at_gateway(run))
        exchange_send_to(run, run->lineup.gateway, MESSAGE_QUERY_STAGE_END, &body);
    buffer_release(&body);
}

/* With the run's lock: moves the worker's counts to its stage. */
static void count_work(struct stage_worker *self) {
    struct engine *engine = self->stage->run->engine;
    struct module_work work = {.rows_scanned = self->worker.rows_scanned,
                               .units = self->worker.units_scanned,
                               .units_stolen = self->units_stolen,
                               .busy_us = self->busy_us};
    self->worker.rows_scanned = self->worker.units_scanned = self->units_stolen = self->busy_us = 0;
    self->stage->queue.done_rows += self->done_rows;
    self->done_rows = 0;
    module_work_add(&self->stage->work, &work);
    engine->rows_scanned += work.rows_scanned;
    engine->units += work.units;
    engine->units_stolen += work.units_stolen;
}

static void retire(struct stage_worker *self) {
    struct stage_run *stage = self->stage;
    struct query_run *run = stage->run;
    if (self->root)
        op_release(self->root);
    sink_release(&self->sink);

    pthread_mutex_lock(&run->lock);
    for (uint32_t id = 0; self->root && id < run->plan->node_count; id++)
        run->node_rows[id] += self->worker.node_rows[id];
    arena_release(&self->worker.arena);
    count_work(self);
    if (--stage->worker_count == 0 && !run->is_stopping) {
        shared_builds_end_stage(run->inputs.builds, stage->stage);
        stage_end(stage);
    }
    run_drop_worker(run);
    pthread_mutex_unlock(&run->lock);
    free(self);
}

enum turn { TURN_TASK, TURN_PARKED, TURN_FINISH, TURN_STOP };

static enum turn choose_turn(struct stage_worker *self, uint64_t now_us, uint32_t *task) {
    struct stage_run *stage = self->stage;
    if (stage->run->is_stopping)
        return TURN_STOP;
    bool must_wait = exchange_is_congested(stage->run) || stage->awaits_thief;
    bool has_task = !must_wait && task_queue_take(&stage->queue, &self->span, task);
    if (task_queue_runs_low(&stage->queue, now_us, stage->run->engine->steal_delay_us) ||
        stage->run->lineup.stealing == STEALING_FORCED)
        steal_more(stage);
    if (has_task) {
        task_ranges_add(&stage->done, (struct task_range){*task, *task + 1});
        return TURN_TASK;
    }
    if (stage->queue.count == 0 && stage->steal == STEAL_NO_MORE)
        return TURN_FINISH;
    list_append(&stage->parked, &self->job.link);
    return TURN_PARKED;
}

static bool take_turn(struct pool_job *job) {
    struct stage_worker *self = CONTAINER_OF(job, struct stage_worker, job);
    struct query_run *run = self->stage->run;
    uint32_t task = 0;
    pthread_mutex_lock(&run->lock);
    uint64_t start_us = io_now_us(run->engine->parts.io);
    count_work(self);
    enum turn turn = choose_turn(self, start_us, &task);
    if (turn == TURN_FINISH) /* So will they. */
        stage_wake_workers(self->stage);
    pthread_mutex_unlock(&run->lock);
    if (turn == TURN_PARKED)
        return false;

    struct error err;
    effort_heed(&self->interrupt);
    int rc = turn == TURN_TASK     ? do_task(self, task, &err)
             : turn == TURN_FINISH ? give_held_rows(self, &err)
                                   : 0;
    effort_heed(NULL);
    self->busy_us += io_now_us(run->engine->parts.io) - start_us;
    if (rc != 0) {
        pthread_mutex_lock(&run->lock);
        run_fail(run, &err);
        pthread_mutex_unlock(&run->lock);
    } else if (turn == TURN_TASK) {
        return true;
    }
    retire(self);
    return false;
}

static void start_stage(struct stage_run *stage) {
    struct query_run *run = stage->run;
    struct pool *pool = run->engine->parts.pool;
    uint32_t task_count =
        stage->steal == STEAL_NO_MORE ? stage->queue.count : MAX(stage->tasks.count, 1);
    stage->state = STAGE_RUNNING;
    stage->queue.started_us = io_now_us(run->engine->parts.io);
    /* With far less than its share it asks at once, while its peers are awake to start too. */
    if (stage->steal == STEAL_IDLE &&
        2 * stage->queue.rows * stage->thief.modules->count < stage->row_count)
        steal_more(stage);
    stage->worker_count = MIN(pool_thread_count(pool), task_count);
    run->worker_count += stage->worker_count;
    for (uint32_t i = 0; i < stage->worker_count; i++) {
        struct stage_worker *worker = NEW(struct stage_worker);
        *worker = (struct stage_worker){
            .job = {.step = take_turn}, .stage = stage, .interrupt = {check_stop}, .span = NO_SPAN};
        pool_submit(pool, &worker->job);
    }
    if (stage->worker_count == 0)
        stage_end(stage);
}

void stages_advance(struct query_run *run) {
    for (uint32_t number = 0;
         run->is_pinned && !run->is_stopping && number < run->plan->stages.count; number++) {
        struct stage_run *stage = &run->stages[number];
        bool is_ready = stage->state == STAGE_WAITING && stage->stage->kind != STAGE_AT_GATEWAY;
        ARRAY_FOR_EACH (input, &stage->inputs)
            is_ready = is_ready && stage_can_be_read(&run->stages[*input]);
        if (is_ready)
            start_stage(stage);
    }
}

void stage_note_progress(struct stage_run *stage) {
    if (!stage_can_be_read(stage))
        return;
    if (stage->number == stage->run->awaited_stage)
        pthread_cond_signal(&stage->run->has_changed);
    stages_advance(stage->run);
}
