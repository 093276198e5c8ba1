/* client/load/sample.h: the first rows of a file, split in one way that might be the right one. */
#pragma once

#include "client/load/records.h"

struct sample_row {
    const char *text;
    uint64_t line;
    ARRAY(struct field) fields;
    uint32_t filled_count; /* Its fields that are not blank. */
    uint32_t used_width;   /* Up to the last of those. */
};

struct sample {
    struct dialect dialect;
    ARRAY(struct sample_row) rows; /* None is blank. */
    uint32_t width;                /* The commonest number of fields. */
    uint32_t rows_of_width;
    uint32_t used_width; /* The greatest among those rows. */
};

/* Splits what a reader that was just opened holds. The sample lives in the arena. */
struct sample sample_take(const struct record_reader *reader, struct dialect dialect,
                          struct arena *arena);
/* True if a space follows every separator, as in "a, b, c". */
bool sample_has_spaced_separators(const struct sample *sample);
/* True if the row is too empty to be data, so that a header may come after it. */
bool sample_row_is_title(const struct sample *sample, const struct sample_row *row);
