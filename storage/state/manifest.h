/* storage/state/manifest.h: the SQLite catalog, "catalog.db": the tables, and the files in use with
 * the log index that they reflect. Its one transaction is what adopts a flush. All calls block. */
#pragma once

#include "storage/catalog.h"
#include "storage/disk.h"

/* {0} says that nothing was flushed. */
struct manifest {
    uint64_t index;
    uint64_t state_file_id;
    ARRAY(uint64_t) segment_ids;
    ARRAY(const struct table_def *) tables; /* In the order of their ids. */
};

/* The same as bytes, which a state file also holds: for peers, and to check SQLite's copy by. */
void manifest_encode(struct buffer *out, const struct manifest *manifest);
struct manifest manifest_decode(struct reader *in, struct arena *arena);

MUST_CHECK int manifest_save(struct vfs *vfs, const char *folder, const struct manifest *manifest,
                             struct error *err);
MUST_CHECK int manifest_load(struct vfs *vfs, const char *folder, struct arena *arena,
                             struct manifest *out, struct error *err);
MUST_CHECK int manifest_erase(struct vfs *vfs, const char *folder, struct error *err);
