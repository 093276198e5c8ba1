/* storage/log_store.h: one module's log: numbered entries, each with an epoch and opaque bytes.
 *
 * Every entry that has not been trimmed is in memory, so nothing is read after the start. Changes
 * take effect at once, and reach the disk in groups: all that gathers during one write shares the
 * next. Opening blocks; the rest runs on the communication thread. A failed write halts the module.
 */
#pragma once

#include "base/codec.h"
#include "base/io.h"

struct log_record {
    uint64_t epoch;
    uint64_t end_position; /* The bytes of all entries up to and with this one. */
    size_t size;
    uint8_t bytes[];
};

struct log_file {
    uint64_t number;
    uint64_t highest_index; /* Of all entries that were ever written to it. */
};

/* Embedded in its owner, who may read the first group of fields and sets the second. */
struct log_store {
    uint64_t base_index, base_epoch; /* Of the entry before the first. */
    uint64_t last_index, durable_index;
    bool has_files;            /* When it was opened. */
    uint64_t write_started_us; /* 0 while nothing is being written. */

    /* Both are kept with the next write, and given back by log_store_open. */
    uint64_t commit_index, clock;
    void (*written)(struct log_store *log);

    struct io *io;
    char *folder;
    ARRAY(struct log_record *) records;
    uint64_t base_position;
    uint64_t written_index, writing_index; /* Given to the disk so far, and in the present write. */
    bool is_write_due;
    struct task write;
    struct buffer batch;
    struct completion completion;
    struct error err;

    ARRAY(struct log_file) files; /* The last is being written. */
    struct file *file, *spare;
    uint64_t offset, allocated_size, spare_size;
    struct log_upkeep {
        struct job job;
        bool is_running;
        uint64_t remove_from, remove_to;   /* Numbers of files; the second is not removed. */
        uint64_t spare_number, spare_size; /* The size is 0 if none is wanted. */
        struct file *spare;
        int rc;
        struct error err;
    } upkeep;
};

/* Reads the files in folder, and changes none. *is_damaged tells whether entries that were once
 * durable may be missing; those before them are kept. */
MUST_CHECK int log_store_open(struct log_store *log, struct io *io, const char *folder,
                              bool *is_damaged, struct error *err);
/* Cuts off what log_store_open did not keep, and gets ready to write. Damage can no longer be seen
 * afterwards, so the owner durably notes it first. */
MUST_CHECK int log_store_repair(struct log_store *log, struct error *err);
void log_store_close(struct log_store *log);

/* The index must be above base_index, and at most last_index. */
const struct log_record *log_store_record(const struct log_store *log, uint64_t index);
/* These two also take base_index. */
uint64_t log_store_epoch(const struct log_store *log, uint64_t index);
uint64_t log_store_position(const struct log_store *log, uint64_t index);
/* Whether the log reaches this index, has not trimmed past it, and has this epoch there. */
bool log_store_has(const struct log_store *log, uint64_t index, uint64_t epoch);

/* Returns where the caller must put the entry's bytes, before the loop's turn ends. */
uint8_t *log_store_append(struct log_store *log, uint64_t epoch, size_t size);
/* Drops the entries after index. They may come back after a crash, unless another is durable. */
void log_store_truncate(struct log_store *log, uint64_t index);
/* Drops the entries up to index, for which a durable state stands. If the log does not have that
 * entry, it drops them all and goes on from there. */
void log_store_trim(struct log_store *log, uint64_t index, uint64_t epoch);

/* The entries from first to last, as batches and messages carry them: epoch, then bytes. */
void log_store_encode(const struct log_store *log, uint64_t first, uint64_t last,
                      struct buffer *out);
