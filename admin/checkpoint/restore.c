/* Making a cluster's first disk from a checkpoint.
 *
 * The state holds the cluster's prepared transactions and its decisions, so nothing is settled
 * here: the restored cluster starts a new epoch, and its coordinator finishes two-phase commit as
 * after any failover. The cut guarantees that each decision in it has all its prepares there too.
 */
#include "admin/checkpoint/archive_internal.h"
#include "cluster/replica.h"
#include "storage/store.h"

static int restore_file(const struct archive *archive, const struct checkpoint_file *entry,
                        struct vfs *vfs, const struct disk *disk, struct error *err) {
    int rc = 0;
    char path[PATH_MAX];
    struct file *file = NULL;
    disk_locate(disk, entry->name, path);
    TRY(vfs_open(vfs, path, FILE_CREATE, &file, err));
    TRY(archive_check(archive, entry, file, err));
    TRY(file_sync(file, err));
    TRY(vfs_sync_parent(vfs, path, err));
out:
    file_close(file);
    return rc;
}

int archive_restore(const struct archive *archive, const struct checkpoint_manifest *manifest,
                    const struct cluster_record *cluster, struct io *io,
                    const struct config *config, struct error *err) {
    int rc = 0;
    const struct module_config *module = &config->modules.items[cluster->coordinator];
    const char *state_file = NULL;
    struct disk *disk = NULL;
    TRY(disk_open(io_vfs(io), module->disks.items, module->disks.count, &disk, err));
    ARRAY_FOR_EACH (file, &manifest->files) {
        if (file->cluster != cluster->cluster)
            continue;
        state_file = state_file ? state_file : file->name;
        TRY(restore_file(archive, file, io_vfs(io), disk, err));
    }
    if (!state_file)
        TRY(FAIL(err, SQLSTATE_DATA_CORRUPTED, "the checkpoint has no files of cluster %u",
                 cluster->cluster));
    TRY(store_adopt(io, disk, state_file, err));
    TRY(replica_force_recovery(io, config, cluster->coordinator, err));
out:
    disk_close(disk);
    return rc;
}
