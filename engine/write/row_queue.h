/* engine/write/row_queue.h: operations on one table's rows, gathered so that they travel in
 * batches. Used by the client's thread. */
#pragma once

#include "engine/write/row_form.h"

struct row_queue {
    const struct write_context *context;
    const struct row_form *form;
    struct arena arena; /* Holds the operations, and the rows that they find. */

    ARRAY(struct row_operation) operations;
    struct buffer encoded;
};

struct row_queue row_queue_of(const struct write_context *context, const struct row_form *form);
/* Copies what the action needs of the row: its key, or all of it. */
MUST_CHECK int row_queue_add(struct row_queue *queue, enum row_action action,
                             const struct value *row, struct error *err);
/* Whether it holds a whole batch. */
bool row_queue_is_full(const struct row_queue *queue);

struct send_options {
    const struct snapshot *snapshot; /* As in struct row_batch, like the next. */
    bool never_waits;
    bool wants_rows;
};

/* Runs the operations, and leaves them with their results. Sets *met_change if the outcome of any
 * is ROW_CHANGED, and otherwise fails if that of any is ROW_DUPLICATE. */
MUST_CHECK int row_queue_send(struct row_queue *queue, struct send_options options,
                              bool *met_change, struct error *err);
void row_queue_clear(struct row_queue *queue);
void row_queue_release(struct row_queue *queue);
