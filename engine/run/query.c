/* A statement at its gateway, on the client's thread: it draws up attempts until one gives the
 * whole answer, and runs the stages that belong to the gateway. */
#include <stdlib.h>

#include "engine/run/plan_codec.h"
#include "engine/run/sink.h"
#include "txn/txn.h"

/* What one thread needs for a statement that spills all it can. */
#define LEAST_SIZE_PER_THREAD (16 << 20)
/* Attempts beyond one for each module that may have to be left out. */
#define SPARE_ATTEMPTS 4
#define MOST_RENEWALS 3
/* A plan is decoded without asking for memory, and copied as it is sent. */
#define COPIES_OF_PLAN 3
#define SMALL_PLAN_SIZE (256 << 10)

struct query {
    struct engine *engine;
    struct txn *txn;
    const struct snapshot *snapshot;
    const struct plan *plan;
    struct query_options options;
    struct arena arena;
    struct lineup lineup;
    uint32_t attempts_left, renewals;
    struct query_run *run; /* NULL if the plan is a single stage. */

    struct inputs inputs;
    struct worker worker;
    struct op *root;         /* Of the last stage, once all that it reads is ready. */
    struct parcel *streamed; /* The one being read. */
    uint32_t streamed_count; /* Parcels that were read before an attempt that does not stream. */
    struct vector *results;
    struct query_profile profile;
    bool is_done, counts_as_stream;
};

struct id_list query_clusters(struct engine *engine, const struct plan *plan, struct arena *arena) {
    const struct fragment_map *map = plan->map;
    struct id_list clusters = {0};
    bool needs_any = false;
    ARRAY_FOR_EACH (stage, &plan->stages) {
        if (stage->kind == STAGE_AT_GATEWAY)
            continue;
        needs_any = true;
        for (uint32_t fragment = 0;
             !stage_runs_in_one_cluster(plan, stage) && fragment < map->fragment_count; fragment++)
            if (stage_has_fragment(stage, fragment))
                id_list_add(arena, &clusters, map->places[fragment].cluster);
    }
    if (needs_any && clusters.count == 0)
        id_list_add(arena, &clusters,
                    engine->parts.config->modules.items[engine->parts.module].cluster);
    return clusters;
}

static bool is_plain_scan(const struct plan_node *node) {
    if (node->kind == PLAN_FILTER || node->kind == PLAN_PROJECT)
        return is_plain_scan(node->children.items[0]);
    return node->kind == PLAN_SCAN;
}

/* Whether the node reads its one input once, from start to end. */
static bool is_one_pass(const struct plan_node *node) {
    if (node->kind == PLAN_AGGREGATE && node->aggregate.keys.count > 0)
        return false; /* It reads again if it must spill. */
    if (node->kind == PLAN_SORT || node->kind == PLAN_WINDOW)
        return false; /* It holds every row, so it must wait its turn. */
    return node->children.count == 1 ? is_one_pass(node->children.items[0])
                                     : node->kind == PLAN_RECEIVE;
}

static bool can_stream(const struct plan *plan) {
    const struct stage *stages = plan->stages.items;
    return plan->stages.count == 2 && stages[0].kind == STAGE_BY_UNIT &&
           stages[0].exchange != EXCHANGE_REPARTITION && is_plain_scan(stages[0].root) &&
           is_one_pass(stages[1].root);
}

static void draw_up_lineup(struct query *query) {
    const struct snapshot *snapshot = query->snapshot;
    struct arena *arena = &query->arena;
    struct id_list needed = query_clusters(query->engine, query->plan, arena);
    query->lineup = (struct lineup){
        .gateway = query->engine->parts.module,
        .query_id = query->options.query_id,
        .stealing = query->options.stealing,
        .uses_simd = query->options.isa != ISA_PORTABLE,
        .forces_spills = query->options.forces_spills,
    };
    query->attempts_left = SPARE_ATTEMPTS;
    if (needed.count == 0)
        return;
    ASSERT(snapshot->map == query->plan->map);
    query->lineup.timestamp = snapshot->timestamp;
    query->lineup.txn_id = snapshot->txn_id;
    ARRAY_FOR_EACH (given, &snapshot->clusters) {
        if (id_list_find(&needed, given->cluster) < 0)
            continue;
        struct lineup_cluster part = {.cluster = given->cluster, .index = given->index};
        ARRAY_FOR_EACH (module, &given->modules)
            ARRAY_PUSH(arena, &part.modules, *module);
        ARRAY_PUSH(arena, &query->lineup.clusters, part);
        query->attempts_left += part.modules.count;
    }
    ASSERT(query->lineup.clusters.count == needed.count);
}

