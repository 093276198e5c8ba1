/* types/row.h: rows and keys as bytes, which is all that transactions and the log see of them. */
#pragma once

#include "types/value.h"

/* A count, then each value. */
void row_encode(struct buffer *out, const struct type *types, const struct value *values,
                uint32_t count);
/* The values borrow the bytes. Columns that the row lacks are NULL. False if it is malformed. */
MUST_CHECK bool row_decode(struct bytes row, const struct type *types, uint32_t count,
                           struct value *out);

/* Appends one column of a key, which is never NULL. Keys compare by memcmp as their values do, so
 * equal values, such as 1.0 and 1.00, have the same bytes. */
void key_append(struct buffer *out, enum type_id type, const struct value *value);
/* Reads one back, as a value that compares equal to the original. It borrows the reader's bytes,
 * or the arena. Fails the reader if it is malformed. */
struct value key_read(struct reader *in, enum type_id type, struct arena *arena);
