/* storage/disk.h: a module's virtual disk: immutable files, named by a kind and a 64-bit id, and
 * spread over its directories by that id. A file has the same id and bytes on every module of its
 * cluster; whoever makes one picks the id at random.
 *
 * Any thread may call these. All but disk_path block, so the communication thread uses a job. */
#pragma once

#include "base/codec.h"
#include "base/vfs.h"

enum file_kind { FILE_SEGMENT, FILE_STATE, FILE_KIND_COUNT };

struct file_name {
    enum file_kind kind;
    uint64_t id;
};

struct file_list {
    ARRAY_FIELDS(struct file_name);
};

struct disk;

/* Makes any missing directory, and removes files whose writing a crash cut short. */
MUST_CHECK int disk_open(struct vfs *vfs, const char *const *directories, uint32_t count,
                         struct disk **out, struct error *err);
/* Accepts NULL. */
void disk_close(struct disk *disk);

/* The first directory, which also holds the files that have no id: the catalog and the log. */
const char *disk_home(const struct disk *disk);
const char *disk_path(const struct disk *disk, struct file_name name, struct arena *arena);

/* Creates or replaces a file, durably. After a crash it is there whole, or as it was before. */
MUST_CHECK int disk_write(struct disk *disk, struct file_name name, struct bytes contents,
                          struct error *err);
/* For reading. A missing file gives SQLSTATE_UNDEFINED_FILE. */
MUST_CHECK int disk_open_file(struct disk *disk, struct file_name name, struct file **out,
                              struct error *err);
/* Appends the whole file to out, unchecked. */
MUST_CHECK int disk_read(struct disk *disk, struct file_name name, struct buffer *out,
                         struct error *err);
MUST_CHECK int disk_remove(struct disk *disk, struct file_name name, struct error *err);
MUST_CHECK int disk_list(struct disk *disk, struct arena *arena, struct file_list *out,
                         struct error *err);

/* Checks every byte of a whole file against the checksums in it, as before sending it to a peer or
 * after receiving it. Fails with SQLSTATE_DATA_CORRUPTED. Does no I/O. */
MUST_CHECK int file_verify(enum file_kind kind, struct bytes contents, struct error *err);