static void close_attempt(struct query *query) {
    struct query_run *run = query->run;
    query->run = NULL;
    if (run && run->lineup.clusters.count == 0) {
        run_destroy(run);
    } else if (run) {
        pthread_mutex_lock(&run->lock);
        run_dismiss(run);
        pthread_mutex_unlock(&run->lock);
    }
}

/* A plan holds its constants and parameters, which may be large. */
static int encode_plan(const struct query *query, struct buffer *opening, struct error *err) {
    struct budget *budget = query->engine->parts.budget;
    struct buffer_bound bound;
    buffer_bound_enter(&bound, budget);
    plan_encode(opening, query->plan);
    PROPAGATE(buffer_bound_leave(&bound, err));
    PROPAGATE(buffer_check(opening, err));
    return opening->size > SMALL_PLAN_SIZE
               ? budget_check_room(budget, COPIES_OF_PLAN * opening->size, err)
               : 0;
}

/* It takes the place of the last attempt, if there was one. */
static int start_attempt(struct query *query, struct error *err) {
    struct buffer opening = {0};
    struct query_run *run = NULL;
    lineup_assign_owners(&query->lineup, query->plan->map, &query->arena);
    lineup_encode(&opening, &query->lineup);
    int rc = encode_plan(query, &opening, err);
    if (rc == 0 && !(run = run_create(query->engine, buffer_view(&opening))))
        rc = FAIL(err, SQLSTATE_TOO_COMPLEX, "the plan is too large to send to other modules");
    if (rc != 0 || query->lineup.clusters.count == 0) {
        close_attempt(query);
        query->run = run;
        buffer_release(&opening);
        return rc;
    }
    run->opening = opening;
    run->previous = query->run;
    query->run = run;
    pthread_mutex_lock(&run->lock);
    run_poke(run);
    pthread_mutex_unlock(&run->lock);
    return 0;
}

static int leave_out(struct query *query, uint32_t module, struct error *err) {
    struct lineup_cluster *part = lineup_cluster_of(&query->lineup, module);
    if (!part)
        return 0;
    struct id_list *modules = &part->modules;
    if (modules->count > 1) {
        int position = id_list_find(modules, module);
        modules->items[position] = modules->items[--modules->count];
        return 0;
    }
    if (error_is(err, SQLSTATE_SNAPSHOT_TOO_OLD))
        return -1;
    struct error cause = *err;
    error_set(err, SQLSTATE_UNAVAILABLE, "cluster %u has no module left to run the statement",
              part->cluster);
    error_detail(err, "The last failure was: %s.", cause.message);
    return -1;
}

/* Tasks are numbered by the files at the snapshot's index, and rows that were given out may have
 * been written back. */
static bool may_renew_snapshot(const struct query *query) {
    return !lineup_has_delivered(&query->lineup) && query->renewals < MOST_RENEWALS;
}

/* Merges took the snapshot's files before they were pinned, as when it waited for its turn. */
static int renew_snapshot(struct query *query, struct error *err) {
    PROPAGATE(txn_snapshot_renew(query->txn, query->snapshot, &query->snapshot, err));
    query->renewals++;
    lineup_release(&query->lineup);
    bool streams = query->lineup.streams, is_frugal = query->lineup.is_frugal;
    draw_up_lineup(query);
    query->lineup.streams = streams;
    query->lineup.is_frugal = is_frugal;
    return 0;
}

