/* The recovery wrapper. The algorithms bear no failure, so they run in an instance: one epoch of
 * each cluster's coordinator, over channels that have not broken. Whoever has waiters and no
 * instance proposes one, in a round above all earlier ones. A cluster joins a round only once, and
 * logs that it has; from then on it drops what older instances send, and it reports the grants that
 * it has logged. Only when all have reported does the instance start, and with it its tokens.
 *
 *   CALL_MUTEX_JOIN:     round, clusters -> the names that the cluster holds
 *   MESSAGE_MUTEX_START: round, algorithm, each member's module, then (member, name)s
 *   MESSAGE_MUTEX_STEP:  round, then as gates.c says
 *   CALL_MUTEX_CHECK:    round -> nothing, if the callee still runs it */
#include <stdlib.h>

#include "admin/mutex/internal.h"
#include "net/safeguard.h"

/* A round is a Lamport time and then a cluster, so no two proposals have the same. */
#define ROUND_CLUSTER_BITS 12
#define TICKS_BETWEEN_CHECKS 5
#define TICKS_TO_AWAIT_START (2 * ADMIN_TICKS_PER_SECOND)

uint32_t instance_own_member(const struct mutexes *mutexes) {
    return (uint32_t)id_list_find(&mutexes->instance.modules, net_module(mutexes->parts.net));
}

struct buffer *instance_begin_step(struct mutexes *mutexes, uint32_t member) {
    struct buffer *out = net_begin(mutexes->parts.net, mutexes->instance.modules.items[member],
                                   CHANNEL_CONTROL, MESSAGE_MUTEX_STEP);
    buffer_varint(out, mutexes->instance.round);
    return out;
}

void instance_end_canvass(struct mutexes *mutexes) {
    struct canvass *canvass = &mutexes->instance.canvass;
    for (uint32_t i = 0; i < canvass->count; i++)
        errand_cancel(&canvass->inquiries[i].errand);
    free(canvass->inquiries);
    buffer_release(&canvass->reports);
    *canvass = (struct canvass){0};
}

void instance_leave(struct mutexes *mutexes) {
    struct instance *instance = &mutexes->instance;
    if (instance->state == INSTANCE_RUNNING && instance->canvass.round == instance->round)
        instance_end_canvass(mutexes);
    instance->state = INSTANCE_NONE;
    instance->ticks_until_canvass = 0;
    free(instance->modules.items);
    instance->modules = (struct id_list){0};
    buffer_release(&instance->early_steps);
    gates_reset(mutexes, true);
}

static void write_clusters(const struct mutexes *mutexes, struct buffer *out) {
    struct id_list clusters = admin_clusters(&mutexes->parts, NULL);
    ARRAY_FOR_EACH (cluster, &clusters)
        buffer_varint(out, *cluster);
    free(clusters.items);
}

/* The proposer */

static void send_start(struct mutexes *mutexes) {
    const struct canvass *canvass = &mutexes->instance.canvass;
    struct net *net = mutexes->parts.net;
    for (uint32_t to = 0; to < canvass->count; to++) {
        struct buffer *out =
            net_begin(net, canvass->inquiries[to].module, CHANNEL_CONTROL, MESSAGE_MUTEX_START);
        buffer_varint(out, canvass->round);
        buffer_varint(out, net_config(net)->settings.mutex);
        buffer_varint(out, canvass->count);
        for (uint32_t member = 0; member < canvass->count; member++)
            buffer_varint(out, canvass->inquiries[member].module);
        if (net_upholds(net, SAFEGUARD_MUTEX_REPORTS))
            buffer_put(out, canvass->reports.data, canvass->reports.size);
        out->failed |= canvass->reports.failed;
        net_end(net);
    }
}

static void fail_canvass(struct mutexes *mutexes, const struct error *failure) {
    if (error_is(failure, SQLSTATE_UNAVAILABLE))
        gates_refuse_waiters(mutexes, failure);
    instance_end_canvass(mutexes);
    instance_leave(mutexes);
}

static void join_answered(struct errand *errand, const struct error *failure, struct bytes reply) {
    struct inquiry *inquiry = CONTAINER_OF(errand, struct inquiry, errand);
    struct mutexes *mutexes = inquiry->mutexes;
    struct canvass *canvass = &mutexes->instance.canvass;
    if (failure) {
        fail_canvass(mutexes, failure);
        /* A rival's proposal is probably on its way. */
        mutexes->instance.ticks_until_canvass =
            2 + (uint32_t)(io_random(mutexes->parts.io) % TICKS_BETWEEN_CHECKS);
        return;
    }
    inquiry->module = errand->call.options.to;
    for (struct reader in = reader_of(reply); in.left > 0 && !in.failed;) {
        struct bytes name = reader_bytes(&in);
        buffer_varint(&canvass->reports, (uint64_t)(inquiry - canvass->inquiries));
        buffer_bytes(&canvass->reports, name.data, name.size);
    }
    if (--canvass->pending > 0)
        return;
    send_start(mutexes);
    instance_end_canvass(mutexes);
}

