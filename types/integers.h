/* types/integers.h: loops over bare arrays of integers, in any integer layout. */
#pragma once

#include "types/type.h"

/* to[i] = from[rows[i]], or from[i] if rows is NULL. The new layout must hold the values. */
void integers_copy(void *to, enum layout to_layout, const void *from, enum layout from_layout,
                   const uint32_t *rows, size_t count);
void integers_fill(void *to, enum layout layout, int128 value, size_t count);
/* count is at least 1. */
void integers_bounds(const void *values, enum layout layout, size_t count, int128 *min,
                     int128 *max);

static inline void integer_set(void *values, enum layout layout, size_t slot, int128 value) {
    switch (layout) {
    case LAYOUT_I8:
        ((int8_t *)values)[slot] = (int8_t)value;
        break;
    case LAYOUT_I16:
        ((int16_t *)values)[slot] = (int16_t)value;
        break;
    case LAYOUT_I32:
        ((int32_t *)values)[slot] = (int32_t)value;
        break;
    case LAYOUT_I64:
        ((int64_t *)values)[slot] = (int64_t)value;
        break;
    default:
        ((int128 *)values)[slot] = value;
    }
}
