/* engine/expr/kernels/divide.c: division of numerics, where each row chooses its own scale. */
#include "engine/expr/kernels/kernels.h"
#include "types/decimal.h"
#include "types/integers.h"
#include "types/numeric.h"

/* A 64-bit integer can take this many more digits and stay narrow. */
#define MOST_ADDED_DIGITS (NUMERIC_MAX_DIGITS - 19)

struct operand {
    const struct vector *vector;
    const int64_t *slots;
    uint64_t magnitude;
    struct leading_group group;
    uint8_t display_scale;
    bool is_negative;
};

static inline struct leading_group leading_group_of(uint64_t magnitude, int scale) {
    if (magnitude == 0)
        return (struct leading_group){0};
    int guess = (64 - __builtin_clzll(magnitude)) * 1233 >> 12; /* 1233 / 4096 is log10(2). */
    int exponent = guess - (magnitude < (uint64_t)powers_of_ten[guess]) - scale;
    int weight = (exponent & -DECIMAL_GROUP_DIGITS) / DECIMAL_GROUP_DIGITS;
    int dropped = weight * DECIMAL_GROUP_DIGITS + scale;
    uint64_t digits = dropped <= 0 ? magnitude * (uint64_t)powers_of_ten[-dropped]
                                   : magnitude / (uint64_t)powers_of_ten[dropped];
    return (struct leading_group){.weight = weight, .digits = (uint32_t)digits};
}

static inline void read_row(struct operand *operand, uint32_t row) {
    const struct vector *vector = operand->vector;
    if (vector->is_constant && row > 0)
        return;
    int64_t slot = operand->slots[row];
    operand->is_negative = slot < 0;
    operand->magnitude = slot < 0 ? -(uint64_t)slot : (uint64_t)slot;
    operand->group = leading_group_of(operand->magnitude, vector->scale);
    operand->display_scale = vector->display_scales ? vector->display_scales[row] : vector->scale;
}

/* False unless the quotient, rounded half away from zero, can be had in 128 bits. */
static inline bool divide_row(const struct operand *a, const struct operand *b, int128 *quotient,
                              uint8_t *scale) {
    int weight = a->group.weight - b->group.weight - (a->group.digits <= b->group.digits);
    int chosen = numeric_choose_scale(weight * DECIMAL_GROUP_DIGITS,
                                      MAX(a->display_scale, b->display_scale));
    int shift = chosen - a->vector->scale + b->vector->scale;
    if (b->magnitude == 0 || shift < 0 || chosen > NUMERIC_MAX_DIGITS ||
        shift > NUMERIC_MAX_DIGITS ||
        (shift > MOST_ADDED_DIGITS && !numeric_fits_scale(a->magnitude, (uint8_t)shift)))
        return false;
    uint128 dividend = a->magnitude * (uint128)powers_of_ten[shift] + b->magnitude / 2;
    int128 magnitude = (int128)(dividend / b->magnitude);
    *quotient = a->is_negative != b->is_negative ? -magnitude : magnitude;
    *scale = (uint8_t)chosen;
    return true;
}

static bool bring_to_one_scale(struct vector *out, uint32_t count) {
    int128 *quotients = out->values;
    bool scales_differ = false;
    for (uint32_t i = 0; i < count; i++) {
        uint8_t added = out->scale - out->display_scales[i];
        if (added > 0 && !numeric_fits_scale(quotients[i], added))
            return false;
        quotients[i] *= powers_of_ten[added];
        scales_differ |= added > 0;
    }
    if (!scales_differ)
        out->display_scales = NULL;
    return true;
}

bool numeric_division_kernel(const struct kernel_run *run, const struct function *function UNUSED,
                             const struct vector *arguments, struct vector *out) {
    struct operand operands[2];
    for (int i = 0; i < 2; i++) {
        if (arguments[i].layout > LAYOUT_I64)
            return false;
        operands[i] = (struct operand){
            .vector = &arguments[i],
            .slots = vector_to_layout(&arguments[i], run->count, LAYOUT_I64, run->arena).values};
    }
    *out = vector_allocate(TYPE_NUMERIC, LAYOUT_I128, run->count, run->arena);
    out->display_scales = arena_take(run->arena, run->count);
    for (uint32_t i = 0; i < run->count; i++) {
        int128 *quotient = (int128 *)out->values + i;
        read_row(&operands[0], i);
        read_row(&operands[1], i);
        if (vector_is_null(&arguments[0], i) || vector_is_null(&arguments[1], i))
            *quotient = out->display_scales[i] = 0;
        else if (!divide_row(&operands[0], &operands[1], quotient, &out->display_scales[i]))
            return false;
        out->scale = MAX(out->scale, out->display_scales[i]);
    }
    if (!bring_to_one_scale(out, run->count))
        return false;
    vector_tighten(out, run->count);
    *out = vector_to_layout(out, run->count, layout_for_range(out->min, out->max), run->arena);
    return true;
}
