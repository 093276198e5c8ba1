/* engine/write/copy/writer.h: the bytes of COPY TO, in any format and encoding. */
#pragma once

#include <iconv.h>

#include "engine/write/copy/format.h"

/* The caller sets the format, and leaves the rest zero. */
struct copy_writer {
    const struct copy_format *format;
    iconv_t conversion;
    struct buffer scratch, record;
};

/* Each gives the bytes of one message, perhaps none, which last until the next call. */
MUST_CHECK int copy_write_header(struct copy_writer *writer, struct bytes *out, struct error *err);
MUST_CHECK int copy_write_row(struct copy_writer *writer, const struct vector *columns,
                              uint32_t row, struct bytes *out, struct error *err);
MUST_CHECK int copy_write_trailer(struct copy_writer *writer, struct bytes *out, struct error *err);
void copy_writer_release(struct copy_writer *writer);
