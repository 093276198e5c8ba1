/* The file has a [system] section, a [settings] section and a [module NAME] section per module.
 * Paths in it are relative to its folder. */
#include "base/config.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/ini_file.h"

#define MODULE_SECTION "module "
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
#define MAX_SECRET_LENGTH 256
#define NO_CLUSTER UINT32_MAX

const char *const standing_names[] = {"serving", "leaving", "removed"};

struct config_parser {
    struct config *config;
    const char *folder;
    bool has_format;
    struct error *err;
};

static const char *resolve_path(struct config_parser *parser, const char *path) {
    struct arena *arena = &parser->config->arena;
    return path[0] == '/' ? arena_string(arena, path)
                          : arena_format(arena, "%s/%s", parser->folder, path);
}

static int check_private(const char *path, struct error *err) {
    struct stat status;
    if (stat(path, &status) != 0 || (status.st_mode & (S_IRWXG | S_IRWXO)) == 0)
        return 0;
    error_set(err, SQLSTATE_CONFIG_ERROR, "other users have access to \"%s\"", path);
    error_hint(err, "Run chmod 600 on it.");
    return -1;
}

static int read_secret(struct config_parser *parser, const char *name, const char **out) {
    int rc = 0;
    struct error *err = parser->err;
    const char *path = resolve_path(parser, name);
    PROPAGATE(check_private(path, err));
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return FAIL_SYSTEM(err, errno, "could not read \"%s\"", path);

    char text[MAX_SECRET_LENGTH] = "";
    if (fgets(text, sizeof text, file) == NULL || strcspn(text, "\r\n") == 0)
        rc = FAIL(err, SQLSTATE_CONFIG_ERROR, "\"%s\" is empty", path);
    text[strcspn(text, "\r\n")] = '\0';
    *out = arena_string(&parser->config->arena, text);
    fclose(file);
    return rc;
}

static int set_system_key(struct config_parser *parser, const char *key, const char *value) {
    struct config *config = parser->config;
    struct error *err = parser->err;
    uint64_t number = 0;
    if (strcmp(key, "format") == 0) {
        PROPAGATE(settings_parse_count(key, value, 1, UINT32_MAX, &number, err));
        if (number != CONFIG_FORMAT)
            return FAIL(err, SQLSTATE_CONFIG_ERROR,
                        "the file has format %s, but this version of Omega reads format %d", value,
                        CONFIG_FORMAT);
        parser->has_format = true;
        return 0;
    }
    if (strcmp(key, "fragments") == 0) {
        PROPAGATE(settings_parse_count(key, value, 1, CONFIG_MAX_FRAGMENTS, &number, err));
        if ((number & (number - 1)) != 0)
            return FAIL(err, SQLSTATE_CONFIG_ERROR, "fragments must be a power of two, not %s",
                        value);
        config->fragment_count = (uint32_t)number;
        return 0;
    }
    if (strcmp(key, "founding_modules") == 0) {
        PROPAGATE(settings_parse_count(key, value, 1, CONFIG_MAX_MODULES, &number, err));
        config->founding_modules = (uint32_t)number;
        return 0;
    }
    if (strcmp(key, "id") == 0)
        return settings_parse_count(key, value, 1, UINT64_MAX, &config->system_id, err);
    if (strcmp(key, "secret_file") == 0)
        return read_secret(parser, value, &config->secret);
    if (strcmp(key, "password_file") == 0)
        return read_secret(parser, value, &config->password);
    const char **path = strcmp(key, "authority_file") == 0     ? &config->tls.authority
                        : strcmp(key, "certificate_file") == 0 ? &config->tls.certificate
                        : strcmp(key, "key_file") == 0         ? &config->tls.key
                                                               : NULL;
    if (path) {
        *path = resolve_path(parser, value);
        return path == &config->tls.key ? check_private(*path, err) : 0;
    }
    error_set(err, SQLSTATE_CONFIG_ERROR, "[system] has no key \"%s\"", key);
    error_hint(err, "Its keys are format, id, fragments, founding_modules, secret_file, "
                    "password_file, authority_file, certificate_file and key_file.");
    return -1;
}

