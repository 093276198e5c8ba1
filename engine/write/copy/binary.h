/* engine/write/copy/binary.h: the binary format of COPY. After a header, each record is a count of
 * fields, and each field a size and a value's binary form. A count of -1 is the trailer. */
#pragma once

#include "engine/write/copy/splitter.h"

/* How many of the bytes are whole records, given that more will follow. If they have a fault, it
 * gives them all, so that reading them reports it. */
size_t binary_cut(const struct copy_format *format, const char *data, size_t size, bool has_header);

/* These two stand for splitter_read_header and splitter_read. The splitter needs only its format,
 * its data and its size. */
MUST_CHECK int binary_read_header(struct splitter *splitter, struct error *err);
MUST_CHECK int binary_read(struct splitter *splitter, uint32_t limit, struct copy_field *out,
                           uint32_t *count, struct error *err);

void binary_print_header(struct buffer *out);
void binary_print_row(const struct copy_format *format, const struct vector *columns, uint32_t row,
                      struct buffer *out);
void binary_print_trailer(struct buffer *out);
