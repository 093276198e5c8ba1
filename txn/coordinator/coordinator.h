/* txn/coordinator/coordinator.h: what a module holds while it coordinates its cluster: the locks,
 * and a participant for each transaction that has joined. None of it outlives the epoch; the next
 * coordinator starts from the ledger. Everything runs on the communication thread. */
#pragma once

#include "txn/coordinator/lock_table.h"
#include "txn/coordinator/write_set.h"
#include "txn/log/ledger.h"

enum participant_state {
    PARTICIPANT_ACTIVE,    /* The only state in which anyone but the decider may abort it. */
    PARTICIPANT_PREPARED,  /* From when its vote is appended. */
    PARTICIPANT_DECIDING,  /* This cluster is its decider. */
    PARTICIPANT_COMMITTED, /* From when its commit is appended. */
};

/* A transaction's part in this cluster. */
struct participant {
    struct lock_owner owner;
    enum participant_state state;
    struct write_set writes;
    bool has_written;
    uint64_t rows_written, joined_us;

    struct request *request; /* The one that is running. */
    uint32_t sequence;
    struct buffer last_reply; /* For a resend. */

    struct buffer claim; /* The REQUEST_CLAIM whose id its commit records, if any. */
    uint64_t wait_number, search_number; /* Name its lock wait, and the last probe to pass. */
    uint32_t ticks_in_doubt;
    bool is_inquiring;

    struct hash_link by_id;
    struct link link;
};

/* What a gateway last said. */
struct lease {
    struct roster roster;
    uint64_t floor; /* It has no snapshot below this, and will take none. */
    bool is_idle;   /* It had no snapshot at all, and has asked for nothing since. */
    uint32_t silent_ticks;
};

struct merger {
    struct merge_entry entry;
    struct completion built;
    struct error error;
    struct replica_wait applied;
    bool is_busy;
    uint32_t resting_ticks; /* After a failure, which is in error. */
    uint64_t epoch;
};

/* The requests that hold one. */
struct wide_rows {
    size_t size;       /* Of their rows. */
    bool has_admitted; /* Since the last tick. */
};

struct coordinator {
    struct txn_service *service;
    bool is_active;
    uint64_t epoch, first_time; /* Lamport time at which it took over. */

    struct lock_table locks;
    struct hash_table participants_by_id;
    struct list participants;
    uint64_t searches;

    struct list requests;
    struct list ready, polled; /* Requests to run soon, and after the next entry or tick. */
    struct task run_ready;
    bool run_is_posted;
    struct buffer keyed_row, keyed_reply; /* Lent to each keyed program. */
    struct wide_rows wide_rows;

    struct list errands; /* Its own requests to other clusters. */
    uint64_t ids_given[ID_KIND_COUNT];

    struct lease *leases; /* By module. */
    struct peer_watcher peer_watcher;
    uint64_t newest_commit_anywhere;
    struct replica_wait upkeep;
    uint32_t ticks_since_upkeep;
    bool upkeep_is_pending;
    struct merger merger;

    struct completion *drained; /* While a planned stop waits. */
    bool is_draining;
    uint32_t draining_ticks;
};

/* Registers its message handlers. */
struct coordinator *coordinator_create(struct txn_service *service);
void coordinator_destroy(struct coordinator *coordinator);
/* Takes office or leaves it, as the replica has. */
void coordinator_follow_role(struct coordinator *coordinator);
void coordinator_tick(struct coordinator *coordinator);
void coordinator_drain(struct coordinator *coordinator, struct completion *completion);
/* Whether a planned stop keeps this transaction from joining. */
bool coordinator_holds_back(const struct coordinator *coordinator, bool is_first_request);

/* NULL if there is none. */
struct participant *participant_find(const struct coordinator *coordinator, uint64_t txn_id);
struct participant *participant_create(struct coordinator *coordinator, uint64_t txn_id,
                                       uint64_t connection);
/* Fails its request, releases its locks and frees it. */
void participant_end(struct coordinator *coordinator, struct participant *participant);
/* The same, once an entry is appended that takes back what it has logged. */
void participant_abort(struct coordinator *coordinator, struct participant *participant);

static inline struct participant *participant_of(struct lock_owner *owner) {
    return CONTAINER_OF(owner, struct participant, owner);
}

/* deadlock.c */

/* Looks for a cycle through the participant's wait. */
void deadlock_search(struct coordinator *coordinator, struct participant *waiter);
void deadlock_follow_probe(void *context, const struct message *message);

/* two_phase.c */

/* Makes the prepared transactions' participants again, and resumes every two-phase commit. */
void two_phase_recover(struct coordinator *coordinator);
void two_phase_tick(struct coordinator *coordinator);
/* Cancels the request's errands, or all if it is NULL. */
void two_phase_cancel(struct coordinator *coordinator, const struct request *request);
void two_phase_append_outcome(struct coordinator *coordinator, uint64_t txn_id, uint64_t timestamp);

/* upkeep.c */

void upkeep_start(struct coordinator *coordinator);
void upkeep_renew_leases(struct coordinator *coordinator);
void upkeep_tick(struct coordinator *coordinator);
void upkeep_note_request(struct coordinator *coordinator, uint32_t gateway);
void upkeep_note_peer(struct peer_watcher *watcher, uint32_t module, enum peer_event event);
/* Whether its gateway has finished with it, or was fenced. */
bool upkeep_txn_has_ended(const struct coordinator *coordinator, uint64_t txn_id);

/* merger.c */

void merger_tick(struct coordinator *coordinator);
