/* tests/storage/model.h: a store in the simulator, the log that is applied to it, and a plain list
 * of every version of every key, which says what each reader must see.
 *
 * The table has a key, a value, and a text that follows from the value. */
#pragma once

#include "base/hash.h"
#include "storage/store.h"
#include "tests/sim/sim.h"
#include "tests/support/unit.h"

#define MODEL_FRAGMENTS 2
#define MODEL_STORE_ID 7
#define DELETED INT64_MIN

struct model_txn {
    uint64_t id, sequence;
    uint64_t timestamp;  /* 0 until it commits. */
    uint64_t written_at; /* The clock at its last write. */
    bool has_ended;
    ARRAY(struct model_version *) versions;
};

struct model_version {
    int64_t value;
    struct model_txn *txn;
    uint64_t sequence;
    bool is_undone;
    struct model_version *older;
};

struct model {
    struct sim *sim;
    struct random random;
    struct arena arena;
    struct budget budget;
    struct table_def table;

    /* While the module runs. */
    struct io *io;
    struct disk *disk;
    struct store *store; /* NULL if it could not be opened. */
    struct error open_error;
    struct saved_state saved;

    ARRAY(struct model_entry) log; /* Entry n is at position n - 1. */
    uint64_t clock, horizon;
    uint32_t key_count;
    struct model_version **newest; /* By key. */
};

struct model *model_create(uint64_t seed, uint32_t key_count, size_t memory_size);
void model_destroy(struct model *model);
/* A power cut. The store is then opened, and the log after its flush is applied again. */
void model_crash(struct model *model);

struct model_txn *model_begin(struct model *model);
/* Whether no other open transaction has written the key, as its lock would ensure. */
bool model_may_write(const struct model *model, const struct model_txn *txn, uint32_t key);
void model_put(struct model *model, struct model_txn *txn, uint32_t key, int64_t value);
/* A segment of those keys in the range that are in the fragment, free, and have no row. */
void model_load(struct model *model, struct model_txn *txn, uint32_t fragment, uint32_t first,
                uint32_t end);
void model_commit(struct model *model, struct model_txn *txn);
void model_abort(struct model *model, struct model_txn *txn);
void model_rollback(struct model *model, struct model_txn *txn, uint64_t first_undone);
/* A whole transaction, in one entry. */
void model_set(struct model *model, uint32_t key, int64_t value);
void model_set_horizon(struct model *model, uint64_t timestamp);

/* A call of the store that completes. */
struct model_wait {
    struct completion completion;
    struct error err;
    bool is_done;
    int rc;
};

struct completion *model_start(struct model_wait *wait);
int model_finish(struct model *model, struct model_wait *wait);
/* Logs a merge that was built, and releases it. False if it is empty. */
bool model_log_merge(struct model *model, struct merge_entry *entry);
/* Until the store wants no more. */
void model_merge_all(struct model *model);
void model_start_flush(struct model *model, struct model_wait *wait);
void model_flush(struct model *model);

/* The latest index. txn may be NULL. */
struct read_point model_point(const struct model *model, uint64_t timestamp,
                              const struct model_txn *txn);
/* What the point must see of each key, in the arena. */
int64_t *model_expect(const struct model *model, const struct read_point *point,
                      struct arena *arena);
struct pinned_table *model_pin(struct model *model, const struct read_point *point);
/* These fail the test unless they find just what is expected. */
void model_check_scan(struct model *model, const struct pinned_table *pin, const int64_t *expected);
MUST_CHECK int model_check_lookup(struct model *model, const struct read_point *point, uint32_t key,
                                  int64_t expected, struct error *err);
/* A scan, and some look-ups. */
void model_check(struct model *model, uint64_t timestamp, const struct model_txn *txn);

/* The names on the disk that end in the suffix. */
struct name_list model_files(struct model *model, const char *suffix);
