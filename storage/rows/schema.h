/* storage/rows/schema.h: the columns and key of a store id, shared by all that outlives it. */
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

/* row_decode, with an error. */
MUST_CHECK int schema_decode_row(const struct schema *schema, struct bytes row, struct value *out,
                                 struct error *err);
/* key_decode, with an error. */
MUST_CHECK int schema_decode_key(const struct schema *schema, struct bytes bytes,
                                 struct arena *arena, struct key *out, struct error *err);
