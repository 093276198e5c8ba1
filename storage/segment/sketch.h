/* storage/segment/sketch.h: HyperLogLog sketches, which estimate how many distinct values a column
 * has, to about 5%. {0} is the sketch of no values. */
#pragma once

#include "types/vector.h"

#define SKETCH_REGISTER_BITS 9

struct sketch {
    uint8_t registers[1 << SKETCH_REGISTER_BITS];
};

/* NULLs do not count. For a coded vector, every entry of its dictionary does. */
void sketch_add(struct sketch *sketch, const struct vector *vector, uint32_t count);
void sketch_merge(struct sketch *into, const struct sketch *other);
double sketch_estimate(const struct sketch *sketch);