static void check_answered(struct errand *errand, const struct error *failure,
                           struct bytes reply UNUSED) {
    struct mutexes *mutexes = CONTAINER_OF(errand, struct inquiry, errand)->mutexes;
    if (failure)
        fail_canvass(mutexes, failure);
    else if (--mutexes->instance.canvass.pending == 0)
        instance_end_canvass(mutexes);
}

static void start_canvass(struct mutexes *mutexes, enum admin_message type, uint64_t round,
                          errand_done *done) {
    struct id_list clusters = admin_clusters(&mutexes->parts, NULL);
    struct canvass *canvass = &mutexes->instance.canvass;
    *canvass = (struct canvass){.inquiries = NEW_ARRAY(struct inquiry, clusters.count),
                                .count = clusters.count,
                                .pending = clusters.count,
                                .round = round};
    for (uint32_t i = 0; i < clusters.count; i++) {
        struct inquiry *inquiry = &canvass->inquiries[i];
        inquiry->mutexes = mutexes;
        buffer_varint(&inquiry->errand.request, round);
        write_clusters(mutexes, &inquiry->errand.request);
        errand_start(&mutexes->parts, &inquiry->errand, clusters.items[i], type, done);
    }
    free(clusters.items);
}

void instance_demand(struct mutexes *mutexes) {
    const struct instance *instance = &mutexes->instance;
    struct net *net = mutexes->parts.net;
    if (instance->state == INSTANCE_RUNNING || instance->canvass.inquiries ||
        instance->ticks_until_canvass > 0)
        return;
    net_witness(net, mutexes->joined_round >> ROUND_CLUSTER_BITS);
    uint64_t round = net_tick(net) << ROUND_CLUSTER_BITS | admin_own_cluster(&mutexes->parts);
    start_canvass(mutexes, CALL_MUTEX_JOIN, round, join_answered);
}

/* A member that leaves tells nobody, so one that has waited for a while asks. */
void instance_tick(struct mutexes *mutexes) {
    struct instance *instance = &mutexes->instance;
    bool has_waiters = gates_have_waiters(mutexes);
    if (instance->state == INSTANCE_RUNNING && (!has_waiters || instance->canvass.inquiries))
        instance->ticks_until_canvass = TICKS_BETWEEN_CHECKS;
    instance->ticks_until_canvass -= instance->ticks_until_canvass > 0;
    if (!has_waiters || instance->ticks_until_canvass > 0)
        return;
    if (instance->state == INSTANCE_RUNNING) {
        instance->ticks_until_canvass = TICKS_BETWEEN_CHECKS;
        start_canvass(mutexes, CALL_MUTEX_CHECK, instance->round, check_answered);
    }
    instance_demand(mutexes);
}

/* The members */

/* An instance that left a cluster out would not hear of that cluster's grants. */
static bool names_every_cluster(const struct mutexes *mutexes, const struct reader *in) {
    struct buffer own = {0};
    write_clusters(mutexes, &own);
    bool is_same = !in->failed && own.data && own.size == in->left &&
                   memcmp(own.data, in->next, own.size) == 0;
    buffer_release(&own);
    return is_same;
}

static void refuse_round(struct rpc_request *request) {
    struct error failure;
    error_set(&failure, SQLSTATE_SERIALIZATION_FAILURE, "the coordinators have moved on");
    rpc_fail(request, &failure);
}

static void report_grants(struct replica_wait *wait, const struct error *failure) {
    struct deferred_call *call = CONTAINER_OF(wait, struct deferred_call, wait);
    const struct mutexes *mutexes = call->mutexes;
    struct rpc_request *request = call_resume(call, failure);
    if (!request)
        return;
    struct buffer reply = {0};
    LIST_FOR_EACH (grant, &mutexes->grants, struct mutex_grant, link)
        buffer_string(&reply, grant->name);
    admin_reply(request, &reply);
}

