/* storage/rows/stamp.h: who wrote some versions, and what became of that. All that a transaction
 * writes in one log entry shares a stamp, so a commit or an abort touches no row.
 *
 * The communication thread makes, decides and releases stamps. Any thread may read one. */
#pragma once

#include "storage/scan.h"

#define TIMESTAMP_PENDING 0
#define TIMESTAMP_ABORTED UINT64_MAX
/* As a read point's transaction: it sees every pending version. Only estimates want that. */
#define ANY_TXN UINT64_MAX

struct stamp {
    _Atomic uint64_t timestamp;
    uint64_t decided_index; /* Set before the timestamp. */
    uint64_t id;            /* The same on every module. */
    uint64_t txn_id, sequence, index;
    uint32_t references;
};

struct stamp_list {
    ARRAY_FIELDS(struct stamp *);
};

/* Adds a reference, and keeps it in the list, whose items are on the heap. */
void stamp_list_add(struct stamp_list *list, struct stamp *stamp);
void stamp_list_release(struct stamp_list *list);
/* Accepts NULL. */
void stamp_release(struct stamp *stamp);
void stamp_decide(struct stamp *stamp, uint64_t index, uint64_t timestamp);

/* Its timestamp as it was just after that log index. */
static inline uint64_t stamp_timestamp_at(const struct stamp *stamp, uint64_t index) {
    uint64_t timestamp = stamp->timestamp;
    return timestamp != TIMESTAMP_PENDING && stamp->decided_index <= index ? timestamp
                                                                           : TIMESTAMP_PENDING;
}

static inline bool stamp_is_own(const struct stamp *stamp, const struct read_point *point) {
    return (stamp->txn_id == point->txn_id || point->txn_id == ANY_TXN) &&
           stamp->index <= point->index;
}

/* When a version was written: at a commit's timestamp, which is 0 if that is below the horizon; or
 * whenever a stamp says. The stamp is borrowed from the run that has the version. */
struct moment {
    uint64_t timestamp;
    const struct stamp *stamp;
};

/* Does without the stamp if that is decided. */
static inline struct moment moment_settle(struct moment moment) {
    uint64_t timestamp = moment.stamp ? moment.stamp->timestamp : TIMESTAMP_PENDING;
    return timestamp == TIMESTAMP_PENDING ? moment : (struct moment){.timestamp = timestamp};
}

static inline struct moment moment_of(const struct stamp *stamp) {
    return moment_settle((struct moment){.stamp = stamp});
}

/* These two take a settled moment. */
static inline bool moment_is_seen(struct moment moment, const struct read_point *point) {
    return moment.stamp ? stamp_is_own(moment.stamp, point) : moment.timestamp <= point->timestamp;
}

static inline bool moment_is_aborted(struct moment moment) {
    return moment.timestamp == TIMESTAMP_ABORTED;
}
