/* base/vfs.h: the blocking half of the seam: files. For start-up, background jobs and threads
 * that may wait; the communication thread uses the asynchronous calls of base/io.h instead.
 * Nothing written, created, renamed or removed is durable until its file or folder is synced. */
#pragma once

#include "base/array.h"

/* A write that is cut short by a power failure leaves each sector either old or new. */
#define SECTOR_SIZE 512

struct vfs;
struct file;

enum file_mode {
    FILE_READ,
    FILE_WRITE,  /* It must exist. */
    FILE_CREATE, /* Made, or emptied. */
};

struct name_list {
    ARRAY_FIELDS(char *);
};

/* The operating system's files. */
struct vfs *vfs_system(void);

/* A missing file or folder gives SQLSTATE_UNDEFINED_FILE. */
MUST_CHECK int vfs_open(struct vfs *vfs, const char *path, enum file_mode mode, struct file **out,
                        struct error *err);
MUST_CHECK int vfs_rename(struct vfs *vfs, const char *from, const char *to, struct error *err);
MUST_CHECK int vfs_remove(struct vfs *vfs, const char *path, struct error *err);
/* Makes the folder and any missing parents. */
MUST_CHECK int vfs_make_directory(struct vfs *vfs, const char *path, struct error *err);
MUST_CHECK int vfs_sync_directory(struct vfs *vfs, const char *path, struct error *err);
/* The names in a folder, sorted. */
MUST_CHECK int vfs_list(struct vfs *vfs, const char *path, struct arena *arena,
                        struct name_list *out, struct error *err);

/* Reads exactly size bytes; a file that ends first gives SQLSTATE_DATA_CORRUPTED. */
MUST_CHECK int file_read(struct file *file, uint64_t offset, void *data, size_t size,
                         struct error *err);
MUST_CHECK int file_write(struct file *file, uint64_t offset, const void *data, size_t size,
                          struct error *err);
MUST_CHECK int file_size(struct file *file, uint64_t *out, struct error *err);
MUST_CHECK int file_truncate(struct file *file, uint64_t size, struct error *err);
MUST_CHECK int file_sync(struct file *file, struct error *err);
/* Accepts NULL. */
void file_close(struct file *file);

/* Makes the file hold these bytes, durably. After a crash it has them, or what it had before. */
MUST_CHECK int vfs_replace(struct vfs *vfs, const char *path, struct bytes contents,
                           struct error *err);
/* Reads a whole file into arena. */
MUST_CHECK int vfs_read_all(struct vfs *vfs, const char *path, struct arena *arena,
                            struct bytes *out, struct error *err);
/* Syncs the folder that holds path. */
MUST_CHECK int vfs_sync_parent(struct vfs *vfs, const char *path, struct error *err);
