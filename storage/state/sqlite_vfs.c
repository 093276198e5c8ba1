#include "storage/state/sqlite_vfs.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

struct sqlite_file {
    sqlite3_file base;
    struct sqlite_vfs *owner;
    struct file *file;
    const char *unsynced_path; /* Set while the file's creation is not yet durable. */
};

static int outcome(struct sqlite_vfs *owner, int rc) {
    owner->has_failed |= rc != 0;
    return rc == 0 ? SQLITE_OK : SQLITE_IOERR;
}

static int close_file(sqlite3_file *base) {
    file_close(((struct sqlite_file *)base)->file);
    return SQLITE_OK;
}

static int size_of_file(sqlite3_file *base, sqlite3_int64 *out) {
    struct sqlite_file *self = (struct sqlite_file *)base;
    uint64_t size = 0;
    int rc = file_size(self->file, &size, &self->owner->failure);
    *out = (sqlite3_int64)size;
    return outcome(self->owner, rc);
}

/* SQLite reads past the end on purpose, and expects zeros. */
static int read_file(sqlite3_file *base, void *data, int size, sqlite3_int64 offset) {
    struct sqlite_file *self = (struct sqlite_file *)base;
    sqlite3_int64 end;
    PROPAGATE(size_of_file(base, &end));
    size_t present = (size_t)MAX(0, MIN(size, end - offset));
    memset((char *)data + present, 0, (size_t)size - present);
    if (present > 0)
        PROPAGATE(outcome(self->owner, file_read(self->file, (uint64_t)offset, data, present,
                                                 &self->owner->failure)));
    return present < (size_t)size ? SQLITE_IOERR_SHORT_READ : SQLITE_OK;
}

static int write_file(sqlite3_file *base, const void *data, int size, sqlite3_int64 offset) {
    struct sqlite_file *self = (struct sqlite_file *)base;
    return outcome(self->owner, file_write(self->file, (uint64_t)offset, data, (size_t)size,
                                           &self->owner->failure));
}

static int truncate_file(sqlite3_file *base, sqlite3_int64 size) {
    struct sqlite_file *self = (struct sqlite_file *)base;
    return outcome(self->owner, file_truncate(self->file, (uint64_t)size, &self->owner->failure));
}

static int sync_file(sqlite3_file *base, int flags UNUSED) {
    struct sqlite_file *self = (struct sqlite_file *)base;
    int rc = file_sync(self->file, &self->owner->failure);
    if (rc == 0 && self->unsynced_path)
        rc = vfs_sync_parent(self->owner->vfs, self->unsynced_path, &self->owner->failure);
    self->unsynced_path = NULL;
    return outcome(self->owner, rc);
}

static int change_lock(sqlite3_file *base UNUSED, int level UNUSED) {
    return SQLITE_OK;
}

static int is_locked_by_another(sqlite3_file *base UNUSED, int *out) {
    *out = false;
    return SQLITE_OK;
}

static int control_file(sqlite3_file *base UNUSED, int request UNUSED, void *argument UNUSED) {
    return SQLITE_NOTFOUND;
}

static int sector_size(sqlite3_file *base UNUSED) {
    return SECTOR_SIZE;
}

static int device_promises(sqlite3_file *base UNUSED) {
    return 0;
}

static const sqlite3_io_methods file_methods = {
    .iVersion = 1,
    .xClose = close_file,
    .xRead = read_file,
    .xWrite = write_file,
    .xTruncate = truncate_file,
    .xSync = sync_file,
    .xFileSize = size_of_file,
    .xLock = change_lock,
    .xUnlock = change_lock,
    .xCheckReservedLock = is_locked_by_another,
    .xFileControl = control_file,
    .xSectorSize = sector_size,
    .xDeviceCharacteristics = device_promises,
};

static int open_file(sqlite3_vfs *base, const char *path, sqlite3_file *file, int flags,
                     int *granted_flags) {
    struct sqlite_vfs *owner = (struct sqlite_vfs *)base;
    struct sqlite_file *self = (struct sqlite_file *)file;
    *self = (struct sqlite_file){.owner = owner, .unsynced_path = path};
    if (!path)
        return SQLITE_CANTOPEN;
    int rc = vfs_open(owner->vfs, path, FILE_WRITE, &self->file, &owner->failure);
    if (rc != 0 && (flags & SQLITE_OPEN_CREATE) &&
        error_is(&owner->failure, SQLSTATE_UNDEFINED_FILE))
        rc = vfs_open(owner->vfs, path, FILE_CREATE, &self->file, &owner->failure);
    if (granted_flags)
        *granted_flags = flags;
    self->base.pMethods = rc == 0 ? &file_methods : NULL;
    return outcome(owner, rc);
}

static int remove_file(sqlite3_vfs *base, const char *path, int should_sync) {
    struct sqlite_vfs *owner = (struct sqlite_vfs *)base;
    int rc = vfs_remove(owner->vfs, path, &owner->failure);
    if (rc == 0 && should_sync)
        rc = vfs_sync_parent(owner->vfs, path, &owner->failure);
    return outcome(owner, rc);
}

static int file_exists(sqlite3_vfs *base, const char *path, int flags UNUSED, int *out) {
    struct sqlite_vfs *owner = (struct sqlite_vfs *)base;
    struct file *file = NULL;
    *out = vfs_open(owner->vfs, path, FILE_READ, &file, &owner->failure) == 0;
    file_close(file);
    return outcome(owner, !*out && !error_is(&owner->failure, SQLSTATE_UNDEFINED_FILE));
}

static int full_path(sqlite3_vfs *base UNUSED, const char *path, int size, char *out) {
    return snprintf(out, (size_t)size, "%s", path) < size ? SQLITE_OK : SQLITE_CANTOPEN;
}

int sqlite_vfs_register(struct sqlite_vfs *out, struct vfs *vfs) {
    *out = (struct sqlite_vfs){
        .base = {.iVersion = 1,
                 .szOsFile = sizeof(struct sqlite_file),
                 .mxPathname = PATH_MAX,
                 .zName = out->name,
                 .xOpen = open_file,
                 .xDelete = remove_file,
                 .xAccess = file_exists,
                 .xFullPathname = full_path},
        .vfs = vfs,
    };
    snprintf(out->name, sizeof out->name, "omega-%p", (void *)out);
    return sqlite3_vfs_register(&out->base, false);
}