/* After err has ended an attempt: starts another, unless the fault is the statement's own. */
static int retry(struct query *query, struct error *err) {
    struct query_run *run = query->run;
    pthread_mutex_lock(&run->lock);
    bool may_retry = run->may_retry && error_is(err, run->failure.sqlstate);
    uint32_t culprit = run->culprit;
    pthread_mutex_unlock(&run->lock);
    if (error_is(err, SQLSTATE_OUT_OF_MEMORY) && query->lineup.streams)
        query->lineup.streams = false; /* Rows that are held can go to disk. */
    else if (error_is(err, SQLSTATE_OUT_OF_MEMORY) && !query->lineup.is_frugal)
        query->lineup.is_frugal = true;
    else if (error_is(err, SQLSTATE_SNAPSHOT_TOO_OLD) && may_renew_snapshot(query))
        PROPAGATE(renew_snapshot(query, err));
    else if (!may_retry || query->attempts_left-- == 0)
        return -1;
    else
        PROPAGATE(leave_out(query, culprit, err));
    return start_attempt(query, err);
}

/* With the lock, waits until the stage has ended or has a streamed parcel to read. */
static int await_stage(struct query *query, const struct stage_run *stage, struct error *err) {
    struct query_run *run = query->run;
    run->awaited_stage = stage->number;
    while (!run->has_failed && !stage_can_be_read(stage) && list_is_empty(&run->stream))
        PROPAGATE(interruptible_wait(&run->has_changed, &run->lock, query->options.interrupt, err));
    if (run->has_failed)
        *err = run->failure;
    return run->has_failed ? -1 : 0;
}

/* A parcel that is taken counts as delivered: no later attempt does its task again. */
static int take_streamed(struct query *query, struct error *err) {
    struct query_run *run = query->run;
    pthread_mutex_lock(&run->lock);
    int rc = await_stage(query, &run->stages[0], err);
    struct parcel *parcel = rc == 0 ? LIST_ITEM(list_pop(&run->stream), struct parcel, link) : NULL;
    if (parcel && parcel->module == run_module(run)) {
        exchange_return_credit(run, parcel->size);
    } else if (parcel && !stage_has_all_rows(&run->stages[0])) {
        struct buffer body = {0};
        buffer_varint(&body, parcel->size);
        exchange_send_to(run, parcel->module, MESSAGE_QUERY_CREDIT, &body);
    }
    pthread_mutex_unlock(&run->lock);
    if (parcel)
        task_ranges_add(&lineup_cluster_of(&query->lineup, parcel->module)->delivered,
                        (struct task_range){parcel->task, parcel->task + 1});
    query->streamed = parcel;
    return rc;
}

static struct op *open_stage(struct query *query, const struct stage *stage, uint64_t *node_rows) {
    query->worker = (struct worker){
        .inputs = &query->inputs,
        .stage = stage,
        .programs = {.isa = query->options.isa},
        .interrupt = query->options.interrupt,
        .connection = query->options.connection,
        .arena = {.budget = &query->engine->workspace.budget},
        .node_rows = node_rows,
    };
    struct op *root = op_create(&query->worker, stage->root);
    op_rewind(root);
    return root;
}

static void close_stage(struct query *query, struct op *root) {
    op_release(root);
    arena_release(&query->worker.arena);
}

/* Waits for a stage's inputs or, before the last stage, for every report. */
static int await_inputs(struct query *query, const struct stage_run *stage, struct error *err) {
    struct query_run *run = query->run;
    bool is_last = stage->number + 1 == query->plan->stages.count;
    int rc = 0;
    pthread_mutex_lock(&run->lock);
    for (uint32_t number = stage->number; rc == 0 && number-- > 0;)
        if (is_last || id_list_find(&stage->inputs, number) >= 0)
            rc = await_stage(query, &run->stages[number], err);
    pthread_mutex_unlock(&run->lock);
    return rc;
}

