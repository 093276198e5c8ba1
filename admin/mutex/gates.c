/* A coordinator's side of each name. Its cluster's claims queue here, and each turn that the
 * algorithm gives the cluster goes to one of them, once the grant is in the log.
 *
 *   the rest of MESSAGE_MUTEX_STEP: name, then a mutex_message; or nothing more, to say that a
 *   grant from an earlier instance has ended */
#include <stdlib.h>

#include "admin/mutex/internal.h"

/* An instance remembers every name that it has seen, so it is left when there are this many. */
#define MOST_IDLE_GATES 1024

struct gate *gates_find(struct mutexes *mutexes, const char *name) {
    LIST_FOR_EACH (gate, &mutexes->gates, struct gate, link)
        if (strcmp(gate->name, name) == 0)
            return gate;
    struct gate *gate = NEW(struct gate);
    gate->name = memory_string(name);
    list_append(&mutexes->gates, &gate->link);
    return gate;
}

static const struct claimant *first_waiter(const struct gate *gate) {
    ARRAY_FOR_EACH (waiter, &gate->waiters)
        if (!waiter->is_dismissed)
            return waiter;
    return NULL;
}

static struct claimant *find_waiter(const struct gate *gate, uint32_t module, uint64_t id) {
    ARRAY_FOR_EACH (waiter, &gate->waiters)
        if (waiter->module == module && waiter->id == id)
            return waiter;
    return NULL;
}

static void drop_expired_waiters(struct gate *gate) {
    uint32_t kept = 0;
    ARRAY_FOR_EACH (waiter, &gate->waiters)
        if (waiter->silent_ticks < LEASE_TICKS)
            gate->waiters.items[kept++] = *waiter;
    gate->waiters.count = kept;
}

static void tell_news(struct mutexes *mutexes, uint32_t module) {
    if (module < net_config(mutexes->parts.net)->modules.count)
        net_send(mutexes->parts.net, module, CHANNEL_CONTROL, MESSAGE_MUTEX_NEWS,
                 (struct bytes){0});
}

static struct mutex *algorithm_of(struct mutexes *mutexes, struct gate *gate) {
    if (gate->algorithm.member_count == 0)
        mutex_init(&gate->algorithm, mutexes->instance.method, instance_own_member(mutexes),
                   mutexes->instance.modules.count);
    return &gate->algorithm;
}

static void send_steps(struct mutexes *mutexes, const struct gate *gate) {
    ARRAY_FOR_EACH (send, &gate->algorithm.sends) {
        struct buffer *out = instance_begin_step(mutexes, send->to);
        buffer_string(out, gate->name);
        mutex_message_encode(out, &send->message);
        net_end(mutexes->parts.net);
    }
}

static void send_all_clear(struct mutexes *mutexes, struct gate *gate) {
    gate->is_left_over = gate->owes_all_clear = false;
    for (uint32_t member = 0; member < mutexes->instance.modules.count; member++) {
        if (member == instance_own_member(mutexes))
            continue;
        buffer_string(instance_begin_step(mutexes, member), gate->name);
        net_end(mutexes->parts.net);
    }
}

static void take_turns(struct mutexes *mutexes, struct gate *gate) {
    struct mutex *algorithm = algorithm_of(mutexes, gate);
    const struct claimant *waiter = first_waiter(gate);
    if (algorithm->state == MUTEX_HELD && (gate->has_served || !waiter)) {
        gate->has_served = false;
        mutex_release(algorithm);
        send_steps(mutexes, gate);
    }
    if (algorithm->state == MUTEX_IDLE && waiter) {
        mutex_request(algorithm);
        send_steps(mutexes, gate);
    }
    if (algorithm->state == MUTEX_HELD) {
        gate->has_served = gate->is_logging = true;
        grants_append(mutexes, gate->name, waiter);
    }
}

static void advance(struct mutexes *mutexes, struct gate *gate) {
    if (gate->is_logging)
        return;
    const struct mutex_grant *grant = grants_find(mutexes, gate->name);
    if (grant && grant->holder.is_dismissed) {
        gate->is_logging = true;
        grants_append(mutexes, gate->name, NULL);
    }
    if (grant || mutexes->instance.state != INSTANCE_RUNNING)
        return;
    if (gate->owes_all_clear)
        send_all_clear(mutexes, gate);
    if (!gate->is_left_over)
        take_turns(mutexes, gate);
}

void gates_advance(struct mutexes *mutexes) {
    LIST_FOR_EACH (gate, &mutexes->gates, struct gate, link)
        advance(mutexes, gate);
}

void gates_note_logged(struct mutexes *mutexes, const char *name, const struct mutex_grant *grant) {
    if (!replica_is_coordinator(mutexes->parts.replica))
        return;
    struct gate *gate = gates_find(mutexes, name);
    gate->is_logging = false;
    if (grant) {
        struct claimant *waiter = find_waiter(gate, grant->holder.module, grant->holder.id);
        if (waiter)
            waiter->silent_ticks = LEASE_TICKS;
        drop_expired_waiters(gate);
        tell_news(mutexes, grant->holder.module);
    }
    advance(mutexes, gate);
}

void gates_receive_step(struct mutexes *mutexes, uint32_t member, struct reader *in) {
    struct arena arena = {0};
    struct gate *gate = gates_find(mutexes, reader_string(in, &arena));
    arena_release(&arena);
    if (reader_done(in)) {
        gate->is_left_over = false;
    } else {
        struct mutex_message message = mutex_message_decode(in);
        if (!reader_done(in))
            return;
        mutex_receive(algorithm_of(mutexes, gate), member, &message);
        send_steps(mutexes, gate);
    }
    advance(mutexes, gate);
}

