#include <stdlib.h>

#include "admin/checkpoint/internal.h"

struct checkpoints *checkpoints_create(const struct admin_parts *parts, struct mutexes *mutexes) {
    struct checkpoints *checkpoints = NEW(struct checkpoints);
    checkpoints->parts = *parts;
    checkpoints->mutexes = mutexes;
    recordings_open(checkpoints);
    history_open(checkpoints);
    return checkpoints;
}

void checkpoints_destroy(struct checkpoints *checkpoints) {
    if (!checkpoints)
        return;
    runs_close(checkpoints);
    recordings_close(checkpoints);
    history_close(checkpoints);
    free(checkpoints);
}
