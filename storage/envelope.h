/* storage/envelope.h: what every segment and state file starts and ends with.
 *
 *   magic (8) | version (4) | parts ... | footer | footer's size (8) | its checksum (8)
 *
 * The footer lists the parts, which lie back to back, with a checksum each; so every byte is
 * covered, and a part can be read and checked on its own. A part is compressed by LZ4 where that
 * pays. The rest of the footer is the owner's. */
#pragma once

#include "storage/disk.h"

struct part {
    uint64_t offset, checksum;
    uint32_t stored_size, size; /* They differ if it is compressed. */
};

struct part_list {
    ARRAY_FIELDS(struct part);
};

struct envelope_writer {
    struct buffer *file;
    struct buffer part;    /* The caller puts the next part's bytes here. */
    struct buffer listing; /* Of the parts so far. */
    uint32_t part_count;
};

struct envelope_writer envelope_start(struct buffer *file, enum file_kind kind);
/* Moves writer->part, which may be empty, to the file. */
void envelope_end_part(struct envelope_writer *writer);
/* Also releases the writer. */
MUST_CHECK int envelope_finish(struct envelope_writer *writer, struct bytes owner_footer,
                               struct error *err);

struct envelope {
    struct part_list parts;
    struct bytes owner_footer;
};

/* These block, and fail with SQLSTATE_DATA_CORRUPTED if what they read is damaged. */
MUST_CHECK int envelope_read(struct file *file, enum file_kind kind, struct arena *arena,
                             struct envelope *out, struct error *err);
MUST_CHECK int envelope_verify(struct file *file, enum file_kind kind, struct error *err);
MUST_CHECK int part_read(struct file *file, const struct part *part, struct arena *arena,
                         struct bytes *out, struct error *err);

/* Checks and expands a part's stored bytes. The result is padded if they are. */
MUST_CHECK int part_expand(const struct part *part, const uint8_t *stored, struct arena *arena,
                           struct bytes *out, struct error *err);
