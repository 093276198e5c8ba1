/* A copy: magic (4), version (4), sequence (8), values (8 each), checksum of those (8). */
#include "base/durable_record.h"

#include "base/codec.h"
#include "base/hash.h"

#define MAGIC 0x4f4d5243 /* "OMRC" */
#define VERSION 1

enum {
    VERSION_OFFSET = 4,
    SEQUENCE_OFFSET = 8,
    VALUES_OFFSET = 16,
    CHECKSUM_OFFSET = VALUES_OFFSET + DURABLE_RECORD_VALUES * sizeof(uint64_t),
};

static void encode(struct durable_record *record) {
    record->sequence++;
    for (int i = 0; i < DURABLE_RECORD_COPIES; i++) {
        uint8_t *copy = record->image[i];
        store_be32(copy, MAGIC);
        store_be32(copy + VERSION_OFFSET, VERSION);
        store_be64(copy + SEQUENCE_OFFSET, record->sequence);
        for (size_t value = 0; value < DURABLE_RECORD_VALUES; value++)
            store_be64(copy + VALUES_OFFSET + value * sizeof(uint64_t), record->values[value]);
        store_be64(copy + CHECKSUM_OFFSET, hash_memory(copy, CHECKSUM_OFFSET));
    }
}

static void decode(const uint8_t *copy, uint64_t *values) {
    for (size_t value = 0; value < DURABLE_RECORD_VALUES; value++)
        values[value] = load_be64(copy + VALUES_OFFSET + value * sizeof(uint64_t));
}

static int load(struct durable_record *record, const char *path, struct error *err) {
    if (file_read(record->file, 0, record->image, sizeof record->image, err) != 0)
        return error_is(err, SQLSTATE_DATA_CORRUPTED) ? 0 : -1;
    for (int i = 0; i < DURABLE_RECORD_COPIES; i++) {
        const uint8_t *copy = record->image[i];
        if (load_be32(copy) != MAGIC ||
            load_be64(copy + CHECKSUM_OFFSET) != hash_memory(copy, CHECKSUM_OFFSET))
            continue;
        if (load_be32(copy + VERSION_OFFSET) != VERSION)
            return FAIL(err, SQLSTATE_UNSUPPORTED,
                        "file \"%s\" has format %u, but this version of Omega reads format %d",
                        path, load_be32(copy + VERSION_OFFSET), VERSION);
        if (load_be64(copy + SEQUENCE_OFFSET) > record->sequence) {
            record->sequence = load_be64(copy + SEQUENCE_OFFSET);
            decode(copy, record->values);
        }
    }
    return 0;
}

int durable_record_open(struct durable_record *record, struct io *io, const char *path,
                        struct error *err) {
    record->io = io;
    if (vfs_open(io_vfs(io), path, FILE_WRITE, &record->file, err) == 0)
        PROPAGATE(load(record, path, err));
    else if (!error_is(err, SQLSTATE_UNDEFINED_FILE) ||
             vfs_open(io_vfs(io), path, FILE_CREATE, &record->file, err) != 0)
        return -1;
    /* What was read may never have been synced, and one copy may be damaged. */
    PROPAGATE(durable_record_save_now(record, err));
    return vfs_sync_parent(io_vfs(io), path, err);
}

int durable_record_peek(struct io *io, const char *path, uint64_t values[DURABLE_RECORD_VALUES],
                        struct error *err) {
    struct durable_record record = {0};
    PROPAGATE(vfs_open(io_vfs(io), path, FILE_READ, &record.file, err));
    int rc = load(&record, path, err);
    memcpy(values, record.values, sizeof record.values);
    durable_record_close(&record);
    return rc;
}

void durable_record_close(struct durable_record *record) {
    file_close(record->file);
    record->file = NULL;
}

int durable_record_save_now(struct durable_record *record, struct error *err) {
    encode(record);
    PROPAGATE(file_write(record->file, 0, record->image, sizeof record->image, err));
    PROPAGATE(file_sync(record->file, err));
    decode(record->image[0], record->durable);
    return 0;
}

static void finish_write(struct completion *completion, int rc) {
    struct durable_record *record = CONTAINER_OF(completion, struct durable_record, completion);
    if (rc != 0) {
        io_halt(record->io, &record->err);
        return;
    }
    record->is_writing = false;
    decode(record->image[0], record->durable);
    durable_record_save(record);
    record->saved(record);
}

void durable_record_save(struct durable_record *record) {
    if (record->is_writing || durable_record_is_saved(record))
        return;
    record->is_writing = true;
    encode(record);
    record->completion = (struct completion){finish_write, &record->err};
    io_write_durably(record->io, record->file, 0, record->image, sizeof record->image,
                     &record->completion);
}

bool durable_record_is_saved(const struct durable_record *record) {
    return !record->is_writing &&
           memcmp(record->values, record->durable, sizeof record->values) == 0;
}
