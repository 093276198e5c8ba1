#include "types/integers.h"

#include "base/isa.h"
#include "types/vector.h"

#define INTEGER_LAYOUT_COUNT (LAYOUT_I128 + 1)

/* Slots of any layout are moved as integers, which must then be free to alias them. */
typedef int8_t __attribute__((may_alias)) slot_int8_t;
typedef int16_t __attribute__((may_alias)) slot_int16_t;
typedef int32_t __attribute__((may_alias)) slot_int32_t;
typedef int64_t __attribute__((may_alias)) slot_int64_t;
typedef int128 __attribute__((may_alias, aligned(8))) slot_int128;

typedef void copy_fn(void *restrict to, const void *restrict from, const uint32_t *restrict rows,
                     size_t count);

#define COPY(name, to_type, from_type, target)                                                    \
    target static void name(void *restrict to, const void *restrict from,                         \
                            const uint32_t *restrict rows, size_t count) {                        \
        if (rows) {                                                                               \
            _Pragma("GCC unroll 4") for (size_t i = 0; i < count; i++)((slot_##to_type *)to)[i] = \
                (to_type)((const slot_##from_type *)from)[rows[i]];                               \
        } else {                                                                                  \
            for (size_t i = 0; i < count; i++)                                                    \
                ((slot_##to_type *)to)[i] = (to_type)((const slot_##from_type *)from)[i];         \
        }                                                                                         \
    }
#define COPIES_ON(isa, target, type)                    \
    COPY(isa##_##type##_from_8, type, int8_t, target)   \
    COPY(isa##_##type##_from_16, type, int16_t, target) \
    COPY(isa##_##type##_from_32, type, int32_t, target) \
    COPY(isa##_##type##_from_64, type, int64_t, target) \
    COPY(isa##_##type##_from_128, type, int128, target)
#define COPIES(layout, type) \
    COPIES_ON(portable, TARGET_PORTABLE, type) COPIES_ON(avx2, TARGET_AVX2, type)
FOR_INTEGER_LAYOUTS(COPIES)

#define COPY_ROW(isa, type)                                                    \
    {                                                                          \
        isa##_##type##_from_8, isa##_##type##_from_16, isa##_##type##_from_32, \
            isa##_##type##_from_64, isa##_##type##_from_128                    \
    }
#define COPY_ROWS(layout, type) \
    [layout] = {COPY_ROW(portable, type), COPY_ROW(avx2, type), COPY_ROW(avx2, type)},
static copy_fn *const copies[INTEGER_LAYOUT_COUNT][ISA_COUNT][INTEGER_LAYOUT_COUNT] = {
    FOR_INTEGER_LAYOUTS(COPY_ROWS)};

void integers_copy(void *to, enum layout to_layout, const void *from, enum layout from_layout,
                   const uint32_t *rows, size_t count) {
    if (count == 0)
        return;
    if (!rows && to_layout == from_layout)
        memcpy(to, from, count * layout_size(to_layout));
    else /* AVX2's gather instructions are slower than plain loads. */
        copies[to_layout][rows ? ISA_PORTABLE : isa_detect()][from_layout](to, from, rows, count);
}

TARGET_PORTABLE void integers_fill(void *to, enum layout layout, int128 value, size_t count) {
#define FILL(case_layout, type)            \
    case case_layout:                      \
        for (size_t i = 0; i < count; i++) \
            ((type *)to)[i] = (type)value; \
        break;
    switch (layout) {
        FOR_INTEGER_LAYOUTS(FILL)
    default:
        UNREACHABLE();
    }
}

typedef void bounds_fn(const void *values, size_t count, int128 *min, int128 *max);

#define BOUNDS_ON(name, type, target)                                                     \
    target static void name(const void *values, size_t count, int128 *min, int128 *max) { \
        const type *slots = values;                                                       \
        type low = slots[0], high = slots[0];                                             \
        for (size_t i = 0; i < count; i++) {                                              \
            low = MIN(low, slots[i]);                                                     \
            high = MAX(high, slots[i]);                                                   \
        }                                                                                 \
        *min = (int128)low;                                                               \
        *max = (int128)high;                                                              \
    }
#define BOUNDS(layout, type)                                 \
    BOUNDS_ON(portable_bounds_##type, type, TARGET_PORTABLE) \
    BOUNDS_ON(avx2_bounds_##type, type, TARGET_AVX2)
FOR_INTEGER_LAYOUTS(BOUNDS)

#define BOUNDS_ROW(layout, type) \
    [layout] = {portable_bounds_##type, avx2_bounds_##type, avx2_bounds_##type},
static bounds_fn *const bounds[INTEGER_LAYOUT_COUNT][ISA_COUNT] = {FOR_INTEGER_LAYOUTS(BOUNDS_ROW)};

void integers_bounds(const void *values, enum layout layout, size_t count, int128 *min,
                     int128 *max) {
    bounds[layout][isa_detect()](values, count, min, max);
}
