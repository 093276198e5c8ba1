/* admin/errand.h: a call to whichever module coordinates a cluster. It is sent again when that
 * module fails or refuses with SQLSTATE_WRONG_MODULE, so it must be safe to repeat. */
#pragma once

#include "admin/parts.h"

struct errand;
/* failure is NULL, the handler's, or SQLSTATE_UNAVAILABLE after some seconds with no coordinator.
 * Both are borrowed. The errand may be freed or started again from here. */
typedef void errand_done(struct errand *errand, const struct error *failure, struct bytes reply);

/* Embedded in its owner; {0} is idle. */
struct errand {
    struct buffer request; /* Filled before errand_start, and emptied when it ends. */
    uint32_t cluster;
    struct rpc_call call; /* options.to says who answered. */

    const struct admin_parts *parts; /* NULL while idle. */
    uint32_t type, failures;
    errand_done *done;
    struct replica_wait search;
    struct timer pause;
};

void errand_start(const struct admin_parts *parts, struct errand *errand, uint32_t cluster,
                  uint32_t type, errand_done *done);
/* done will not be called. Accepts an idle errand. */
void errand_cancel(struct errand *errand);

static inline bool errand_is_idle(const struct errand *errand) {
    return errand->parts == NULL;
}
