/* storage/store.h: a module's tables: the state that its cluster's log is applied to.
 *
 * All of it runs on the communication thread, and never blocks, unless it says otherwise. Applying
 * an entry reads no file and cannot fail, so modules that apply the same log hold the same state.
 */
#pragma once

#include "base/io.h"
#include "storage/disk.h"
#include "storage/scan.h"
#include "storage/segment_writer.h"

/* How the store reaches the folders above it. Either may be NULL. */
struct store_hooks {
    /* Replaces a damaged or missing file by a peer's copy. */
    void (*refetch)(void *context, const char *name, struct completion *completion);
    /* True if an entry of the log, applied or not, names the file: the store then keeps it. */
    bool (*needs_file)(void *context, const char *name);
    void *context;
};

struct store_options {
    struct io *io;
    struct disk *disk;
    struct budget *budget; /* The module's. The store sets its reclaim, to shrink the cache. */
    uint32_t fragment_count;
};

struct saved_state {
    uint64_t index;        /* It reflects the log up to here; 0 if nothing was ever flushed. */
    struct bytes sections; /* Those of the handlers of log entries, which the store only keeps. */
};

/* Blocks, so it is for start-up. Recovers the last flush, and puts its sections in the arena; the
 * caller then applies the log after saved->index. If the catalog or the state file is damaged or
 * lost it fails with SQLSTATE_DATA_CORRUPTED: after store_erase, a peer can rebuild the module. */
MUST_CHECK int store_open(const struct store_options *options, struct arena *arena,
                          struct saved_state *saved, struct store **out, struct error *err);
/* Blocks. Forgets every flush, so that the next store_open finds an empty store. */
MUST_CHECK int store_erase(struct io *io, struct disk *disk, struct error *err);
/* Blocks. Makes the next store_open find this state file, which is on the disk with its segments.
 */
MUST_CHECK int store_adopt(struct io *io, struct disk *disk, const char *state_file,
                           struct error *err);
void store_set_hooks(struct store *store, struct store_hooks hooks);
/* Once the loop and its jobs have stopped, and nothing is pinned. Accepts NULL. */
void store_close(struct store *store);

/* A new reference to the committed catalog. Any thread. */
struct catalog *store_catalog(struct store *store);

/* ---- Applying log entries, in the order of their indexes ---- */

/* Who makes a change. Changes to one key must come in the order of their commits, as locks see to.
 */
struct writer {
    uint64_t index; /* Of the log entry. */
    uint64_t txn_id;
    uint64_t sequence;  /* Never falls in a transaction; store_rollback names one. */
    uint64_t timestamp; /* Of the commit; or 0, and the change waits for store_commit. */
};

/* Adds a table or view, or replaces the one with its id, when the change commits. If its store id
 * is new, that exists from now on, with no rows; the key of a store id never changes, and columns
 * are only added after its last. Rows go once neither the catalog nor an open transaction's
 * definition has their store id. */
void store_define_table(struct store *store, const struct writer *writer,
                        const struct table_def *table);
void store_drop_table(struct store *store, const struct writer *writer, uint64_t table_id);
/* The definition that the store id was made with, or NULL. Valid until the next entry. */
const struct table_def *store_rows_definition(const struct store *store, uint64_t store_id);

struct row_key {
    uint64_t store_id;
    uint32_t fragment;
    struct bytes key; /* As key_append makes it. */
};

/* Both copy what they are given, and ignore a store id that is gone. */
/* Gives the key a new version: a row_encode of all columns, or no bytes to delete it. */
void store_put_row(struct store *store, const struct writer *writer, const struct row_key *key,
                   struct bytes row);
/* The file is on the disk. None of its keys may have a row when it commits. */
void store_add_segment(struct store *store, const struct writer *writer, uint64_t store_id,
                       const struct segment_info *info);

/* These take the index of their own entry, and accept a transaction that changed nothing. */
void store_commit(struct store *store, uint64_t index, uint64_t txn_id, uint64_t timestamp);
void store_abort(struct store *store, uint64_t index, uint64_t txn_id);
/* Undoes the transaction's changes whose sequence is first_undone or more. */
void store_rollback(struct store *store, uint64_t index, uint64_t txn_id, uint64_t first_undone);

