/* storage/state/run_codec.h: a run as bytes, for state files and for fragments that move. A delta's
 * versions are encoded apart from its outline, so that a flush can leave them to a job. */
#pragma once

#include "storage/internal.h"

/* Both give stamps as they were just after the index. */
void run_encode(struct buffer *out, const struct run *run, uint64_t index);
void versions_encode(struct buffer *out, const struct delta *delta, uint32_t count, uint64_t index);

/* Set the first four fields of {0} to start one. */
struct run_decoder {
    struct store *store;
    uint64_t index; /* The runs are among the units from here on. */
    /* They come from another cluster's log: runs and stamps get new ids, and what was pending never
     * commits. */
    bool is_foreign;
    /* The encoded versions of the next delta. */
    struct bytes (*next_versions)(struct run_decoder *decoder);

    struct arena arena;
    struct hash_table pending_stamps; /* Each must be one object, however many runs have it. */
    uint64_t foreign_group, own_group;
};

/* Appends the run to the fragment. Fails the reader if it is malformed. */
void run_decode(struct run_decoder *decoder, struct reader *in, struct table *table,
                uint32_t fragment);
void run_decoder_release(struct run_decoder *decoder);
