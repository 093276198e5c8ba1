/* bench/generator/writer.h: a .tbl file, made by many threads and written in order. */
#pragma once

#include "base/codec.h"

/* One thread's rows. Each put adds a field, and none is longer than a few hundred bytes. */
struct row_writer {
    char *next;
    char *start;
    struct table_file *file;
    uint64_t chunk;
};

/* Writes the rows, of any number, that belong to an item. Runs on many threads. */
typedef void item_fn(const void *context, uint64_t item, struct row_writer *out);

/* The file has its name only once it is whole. */
MUST_CHECK int writer_run(const char *path, uint64_t item_count, item_fn *write_item,
                          const void *context, uint32_t threads, struct error *err);

void put_text(struct row_writer *out, const char *text, size_t size);
void put_word(struct row_writer *out, const char *word);
void put_number(struct row_writer *out, uint64_t number);
void put_cents(struct row_writer *out, int64_t cents);
PRINTF_LIKE(2) void put_format(struct row_writer *out, const char *format, ...);
void end_row(struct row_writer *out);
