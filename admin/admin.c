#include "admin/admin.h"

#include <stdlib.h>

struct admin *admin_create(const struct admin_parts *parts) {
    struct admin *admin = NEW(struct admin);
    admin->parts = *parts;
    admin->mutexes = mutexes_create(parts);
    return admin;
}

void admin_destroy(struct admin *admin) {
    if (!admin)
        return;
    mutexes_destroy(admin->mutexes);
    free(admin);
}
