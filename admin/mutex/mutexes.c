#include <stdlib.h>

#include "admin/mutex/internal.h"

struct deferred_call *call_defer(struct mutexes *mutexes, struct rpc_request *request) {
    struct deferred_call *call = NEW(struct deferred_call);
    *call = (struct deferred_call){.mutexes = mutexes, .request = request};
    list_append(&mutexes->deferred_calls, &call->link);
    return call;
}

struct rpc_request *call_resume(struct deferred_call *call, const struct error *failure) {
    struct rpc_request *request = call->request;
    list_remove(&call->mutexes->deferred_calls, &call->link);
    free(call);
    if (!failure)
        return request;
    admin_fail_as_deposed(request, failure);
    return NULL;
}

static void tick(struct timer *timer) {
    struct mutexes *mutexes = CONTAINER_OF(timer, struct mutexes, tick);
    io_timer_start(mutexes->parts.io, timer, ADMIN_TICK_US, tick);
    claims_tick(mutexes);
    if (!replica_is_coordinator(mutexes->parts.replica))
        return;
    gates_tick(mutexes);
    instance_tick(mutexes);
}

static void leave_office(struct mutexes *mutexes) {
    instance_end_canvass(mutexes);
    instance_leave(mutexes);
    gates_reset(mutexes, false);
    mutexes->ticks_in_office = 0;
    LIST_FOR_EACH (grant, &mutexes->grants, struct mutex_grant, link)
        grant->holder = (struct claimant){.module = grant->holder.module, .id = grant->holder.id};
}

static void role_changed(struct replica_watcher *watcher) {
    struct mutexes *mutexes = CONTAINER_OF(watcher, struct mutexes, replica_watcher);
    if (!replica_is_coordinator(mutexes->parts.replica))
        leave_office(mutexes);
}

struct mutexes *mutexes_create(const struct admin_parts *parts) {
    struct mutexes *mutexes = NEW(struct mutexes);
    mutexes->parts = *parts;
    claims_open(mutexes);
    grants_open(mutexes);
    instance_open(mutexes);
    rpc_handle(parts->rpc, CALL_MUTEX_CLAIMS, gates_receive_roster, mutexes);
    mutexes->replica_watcher.role_changed = role_changed;
    replica_watch(parts->replica, &mutexes->replica_watcher);
    io_timer_start(parts->io, &mutexes->tick, ADMIN_TICK_US, tick);
    return mutexes;
}

void mutexes_destroy(struct mutexes *mutexes) {
    if (!mutexes)
        return;
    io_timer_stop(mutexes->parts.io, &mutexes->tick);
    io_timer_stop(mutexes->parts.io, &mutexes->roster_soon);
    errand_cancel(&mutexes->roster);
    blocking_close(mutexes);
    leave_office(mutexes);
    grants_forget(mutexes);
    LIST_FOR_EACH (call, &mutexes->deferred_calls, struct deferred_call, link) {
        replica_cancel(&call->wait);
        free(call);
    }
    free(mutexes);
}
