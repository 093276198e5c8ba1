/* base/vfs_ops.h: what an implementation of base/vfs.h provides. Each function is the call of the
 * same name there, but list need not sort. */
#pragma once

#include "base/disk_space.h"

struct vfs {
    int (*open)(struct vfs *vfs, const char *path, enum file_mode mode, struct file **out,
                struct error *err);
    int (*rename)(struct vfs *vfs, const char *from, const char *to, struct error *err);
    int (*remove)(struct vfs *vfs, const char *path, struct error *err);
    int (*make_directory)(struct vfs *vfs, const char *path, struct error *err);
    int (*sync_directory)(struct vfs *vfs, const char *path, struct error *err);
    int (*list)(struct vfs *vfs, const char *path, struct arena *arena, struct name_list *out,
                struct error *err);
    int (*measure)(struct vfs *vfs, const char *folder, struct disk_space *out, struct error *err);
};

struct file_ops {
    int (*read)(struct file *file, uint64_t offset, void *data, size_t size, struct error *err);
    int (*write)(struct file *file, uint64_t offset, const void *data, size_t size,
                 struct error *err);
    int (*size)(struct file *file, uint64_t *out, struct error *err);
    int (*truncate)(struct file *file, uint64_t size, struct error *err);
    int (*sync)(struct file *file, struct error *err);
    void (*close)(struct file *file);
};

struct file {
    const struct file_ops *ops;
    char *path;     /* For messages. */
    int descriptor; /* Of a file of vfs_system. */
};

/* Fills err for a read that met the end of the file, and returns -1. */
int file_fail_short(const struct file *file, struct error *err);
