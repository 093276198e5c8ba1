/* admin/admin.h: a module's system-wide services, together. */
#pragma once

#include "admin/checkpoints.h"
#include "admin/clocks.h"

struct admin {
    struct admin_parts parts;
    struct mutexes *mutexes;
    struct checkpoints *checkpoints;
    struct clocks *clocks;
};

/* Copies parts. Called before replica_load and replica_start. */
struct admin *admin_create(const struct admin_parts *parts);
/* Once the loop has stopped, and before the parts end. Accepts NULL. */
void admin_destroy(struct admin *admin);
