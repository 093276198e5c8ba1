#include "admin/errand.h"

#define PAUSE_US 50000
/* For a coordinator that can be found but not used. The search has a limit of its own. */
#define MOST_FAILURES 40

static void send_call(struct errand *errand);

void errand_cancel(struct errand *errand) {
    if (errand_is_idle(errand))
        return;
    rpc_cancel(&errand->call);
    replica_cancel(&errand->search);
    io_timer_stop(errand->parts->io, &errand->pause);
    buffer_release(&errand->request);
    errand->parts = NULL;
}

static void finish(struct errand *errand, const struct error *failure, struct bytes reply) {
    errand_cancel(errand);
    errand->done(errand, failure, reply);
}

static void search_ended(struct replica_wait *wait, const struct error *failure) {
    struct errand *errand = CONTAINER_OF(wait, struct errand, search);
    if (failure)
        finish(errand, failure, (struct bytes){0});
    else
        send_call(errand);
}

static void search(struct timer *timer) {
    struct errand *errand = CONTAINER_OF(timer, struct errand, pause);
    replica_find_coordinator(errand->parts->replica, errand->cluster, &errand->search,
                             search_ended);
}

static void call_ended(struct rpc_call *call, const struct error *failure, struct bytes reply) {
    struct errand *errand = CONTAINER_OF(call, struct errand, call);
    if (!failure || (!error_is(failure, SQLSTATE_CONNECTION_FAILURE) &&
                     !error_is(failure, SQLSTATE_WRONG_MODULE))) {
        finish(errand, failure, reply);
    } else if (++errand->failures < MOST_FAILURES) {
        io_timer_start(errand->parts->io, &errand->pause, PAUSE_US, search);
    } else {
        struct error err;
        error_set(&err, SQLSTATE_UNAVAILABLE, "cluster %u has no coordinator that answers",
                  errand->cluster);
        error_detail(&err, "The last attempt failed: %s.", failure->message);
        finish(errand, &err, (struct bytes){0});
    }
}

static void send_call(struct errand *errand) {
    struct rpc_options options = {
        .to = replica_coordinator_of(errand->parts->replica, errand->cluster),
        .type = errand->type,
        .semantics = RPC_AT_LEAST_ONCE};
    if (options.to == NO_MODULE)
        search(&errand->pause);
    else
        rpc_start(errand->parts->rpc, &errand->call, &options, buffer_view(&errand->request),
                  call_ended);
}

void errand_start(const struct admin_parts *parts, struct errand *errand, uint32_t cluster,
                  uint32_t type, errand_done *done) {
    ASSERT(errand_is_idle(errand) && !errand->request.failed);
    errand->parts = parts;
    errand->cluster = cluster;
    errand->type = type;
    errand->done = done;
    errand->failures = 0;
    send_call(errand);
}
