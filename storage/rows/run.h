/* storage/rows/run.h: a run is a segment or a delta. A fragment is a list of runs in log order, and
 * a version of a key replaces those before it: in its own run, and in every earlier one.
 *
 * Any thread may read a run that it holds a reference to, and take another. Only the communication
 * thread releases them. */
#pragma once

#include "storage/rows/delta.h"
#include "storage/segment/cursor.h"

#define NOT_RETIRED UINT64_MAX

/* What the log says of a segment that a merge made. All are zero for one that a load made. */
struct version_summary {
    bool has_versions;         /* It has the version columns. */
    bool may_replace;          /* Earlier runs may have its keys. */
    uint32_t dead_rows;        /* Deletes, and versions that others in it replace. */
    uint64_t newest_timestamp; /* Of its commits, apart from those that its stamps give. */
};

void version_summary_encode(struct buffer *out, const struct version_summary *summary);
struct version_summary version_summary_decode(struct reader *in);

struct run {
    atomic_uint references;
    uint64_t id;    /* The same on every module, and never reused. */
    uint64_t group; /* Shared by the segments of one merge, whose keys do not overlap. */
    struct schema *schema;
    struct delta *delta; /* One of these two is NULL. */
    struct segment *segment;
    struct version_summary versions;
    /* A segment's. Without version columns, it has one for all rows, or none if they are old. */
    struct stamp_list stamps;

    uint64_t added_index, retired_index; /* It is among the units from one up to the other. */
    struct file_use *file;               /* A segment's. */

    pthread_mutex_t delete_set_lock;
    struct arena delete_set_arena;
    struct delete_set *delete_sets;
};

static inline uint32_t run_row_count(const struct run *run) {
    return run->delta ? run->delta->count : run->segment->info.row_count;
}

static inline bool run_is_live(const struct run *run) {
    return run->retired_index == NOT_RETIRED;
}

static inline bool run_may_replace(const struct run *run) {
    return run->delta || run->versions.may_replace;
}

/* The stamp of a segment that a load made; otherwise NULL. */
static inline const struct stamp *run_load_stamp(const struct run *run) {
    return !run->versions.has_versions && run->stamps.count > 0 ? run->stamps.items[0] : NULL;
}

static inline struct run *run_retain(struct run *run) {
    run->references++;
    return run;
}

/* These take a segment, and a cursor that is on it. */

/* The settled moment of a row, and its enum version_flag bits. */
MUST_CHECK int run_read_version(const struct run *run, struct cursor *cursor, uint32_t row,
                                struct moment *moment, uint32_t *flags, struct error *err);
/* As delta_find_visible, for one unit. If all its rows are visible it sets *is_whole instead. */
MUST_CHECK int run_hide_unseen(const struct run *run, struct cursor *cursor, uint32_t unit,
                               const struct read_point *point, uint8_t *visible, bool *is_whole,
                               struct error *err);
