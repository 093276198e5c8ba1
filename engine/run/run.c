#include "engine/run/run.h"

#include <stdlib.h>

#include "engine/operators/join_build.h"
#include "engine/run/plan_codec.h"

/* A module that has not reached the read point by then is left out. */
#define APPLY_PATIENCE_US 3000000

static void link_stages(struct query_run *run) {
    struct arena *arena = &run->arena;
    for (uint32_t number = 0; number < run->plan->stages.count; number++) {
        struct stage_run *stage = &run->stages[number];
        stage->run = run;
        stage->number = number;
        stage->stage = &run->plan->stages.items[number];
        /* Streamed tasks are known by their numbers, so they must stay units. */
        if (run->lineup.is_frugal && stage->stage->kind == STAGE_BY_UNIT &&
            !lineup_has_delivered(&run->lineup))
            run->plan->stages.items[number].kind = STAGE_BY_FRAGMENT;
        stage->inputs = stage_inputs(stage->stage, arena);
        stage->members = stage_members(&run->lineup, run->plan, stage->stage, arena);
        stage->queue.tasks = &stage->tasks;
        bool is_repartitioned = stage->stage->exchange == EXCHANGE_REPARTITION;
        stage->parcels =
            ARENA_ARRAY(arena, struct parcel_list, is_repartitioned ? run->lineup.owners.count : 1);
        stage->ledgers = ARENA_ARRAY(arena, struct task_ledger, run->lineup.clusters.count);

        bool is_member = id_list_find(&stage->members, run_module(run)) >= 0;
        stage->state = is_member ? STAGE_WAITING : STAGE_ENDED;
        ARRAY_FOR_EACH (input, &stage->inputs) {
            run->stages[*input].stages_reading += is_member;
            ARRAY_FOR_EACH (module, &stage->members)
                id_list_add(arena, &run->stages[*input].readers, *module);
        }
    }
}

static void list_modules(struct query_run *run) {
    if (!run_is_at_gateway(run))
        ARRAY_PUSH(&run->arena, &run->peers, run->lineup.gateway);
    ARRAY_FOR_EACH (part, &run->lineup.clusters) {
        ARRAY_FOR_EACH (module, &part->modules) {
            ARRAY_PUSH(&run->arena, &run->profile.modules, (struct module_work){.module = *module});
            if (*module != run_module(run) && *module != run->lineup.gateway)
                ARRAY_PUSH(&run->arena, &run->peers, *module);
        }
    }
}

struct query_run *run_create(struct engine *engine, struct bytes description) {
    struct query_run *run = NEW(struct query_run);
    struct arena *arena = &run->arena;
    struct reader in = reader_of(description);
    run->engine = engine;
    run->culprit = NO_MODULE;
    lineup_decode(&in, engine->parts.config, arena, &run->lineup);
    run->plan = plan_decode(&in, arena);
    if (!reader_done(&in)) {
        lineup_release(&run->lineup);
        arena_release(arena);
        free(run);
        return NULL;
    }

    const struct plan *plan = run->plan;
    pthread_mutex_init(&run->lock, NULL);
    pthread_cond_init(&run->has_changed, NULL);
    pthread_cond_init(&run->has_drained, NULL);
    spill_init(&run->spill, &engine->workspace);
    run->inputs = (struct inputs){
        .plan = plan,
        .store = engine->parts.store,
        .fragment_count = run->lineup.owners.count,
        .tables = ARENA_ARRAY(arena, struct pinned_table *, plan->node_count),
        .builds = shared_builds_create(plan, run_budget(run)),
        .workspace = &engine->workspace,
        .forces_spills = run->lineup.forces_spills,
        .is_frugal = run->lineup.is_frugal,
        .read_chunk = exchange_read_chunk,
    };
    run->stages = ARENA_ARRAY(arena, struct stage_run, plan->stages.count);
    run->node_rows = ARENA_ARRAY(arena, uint64_t, plan->node_count);
    run->profile.node_rows = ARENA_ARRAY(arena, uint64_t, plan->node_count);
    run->profile.stage_bytes = ARENA_ARRAY(arena, uint64_t, plan->stages.count);
    run->profile.stage_us = ARENA_ARRAY(arena, uint64_t, plan->stages.count);
    link_stages(run);
    list_modules(run);
    return run;
}

static int pin_tables(struct query_run *run, const struct plan_node *node,
                      const struct read_point *point, struct error *err) {
    if (node->kind == PLAN_SCAN && !run->inputs.tables[node->id])
        PROPAGATE(store_pin(run->inputs.store, node->scan.store_id, point,
                            &run->inputs.tables[node->id], err));
    ARRAY_FOR_EACH (child, &node->children)
        PROPAGATE(pin_tables(run, *child, point, err));
    return 0;
}