static void answer_roster(struct replica_wait *wait, const struct error *failure) {
    struct deferred_call *call = CONTAINER_OF(wait, struct deferred_call, wait);
    const struct mutexes *mutexes = call->mutexes;
    struct rpc_request *request = call_resume(call, failure);
    if (!request)
        return;
    struct buffer granted = {0}, refused = {0}, reply = {0};
    LIST_FOR_EACH (grant, &mutexes->grants, struct mutex_grant, link)
        if (grant->holder.module == request->from && !grant->holder.is_dismissed)
            buffer_varint(&granted, grant->holder.id);
    LIST_FOR_EACH (gate, &mutexes->gates, struct gate, link)
        ARRAY_FOR_EACH (waiter, &gate->waiters)
            if (waiter->module == request->from && waiter->is_dismissed)
                buffer_varint(&refused, waiter->id);
    buffer_bytes(&reply, granted.data, granted.size);
    buffer_bytes(&reply, refused.data, refused.size);
    if (refused.size > 0)
        error_encode(&reply, &mutexes->refusal);
    buffer_release(&granted);
    buffer_release(&refused);
    admin_reply(request, &reply);
}

/* Ends the leases of the module's claims, until the roster names them. A roster that was delayed
 * says nothing of claims that are newer than itself. */
static void doubt_claimant(struct claimant *claimant, uint32_t module, uint64_t next_id) {
    if (claimant->module == module && claimant->id < next_id)
        claimant->silent_ticks = LEASE_TICKS;
}

static void renew_claim(struct mutexes *mutexes, uint32_t module, struct reader *in) {
    struct arena arena = {0};
    uint64_t id = reader_varint(in);
    bool is_held = reader_u8(in);
    struct gate *gate = gates_find(mutexes, reader_string(in, &arena));
    arena_release(&arena);
    struct mutex_grant *grant = grants_find(mutexes, gate->name);
    struct claimant *known = grant && grant->holder.module == module && grant->holder.id == id
                                 ? &grant->holder
                                 : find_waiter(gate, module, id);
    if (known)
        known->silent_ticks = 0;
    else if (!is_held && !in->failed)
        ARRAY_PUSH(NULL, &gate->waiters, {.module = module, .id = id});
}

static void end_expired_leases(struct mutexes *mutexes) {
    LIST_FOR_EACH (gate, &mutexes->gates, struct gate, link)
        drop_expired_waiters(gate);
    LIST_FOR_EACH (grant, &mutexes->grants, struct mutex_grant, link) {
        if (grant->holder.silent_ticks < LEASE_TICKS)
            continue;
        grant->holder.is_dismissed = true;
        advance(mutexes, gates_find(mutexes, grant->name));
    }
}

void gates_receive_roster(void *context, struct rpc_request *request, struct bytes body) {
    struct mutexes *mutexes = context;
    if (admin_refuses_as_follower(&mutexes->parts, request))
        return;
    struct reader in = reader_of(body);
    uint64_t next_id = reader_varint(&in);
    LIST_FOR_EACH (grant, &mutexes->grants, struct mutex_grant, link)
        doubt_claimant(&grant->holder, request->from, next_id);
    LIST_FOR_EACH (gate, &mutexes->gates, struct gate, link)
        ARRAY_FOR_EACH (waiter, &gate->waiters)
            doubt_claimant(waiter, request->from, next_id);
    while (in.left > 0 && !in.failed)
        renew_claim(mutexes, request->from, &in);
    end_expired_leases(mutexes);
    gates_advance(mutexes);
    if (gates_have_waiters(mutexes))
        instance_demand(mutexes);
    /* A deposed coordinator must not renew a lease that its successor is counting down. */
    replica_confirm(mutexes->parts.replica, &call_defer(mutexes, request)->wait, answer_roster);
}

bool gates_have_waiters(const struct mutexes *mutexes) {
    LIST_FOR_EACH (gate, &mutexes->gates, struct gate, link)
        if (first_waiter(gate))
            return true;
    return false;
}

void gates_refuse_waiters(struct mutexes *mutexes, const struct error *failure) {
    mutexes->refusal = *failure;
    LIST_FOR_EACH (gate, &mutexes->gates, struct gate, link) {
        ARRAY_FOR_EACH (waiter, &gate->waiters) {
            waiter->is_dismissed = true;
            tell_news(mutexes, waiter->module);
        }
    }
}

void gates_reset(struct mutexes *mutexes, bool still_coordinates) {
    LIST_FOR_EACH (gate, &mutexes->gates, struct gate, link) {
        mutex_destroy(&gate->algorithm);
        gate->has_served = gate->is_left_over = gate->owes_all_clear = false;
        if (still_coordinates && (gate->waiters.count > 0 || gate->is_logging))
            continue;
        list_remove(&mutexes->gates, &gate->link);
        free(gate->waiters.items);
        free(gate->name);
        free(gate);
    }
}

void gates_tick(struct mutexes *mutexes) {
    uint32_t idle_count = 0;
    LIST_FOR_EACH (gate, &mutexes->gates, struct gate, link) {
        idle_count +=
            gate->waiters.count == 0 && gate->algorithm.state == MUTEX_IDLE && !gate->is_left_over;
        ARRAY_FOR_EACH (waiter, &gate->waiters)
            waiter->silent_ticks++;
    }
    /* A module that has restarted, or a restored one, answers at once that it holds nothing. */
    LIST_FOR_EACH (grant, &mutexes->grants, struct mutex_grant, link)
        if (++grant->holder.silent_ticks % ADMIN_TICKS_PER_SECOND == 0 ||
            mutexes->ticks_in_office == 0)
            tell_news(mutexes, grant->holder.module);
    mutexes->ticks_in_office++;
    end_expired_leases(mutexes);
    if (idle_count > MOST_IDLE_GATES)
        instance_leave(mutexes);
}
