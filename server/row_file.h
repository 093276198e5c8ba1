/* server/row_file.h: rows in a nameless file, written once and then read in any order. One thread
 * uses a file. */
#pragma once

#include <stdio.h>

#include "base/array.h"
#include "server/protocol/replies.h"

/* The caller sets directory, and leaves the rest zero. The file is made with the first row. */
struct row_file {
    const char *directory;
    FILE *file;
    uint64_t count, size;
    uint64_t next;           /* The row that the file's position is at. */
    ARRAY(uint64_t) offsets; /* Of every so many rows. */
    struct buffer row;
};

MUST_CHECK int row_file_add(struct row_file *rows, const struct row_shape *shape,
                            const struct value *values, struct error *err);
/* number counts from 0. The values are valid until the next call. */
MUST_CHECK int row_file_read(struct row_file *rows, const struct row_shape *shape, uint64_t number,
                             struct value *values, struct error *err);
void row_file_release(struct row_file *rows);
