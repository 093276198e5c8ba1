#include "server/simple_query.h"

#include "server/execution.h"

/* With no node, it tries the keyed path, and leaves *has_run false if that does not apply. */
static int run_statement(struct connection *connection, const PgQuery__Node *node, bool is_last,
                         bool *has_run, struct error *err) {
    struct arena arena = {.budget = &connection->parts->memory.budget};
    struct result result = {.connection = connection, .row_limit = NO_LIMIT};
    struct execution execution = {.connection = connection,
                                  /* The message's arena is warm, but would keep growing. */
                                  .arena = is_last ? &connection->arena : &arena,
                                  .text = connection->running_text,
                                  .node = node,
                                  .is_last = is_last,
                                  .result = &result};
    int rc = 0;
    *has_run = true;
    TRY(node ? execution_run(&execution, err) : execution_run_keyed(&execution, has_run, err));
    if (!*has_run)
        goto out;
    /* A client takes the last CommandComplete to mean that its work is committed. */
    if (is_last)
        TRY(transaction_commit_implicit(connection, err));
    execution_reply_complete(&execution);
out:
    arena_release(&arena);
    return rc;
}

int simple_query(struct connection *connection, struct reader *body, struct error *err) {
    size_t size = body->left;
    const char *borrowed = read_terminated(body);
    PROPAGATE(message_check(body, err));
    PROPAGATE(turn_await_statement(connection, borrowed, err));
    /* A COPY reads further messages, which would overwrite this one. */
    char *text = arena_alloc(&connection->arena, size, err);
    if (!text)
        return -1;
    connection->running_text = memcpy(text, borrowed, size);
    activity_begin(connection, text);

    bool has_run = false;
    PROPAGATE(run_statement(connection, NULL, true, &has_run, err));
    if (has_run)
        return 0;
    struct statement_list statements = {0};
    PROPAGATE(connection_parse(connection, text, &connection->arena, &statements, err));
    for (uint32_t i = 0; i < statements.count; i++)
        PROPAGATE(run_statement(connection, statements.items[i].node, i + 1 == statements.count,
                                &has_run, err));
    if (statements.count == 0)
        wire_send_empty(&connection->wire, BACKEND_EMPTY_QUERY);
    return transaction_commit_implicit(connection, err);
}
