/* storage/rows/schema.h: the columns and key of a store id, shared by all that outlives it.
 *
 * ADD COLUMN gives a table a wider schema, and its rollback the old one again. A run keeps the
 * schema that it was written with, and reads as a missing value in the columns that it lacks. */
#pragma once

#include "storage/key.h"

struct schema {
    atomic_uint references;
    struct arena arena;
    const struct table_def *table;
    struct type *types;
    uint32_t width; /* The number of columns. */
};

/* Copies the definition. Any thread may call these. */
struct schema *schema_create(const struct table_def *table);
struct schema *schema_retain(struct schema *schema);
/* Accepts NULL. */
void schema_release(struct schema *schema);

/* How many of the first columns are the same ones in two definitions of a store id. */
uint32_t shared_width(const struct table_def *a, const struct table_def *b);
static inline bool have_same_columns(const struct table_def *a, const struct table_def *b) {
    return a->columns.count == b->columns.count && shared_width(a, b) == a->columns.count;
}
/* For a run that lacks the column. It borrows from the schema and the arena. */
struct vector schema_missing_column(const struct schema *schema, uint32_t column,
                                    struct arena *arena);

/* table_decode_row, with an error. */
MUST_CHECK int schema_decode_row(const struct schema *schema, struct bytes row, struct value *out,
                                 struct error *err);
/* key_decode, with an error. */
MUST_CHECK int schema_decode_key(const struct schema *schema, struct bytes bytes,
                                 struct arena *arena, struct key *out, struct error *err);
