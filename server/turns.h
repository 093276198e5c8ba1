/* server/turns.h: large requests queue for memory, instead of running out of it together. One waits
 * before its message is read, and again before its statement is parsed and planned. Both turns last
 * until the request ends. Small requests never wait. */
#pragma once

#include "engine/run/admission.h"

struct connection;

/* A smaller message is read without a turn. */
#define LARGE_MESSAGE_SIZE ((size_t)256 * 1024)

/* The module's. */
struct turn_queues {
    struct admission messages, statements;
    struct admission writes; /* For write_await_turn. */
};

/* A connection's. */
struct turns {
    struct admission_turn message, statement;
};

void turn_queues_init(struct turn_queues *queues);
/* These two fail after a cancel, or once statement_timeout has passed. */
MUST_CHECK int turn_await_message(struct connection *connection, size_t size, struct error *err);
MUST_CHECK int turn_await_statement(struct connection *connection, const char *text,
                                    struct error *err);
void turns_end(struct connection *connection);
