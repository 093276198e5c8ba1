/* txn/txn.h: transactions, as a client's thread sees them at its gateway.
 *
 * A struct txn belongs to one connection and runs its transactions, one after another:
 *
 *   txn_begin { txn_statement_begin ... txn_statement_end } txn_commit or txn_abort
 *
 * txn_abort, txn_destroy and the calls that take an error may wait for the communication thread, so
 * never make them there. The others return at once. One thread uses a txn at a time, but for the
 * calls that say otherwise.
 *
 * Any call that names a table_def fails with SQLSTATE_STALE_PLAN if that is no longer the table's
 * definition. The caller then calls txn_statement_redo and txn_sync_catalog, and binds again. */
#pragma once

#include "base/codec.h"
#include "storage/segment_writer.h"
#include "txn/snapshot.h"

struct txn;
struct txn_service; /* See txn/service.h. */

struct txn *txn_create(struct txn_service *service);
/* Aborts what is open, and gives up the connection's advisory locks. Accepts NULL. */
void txn_destroy(struct txn *txn);
/* Any thread. Fails this statement's present and later waits with SQLSTATE_CANCELED. */
void txn_cancel(struct txn *txn);

/* Transactions */

enum isolation { ISOLATION_READ_COMMITTED, ISOLATION_REPEATABLE_READ, ISOLATION_SERIALIZABLE };

struct txn_options {
    enum isolation isolation;
    bool is_read_only; /* The caller refuses writes; here it spares SERIALIZABLE its locks. */
};

void txn_begin(struct txn *txn, const struct txn_options *options);
/* SET TRANSACTION. Fails if it changes the isolation level after the first read or write. */
MUST_CHECK int txn_set_options(struct txn *txn, const struct txn_options *options,
                               struct error *err);
const struct txn_options *txn_options(const struct txn *txn);
/* Ends the transaction, even if it fails. Only after SQLSTATE_OUTCOME_UNKNOWN may a transaction
 * that failed have committed. */
MUST_CHECK int txn_commit(struct txn *txn, struct error *err);
/* Does nothing if no transaction is open. */
void txn_abort(struct txn *txn);

/* A savepoint is a position in the undo log; the caller keeps the names. Rolling back undoes the
 * writes and catalog changes made since, keeps the locks, and leaves the savepoint usable. */
uint32_t txn_savepoint(struct txn *txn);
void txn_rollback_to(struct txn *txn, uint32_t savepoint);

/* Exactly-once requests; called once, before the transaction's first write. Sets *is_done
 * if a transaction with this id has committed. If not, this one's commit records the id. */
MUST_CHECK int txn_claim_request(struct txn *txn, const char *request_id, bool *is_done,
                                 struct error *err);

/* Statements */

struct statement_options {
    uint64_t statement_timeout_us, lock_timeout_us; /* 0 for none. */
    bool reads_locally; /* Only for a statement that neither writes nor locks. */
    /* Nothing follows but the commit, so a keyed write may commit in the same request. */
    bool is_last;
    /* It can be run again from its start. If it is the transaction's first to write or lock, a new
     * coordinator then costs it SQLSTATE_STALE_PLAN instead of SQLSTATE_SERIALIZATION_FAILURE. */
    bool may_redo;
};

void txn_statement_begin(struct txn *txn, const struct statement_options *options);
/* Undoes the statement's writes, and drops its snapshot and catalog, but keeps its locks. */
void txn_statement_redo(struct txn *txn);
/* Drops the statement's snapshot and catalog. If it failed, undoes its writes. */
void txn_statement_end(struct txn *txn, bool succeeded);

struct table_list {
    ARRAY_FIELDS(const struct table_def *);
};

/* The statement's map, which stays the same from its first use until the statement is redone. A
 * request under a map that is no longer current fails with SQLSTATE_STALE_PLAN. */
const struct fragment_map *txn_map(struct txn *txn);

/* A snapshot of these clusters, valid until the statement ends or is redone. tables are the tables
 * and views that the statement was bound to: they are checked, and SERIALIZABLE locks them. It
 * sees all that the transaction has written so far. Under READ COMMITTED, each call takes a later
 * one. With no clusters, it only checks the tables. */
MUST_CHECK int txn_snapshot(struct txn *txn, const struct id_list *clusters,
                            const struct table_list *tables, const struct snapshot **out,
                            struct error *err);
/* The same, but of the latest commits at every isolation level: for checking constraints and
 * rewriting tables, once the locks are held. */
