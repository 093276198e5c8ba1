/* A fragment has two weights: its share of the system's bytes, and of its scans. A system is the
 * more even, the lower the sum of the squares of its clusters' weights. The plan is greedy: each
 * move is the one that lowers that sum most. */
#include <math.h>

#include "admin/rebalance.h"

/* Added to every fragment, so that a system with no data yet spreads its fragments too. */
#define EMPTY_FRAGMENT_BYTES (64 * 1024)
/* A move must leave its destination lighter than its source was, by this part of a fair share. */
#define LEAST_GAIN 0.05

struct weight {
    double bytes, scans;
};

struct planner {
    const struct system_load *load;
    struct weight *fragments;
    struct weight *clusters; /* By position in load->clusters. */
    uint32_t *places;        /* Each fragment's position there, or NO_CLUSTER once it has moved. */
    struct arena *arena;
    struct move_list moves;
};

struct candidate {
    uint32_t fragment, to;
    double gain;
};

static double dot(struct weight one, struct weight other) {
    return one.bytes * other.bytes + one.scans * other.scans;
}

static void add(struct weight *sum, struct weight weight, double factor) {
    sum->bytes += weight.bytes * factor;
    sum->scans += weight.scans * factor;
}

static struct planner weigh(const struct system_load *load, struct arena *arena) {
    uint32_t count = load->fragments.count;
    struct planner planner = {load, ARENA_ARRAY(arena, struct weight, count),
                              ARENA_ARRAY(arena, struct weight, load->clusters.count),
                              ARENA_ARRAY(arena, uint32_t, count), .arena = arena};
    double bytes = 0, rows = 0, scanned = 0;
    ARRAY_FOR_EACH (fragment, &load->fragments) {
        bytes += (double)fragment->bytes + EMPTY_FRAGMENT_BYTES;
        rows += (double)fragment->rows;
        scanned += (double)fragment->rows_scanned;
    }
    /* Scans count in full once they add up to a pass over all the data. */
    scanned = fmax(1, fmax(scanned, rows));
    for (uint32_t i = 0; i < count; i++) {
        const struct fragment_load *fragment = &load->fragments.items[i];
        int place = id_list_find(&load->clusters, fragment->cluster);
        ASSERT(place >= 0);
        planner.places[i] = (uint32_t)place;
        planner.fragments[i] =
            (struct weight){((double)fragment->bytes + EMPTY_FRAGMENT_BYTES) / bytes,
                            (double)fragment->rows_scanned / scanned};
        add(&planner.clusters[place], planner.fragments[i], 1);
    }
    return planner;
}

static struct candidate best_move_of(const struct planner *planner, uint32_t fragment) {
    struct weight weight = planner->fragments[fragment];
    uint32_t from = planner->places[fragment];
    struct candidate best = {fragment, NO_CLUSTER, -INFINITY};
    for (uint32_t to = 0; to < planner->load->clusters.count; to++) {
        double gain = dot(weight, planner->clusters[from]) - dot(weight, planner->clusters[to]) -
                      dot(weight, weight);
        if (to != from && gain > best.gain)
            best = (struct candidate){fragment, to, gain};
    }
    return best;
}

static void make_move(struct planner *planner, struct candidate move) {
    uint32_t from = planner->places[move.fragment];
    const uint32_t *numbers = planner->load->clusters.items;
    add(&planner->clusters[from], planner->fragments[move.fragment], -1);
    add(&planner->clusters[move.to], planner->fragments[move.fragment], 1);
    planner->places[move.fragment] = NO_CLUSTER;
    ARRAY_PUSH(planner->arena, &planner->moves, {move.fragment, numbers[from], numbers[move.to]});
}

static double size_of(const struct planner *planner, uint32_t fragment) {
    return sqrt(dot(planner->fragments[fragment], planner->fragments[fragment]));
}

struct move_list rebalance_plan(const struct system_load *load, struct arena *arena) {
    struct planner planner = weigh(load, arena);
    double least_gain = LEAST_GAIN / load->clusters.count;
    for (;;) {
        struct candidate best = {.to = NO_CLUSTER};
        for (uint32_t fragment = 0; fragment < load->fragments.count; fragment++) {
            if (planner.places[fragment] == NO_CLUSTER)
                continue;
            struct candidate move = best_move_of(&planner, fragment);
            if (move.gain > best.gain && move.gain > least_gain * size_of(&planner, fragment))
                best = move;
        }
        if (best.to == NO_CLUSTER)
            return planner.moves;
        make_move(&planner, best);
    }
}

/* The heaviest go first, and the lighter ones then fill the gaps. */
struct move_list rebalance_plan_drain(const struct system_load *load, uint32_t cluster,
                                      struct arena *arena) {
    struct planner planner = weigh(load, arena);
    for (;;) {
        uint32_t heaviest = UINT32_MAX;
        for (uint32_t i = 0; i < load->fragments.count; i++)
            if (load->fragments.items[i].cluster == cluster && planner.places[i] != NO_CLUSTER &&
                (heaviest == UINT32_MAX || size_of(&planner, i) > size_of(&planner, heaviest)))
                heaviest = i;
        if (heaviest == UINT32_MAX)
            return planner.moves;
        ASSERT(load->clusters.count > 1);
        make_move(&planner, best_move_of(&planner, heaviest));
    }
}
