/* A module's engine: hands each message to the run that it belongs to. */
#include <stdlib.h>

#include "base/log.h"
#include "engine/run/run.h"

struct early_message {
    struct attempt attempt;
    struct message message;
    struct link link;
};

static struct query_run *find_listed_run(const struct engine *engine, struct attempt attempt) {
    LIST_FOR_EACH (run, &engine->runs, struct query_run, link)
        if (run->attempt.gateway == attempt.gateway && run->attempt.number == attempt.number)
            return run;
    return NULL;
}

static struct query_run *find_run(const struct engine *engine, struct attempt attempt) {
    struct query_run *run = find_listed_run(engine, attempt);
    return run && !run->has_ended ? run : NULL;
}

/* A gateway's starts arrive in the order of their numbers. */
static bool is_yet_to_start(const struct engine *engine, struct attempt attempt) {
    return attempt.gateway < engine->parts.config->modules.count &&
           attempt.number > engine->last_started[attempt.gateway];
}

static struct stage_run *decode_stage(struct query_run *run, uint32_t from, struct reader *in) {
    struct stage_run *stage = &run->stages[reader_below(in, run->plan->stages.count)];
    in->failed |= id_list_find(&stage->members, from) < 0 || stage_has_all_rows(stage);
    return in->failed ? NULL : stage;
}

static int take_chunk(struct query_run *run, uint32_t from, struct reader *in, struct error *err) {
    struct stage_run *stage = decode_stage(run, from, in);
    uint32_t fragment = reader_below(in, run->lineup.owners.count),
             task = reader_below(in, UINT32_MAX);
    size_t credit = reader_varint(in);
    if (!stage || in->failed)
        return 0;
    if (overflow_is_needed(run))
        return overflow_receive(stage, fragment, (struct bytes){in->next, in->left}, err);
    struct parcel *parcel = NULL;
    PROPAGATE(
        parcel_decode(in, run->plan, &stage->stage->root->outputs, run_budget(run), &parcel, err));
    parcel->module = from;
    parcel->task = task;
    parcel->size = credit;
    exchange_accept(stage, fragment, parcel);
    return 0;
}

static void take_failure(struct query_run *run, struct reader *in) {
    struct error failure;
    error_decode(in, &failure);
    bool may_retry = reader_u8(in);
    uint32_t culprit = reader_u32(in);
    if (!in->failed && may_retry)
        run_fail_for_retry(run, &failure, culprit);
    else if (!in->failed)
        run_fail(run, &failure);
}

static void deliver(struct query_run *run, const struct message *message, struct reader *in) {
    struct error err;
    pthread_mutex_lock(&run->lock);
    if (message->type == MESSAGE_QUERY_CREDIT) {
        exchange_return_credit(run, reader_varint(in));
    } else if (message->type == MESSAGE_QUERY_HOLD) {
        exchange_hold(run, reader_u8(in));
    } else if (message->type == MESSAGE_QUERY_FAILED) {
        take_failure(run, in);
    } else if (message->type == MESSAGE_QUERY_CHUNK) {
        if (take_chunk(run, message->from, in, &err) != 0)
            run_fail(run, &err);
    } else {
        struct stage_run *stage = decode_stage(run, message->from, in);
        if (stage)
            report_receive(stage, message->from, in);
    }
    if (in->failed) {
        error_set(&err, SQLSTATE_PROTOCOL_VIOLATION, "received a malformed message about a query");
        run_fail(run, &err);
    }
    pthread_mutex_unlock(&run->lock);
}

static void handle_news(void *context, const struct message *message) {
    struct engine *engine = context;
    struct reader in = reader_of(message->body);
    struct attempt attempt = attempt_decode(&in);
    struct query_run *run = find_run(engine, attempt);
    if (run) {
        deliver(run, message, &in);
    } else if (is_yet_to_start(engine, attempt) && message->from != attempt.gateway) {
        struct early_message *early = NEW(struct early_message);
        *early = (struct early_message){.attempt = attempt, .message = *message};
        early->message.body.data = memory_copy(message->body.data, message->body.size);
        list_append(&engine->early, &early->link);
    }
}

static void handle_stop(void *context, const struct message *message) {
    struct reader in = reader_of(message->body);
    struct query_run *run = find_listed_run(context, attempt_decode(&in));
    if (!run || message->from != run->lineup.gateway)
        return;
    pthread_mutex_lock(&run->lock);
    run->is_closed |= reader_u8(&in);
    run_stop(run);
    pthread_mutex_unlock(&run->lock);
}

/* Handles or drops the early messages of a gateway's attempts up to this one. */
static void settle_early(struct engine *engine, struct attempt attempt) {
    struct query_run *run = find_run(engine, attempt);
    LIST_FOR_EACH (early, &engine->early, struct early_message, link) {
        if (early->attempt.gateway != attempt.gateway || early->attempt.number > attempt.number)
            continue;
        list_remove(&engine->early, &early->link);
        if (run && early->attempt.number == attempt.number)
            handle_news(engine, &early->message);
        free((void *)early->message.body.data);
        free(early);
    }
}

