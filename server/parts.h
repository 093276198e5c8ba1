/* server/parts.h: the layers of a running module. They are made before its first connection and
 * outlive its last, and only atomic or locked fields change, so any thread may read them. */
#pragma once

#include "engine/write/keyed_program.h"
#include "server/allocator.h"
#include "server/protocol/scram.h"
#include "server/turns.h"
#include "sql/bind.h"
#include "sql/planner.h"

struct module_parts {
    const struct config *config;
    uint32_t number; /* This module's position in config->modules. */
    struct arena arena;
    struct module_memory memory;
    struct turn_queues queues;
    struct fragment_map map; /* The first: txn_map says where fragments are now. */
    struct io *io;
    struct disk *disk;
    struct net *net;
    struct rpc *rpc;
    struct files *files;
    struct replica *replica;
    struct store *store;
    struct txn_service *txn_service;
    struct admin *admin;
    struct pool *pool;
    struct engine *engine;
    struct sequence_leases *leases;
    atomic_uint load_count;
    struct keyed_limits keyed_limits;
    struct activity *activity;
    struct station *station; /* Of packets. */
    struct planner_context planner;
    struct system_objects system;
    struct scram_verifier verifier;
};

/* Recovers the module's disk and joins its cluster, on the thread that will run the loop. Even if
 * it fails, parts_close is due. */
MUST_CHECK int parts_open(struct module_parts *parts, const struct config *config, uint32_t number,
                          struct error *err);
/* Once the loop has stopped. */
void parts_close(struct module_parts *parts);

static inline const struct module_config *own_config(const struct module_parts *parts) {
    return &parts->config->modules.items[parts->number];
}

static inline const char *module_name(const struct module_parts *parts, uint32_t module) {
    return parts->config->modules.items[module].name;
}
