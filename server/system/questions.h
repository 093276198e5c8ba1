/* server/system/questions.h: how a client's thread asks other modules about themselves. */
#pragma once

#include "net/rpc.h"
#include "server/connection.h"

/* Part of the wire format. */
enum question_type {
    QUESTION_STATUS = MESSAGE_FIRST_SERVER,
    QUESTION_ELECTIONS,
    QUESTION_FRAGMENT_SIZES,
    QUESTION_SCRUB,
    QUESTION_CHECKPOINTS,
    QUESTION_CLOCK,
    QUESTION_FRAGMENT_LOAD,
    QUESTION_QUERIES,
    QUESTION_QUERY_WORK,
    QUESTION_CONNECTIONS,
    QUESTION_SIGNAL,
    NOTICE_DISK_FULL, /* A plain message, with no body. */
};

/* How long a view waits for a module that may be frozen. */
#define VIEW_TIMEOUT_US 1000000

struct question {
    uint32_t module;
    struct bytes request;

    bool is_answered;
    struct bytes answer;
    struct error failure; /* SQLSTATE_CONNECTION_FAILURE if the module is down. */
};

/* Asks all at once, and waits for all. The answers live in the arena. timeout_us may be 0. */
void questions_ask(struct module_parts *parts, enum question_type type, struct question *questions,
                   uint32_t count, uint64_t timeout_us, struct arena *arena);

struct question_list {
    ARRAY_FIELDS(struct question);
};

/* Asks every module that was not removed, with no request. */
struct question_list questions_ask_all(struct module_parts *parts, enum question_type type,
                                       uint64_t timeout_us, struct arena *arena);
/* Fails unless the whole answer was read. */
MUST_CHECK int question_check_answer(const struct module_parts *parts,
                                     const struct question *question, const struct reader *answer,
                                     struct error *err);
/* On the side that is asked: replies, and releases the buffer. */
void question_answer(struct rpc_request *request, struct buffer *answer);

/* For a view to which each module that is up adds its own rows, with question_put_row. The request
 * is the 32 bits of connection_overseer. */
MUST_CHECK int questions_fill_view(struct connection *connection, enum question_type type,
                                   const struct system_view *view, struct view_rows *rows,
                                   struct error *err);
void question_put_row(struct buffer *answer, const struct system_view *view,
                      const struct value *row);
