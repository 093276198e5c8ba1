/* Cancelling or ending a connection of any module. A connection's id names its module. */
#include "server/activity/views.h"
#include "server/system/questions.h"

enum signal_outcome { SIGNAL_NO_TARGET, SIGNAL_SENT, SIGNAL_REFUSED };

static enum signal_outcome deliver(struct connection *target, const struct signal *signal) {
    if (signal->kind == SIGNAL_CANCEL_BY_KEY && target->cancel_secret != signal->secret)
        return SIGNAL_NO_TARGET;
    if (signal->kind != SIGNAL_CANCEL_BY_KEY &&
        !oversees(signal->overseer, target->activity.query.role_id))
        return SIGNAL_REFUSED;
    if (signal->kind == SIGNAL_TERMINATE)
        connection_end(target, END_NOW);
    else
        connection_cancel(target);
    return SIGNAL_SENT;
}

void answer_signal(void *context, struct rpc_request *request, struct bytes body) {
    struct activity *activity = ((const struct module_parts *)context)->activity;
    struct reader in = reader_of(body);
    struct signal signal = {.kind = reader_below(&in, SIGNAL_KIND_COUNT)};
    signal.pid = reader_u32(&in);
    signal.secret = reader_u32(&in);
    signal.overseer = reader_u32(&in);
    if (!reader_done(&in)) {
        rpc_fail_malformed(request);
        return;
    }
    uint8_t outcome = SIGNAL_NO_TARGET;
    pthread_mutex_lock(&activity->lock);
    LIST_FOR_EACH (target, &activity->entries, struct connection, activity.link)
        if (target->id == signal.pid)
            outcome = (uint8_t)deliver(target, &signal);
    pthread_mutex_unlock(&activity->lock);
    rpc_reply(request, (struct bytes){&outcome, sizeof outcome});
}

int signal_send(struct module_parts *parts, const struct signal *signal, bool *is_sent,
                struct error *err) {
    struct question question = {.module = signal->pid % CONFIG_MAX_MODULES};
    *is_sent = false;
    if (question.module >= parts->config->modules.count)
        return 0;

    struct arena arena = {0};
    struct buffer request = {0};
    buffer_varint(&request, signal->kind);
    buffer_u32(&request, signal->pid);
    buffer_u32(&request, signal->secret);
    buffer_u32(&request, signal->overseer);
    question.request = buffer_view(&request);
    questions_ask(parts, QUESTION_SIGNAL, &question, 1, SIGNAL_TIMEOUT_US, &arena);
    struct reader answer = reader_of(question.answer);
    uint8_t outcome = reader_u8(&answer);
    *is_sent = outcome == SIGNAL_SENT;
    buffer_release(&request);
    arena_release(&arena);
    if (outcome == SIGNAL_REFUSED)
        return FAIL(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                    "permission denied to interrupt another role's connection");
    if (question.is_answered)
        return 0;
    return FAIL(err, SQLSTATE_UNAVAILABLE, "module %s, which has connection %u, does not answer",
                module_name(parts, question.module), signal->pid);
}
