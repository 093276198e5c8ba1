/* engine/write/copy/converter.h: from one column's fields to a vector. The usual spellings of
 * integers, decimals, dates and text have loops of their own; value_parse reads the rest. */
#pragma once

#include "engine/write/copy/format.h"

struct converter {
    const struct copy_format *format;
    const struct copy_column *column;
    struct arena *arena;
    uint32_t capacity;
    enum conversion {
        CONVERT_INTEGER, /* This and the next two fill an array of int64_t. */
        CONVERT_DECIMAL,
        CONVERT_DATE,
        CONVERT_TEXT,   /* This and the next fill an array of struct text. */
        CONVERT_PADDED, /* char(n). */
        CONVERT_ANY,    /* An array of struct value. */
    } conversion;
    void *slots;
    uint8_t *nulls;
    char *padded; /* Room for the rest of a char(n) column's long values. */
};

/* Makes room for a vector of up to capacity rows. */
MUST_CHECK int converter_start(struct converter *converter, const struct copy_format *format,
                               const struct copy_column *column, uint32_t capacity,
                               struct arena *arena, struct error *err);
/* Converts every stride-th field into the rows from first_row on. The values may borrow from the
 * fields. On failure, lowers *count to the number that are good. */
MUST_CHECK int converter_add(struct converter *converter, const struct copy_field *fields,
                             size_t stride, uint32_t first_row, uint32_t *count, bool is_ascii,
                             struct error *err);
/* count is at least 1. */
struct vector converter_finish(struct converter *converter, uint32_t count);