static int run_inner_stage(struct query *query, struct stage_run *stage, struct error *err) {
    struct query_run *run = query->run;
    uint64_t start_us = io_now_us(run->engine->parts.io);
    struct op *root =
        open_stage(query, &query->plan->stages.items[stage->number], query->profile.node_rows);
    struct sink sink;
    sink_init(&sink, stage);
    int rc = sink_drain(&sink, root, err);
    if (rc == 0)
        rc = sink_flush(&sink, err);
    sink_release(&sink);
    close_stage(query, root);
    if (rc == 0) {
        pthread_mutex_lock(&run->lock);
        stage->work.busy_us = io_now_us(run->engine->parts.io) - start_us;
        stage_end(stage);
        pthread_mutex_unlock(&run->lock);
    }
    return rc;
}

static int run_earlier_stages(struct query *query, struct error *err) {
    uint32_t last = query->plan->stages.count - 1;
    memset(query->profile.node_rows, 0, query->plan->node_count * sizeof(uint64_t));
    for (uint32_t number = 0; number < last; number++) {
        struct stage_run *stage = &query->run->stages[number];
        if (stage->stage->kind == STAGE_AT_GATEWAY) {
            PROPAGATE(await_inputs(query, stage, err));
            PROPAGATE(run_inner_stage(query, stage, err));
        }
    }
    return await_inputs(query, &query->run->stages[last], err);
}

static int complete_earlier_stages(struct query *query, struct error *err) {
    while (run_earlier_stages(query, err) != 0)
        PROPAGATE(retry(query, err));
    return 0;
}

static int read_chunk(struct inputs *inputs, uint32_t stage, uint32_t fragment, uint32_t position,
                      const struct row_chunk **out, struct error *err) {
    struct query *query = CONTAINER_OF(inputs, struct query, inputs);
    parcel_free(query->streamed);
    query->streamed = NULL;
    while (query->lineup.streams && take_streamed(query, err) != 0) {
        PROPAGATE(retry(query, err));
        query->streamed_count = position;
        if (!query->lineup.streams)
            PROPAGATE(complete_earlier_stages(query, err));
    }
    if (!query->lineup.streams)
        return exchange_read_chunk(&query->run->inputs, stage, fragment,
                                   position - query->streamed_count, out, err);
    *out = query->streamed ? &query->streamed->chunk : NULL;
    return 0;
}

/* Every gateway may fill every module, so each lets in only its share. */
static uint32_t admission_capacity(const struct engine_parts *parts) {
    uint64_t size = (uint64_t)LEAST_SIZE_PER_THREAD * pool_thread_count(parts->pool) *
                    parts->config->modules.count;
    return (uint32_t)MAX(2, MIN(parts->budget->limit / size, UINT32_MAX));
}

/* A stream cannot wait its turn, since slow clients would hold the turns. So there are only a few,
 * and any further scan is held like other results. */
static bool admit_stream(struct engine *engine) {
    bool has_room = engine->stream_count++ < admission_capacity(&engine->parts);
    engine->stream_count -= !has_room;
    return has_room;
}

static int next_batch(struct query *query, struct error *err) {
    uint32_t last = query->plan->stages.count - 1;
    if (!query->root)
        query->root = open_stage(query, &query->plan->stages.items[last], query->profile.node_rows);
    uint64_t start_us = io_now_us(query->engine->parts.io);
    PROPAGATE(op_next(query->root, err));
    query->profile.stage_us[last] += io_now_us(query->engine->parts.io) - start_us;
    return 0;
}

/* Its turn ends with its first rows: after a final sort, but before a client that reads slowly
 * could keep anyone waiting. If it runs out of memory until then, it gets one try alone. */
static int first_batch_in_turn(struct query *query, bool is_alone, struct error *err) {
    struct admission *admission = &query->engine->admission;
    uint32_t capacity = admission_capacity(&query->engine->parts);
    struct admission_turn turn = {0};
    PROPAGATE(admission_enter(admission, &turn, is_alone ? UINT32_MAX : 1, capacity,
                              query->options.interrupt, err));
    int rc = start_attempt(query, err);
    if (rc == 0)
        rc = complete_earlier_stages(query, err);
    if (rc == 0)
        rc = next_batch(query, err);
    bool tries_alone = rc != 0 && !is_alone && error_is(err, SQLSTATE_OUT_OF_MEMORY);
    if (tries_alone && query->root) {
        close_stage(query, query->root);
        query->root = NULL;
    }
    admission_leave(admission, &turn);
    return tries_alone ? first_batch_in_turn(query, true, err) : rc;
}

