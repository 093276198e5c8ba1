/* engine/expr/kernels/arithmetic.c: the operators on vectors of numbers and dates. */
#include <float.h>
#include <math.h>

#include "engine/expr/kernels/lanes.h"
#include "types/datetime.h"
#include "types/numeric.h"

static bool fits_result_type(const struct kernel_run *run, const struct function *function,
                             struct vector *out) {
    out->type = function->result;
    if (out->type == TYPE_NUMERIC)
        return true;
    if (out->type == TYPE_DATE)
        return vector_is_within(run, out, DATE_FIRST, DATE_END - 1);
    int64_t max = integer_type_max(out->type);
    return vector_is_within(run, out, -max - 1, max);
}

static uint8_t display_scale_at(const struct vector *vector, uint32_t row) {
    return vector->display_scales ? vector->display_scales[vector->is_constant ? 0 : row]
                                  : vector->scale;
}

static uint8_t *combine_display_scales(const struct kernel_run *run, enum arithmetic operation,
                                       const struct vector *a, const struct vector *b) {
    if (!a->display_scales && !b->display_scales)
        return NULL;
    uint8_t *scales = arena_take(run->arena, run->count);
    for (uint32_t i = 0; i < run->count; i++) {
        uint8_t left = display_scale_at(a, i), right = display_scale_at(b, i);
        scales[i] = operation == MULTIPLY ? (uint8_t)(left + right) : MAX(left, right);
    }
    return scales;
}

bool exact_arithmetic_kernel(const struct kernel_run *run, const struct function *function,
                             const struct vector *arguments, struct vector *out) {
    enum arithmetic operation = function->variant;
    struct vector a = arguments[0], b = arguments[1];
    uint8_t scale = operation == MULTIPLY ? (uint8_t)(a.scale + b.scale) : MAX(a.scale, b.scale);
    if (a.layout == LAYOUT_TEXT || b.layout == LAYOUT_TEXT || scale > NUMERIC_MAX_DIGITS)
        return false;
    if (operation != MULTIPLY &&
        !(vector_rescale(run, &a, scale) && vector_rescale(run, &b, scale)))
        return false;
    if (!combine_integers(run, operation, a, b, out))
        return false;
    out->scale = scale;
    out->display_scales = combine_display_scales(run, operation, &arguments[0], &arguments[1]);
    return fits_result_type(run, function, out);
}

bool exact_negate_kernel(const struct kernel_run *run, const struct function *function,
                         const struct vector *arguments, struct vector *out) {
    if (arguments->layout == LAYOUT_TEXT ||
        !combine_integers(run, SUBTRACT, vector_of_integer(run, 0), *arguments, out))
        return false;
    out->scale = arguments->scale;
    out->display_scales = arguments->display_scales;
    return fits_result_type(run, function, out);
}

bool exact_absolute_kernel(const struct kernel_run *run, const struct function *function,
                           const struct vector *arguments, struct vector *out) {
    uint8_t *negatives = mask_filled(run, true);
    struct branch branches[] = {{*arguments, mask_filled(run, true)}, {.mask = negatives}};
    if (!exact_negate_kernel(run, function, arguments, &branches[1].values))
        return false;
    test_range(run, arguments, (struct range){INT128_MIN, -1, false}, negatives);
    *out = blend_branches(run, function->result, branches, ARRAY_COUNT(branches));
    out->min = 0;
    return true;
}

/* For a constant interval with no months, which is then a fixed span. */
bool timestamp_shift_kernel(const struct kernel_run *run, const struct function *function,
                            const struct vector *arguments, struct vector *out) {
    const struct interval *interval = arguments[1].values;
    struct vector from = arguments[0];
    return arguments[1].is_constant && interval->months == 0 &&
           cast_kernel(run, arguments, type_of(function->result), &from) &&
           vector_is_within(run, &from, TIMESTAMP_FIRST, TIMESTAMP_END - 1) &&
           combine_integers(run, function->variant, from,
                            vector_of_integer(run, interval_span(interval)), out) &&
           vector_is_within(run, out, TIMESTAMP_FIRST, TIMESTAMP_END - 1);
}

bool date_arithmetic_kernel(const struct kernel_run *run, const struct function *function,
                            const struct vector *arguments, struct vector *out) {
    struct vector finite[] = {arguments[0], arguments[1]};
    return vector_is_within(run, &finite[0], INT32_MIN + 1, INT32_MAX - 1) &&
           vector_is_within(run, &finite[1], INT32_MIN + 1, INT32_MAX - 1) &&
           exact_arithmetic_kernel(run, function, finite, out);
}

/* Processors divide doubles several at a time, and they are exact enough for 32 bits. A zero
 * divisor is a NULL's, and counts as one. */
