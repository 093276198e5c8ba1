/* The module that starts a checkpoint: it leads the cut, checks it, and fetches its files. All of
 * this runs on a thread that waits, but for the functions that take a completion. */
#include <stdlib.h>

#include "admin/checkpoint/internal.h"
#include "cluster/members.h"
#include "cluster/messages.h"

#define MOST_ATTEMPTS 20
#define PAUSE_US 200000
#define CUT_TIMEOUT_US 5000000

struct checkpoint {
    struct checkpoints *checkpoints;
    const struct admin_parts *parts;
    struct held_mutex *mutex;
    uint64_t started_us;
    struct checkpoint_manifest manifest;

    struct arena arena;   /* For one attempt. */
    struct arena scratch; /* For one round of calls. */
    struct calls calls;
    struct id_list participants;
    struct timer pause;
    struct completion *paused;
    struct link link;
};

static int run_on_loop(struct checkpoint *checkpoint,
                       void (*start)(void *argument, struct completion *completion),
                       struct error *err) {
    return checkpoint->parts->call(checkpoint->parts->io, start, checkpoint, err);
}

static struct calls *prepare_calls(struct checkpoint *checkpoint, uint32_t type) {
    calls_release(&checkpoint->calls);
    arena_reset(&checkpoint->scratch);
    checkpoint->calls =
        (struct calls){.parts = checkpoint->parts, .arena = &checkpoint->scratch, .type = type};
    return &checkpoint->calls;
}

static struct calls *prepare_calls_to_participants(struct checkpoint *checkpoint, uint32_t type) {
    struct calls *calls = prepare_calls(checkpoint, type);
    calls->timeout_us = CUT_TIMEOUT_US;
    buffer_varint(&calls->request, checkpoint->manifest.record.id);
    ARRAY_FOR_EACH (module, &checkpoint->participants)
        ARRAY_PUSH(calls->arena, &calls->list, {.module = *module});
    return calls;
}

static int check_reply(const struct checkpoint *checkpoint, const struct checkpoint_call *call,
                       const struct reader *in, struct error *err) {
    if (!reader_done(in))
        return FAIL(err, SQLSTATE_PROTOCOL_VIOLATION, "module %s sent a malformed answer",
                    admin_module_name(checkpoint->parts, call->module));
    return 0;
}

/* The cut */

static void describe_system(void *argument, struct completion *completion) {
    struct checkpoint *checkpoint = argument;
    const struct admin_parts *parts = checkpoint->parts;
    struct checkpoint_record *record = &checkpoint->manifest.record;
    manifest_describe_system(&checkpoint->manifest, net_config(parts->net), &checkpoint->arena);
    struct id_list clusters = admin_clusters(parts, &checkpoint->arena);
    ARRAY_FOR_EACH (cluster, &clusters)
        ARRAY_PUSH(&checkpoint->arena, &record->clusters, {.cluster = *cluster});
    record->initiator = net_module(parts->net);
    complete(completion, 0);
}

static int choose_participants(struct checkpoint *checkpoint, struct error *err) {
    struct checkpoint_record *record = &checkpoint->manifest.record;
    struct calls *calls = prepare_calls(checkpoint, CALL_CHECKPOINT_SURVEY);
    ARRAY_FOR_EACH (cluster, &record->clusters)
        ARRAY_PUSH(calls->arena, &calls->list, {.module = NO_MODULE, .cluster = cluster->cluster});
    PROPAGATE(calls_make(calls, err));
    id_list_add(&checkpoint->arena, &checkpoint->participants, record->initiator);
    for (uint32_t i = 0; i < calls->list.count; i++) {
        const struct checkpoint_call *call = &calls->list.items[i];
        record->clusters.items[i].coordinator = call->module;
        struct reader in = reader_of(call->reply);
        while (in.left > 0 && !in.failed) {
            uint32_t module = reader_below(&in, NO_MODULE);
            if (module < checkpoint->manifest.config.modules.count &&
                (module == call->module || record->attempts <= ATTEMPTS_WITH_FOLLOWERS))
                id_list_add(&checkpoint->arena, &checkpoint->participants, module);
        }
        PROPAGATE(check_reply(checkpoint, call, &in, err));
    }
    record->participant_count = checkpoint->participants.count;
    return 0;
}

