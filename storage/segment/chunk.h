/* storage/segment/chunk.h: one unit's rows of one column, as bytes and as the vector that kernels
 * work on. Each array of the vector is stored as packed blocks: two series of them for 16-byte
 * values, and for text one of lengths, followed by the bytes. */
#pragma once

#include "types/vector.h"

/* One allocation, which holds the arrays and the text too. */
struct chunk {
    struct vector vector;
    struct dictionary dictionary; /* Filled in if the chunk is a column's dictionary. */
};

/* The vector is not constant. If it is coded, only its codes are stored. */
void chunk_encode(struct buffer *out, const struct vector *vector, uint32_t count);

/* The size of the chunk that these bytes decode to. */
size_t chunk_size(struct bytes encoded);
/* Fills chunk_size bytes at out, with the narrowest layout and exact bounds. The encoded bytes are
 * padded. Returns the number of rows, or 0 if they are malformed. */
uint32_t chunk_decode(struct bytes encoded, enum type_id type, struct chunk *out);
