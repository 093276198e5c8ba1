/* storage/merge/source.h: the versions of one input of a merge, by key, and newest first for each.
 * A source holds no memory before its first row is taken, nor after its last. */
#pragma once

#include "storage/rows/delete_set.h"

struct merge_source {
    const struct pinned_run *input;
    uint32_t position; /* It is exhausted at the input's row count. */
    struct bytes key;  /* Of the version at that position. */
    struct buffer key_buffer;
    struct cursor cursor;      /* For a segment. */
    struct delta_image *image; /* These two are for a delta. */
    uint32_t *order;
};

void merge_source_open(struct merge_source *source, const struct pinned_run *input,
                       struct access *access);
void merge_source_close(struct merge_source *source);

/* The row of the run that holds the version at the source's position. */
static inline uint32_t source_row(const struct merge_source *source) {
    return source->order ? source->order[source->position] : source->position;
}

MUST_CHECK int source_version(struct merge_source *source, struct moment *moment, bool *is_delete,
                              struct error *err);
MUST_CHECK int source_column(struct merge_source *source, uint32_t column, uint32_t unit,
                             const struct vector **out, struct error *err);
MUST_CHECK int source_advance(struct merge_source *source, struct error *err);
