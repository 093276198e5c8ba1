#include "server/turns.h"

#include "base/clock.h"
#include "server/connection.h"
#include "sql/parse_size.h"

enum {
    LAPSE_MS = 10000,
    /* Of the module's budget. A message is copied several times on its way to a table. */
    MESSAGE_SHARE = 16,
    STATEMENT_SHARE = 2,
};

void turn_queues_init(struct turn_queues *queues) {
    admission_init(&queues->messages, LAPSE_MS);
    admission_init(&queues->statements, LAPSE_MS);
    admission_init(&queues->writes, LAPSE_MS);
}

static int await_turn(struct connection *connection, struct admission *queue,
                      struct admission_turn *turn, size_t size, unsigned share, struct error *err) {
    uint64_t outer_deadline_ms = connection_start_timeout(connection);
    int rc = admission_enter(queue, turn, size, connection->parts->memory.budget.limit / share,
                             &connection->interrupt, err);
    connection->statement_deadline_ms = outer_deadline_ms;
    return rc;
}

int turn_await_message(struct connection *connection, size_t size, struct error *err) {
    struct turns *turns = &connection->turns;
    /* Those ahead in this queue may be waiting for the turn that it holds. */
    if (turns->message.weight > 0 || turns->statement.weight > 0)
        return 0;
    return await_turn(connection, &connection->parts->queues.messages, &turns->message, size,
                      MESSAGE_SHARE, err);
}

int turn_await_statement(struct connection *connection, const char *text, struct error *err) {
    struct admission *queue = &connection->parts->queues.statements;
    struct admission_turn *turn = &connection->turns.statement;
    size_t size = planning_size(text);
    if (size <= turn->weight)
        return 0;
    admission_leave(queue, turn);
    return await_turn(connection, queue, turn, size, STATEMENT_SHARE, err);
}

void turns_end(struct connection *connection) {
    admission_leave(&connection->parts->queues.statements, &connection->turns.statement);
    admission_leave(&connection->parts->queues.messages, &connection->turns.message);
}