/* The survey's answers have moved the clock past the coordinators' earlier cuts. */
static void number_cut(void *argument, struct completion *completion) {
    struct checkpoint *checkpoint = argument;
    checkpoint->manifest.record.id = net_tick(checkpoint->parts->net);
    complete(completion, 0);
}

static int enlist(struct checkpoint *checkpoint, struct error *err) {
    PROPAGATE(run_on_loop(checkpoint, number_cut, err));
    struct calls *calls = prepare_calls_to_participants(checkpoint, CALL_CHECKPOINT_ENLIST);
    ARRAY_FOR_EACH (module, &checkpoint->participants)
        buffer_varint(&calls->request, *module);
    return calls_make(calls, err);
}

static void send_first_markers(void *argument, struct completion *completion) {
    struct checkpoint *checkpoint = argument;
    checkpoint->manifest.record.taken_wall_us = io_wall_us(checkpoint->parts->io);
    recording_start(checkpoint->checkpoints, checkpoint->manifest.record.id);
    complete(completion, 0);
}

/* What the participants have reported. Each has a row, with an item for each of them. */
struct reports {
    uint64_t *incarnations, *clocks, *flight_times;
};

static int read_report(struct checkpoint *checkpoint, uint32_t member, struct reports *reports,
                       struct error *err) {
    const struct checkpoint_call *call = &checkpoint->calls.list.items[member];
    size_t count = checkpoint->participants.count;
    struct reader in = reader_of(call->reply);
    for (size_t i = member * count; i < (member + 1) * count; i++) {
        reports->incarnations[i] = reader_u64(&in);
        reports->clocks[i] = reader_varint(&in);
        reports->flight_times[i] = reader_varint(&in);
    }
    struct flights flights = flights_decode(&in, &checkpoint->scratch);
    ARRAY_FOR_EACH (cluster, &checkpoint->manifest.record.clusters)
        if (cluster->cluster == admin_cluster_of(checkpoint->parts, call->module))
            flights_merge(&cluster->flights, &flights, &checkpoint->arena);
    return check_reply(checkpoint, call, &in, err);
}

/* Nothing that was received before a record, or caught in flight, may have been sent after one. */
static int check_clocks(const struct checkpoint *checkpoint, struct reports *reports,
                        struct error *err) {
    uint32_t count = checkpoint->participants.count, sender, receiver;
    for (size_t i = 0; i < (size_t)count * count; i++) {
        size_t own = i % count * (count + 1);
        /* A time from the sender's earlier life cannot be compared, and lies before the cut. */
        if (reports->incarnations[i] != reports->incarnations[own])
            reports->clocks[i] = 0;
        reports->clocks[i] = MAX(reports->clocks[i], reports->flight_times[i]);
    }
    if (cut_is_consistent(reports->clocks, count, &sender, &receiver))
        return 0;
    return FAIL(err, SQLSTATE_INTERNAL,
                "the cut is inconsistent: %s recorded a message that %s sent after the cut",
                admin_module_name(checkpoint->parts, checkpoint->participants.items[receiver]),
                admin_module_name(checkpoint->parts, checkpoint->participants.items[sender]));
}

static int gather_reports(struct checkpoint *checkpoint, struct error *err) {
    struct calls *calls = prepare_calls_to_participants(checkpoint, CALL_CHECKPOINT_REPORT);
    PROPAGATE(calls_make(calls, err));
    size_t size = (size_t)calls->list.count * calls->list.count;
    struct reports reports = {ARENA_ARRAY(calls->arena, uint64_t, size),
                              ARENA_ARRAY(calls->arena, uint64_t, size),
                              ARENA_ARRAY(calls->arena, uint64_t, size)};
    for (uint32_t member = 0; member < calls->list.count; member++)
        PROPAGATE(read_report(checkpoint, member, &reports, err));
    return check_clocks(checkpoint, &reports, err);
}

