/* Reading a log's files at start, and making them fit to be written again. */
#include "storage/log_batch.h"
#include "storage/log_files.h"

static int list_files(const struct log_store *log, struct arena *arena, struct name_list *out,
                      struct error *err) {
    PROPAGATE(vfs_list(io_vfs(log->io), log->folder, arena, out, err));
    uint32_t kept = 0;
    uint64_t number;
    ARRAY_FOR_EACH (name, out)
        if (log_file_number(*name, &number))
            out->items[kept++] = *name;
    out->count = kept;
    return 0;
}

/* A batch that does not join what came before follows a state that stands for all of that. */
static bool replay(struct log_store *log, const struct log_batch *batch) {
    if (log_store_has(log, batch->previous_index, batch->previous_epoch))
        log_store_truncate(log, batch->previous_index);
    else
        log_store_trim(log, batch->previous_index, batch->previous_epoch);
    struct reader in = reader_of(batch->entries);
    while (in.left > 0) {
        uint64_t epoch = reader_varint(&in);
        struct bytes bytes = reader_bytes(&in);
        if (in.failed)
            return false;
        memcpy(log_store_append(log, epoch, bytes.size), bytes.data, bytes.size);
    }
    log->commit_index = batch->commit_index;
    log->clock = MAX(log->clock, batch->clock);
    return true;
}

/* The log takes a file only if it holds a batch, so an unused spare is not among its files. */
static int read_file(struct log_store *log, uint64_t number, bool *is_damaged, struct error *err) {
    int rc = 0;
    struct arena arena = {0};
    char path[PATH_MAX];
    struct bytes contents;
    log_file_path(log, number, path);
    TRY(vfs_read_all(io_vfs(log->io), path, &arena, &contents, err));
    struct log_batch batch;
    enum log_batch_state state;
    for (size_t offset = 0; (state = log_batch_read((uint8_t *)contents.data, contents.size, offset,
                                                    &batch)) == LOG_BATCH_WHOLE;
         log->offset = offset += batch.size) {
        if (!replay(log, &batch))
            break;
        if (offset == 0)
            ARRAY_PUSH(NULL, &log->files, {.number = number});
        struct log_file *file = &log->files.items[log->files.count - 1];
        file->highest_index = MAX(file->highest_index, log->last_index);
    }
    if (state == LOG_BATCH_OTHER_VERSION)
        TRY(FAIL(err, SQLSTATE_UNSUPPORTED,
                 "log file \"%s\" has a format that this version of Omega does not read", path));
    *is_damaged = state != LOG_BATCH_UNFINISHED;
out:
    arena_release(&arena);
    return rc;
}

int log_store_open(struct log_store *log, struct io *io, const char *folder, bool *is_damaged,
                   struct error *err) {
    int rc = 0;
    struct arena arena = {0};
    struct name_list names;
    log->io = io;
    log->folder = memory_string(folder);
    *is_damaged = false;
    TRY(list_files(log, &arena, &names, err));
    log->has_files = names.count > 0;
    ARRAY_FOR_EACH (name, &names) {
        uint64_t number;
        log_file_number(*name, &number);
        /* Only the last file can be without a batch, and none can be missing. */
        *is_damaged |=
            name != names.items &&
            (log->files.count == 0 || log->files.items[log->files.count - 1].number != number - 1);
        if (*is_damaged)
            break;
        TRY(read_file(log, number, is_damaged, err));
    }
    log->durable_index = log->written_index = log->last_index;
out:
    arena_release(&arena);
    return rc;
}

/* The newest go first, so that a crash leaves no gap. */
static int remove_files_from(struct log_store *log, uint64_t first, struct error *err) {
    int rc = 0;
    struct arena arena = {0};
    struct name_list names;
    uint64_t number;
    TRY(list_files(log, &arena, &names, err));
    while (names.count > 0 && log_file_number(names.items[--names.count], &number) &&
           number >= first) {
        char path[PATH_MAX];
        log_file_path(log, number, path);
        TRY(vfs_remove(io_vfs(log->io), path, err));
        TRY(vfs_sync_directory(io_vfs(log->io), log->folder, err));
    }
out:
    arena_release(&arena);
    return rc;
}

int log_store_repair(struct log_store *log, struct error *err) {
    if (log->files.count == 0) {
        ARRAY_PUSH(NULL, &log->files, {.number = 1});
        log->allocated_size = LOG_FIRST_FILE_SIZE;
        PROPAGATE(log_file_create(log, 1, LOG_FIRST_FILE_SIZE, &log->file, err));
        return remove_files_from(log, 2, err);
    }
    char path[PATH_MAX];
    uint64_t last = log->files.items[log->files.count - 1].number;
    log_file_path(log, last, path);
    PROPAGATE(remove_files_from(log, last + 1, err));
    PROPAGATE(vfs_open(io_vfs(log->io), path, FILE_WRITE, &log->file, err));
    PROPAGATE(file_size(log->file, &log->allocated_size, err));
    /* This also syncs a last batch that was written, but not synced, before the process died. */
    return log_file_zero(log->file, log->offset, log->allocated_size, err);
}
