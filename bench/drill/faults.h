/* bench/drill/faults.h: doing harm to a scratch system, and undoing it. Signals go only to the
 * processes that this one started. */
#pragma once

#include "base/hash.h"
#include "bench/drill/drill.h"
#include "bench/drill/relay.h"
#include "bench/scratch.h"

struct saboteur {
    struct local_system *system;
    const struct scratch *scratch;
    struct relay *relay; /* NULL if no fault needs one. */
    struct random random;
    uint32_t retired_count; /* Of the transfers that have left the ledger. */

    enum fault fault; /* The one in force. */
    uint32_t victim;
    const char *description;
};

bool fault_needs_relay(enum fault fault);
/* The system is whole. Picks a victim, and for a mix a fault. */
MUST_CHECK int fault_inject(struct saboteur *saboteur, enum fault fault, struct error *err);
/* Returns once the system is whole again. Fails if a module has ended that was not meant to. */
MUST_CHECK int fault_heal(struct saboteur *saboteur, struct error *err);