static void begin_work(struct query_run *run) {
    struct read_point point = {.timestamp = run->lineup.timestamp,
                               .index = lineup_cluster_of(&run->lineup, run_module(run))->index,
                               .txn_id = run->lineup.txn_id};
    struct error err;
    int rc = 0;
    pthread_mutex_lock(&run->lock);
    for (uint32_t number = 0; rc == 0 && number < run->plan->stages.count; number++) {
        struct stage_run *stage = &run->stages[number];
        if (stage->state != STAGE_WAITING || stage->stage->kind == STAGE_AT_GATEWAY)
            continue;
        rc = pin_tables(run, stage->stage->root, &point, &err);
        if (rc == 0)
            stage_list_tasks(stage);
    }
    if (rc != 0 && error_is(&err, SQLSTATE_SNAPSHOT_TOO_OLD))
        run_fail_for_retry(run, &err, run_module(run));
    else if (rc != 0)
        run_fail(run, &err);
    run->is_pinned = rc == 0;
    stages_advance(run);
    if (!run_is_at_gateway(run)) /* It may have nothing to do. */
        run_poke(run);
    pthread_mutex_unlock(&run->lock);
}

static void has_applied(struct replica_wait *wait, const struct error *failure UNUSED) {
    struct query_run *run = CONTAINER_OF(wait, struct query_run, applied);
    io_timer_stop(run->engine->parts.io, &run->patience);
    begin_work(run);
}

static void is_too_far_behind(struct timer *timer) {
    struct query_run *run = CONTAINER_OF(timer, struct query_run, patience);
    struct error err;
    error_set(&err, SQLSTATE_UNAVAILABLE, "module %s is too far behind",
              run->engine->parts.config->modules.items[run_module(run)].name);
    pthread_mutex_lock(&run->lock);
    run_fail_for_retry(run, &err, run_module(run));
    pthread_mutex_unlock(&run->lock);
}

void run_start(struct query_run *run) {
    const struct engine_parts *parts = &run->engine->parts;
    list_append(&run->engine->runs, &run->link);
    run->is_listed = true;
    ARRAY_FOR_EACH (peer, &run->peers)
        net_monitor(parts->net, *peer);

    const struct lineup_cluster *part = lineup_cluster_of(&run->lineup, parts->module);
    if (part && replica_applied_index(parts->replica) >= part->index) {
        begin_work(run);
    } else if (part) {
        replica_await_applied(parts->replica, part->index, &run->applied, has_applied);
        io_timer_start(parts->io, &run->patience, APPLY_PATIENCE_US, is_too_far_behind);
    }
}

/* Sends at once, past the outbox. */
static void send_now(struct query_run *run, uint32_t to, uint32_t type, struct bytes body) {
    struct buffer *out = net_begin(run->engine->parts.net, to, CHANNEL_BULK, type);
    attempt_encode(out, run->attempt);
    buffer_put(out, body.data, body.size);
    net_end(run->engine->parts.net);
}

static void open_attempt(struct query_run *run) {
    run->attempt = (struct attempt){run_module(run), net_tick(run->engine->parts.net)};
    run->engine->last_started[run_module(run)] = run->attempt.number;
    ARRAY_FOR_EACH (peer, &run->peers)
        send_now(run, *peer, MESSAGE_QUERY_START, buffer_view(&run->opening));
    buffer_release(&run->opening);
    run_start(run);
    if (run->previous) {
        pthread_mutex_lock(&run->previous->lock);
        run_dismiss(run->previous);
        pthread_mutex_unlock(&run->previous->lock);
        run->previous = NULL;
    }
}

static bool has_all_reports(const struct query_run *run) {
    for (uint32_t number = 0; number < run->plan->stages.count; number++)
        if (run->stages[number].stage->kind != STAGE_AT_GATEWAY &&
            !stage_has_all_rows(&run->stages[number]))
            return false;
    return true;
}

static bool is_over(const struct query_run *run) {
    if (run->is_stopping)
        return true;
    for (uint32_t number = 0; number < run->plan->stages.count; number++)
        if (run->stages[number].state != STAGE_ENDED)
            return false;
    return !run_is_at_gateway(run) && list_is_empty(&run->outbox);
}

static void stop_peers(struct query_run *run, uint8_t closes) {
    ARRAY_FOR_EACH (peer, &run->peers)
        send_now(run, *peer, MESSAGE_QUERY_STOP, (struct bytes){&closes, sizeof closes});
}

static void say_farewell(struct query_run *run) {
    if (run_is_at_gateway(run) && !run->is_closed) {
        stop_peers(run, false);
    } else if (!run_is_at_gateway(run) && run->has_failed) {
        struct buffer body = {0};
        error_encode(&body, &run->failure);
        buffer_u8(&body, run->may_retry);
        buffer_u32(&body, run->culprit);
        send_now(run, run->lineup.gateway, MESSAGE_QUERY_FAILED, buffer_view(&body));
        buffer_release(&body);
    }
}

