/* packet/sandbox.h: one call of one packet, in a Lua state of its own. On the packet thread.
 * The call changes only the packet in memory and the run; the caller makes that last. */
#pragma once

#include "packet/host.h"
#include "packet/packet.h"

struct sandbox_run;

/* Another packet on this module. */
struct neighbour {
    uint64_t id, family, version;
    const char *name, *state;
};

struct neighbourhood {
    /* key is an id, a family or a name. version is 0 for any. */
    bool (*find)(struct sandbox_run *run, const char *key, uint64_t version, struct neighbour *out);
    /* Both add the other packet's steps to the run's. */
    int (*invoke)(struct sandbox_run *run, uint64_t family, struct bytes arguments,
                  struct buffer *results, struct error *err);
    int (*launch)(struct sandbox_run *run, struct bytes image, uint64_t *family, struct error *err);
};

struct sandbox_run {
    const struct packet_host *host;
    const struct neighbourhood *neighbourhood;
    const atomic_bool *is_stopping;
    struct packet *packet;
    const char *event, *subject; /* subject may be NULL. */
    struct bytes arguments;      /* What the invoker's sandbox encoded. */
    struct buffer *results;      /* For the invoker's sandbox, or NULL. */

    uint64_t steps;
    bool has_changed, removes_itself;
    int64_t due_us;              /* When it wants to be called, or 0. */
    struct id_list destinations; /* On the heap; the caller frees it. */
};

MUST_CHECK int sandbox_run(struct sandbox_run *run, struct error *err);
/* Whether a failure was the module's rather than the packet's, so that a later try may succeed. */
bool sandbox_is_module_fault(const struct error *err);
/* Any thread. */
MUST_CHECK int sandbox_check_syntax(const char *path, struct bytes code, struct error *err);