static int parse_standing(const char *value, _Atomic enum standing *out, struct error *err) {
    for (enum standing standing = STANDING_SERVING; standing <= STANDING_REMOVED; standing++) {
        if (strcmp(value, standing_names[standing]) == 0) {
            *out = standing;
            return 0;
        }
    }
    return FAIL(err, SQLSTATE_CONFIG_ERROR,
                "standing must be serving, leaving or removed, not \"%s\"", value);
}

static int set_module_key(struct config_parser *parser, struct module_config *module,
                          const char *key, const char *value) {
    struct arena *arena = &parser->config->arena;
    struct error *err = parser->err;
    uint64_t number = 0;
    if (strcmp(key, "cluster") == 0) {
        PROPAGATE(settings_parse_count(key, value, 0, CONFIG_MAX_MODULES - 1, &number, err));
        module->cluster = (uint32_t)number;
    } else if (strcmp(key, "client_port") == 0) {
        PROPAGATE(settings_parse_count(key, value, 1, UINT16_MAX, &number, err));
        module->client_port = (uint16_t)number;
    } else if (strcmp(key, "peer_port") == 0) {
        PROPAGATE(settings_parse_count(key, value, 1, UINT16_MAX, &number, err));
        module->peer_port = (uint16_t)number;
    } else if (strcmp(key, "status_port") == 0) {
        PROPAGATE(settings_parse_count(key, value, 1, UINT16_MAX, &number, err));
        module->status_port = (uint16_t)number;
    } else if (strcmp(key, "host") == 0) {
        module->host = arena_string(arena, value);
    } else if (strcmp(key, "disk") == 0) {
        ARRAY_PUSH(arena, &module->disks, resolve_path(parser, value));
    } else if (strcmp(key, "standing") == 0) {
        return parse_standing(value, &module->standing, err);
    } else {
        error_set(err, SQLSTATE_CONFIG_ERROR, "a module has no key \"%s\"", key);
        error_hint(
            err,
            "Its keys are cluster, host, client_port, peer_port, status_port, disk and standing.");
        return -1;
    }
    return 0;
}

static int check_room(const struct config *config, uint32_t count, struct error *err) {
    if (count <= config->modules.capacity)
        return 0;
    return FAIL(err, SQLSTATE_CONFIG_ERROR, "a system has at most %u modules",
                config->modules.capacity);
}

static int set_key(void *context, const char *section, const char *key, const char *value,
                   struct error *err) {
    struct config_parser *parser = context;
    struct config *config = parser->config;
    if (strcmp(section, "system") == 0)
        return set_system_key(parser, key, value);
    if (strcmp(section, "settings") == 0)
        return settings_set(&config->settings, key, value, err);
    if (strncmp(section, MODULE_SECTION, strlen(MODULE_SECTION)) != 0)
        return FAIL(err, SQLSTATE_CONFIG_ERROR,
                    "\"%s\" must be under [system], [settings] or [module NAME]", key);

    const char *name = section + strlen(MODULE_SECTION);
    if (name[0] == '\0' || name[strspn(name, NAME_CHARACTERS)] != '\0')
        return FAIL(err, SQLSTATE_CONFIG_ERROR,
                    "a module's name must be letters, digits, _ and -, not \"%s\"", name);
    if (config_find_module(config, name) < 0) {
        PROPAGATE(check_room(config, config->modules.count + 1, err));
        ARRAY_PUSH(&config->arena, &config->modules,
                   {.name = arena_string(&config->arena, name), .cluster = NO_CLUSTER});
    }
    return set_module_key(parser, &config->modules.items[config_find_module(config, name)], key,
                          value);
}

static const char *missing_tls_key(const struct tls_files *tls) {
    if (!tls->authority && !tls->certificate && !tls->key)
        return NULL;
    return !tls->authority     ? "authority_file"
           : !tls->certificate ? "certificate_file"
           : !tls->key         ? "key_file"
                               : NULL;
}

static const char *missing_system_key(const struct config_parser *parser) {
    const struct config *config = parser->config;
    return !parser->has_format           ? "format"
           : config->system_id == 0      ? "id"
           : config->fragment_count == 0 ? "fragments"
           : config->secret == NULL      ? "secret_file"
           : config->password == NULL    ? "password_file"
                                         : missing_tls_key(&config->tls);
}