/* Reads below the horizon fail with SQLSTATE_SNAPSHOT_TOO_OLD. It never falls. */
void store_set_horizon(struct store *store, uint64_t timestamp);
uint64_t store_horizon(const struct store *store);

/* ---- Keys ---- */

/* As a read point's timestamp and index: all that has been applied. */
#define READ_NEWEST (UINT64_MAX / 2)

struct found_row {
    bool is_parked;   /* Nothing else is set: ask again from the completion. */
    struct bytes row; /* No bytes if the key has no row. Valid until the next call of the store. */
    /* When the key was last put or deleted, of the commits that the read point sees: 0 if never, if
     * only below the horizon, or if the version is the transaction's own. */
    uint64_t timestamp;
};

/* Finds the version that the read point sees. If that needs the disk it parks, and calls the
 * completion, which is otherwise unused, once the data is cached or cannot be. Fails as store_pin.
 */
MUST_CHECK int store_lookup(struct store *store, const struct row_key *key,
                            const struct read_point *point, struct completion *completion,
                            struct found_row *out, struct error *err);

/* ---- Sealing and merging ----
 * Both are a merge: of neighbouring deltas and segments of a fragment, into new segments. The
 * coordinator alone builds one, and logs it like a load, with its files. */

/* {0} before it is built. */
struct merge_entry {
    struct bytes payload;   /* For store_apply_merge. Empty if nothing was worth merging. */
    struct name_list files; /* New segments, durable on this disk. */
    struct arena arena;     /* Holds both. The caller releases it. */
};

/* Whether store_build_merge would find work. Cheap enough for a timer, not for each entry. */
bool store_wants_merge(const struct store *store);
/* Builds the most urgent merge in the background. Apply one, or lose it, before the next. */
void store_build_merge(struct store *store, struct merge_entry *out, struct completion *completion);

#define ALL_TABLES 0
/* Makes every merge of the table's present rows worth doing that leaves fewer deltas, dead rows or
 * small segments: now, and again when the horizon has reached the newest commit. */
void store_vacuum(struct store *store, uint64_t store_id, uint64_t newest_commit);
/* Whether such a merge is left that can be built now. */
bool store_is_vacuuming(const struct store *store);
/* Does nothing if its inputs are gone. */
void store_apply_merge(struct store *store, uint64_t index, struct bytes payload);
/* True while deltas hold far more than their share of memory: large writes should wait. */
bool store_is_congested(const struct store *store);
/* Whether they are so much further behind that small transactions should wait too. */
bool store_is_flooded(const struct store *store);

/* ---- State files ---- */

/* Saves the state as it is now, after entry state->index, with the sections, which it copies. On
 * completion the log up to that index may be trimmed. One flush or install at a time. Files that
 * nothing needs any more, those of loads that were never logged too, are removed soon after. */
void store_flush(struct store *store, const struct saved_state *state,
                 struct completion *completion);
/* Whether a flush would let segment files go, or replace a damaged state file. */
bool store_wants_flush(const struct store *store);

struct flush;
/* Keeps the files of the last flush, for a peer, and lists them: the state file first, then its
 * segments. If there was no flush the index is 0 and the list is empty. */
struct flush *store_pin_flush(struct store *store, struct arena *arena, uint64_t *index,
                              struct name_list *files);
/* Writes a state file as store_flush does, but for a checkpoint: the store does not adopt it. Pins
 * and lists its files at once, as store_pin_flush does. Unpin them only after the completion. */
struct flush *store_snapshot(struct store *store, const struct saved_state *state,
                             struct arena *arena, struct name_list *files,
                             struct completion *completion);
void store_unpin_flush(struct store *store, struct flush *flush);
/* Replaces everything by a peer's flush, whose files are on this disk, and adopts it. Apply no
 * entry meanwhile. Fills saved from the arena. */
void store_install(struct store *store, const char *state_file, struct arena *arena,
                   struct saved_state *saved, struct completion *completion);

/* Checks every file in use, and refetches those that are damaged or missing. Fails if one cannot be
 * repaired. The store also does this by itself, slowly. */
void store_scrub(struct store *store, struct completion *completion);
