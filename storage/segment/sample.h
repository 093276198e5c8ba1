/* storage/segment/sample.h: the rows that a segment and a table's statistics keep for estimates. */
#pragma once

#include "types/value.h"

/* As row_encode, but it first cuts each long string short, and makes any other long value NULL.
 * Otherwise the sample of a table of documents would be as large as the table. */
void sample_row_encode(struct buffer *out, const struct type *types, struct value *values,
                       uint32_t count);