static const char *missing_module_key(const struct module_config *module) {
    return module->cluster == NO_CLUSTER ? "cluster"
           : module->host == NULL        ? "host"
           : module->client_port == 0    ? "client_port"
           : module->peer_port == 0      ? "peer_port"
                                         : NULL;
}

static bool uses_port(const struct module_config *module, uint16_t port) {
    return port != 0 && (module->client_port == port || module->peer_port == port ||
                         module->status_port == port);
}

/* Also finds the most modules that share one host. */
static int check_modules(const struct config *config, uint32_t *most_on_host, struct error *err) {
    ARRAY_FOR_EACH (module, &config->modules) {
        if (missing_module_key(module) != NULL)
            return FAIL(err, SQLSTATE_CONFIG_ERROR, "[module %s] lacks %s", module->name,
                        missing_module_key(module));
        uint32_t on_host = 1;
        for (const struct module_config *other = config->modules.items; other < module; other++) {
            if (strcmp(other->host, module->host) != 0 || other->standing == STANDING_REMOVED ||
                module->standing == STANDING_REMOVED)
                continue;
            on_host++;
            if (uses_port(other, module->client_port) || uses_port(other, module->peer_port) ||
                uses_port(other, module->status_port))
                return FAIL(err, SQLSTATE_CONFIG_ERROR, "modules %s and %s use the same port",
                            other->name, module->name);
        }
        *most_on_host = MAX(*most_on_host, on_host);
    }
    return 0;
}

uint32_t config_cluster_size(const struct config *config, uint32_t cluster) {
    uint32_t size = 0;
    ARRAY_FOR_EACH (module, &config->modules)
        size += module->cluster == cluster && module->standing == STANDING_SERVING;
    return size;
}

bool config_has_module(const struct config *config, uint32_t module) {
    return module < config->modules.count &&
           config->modules.items[module].standing != STANDING_REMOVED;
}

bool config_has_cluster(const struct config *config, uint32_t cluster) {
    ARRAY_FOR_EACH (module, &config->modules)
        if (module->cluster == cluster && module->standing != STANDING_REMOVED)
            return true;
    return false;
}

int config_check_quorums(const struct config *config, struct error *err) {
    for (uint32_t cluster = 0; cluster < config->cluster_count; cluster++) {
        uint32_t size = config_cluster_size(config, cluster);
        if (size > 0)
            PROPAGATE(settings_check_quorums(&config->settings, size, err));
    }
    return 0;
}

static bool was_ever_listed(const struct config *config, uint32_t cluster) {
    ARRAY_FOR_EACH (module, &config->modules)
        if (module->cluster == cluster)
            return true;
    return false;
}

static int check_clusters(struct config *config, struct error *err) {
    ARRAY_FOR_EACH (module, &config->modules)
        config->cluster_count = MAX(config->cluster_count, module->cluster + 1);
    uint32_t present = 0;
    for (uint32_t cluster = 0; cluster < config->cluster_count; cluster++) {
        if (!was_ever_listed(config, cluster))
            return FAIL(err, SQLSTATE_CONFIG_ERROR, "cluster %u has no module", cluster);
        present += config_has_cluster(config, cluster);
    }
    if (config->fragment_count < present)
        return FAIL(err, SQLSTATE_CONFIG_ERROR, "%u fragments are too few for %u clusters",
                    config->fragment_count, present);
    return config_check_quorums(config, err);
}

static int finish_config(struct config_parser *parser) {
    struct config *config = parser->config;
    struct error *err = parser->err;
    if (missing_system_key(parser) != NULL)
        return FAIL(err, SQLSTATE_CONFIG_ERROR, "[system] lacks %s", missing_system_key(parser));
    if (config->modules.count == 0)
        return FAIL(err, SQLSTATE_CONFIG_ERROR, "there is no [module NAME] section");
    if (config->founding_modules > config->modules.count)
        return FAIL(err, SQLSTATE_CONFIG_ERROR, "founding_modules is %u, but only %u are listed",
                    config->founding_modules, config->modules.count);
    if (config->founding_modules == 0)
        config->founding_modules = config->modules.count;
    uint32_t most_on_host = 1;
    PROPAGATE(check_modules(config, &most_on_host, err));
    PROPAGATE(check_clusters(config, err));

    settings_fill_defaults(&config->settings, most_on_host);
    ARRAY_FOR_EACH (module, &config->modules) {
        uint32_t unlisted = module->disks.count == 0 ? config->settings.disks : 0;
        for (uint32_t disk = 0; disk < unlisted; disk++)
            ARRAY_PUSH(
                &config->arena, &module->disks,
                arena_format(&config->arena, "%s/%s/disk%u", parser->folder, module->name, disk));
    }
    return 0;
}

