/* Several calls at once, for a thread that waits for them all. */
#include "admin/checkpoint/internal.h"

static void cancel_all(struct calls *calls) {
    ARRAY_FOR_EACH (call, &calls->list) {
        rpc_cancel(&call->rpc);
        errand_cancel(&call->errand);
    }
}

static void call_ended(struct checkpoint_call *call, const struct error *failure,
                       struct bytes reply) {
    struct calls *calls = call->calls;
    if (failure) {
        *calls->completion->err = *failure;
        cancel_all(calls);
        complete(calls->completion, -1);
        return;
    }
    call->reply = (struct bytes){arena_copy(calls->arena, reply.data, reply.size), reply.size};
    if (--calls->pending == 0)
        complete(calls->completion, 0);
}

static void rpc_ended(struct rpc_call *rpc, const struct error *failure, struct bytes reply) {
    call_ended(CONTAINER_OF(rpc, struct checkpoint_call, rpc), failure, reply);
}

static void errand_ended(struct errand *errand, const struct error *failure, struct bytes reply) {
    struct checkpoint_call *call = CONTAINER_OF(errand, struct checkpoint_call, errand);
    call->module = errand->call.options.to;
    call_ended(call, failure, reply);
}

static void start_all(void *argument, struct completion *completion) {
    struct calls *calls = argument;
    calls->completion = completion;
    calls->pending = calls->list.count;
    ARRAY_FOR_EACH (call, &calls->list) {
        call->calls = calls;
        if (call->module == NO_MODULE) {
            buffer_put(&call->errand.request, calls->request.data, calls->request.size);
            errand_start(calls->parts, &call->errand, call->cluster, calls->type, errand_ended);
        } else {
            struct rpc_options options = {call->module, calls->type, RPC_AT_MOST_ONCE,
                                          calls->channel, .timeout_us = calls->timeout_us};
            rpc_start(calls->parts->rpc, &call->rpc, &options, buffer_view(&calls->request),
                      rpc_ended);
        }
    }
}

int calls_make(struct calls *calls, struct error *err) {
    ASSERT(calls->list.count > 0);
    PROPAGATE(buffer_check(&calls->request, err));
    return calls->parts->call(calls->parts->io, start_all, calls, err);
}

void calls_release(struct calls *calls) {
    cancel_all(calls);
    buffer_release(&calls->request);
    *calls = (struct calls){0};
}
