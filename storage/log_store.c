/* The entries in memory, and writing them. storage/log_recovery.c reads them back. */
#include "storage/log_store.h"

#include <stdlib.h>

#include "storage/log_batch.h"
#include "storage/log_files.h"

#define KEPT_BATCH_CAPACITY (1 << 20)

const struct log_record *log_store_record(const struct log_store *log, uint64_t index) {
    ASSERT(index > log->base_index && index <= log->last_index);
    return log->records.items[index - log->base_index - 1];
}

uint64_t log_store_epoch(const struct log_store *log, uint64_t index) {
    return index == log->base_index ? log->base_epoch : log_store_record(log, index)->epoch;
}

uint64_t log_store_position(const struct log_store *log, uint64_t index) {
    return index == log->base_index ? log->base_position
                                    : log_store_record(log, index)->end_position;
}

bool log_store_has(const struct log_store *log, uint64_t index, uint64_t epoch) {
    return index >= log->base_index && index <= log->last_index &&
           log_store_epoch(log, index) == epoch;
}

void log_store_encode(const struct log_store *log, uint64_t first, uint64_t last,
                      struct buffer *out) {
    for (uint64_t index = first; index <= last; index++) {
        const struct log_record *record = log_store_record(log, index);
        buffer_varint(out, record->epoch);
        buffer_bytes(out, record->bytes, record->size);
    }
}

static void schedule_write(struct log_store *log);

static void finish_write(struct completion *completion, int rc) {
    struct log_store *log = CONTAINER_OF(completion, struct log_store, completion);
    if (rc != 0) {
        io_halt(log->io, &log->err);
        return;
    }
    log->write_started_us = 0;
    log->durable_index = MAX(log->durable_index, log->writing_index);
    if (log->batch.capacity > KEPT_BATCH_CAPACITY)
        buffer_release(&log->batch);
    schedule_write(log);
    log->written(log);
}

static void start_write(struct task *task) {
    struct log_store *log = CONTAINER_OF(task, struct log_store, write);
    log->is_write_due = false;
    if (log->written_index == log->last_index)
        return;
    log->batch.size = 0;
    log_batch_begin(&log->batch);
    log_store_encode(log, log->written_index + 1, log->last_index, &log->batch);
    log_files_make_room(log, log->batch.size);
    log_batch_end(&log->batch, log->offset,
                  &(struct log_batch){.previous_index = log->written_index,
                                      .previous_epoch = log_store_epoch(log, log->written_index),
                                      .commit_index = log->commit_index,
                                      .clock = log->clock});
    if (buffer_check(&log->batch, &log->err) != 0) {
        io_halt(log->io, &log->err);
        return;
    }
    struct log_file *file = &log->files.items[log->files.count - 1];
    file->highest_index = MAX(file->highest_index, log->last_index);
    log->written_index = log->writing_index = log->last_index;
    log->write_started_us = io_now_us(log->io);
    log->completion = (struct completion){finish_write, &log->err};
    io_write_durably(log->io, log->file, log->offset, log->batch.data, log->batch.size,
                     &log->completion);
    log->offset += log->batch.size;
    log_files_maintain(log);
}

/* There is no file yet while the log is being recovered. */
static void schedule_write(struct log_store *log) {
    if (log->is_write_due || log->write_started_us != 0 || !log->file ||
        log->written_index == log->last_index)
        return;
    log->is_write_due = true;
    log->write.run = start_write;
    io_defer(log->io, &log->write);
}

uint8_t *log_store_append(struct log_store *log, uint64_t epoch, size_t size) {
    struct log_record *record = memory_resize(NULL, 1, sizeof *record + size);
    *record = (struct log_record){
        epoch, log_store_position(log, log->last_index) + sizeof *record + size, size};
    ARRAY_PUSH(NULL, &log->records, record);
    log->last_index++;
    schedule_write(log);
    return record->bytes;
}

void log_store_truncate(struct log_store *log, uint64_t index) {
    ASSERT(index >= log->base_index && index <= log->last_index);
    for (; log->last_index > index; log->last_index--)
        free(log->records.items[--log->records.count]);
    log->durable_index = MIN(log->durable_index, index);
    log->written_index = MIN(log->written_index, index);
    log->writing_index = MIN(log->writing_index, index);
}

void log_store_trim(struct log_store *log, uint64_t index, uint64_t epoch) {
    if (!log_store_has(log, index, epoch)) {
        log_store_truncate(log, log->base_index);
        log->last_index = log->durable_index = log->written_index = log->writing_index = index;
    } else if (index > log->base_index) {
        uint32_t count = (uint32_t)(index - log->base_index);
        log->base_position = log_store_position(log, index);
        for (uint32_t i = 0; i < count; i++)
            free(log->records.items[i]);
        log->records.count -= count;
        memmove(log->records.items, log->records.items + count,
                log->records.count * sizeof(void *));
        log->durable_index = MAX(log->durable_index, index);
        log->written_index = MAX(log->written_index, index);
    }
    log->base_index = index;
    log->base_epoch = epoch;
    if (log->file)
        log_files_maintain(log);
}

void log_store_close(struct log_store *log) {
    log_store_truncate(log, log->base_index);
    free(log->records.items);
    free(log->files.items);
    free(log->folder);
    buffer_release(&log->batch);
    file_close(log->file);
    file_close(log->spare);
    file_close(log->upkeep.spare);
}
