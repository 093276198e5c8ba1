/* engine/write/copy/splitter.h: cuts whole records into fields. Vector instructions first mark
 * every byte that may mean something; a record with no quote or escape is then cut by going from
 * mark to mark, and any other a byte at a time. */
#pragma once

#include "base/isa.h"
#include "engine/write/copy/format.h"

struct splitter {
    const struct copy_format *format;
    const char *data;
    size_t size;
    enum line_ending ending;
    struct arena *arena;
    uint64_t *marks; /* A bit for each byte. */
    size_t plain_null_size;
    bool is_ascii, is_valid;

    size_t position;     /* Of the next record. */
    uint64_t line_count; /* Before it. */
    bool saw_marker;
};

/* data is padded. The fields borrow from it, and from the arena. */
MUST_CHECK int splitter_init(struct splitter *splitter, const struct copy_format *format,
                             const char *data, size_t size, enum line_ending ending, enum isa isa,
                             struct arena *arena, struct error *err);

static inline bool splitter_is_done(const struct splitter *splitter) {
    return splitter->position >= splitter->size || splitter->saw_marker;
}

/* Takes the header, and checks it if the format asks for that. */
MUST_CHECK int splitter_read_header(struct splitter *splitter, struct error *err);
/* Gives the fields of up to limit records, record by record. Also on failure, *count is the number
 * that are good. */
MUST_CHECK int splitter_read(struct splitter *splitter, uint32_t limit, struct copy_field *out,
                             uint32_t *count, struct error *err);
