#include "storage/segment/sketch.h"

#include <math.h>

#include "types/hashing.h"

#define REGISTER_COUNT (1 << SKETCH_REGISTER_BITS)
/* From the analysis of HyperLogLog: its bias for many registers, and the load below which counting
 * the empty ones is the better estimate. */
#define BIAS (0.7213 / (1 + 1.079 / REGISTER_COUNT))
#define SMALL_RANGE (2.5 * REGISTER_COUNT)

void sketch_add(struct sketch *sketch, const struct vector *vector, uint32_t count) {
    /* Hashing the bare integers or bytes is much faster, and as good for an estimate. */
    struct vector bare = vector->dictionary ? vector->dictionary->entries : *vector;
    count = vector->dictionary ? vector->dictionary->count : count;
    bare.scale = 0;
    bare.display_scales = NULL;
    if (bare.layout == LAYOUT_TEXT)
        bare.type = TYPE_TEXT;

    for (uint32_t start = 0; start < count; start += VECTOR_ROWS) {
        uint64_t hashes[VECTOR_ROWS];
        uint32_t rows = MIN(count - start, VECTOR_ROWS);
        struct vector slice = vector_slice(&bare, start);
        vectors_hash(&slice, 1, rows, hashes);
        for (uint32_t i = 0; i < rows; i++) {
            uint8_t *best = &sketch->registers[hashes[i] >> (64 - SKETCH_REGISTER_BITS)];
            int rank = __builtin_ctzll(hashes[i] | (uint64_t)1 << (64 - SKETCH_REGISTER_BITS)) + 1;
            if (UNLIKELY(rank > *best) && !vector_is_null(&slice, i))
                *best = (uint8_t)rank;
        }
    }
}

void sketch_merge(struct sketch *into, const struct sketch *other) {
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        into->registers[i] = MAX(into->registers[i], other->registers[i]);
}

double sketch_estimate(const struct sketch *sketch) {
    double sum = 0, empty = 0;
    for (size_t i = 0; i < REGISTER_COUNT; i++) {
        sum += ldexp(1, -sketch->registers[i]);
        empty += sketch->registers[i] == 0;
    }
    double estimate = BIAS * REGISTER_COUNT * REGISTER_COUNT / sum;
    return estimate <= SMALL_RANGE && empty > 0 ? REGISTER_COUNT * log(REGISTER_COUNT / empty)
                                                : estimate;
}
