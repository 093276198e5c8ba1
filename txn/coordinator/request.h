/* txn/coordinator/request.h: a request, from its arrival to its reply.
 *
 * Each kind is served by straight-line code. A step that cannot finish yet returns REQUEST_WAITS,
 * which PROPAGATE passes up like a failure; when the wait ends the code runs again from its start,
 * and the steps that are done fall through. */
#pragma once

#include "txn/coordinator/coordinator.h"

#define REQUEST_WAITS 1

enum interruption { NOT_INTERRUPTED, INTERRUPTED_BY_GATEWAY, INTERRUPTED_BY_DEADLOCK };

/* The steps that a request takes at most once. */
enum request_step {
    STEP_ADMITTED = 1 << 0,
    STEP_SERVED = 1 << 1,
    STEP_BEGUN = 1 << 2, /* The kind's own. */
    STEP_CONFIRMED = 1 << 3,
    STEP_FENCED = 1 << 4,
    STEP_LOGGED = 1 << 5,
};

struct request {
    struct coordinator *coordinator;
    struct rpc_request *caller; /* NULL once it is answered. */
    struct request_header header;
    struct participant *participant; /* NULL if it is on no transaction's behalf. */
    struct bytes body;
    struct buffer reply;
    size_t reply_start; /* Where the kind's part begins. */
    struct arena arena;
    uint32_t steps;
    uint64_t arrival_time; /* Lamport time. */

    /* Each kind's progress. */
    struct reader rest; /* The operations still to do. */
    struct read_point point;
    uint64_t fence_time, newest_commit;
    struct id_list others; /* The other clusters of a commit. */
    uint32_t votes_pending;
    size_t wide_row_size; /* Of the row that it has found, if that is wide. */
    bool has_room;        /* For that row. */

    /* Its wait. */
    struct list *queue; /* The coordinator's ready or polled, or NULL. */
    struct link queued;
    struct replica_wait replica_wait;
    struct completion completion;
    bool awaits_completion; /* Which cannot be cancelled, so it must not be freed. */
    struct timer lock_timer;
    uint64_t waiting_since_us;
    enum interruption interruption;

    bool has_failed; /* error is its answer, once the epoch is confirmed if it commits. */
    bool is_lost;    /* That answer says that the transaction is gone. */
    struct error error;
    struct link link;
};

/* Serves one kind: reads the body and appends to request->reply. */
typedef int request_server(struct request *request, struct reader *in, struct error *err);
request_server serve_read, serve_keyed, serve_rows, serve_segments, serve_define, serve_lock_tables,
    serve_lock, serve_unlock, serve_claim, serve_commit, serve_prepare, serve_outcome,
    serve_inquire, serve_lease, serve_ids, serve_vacuum, serve_activity, serve_export, serve_remap;

/* request.c */

void request_arrived(void *context, struct rpc_request *caller, struct bytes body);
/* Runs it again, soon. */
void request_wake(struct request *request);
void requests_poll(struct coordinator *coordinator);
/* Fails its present and later waits for other transactions. */
void request_interrupt(struct request *request, enum interruption why);
/* These end it: by telling the caller that its transaction is gone, or to ask another module. */
void request_lose(struct request *request);
void request_redirect(struct request *request);
/* Frees them all, unanswered. */
void requests_discard(struct coordinator *coordinator);

/* True the first time that it is asked of a step. */
static inline bool request_begins(struct request *request, enum request_step step) {
    bool begins = !(request->steps & step);
    request->steps |= step;
    return begins;
}

/* Each of these three returns REQUEST_WAITS. */
/* Until the next entry is applied, or the next tick. */
MUST_CHECK int request_poll(struct request *request);
/* Until the entry is applied. Releases the buffer. files may be NULL. */
MUST_CHECK int request_append(struct request *request, enum txn_entry type, struct buffer *entry,
                              const struct name_list *files);
/* Until the completion, which request->completion is always ready to be, is called. */
MUST_CHECK int request_await_completion(struct request *request);

/* Proves, once, that this module still coordinated after the first call. */
MUST_CHECK int request_confirm(struct request *request);
/* Puts the participant's write set in the log, so that the store has it. */
MUST_CHECK int request_log_writes(struct request *request);
MUST_CHECK int request_check_interruption(const struct request *request, struct error *err);

/* locking.c */

MUST_CHECK int request_lock(struct request *request, const struct lock_name *name,
                            enum lock_mode mode, bool waits, struct claim **out, struct error *err);
/* Then checks that the definition is the one assumed. */
MUST_CHECK int request_lock_table(struct request *request, const struct table_use *table,
                                  enum lock_mode mode, bool waits, struct claim **out,
                                  struct error *err);
/* Under the table's claim, which may make it needless, or be made strong enough to. */
MUST_CHECK int request_lock_key(struct request *request, struct claim *table,
                                const struct row_key *key, enum lock_mode mode, bool waits,
                                struct error *err);

/* tables.c */

MUST_CHECK int request_check_table(const struct request *request, const struct table_use *table,
                                   struct error *err);

/* moves.c */

/* Fails if the gateway's map is older than this cluster's, and waits if it is newer. */
MUST_CHECK int request_check_map(struct request *request, struct error *err);
/* The same, under a lock that keeps this cluster's fragments here until the transaction ends. */
MUST_CHECK int request_hold_map(struct request *request, struct error *err);
/* Keeps the cluster in the system until then. */
MUST_CHECK int request_hold_membership(struct request *request, struct error *err);
/* The table id that a vote names for an exclusive claim on the map. */
uint64_t map_claim_changes(const struct claim *claim);

/* read_point.c */

/* Sets request->point, and checks the tables. A read of single keys may ask for the latest, which
 * has no timestamp and so need not wait for the commits that are on their way. */
MUST_CHECK int request_read_point(struct request *request, const struct read_order *order,
                                  bool wants_latest, struct error *err);

/* rows.c */

/* Logs a new generation of request ids, if one is due. */
MUST_CHECK int request_renew_generation(struct request *request);
/* Adds the row that records the participant's request id, if it has claimed one. */
void request_record_id(struct request *request);

/* wide_rows.c */

/* Falls through for a row that is not wide. The room is the request's until it is given back. */
MUST_CHECK int request_await_room(struct request *request, size_t row_size);
void request_give_room_back(struct request *request);

/* two_phase.c */

MUST_CHECK int request_commit(struct request *request);