static void handle_start(void *context, const struct message *message) {
    struct engine *engine = context;
    struct reader in = reader_of(message->body);
    struct attempt attempt = attempt_decode(&in);
    struct query_run *run = in.failed ? NULL : run_create(engine, (struct bytes){in.next, in.left});
    if (!run || attempt.gateway != message->from || run->lineup.gateway != message->from) {
        log_line(LOG_WARNING, "module %u sent a malformed plan", message->from);
        if (run)
            run_destroy(run);
        return;
    }
    engine->last_started[attempt.gateway] = attempt.number;
    run->attempt = attempt;
    run_start(run);
    settle_early(engine, attempt);
}

static void handle_steal(void *context, struct rpc_request *request, struct bytes body) {
    struct engine *engine = context;
    struct reader in = reader_of(body);
    struct steal_request steal = steal_request_decode(&in);
    struct query_run *run = find_run(engine, steal.attempt);
    if (!reader_done(&in) || (run && steal.stage >= run->plan->stages.count)) {
        rpc_fail_malformed(request);
    } else if (run ? !run->is_pinned : is_yet_to_start(engine, steal.attempt)) {
        steal_answer_later(request);
    } else if (!run) {
        steal_answer(request, &steal, NULL, 0);
    } else {
        struct stage_run *stage = &run->stages[steal.stage];
        /* A slow thief is awake whenever it asks, so only others know how long it sleeps. */
        steal.pace.delay_us = MAX(steal.pace.delay_us, engine->steal_delay_us);
        pthread_mutex_lock(&run->lock);
        steal_answer(request, &steal, &stage->queue, io_now_us(engine->parts.io));
        if (stage->awaits_thief) {
            stage->awaits_thief = false;
            stage_wake_workers(stage);
        }
        pthread_mutex_unlock(&run->lock);
    }
}

static void peer_changed(struct peer_watcher *watcher, uint32_t module, enum peer_event event) {
    struct engine *engine = CONTAINER_OF(watcher, struct engine, watcher);
    if (event == PEER_UP)
        return;
    struct error err;
    error_set(&err, SQLSTATE_CONNECTION_FAILURE, "lost the connection to module %s",
              engine->parts.config->modules.items[module].name);
    LIST_FOR_EACH (run, &engine->runs, struct query_run, link) {
        if (id_list_find(&run->peers, module) < 0)
            continue;
        pthread_mutex_lock(&run->lock);
        /* A module that loses the gateway is itself the one to leave out. */
        uint32_t culprit = module == run->lineup.gateway ? engine->parts.module : module;
        run_fail_for_retry(run, &err, event == PEER_DOWN ? culprit : NO_MODULE);
        if (module == run->lineup.gateway) /* Its word may never come. */
            run_dismiss(run);
        pthread_mutex_unlock(&run->lock);
    }
    settle_early(engine, (struct attempt){module, UINT64_MAX});
}

struct engine *engine_create(const struct engine_parts *parts) {
    struct engine *engine = NEW(struct engine);
    engine->parts = *parts;
    engine->workspace.budget.parent = parts->budget;
    engine->workspace.budget.limit = SIZE_MAX;
    engine->workspace.disk = parts->disk;
    admission_init(&engine->admission, 0);
    engine->last_started = NEW_ARRAY(uint64_t, parts->config->modules.capacity);
    engine->watcher.changed = peer_changed;
    net_watch(parts->net, &engine->watcher);
    net_handle(parts->net, MESSAGE_QUERY_START, handle_start, engine);
    net_handle(parts->net, MESSAGE_QUERY_STOP, handle_stop, engine);
    for (uint32_t type = MESSAGE_QUERY_STOP + 1; type <= MESSAGE_QUERY_FAILED; type++)
        net_handle(parts->net, type, handle_news, engine);
    rpc_handle(parts->rpc, MESSAGE_QUERY_STEAL, handle_steal, engine);
    return engine;
}

void engine_report_progress(struct engine *engine, progress_listener *listen, void *context) {
    LIST_FOR_EACH (run, &engine->runs, struct query_run, link) {
        pthread_mutex_lock(&run->lock);
        struct module_work own = {.module = run_module(run)};
        for (uint32_t i = 0; i < run->plan->stages.count; i++)
            if (run->stages[i].state == STAGE_RUNNING)
                module_work_add(&own, &run->stages[i].work);
        if (!run->is_stopping) {
            listen(context, run->lineup.query_id, &own);
            ARRAY_FOR_EACH (ended, &run->profile.modules)
                listen(context, run->lineup.query_id, ended);
        }
        pthread_mutex_unlock(&run->lock);
    }
}

struct module_work engine_total_work(const struct engine *engine) {
    return (struct module_work){.module = engine->parts.module,
                                .rows_scanned = engine->rows_scanned,
                                .units = engine->units,
                                .units_stolen = engine->units_stolen};
}

void engine_destroy(struct engine *engine) {
    if (!engine)
        return;
    LIST_FOR_EACH (run, &engine->runs, struct query_run, link) {
        pthread_mutex_lock(&run->lock);
        run->is_poked = true; /* The loop has stopped. */
        run_stop(run);
        while (run->worker_count > 0)
            pthread_cond_wait(&run->has_changed, &run->lock);
        if (!run->has_ended)
            run_detach(run);
        pthread_mutex_unlock(&run->lock);
        run_destroy(run);
    }
    for (uint32_t module = 0; module < engine->parts.config->modules.count; module++)
        settle_early(engine, (struct attempt){module, UINT64_MAX});
    pool_destroy(engine->spiller);
    free(engine->last_started);
    free(engine);
}
