/* base/error.h: how failures travel. Zero means success; the function that finds a failure fills
 * the error, and its callers pass it up. */
#pragma once

#include "base/common.h"
#include "base/sqlstate.h"

/* The texts are inline, so that reporting never allocates, and are cut at a whole character. */
struct error {
    char sqlstate[6];
    char message[256], detail[256], hint[256];
    char context[256];   /* Where it happened, such as the line and column of a COPY. */
    char constraint[64]; /* The constraint that was violated. */
    int position;        /* One more than the byte offset in the statement's text, or 0. */
};

/* Fills err and yields -1. A macro, so that the compiler and the analyser see the value. */
#define FAIL(err, ...) (error_set(err, __VA_ARGS__), -1)
/* The same for a failed system call: adds the text of the errno value, and picks the SQLSTATE. */
#define FAIL_SYSTEM(err, ...) (error_set_system(err, __VA_ARGS__), -1)

/* On failure, goes to the function's cleanup label. Needs a local `int rc`. */
#define TRY(call)     \
    do {              \
        rc = (call);  \
        if (rc != 0)  \
            goto out; \
    } while (0)

/* On failure, returns. For functions with nothing to release. */
#define PROPAGATE(call)          \
    do {                         \
        int propagated = (call); \
        if (propagated != 0)     \
            return propagated;   \
    } while (0)

/* Each of these two clears the other fields. */
PRINTF_LIKE(3) void error_set(struct error *err, const char *sqlstate, const char *format, ...);
PRINTF_LIKE(3) void error_set_system(struct error *err, int number, const char *format, ...);

PRINTF_LIKE(2) void error_detail(struct error *err, const char *format, ...);
PRINTF_LIKE(2) void error_hint(struct error *err, const char *format, ...);
PRINTF_LIKE(2) void error_context(struct error *err, const char *format, ...);
/* Puts a place and a colon before the message, and keeps the rest. Returns -1. */
PRINTF_LIKE(2) int error_prefix(struct error *err, const char *format, ...);
bool error_is(const struct error *err, const char *sqlstate);

struct buffer;
struct reader;
void error_encode(struct buffer *out, const struct error *err);
void error_decode(struct reader *in, struct error *err);
