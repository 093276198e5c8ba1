/* Redoing a READ COMMITTED statement that finds its rows changed. */
#include "txn/gateway/gateway.h"

/* After this many, the statement stops other writers instead of chasing them. */
#define MAX_REDOS 3

int txn_run_passes(struct txn *txn, const struct passes *passes, struct error *err) {
    /* SERIALIZABLE locks what a snapshot reads, and two upgrades of such locks would deadlock. */
    if (passes->reads_tables && txn->options.isolation == ISOLATION_SERIALIZABLE)
        PROPAGATE(passes->lock_tables(passes->context, err));
    uint32_t savepoint = txn_savepoint(txn);
    for (uint32_t redos = 0;; redos++) {
        bool met_change = false;
        if (redos == MAX_REDOS && rule_holds(txn->service, RULE_REDOS_LOCK_TABLES))
            PROPAGATE(passes->lock_tables(passes->context, err));
        PROPAGATE(passes->run(passes->context, &met_change, err));
        if (!met_change)
            return 0;
        txn_rollback_to(txn, savepoint);
    }
}
