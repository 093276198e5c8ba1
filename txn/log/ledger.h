/* txn/log/ledger.h: what a cluster's log says of transactions. Every module of the cluster builds
 * the same ledger as it applies the log, and hands the changes to its store; a new coordinator
 * finishes its predecessor's work from it. Others only read it, on the communication thread. */
#pragma once

#include "base/hash_table.h"
#include "txn/internal.h"

/* Stored, under the version of the log's files. */
enum txn_entry {
    ENTRY_CHANGES = ENTRY_FIRST_TXN, /* txn id, changes that are not committed yet */
    ENTRY_PREPARE,                   /* txn id, vote, changes */
    ENTRY_COMMIT,  /* txn id, timestamp, the clusters that must be told, reply, changes */
    ENTRY_OUTCOME, /* txn id, timestamp or 0 to abort */
    ENTRY_UPKEEP,  /* time, horizon, decisions that all have heard, (gateway, roster)s */
    ENTRY_IDS,     /* id_kind, how many are given out in all */
    ENTRY_REQUEST_GENERATION, /* generation, wall time */
    ENTRY_MERGE,              /* storage's own */
    ENTRY_PAST_TXN,
};

/* A participant's promise to commit if it is told to. */
struct vote {
    uint64_t timestamp; /* The commit's will be above it. */
    uint32_t decider;
    ARRAY(uint64_t) tables; /* The ids of those that it may change. */
    struct bytes locks;
};

void vote_encode(struct buffer *out, const struct vote *vote);

/* A transaction with entries in the log, but no outcome yet. */
struct undecided_txn {
    uint64_t id;
    bool is_prepared;
    struct vote vote;
    struct arena arena;
    struct link link;
};

/* A commit that this cluster decided, kept until its gateway's roster shows that it has heard. */
struct outcome {
    struct hash_link by_id;
    struct link by_gateway;
    uint32_t reply_size;
    uint8_t reply[];
};

/* The same, kept until the other participants have logged it. */
struct decision {
    uint64_t txn_id, timestamp;
    struct id_list clusters;               /* On the heap. */
    uint32_t calls_pending, clusters_told; /* The coordinator's own, and not replicated. */
    struct link link;
};

struct gateway_record {
    struct roster roster;
    struct list outcomes;
};

struct ledger {
    struct txn_service *service;
    uint64_t epoch;
    uint64_t newest_commit;
    uint64_t closed_timestamp; /* Every commit at or below it has been applied. */
    uint64_t ids_given[ID_KIND_COUNT];
    uint64_t request_generation, request_generation_wall_us;
    struct list open, decisions;
    struct hash_table outcomes;
    struct gateway_record *gateways; /* By module. */

    /* Not replicated. */
    /* Called after each entry, with the transaction whose outcome it was, or 0. */
    void (*applied)(struct txn_service *service, uint64_t settled_txn_id);
};

/* Registers the handlers of the entries. */
struct ledger *ledger_create(struct txn_service *service);
void ledger_destroy(struct ledger *ledger);

/* Each gives NULL if there is none. */
struct undecided_txn *ledger_find_open(const struct ledger *ledger, uint64_t txn_id);
const struct outcome *ledger_find_outcome(const struct ledger *ledger, uint64_t txn_id);
struct decision *ledger_find_decision(const struct ledger *ledger, uint64_t txn_id);

static inline uint64_t outcome_txn_id(const struct outcome *outcome) {
    return outcome->by_id.hash;
}