int config_read(const char *path, struct config *out, struct error *err) {
    *out = (struct config){0};
    char absolute[PATH_MAX];
    if (realpath(path, absolute) == NULL)
        return FAIL_SYSTEM(err, errno, "could not read \"%s\"", path);
    out->modules.capacity = CONFIG_MAX_MODULES;
    out->modules.items = ARENA_ARRAY(&out->arena, struct module_config, CONFIG_MAX_MODULES);
    struct config_parser parser = {.config = out, .folder = dirname(absolute), .err = err};
    int rc = ini_file_read(path, set_key, &parser, err);
    if (rc == 0 && finish_config(&parser) != 0)
        rc = error_prefix(err, "%s", path);
    if (rc != 0)
        config_release(out);
    return rc;
}

void config_release(struct config *config) {
    arena_release(&config->arena);
    *config = (struct config){0};
}

int config_add_module(struct config *config, const struct module_config *module,
                      struct error *err) {
    PROPAGATE(check_room(config, config->modules.count + 1, err));
    struct arena *arena = &config->arena;
    struct module_config *copy = &config->modules.items[config->modules.count];
    *copy = *module;
    copy->name = arena_string(arena, module->name);
    copy->host = arena_string(arena, module->host);
    memset(&copy->disks, 0, sizeof copy->disks);
    ARRAY_FOR_EACH (disk, &module->disks)
        ARRAY_PUSH(arena, &copy->disks, arena_string(arena, *disk));
    /* Other threads must not see a count before what it counts. */
    config->modules.count++;
    config->cluster_count = MAX(config->cluster_count, module->cluster + 1);
    return 0;
}

static int check_succession(const struct config *config, const struct config *later,
                            struct error *err) {
    if (later->system_id != config->system_id || later->fragment_count != config->fragment_count)
        return FAIL(err, SQLSTATE_CONFIG_ERROR, "it describes another system");
    for (uint32_t i = 0; i < config->modules.count; i++) {
        const struct module_config *old = &config->modules.items[i];
        const struct module_config *new = &later->modules.items[i];
        if (i >= later->modules.count || strcmp(new->name, old->name) != 0 ||
            new->cluster != old->cluster)
            return FAIL(err, SQLSTATE_CONFIG_ERROR, "it has dropped or moved module %s", old->name);
        if (new->standing < old->standing)
            return FAIL(err, SQLSTATE_CONFIG_ERROR, "module %s cannot go from %s back to %s",
                        old->name, standing_names[old->standing], standing_names[new->standing]);
    }
    if (later->founding_modules != config->founding_modules)
        return FAIL(err, SQLSTATE_CONFIG_ERROR, "founding_modules must stay %u",
                    config->founding_modules);
    return check_room(config, later->modules.count, err);
}

int config_adopt(struct config *config, const struct config *later, struct error *err) {
    PROPAGATE(check_succession(config, later, err));
    while (config->modules.count < later->modules.count)
        PROPAGATE(config_add_module(config, &later->modules.items[config->modules.count], err));
    for (uint32_t i = 0; i < config->modules.count; i++)
        config->modules.items[i].standing = later->modules.items[i].standing;
    return 0;
}

uint32_t config_revision(const struct config *config) {
    uint32_t revision = 0;
    ARRAY_FOR_EACH (module, &config->modules)
        revision += 1 + module->standing;
    return revision;
}

int config_find_module(const struct config *config, const char *name) {
    for (uint32_t i = 0; i < config->modules.count; i++)
        if (strcmp(config->modules.items[i].name, name) == 0)
            return (int)i;
    return -1;
}