/* Every operator has a slot for every column of the plan, and takes that memory without asking. */
static int check_width(const struct engine *engine, const struct plan *plan, struct error *err) {
    size_t size = (size_t)plan->node_count * plan->column_types.count * sizeof(struct batch_column);
    if (size <= engine->parts.budget->limit / 2)
        return 0;
    error_set(err, SQLSTATE_TOO_COMPLEX, "statement is too complex for the memory limit");
    error_detail(err, "Its %u steps and %u columns would take %zu MB.", plan->node_count,
                 plan->column_types.count, size >> 20);
    error_hint(err, "Split the statement, or raise \"memory_limit\".");
    return -1;
}

int query_open(struct engine *engine, struct txn *txn, const struct plan *plan,
               const struct snapshot *snapshot, const struct query_options *options,
               struct query **out, struct error *err) {
    PROPAGATE(check_width(engine, plan, err));
    struct query *query = NEW(struct query);
    struct arena *arena = &query->arena;
    query->engine = engine;
    query->txn = txn;
    query->snapshot = snapshot;
    query->plan = plan;
    query->options = *options;
    query->inputs = (struct inputs){.plan = plan,
                                    .workspace = &engine->workspace,
                                    .forces_spills = options->forces_spills,
                                    .read_chunk = read_chunk};
    query->results = ARENA_ARRAY(arena, struct vector, plan->results.count);
    query->profile.node_rows = ARENA_ARRAY(arena, uint64_t, plan->node_count);
    query->profile.stage_bytes = ARENA_ARRAY(arena, uint64_t, plan->stages.count);
    query->profile.stage_us = ARENA_ARRAY(arena, uint64_t, plan->stages.count);
    draw_up_lineup(query);
    query->lineup.streams = query->counts_as_stream = can_stream(plan) && admit_stream(engine);
    if (query->lineup.streams && start_attempt(query, err) != 0) {
        query_close(query);
        return -1;
    }
    *out = query;
    return 0;
}

/* Adds what the modules reported to what the gateway's own stages counted, and ends the attempt. */
static void finish(struct query *query) {
    struct query_profile *profile = &query->profile;
    struct query_run *run = query->run;
    if (!run)
        return;
    pthread_mutex_lock(&run->lock);
    ARRAY_FOR_EACH (work, &run->profile.modules)
        ARRAY_PUSH(&query->arena, &profile->modules, *work);
    for (uint32_t id = 0; id < query->plan->node_count; id++)
        profile->node_rows[id] += run->profile.node_rows[id];
    for (uint32_t number = 0; number < query->plan->stages.count; number++) {
        profile->stage_bytes[number] += run->profile.stage_bytes[number];
        profile->stage_us[number] += run->profile.stage_us[number];
    }
    pthread_mutex_unlock(&run->lock);
    close_attempt(query);
}

int query_next(struct query *query, struct result_rows *out, struct error *err) {
    const struct plan *plan = query->plan;
    *out = (struct result_rows){.columns = query->results};
    if (query->is_done)
        return 0;
    bool takes_turn = !query->root && plan->stages.count > 1 && !query->lineup.streams;
    PROPAGATE(takes_turn ? first_batch_in_turn(query, false, err) : next_batch(query, err));
    out->count = query->root->batch.count;
    query->is_done = out->count == 0;
    if (query->is_done)
        finish(query);
    for (uint32_t i = 0; !query->is_done && i < plan->results.count; i++)
        query->results[i] = *batch_column(&query->root->batch, plan->results.items[i]);
    return 0;
}

const struct query_profile *query_profile(const struct query *query) {
    return &query->profile;
}

void query_close(struct query *query) {
    if (!query)
        return;
    if (query->root)
        close_stage(query, query->root);
    parcel_free(query->streamed);
    close_attempt(query);
    query->engine->stream_count -= query->counts_as_stream;
    lineup_release(&query->lineup);
    arena_release(&query->arena);
    free(query);
}
