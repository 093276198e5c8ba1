#include "base/loop.h"
#include "client/checkpoint/checkpoint.h"
#include "client/local/system.h"

/* Until it has its usual name, nothing takes the folder for a system, or for an empty folder. */
#define DRAFT_FILE LOCAL_CONFIG_FILE ".restoring"

static int lay_out(const struct checkpoint_manifest *manifest,
                   const struct restore_options *options, struct config *config,
                   struct error *err) {
    struct local_design design = {.clusters = 1,
                                  .modules_per_cluster = manifest->config.modules.count,
                                  .first_port = options->first_port};
    if (design.first_port == 0)
        PROPAGATE(local_choose_ports(&design, LOCAL_FIRST_PORT, err));
    PROPAGATE(local_check_ports(design.first_port,
                                design.modules_per_cluster * LOCAL_PORTS_PER_MODULE, err));
    *config = manifest->config;
    config->settings = options->settings;
    config->modules.items = arena_copy(&config->arena, config->modules.items,
                                       config->modules.count * sizeof *config->modules.items);
    uint32_t port = design.first_port;
    ARRAY_FOR_EACH (module, &config->modules) {
        module->host = LOCAL_HOST;
        module->client_port = (uint16_t)port;
        module->peer_port = (uint16_t)(port + 1);
        module->status_port = (uint16_t)(port + 2);
        port += LOCAL_PORTS_PER_MODULE;
        /* The cluster may still count on one that was about to leave. */
        if (module->standing == STANDING_LEAVING)
            module->standing = STANDING_SERVING;
    }
    return config_check_quorums(config, err);
}

static int fill_disks(const struct archive *archive, const struct checkpoint_manifest *manifest,
                      const char *config_path, struct error *err) {
    int rc = 0;
    struct config config = {0};
    struct io *io = NULL;
    TRY(config_read(config_path, &config, err));
    TRY(loop_create(IO_METHOD_POLL, &io, err));
    ARRAY_FOR_EACH (cluster, &manifest->record.clusters)
        TRY(archive_restore(archive, manifest, cluster, io, &config, err));
out:
    loop_destroy(io);
    config_release(&config);
    return rc;
}

int checkpoint_restore(const struct archive *archive, const struct checkpoint_manifest *manifest,
                       const struct restore_options *options, struct error *err) {
    if (local_exists(options->folder)) {
        error_set(err, SQLSTATE_CONFIG_ERROR, "\"%s\" holds a system already", options->folder);
        error_hint(err, "A restore never overwrites one. Name a new or empty folder.");
        return -1;
    }
    int rc = 0;
    struct config config = {0};
    struct arena arena = {0};
    const char *draft = arena_format(&arena, "%s/" DRAFT_FILE, options->folder);
    TRY(lay_out(manifest, options, &config, err));
    TRY(local_draft(options->folder, &config, draft, err));
    if ((rc = fill_disks(archive, manifest, draft, err)) != 0) {
        error_hint(err, "Remove \"%s\" before you try again.", options->folder);
        goto out;
    }
    TRY(vfs_rename(vfs_system(), draft,
                   arena_format(&arena, "%s/" LOCAL_CONFIG_FILE, options->folder), err));
    TRY(vfs_sync_directory(vfs_system(), options->folder, err));
out:
    arena_release(&arena);
    config_release(&config);
    return rc;
}
