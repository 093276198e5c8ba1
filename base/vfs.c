#include "base/vfs_ops.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int vfs_open(struct vfs *vfs, const char *path, enum file_mode mode, struct file **out,
             struct error *err) {
    return vfs->open(vfs, path, mode, out, err);
}

int vfs_rename(struct vfs *vfs, const char *from, const char *to, struct error *err) {
    return vfs->rename(vfs, from, to, err);
}

int vfs_remove(struct vfs *vfs, const char *path, struct error *err) {
    return vfs->remove(vfs, path, err);
}

int vfs_make_directory(struct vfs *vfs, const char *path, struct error *err) {
    return vfs->make_directory(vfs, path, err);
}

int vfs_sync_directory(struct vfs *vfs, const char *path, struct error *err) {
    return vfs->sync_directory(vfs, path, err);
}

static int compare_names(const void *left, const void *right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

int vfs_list(struct vfs *vfs, const char *path, struct arena *arena, struct name_list *out,
             struct error *err) {
    *out = (struct name_list){0};
    PROPAGATE(vfs->list(vfs, path, arena, out, err));
    if (out->count > 0)
        qsort(out->items, out->count, sizeof *out->items, compare_names);
    return 0;
}

int file_read(struct file *file, uint64_t offset, void *data, size_t size, struct error *err) {
    return file->ops->read(file, offset, data, size, err);
}

int file_write(struct file *file, uint64_t offset, const void *data, size_t size,
               struct error *err) {
    return file->ops->write(file, offset, data, size, err);
}

int file_size(struct file *file, uint64_t *out, struct error *err) {
    return file->ops->size(file, out, err);
}

int file_truncate(struct file *file, uint64_t size, struct error *err) {
    return file->ops->truncate(file, size, err);
}

int file_sync(struct file *file, struct error *err) {
    return file->ops->sync(file, err);
}

void file_close(struct file *file) {
    if (file)
        file->ops->close(file);
}

int file_fail_short(const struct file *file, struct error *err) {
    return FAIL(err, SQLSTATE_DATA_CORRUPTED, "file \"%s\" is shorter than it should be",
                file->path);
}

int vfs_sync_parent(struct vfs *vfs, const char *path, struct error *err) {
    const char *slash = strrchr(path, '/');
    if (!slash)
        return vfs_sync_directory(vfs, ".", err);
    char parent[PATH_MAX];
    snprintf(parent, sizeof parent, "%.*s", MAX((int)(slash - path), 1), path);
    return vfs_sync_directory(vfs, parent, err);
}

int vfs_replace(struct vfs *vfs, const char *path, struct bytes contents, struct error *err) {
    int rc = 0;
    struct file *file = NULL;
    char draft[PATH_MAX];
    snprintf(draft, sizeof draft, "%s.new", path);
    TRY(vfs_open(vfs, draft, FILE_CREATE, &file, err));
    TRY(file_write(file, 0, contents.data, contents.size, err));
    /* Sync before the rename, or a crash could leave the final name on an empty file. */
    TRY(file_sync(file, err));
    TRY(vfs_rename(vfs, draft, path, err));
    TRY(vfs_sync_parent(vfs, path, err));
out:
    if (rc != 0 && file) { /* On a full disk, the draft would hold what little space there is. */
        UNUSED int ignored = vfs_remove(vfs, draft, &(struct error){0});
    }
    file_close(file);
    return rc;
}

int vfs_read_all(struct vfs *vfs, const char *path, struct arena *arena, struct bytes *out,
                 struct error *err) {
    int rc = 0;
    struct file *file = NULL;
    uint64_t size = 0;
    TRY(vfs_open(vfs, path, FILE_READ, &file, err));
    TRY(file_size(file, &size, err));
    uint8_t *data = arena_alloc(arena, size, err);
    TRY(data ? file_read(file, 0, data, size, err) : -1);
    *out = (struct bytes){data, size};
out:
    file_close(file);
    return rc;
}
