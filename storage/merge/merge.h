/* storage/merge/merge.h: the steps of a merge: choosing runs, writing the segments that take their
 * place, and the log entry that swaps them. Sealing is a merge whose inputs include deltas. */
#pragma once

#include "base/hash.h"
#include "storage/internal.h"

struct merge_output {
    struct segment_info info;
    struct version_summary versions;
    ARRAY(uint64_t) stamp_ids;
};

/* Neighbouring runs of one fragment, oldest first. */
struct merge {
    uint64_t store_id;
    uint32_t fragment;
    ARRAY(struct pinned_run) inputs;
    bool is_bottom; /* No run is older, so a delete has nothing left to hide. */
    ARRAY(struct merge_output) outputs;
};

struct merge_list {
    ARRAY_FIELDS(struct merge);
};

/* The merges that are worth doing next, as one job. It takes no reference to their runs. */
struct merge_list merges_choose(const struct store *store, struct arena *arena);
/* Repeats each VACUUM once the horizon lets it drop what was dead when it was asked for. */
void vacuums_resume(struct store *store);

/* What a merge needs on its background thread. */
struct merge_tools {
    struct disk *disk;
    size_t output_size; /* An output ends at the first new key after it has so many bytes. */
    struct access *access;
    struct random file_ids;
    uint64_t horizon;
    struct arena *arena; /* For the outputs. */
};

/* Blocks. Writes the outputs' files, durably. */
MUST_CHECK int merge_write(struct merge *merge, struct merge_tools *tools, struct error *err);
