/* admin/checkpoint/manifest.h: all that a restore needs besides the files, and a list of those.
 *
 *   magic (8) | format | the system | record | files | checksum of all before (8) */
#pragma once

#include "admin/checkpoint/record.h"
#include "base/config.h"

struct checkpoint_file {
    const char *name;
    uint32_t cluster;
    uint64_t size, checksum;
};

/* All of it lives in the arena that it was made with. */
struct checkpoint_manifest {
    /* With no addresses, disks or secrets, and no settings that depend on the host. */
    struct config config;
    struct checkpoint_record record;
    ARRAY(struct checkpoint_file) files; /* Each cluster's state file comes before its segments. */
};

void manifest_describe_system(struct checkpoint_manifest *manifest, const struct config *config,
                              struct arena *arena);
/* The buffer must be empty. */
void checkpoint_manifest_encode(struct buffer *out, const struct checkpoint_manifest *manifest);
MUST_CHECK int checkpoint_manifest_decode(struct bytes bytes, struct arena *arena,
                                          struct checkpoint_manifest *out, struct error *err);

/* How a checkpoint's files are fetched, a chunk at a time. */
struct chunk_order {
    const char *name;
    uint32_t cluster;
    uint32_t copy; /* Which of the cluster's modules to read, from 0. */
    uint64_t offset;
};

struct file_chunk {
    uint64_t file_size;
    struct bytes bytes; /* Valid until the next is read. */
};