MUST_CHECK int txn_snapshot_latest(struct txn *txn, const struct id_list *clusters,
                                   const struct table_list *tables, const struct snapshot **out,
                                   struct error *err);
/* The same snapshot at each cluster's latest log index, for when merges have taken the files of its
 * own. The transaction must have written nothing since. */
MUST_CHECK int txn_snapshot_renew(struct txn *txn, const struct snapshot *snapshot,
                                  const struct snapshot **out, struct error *err);

/* The catalog */

/* This module's catalog with the transaction's own changes. Every catalog that it returns lives
 * until the statement ends or is redone; outside a statement, until the next one ends. */
const struct catalog *txn_catalog(struct txn *txn);
/* Makes txn_catalog include every change that was acknowledged, or whose lock this transaction
 * has waited for. Call it before reporting an unknown name, and after taking the locks for DDL. */
MUST_CHECK int txn_sync_catalog(struct txn *txn, struct error *err);

/* Makes or replaces the table with table->id, which it locks exclusively, and gives it a new
 * version: read that back through txn_catalog. A store_id that is new starts empty, and the rows
 * of one that is replaced go at the commit. Fails with SQLSTATE_DUPLICATE_TABLE if another table
 * has the name. */
MUST_CHECK int txn_put_table(struct txn *txn, const struct table_def *table, struct error *err);
MUST_CHECK int txn_drop_table(struct txn *txn, const struct table_def *table, struct error *err);

enum id_kind {
    ID_TABLE, /* For tables and stores: small numbers, from 16384, that fit an OID. */
    ID_DATA,  /* For files and rows: below 2^52. */
    ID_KIND_COUNT,
};

/* count consecutive ids that the system never gives out again. Any thread that may wait; it seldom
 * does. */
MUST_CHECK int txn_new_ids(struct txn_service *service, enum id_kind kind, uint32_t count,
                           uint64_t *first, struct error *err);

/* Locks, held until the transaction ends. Snapshots need none, and no lock keeps them waiting. */

enum lock_mode {
    LOCK_INTENT_SHARED,
    LOCK_INTENT_EXCLUSIVE,        /* Row operations and txn_add_segment take these two unasked. */
    LOCK_SHARED,                  /* Keeps writers out. */
    LOCK_SHARED_INTENT_EXCLUSIVE, /* The only writer. */
    LOCK_EXCLUSIVE,
    LOCK_MODE_COUNT,
};

/* In every cluster. */
MUST_CHECK int txn_lock_table(struct txn *txn, const struct table_def *table, enum lock_mode mode,
                              struct error *err);
/* Exclusively. txn_put_table does it too; CREATE ... IF NOT EXISTS does it first, then syncs. */
MUST_CHECK int txn_lock_name(struct txn *txn, uint64_t schema_id, const char *name,
                             struct error *err);

struct advisory_lock {
    uint64_t key;
    bool is_pair; /* The key was given as two integers, which is a space of its own. */
    bool is_shared;
    bool outlives_transaction; /* Held, and counted, until it is unlocked. */
};

MUST_CHECK int txn_advisory_lock(struct txn *txn, const struct advisory_lock *lock, bool waits,
                                 bool *granted, struct error *err);
/* With a NULL lock, gives up all that outlive transactions. */
MUST_CHECK int txn_advisory_unlock(struct txn *txn, const struct advisory_lock *lock,
                                   bool *was_held, struct error *err);

/* Rows. Each goes to its fragment's cluster, or to every cluster if the table is replicated. */

enum row_action {
    ROW_APPEND, /* The key is a new row id, so nothing is locked or looked up. */
    ROW_INSERT,
    ROW_REPLACE,
    ROW_DELETE, /* The rest only lock. */
    ROW_LOCK_EXCLUSIVE,
    ROW_LOCK_SHARED,
    /* For foreign keys: keeps the row from being deleted, but not from being replaced. Its outcome
     * is ROW_DONE if there is a row, however new. */
    ROW_LOCK_KEY_SHARED,
    ROW_ACTION_COUNT,
};

/* In every case the key is locked; only ROW_DONE has changed anything. */
enum row_outcome {
    ROW_DONE,
    ROW_DUPLICATE, /* An insert found a row. */
    ROW_ABSENT,    /* Another action found none. */
    ROW_CHANGED,   /* Another transaction has changed or deleted the row since the snapshot. */
    ROW_OUTCOME_COUNT,
};

