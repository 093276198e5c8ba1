/* base/config.h: a system's omega.conf: its modules and its settings.
 *
 * Modules are only ever appended, so the numbers of modules and clusters are never reused. A
 * running module's configuration grows in place: other threads may see the counts rise at any time,
 * but no item moves. What is kept for each module or cluster is therefore sized by
 * modules.capacity. */
#pragma once

#include "base/array.h"
#include "base/settings.h"

#define CONFIG_FORMAT 1
#define CONFIG_MAX_MODULES 1024
#define CONFIG_MAX_FRAGMENTS 4096

/* A module only moves down this list. */
enum standing {
    STANDING_SERVING, /* Its cluster's log has it as a member, or will once it has caught up. */
    STANDING_LEAVING, /* It may still be needed, until the log has dropped it. */
    STANDING_REMOVED,
};

extern const char *const standing_names[];

struct module_config {
    const char *name; /* Such as "c0m1". */
    uint32_t cluster;
    const char *host;
    uint16_t client_port, peer_port;
    uint16_t status_port;      /* 0 if it serves no status page. */
    ARRAY(const char *) disks; /* Absolute paths: the virtual disk. */
    _Atomic enum standing standing;
};

/* Paths of PEM files. Without them nothing is encrypted, and modules start only on loopback. */
struct tls_files {
    const char *authority, *certificate, *key;
};

struct config {
    struct arena arena;
    uint64_t system_id;
    uint32_t fragment_count;        /* A power of two. */
    _Atomic uint32_t cluster_count; /* Removed ones too. */
    uint32_t founding_modules;      /* The system was made with this many of the first modules. */
    /* An ARRAY that other threads read while it grows. A module's number is its position here. */
    struct {
        struct module_config *items;
        _Atomic uint32_t count;
        uint32_t capacity;
    } modules;
    struct settings settings;
    const char *secret;   /* Proves membership to other modules. */
    const char *password; /* The administrator's. */
    struct tls_files tls; /* All three, or all NULL. */
};

/* Reads and validates the file and the secrets that it names, and fills in defaults. */
MUST_CHECK int config_read(const char *path, struct config *out, struct error *err);
void config_release(struct config *config);
/* Takes the new modules and standings of a later version of the same system's file. Fails, and
 * changes nothing, if that contradicts this one. Settings stay as they are. */
MUST_CHECK int config_adopt(struct config *config, const struct config *later, struct error *err);
/* Appends a copy of the module. */
MUST_CHECK int config_add_module(struct config *config, const struct module_config *module,
                                 struct error *err);
/* Rises with every module that is added and every change of standing. */
uint32_t config_revision(const struct config *config);

/* The number of the module with this name, or -1. */
int config_find_module(const struct config *config, const char *name);
/* False for a module that was removed, or that is not listed yet. */
bool config_has_module(const struct config *config, uint32_t module);
/* False for a cluster whose modules were all removed. */
bool config_has_cluster(const struct config *config, uint32_t cluster);
/* How many of its modules are serving. */
uint32_t config_cluster_size(const struct config *config, uint32_t cluster);
/* Part of config_read, for callers that change settings after it. */
MUST_CHECK int config_check_quorums(const struct config *config, struct error *err);
