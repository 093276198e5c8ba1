/* storage/disk.h: a module's virtual disk: immutable files, named by a kind and a 64-bit id, and
 * spread over its directories. A file has the same name and bytes on every module of its cluster;
 * whoever makes one picks the id at random.
 *
 * Any thread may call these. Those that can fail block, so the communication thread uses a job. */
#pragma once

#include <limits.h>

#include "base/codec.h"
#include "base/vfs.h"

enum file_kind { FILE_SEGMENT, FILE_STATE, FILE_KIND_COUNT };

/* Such as "00c0ffee00c0ffee.seg". */
struct file_name {
    char text[24];
};

struct file_name file_name_of(enum file_kind kind, uint64_t id);
/* False if it is no name that file_name_of makes. */
bool file_name_parse(const char *name, enum file_kind *kind, uint64_t *id);

struct disk;

/* Makes any missing directory, and removes files whose writing a crash cut short. */
MUST_CHECK int disk_open(struct vfs *vfs, const char *const *directories, uint32_t count,
                         struct disk **out, struct error *err);
/* Accepts NULL. */
void disk_close(struct disk *disk);

/* The first directory, which also holds the catalog and the log. */
const char *disk_home(const struct disk *disk);
/* Where the named file is, or would be. */
void disk_locate(const struct disk *disk, const char *name, char path[PATH_MAX]);

/* Creates or replaces a file, durably. After a crash it is there whole, or as it was before. */
MUST_CHECK int disk_write(struct disk *disk, const char *name, struct bytes contents,
                          struct error *err);
/* Creates a file and syncs nothing: whoever logs its name makes it durable first. */
MUST_CHECK int disk_write_unsynced(struct disk *disk, const char *name, struct bytes contents,
                                   struct error *err);
/* A new, empty file that has no name, and so is gone once it is closed. */
MUST_CHECK int disk_open_scratch(struct disk *disk, struct file **out, struct error *err);
/* Writes to such a file, unless the disk is nearly full. */
MUST_CHECK int disk_write_scratch(struct disk *disk, struct file *file, uint64_t offset,
                                  struct bytes bytes, struct error *err);
/* For reading. A missing file gives SQLSTATE_UNDEFINED_FILE. */
MUST_CHECK int disk_open_file(struct disk *disk, const char *name, struct file **out,
                              struct error *err);
MUST_CHECK int disk_remove(struct disk *disk, const char *name, struct error *err);
MUST_CHECK int disk_list(struct disk *disk, struct arena *arena, struct name_list *out,
                         struct error *err);
/* Checks every byte of the named file, or of a copy of it that lies at path if that is not NULL.
 * Fails with SQLSTATE_DATA_CORRUPTED or SQLSTATE_UNDEFINED_FILE. */
MUST_CHECK int disk_verify(struct disk *disk, const char *name, const char *path,
                           struct error *err);
