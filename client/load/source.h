/* client/load/source.h: a file's text, unzipped and in UTF-8, as often as it is wanted. */
#pragma once

#include <iconv.h>
#include <zlib.h>

#include "base/codec.h"

struct source {
    const char *path, *name; /* The name is for messages. */
    const char *encoding;    /* NULL for UTF-8. */
    uint64_t size;           /* As stored. */
    int spool;               /* A pipe's bytes, kept in an unnamed file; or -1. */

    gzFile file; /* NULL between readings. */
    iconv_t converter;
    struct buffer unconverted;
};

/* Borrows the texts. Reads all of standard input ("-") or of another pipe at once. */
MUST_CHECK int source_open(struct source *source, const char *path, const char *encoding,
                           struct error *err);
void source_close(struct source *source);

/* A reading starts at the first byte, and is ended even after an error. */
MUST_CHECK int source_begin(struct source *source, struct error *err);
/* Appends about size bytes, and fewer only if it sets *at_end. */
MUST_CHECK int source_read(struct source *source, size_t size, struct buffer *out, bool *at_end,
                           struct error *err);
/* How many of the stored bytes have been read. */
uint64_t source_offset(const struct source *source);
void source_end(struct source *source);
