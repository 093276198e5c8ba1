/* What is done to a module's disk from outside, while its log is not in use. */
#include <stdio.h>

#include "cluster/replica/internal.h"
#include "storage/state/manifest.h"

/* The lost modules may have reached later epochs, which other clusters still remember. */
#define SKIPPED_EPOCHS 100

void locate_log(const struct config *config, uint32_t module, const char *suffix,
                char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "%s/log%s", config->modules.items[module].disks.items[0], suffix);
}

struct replica_remains replica_inspect(struct io *io, const struct config *config, uint32_t module,
                                       uint64_t state_index) {
    struct replica_remains remains = {0};
    struct log_store log = {0};
    struct error unreadable; /* What cannot be read is as good as lost. */
    uint64_t ballot[DURABLE_RECORD_VALUES] = {0};
    char folder[PATH_MAX], path[PATH_MAX];
    locate_log(config, module, "", folder);
    locate_log(config, module, BALLOT_FILE, path);
    bool is_damaged = true;
    if (log_store_open(&log, io, folder, &is_damaged, &unreadable) == 0 &&
        durable_record_peek(io, path, ballot, &unreadable) == 0 && state_index >= log.base_index) {
        bool is_state_ahead = state_index > log.last_index;
        remains.index = MAX(state_index, log.last_index);
        remains.epoch =
            is_state_ahead ? ballot[BALLOT_EPOCH] : log_store_epoch(&log, log.last_index);
        remains.is_sound = !is_damaged && log.has_files && ballot[BALLOT_IS_ADMITTED];
    }
    log_store_close(&log);
    return remains;
}

int replica_force_recovery(struct io *io, const struct config *config, uint32_t module,
                           struct error *err) {
    int rc = 0;
    char path[PATH_MAX];
    struct durable_record ballot = {0};
    locate_log(config, module, "", path);
    TRY(vfs_make_directory(io_vfs(io), path, err));
    TRY(vfs_sync_parent(io_vfs(io), path, err));
    locate_log(config, module, BALLOT_FILE, path);
    TRY(durable_record_open(&ballot, io, path, err));
    ballot.values[BALLOT_IS_FORCED] = true;
    ballot.values[BALLOT_EPOCH] += SKIPPED_EPOCHS;
    ballot.values[BALLOT_VOTE] = 0;
    TRY(durable_record_save_now(&ballot, err));
out:
    durable_record_close(&ballot);
    return rc;
}

/* The ballot sorts last and goes first, so that a log which is partly erased is never trusted. */
int replica_erase(struct vfs *vfs, const struct config *config, uint32_t module,
                  struct error *err) {
    int rc = 0;
    struct arena arena = {0};
    struct name_list names;
    char folder[PATH_MAX];
    locate_log(config, module, "", folder);
    TRY(vfs_make_directory(vfs, folder, err));
    TRY(vfs_list(vfs, folder, &arena, &names, err));
    while (names.count > 0) {
        TRY(vfs_remove(vfs, arena_format(&arena, "%s/%s", folder, names.items[--names.count]),
                       err));
        TRY(vfs_sync_directory(vfs, folder, err));
    }
    TRY(manifest_erase(vfs, config->modules.items[module].disks.items[0], err));
out:
    arena_release(&arena);
    return rc;
}