struct row_operation {
    enum row_action action;
    uint32_t fragment;
    struct bytes key, row;
    /* Results. */
    enum row_outcome outcome;
    struct bytes latest; /* If asked for: the row that was found. data is NULL if none was. */
};

struct row_batch {
    const struct table_def *table;
    struct row_operation *operations; /* Those on one key run in order, and see each other. */
    uint32_t count;                   /* Keep a batch to about a megabyte. */
    /* Where the statement read these rows, or NULL to act on whatever is latest. */
    const struct snapshot *snapshot;
    struct arena *latest_rows; /* Gets the rows that were found; NULL if they are not wanted. */
    bool never_waits;          /* NOWAIT. */
};

/* ROW_CHANGED is given only under READ COMMITTED: lock the rest of the statement's rows, then redo
 * it. REPEATABLE READ fails with SQLSTATE_SERIALIZATION_FAILURE instead, snapshot or none. */
MUST_CHECK int txn_write(struct txn *txn, struct row_batch *batch, struct error *err);

/* A statement that reads rows and then changes or locks them. */
struct passes {
    /* Takes a snapshot and runs the whole statement, keeping its output to itself. After it meets
     * ROW_CHANGED it only locks the rest of its rows. */
    int (*run)(void *context, bool *met_change, struct error *err);
    /* Keeps other writers out of the tables whose rows it changes or locks. */
    int (*lock_tables)(void *context, struct error *err);
    void *context;
    bool reads_tables;
};

/* Runs passes, undoing each that met a change, until one meets none. */
MUST_CHECK int txn_run_passes(struct txn *txn, const struct passes *passes, struct error *err);

/* Adds the rows of an encoded segment, and neither locks nor checks their keys: if those could
 * matter to anyone, lock the table exclusively first, and read it afterwards. Returns once the file
 * is on its way, waiting only while too many others are. Several threads may call it at once. */
MUST_CHECK int txn_add_segment(struct txn *txn, const struct table_def *table,
                               const struct segment_info *info, struct bytes file,
                               struct error *err);
/* Waits for the segments to arrive. Due before any other call, even if the load has failed. */
MUST_CHECK int txn_finish_segments(struct txn *txn, struct error *err);

/* The keyed path: one request to one coordinator, which runs a program on the key's row. */

struct keyed_request {
    const struct table_def *table;
    uint32_t fragment;
    struct bytes key;
    enum keyed_kind {
        KEYED_READ,        /* A quorum read, under a shared lock if SERIALIZABLE. */
        KEYED_LOCK_SHARED, /* This kind and the next read the latest row, once it is locked. */
        KEYED_WRITE,       /* The only kind whose program may change the row. */
        KEYED_APPEND,      /* As ROW_APPEND: the program is given no row. */
        KEYED_KIND_COUNT,
    } kind;
    /* For the keyed_runner of txn/service.h. If empty, the reply is the row, or empty if none. */
    struct bytes program;
    /* The statement does nothing after this request, so with is_last it may commit as well. */
    bool ends_statement;
};

/* Appends the program's reply to reply. */
MUST_CHECK int txn_keyed(struct txn *txn, const struct keyed_request *request, struct buffer *reply,
                         struct error *err);

/* Maintenance and views */

/* VACUUM: seals and merges a table's rows now, in every cluster; every table's if it is NULL. */
MUST_CHECK int txn_vacuum(struct txn *txn, const struct table_def *table, struct error *err);

/* A row of omega.locks. */
struct lock_info {
    uint32_t cluster;
    uint64_t txn_id;
    const char *kind; /* "table", "key", "name", "advisory" or "map". */
    const char *mode;
    uint64_t object; /* The table's id, or the advisory key. */
    uint32_t fragment;
    struct bytes key; /* The key, or the name. */
    bool is_granted;
};

/* A row of omega.transactions: a transaction's part in one cluster. */
struct txn_info {
    uint32_t cluster, gateway;
    uint64_t txn_id;
    const char *state; /* "active", "waiting", "prepared" or "committing". */
    uint64_t age_us, lock_count, rows_written;
};

struct txn_activity {
    ARRAY(struct lock_info) locks;
    ARRAY(struct txn_info) transactions;
};

/* Asks every coordinator. The rows live in arena. */
MUST_CHECK int txn_activity(struct txn *txn, struct arena *arena, struct txn_activity *out,
                            struct error *err);
