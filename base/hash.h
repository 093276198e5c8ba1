/* base/hash.h: hashes, checksums and seeded random numbers. Stored formats depend on the first
 * two, so their values never change. */
#pragma once

#include "base/common.h"

/* XXH3, which also serves as the checksum of every frame and file. */
uint64_t hash_memory(const void *data, size_t size);

/* A bijection in which every output bit depends on every input bit (SplitMix64's finaliser). */
static inline uint64_t hash_mix(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
}

/* Any state is a good seed. Not for secrets. */
struct random {
    uint64_t state;
};

static inline uint64_t random_next(struct random *random) {
    return hash_mix(random->state += 0x9e3779b97f4a7c15);
}

/* From 0 to bound - 1. */
static inline uint64_t random_below(struct random *random, uint64_t bound) {
    return (uint64_t)(((uint128)random_next(random) * bound) >> 64);
}

/* From 0 up to, but never, 1. */
static inline double random_fraction(struct random *random) {
    return (double)(random_next(random) >> 11) * 0x1p-53;
}
