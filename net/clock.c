/* The logical clocks, and the durable ceiling that keeps the Lamport clock from going back. */
#include <limits.h>
#include <stdio.h>

#include "net/internal.h"
#include "net/safeguard.h"

/* The ceiling is raised when half of this is left: minutes ahead, at any rate of messages. */
#define CEILING_STEP ((uint64_t)1 << 30)

enum { CEILING };

static void release_held_frames(struct durable_record *record) {
    net_schedule_flush(CONTAINER_OF(record, struct net, ceiling));
}

int clock_open(struct net *net, struct error *err) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/clock", net->config->modules.items[net->module].disks.items[0]);
    net->ceiling.saved = release_held_frames;
    PROPAGATE(durable_record_open(&net->ceiling, net->io, path, err));
    net->clock = net->vector_clock[net->module] = net->ceiling.values[CEILING];
    net->ceiling.values[CEILING] += CEILING_STEP;
    return durable_record_save_now(&net->ceiling, err);
}

bool clock_is_covered(const struct net *net) {
    return net->clock <= net->ceiling.durable[CEILING] ||
           !net_upholds(net, SAFEGUARD_CLOCK_CEILING);
}

uint64_t net_clock(const struct net *net) {
    return net->clock;
}

uint64_t net_tick(struct net *net) {
    net->clock++;
    net->vector_clock[net->module]++;
    if (UNLIKELY(net->clock + CEILING_STEP / 2 > net->ceiling.values[CEILING])) {
        net->ceiling.values[CEILING] = net->clock + CEILING_STEP;
        durable_record_save(&net->ceiling);
    }
    return net->clock;
}

void net_witness(struct net *net, uint64_t time) {
    net->clock = MAX(net->clock, time);
    net_tick(net);
}

const uint64_t *net_vector_clock(const struct net *net) {
    return net->vector_clock;
}
