/* base/config.h: a system's omega.conf: its modules and its settings. */
#pragma once

#include "base/array.h"

enum io_method { IO_METHOD_URING, IO_METHOD_POLL };
enum election_method {
    ELECTION_BULLY,
    ELECTION_RING,
    ELECTION_CHANG_ROBERTS,
    ELECTION_HIRSCHBERG_SINCLAIR,
};

struct module_config {
    const char *name; /* Such as "c0m1". */
    uint32_t cluster;
    const char *host;
    uint16_t client_port, peer_port;
    ARRAY(const char *) disks; /* Absolute paths: the virtual disk. */
};

struct settings {
    uint32_t threads;                   /* Compute threads per module. */
    uint32_t write_quorum, read_quorum; /* 0 means a majority. */
    uint32_t disks;
    uint64_t memory_limit; /* Bytes per module. */
    enum io_method io_method;
    enum election_method election;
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
