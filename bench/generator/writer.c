#include "bench/generator/writer.h"

#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/vfs.h"
#include "client/progress.h"

#define CHUNK_ITEMS 2048
#define BUFFER_BYTES (2 * 1024 * 1024)
#define MAX_ROW_BYTES 1024
#define MAX_DIGITS 20
#define SEPARATOR '|'

/* Threads take chunks of items in order, and write each when all before it are written. */
struct table_file {
    uint64_t item_count;
    item_fn *write_item;
    const void *context;
    atomic_uint_fast64_t next_chunk;
    atomic_bool has_failed;

    pthread_mutex_t lock;
    pthread_cond_t turn_changed;
    uint64_t turn; /* The thread with this chunk owns the fields below. */
    struct file *file;
    uint64_t size;
    struct progress progress;
    struct error *err;
};

static void flush(struct row_writer *out) {
    struct table_file *file = out->file;
    pthread_mutex_lock(&file->lock);
    while (file->turn != out->chunk)
        pthread_cond_wait(&file->turn_changed, &file->lock);
    pthread_mutex_unlock(&file->lock);

    size_t size = (size_t)(out->next - out->start);
    if (!file->has_failed && file_write(file->file, file->size, out->start, size, file->err) != 0)
        file->has_failed = true;
    file->size += size;
    out->next = out->start;
    progress_update(&file->progress, out->chunk * CHUNK_ITEMS);
}

static void *write_chunks(void *argument) {
    struct table_file *file = argument;
    struct row_writer out = {.file = file, .start = NEW_ARRAY(char, BUFFER_BYTES + MAX_ROW_BYTES)};
    out.next = out.start;
    while (!file->has_failed && (out.chunk = file->next_chunk++) * CHUNK_ITEMS < file->item_count) {
        uint64_t first = out.chunk * CHUNK_ITEMS;
        for (uint64_t item = first; item < MIN(first + CHUNK_ITEMS, file->item_count); item++)
            file->write_item(file->context, item, &out);
        flush(&out);
        pthread_mutex_lock(&file->lock);
        file->turn++;
        pthread_cond_broadcast(&file->turn_changed);
        pthread_mutex_unlock(&file->lock);
    }
    free(out.start);
    return NULL;
}

int writer_run(const char *path, uint64_t item_count, item_fn *write_item, const void *context,
               uint32_t threads, struct error *err) {
    char unfinished[PATH_MAX];
    snprintf(unfinished, sizeof unfinished, "%s.part", path);
    struct table_file file = {.item_count = item_count,
                              .write_item = write_item,
                              .context = context,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .turn_changed = PTHREAD_COND_INITIALIZER,
                              .progress = progress_start(basename(path), item_count),
                              .err = err};
    PROPAGATE(vfs_open(vfs_system(), unfinished, FILE_CREATE, &file.file, err));

    /* This thread works too, so a thread that cannot be started only costs time. */
    pthread_t *others = NEW_ARRAY(pthread_t, threads);
    uint32_t started = 0;
    while (started + 1 < threads &&
           pthread_create(&others[started], NULL, write_chunks, &file) == 0)
        started++;
    write_chunks(&file);
    while (started > 0)
        pthread_join(others[--started], NULL);
    free(others);
    progress_end(&file.progress);
    file_close(file.file);
    if (!file.has_failed)
        return vfs_rename(vfs_system(), unfinished, path, err);
    remove(unfinished);
    return -1;
}

void put_text(struct row_writer *out, const char *text, size_t size) {
    out->next = mempcpy(out->next, text, size);
    *out->next++ = SEPARATOR;
}

void put_word(struct row_writer *out, const char *word) {
    put_text(out, word, strlen(word));
}

void put_number(struct row_writer *out, uint64_t number) {
    char digits[MAX_DIGITS], *first = digits + sizeof digits;
    do
        *--first = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    put_text(out, first, (size_t)(digits + sizeof digits - first));
}

void put_cents(struct row_writer *out, int64_t cents) {
    if (cents < 0)
        *out->next++ = '-';
    uint64_t magnitude = (uint64_t)llabs(cents);
    put_number(out, magnitude / 100);
    out->next[-1] = '.';
    put_text(out, (char[]){(char)('0' + magnitude / 10 % 10), (char)('0' + magnitude % 10)}, 2);
}

void put_format(struct row_writer *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    out->next += vsnprintf(out->next, MAX_ROW_BYTES / 2, format, arguments);
    va_end(arguments);
    *out->next++ = SEPARATOR;
}

void end_row(struct row_writer *out) {
    out->next[-1] = '\n';
    if (out->next - out->start >= BUFFER_BYTES)
        flush(out);
}
