/* txn/rules.h: the rules that keep the protocols safe from particular races. Tests switch each one
 * off, to show that their scenario does fail without it. */
#pragma once

#include "txn/service.h"

enum rule {
    RULE_READS_AWAIT_APPENDED,   /* A read point covers commits that are stamped but not applied. */
    RULE_READS_AWAIT_PREPARED,   /* It also waits for the outcomes of earlier prepares. */
    RULE_READS_CONFIRM_EPOCH,    /* A deposed coordinator gives none. */
    RULE_SNAPSHOT_ASKS_EVERYONE, /* A transaction's snapshot is chosen by every cluster. */
    RULE_LOCAL_READS_AGREE,      /* A local read is at the lowest closed timestamp. */
    RULE_OUTCOMES_ARE_KEPT,      /* A commit that is sent again learns what became of the first. */
    RULE_OUTCOMES_LOGGED_FIRST,  /* A participant acknowledges only an outcome that is logged. */
    RULE_OUTCOMES_CONFIRM_EPOCH, /* Or one that no successor can have prepared. */
    RULE_REQUESTS_CARRY_EPOCH,   /* Only a transaction's first request to a cluster joins it. */
    RULE_LOCK_HOLDERS_PREPARE,   /* A cluster that holds only locks takes part in the commit. */
    RULE_REQUEST_IDS_ARE_LOCKED, /* A second try of a request waits for the first. */
    RULE_LEASES_EXPIRE,          /* A dead gateway's transactions are aborted. */
    RULE_CHECKS_READ_LATEST,     /* Constraint checks do not use the transaction's snapshot. */
    RULE_WAITERS_BLOCK_WAITERS,  /* Probes follow conflicting waiters as well as holders. */
    RULE_REDOS_LOCK_TABLES,      /* A statement that is redone again and again locks its tables. */
    RULE_WRITERS_HOLD_THE_MAP,   /* A fragment does not move while a transaction has locks there. */
    RULE_READS_CHECK_THE_MAP, /* A cluster gives no read point under a map that is not its own. */
};

void txn_service_break_rule(struct txn_service *service, enum rule rule);
