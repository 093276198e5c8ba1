/* server/probe.h: asking a module how it is. A probe is a start-up packet on the client port with
 * a code of its own, as pg_isready needs no password; the module answers from its own memory and
 * closes. It needs no quorum and no other module. */
#pragma once

#include "base/codec.h"

/* In the range that PostgreSQL keeps for requests that are not protocol versions. */
#define PROBE_REQUEST_CODE (1234u << 16 | 7000u)

enum module_state { MODULE_DOWN, MODULE_CATCHING_UP, MODULE_UP };

struct module_status {
    enum module_state state; /* Up once it has caught up and knows its cluster's coordinator. */
    bool is_coordinator;
    uint64_t system_id; /* Tells it from another system's module on the same port. */
    uint32_t module, cluster;
    uint32_t pid;
    uint32_t config_revision;
    uint64_t epoch, applied_index;
    uint64_t voters; /* As replica_voters gives them. */
    bool knows_time;
    int64_t clock_offset_us; /* The system's time, less its wall clock, if it knows that. */
    uint64_t fetched_bytes;  /* A rebuild makes progress long before it applies anything. */
};

/* "down", "catching_up" or "up". */
const char *module_state_name(enum module_state state);
/* "coordinator" or "follower". */
const char *module_role_name(const struct module_status *status);
void module_status_encode(struct buffer *out, const struct module_status *status);
/* False if it is malformed. */
MUST_CHECK bool module_status_decode(struct bytes bytes, struct module_status *out);

struct probe {
    const char *host;
    uint16_t port;
    struct module_status status; /* The answer. All zero, and so down, if none came in time. */
};

/* Asks all at once, and blocks until each has answered or refused, or the time is up. */
void probe_modules(struct probe *probes, uint32_t count, uint32_t timeout_ms);
