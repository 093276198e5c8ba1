/* admin/archive.h: a folder that holds copies of one system's checkpoints.
 *
 *   000007.manifest  000008.manifest  files/00c0ffee00c0ffee.seg  files/....state
 *
 * Files never change, so checkpoints share them. A manifest appears only when all its files are
 * durable, and a file goes only when no manifest names it. Every call blocks. */
#pragma once

#include "admin/checkpoint/manifest.h"
#include "base/io.h"

struct archive {
    struct vfs *vfs;
    const char *folder;
};

struct archive_totals {
    uint32_t number; /* Of the checkpoint in the folder. */
    uint32_t file_count, files_done, files_fetched;
    uint64_t bytes, bytes_fetched;
};

struct archive_source {
    /* Gives the file's size, and some of its bytes from the offset on. A copy that the cluster does
     * not have gives SQLSTATE_INVALID_PARAMETER. */
    int (*read)(void *context, const struct chunk_order *order, struct file_chunk *out,
                struct error *err);
    void *context;
    /* Called after each chunk and each file; its failure ends the copy. May be NULL. */
    int (*progress)(void *context, const struct archive_totals *totals, struct error *err);
    void *progress_context;
};

/* Makes the folder if it is new. Refuses one that holds anything but checkpoints. */
MUST_CHECK int archive_prepare(const struct archive *archive, struct error *err);
/* Fetches the files that the folder lacks, or has damaged, and adds the manifest. Then it drops all
 * but the latest keep checkpoints. After any failure, the earlier checkpoints are still whole. */
MUST_CHECK int archive_add(const struct archive *archive,
                           const struct checkpoint_manifest *manifest, uint32_t keep,
                           const struct archive_source *source, struct arena *scratch,
                           struct archive_totals *out, struct error *err);

/* The numbers of the checkpoints, oldest first. Fails if there is none. */
MUST_CHECK int archive_list(const struct archive *archive, struct arena *arena, struct id_list *out,
                            struct error *err);
MUST_CHECK int archive_read(const struct archive *archive, uint32_t number, struct arena *arena,
                            struct checkpoint_manifest *out, struct error *err);
/* Reads every byte. Gives a line for each file that is missing or damaged. */
struct name_list archive_verify(const struct archive *archive,
                                const struct checkpoint_manifest *manifest, struct arena *arena);

/* Fills the empty disk of the module that coordinated the cluster. Once that module starts, the
 * cluster's others copy it. config is the new system's, and io reaches the module's disk. */
MUST_CHECK int archive_restore(const struct archive *archive,
                               const struct checkpoint_manifest *manifest,
                               const struct cluster_record *cluster, struct io *io,
                               const struct config *config, struct error *err);
