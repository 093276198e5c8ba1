/* txn/gateway/gateway.h: the gateway's side of transactions.
 *
 * A client's thread encodes requests and decodes replies itself, in straight-line code. It stages
 * at most one request for each cluster, and hands them all to the communication thread in one
 * exchange, during which it sleeps. So the two threads share a struct txn without locks. */
#pragma once

#include <pthread.h>

#include "txn/route.h"

/* A transaction's part in one cluster. */
struct txn_part {
    uint64_t epoch; /* 0 until it has joined. */
    uint32_t sequence;
    uint32_t first_undone; /* Goes with the next request. */
    bool was_asked;        /* So it may hold something there. */
    bool has_written;
};

/* What the coordinators know as one transaction. */
struct txn_membership {
    uint64_t id; /* 0 until its first request. Changed on the communication thread only. */
    struct txn_part *parts;
    bool is_lost;
    struct error loss; /* Why. */
};

struct cluster_call {
    struct route route;
    struct txn *txn;
    struct txn_membership *membership; /* NULL if it is on no transaction's behalf. */
    bool is_staged;
    struct buffer reply;
};

struct catalog_step {
    uint32_t step;
    uint64_t table_id;
    const struct table_def *table; /* NULL if it was dropped. */
};

struct advisory_hold {
    struct advisory_lock lock;
    uint32_t count;
};

struct txn {
    struct txn_service *service;

    /* The connection. */
    uint32_t connection; /* 0 until its first exchange, which adds it to the gateway's list. */
    struct link link;
    struct txn_membership lasting; /* Holds the advisory locks that outlive transactions. */
    ARRAY(struct advisory_hold) holds;

    /* The transaction. */
    struct txn_options options;
    struct txn_membership current;
    bool has_read;
    bool reads_under_locks; /* It became READ ONLY too late for a snapshot. */
    uint64_t timestamp;     /* Of its one snapshot, or 0. */
    uint32_t step;
    ARRAY(struct catalog_step) table_changes;
    struct arena arena;
    /* None of its snapshots is below this; UINT64_MAX if it has none. */
    _Atomic uint64_t floor;

    /* The statement. */
    struct statement_options statement;
    uint32_t statement_step;
    bool may_start_over; /* Redoing the statement would make the whole transaction again. */
    uint64_t deadline_us;
    atomic_bool is_canceled;
    struct catalog *catalog; /* NULL if it must be made again. */
    ARRAY(struct catalog *) catalogs_given;
    struct arena statement_arena;
    struct load *load;
    pthread_mutex_t load_mutex;

    /* The exchange. */
    const struct fragment_map *map;
    bool has_used_map;          /* The statement has, so it keeps that one until it is redone. */
    uint32_t cluster_count;     /* Of calls, and of each membership's parts. */
    struct cluster_call *calls; /* By cluster. */
    uint32_t calls_pending;
    bool has_failed;
    struct completion *completion;
    struct timer watchdog;
    struct replica_wait applied;
    uint64_t awaited_index, awaited_since_us;
};

struct id_range {
    uint64_t next, end;
};

struct gateway {
    struct txn_service *service;
    struct list txns;
    uint32_t connections;

    struct lease_call *lease_calls; /* By cluster. */
    uint32_t ticks;
    /* The lowest closed timestamp of all clusters, as it was at least one and two seconds ago. */
    uint64_t closed_lately, floor;

    pthread_mutex_t ids_mutex;
    struct id_range ids[ID_KIND_COUNT];
};

/* gateway.c, on the communication thread */

struct gateway *gateway_create(struct txn_service *service);
void gateway_destroy(struct gateway *gateway);

/* leases.c, on the communication thread */

void leases_open(struct gateway *gateway);
void leases_close(struct gateway *gateway);
void leases_tick(struct gateway *gateway);
/* A request is going to the cluster, which must then hear from this gateway until all has ended. */
void leases_note_use(struct gateway *gateway, uint32_t cluster);

/* exchange.c */

/* Starts a request, and returns the buffer for its body. membership may be NULL. */
struct buffer *txn_stage(struct txn *txn, uint32_t cluster, enum request_kind kind,
                         struct txn_membership *membership);
/* Sends all that is staged, at once, and waits for every answer. Requests that take locks go one
 * exchange after another, in the order of the clusters, so that a connection has only one wait and
 * two like statements never deadlock. */
MUST_CHECK int txn_exchange(struct txn *txn, struct error *err);
/* The cluster's reply in the last exchange. */
struct reader txn_reply(const struct txn *txn, uint32_t cluster);
/* Ends the last exchange's replies, so that a connection does not keep large buffers. */
void txn_recycle_calls(struct txn *txn);
/* Waits until this module has applied its log up to an index that is committed. */
MUST_CHECK int txn_await_applied(struct txn *txn, uint64_t index, struct error *err);
/* Runs start(txn, completion) on the communication thread. */
MUST_CHECK int txn_call(struct txn *txn, void (*start)(void *txn, struct completion *completion),
                        struct error *err);
/* Tells the coordinators to abort it, if they may know it, and makes it new. */
void txn_end_membership(struct txn *txn, struct txn_membership *membership);
/* Ends both memberships, and takes it off the gateway's list. */
void txn_disconnect(struct txn *txn);

/* txn.c */

/* Frees it. Its connection has ended, or the loop has stopped. */
void txn_free(struct txn *txn);
/* Whether it keeps one snapshot from its first statement to its end. */
bool txn_has_one_snapshot(const struct txn *txn);
/* The transaction's membership if it has joined the cluster, else NULL. */
struct txn_membership *txn_if_joined(struct txn *txn, uint32_t cluster);
/* Whether the statement is its last, and it holds nothing in any other cluster. */
bool txn_may_commit_in(const struct txn *txn, uint32_t cluster);

/* catalog.c */

void txn_write_table_use(const struct txn *txn, const struct table_def *table, struct buffer *out);
/* Forgets the catalog changes made from this step on. */
void txn_undo_table_changes(struct txn *txn, uint32_t first_undone);
void txn_release_catalogs(struct txn *txn);

/* snapshot.c */

/* Chooses txn->timestamp, if it keeps one snapshot and has none yet. */
MUST_CHECK int txn_fix_timestamp(struct txn *txn, struct error *err);
bool txn_reads_locally(const struct txn *txn);

/* locks.c */

MUST_CHECK int txn_lock_tables(struct txn *txn, uint32_t cluster, const struct table_list *tables,
                               enum lock_mode mode, struct error *err);

/* moves.c */

/* Between exchanges. */
void txn_adopt_map(struct txn *txn);
/* Fails unless this module's cluster is in the map. */
MUST_CHECK int txn_check_membership(const struct txn *txn, const struct fragment_map *map,
                                    struct error *err);

/* load.c */

/* Accepts NULL. */
void load_destroy(struct load *load);

static inline bool table_is_in_cluster(const struct txn *txn, bool is_replicated, uint32_t fragment,
                                       uint32_t cluster) {
    return is_replicated || txn->map->places[fragment].cluster == cluster;
}