SPECIALISED void divide_loop(enum arithmetic operation, enum layout layout, const void *dividends,
                             const void *divisors, void *restrict out, size_t count) {
    if (layout == LAYOUT_I32) {
        const int32_t *a = dividends, *b = divisors;
        for (size_t i = 0; i < count; i++) {
            int32_t divisor = b[i] + (b[i] == 0), quotient = (int32_t)((double)a[i] / divisor);
            ((int32_t *)out)[i] = operation == DIVIDE ? quotient : a[i] - quotient * divisor;
        }
    } else {
        const int64_t *a = dividends, *b = divisors;
        for (size_t i = 0; i < count; i++) {
            int64_t divisor = b[i] + (b[i] == 0);
            ((int64_t *)out)[i] = operation == DIVIDE ? a[i] / divisor : a[i] % divisor;
        }
    }
}
FOR_EACH_ISA(void, divide,
             (enum arithmetic operation, enum layout layout, const void *dividends,
              const void *divisors, void *out, size_t count),
             (operation, layout, dividends, divisors, out, count));

static bool has_zero(const struct kernel_run *run, const struct vector *vector) {
    if (vector->min > 0 || vector->max < 0)
        return false;
    uint8_t *zeros = mask_filled(run, true);
    test_range(run, vector, (struct range){0}, zeros);
    mask_keep_nulls(run, zeros, vector, false);
    return mask_has(run, zeros, true);
}

static void *spread_slots(const struct kernel_run *run, const struct vector *vector,
                          enum layout layout) {
    struct vector converted = vector_to_layout(vector, run->count, layout, run->arena);
    return vector_spread(run, &converted).values;
}

bool integer_division_kernel(const struct kernel_run *run, const struct function *function,
                             const struct vector *arguments, struct vector *out) {
    struct vector a = arguments[0], b = arguments[1];
    /* Without the type's least value, no quotient can overflow. */
    int64_t limit = integer_type_max(function->result);
    if (!vector_is_within(run, &a, -limit, limit) || has_zero(run, &b))
        return false;
    int128 largest = MAX(a.max, -a.min), largest_divisor = MAX(MAX(b.max, -b.min), 1);
    enum layout layout = MAX(largest, largest_divisor) <= INT32_MAX ? LAYOUT_I32 : LAYOUT_I64;
    *out = vector_allocate(function->result, layout, run->count, run->arena);
    divide[run->isa](function->variant, layout, spread_slots(run, &a, layout),
                     spread_slots(run, &b, layout), out->values, run->count);
    if (function->variant == MODULO) {
        out->min = MAX(MIN(a.min, 0), 1 - largest_divisor);
        out->max = MIN(MAX(a.max, 0), largest_divisor - 1);
    } else {
        out->min = b.min > 0 ? MIN(a.min / b.min, a.min / b.max) : -largest;
        out->max = b.min > 0 ? MAX(a.max / b.min, a.max / b.max) : largest;
    }
    return true;
}

#define REAL_LOOP(operator, may_vanish)                                                    \
    for (size_t i = 0; i < count; i++) {                                                   \
        out[i] = a[i] operator b[i];                                                       \
        is_suspect |= (int64_t) !(fabs(out[i]) <= largest) |                               \
                      ((fabs(out[i]) < least) & (may_vanish) & (a[i] != 0) & (b[i] != 0)); \
    }

/* Returns whether every result is surely free of overflow and underflow. */
SPECIALISED bool combine_reals_loop(enum arithmetic operation, bool is_single, const double *a,
                                    const double *b, double *restrict out, size_t count) {
    double largest = is_single ? FLT_MAX : DBL_MAX, least = is_single ? FLT_MIN : DBL_MIN;
    int64_t is_suspect = 0;
    if (operation == ADD)
        REAL_LOOP(+, false)
    else if (operation == SUBTRACT)
        REAL_LOOP(-, false)
    else if (operation == MULTIPLY)
        REAL_LOOP(*, true)
    else
        REAL_LOOP(/, true)
    if (is_single)
        for (size_t i = 0; i < count; i++)
            out[i] = (float)out[i];
    return !is_suspect;
}
FOR_EACH_ISA(bool, combine_reals,
             (enum arithmetic operation, bool is_single, const double *a, const double *b,
              double *out, size_t count),
             (operation, is_single, a, b, out, count));

bool real_arithmetic_kernel(const struct kernel_run *run, const struct function *function,
                            const struct vector *arguments, struct vector *out) {
    *out = vector_allocate(function->result, LAYOUT_DOUBLE, run->count, run->arena);
    return combine_reals[run->isa](function->variant, function->result == TYPE_FLOAT4,
                                   vector_spread(run, &arguments[0]).values,
                                   vector_spread(run, &arguments[1]).values, out->values,
                                   run->count);
}
