#include "storage/envelope.h"

#include <lz4.h>

#include "base/hash.h"

#define MAGIC_SIZE 8
#define HEADER_SIZE (MAGIC_SIZE + 4)
#define TRAILER_SIZE 16
/* Compression pays if it saves this fraction. */
#define LEAST_SAVING_DIVISOR 8

static const struct format {
    char magic[MAGIC_SIZE + 1];
    uint32_t version;
} formats[FILE_KIND_COUNT] = {
    [FILE_SEGMENT] = {"OMEGASEG", 1},
    [FILE_STATE] = {"OMEGASTA", 1},
};

struct envelope_writer envelope_start(struct buffer *file, enum file_kind kind) {
    buffer_put(file, formats[kind].magic, MAGIC_SIZE);
    buffer_u32(file, formats[kind].version);
    return (struct envelope_writer){.file = file};
}

void envelope_end_part(struct envelope_writer *writer) {
    struct buffer *part = &writer->part, *file = writer->file;
    file->failed |= part->failed || part->size > LZ4_MAX_INPUT_SIZE;
    int size = (int)part->size, room = LZ4_compressBound(size), stored_size = 0;
    uint8_t *stored = buffer_reserve(file, (size_t)room);
    part->size = 0;
    if (!stored)
        return;
    if (size > 0) {
        stored_size = LZ4_compress_default((char *)part->data, (char *)stored, size, room);
        if (stored_size >= size - size / LEAST_SAVING_DIVISOR) {
            memcpy(stored, part->data, (size_t)size);
            stored_size = size;
        }
    }
    file->size += (size_t)stored_size;
    buffer_varint(&writer->listing, (uint64_t)stored_size);
    buffer_varint(&writer->listing, (uint64_t)size);
    buffer_u64(&writer->listing, hash_memory(stored, (size_t)stored_size));
    writer->part_count++;
}

/* The footer's checksum covers the version, so that a newer file is told from a damaged one. */
static uint64_t version_salt(const uint8_t *version) {
    return load_be32(version) - UINT64_C(1);
}

int envelope_finish(struct envelope_writer *writer, struct bytes owner_footer, struct error *err) {
    struct buffer *file = writer->file;
    size_t start = file->size;
    buffer_varint(file, writer->part_count);
    buffer_put(file, writer->listing.data, writer->listing.size);
    buffer_put(file, owner_footer.data, owner_footer.size);
    file->failed |= writer->listing.failed;
    buffer_release(&writer->part);
    buffer_release(&writer->listing);
    PROPAGATE(buffer_check(file, err));
    size_t size = file->size - start;
    uint64_t checksum =
        hash_memory(file->data + start, size) + version_salt(file->data + MAGIC_SIZE);
    buffer_u64(file, size);
    buffer_u64(file, checksum);
    return buffer_check(file, err);
}

static int read_header(struct file *file, enum file_kind kind, uint8_t header[HEADER_SIZE],
                       struct error *err) {
    PROPAGATE(file_read(file, 0, header, HEADER_SIZE, err));
    if (memcmp(header, formats[kind].magic, MAGIC_SIZE) != 0)
        return FAIL(err, SQLSTATE_DATA_CORRUPTED, "file has the wrong magic number");
    return 0;
}

static int locate_footer(struct file *file, struct part *footer, struct error *err) {
    uint64_t size = 0;
    uint8_t trailer[TRAILER_SIZE];
    PROPAGATE(file_size(file, &size, err));
    if (size < HEADER_SIZE + TRAILER_SIZE)
        return FAIL(err, SQLSTATE_DATA_CORRUPTED, "file is too short");
    PROPAGATE(file_read(file, size - TRAILER_SIZE, trailer, sizeof trailer, err));
    uint64_t footer_size = load_be64(trailer);
    if (footer_size > MIN(size - HEADER_SIZE - TRAILER_SIZE, UINT32_MAX))
        return FAIL(err, SQLSTATE_DATA_CORRUPTED, "file has a damaged trailer");
    *footer = (struct part){.offset = size - TRAILER_SIZE - footer_size,
                            .checksum = load_be64(trailer + sizeof footer_size),
                            .stored_size = (uint32_t)footer_size,
                            .size = (uint32_t)footer_size};
    return 0;
}

