/* base/config.h: a system's omega.conf: its modules and its settings. */
#pragma once

#include "base/array.h"
#include "base/settings.h"

#define CONFIG_FORMAT 1
#define CONFIG_MAX_MODULES 256
#define CONFIG_MAX_FRAGMENTS 4096

struct module_config {
    const char *name; /* Such as "c0m1". */
    uint32_t cluster;
    const char *host;
    uint16_t client_port, peer_port;
    ARRAY(const char *) disks; /* Absolute paths: the virtual disk. */
};

struct config {
    struct arena arena;
    uint64_t system_id;
    uint32_t fragment_count; /* A power of two. */
    uint32_t cluster_count;
    ARRAY(struct module_config) modules; /* A module's number is its position here. */
    struct settings settings;
    const char *secret;   /* Proves membership to other modules. */
    const char *password; /* The administrator's. */
};

/* Reads and validates the file and the secrets that it names, and fills in defaults. */
MUST_CHECK int config_read(const char *path, struct config *out, struct error *err);
void config_release(struct config *config);

/* The number of the module with this name, or -1. */
int config_find_module(const struct config *config, const char *name);
uint32_t config_cluster_size(const struct config *config, uint32_t cluster);
/* Part of config_read, for callers that change settings after it. */
MUST_CHECK int config_check_quorums(const struct config *config, struct error *err);
