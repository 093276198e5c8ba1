/* bench/drill/drill.h: `omega drill`. Clients move money and add it up on a scratch system while
 * faults are done to its modules, one at a time; then their history is judged. */
#pragma once

#include "client/local/system.h"

/* In the order of fault_names. A mix draws from those between it and FAULT_TAMPER. */
enum fault {
    FAULT_MIX,
    FAULT_FOLLOWER,
    FAULT_COORDINATOR,
    FAULT_ALL,
    FAULT_FREEZE,
    FAULT_PARTITION,
    FAULT_ONE_WAY,
    FAULT_SLOW_DISK,
    FAULT_WIPE,
    FAULT_CHECKPOINT,
    FAULT_REBALANCE, /* Needs two clusters. */
    FAULT_TAMPER,    /* Deletes a committed row, to show that the verdict can be a failure. */
};

/* Ends with NULL. */
extern const char *const fault_names[];

struct drill_options {
    struct local_design design;
    enum fault fault;
    uint32_t seconds, seed;
    uint32_t ledger_rows;  /* How many stay in the system. */
    const char *html_path; /* Or NULL. */
};

/* Prints a timeline and a verdict. A violation is an error, and keeps the modules' logs. */
MUST_CHECK int drill_run(const struct drill_options *options, struct error *err);