static int seal(struct checkpoint *checkpoint, struct error *err) {
    struct checkpoint_manifest *manifest = &checkpoint->manifest;
    struct calls *calls = prepare_calls(checkpoint, CALL_CHECKPOINT_SEAL);
    buffer_varint(&calls->request, manifest->record.id);
    buffer_varint(&calls->request, manifest->config.cluster_count);
    ARRAY_FOR_EACH (cluster, &manifest->record.clusters)
        ARRAY_PUSH(calls->arena, &calls->list, {.module = cluster->coordinator});
    PROPAGATE(calls_make(calls, err));
    for (uint32_t i = 0; i < calls->list.count; i++) {
        struct cluster_record *cluster = &manifest->record.clusters.items[i];
        struct reader in = reader_of(calls->list.items[i].reply);
        cluster->epoch = reader_varint(&in);
        cluster->index = reader_varint(&in);
        struct name_list names = name_list_decode(&in, &checkpoint->arena);
        PROPAGATE(check_reply(checkpoint, &calls->list.items[i], &in, err));
        ARRAY_FOR_EACH (name, &names)
            ARRAY_PUSH(&checkpoint->arena, &manifest->files, {*name, .cluster = cluster->cluster});
    }
    return 0;
}

static int attempt_cut(struct checkpoint *checkpoint, struct error *err) {
    PROPAGATE(run_on_loop(checkpoint, describe_system, err));
    PROPAGATE(choose_participants(checkpoint, err));
    PROPAGATE(enlist(checkpoint, err));
    uint64_t started_us = io_now_us(checkpoint->parts->io);
    PROPAGATE(run_on_loop(checkpoint, send_first_markers, err));
    PROPAGATE(gather_reports(checkpoint, err));
    checkpoint->manifest.record.cut_duration_us = io_now_us(checkpoint->parts->io) - started_us;
    return seal(checkpoint, err);
}

static void release_participants(struct checkpoint *checkpoint) {
    struct net *net = checkpoint->parts->net;
    ARRAY_FOR_EACH (module, &checkpoint->participants) {
        buffer_varint(net_begin(net, *module, CHANNEL_CONTROL, MESSAGE_CHECKPOINT_RELEASE),
                      checkpoint->manifest.record.id);
        net_end(net);
    }
}

static void end_pause(struct timer *timer) {
    complete(CONTAINER_OF(timer, struct checkpoint, pause)->paused, 0);
}

static void give_up_attempt(void *argument, struct completion *completion) {
    struct checkpoint *checkpoint = argument;
    struct checkpoint_record *record = &checkpoint->manifest.record;
    release_participants(checkpoint);
    checkpoint->manifest = (struct checkpoint_manifest){
        .record = {.attempts = record->attempts, .is_scheduled = record->is_scheduled}};
    checkpoint->participants = (struct id_list){0};
    arena_reset(&checkpoint->arena);
    checkpoint->paused = completion;
    io_timer_start(checkpoint->parts->io, &checkpoint->pause, PAUSE_US, end_pause);
}

static int make_cut(struct checkpoint *checkpoint, const struct checkpoint_options *options,
                    struct error *err) {
    for (;;) {
        uint32_t attempts = ++checkpoint->manifest.record.attempts;
        if (attempt_cut(checkpoint, err) == 0)
            return 0;
        if (!error_is(err, SQLSTATE_CONNECTION_FAILURE) &&
            !error_is(err, SQLSTATE_SERIALIZATION_FAILURE))
            return -1;
        if (attempts == MOST_ATTEMPTS) {
            struct error last = *err;
            error_set(err, SQLSTATE_UNAVAILABLE, "%d attempts at a checkpoint failed",
                      MOST_ATTEMPTS);
            error_detail(err, "The last time, %s.", last.message);
            return -1;
        }
        PROPAGATE(run_on_loop(checkpoint, give_up_attempt, err));
        if (options->check)
            PROPAGATE(options->check(options->context, err));
    }
}

/* The checkpoint's life */

static void enrol(void *argument, struct completion *completion) {
    struct checkpoint *checkpoint = argument;
    list_append(&checkpoint->checkpoints->runs, &checkpoint->link);
    complete(completion, 0);
}

static void checkpoint_free(struct checkpoint *checkpoint) {
    list_remove(&checkpoint->checkpoints->runs, &checkpoint->link);
    io_timer_stop(checkpoint->parts->io, &checkpoint->pause);
    calls_release(&checkpoint->calls);
    arena_release(&checkpoint->scratch);
    arena_release(&checkpoint->arena);
    free(checkpoint);
}

