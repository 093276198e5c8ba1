/* engine/expr/kernels/combine.c: sums, differences and products of integers. The operands' bounds
 * give those of the result, and so a layout in which the loop needs no checks. */
#include "engine/expr/kernels/lanes.h"
#include "types/integers.h"
#include "types/numeric.h"

/* The AVX2 loop makes this many bytes at a time, and so reads into its operands' padding. */
#define STEP_SIZE ((size_t)MEMORY_PADDING)

/* A vector's slots in this layout, one for each row. */
static const void *slots_in(const struct kernel_run *run, const struct vector *vector,
                            enum layout layout) {
    if (!vector->is_constant)
        return vector_to_layout(vector, run->count, layout, run->arena).values;
    void *slots = arena_take(run->arena, run->count * layout_size(layout));
    integers_fill(slots, layout, integer_at(vector->values, vector->layout, 0), run->count);
    return slots;
}

#define COMBINE_LOOP(type, operator)   \
    for (size_t i = 0; i < count; i++) \
    ((type *)out)[i] = (type)(((const type *)a)[i] operator((const type *)b)[i])
#define COMBINE_CASE(case_layout, type) \
    case case_layout:                   \
        if (operation == ADD)           \
            COMBINE_LOOP(type, +);      \
        else if (operation == SUBTRACT) \
            COMBINE_LOOP(type, -);      \
        else                            \
            COMBINE_LOOP(type, *);      \
        break;

TARGET_PORTABLE static void combine_portable(enum arithmetic operation, enum layout layout,
                                             const void *a, const void *b, void *restrict out,
                                             size_t count) {
    switch (layout) {
        FOR_INTEGER_LAYOUTS(COMBINE_CASE)
    default:
        UNREACHABLE();
    }
}

#if HAS_LANES
struct operand {
    const char *at;
    size_t step; /* Zero for a constant. */
    enum layout layout;
};

/* AVX2 multiplies only the low halves of 64-bit lanes. */
SPECIALISED_AVX2 __m256i lanes_multiply(__m256i a, __m256i b, enum layout widest, enum layout to) {
    if (to < LAYOUT_I64)
        return to == LAYOUT_I16 ? _mm256_mullo_epi16(a, b) : _mm256_mullo_epi32(a, b);
    if (widest < LAYOUT_I64)
        return _mm256_mul_epi32(a, b);
    __m256i crossed = _mm256_add_epi64(_mm256_mul_epu32(_mm256_srli_epi64(a, 32), b),
                                       _mm256_mul_epu32(a, _mm256_srli_epi64(b, 32)));
    return _mm256_add_epi64(_mm256_mul_epu32(a, b), _mm256_slli_epi64(crossed, 32));
}

SPECIALISED_AVX2 __m256i lanes_combine(enum arithmetic operation, enum layout to, enum layout of_a,
                                       enum layout of_b, const char *a, const char *b, size_t row) {
    __m256i x = lanes_load(a + (row << of_a), of_a, to),
            y = lanes_load(b + (row << of_b), of_b, to);
    return operation == ADD        ? LANES_OF(add, to, x, y)
           : operation == SUBTRACT ? LANES_OF(sub, to, x, y)
                                   : lanes_multiply(x, y, MAX(of_a, of_b), to);
}

SPECIALISED_AVX2 void combine_lanes(enum layout of_b, enum layout of_a, enum layout to,
                                    enum arithmetic operation, struct operand a, struct operand b,
                                    __m256i *out, size_t count) {
    if (of_a > to || of_b > to)
        return;
    for (const char *end = (char *)out + (count << to); (char *)out < end; out += 2) {
        out[0] = lanes_combine(operation, to, of_a, of_b, a.at, b.at, 0);
        out[1] = lanes_combine(operation, to, of_a, of_b, a.at, b.at, LANES_SIZE >> to);
        a.at += a.step;
        b.at += b.step;
    }
}

SPECIALISED_AVX2 void combine_with_a(enum layout of_a, enum layout to, enum arithmetic operation,
                                     struct operand a, struct operand b, void *out, size_t count) {
    WITH_LAYOUT(combine_lanes, b.layout, of_a, to, operation, a, b, out, count);
}

SPECIALISED_AVX2 void combine_into(enum layout to, enum arithmetic operation, struct operand a,
                                   struct operand b, void *out, size_t count) {
    if (operation == ADD)
        WITH_LAYOUT(combine_with_a, a.layout, to, ADD, a, b, out, count);
    else if (operation == SUBTRACT)
        WITH_LAYOUT(combine_with_a, a.layout, to, SUBTRACT, a, b, out, count);
    else if (to != LAYOUT_I8)
        WITH_LAYOUT(combine_with_a, a.layout, to, MULTIPLY, a, b, out, count);
}

TARGET_AVX2 static struct operand operand_of(const struct vector *vector, enum layout to,
                                             __m256i repeated[static 2]) {
    if (!vector->is_constant)
        return (struct operand){vector->values, STEP_SIZE >> to << vector->layout, vector->layout};
    enum layout layout = MAX(vector->layout, MIN(to, LAYOUT_I32));
    repeated[0] = repeated[1] = lanes_repeat(integer_at(vector->values, vector->layout, 0), layout);
    return (struct operand){(const char *)repeated, 0, layout};
}

