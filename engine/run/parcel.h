/* engine/run/parcel.h: a chunk of rows that owns its memory, and its form on the wire. */
#pragma once

#include "engine/operators/operator.h"
#include "engine/operators/row_set.h"

struct parcel {
    struct chunk chunk;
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
