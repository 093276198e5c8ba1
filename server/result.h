/* server/result.h: where a statement's rows go: to the client and, past the row limit of an Execute
 * message, into a file, until the client asks for more. A cursor is a result whose limit is 0. So a
 * statement always runs to its end, and neither holds a snapshot. The connection's thread calls
 * these. */
#pragma once

#include "engine/query.h"
#include "server/row_file.h"

struct connection;

/* The caller sets the first group of fields, and leaves the rest zero. */
struct result {
    struct connection *connection;
    /* What the extended protocol has told the client; or NULL, to tell it with the rows. */
    const struct row_shape *promised;
    uint64_t row_limit;

    bool has_begun; /* The client may have seen part of it, so the statement cannot be redone. */
    bool may_be_committed; /* The statement, so its row must not be refused memory. */
    struct row_shape shape;
    uint64_t sent_count;
    struct row_file held;
    uint64_t position; /* Among the held rows, from 1. 0 is before them, and count + 1 after. */
};

/* Borrows what the shape does. */
MUST_CHECK int result_begin(struct result *result, const struct row_shape *shape,
                            struct error *err);
MUST_CHECK int result_add_row(struct result *result, const struct value *values, struct error *err);
MUST_CHECK int result_add_rows(struct result *result, const struct result_rows *rows,
                               struct error *err);
/* Moves up to limit times among the held rows, and counts those that it lands on. Each is added to
 * `to`, unless that is NULL. */
MUST_CHECK int result_step(struct result *result, bool is_backward, uint64_t limit,
                           struct result *to, uint64_t *count, struct error *err);
/* Sends held rows, up to a new limit. sent_count then counts just those. */
MUST_CHECK int result_resume(struct result *result, uint64_t row_limit, struct error *err);
void result_release(struct result *result);

/* Of the names and the types. */
struct row_shape row_shape_copy(const struct row_shape *shape, struct arena *arena);
