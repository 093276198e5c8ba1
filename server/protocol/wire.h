/* server/protocol/wire.h: PostgreSQL's messages on a blocking socket. One thread uses a wire.
 * Both directions are buffered, so a small statement costs one read and one write. */
#pragma once

#include "base/codec.h"

/* The types of the messages that a client sends. */
enum frontend_message {
    FRONTEND_BIND = 'B',
    FRONTEND_CLOSE = 'C',
    FRONTEND_COPY_DATA = 'd',
    FRONTEND_COPY_DONE = 'c',
    FRONTEND_COPY_FAIL = 'f',
    FRONTEND_DESCRIBE = 'D',
    FRONTEND_EXECUTE = 'E',
    FRONTEND_FLUSH = 'H',
    FRONTEND_FUNCTION_CALL = 'F',
    FRONTEND_PARSE = 'P',
    FRONTEND_PASSWORD = 'p',
    FRONTEND_QUERY = 'Q',
    FRONTEND_SYNC = 'S',
    FRONTEND_TERMINATE = 'X',
};

enum backend_message {
    BACKEND_AUTHENTICATION = 'R',
    BACKEND_BIND_COMPLETE = '2',
    BACKEND_CLOSE_COMPLETE = '3',
    BACKEND_COMMAND_COMPLETE = 'C',
    BACKEND_COPY_DATA = 'd',
    BACKEND_COPY_DONE = 'c',
    BACKEND_COPY_IN = 'G',
    BACKEND_COPY_OUT = 'H',
    BACKEND_DATA_ROW = 'D',
    BACKEND_EMPTY_QUERY = 'I',
    BACKEND_ERROR = 'E',
    BACKEND_KEY_DATA = 'K',
    BACKEND_NEGOTIATE_VERSION = 'v',
    BACKEND_NO_DATA = 'n',
    BACKEND_NOTICE = 'N',
    BACKEND_PARAMETER_DESCRIPTION = 't',
    BACKEND_PARAMETER_STATUS = 'S',
    BACKEND_PARSE_COMPLETE = '1',
    BACKEND_PORTAL_SUSPENDED = 's',
    BACKEND_READY = 'Z',
    BACKEND_ROW_DESCRIPTION = 'T',
};

enum wire_format { FORMAT_TEXT, FORMAT_BINARY };

/* Stands for a NULL where the length of a value would. */
#define NULL_LENGTH UINT32_MAX

struct wire {
    int socket;            /* Borrowed. */
    struct tls *tls;       /* NULL until wire_start_tls. */
    struct budget *budget; /* Pays for a message that is larger than the usual buffer. */
    size_t max_message_size;
    uint64_t deadline_ms; /* A read that would end later fails with SQLSTATE_CANCELED. */
    /* Set by any failure: the stream has lost its place, and the connection must end. */
    bool is_broken;
    struct buffer in, out;
    size_t in_used, in_charged;
    size_t message_start; /* In out, of the message being written. */
};

struct client_message {
    enum frontend_message type;
    struct reader body; /* Valid until the next read. */
    size_t unread_size; /* If not 0, the message is still to be read, and nothing else is set. */
};

void wire_init(struct wire *wire, int socket, struct budget *budget, size_t max_message_size);
void wire_release(struct wire *wire);
struct tls_context;
/* Encrypts from here on. Fails if the client has sent more already, which anyone could have. */
MUST_CHECK int wire_start_tls(struct wire *wire, const struct tls_context *context,
                              struct error *err);

/* A closed socket gives SQLSTATE_CONNECTION_FAILURE. Neither sends what waits in out. */
MUST_CHECK int wire_read(struct wire *wire, struct client_message *out, struct error *err);
/* The same, but of a larger message it gives only the size. */
MUST_CHECK int wire_read_within(struct wire *wire, size_t most_size, struct client_message *out,
                                struct error *err);
/* Frees the last message's memory, if that was much, sooner than the next read would. */
void wire_forget_message(struct wire *wire);
/* The first packet of a connection, which has no type. */
MUST_CHECK int wire_read_startup(struct wire *wire, struct reader *out, struct error *err);
/* Whether the next message has begun to arrive, and is of this type. */
bool wire_next_is(const struct wire *wire, enum frontend_message type);

/* The message's body is whatever is put in the returned buffer until wire_end. */
struct buffer *wire_begin(struct wire *wire, enum backend_message type);
void wire_end(struct wire *wire);
/* Leaves a bound within which one message was made. If that did not fit, it is taken back. */
MUST_CHECK int wire_leave_bound(struct wire *wire, const struct buffer_bound *bound,
                                struct error *err);
void wire_send_empty(struct wire *wire, enum backend_message type);
MUST_CHECK int wire_flush(struct wire *wire, struct error *err);
/* Flushes once enough waits to be worth a system call. */
MUST_CHECK int wire_flush_if_full(struct wire *wire, struct error *err);
/* Sends what the socket takes at once. Nobody is left to hear of a failure. */
void wire_flush_at_close(struct wire *wire);

/* Strings that end in a zero byte. A failed read yields "". */
void put_terminated(struct buffer *out, const char *text);
const char *read_terminated(struct reader *in);
/* Fails with SQLSTATE_PROTOCOL_VIOLATION unless the body was read exactly. */
MUST_CHECK int message_check(const struct reader *body, struct error *err);
