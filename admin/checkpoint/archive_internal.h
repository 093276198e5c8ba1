/* admin/checkpoint/archive_internal.h: what the parts of admin/archive.h share. */
#pragma once

#include "admin/archive.h"

#define ARCHIVE_FILES "files"

char *archive_manifest_path(const struct archive *archive, uint32_t number, struct arena *arena);
char *archive_file_path(const struct archive *archive, const char *name, struct arena *arena);
/* As archive_list, but there may be none. */
MUST_CHECK int archive_numbers(const struct archive *archive, struct arena *arena,
                               struct id_list *out, struct error *err);
/* Fills in the size and checksum of the file at path. If copy is not NULL, writes the bytes there.
 */
MUST_CHECK int archive_measure(struct vfs *vfs, const char *path, struct file *copy,
                               struct checkpoint_file *out, struct error *err);
/* The same for one of the archive's files, which must be as its manifest says. */
MUST_CHECK int archive_check(const struct archive *archive, const struct checkpoint_file *file,
                             struct file *copy, struct error *err);