int envelope_read(struct file *file, enum file_kind kind, struct arena *arena, struct envelope *out,
                  struct error *err) {
    struct part footer;
    struct bytes bytes;
    uint8_t header[HEADER_SIZE];
    PROPAGATE(read_header(file, kind, header, err));
    PROPAGATE(locate_footer(file, &footer, err));
    footer.checksum -= version_salt(header + MAGIC_SIZE);
    PROPAGATE(part_read(file, &footer, arena, &bytes, err));
    if (load_be32(header + MAGIC_SIZE) != formats[kind].version)
        return FAIL(err, SQLSTATE_UNSUPPORTED,
                    "the file has format %u, but this version of Omega reads format %u",
                    load_be32(header + MAGIC_SIZE), formats[kind].version);

    struct reader in = reader_of(bytes);
    uint32_t count = reader_count(&in);
    out->parts = (struct part_list){ARENA_ARRAY(arena, struct part, count), count, count};
    uint64_t offset = HEADER_SIZE;
    ARRAY_FOR_EACH (part, &out->parts) {
        part->offset = offset;
        part->stored_size = reader_below(&in, LZ4_MAX_INPUT_SIZE + 1);
        part->size = reader_below(&in, LZ4_MAX_INPUT_SIZE + 1);
        part->checksum = reader_u64(&in);
        offset += part->stored_size;
    }
    if (in.failed || offset != footer.offset)
        return FAIL(err, SQLSTATE_DATA_CORRUPTED, "file has a malformed footer");
    out->owner_footer = (struct bytes){in.next, in.left};
    return 0;
}

static int check_part(const struct part *part, const uint8_t *stored, struct error *err) {
    if (hash_memory(stored, part->stored_size) != part->checksum)
        return FAIL(err, SQLSTATE_DATA_CORRUPTED, "checksum mismatch at offset %llu",
                    (unsigned long long)part->offset);
    return 0;
}

int envelope_verify(struct file *file, enum file_kind kind, struct error *err) {
    int rc = 0;
    struct arena arena = {0}, scratch = {0};
    struct envelope envelope;
    TRY(envelope_read(file, kind, &arena, &envelope, err));
    ARRAY_FOR_EACH (part, &envelope.parts) {
        arena_reset(&scratch);
        uint8_t *stored = arena_take(&scratch, part->stored_size);
        TRY(file_read(file, part->offset, stored, part->stored_size, err));
        TRY(check_part(part, stored, err));
    }
out:
    arena_release(&scratch);
    arena_release(&arena);
    return rc;
}

int part_read(struct file *file, const struct part *part, struct arena *arena, struct bytes *out,
              struct error *err) {
    uint8_t *stored = arena_take(arena, part->stored_size);
    PROPAGATE(file_read(file, part->offset, stored, part->stored_size, err));
    return part_expand(part, stored, arena, out, err);
}

int part_expand(const struct part *part, const uint8_t *stored, struct arena *arena,
                struct bytes *out, struct error *err) {
    PROPAGATE(check_part(part, stored, err));
    *out = (struct bytes){stored, part->size};
    if (part->stored_size == part->size)
        return 0;
    char *expanded = arena_take(arena, part->size);
    out->data = (const uint8_t *)expanded;
    if (LZ4_decompress_safe((const char *)stored, expanded, (int)part->stored_size,
                            (int)part->size) != (int)part->size)
        return FAIL(err, SQLSTATE_DATA_CORRUPTED, "malformed compressed data at offset %llu",
                    (unsigned long long)part->offset);
    return 0;
}
