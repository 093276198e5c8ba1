/* storage/internal.h: the store's state, for the files of this folder alone. It belongs to the
 * communication thread, except where it says otherwise. */
#pragma once

#include "base/hash_table.h"
#include "storage/rows/delete_set.h"
#include "storage/store.h"

/* Housekeeping runs this often, and ages are counted in its ticks. */
#define TICK_US 500000
#define SECONDS_AS_TICKS(seconds) ((seconds)*1000000ULL / TICK_US)

struct run_list {
    ARRAY_FIELDS(struct run *);
};

/* The rows of one store id. */
struct table {
    struct hash_link by_id;
    struct link link;
    struct schema *schema;
    struct run_list *fragments; /* With the retired runs that may still be pinned. */
    uint64_t oldest_index;      /* That can be pinned. */
    uint64_t changed_tick;
    _Atomic uint64_t changed_rows; /* Ever, since this module started. */
    uint64_t vacuum_id;            /* VACUUM concerns the runs up to this id, */
    uint64_t vacuum_timestamp;     /* and is repeated when the horizon gets here; or 0. */
    const struct table_def *newest_definition; /* Only while unreferenced rows are sought. */
    struct table_statistics *statistics;       /* Under the store's lock. */
};

/* A change of the catalog that waits for its commit. */
struct table_change {
    uint64_t sequence, table_id;
    struct schema *definition; /* NULL to drop the table. */
};

/* A part of a move between clusters that waits for its commit: see storage/transfer.h. */
struct transfer {
    enum transfer_kind { TRANSFER_DEPARTURE, TRANSFER_ARRIVAL, TRANSFER_MAP, TRANSFER_KINDS } kind;
    uint64_t sequence;
    uint64_t object; /* The fragment that departs, or the store id that rows arrive in. */
    struct bytes body;
    ARRAY(struct file_use *) files;
};

/* A transaction with changes that are neither committed nor aborted. */
struct open_txn {
    struct hash_link by_id;
    struct link link;
    struct stamp_list stamps;
    ARRAY(struct table_change) table_changes;
    ARRAY(struct transfer) transfers;
    bool has_segments;
};

/* A pinned_table, and all that its readers need. */
struct pin {
    struct pinned_table table;
    struct link link;
    uint32_t references;
    uint64_t store_id;
    struct read_point point;
    struct schema *schema;
    struct pinned_run *runs;
    uint32_t run_count;
};

struct store {
    struct io *io;
    struct disk *disk;
    struct budget *budget;
    struct store_hooks hooks;
    uint32_t fragment_count;
    struct cache cache;
    atomic_size_t read_ahead_size; /* Of reads that have not ended. */

    /* Other threads hold it to read catalog and tables_by_id, and to touch operations. */
    pthread_mutex_t lock;
    struct catalog *catalog;
    struct hash_table tables_by_id, txns_by_id;
    struct list tables, txns, operations, pins;

    uint64_t horizon;
    uint64_t last_id;         /* Of a run or a stamp. */
    struct stamp *last_stamp; /* For the next change of the same entry to share. */
    size_t delta_size;        /* Of the live deltas. */
    size_t retired_delta_size;
    struct list retired;
    bool wants_flush;

    struct bytes map;
    uint64_t *departed_indexes;     /* By fragment: when it last left. */
    _Atomic uint64_t *rows_scanned; /* By fragment. Any thread adds to them. */

    struct hash_table files_by_id;
    struct list files;
    bool is_sweeping;
    struct flush *flush;
    struct list flushes, repairs;
    bool is_scrubbing;

    struct timer timer;
    uint64_t tick;

    /* For look-ups. */
    struct access lookup_access;
    struct cursor lookup_cursor;
    struct arena lookup_arena;
    struct buffer found_row;
};

/* ---- table.c ---- */

/* Any thread, under the store's lock. NULL if there is none. */
struct table *table_find(const struct store *store, uint64_t store_id);
struct table *table_create(struct store *store, const struct table_def *definition, uint64_t index);
/* Later runs have the definition's columns. */
void table_follow_definition(const struct store *store, struct table *table,
                             const struct table_def *definition);
void table_destroy(struct store *store, struct table *table);
/* Fails as store_pin does if the rows are gone, or the timestamp is below the horizon. */
MUST_CHECK int table_for_reading(const struct store *store, uint64_t store_id,
                                 const struct read_point *point, struct table **out,
                                 struct error *err);

/* Both put a new run at a position of its fragment's list, which owns it. */
struct run *table_add_delta(struct store *store, struct table *table, uint32_t fragment,
                            uint32_t position, uint64_t index);
struct run *table_add_segment(struct store *store, struct table *table,
                              const struct segment_info *info, uint32_t position, uint64_t index);
/* The run that takes the fragment's next version, or NULL if that needs a new one. */
struct run *table_open_delta(const struct table *table, uint32_t fragment);
/* Due before a run is added after it. */
void table_close_delta(struct table *table, uint32_t fragment);
void table_note_change(const struct store *store, struct table *table, uint32_t rows);
/* For a run that has just been added, with the table's schema. */
void run_set_schema(struct run *run, struct schema *schema);
void run_append(struct store *store, struct run *run, struct stamp *stamp, struct bytes key,
                struct bytes row);
/* Takes the run out of the units from this index on. It goes once earlier ones are old. */
void run_retire(struct store *store, struct table *table, uint32_t fragment, struct run *run,
                uint64_t index);
void run_release(struct run *run);
void expire_retired_runs(struct store *store);
/* The bytes that deltas should stay below. */
size_t delta_share(const struct store *store);

/* ---- apply.c ---- */

/* Makes it if there is none. */
struct open_txn *open_txn_of(struct store *store, uint64_t txn_id);
void set_catalog(struct store *store, struct catalog *catalog);
/* Forgets every table and transaction. */
void store_clear(struct store *store);

/* ---- transfer.c ---- */

/* Copies terms, which has no files. Replaying the log needs those from the index on. */
void transfer_stage(struct store *store, uint64_t txn_id, uint64_t index,
                    const struct transfer *terms);
void transfers_commit(struct store *store, const struct open_txn *txn, uint64_t index);
void transfers_drop(struct store *store, struct open_txn *txn, uint64_t first_undone);
void set_map(struct store *store, struct bytes map);

/* ---- pin.c ---- */

static inline const struct pin *pin_of(const struct pinned_table *table) {
    return CONTAINER_OF(table, const struct pin, table);
}

/* For threads that may wait: one that reads, and repairs what it finds damaged. */
struct access waiting_access(struct store *store);
MUST_CHECK int unit_visibility(const struct pin *pin, const struct unit *unit,
                               struct cursor *cursor, struct visibility *visibility,
                               struct error *err);
/* Starts reading those of a unit's columns that are not cached. Any thread that holds its pin. */
void read_ahead(struct store *store, const struct unit *unit, const struct id_list *columns);
