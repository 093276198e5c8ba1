/* storage/log_files.h: the files of a log_store, which are numbered without gaps. */
#pragma once

#include <limits.h>

#include "storage/log_store.h"

/* The first file is small, so that a new system starts at once. Each next is larger, to a limit. */
#define LOG_FIRST_FILE_SIZE ((uint64_t)64 << 10)

void log_file_path(const struct log_store *log, uint64_t number, char path[PATH_MAX]);
/* False if it is not the name of a log file. */
bool log_file_number(const char *name, uint64_t *out);
/* Really writes zeros, and syncs: overwriting them then needs no change of metadata. Blocks. */
MUST_CHECK int log_file_zero(struct file *file, uint64_t from, uint64_t to, struct error *err);
/* Makes a file of zeros, durably. Blocks. */
MUST_CHECK int log_file_create(const struct log_store *log, uint64_t number, uint64_t size,
                               struct file **out, struct error *err);

/* Moves on to the spare file, if it is ready and the present one lacks room. */
void log_files_make_room(struct log_store *log, size_t size);
/* In the background, removes the files that hold only trimmed entries, and prepares a spare. */
void log_files_maintain(struct log_store *log);
