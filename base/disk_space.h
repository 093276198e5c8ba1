/* base/disk_space.h: the end of a disk is kept for what a module cannot do without. As free space
 * falls, each use stops at its own share of the reserve; the log and flushes never ask. Any thread
 * that may block. */
#pragma once

#include "base/vfs.h"

/* In the order in which they stop. */
enum space_use {
    SPACE_FOR_BULK,   /* Loads and spills: one that fails leaves small writes working. */
    SPACE_FOR_ROWS,   /* Clients' inserts and updates. */
    SPACE_FOR_UPKEEP, /* Merges, which give deleted rows' space back, and copies from peers. */
};

struct disk_space {
    uint64_t free, all;
};

#define ENDLESS_SPACE ((struct disk_space){INT64_MAX, INT64_MAX})

/* Of the file system that holds the folder. */
MUST_CHECK int vfs_measure(struct vfs *vfs, const char *folder, struct disk_space *out,
                           struct error *err);
/* How much must stay free after this use. */
uint64_t space_kept_from(const struct disk_space *space, enum space_use use);
/* Fails with SQLSTATE_DISK_FULL unless the file at path, which need not exist, may grow by size. */
MUST_CHECK int space_check(struct vfs *vfs, const char *path, uint64_t size, enum space_use use,
                           struct error *err);
/* The same for a file that is open. */
MUST_CHECK int space_check_file(struct vfs *vfs, const struct file *file, uint64_t size,
                                enum space_use use, struct error *err);
