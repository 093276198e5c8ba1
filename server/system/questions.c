#include "server/system/questions.h"

struct round {
    struct rpc *rpc;
    struct rpc_options options;
    struct arena *arena; /* The loop's to use, while its owner waits. */
    struct asking *askings;
    uint32_t count, unanswered_count;
    struct completion *completion;
};

struct asking {
    struct round *round;
    struct question *question;
    struct rpc_call call;
};

static void take_answer(struct rpc_call *call, const struct error *failure, struct bytes answer) {
    struct asking *asking = CONTAINER_OF(call, struct asking, call);
    struct round *round = asking->round;
    struct question *question = asking->question;
    question->is_answered = !failure;
    if (failure)
        question->failure = *failure;
    else
        question->answer =
            (struct bytes){arena_copy(round->arena, answer.data, answer.size), answer.size};
    if (--round->unanswered_count == 0)
        complete(round->completion, 0);
}

static void start_round(void *argument, struct completion *completion) {
    struct round *round = argument;
    round->completion = completion;
    for (struct asking *asking = round->askings; asking < round->askings + round->count; asking++) {
        round->options.to = asking->question->module;
        rpc_start(round->rpc, &asking->call, &round->options, asking->question->request,
                  take_answer);
    }
}

void questions_ask(struct module_parts *parts, enum question_type type, struct question *questions,
                   uint32_t count, uint64_t timeout_us, struct arena *arena) {
    ASSERT(count > 0);
    struct round round = {
        .rpc = parts->rpc,
        .options = {.type = type, .semantics = RPC_AT_LEAST_ONCE, .timeout_us = timeout_us},
        .arena = arena,
        .askings = ARENA_ARRAY(arena, struct asking, count),
        .count = count,
        .unanswered_count = count,
    };
    for (uint32_t i = 0; i < count; i++)
        round.askings[i] = (struct asking){.round = &round, .question = &questions[i]};
    struct error err;
    ASSERT(io_call(parts->io, start_round, &round, &err) == 0);
}

static struct question_list ask_all(struct module_parts *parts, enum question_type type,
                                    struct bytes request, uint64_t timeout_us,
                                    struct arena *arena) {
    struct question_list questions = {0};
    for (uint32_t module = 0; module < parts->config->modules.count; module++)
        if (module == parts->number || config_has_module(parts->config, module))
            ARRAY_PUSH(arena, &questions, {.module = module, .request = request});
    questions_ask(parts, type, questions.items, questions.count, timeout_us, arena);
    return questions;
}

struct question_list questions_ask_all(struct module_parts *parts, enum question_type type,
                                       uint64_t timeout_us, struct arena *arena) {
    return ask_all(parts, type, (struct bytes){0}, timeout_us, arena);
}

int question_check_answer(const struct module_parts *parts, const struct question *question,
                          const struct reader *answer, struct error *err) {
    if (reader_done(answer))
        return 0;
    return FAIL(err, SQLSTATE_PROTOCOL_VIOLATION, "module %s sent a malformed answer",
                module_name(parts, question->module));
}

void question_answer(struct rpc_request *request, struct buffer *answer) {
    struct error err;
    if (buffer_check(answer, &err) == 0)
        rpc_reply(request, buffer_view(answer));
    else
        rpc_fail(request, &err);
    buffer_release(answer);
}

int questions_fill_view(struct connection *connection, enum question_type type,
                        const struct system_view *view, struct view_rows *rows, struct error *err) {
    uint8_t overseer[sizeof(uint32_t)];
    store_be32(overseer, connection_overseer(connection));
    struct question_list questions =
        ask_all(connection->parts, type, (struct bytes){overseer, sizeof overseer}, VIEW_TIMEOUT_US,
                &connection->arena);
    struct value *row = ARENA_ARRAY(&connection->arena, struct value, view->column_count);
    ARRAY_FOR_EACH (question, &questions) {
        struct reader in = reader_of(question->answer);
        while (in.left > 0 && !in.failed) {
            for (uint32_t i = 0; i < view->column_count; i++)
                row[i] = value_decode(&in, view->columns[i].type);
            if (!in.failed)
                PROPAGATE(view_rows_add(rows, row, err));
        }
        PROPAGATE(question_check_answer(connection->parts, question, &in, err));
    }
    return 0;
}

void question_put_row(struct buffer *answer, const struct system_view *view,
                      const struct value *row) {
    for (uint32_t i = 0; i < view->column_count; i++)
        value_encode(answer, view->columns[i].type, &row[i]);
}
