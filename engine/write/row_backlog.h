/* engine/write/row_backlog.h: whole queues of operations that wait on disk for the end of their
 * statement. Used by the client's thread. */
#pragma once

#include "engine/spill/spill.h"
#include "engine/write/row_queue.h"

/* {0} is an empty one. */
struct row_backlog {
    struct spill spill;
    struct extent_list extents;
    uint32_t taken_count;
};

/* Moves the queue's operations to the backlog. */
MUST_CHECK int row_backlog_put(struct row_backlog *backlog, struct row_queue *queue,
                               struct error *err);
bool row_backlog_is_empty(const struct row_backlog *backlog);
/* Moves the oldest of them back. */
MUST_CHECK int row_backlog_take(struct row_backlog *backlog, struct row_queue *queue,
                                struct error *err);
void row_backlog_release(struct row_backlog *backlog);
