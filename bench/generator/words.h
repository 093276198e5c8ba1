/* bench/generator/words.h: the values that TPC-H's specification lists, and prose of our own. */
#pragma once

#include "base/hash.h"

#define REGION_COUNT 5
#define NATION_COUNT 25
#define PROSE_BYTES (4 * 1024 * 1024)

struct words {
    const char *const *items;
    uint32_t count;
};

struct nation {
    const char *name;
    uint32_t region;
};

extern const char *const region_names[REGION_COUNT];
extern const struct nation nations[NATION_COUNT];
extern const struct words colours, type_sizes, type_finishes, type_metals, container_sizes,
    container_kinds, market_segments, order_priorities, ship_instructions, ship_modes;

static inline const char *words_pick(const struct words *words, struct random *random) {
    return words->items[random_below(random, words->count)];
}

/* PROSE_BYTES of sentences, from which comments are cut. The caller frees them. */
char *prose_make(uint64_t seed);
