/* bench/drill/jobs.h: faults that kill the saboteur's victim in the middle of a system-wide job,
 * which must succeed all the same. */
#pragma once

#include "bench/drill/faults.h"

MUST_CHECK int kill_during_checkpoint(struct saboteur *saboteur, struct error *err);
/* Restores that checkpoint beside the system, and adds up its money. */
MUST_CHECK int audit_checkpoint(struct saboteur *saboteur, struct error *err);
MUST_CHECK int kill_during_rebalance(struct saboteur *saboteur, struct error *err);