void run_detach(struct query_run *run) {
    const struct engine_parts *parts = &run->engine->parts;
    run->has_ended = true;
    for (uint32_t number = 0; number < run->plan->stages.count; number++)
        thief_stop(&run->stages[number].thief);
    replica_cancel(&run->applied);
    io_timer_stop(parts->io, &run->patience);
    net_cancel_credit_wait(&run->credit);
}

static void start_thieves(struct query_run *run) {
    for (uint32_t number = 0; number < run->plan->stages.count; number++) {
        struct stage_run *stage = &run->stages[number];
        if (stage->steal == STEAL_WANTED) {
            stage->steal = STEAL_ASKING;
            /* Forced, it asks as if it had nothing left. */
            thief_search(&stage->thief, run->lineup.stealing == STEALING_FORCED
                                            ? &(struct task_queue){0}
                                            : &stage->queue);
        }
    }
}

/* All that is large, but for the pins. */
static void drop_rows(struct query_run *run) {
    exchange_release(run);
    for (uint32_t number = 0; number < run->plan->stages.count; number++)
        exchange_drop_rows(&run->stages[number]);
    shared_builds_destroy(run->inputs.builds);
    run->inputs.builds = NULL;
    spill_close(&run->spill);
}

/* Does on the communication thread whatever the run has come to need. */
static void serve(struct task *task) {
    struct query_run *run = CONTAINER_OF(task, struct query_run, service);
    if (!run->is_listed)
        open_attempt(run);
    pthread_mutex_lock(&run->lock);
    run->is_poked = false;
    if (!run->is_stopping) {
        start_thieves(run);
        exchange_flush(run);
    }
    if (!run->has_ended && is_over(run)) {
        say_farewell(run);
        run_detach(run);
    }
    bool is_idle = run->has_ended && run->worker_count == 0 && !run->is_poked;
    bool is_closed = run->is_closed;
    pthread_mutex_unlock(&run->lock);
    if (is_idle && is_closed && run_is_at_gateway(run))
        stop_peers(run, true);
    if (is_idle && is_closed)
        run_destroy(run);
    else if (is_idle && !run_is_at_gateway(run))
        drop_rows(run);
}

void run_poke(struct query_run *run) {
    if (run->is_poked)
        return;
    run->is_poked = true;
    run->service.run = serve;
    io_post(run->engine->parts.io, &run->service);
}

void run_stop(struct query_run *run) {
    run->is_stopping = true;
    for (uint32_t number = 0; number < run->plan->stages.count; number++)
        stage_wake_workers(&run->stages[number]);
    pthread_cond_broadcast(&run->has_changed);
    pthread_cond_broadcast(&run->has_drained);
    if (run->lineup.clusters.count > 0)
        run_poke(run);
}

void run_dismiss(struct query_run *run) {
    run->is_closed = true;
    run_stop(run);
}

void run_drop_worker(struct query_run *run) {
    if (--run->worker_count == 0 && (run->is_stopping || !run_is_at_gateway(run))) {
        pthread_cond_broadcast(&run->has_changed);
        run_poke(run);
    }
}

void run_fail(struct query_run *run, const struct error *failure) {
    if (run->is_stopping)
        return;
    run->has_failed = true;
    run->failure = *failure;
    run_stop(run);
}

void run_fail_for_retry(struct query_run *run, const struct error *failure, uint32_t culprit) {
    /* With every report in, the gateway needs no other module any longer. */
    if (run->is_stopping || (run_is_at_gateway(run) && has_all_reports(run)))
        return;
    run->may_retry = true;
    run->culprit = culprit;
    run_fail(run, failure);
}

void run_destroy(struct query_run *run) {
    if (run->is_listed) {
        list_remove(&run->engine->runs, &run->link);
        ARRAY_FOR_EACH (peer, &run->peers)
            net_unmonitor(run->engine->parts.net, *peer);
    }
    drop_rows(run);
    for (uint32_t number = 0; number < run->plan->stages.count; number++) {
        struct stage_run *stage = &run->stages[number];
        task_queue_release(&stage->queue);
        free(stage->done.items);
        for (uint32_t i = 0; i < run->lineup.clusters.count; i++)
            free(stage->ledgers[i].done.items);
    }
    for (uint32_t id = 0; id < run->plan->node_count; id++)
        if (run->inputs.tables[id])
            store_unpin(run->inputs.store, run->inputs.tables[id]);
    pthread_cond_destroy(&run->has_drained);
    pthread_cond_destroy(&run->has_changed);
    pthread_mutex_destroy(&run->lock);
    buffer_release(&run->opening);
    lineup_release(&run->lineup);
    arena_release(&run->arena);
    free(run);
}
