/* engine/expr/kernels/round.c: numerics with fewer digits after the point. */
#include "engine/expr/kernels/lanes.h"

/* As of quotients, which have many digits. */
static struct vector round_long(const struct kernel_run *run, const struct vector *from,
                                int128 unit, enum rounding rounding) {
    struct vector out = vector_allocate(TYPE_NUMERIC, LAYOUT_I128, run->count, run->arena);
    for (uint32_t i = 0; i < run->count; i++)
        ((int128 *)out.values)[i] =
            rounded_quotient(integer_at(from->values, from->layout, i), unit, rounding);
    vector_tighten(&out, run->count);
    return vector_to_layout(&out, run->count, layout_for_range(out.min, out.max), run->arena);
}

/* Adds to each magnitude what makes the division, which truncates, round as asked. */
static struct vector round_short(const struct kernel_run *run, const struct vector *from,
                                 int64_t unit, enum rounding rounding) {
    int64_t half = rounding == ROUND_NEAREST ? unit / 2 : 0;
    const int64_t nudges[] = {rounding == ROUND_UP ? unit - 1 : half,
                              rounding == ROUND_DOWN ? 1 - unit : -half};
    const int64_t *slots = vector_to_layout(from, run->count, LAYOUT_I64, run->arena).values;
    struct vector out = vector_allocate(TYPE_NUMERIC, LAYOUT_I64, run->count, run->arena);
    int64_t *results = out.values;
    for (size_t i = 0, count = run->count; i < count; i++)
        results[i] = (int64_t)((double)(slots[i] + nudges[slots[i] < 0]) / (double)unit);
    out.min = from->min / unit - 1;
    out.max = from->max / unit + 1;
    return out;
}

void vector_round(const struct kernel_run *run, struct vector *vector, uint8_t scale,
                  enum rounding rounding) {
    struct vector from = *vector;
    int128 unit = powers_of_ten[from.scale - scale];
    bool is_short = unit <= DOUBLE_EXACT_LIMIT / 2 &&
                    vector_is_within(run, &from, -DOUBLE_EXACT_LIMIT / 2, DOUBLE_EXACT_LIMIT / 2);
    *vector = is_short ? round_short(run, &from, (int64_t)unit, rounding)
                       : round_long(run, &from, unit, rounding);
    vector->scale = scale;
    vector->nulls = from.nulls;
}

bool numeric_round_kernel(const struct kernel_run *run, const struct function *function,
                          const struct vector *arguments, struct vector *out) {
    bool has_scale = function->argument_count == 2;
    int128 scale = has_scale ? vector_get(&arguments[1], 0).integer : 0;
    *out = arguments[0];
    if ((has_scale && !arguments[1].is_constant) || out->layout == LAYOUT_TEXT || scale < 0 ||
        scale > out->scale)
        return false;
    vector_round(run, out, (uint8_t)scale, function->variant);
    return true;
}

bool numeric_sign_kernel(const struct kernel_run *run, const struct function *function UNUSED,
                         const struct vector *arguments, struct vector *out) {
    if (arguments->layout == LAYOUT_TEXT)
        return false;
    uint8_t *is_positive = mask_filled(run, true), *is_negative = mask_filled(run, true);
    test_range(run, arguments, (struct range){1, INT128_MAX, false}, is_positive);
    test_range(run, arguments, (struct range){INT128_MIN, -1, false}, is_negative);
    if (!combine_integers(run, SUBTRACT, mask_as_vector(is_positive), mask_as_vector(is_negative),
                          out))
        return false;
    out->type = TYPE_NUMERIC;
    return true;
}
