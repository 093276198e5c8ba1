/* engine/spill/workspace.h: the memory that a module's queries share, and the rules for when their
 * rows should go to disk instead. Any thread may call these. */
#pragma once

#include "base/memory.h"
#include "storage/disk.h"

struct workspace {
    struct budget budget; /* Under the module's, whose limit is the only one. */
    struct disk *disk;
};

/* The share of the module's budget that queries may fill before each kind of holder gives way. The
 * rest is for arrays as they double, for loads and writes, and for the cache. */
#define STREAMED_TASK_PERCENT 3
#define EXCHANGE_PERCENT 20
#define OPERATOR_PERCENT 60
/* An operator with less than this share is not what fills the memory. */
#define LEAST_OPERATOR_PERCENT 2

static inline bool workspace_passes(const struct workspace *workspace, size_t size,
                                    unsigned percent) {
    return size > workspace->budget.parent->limit / 100 * percent;
}

static inline bool workspace_has_room_for_exchange(const struct workspace *workspace) {
    return !workspace_passes(workspace, workspace->budget.used, EXCHANGE_PERCENT);
}

/* Whether an operator that holds so much could still double. */
static inline bool workspace_has_room_for_operator(const struct workspace *workspace, size_t size) {
    return !workspace_passes(workspace, size, LEAST_OPERATOR_PERCENT) ||
           !workspace_passes(workspace, workspace->budget.used + size, OPERATOR_PERCENT);
}
