/* engine/expr/pace.h: how many rows a program is given at once. One that makes text could make far
 * more of it than it reads, so it starts with a few, and gets more while their text stays small. */
#pragma once

#include "types/vector.h"

#define PACE_FIRST_ROWS 8
#define PACE_GROWTH 8
#define PACE_SIZE (4 << 20)

/* After a run on row_count rows that took size bytes. */
static inline uint32_t pace_adjusted(uint32_t pace, uint32_t row_count, size_t size) {
    size_t fitting = (size_t)row_count * PACE_SIZE / (size + 1);
    size_t proven = MAX(pace, (size_t)row_count * PACE_GROWTH);
    return (uint32_t)MAX(MIN(MIN(fitting, proven), VECTOR_ROWS), 1);
}