TARGET_AVX2 static void combine_avx2(enum arithmetic operation, const struct vector *a,
                                     const struct vector *b, struct vector *out, size_t count) {
    __m256i repeated[2][2];
    struct operand left = operand_of(a, out->layout, repeated[0]);
    struct operand right = operand_of(b, out->layout, repeated[1]);
    WITH_LAYOUT(combine_into, out->layout, operation, left, right, out->values, count);
}
#endif

/* Of the operation on each pair of the operands' bounds. */
static bool result_bounds(enum arithmetic operation, const struct vector *a, const struct vector *b,
                          struct vector *out) {
    out->min = INT128_MAX;
    out->max = INT128_MIN;
    for (int corner = 0; corner < 4; corner++) {
        int128 x = corner & 1 ? a->max : a->min, y = corner & 2 ? b->max : b->min, result;
        if (operation == ADD        ? __builtin_add_overflow(x, y, &result)
            : operation == SUBTRACT ? __builtin_sub_overflow(x, y, &result)
                                    : __builtin_mul_overflow(x, y, &result))
            return false;
        out->min = MIN(out->min, result);
        out->max = MAX(out->max, result);
    }
    out->layout = layout_for_range(out->min, out->max);
    return numeric_is_narrow(out->min) && numeric_is_narrow(out->max);
}

static void make_narrowest(const struct kernel_run *run, struct vector *vector) {
    vector_tighten(vector, run->count);
    *vector = vector_to_layout(vector, run->count, layout_for_range(vector->min, vector->max),
                               run->arena);
}

bool combine_integers(const struct kernel_run *run, enum arithmetic operation, struct vector a,
                      struct vector b, struct vector *out) {
    *out = (struct vector){.type = a.type, .is_constant = a.is_constant && b.is_constant};
    if (!result_bounds(operation, &a, &b, out) || out->layout == LAYOUT_I128) {
        /* A pass to find exact bounds costs less than 128-bit arithmetic. */
        make_narrowest(run, &a);
        make_narrowest(run, &b);
        if (!result_bounds(operation, &a, &b, out))
            return false;
    }
    out->layout = MAX(out->layout, MAX(a.layout, b.layout));
    if (operation == MULTIPLY)
        out->layout = MAX(out->layout, LAYOUT_I16);
    struct kernel_run slots = {run->isa, out->is_constant ? 1 : run->count, run->arena};
    out->values = arena_take(run->arena, slots.count * layout_size(out->layout) + STEP_SIZE);
#if HAS_LANES
    if (run->isa >= ISA_AVX2 && out->layout != LAYOUT_I128) {
        combine_avx2(operation, &a, &b, out, slots.count);
        return true;
    }
#endif
    combine_portable(operation, out->layout, slots_in(&slots, &a, out->layout),
                     slots_in(&slots, &b, out->layout), out->values, slots.count);
    return true;
}

struct vector vector_of_integer(const struct kernel_run *run, int128 integer) {
    struct vector vector = {.values = arena_take(run->arena, sizeof integer),
                            .min = integer,
                            .max = integer,
                            .type = TYPE_NUMERIC,
                            .layout = layout_for_range(integer, integer),
                            .is_constant = true};
    integer_set(vector.values, vector.layout, 0, integer);
    return vector;
}

bool vector_scale_up(const struct kernel_run *run, struct vector *vector, int128 factor) {
    struct vector product;
    int128 integer;
    if (!vector->is_constant) {
        if (!combine_integers(run, MULTIPLY, *vector, vector_of_integer(run, factor), &product))
            return false;
    } else if (__builtin_mul_overflow(integer_at(vector->values, vector->layout, 0), factor,
                                      &integer) ||
               !numeric_is_narrow(integer)) {
        return false;
    } else {
        product = vector_of_integer(run, integer);
    }
    vector->values = product.values;
    vector->layout = product.layout;
    vector->min = product.min;
    vector->max = product.max;
    return true;
}

bool vector_rescale(const struct kernel_run *run, struct vector *vector, uint8_t scale) {
    if (scale > vector->scale &&
        !vector_scale_up(run, vector, powers_of_ten[scale - vector->scale]))
        return false;
    vector->scale = scale;
    return true;
}

bool vector_is_within(const struct kernel_run *run, struct vector *vector, int128 min, int128 max) {
    if (vector->min < min || vector->max > max)
        make_narrowest(run, vector);
    return vector->min >= min && vector->max <= max;
}

struct vector vector_spread(const struct kernel_run *run, const struct vector *vector) {
    if (!vector->is_constant || !layout_is_integer(vector->layout) || vector->nulls ||
        vector->display_scales)
        return vector_flatten(vector, run->count, run->arena);
    struct vector spread = *vector;
    spread.values = (void *)slots_in(run, vector, vector->layout);
    spread.is_constant = false;
    return spread;
}
