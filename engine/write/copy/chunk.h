/* engine/write/copy/chunk.h: parses a run of whole records into checked rows. Chunks share only
 * their source, so many threads may each parse one. */
#pragma once

#include "engine/write/copy/format.h"
#include "engine/write/target.h"

/* What COPY FROM was asked. In the expressions, a column's id is its position in the table. */
struct copy_source {
    struct copy_format format;
    const struct write_target *target;
    struct assignment_list defaults; /* For the columns that the format lacks. */
    struct expr *filter;             /* Or NULL. */
    bool is_serial; /* A default calls a sequence, so the client's thread parses every chunk. */
};

struct copy_chunk {
    /* The caller sets these. */
    const char *data; /* Padded (base/memory.h). */
    size_t size;
    enum line_ending ending;
    bool is_first;
    struct arena arena;

    /* The rows have all the table's columns, and borrow from data and the arena. */
    ARRAY(struct result_rows) batches;
    uint64_t line_count; /* On failure, the number of the first bad line. */
    bool saw_marker;     /* Nothing after it counts. */
};

/* On failure, the error's context is what should follow the line's number. */
MUST_CHECK int copy_parse_chunk(const struct copy_source *source, enum isa isa,
                                struct copy_chunk *chunk, struct error *err);
