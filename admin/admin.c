#include "admin/admin.h"

#include <stdlib.h>

struct admin *admin_create(const struct admin_parts *parts) {
    struct admin *admin = NEW(struct admin);
    admin->parts = *parts;
    admin->mutexes = mutexes_create(parts);
    admin->checkpoints = checkpoints_create(parts, admin->mutexes);
    admin->clocks = clocks_create(parts->net);
    return admin;
}

void admin_destroy(struct admin *admin) {
    if (!admin)
        return;
    clocks_destroy(admin->clocks);
    checkpoints_destroy(admin->checkpoints);
    mutexes_destroy(admin->mutexes);
    free(admin);
}
