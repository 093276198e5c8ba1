/* engine/spill/parcel.h: a chunk of rows that owns its memory, and its form on the wire and on
 * disk. */
#pragma once

#include "base/codec.h"
#include "base/list.h"
#include "engine/operators/row_set.h"

/* Where an encoded parcel lies in a spill file. */
struct extent {
    uint64_t offset, size, checksum;
};

/* Rows that one stage passes to another. Never changed once it is handed on. */
struct row_chunk {
    uint32_t count;
    const struct vector *columns; /* One for each output of the stage that made it. */
    struct spill *spill;          /* If set, the rows are in that file instead. */
    struct extent extent;
};

struct parcel {
    struct row_chunk chunk;
    struct row_set rows; /* If it was made on this module. */
    struct arena arena;
    /* For a streamed parcel: who made it, from which task, and the credit that it took. */
    uint32_t module, task;
    size_t size;
    struct link link;
};

/* Takes the rows, and leaves the set {0}. */
struct parcel *parcel_of(struct row_set *rows);
void parcel_encode(struct buffer *out, const struct row_set *rows);
MUST_CHECK int parcel_decode(struct reader *in, const struct plan *plan, const struct id_list *ids,
                             struct budget *budget, struct parcel **out, struct error *err);
/* Accepts NULL. */
void parcel_free(struct parcel *parcel);
