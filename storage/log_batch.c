#include "storage/log_batch.h"

#include "base/hash.h"
#include "base/vfs.h"

#define MAGIC 0x4f4d4c47 /* "OMLG" */
#define VERSION 1
#define MASK 0x9e3779b97f4a7c15

enum {
    VERSION_OFFSET = 4,
    SIZE_OFFSET = 8,
    PREVIOUS_INDEX_OFFSET = 16,
    PREVIOUS_EPOCH_OFFSET = 24,
    COMMIT_OFFSET = 32,
    CLOCK_OFFSET = 40,
    ENTRIES_CHECKSUM_OFFSET = 48,
    HEADER_CHECKSUM_OFFSET = 56,
};

static size_t padded(size_t size) {
    return (size + LOG_BATCH_HEADER_SIZE - 1) / LOG_BATCH_HEADER_SIZE * LOG_BATCH_HEADER_SIZE;
}

static void toggle_mask(uint8_t *data, size_t size) {
    for (size_t i = 0; i < size; i += sizeof(uint64_t))
        store_be64(data + i, load_be64(data + i) ^ MASK);
}

static uint64_t header_checksum(const uint8_t *header, uint64_t offset) {
    return hash_memory(header, HEADER_CHECKSUM_OFFSET) + offset;
}

void log_batch_begin(struct buffer *out) {
    static const uint8_t header[LOG_BATCH_HEADER_SIZE];
    buffer_put(out, header, sizeof header);
}

void log_batch_end(struct buffer *out, uint64_t offset, const struct log_batch *batch) {
    static const uint8_t padding[LOG_BATCH_HEADER_SIZE];
    size_t entries_size = out->size - LOG_BATCH_HEADER_SIZE;
    buffer_put(out, padding, padded(out->size) - out->size);
    if (out->failed)
        return;
    uint8_t *header = out->data, *entries = header + LOG_BATCH_HEADER_SIZE;
    toggle_mask(entries, padded(entries_size));
    store_be32(header, MAGIC);
    store_be32(header + VERSION_OFFSET, VERSION);
    store_be64(header + SIZE_OFFSET, entries_size);
    store_be64(header + PREVIOUS_INDEX_OFFSET, batch->previous_index);
    store_be64(header + PREVIOUS_EPOCH_OFFSET, batch->previous_epoch);
    store_be64(header + COMMIT_OFFSET, batch->commit_index);
    store_be64(header + CLOCK_OFFSET, batch->clock);
    store_be64(header + ENTRIES_CHECKSUM_OFFSET, hash_memory(entries, padded(entries_size)));
    store_be64(header + HEADER_CHECKSUM_OFFSET, header_checksum(header, offset));
}

static bool is_zeros(const uint8_t *data, size_t size) {
    return size == 0 || (data[0] == 0 && memcmp(data, data + 1, size - 1) == 0);
}

static bool has_header_at(const uint8_t *file, size_t offset) {
    const uint8_t *header = file + offset;
    return load_be32(header) == MAGIC &&
           load_be64(header + HEADER_CHECKSUM_OFFSET) == header_checksum(header, offset);
}

static bool has_unwritten_sector(const uint8_t *file, size_t start, size_t end) {
    for (size_t size; start < end; start += size) {
        size = MIN(end - start, SECTOR_SIZE - start % SECTOR_SIZE);
        if (is_zeros(file + start, size))
            return true;
    }
    return false;
}

/* A later batch shows that the one at offset was finished, whatever it looks like now. */
static enum log_batch_state unfinished_if_last(const uint8_t *file, size_t file_size,
                                               size_t offset) {
    while ((offset += LOG_BATCH_HEADER_SIZE) + LOG_BATCH_HEADER_SIZE <= file_size)
        if (has_header_at(file, offset))
            return LOG_BATCH_DAMAGED;
    return LOG_BATCH_UNFINISHED;
}

enum log_batch_state log_batch_read(uint8_t *file, size_t file_size, size_t offset,
                                    struct log_batch *out) {
    uint8_t *header = file + offset;
    if (file_size - offset < LOG_BATCH_HEADER_SIZE || is_zeros(header, LOG_BATCH_HEADER_SIZE))
        return unfinished_if_last(file, file_size, offset);
    if (!has_header_at(file, offset))
        return LOG_BATCH_DAMAGED;
    if (load_be32(header + VERSION_OFFSET) != VERSION)
        return LOG_BATCH_OTHER_VERSION;
    uint8_t *entries = header + LOG_BATCH_HEADER_SIZE;
    size_t size = load_be64(header + SIZE_OFFSET),
           room = file_size - offset - LOG_BATCH_HEADER_SIZE;
    if (size > room || padded(size) > room) /* It was to make the file longer. */
        return unfinished_if_last(file, file_size, offset);
    size_t end = offset + LOG_BATCH_HEADER_SIZE + padded(size);
    if (load_be64(header + ENTRIES_CHECKSUM_OFFSET) != hash_memory(entries, padded(size)))
        return has_unwritten_sector(file, offset, end) ? unfinished_if_last(file, file_size, offset)
                                                       : LOG_BATCH_DAMAGED;
    toggle_mask(entries, padded(size));
    *out = (struct log_batch){.previous_index = load_be64(header + PREVIOUS_INDEX_OFFSET),
                              .previous_epoch = load_be64(header + PREVIOUS_EPOCH_OFFSET),
                              .commit_index = load_be64(header + COMMIT_OFFSET),
                              .clock = load_be64(header + CLOCK_OFFSET),
                              .entries = {entries, size},
                              .size = end - offset};
    return LOG_BATCH_WHOLE;
}
