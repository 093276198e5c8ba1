#include "storage/log_files.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define SUFFIX ".log"
#define NUMBER_DIGITS 16
#define FILE_GROWTH 4
#define LARGEST_FILE_SIZE ((uint64_t)1 << 20)
/* The page cache writes back as much as was written at once, so zeros go a page at a time. */
#define ZEROS_SIZE 4096

void log_file_path(const struct log_store *log, uint64_t number, char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "%s/%0*" PRIx64 SUFFIX, log->folder, NUMBER_DIGITS, number);
}

bool log_file_number(const char *name, uint64_t *out) {
    char *end;
    *out = strtoull(name, &end, 16);
    return end - name == NUMBER_DIGITS && strcmp(end, SUFFIX) == 0;
}

int log_file_zero(struct file *file, uint64_t from, uint64_t to, struct error *err) {
    static const uint8_t zeros[ZEROS_SIZE];
    for (size_t size; from < to; from += size) {
        size = MIN(to - from, ZEROS_SIZE - from % ZEROS_SIZE);
        PROPAGATE(file_write(file, from, zeros, size, err));
    }
    return file_sync(file, err);
}

int log_file_create(const struct log_store *log, uint64_t number, uint64_t size, struct file **out,
                    struct error *err) {
    char path[PATH_MAX];
    log_file_path(log, number, path);
    PROPAGATE(vfs_open(io_vfs(log->io), path, FILE_CREATE, out, err));
    PROPAGATE(log_file_zero(*out, 0, size, err));
    return vfs_sync_directory(io_vfs(log->io), log->folder, err);
}

static uint64_t next_number(const struct log_store *log) {
    return log->files.items[log->files.count - 1].number + 1;
}

/* Without a spare the present file grows, which is slower but never waits for a background job. */
void log_files_make_room(struct log_store *log, size_t size) {
    if (log->offset + size <= log->allocated_size || log->offset == 0 || !log->spare)
        return;
    file_close(log->file);
    log->file = log->spare;
    log->spare = NULL;
    log->offset = 0;
    log->allocated_size = log->spare_size;
    ARRAY_PUSH(NULL, &log->files, {.number = next_number(log)});
}

static int keep_up(const struct log_store *log, struct log_upkeep *upkeep) {
    struct error *err = &upkeep->err;
    if (upkeep->spare_size > 0 &&
        log_file_create(log, upkeep->spare_number, upkeep->spare_size, &upkeep->spare, err) != 0) {
        /* On a full disk, the present file may last until space is freed. */
        if (!error_is(err, SQLSTATE_DISK_FULL))
            return -1;
        file_close(upkeep->spare);
        upkeep->spare = NULL;
    }
    for (uint64_t number = upkeep->remove_from; number < upkeep->remove_to; number++) {
        char path[PATH_MAX];
        log_file_path(log, number, path);
        PROPAGATE(vfs_remove(io_vfs(log->io), path, err));
        /* One at a time, or a crash could leave a gap. */
        PROPAGATE(vfs_sync_directory(io_vfs(log->io), log->folder, err));
    }
    return 0;
}

static void run_upkeep(struct job *job) {
    struct log_store *log = CONTAINER_OF(job, struct log_store, upkeep.job);
    log->upkeep.rc = keep_up(log, &log->upkeep);
}

static void finish_upkeep(struct job *job) {
    struct log_store *log = CONTAINER_OF(job, struct log_store, upkeep.job);
    struct log_upkeep *upkeep = &log->upkeep;
    if (upkeep->rc != 0) {
        io_halt(log->io, &upkeep->err);
        return;
    }
    bool has_lacked_space = upkeep->spare_size > 0 && !upkeep->spare;
    if (upkeep->spare) {
        log->spare = upkeep->spare;
        log->spare_size = upkeep->spare_size;
    }
    upkeep->spare = NULL;
    upkeep->is_running = false;
    if (!has_lacked_space) /* Or else the next write tries again. */
        log_files_maintain(log);
}

void log_files_maintain(struct log_store *log) {
    struct log_upkeep *upkeep = &log->upkeep;
    if (upkeep->is_running)
        return;
    uint32_t trimmed = 0;
    while (trimmed + 1 < log->files.count &&
           log->files.items[trimmed].highest_index <= log->base_index)
        trimmed++;
    bool wants_spare = !log->spare && log->offset > log->allocated_size / 2;
    if (trimmed == 0 && !wants_spare)
        return;
    upkeep->remove_from = log->files.items[0].number;
    upkeep->remove_to = log->files.items[trimmed].number;
    upkeep->spare_number = next_number(log);
    upkeep->spare_size =
        wants_spare ? MIN(log->allocated_size * FILE_GROWTH, LARGEST_FILE_SIZE) : 0;
    log->files.count -= trimmed;
    memmove(log->files.items, log->files.items + trimmed,
            log->files.count * sizeof(struct log_file));
    upkeep->is_running = true;
    upkeep->job = (struct job){.work = run_upkeep, .done = finish_upkeep};
    io_submit(log->io, &upkeep->job);
}
