/* server/result.h: where a statement's rows go: to the client and, past the row limit of an Execute
 * message, into a file, until the client asks for more. So a statement always runs to its end, and
 * a suspended portal holds no snapshot. The connection's thread calls these. */
#pragma once

#include <stdio.h>

#include "engine/query.h"
#include "server/protocol/replies.h"

/* The caller sets the first group of fields, and leaves the rest zero. */
struct result {
    struct wire *wire;
    /* What the extended protocol has told the client; or NULL, to tell it with the rows. */
    const struct row_shape *promised;
    uint64_t row_limit;
    const char *directory; /* For the file. */

    bool has_begun; /* The client may have seen part of it, so the statement cannot be redone. */
    struct row_shape shape;
    uint64_t sent_count, held_count;
    FILE *held_rows; /* DataRow messages. */
    bool is_rewound;
};

/* Borrows what the shape does. */
MUST_CHECK int result_begin(struct result *result, const struct row_shape *shape,
                            struct error *err);
MUST_CHECK int result_add_row(struct result *result, const struct value *values, struct error *err);
MUST_CHECK int result_add_rows(struct result *result, const struct result_rows *rows,
                               struct error *err);
/* Sends held rows, up to a new limit. sent_count then counts just those. */
MUST_CHECK int result_resume(struct result *result, uint64_t row_limit, struct error *err);
void result_release(struct result *result);
