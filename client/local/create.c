#include "client/local/system.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/vfs.h"

#define SECRET_FILE "secret"
#define PASSWORD_FILE "password"
#define UNFINISHED_CONFIG_FILE LOCAL_CONFIG_FILE ".new"
#define SECRET_BYTES 32
#define PASSWORD_BYTES 16
#define LEAST_FRAGMENTS 32
#define LEAST_FRAGMENTS_PER_CLUSTER 8

bool local_exists(const char *folder) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" LOCAL_CONFIG_FILE, folder);
    return access(path, F_OK) == 0;
}

static uint32_t port_count(const struct local_design *design) {
    return design->clusters * design->modules_per_cluster * LOCAL_PORTS_PER_MODULE;
}

static int check_port(uint16_t port, struct error *err) {
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = inet_addr(LOCAL_HOST)};
    int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        return FAIL_SYSTEM(err, errno, "could not make a socket");
    int rc = 0;
    if (setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(descriptor, (struct sockaddr *)&address, sizeof address) != 0) {
        rc = FAIL_SYSTEM(err, errno, "could not use port %u", port);
        error_hint(err, "Choose other ports with --port.");
    }
    close(descriptor);
    return rc;
}

int local_check_ports(uint32_t first, uint32_t count, struct error *err) {
    if (first + count - 1 > UINT16_MAX)
        return FAIL(err, SQLSTATE_CONFIG_ERROR,
                    "the system needs %u ports, so it cannot start at %u", count, first);
    for (uint32_t port = first; port < first + count; port++)
        PROPAGATE(check_port((uint16_t)port, err));
    return 0;
}

int local_choose_ports(struct local_design *design, uint16_t from, struct error *err) {
    for (uint32_t first = from; first <= UINT16_MAX; first += LOCAL_PORT_BLOCK) {
        design->first_port = (uint16_t)first;
        if (local_check_ports(first, port_count(design), err) == 0)
            return 0;
    }
    return FAIL(err, SQLSTATE_OBJECT_IN_USE, "found no free ports from %u on", from);
}

int local_write_file(const char *path, struct bytes content, struct error *err) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor < 0)
        return FAIL_SYSTEM(err, errno, "could not create \"%s\"", path);
    int rc = 0;
    errno = ENOSPC; /* What a short write means. */
    if (write(descriptor, content.data, content.size) != (ssize_t)content.size ||
        fsync(descriptor) != 0)
        rc = FAIL_SYSTEM(err, errno, "could not write \"%s\"", path);
    close(descriptor);
    return rc;
}

static int fill_randomly(void *data, size_t size, struct error *err) {
    return getentropy(data, size) == 0 ? 0 : FAIL_SYSTEM(err, errno, "could not get random bytes");
}

static int write_secret(const char *path, size_t size, struct error *err) {
    uint8_t bytes[SECRET_BYTES];
    PROPAGATE(fill_randomly(bytes, size, err));
    struct buffer text = {0};
    for (size_t i = 0; i < size; i++)
        buffer_format(&text, "%02x", bytes[i]);
    buffer_text(&text, "\n");
    int rc = local_write_file(path, buffer_view(&text), err);
    buffer_release(&text);
    return rc;
}

void local_format_module(const struct module_config *module, struct buffer *out) {
    buffer_format(out, "\n[module %s]\n", module->name);
    if (module->standing != STANDING_SERVING)
        buffer_format(out, "standing = %s\n", standing_names[module->standing]);
    buffer_format(out, "cluster = %u\nhost = %s\nclient_port = %u\npeer_port = %u\n",
                  module->cluster, module->host, module->client_port, module->peer_port);
    if (module->status_port != 0)
        buffer_format(out, "status_port = %u\n", module->status_port);
}

void local_format_config(const struct config *config, struct buffer *out) {
    buffer_format(out,
                  "# Modules read this file as they start. Paths are relative to its folder.\n\n"
                  "[system]\nformat = %d\nid = %" PRIu64 "\n"
                  "# Stored data depends on these two numbers: never change them.\n"
                  "fragments = %u\nfounding_modules = %u\n"
                  "secret_file = " SECRET_FILE "\npassword_file = " PASSWORD_FILE "\n",
                  CONFIG_FORMAT, config->system_id, config->fragment_count,
                  config->founding_modules);
    if (config->tls.key)
        buffer_format(out, "authority_file = %s\ncertificate_file = %s\nkey_file = %s\n",
                      config->tls.authority, config->tls.certificate, config->tls.key);
    buffer_text(out, "\n[settings]\n");
    settings_describe(&config->settings, out);
    buffer_text(out, "\n# To place a module's virtual disk, give it a \"disk = PATH\" line for "
                     "each directory.\n");
    ARRAY_FOR_EACH (module, &config->modules)
        local_format_module(module, out);
}

