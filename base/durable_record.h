/* base/durable_record.h: a few numbers that must outlive a crash, in a file of their own.
 *
 * Saving is one durable write in place, so it waits behind no background job. The file holds two
 * checksummed copies, a sector each: a torn write or a rotten bit leaves at least one whole.
 * Opening blocks; the rest runs on the communication thread. */
#pragma once

#include "base/io.h"

#define DURABLE_RECORD_VALUES 6
#define DURABLE_RECORD_COPIES 2

/* Embedded in its owner. */
struct durable_record {
    uint64_t values[DURABLE_RECORD_VALUES];       /* The owner changes these, then saves. */
    uint64_t durable[DURABLE_RECORD_VALUES];      /* What the disk is known to have. */
    void (*saved)(struct durable_record *record); /* Set by the owner; called after each write. */
    bool is_writing;

    struct io *io;
    struct file *file;
    uint64_t sequence;
    uint8_t image[DURABLE_RECORD_COPIES][SECTOR_SIZE];
    struct completion completion;
    struct error err;
};

/* A file that is missing, or has no whole copy, gives zeros. */
MUST_CHECK int durable_record_open(struct durable_record *record, struct io *io, const char *path,
                                   struct error *err);
/* Reads the values without writing anything. Blocks. */
MUST_CHECK int durable_record_peek(struct io *io, const char *path,
                                   uint64_t values[DURABLE_RECORD_VALUES], struct error *err);
void durable_record_close(struct durable_record *record);
/* Starts to write the values, if they changed. A failure halts the module. */
void durable_record_save(struct durable_record *record);
/* The same, but blocking: for start-up. */
MUST_CHECK int durable_record_save_now(struct durable_record *record, struct error *err);
bool durable_record_is_saved(const struct durable_record *record);
