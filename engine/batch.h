/* engine/batch.h: up to VECTOR_ROWS rows on their way through operators and expressions.
 *
 * A column is late: a filter or a join only notes which rows of its source are meant, and the
 * values are gathered when, and if, something reads them. */
#pragma once

#include "base/array.h"
#include "types/vector.h"

struct batch_column {
    struct vector source;
    const uint32_t *rows; /* Of source; NULL if it is the batch's rows as they stand. */
};

struct batch {
    uint32_t count;
    struct batch_column *columns; /* Indexed by column id. */
    uint32_t column_count;
    struct arena *arena; /* For gathered columns. Its owner resets it between batches. */
};

/* The columns live in arena, and gathered values in scratch. */
void batch_init(struct batch *batch, uint32_t column_count, struct arena *arena,
                struct arena *scratch);

static inline void batch_set(struct batch *batch, uint32_t column, struct vector vector) {
    batch->columns[column] = (struct batch_column){.source = vector};
}

/* The column's values, gathered now if they were not yet. */
const struct vector *batch_column(struct batch *batch, uint32_t column);

/* Makes out the named rows of in, for the listed columns, without moving values. out may be in.
 * Borrows rows. */
void batch_select(struct batch *out, const struct batch *in, const struct id_list *columns,
                  const uint32_t *rows, uint32_t count);
/* The same for the rows from start on, but no more than most. */
void batch_slice(struct batch *out, const struct batch *in, const struct id_list *columns,
                 uint32_t start, uint32_t most);
