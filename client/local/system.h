/* client/local/system.h: a system whose modules all run on this host, out of one folder:
 *
 *     omega.conf  password  secret  c0m0/module.log  c0m0/disk0/  c0m1/...
 *
 * Nothing records which processes run: the kernel's lock on each disk says so. Every call blocks,
 * and one thread uses a system at a time. */
#pragma once

#include <sys/types.h>

#include "base/config.h"
#include "server/probe.h"

#define LOCAL_CONFIG_FILE "omega.conf"
#define LOCAL_HOST "127.0.0.1"
#define LOCAL_FIRST_PORT 5500
/* One for clients, one for peers, and one kept for a status page. */
#define LOCAL_PORTS_PER_MODULE 3
/* Systems start this far apart, which leaves each room to grow. */
#define LOCAL_PORT_BLOCK 100

struct local_design {
    uint32_t clusters, modules_per_cluster;
    uint16_t first_port;
    struct settings settings;
};

#define LOCAL_DEFAULT_DESIGN ((struct local_design){.clusters = 2, .modules_per_cluster = 3})

/* How to start a module. Drills change it. */
struct local_launch {
    const char *config_path;
    const char *assignment; /* NAME=VALUE, or NULL. */
    pid_t child;            /* What this process started and has not yet reaped, or 0. */
};

struct local_system {
    struct config config; /* Its arena holds the rest. */
    const char *folder;   /* Absolute. */
    int lock;             /* The descriptor of local_lock, or 0. */
    struct local_launch *launches;
    struct probe *probes; /* What local_probe last found. Both have an item per module. */
};

bool local_exists(const char *folder);
/* For a new system of this many clusters. */
uint32_t local_fragment_count(uint32_t clusters);
/* The first block of ports from this one on in which the design's ports are all free. */
MUST_CHECK int local_choose_ports(struct local_design *design, uint16_t from, struct error *err);
MUST_CHECK int local_check_ports(uint32_t first, uint32_t count, struct error *err);
/* Makes the folder, which must be new or empty, with a configuration and fresh secrets. */
MUST_CHECK int local_create(const char *folder, const struct local_design *design,
                            struct error *err);
/* Part of local_create. Gives the configuration a new id, and writes it to the path, which is in
 * the folder. The folder becomes a system when that file gets its usual name. */
MUST_CHECK int local_draft(const char *folder, struct config *config, const char *path,
                           struct error *err);
/* Appends the text of an omega.conf that names the folder's secrets. */
void local_format_config(const struct config *config, struct buffer *out);
void local_format_module(const struct module_config *module, struct buffer *out);
/* Writes a file durably, for its owner alone to read. */
MUST_CHECK int local_write_file(const char *path, struct bytes content, struct error *err);

MUST_CHECK int local_open(const char *folder, struct local_system *out, struct error *err);
/* Leaves the modules running. */
void local_close(struct local_system *system);

/* Fails if a module is on another host, as in a folder that `omega init` made. Such a system can
 * be asked and connected to, but not started, stopped or changed. */
MUST_CHECK int local_check_here(const struct local_system *system, struct error *err);
/* Asks every module how it is. One that is frozen counts as down. */
void local_probe(struct local_system *system);
/* The module's process, even if it is starting or frozen; or 0. */
pid_t local_pid(const struct local_system *system, uint32_t module);
uint32_t local_running_count(const struct local_system *system);
/* Probes, and lists coordinators first and modules that are down last. Holds the password. */
const char *local_url(struct local_system *system);
const char *local_module_url(struct local_system *system, uint32_t module);

/* Changing the system. local_lock keeps other changes out until local_close, and reads the file
 * anew. The next two change the configuration in memory alone. */
MUST_CHECK int local_lock(struct local_system *system, struct error *err);
/* Picks a name and free ports. The cluster may be config.cluster_count, which makes a new one. */
MUST_CHECK int local_add_module(struct local_system *system, uint32_t cluster, uint32_t *module,
                                struct error *err);
void local_set_standing(struct local_system *system, uint32_t module, enum standing standing);
/* Writes those changes into omega.conf, all or none, and waits until the modules that answer have
 * read it. The rest of the file stays as it is. */
MUST_CHECK int local_publish(struct local_system *system, struct error *err);

/* Starts the modules that are not running, and returns when all of them serve. One that is leaving
 * is started if its cluster needs it; one that was removed never is. */
MUST_CHECK int local_up(struct local_system *system, struct error *err);
/* The same for these modules alone, whatever the state of the others. */
MUST_CHECK int local_start(struct local_system *system, const struct id_list *modules,
                           struct error *err);
/* Sends the signal to the modules, or to all if the list is NULL, and waits for them to end.
 * Those that take too long are killed. */
MUST_CHECK int local_stop(struct local_system *system, const struct id_list *modules, int signal,
                          struct error *err);
