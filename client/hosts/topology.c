/* A topology file has a [topology] section, with a "cluster" line of hosts for each cluster, and
 * the [settings] section of omega.conf. */
#include "client/hosts/hosts.h"

#include <ctype.h>
#include <limits.h>

#include "base/ini_file.h"
#include "client/local/system.h"
#include "coord/election.h"

#define DEFAULT_DATA_FOLDER "/var/lib/omega"
#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:"
#define MAX_HOST_BYTES 253
#define HOST_SEPARATORS " \t,"

struct topology {
    struct config *config;
    uint64_t first_port;
    ARRAY(const char *) data_folders;
};

int topology_check_host(const char *host, struct error *err) {
    const char *colon = strchr(host, ':');
    if (colon != NULL && colon == strrchr(host, ':')) {
        error_set(err, SQLSTATE_CONFIG_ERROR, "host \"%s\" has a port", host);
        error_hint(err, "Ports come from the line \"port = N\".");
        return -1;
    }
    if ((!isalnum((uint8_t)host[0]) && host[0] != ':') || strlen(host) > MAX_HOST_BYTES ||
        host[strspn(host, HOST_CHARACTERS)] != '\0')
        return FAIL(err, SQLSTATE_CONFIG_ERROR, "\"%s\" is neither a host's name nor an address",
                    host);
    return 0;
}

static int add_cluster(struct config *config, const char *hosts, struct error *err) {
    char *rest = NULL, *text = arena_string(&config->arena, hosts);
    uint32_t size = 0;
    for (const char *host = strtok_r(text, HOST_SEPARATORS, &rest); host != NULL && host[0] != '#';
         host = strtok_r(NULL, HOST_SEPARATORS, &rest)) {
        PROPAGATE(topology_check_host(host, err));
        if (size == ELECTION_MAX_MEMBERS || config->modules.count == CONFIG_MAX_MODULES)
            return FAIL(err, SQLSTATE_CONFIG_ERROR,
                        "a cluster has at most %d modules, and a system at most %d",
                        ELECTION_MAX_MEMBERS, CONFIG_MAX_MODULES);
        ARRAY_PUSH(&config->arena, &config->modules,
                   {.name = arena_format(&config->arena, "c%um%u", config->cluster_count, size++),
                    .cluster = config->cluster_count,
                    .host = host});
    }
    config->cluster_count++;
    return size > 0 ? 0 : FAIL(err, SQLSTATE_CONFIG_ERROR, "a cluster needs at least one host");
}

static int set_key(void *context, const char *section, const char *key, const char *value,
                   struct error *err) {
    struct topology *topology = context;
    struct config *config = topology->config;
    if (strcmp(section, "settings") == 0)
        return settings_set(&config->settings, key, value, err);
    if (strcmp(section, "topology") != 0)
        return FAIL(err, SQLSTATE_CONFIG_ERROR, "\"%s\" must be under [topology] or [settings]",
                    key);
    if (strcmp(key, "cluster") == 0)
        return add_cluster(config, value, err);
    if (strcmp(key, "port") == 0)
        return settings_parse_count(key, value, 1, UINT16_MAX, &topology->first_port, err);
    if (strcmp(key, "data") != 0) {
        error_set(err, SQLSTATE_CONFIG_ERROR, "[topology] has no key \"%s\"", key);
        error_hint(err, "Its keys are cluster, port and data.");
        return -1;
    }
    if (value[0] != '/')
        return FAIL(err, SQLSTATE_CONFIG_ERROR, "data must be an absolute path, not \"%s\"", value);
    ARRAY_PUSH(&config->arena, &topology->data_folders, arena_string(&config->arena, value));
    return 0;
}

static int place_module(const struct topology *topology, struct module_config *module,
                        struct error *err) {
    struct config *config = topology->config;
    uint64_t port = topology->first_port;
    for (const struct module_config *other = config->modules.items; other < module; other++)
        port += strcmp(other->host, module->host) == 0 ? LOCAL_PORTS_PER_MODULE : 0;
    if (port + LOCAL_PORTS_PER_MODULE - 1 > UINT16_MAX)
        return FAIL(err, SQLSTATE_CONFIG_ERROR, "the ports of module %s would pass %d",
                    module->name, UINT16_MAX);
    module->client_port = (uint16_t)port;
    module->peer_port = (uint16_t)(port + 1);
    module->status_port = (uint16_t)(port + 2);
    uint32_t folder_count = topology->data_folders.count;
    for (uint32_t disk = 0; disk < MAX(folder_count, config->settings.disks); disk++)
        ARRAY_PUSH(&config->arena, &module->disks,
                   arena_format(&config->arena, "%s/%s/disk%u",
                                topology->data_folders.items[disk % folder_count], module->name,
                                disk));
    return 0;
}

static int place_modules(struct topology *topology, struct error *err) {
    struct config *config = topology->config;
    if (config->modules.count == 0) {
        error_set(err, SQLSTATE_CONFIG_ERROR, "there is no cluster");
        error_hint(err, "Under [topology], write a line such as \"cluster = db1 db2 db3\".");
        return -1;
    }
    if (topology->data_folders.count == 0)
        ARRAY_PUSH(&config->arena, &topology->data_folders, DEFAULT_DATA_FOLDER);
    ARRAY_FOR_EACH (module, &config->modules)
        PROPAGATE(place_module(topology, module, err));
    config->founding_modules = config->modules.count;
    config->fragment_count = local_fragment_count(config->cluster_count);
    return config_check_quorums(config, err);
}

int topology_read(const char *path, struct config *out, struct error *err) {
    *out = (struct config){0};
    struct topology topology = {.config = out, .first_port = LOCAL_FIRST_PORT};
    PROPAGATE(ini_file_read(path, set_key, &topology, err));
    return place_modules(&topology, err) == 0 ? 0 : error_prefix(err, "%s", path);
}