static void withdraw(void *checkpoint, struct completion *completion) {
    release_participants(checkpoint);
    checkpoint_free(checkpoint);
    complete(completion, 0);
}

int checkpoint_begin(struct checkpoints *checkpoints, const struct checkpoint_options *options,
                     struct checkpoint **out, struct error *err) {
    int rc = 0;
    struct held_mutex *mutex = NULL;
    struct mutex_owner owner = {.check = options->check, .check_context = options->context};
    PROPAGATE(mutexes_lock(checkpoints->mutexes, MUTEX_SYSTEM_JOBS, &owner, &mutex, err));
    struct checkpoint *checkpoint = NEW(struct checkpoint);
    *checkpoint = (struct checkpoint){.checkpoints = checkpoints,
                                      .parts = &checkpoints->parts,
                                      .mutex = mutex,
                                      .started_us = io_now_us(checkpoints->parts.io),
                                      .manifest.record.is_scheduled = options->is_scheduled};
    TRY(run_on_loop(checkpoint, enrol, err));
    TRY(make_cut(checkpoint, options, err));
    *out = checkpoint;
out:
    if (rc != 0)
        checkpoint_end(checkpoint);
    return rc;
}

const struct checkpoint_manifest *checkpoint_manifest(const struct checkpoint *checkpoint) {
    return &checkpoint->manifest;
}

/* The coordinator that recorded comes first. The others have the same segments, most likely. */
static uint32_t choose_source(struct checkpoint *checkpoint, const struct chunk_order *order) {
    const struct checkpoint_manifest *manifest = &checkpoint->manifest;
    struct id_list sources = {0};
    ARRAY_FOR_EACH (cluster, &manifest->record.clusters)
        if (cluster->cluster == order->cluster)
            id_list_add(&checkpoint->scratch, &sources, cluster->coordinator);
    struct id_list members =
        cluster_members(&manifest->config, order->cluster, &checkpoint->scratch);
    ARRAY_FOR_EACH (module, &members)
        id_list_add(&checkpoint->scratch, &sources, *module);
    return order->copy < sources.count ? sources.items[order->copy] : NO_MODULE;
}

int checkpoint_read(void *context, const struct chunk_order *order, struct file_chunk *out,
                    struct error *err) {
    struct checkpoint *checkpoint = context;
    struct calls *calls = prepare_calls(checkpoint, CALL_READ_CHUNK);
    uint32_t source = choose_source(checkpoint, order);
    if (source == NO_MODULE)
        return FAIL(err, SQLSTATE_INVALID_PARAMETER, "cluster %u has no copy number %u",
                    order->cluster, order->copy);
    calls->channel = CHANNEL_BULK;
    buffer_string(&calls->request, order->name);
    buffer_varint(&calls->request, order->offset);
    ARRAY_PUSH(calls->arena, &calls->list, {.module = source});
    PROPAGATE(calls_make(calls, err));
    struct reader in = reader_of(calls->list.items[0].reply);
    out->file_size = reader_u64(&in);
    out->bytes.size = in.left;
    out->bytes.data = reader_take(&in, in.left);
    return check_reply(checkpoint, &calls->list.items[0], &in, err);
}

int checkpoint_note_copied(struct checkpoint *checkpoint, struct error *err) {
    struct checkpoint_record *record = &checkpoint->manifest.record;
    record->duration_us = io_now_us(checkpoint->parts->io) - checkpoint->started_us;
    struct calls *calls = prepare_calls(checkpoint, CALL_CHECKPOINT_NOTE);
    checkpoint_record_encode(&calls->request, record);
    ARRAY_PUSH(calls->arena, &calls->list,
               {.module = NO_MODULE, .cluster = admin_own_cluster(checkpoint->parts)});
    return calls_make(calls, err);
}

void checkpoint_end(struct checkpoint *checkpoint) {
    if (!checkpoint)
        return;
    struct held_mutex *mutex = checkpoint->mutex;
    struct error err;
    int rc = run_on_loop(checkpoint, withdraw, &err);
    ASSERT(rc == 0);
    mutexes_unlock(mutex);
}

void runs_close(struct checkpoints *checkpoints) {
    LIST_FOR_EACH (checkpoint, &checkpoints->runs, struct checkpoint, link)
        checkpoint_free(checkpoint);
}