static void receive_join(void *context, struct rpc_request *request, struct bytes body) {
    struct mutexes *mutexes = context;
    struct instance *instance = &mutexes->instance;
    if (admin_refuses_as_follower(&mutexes->parts, request))
        return;
    struct reader in = reader_of(body);
    uint64_t round = reader_varint(&in);
    if (round <= MAX(mutexes->joined_round, instance->round) ||
        !names_every_cluster(mutexes, &in)) {
        net_witness(mutexes->parts.net, mutexes->joined_round >> ROUND_CLUSTER_BITS);
        refuse_round(request);
        return;
    }
    if (instance->canvass.round < round)
        instance_end_canvass(mutexes);
    instance_leave(mutexes);
    instance->state = INSTANCE_JOINED;
    instance->round = round;
    instance->ticks_until_canvass = TICKS_TO_AWAIT_START;
    replica_append(mutexes->parts.replica, ENTRY_MUTEX_JOIN,
                   (struct bytes){body.data, body.size - in.left}, NULL,
                   &call_defer(mutexes, request)->wait, report_grants);
}

static void receive_check(void *context, struct rpc_request *request, struct bytes body) {
    struct mutexes *mutexes = context;
    if (admin_refuses_as_follower(&mutexes->parts, request))
        return;
    struct reader in = reader_of(body);
    if (reader_varint(&in) == mutexes->instance.round &&
        mutexes->instance.state == INSTANCE_RUNNING && names_every_cluster(mutexes, &in))
        rpc_reply(request, (struct bytes){0});
    else
        refuse_round(request);
}

static void take_step(struct mutexes *mutexes, uint32_t from, struct bytes step) {
    int member = id_list_find(&mutexes->instance.modules, from);
    struct reader in = reader_of(step);
    if (member >= 0)
        gates_receive_step(mutexes, (uint32_t)member, &in);
}

static void receive_step(void *context, const struct message *message) {
    struct mutexes *mutexes = context;
    struct instance *instance = &mutexes->instance;
    struct reader in = reader_of(message->body);
    if (reader_varint(&in) != instance->round || instance->state == INSTANCE_NONE)
        return;
    if (instance->state == INSTANCE_RUNNING) {
        take_step(mutexes, message->from, (struct bytes){in.next, in.left});
    } else {
        buffer_varint(&instance->early_steps, message->from);
        buffer_bytes(&instance->early_steps, in.next, in.left);
    }
}

static void read_members(struct mutexes *mutexes, struct reader *in) {
    struct arena arena = {0};
    struct instance *instance = &mutexes->instance;
    instance->method = reader_below(in, MUTEX_METHOD_COUNT);
    for (uint32_t left = reader_count(in); left > 0; left--)
        ARRAY_PUSH(NULL, &instance->modules,
                   reader_below(in, net_config(mutexes->parts.net)->modules.count));
    while (in->left > 0 && !in->failed) {
        uint32_t member = reader_below(in, instance->modules.count);
        struct gate *gate = gates_find(mutexes, reader_string(in, &arena));
        gate->is_left_over = true;
        gate->owes_all_clear |= member == instance_own_member(mutexes);
    }
    arena_release(&arena);
}

static void receive_start(void *context, const struct message *message) {
    struct mutexes *mutexes = context;
    struct instance *instance = &mutexes->instance;
    struct reader in = reader_of(message->body);
    if (reader_varint(&in) != instance->round || instance->state != INSTANCE_JOINED)
        return;
    read_members(mutexes, &in);
    if (in.failed || instance->early_steps.failed ||
        instance_own_member(mutexes) >= instance->modules.count) {
        instance_leave(mutexes);
        return;
    }
    instance->state = INSTANCE_RUNNING;
    instance->ticks_until_canvass = TICKS_BETWEEN_CHECKS;
    for (struct reader early = reader_of(buffer_view(&instance->early_steps)); early.left > 0;) {
        uint32_t from = reader_below(&early, NO_MODULE);
        take_step(mutexes, from, reader_bytes(&early));
    }
    buffer_release(&instance->early_steps);
    gates_advance(mutexes);
}

static void peer_changed(struct peer_watcher *watcher, uint32_t module, enum peer_event event) {
    struct mutexes *mutexes = CONTAINER_OF(watcher, struct mutexes, peer_watcher);
    if (event != PEER_UP && id_list_find(&mutexes->instance.modules, module) >= 0)
        instance_leave(mutexes);
}

void instance_open(struct mutexes *mutexes) {
    const struct admin_parts *parts = &mutexes->parts;
    rpc_handle(parts->rpc, CALL_MUTEX_JOIN, receive_join, mutexes);
    rpc_handle(parts->rpc, CALL_MUTEX_CHECK, receive_check, mutexes);
    net_handle(parts->net, MESSAGE_MUTEX_START, receive_start, mutexes);
    net_handle(parts->net, MESSAGE_MUTEX_STEP, receive_step, mutexes);
    mutexes->peer_watcher.changed = peer_changed;
    net_watch(parts->net, &mutexes->peer_watcher);
}
