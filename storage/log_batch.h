/* storage/log_batch.h: how the log lies in its files, and how damage is told from a torn write.
 *
 * A file is zeros, overwritten from its start by batches. A batch is one durable write, which
 * begins only when the one before has ended. It says "the log continues after this index with these
 * entries", so cutting entries off is just another batch.
 *
 *   header: magic (4) | version (4) | size of the entries (8) | previous index (8) | its epoch (8)
 * | commit index (8) | clock (8) | checksum of the entries (8) | checksum of the header (8) each
 * entry: epoch, size, bytes; padded at the end to a multiple of the header's size
 *
 * Entries are masked, so that no sector of them is zeros. A write that never finished leaves some
 * sector as zeros and nothing after itself; a batch that is wrong in any other way was once whole,
 * and may have been acknowledged. */
#pragma once

#include "base/codec.h"

#define LOG_BATCH_HEADER_SIZE 64

struct log_batch {
    uint64_t previous_index, previous_epoch, commit_index, clock;
    struct bytes entries; /* Followed by padding, which is zeros. */
    size_t size;          /* Of the whole batch. */
};

/* Starts a batch in an empty buffer. The entries are appended next. */
void log_batch_begin(struct buffer *out);
/* Seals it for this offset in its file. The batch's last two fields are ignored. */
void log_batch_end(struct buffer *out, uint64_t offset, const struct log_batch *batch);

enum log_batch_state {
    LOG_BATCH_WHOLE,
    LOG_BATCH_UNFINISHED, /* Never written, or torn. */
    LOG_BATCH_DAMAGED,
    LOG_BATCH_OTHER_VERSION,
};

/* Reads the batch at offset in a file's contents. If it is whole, it is unmasked where it lies. */
enum log_batch_state log_batch_read(uint8_t *file, size_t file_size, size_t offset,
                                    struct log_batch *out);