uint32_t local_fragment_count(uint32_t clusters) {
    uint32_t count = LEAST_FRAGMENTS;
    while (count < LEAST_FRAGMENTS_PER_CLUSTER * clusters)
        count *= 2;
    return count;
}

static void lay_out(const struct local_design *design, struct config *config) {
    config->settings = design->settings;
    config->fragment_count = local_fragment_count(design->clusters);
    config->founding_modules = design->clusters * design->modules_per_cluster;
    uint32_t port = design->first_port;
    for (uint32_t cluster = 0; cluster < design->clusters; cluster++) {
        for (uint32_t member = 0; member < design->modules_per_cluster; member++) {
            ARRAY_PUSH(&config->arena, &config->modules,
                       {.name = arena_format(&config->arena, "c%um%u", cluster, member),
                        .cluster = cluster,
                        .host = LOCAL_HOST,
                        .client_port = (uint16_t)port,
                        .peer_port = (uint16_t)(port + 1),
                        .status_port = (uint16_t)(port + 2)});
            port += LOCAL_PORTS_PER_MODULE;
        }
    }
}

/* What an interrupted local_create leaves does not count. */
static int make_empty_folder(const char *folder, struct arena *arena, struct error *err) {
    struct name_list names = {0};
    PROPAGATE(vfs_make_directory(vfs_system(), folder, err));
    PROPAGATE(vfs_list(vfs_system(), folder, arena, &names, err));
    bool interrupted = false;
    ARRAY_FOR_EACH (name, &names)
        interrupted |= strcmp(*name, UNFINISHED_CONFIG_FILE) == 0;
    if (names.count > 0 && !interrupted) {
        error_set(err, SQLSTATE_CONFIG_ERROR, "\"%s\" holds other files and no " LOCAL_CONFIG_FILE,
                  folder);
        error_hint(err, "Name a new or empty folder.");
        return -1;
    }
    if (chmod(folder, S_IRWXU) != 0)
        return FAIL_SYSTEM(err, errno, "could not make \"%s\" private", folder);
    return 0;
}

int local_draft(const char *folder, struct config *config, const char *path, struct error *err) {
    int rc = 0;
    struct buffer text = {0};
    struct arena *arena = &config->arena;
    TRY(fill_randomly(&config->system_id, sizeof config->system_id, err));
    local_format_config(config, &text);

    TRY(make_empty_folder(folder, arena, err));
    TRY(local_write_file(path, buffer_view(&text), err));
    TRY(write_secret(arena_format(arena, "%s/" SECRET_FILE, folder), SECRET_BYTES, err));
    TRY(write_secret(arena_format(arena, "%s/" PASSWORD_FILE, folder), PASSWORD_BYTES, err));
out:
    buffer_release(&text);
    return rc;
}

int local_create(const char *folder, const struct local_design *design, struct error *err) {
    if (design->clusters * design->modules_per_cluster > CONFIG_MAX_MODULES)
        return FAIL(err, SQLSTATE_CONFIG_ERROR, "a system has at most %d modules",
                    CONFIG_MAX_MODULES);
    PROPAGATE(settings_check_quorums(&design->settings, design->modules_per_cluster, err));
    PROPAGATE(local_check_ports(design->first_port, port_count(design), err));

    int rc = 0;
    struct config config = {0};
    struct arena *arena = &config.arena;
    const char *unfinished = arena_format(arena, "%s/" UNFINISHED_CONFIG_FILE, folder);
    lay_out(design, &config);
    TRY(local_draft(folder, &config, unfinished, err));
    TRY(vfs_rename(vfs_system(), unfinished, arena_format(arena, "%s/" LOCAL_CONFIG_FILE, folder),
                   err));
    TRY(vfs_sync_directory(vfs_system(), folder, err));
out:
    config_release(&config);
    return rc;
}
