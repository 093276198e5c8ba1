#include "client/hosts/hosts.h"

#include "base/vfs.h"
#include "client/hosts/certificates.h"
#include "client/local/system.h"

static const char *const shared_files[] = {LOCAL_CONFIG_FILE, "secret", "password"};

static int copy_shared_files(const char *site, const char *folder, struct arena *arena,
                             struct error *err) {
    for (size_t i = 0; i < ARRAY_COUNT(shared_files); i++) {
        struct bytes content;
        PROPAGATE(vfs_read_all(vfs_system(), arena_format(arena, "%s/%s", site, shared_files[i]),
                               arena, &content, err));
        PROPAGATE(
            local_write_file(arena_format(arena, "%s/%s", folder, shared_files[i]), content, err));
    }
    return 0;
}

int site_write_host(const char *site, const char *host, struct error *err) {
    int rc = 0;
    struct arena arena = {0};
    const char *folder = arena_format(&arena, "%s/" SITE_HOSTS_FOLDER "/%s", site, host);
    TRY(vfs_make_directory(vfs_system(), folder, err));
    TRY(copy_shared_files(site, folder, &arena, err));
    TRY(certificate_issue(site, host, folder, err));
out:
    arena_release(&arena);
    return rc;
}

/* Unlike those of a local system, these modules say where their disks are. */
static void format_config(const struct config *config, struct buffer *out) {
    struct config head = *config;
    head.modules.count = 0;
    local_format_config(&head, out);
    ARRAY_FOR_EACH (module, &config->modules) {
        local_format_module(module, out);
        ARRAY_FOR_EACH (disk, &module->disks)
            buffer_format(out, "disk = %s\n", *disk);
    }
}

int site_create(const char *site, struct config *config, struct error *err) {
    if (local_exists(site)) {
        error_set(err, SQLSTATE_CONFIG_ERROR, "\"%s\" holds a system already", site);
        error_hint(err, "Name a new folder. To add a host to that system, use omega init-host.");
        return -1;
    }
    int rc = 0;
    struct buffer text = {0};
    const char *path = arena_format(&config->arena, "%s/" LOCAL_CONFIG_FILE, site);
    config->tls = HOST_TLS_FILES;
    TRY(local_draft(site, config, path, err));
    format_config(config, &text);
    TRY(local_write_file(path, buffer_view(&text), err));
    ARRAY_FOR_EACH (module, &config->modules)
        TRY(site_write_host(site, module->host, err));
out:
    buffer_release(&text);
    return rc;
}
