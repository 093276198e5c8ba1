/* engine/expr/kernels/cast.c: the casts that need no look at each value, or only a simple one. */
#include "engine/expr/kernels/lanes.h"
#include "types/datetime.h"
#include "types/numeric.h"

SPECIALISED void to_reals_loop(const struct vector *from, double unit, double *restrict out,
                               size_t count) {
    const int32_t *narrow = from->values;
    const int64_t *wide = from->values;
    if (from->layout == LAYOUT_I32)
        for (size_t i = 0; i < count; i++)
            out[i] = narrow[i] / unit;
    else
        for (size_t i = 0; i < count; i++)
            out[i] = (double)wide[i] / unit;
}
FOR_EACH_ISA(void, to_reals, (const struct vector *from, double unit, double *out, size_t count),
             (from, unit, out, count));

static bool exact_to_double(const struct kernel_run *run, struct vector *vector) {
    if (vector->scale > DOUBLE_EXACT_POWER ||
        !vector_is_within(run, vector, -DOUBLE_EXACT_LIMIT, DOUBLE_EXACT_LIMIT))
        return false;
    struct vector from = vector_to_layout(
        vector, run->count, vector->layout <= LAYOUT_I32 ? LAYOUT_I32 : LAYOUT_I64, run->arena);
    *vector = vector_allocate(TYPE_FLOAT8, LAYOUT_DOUBLE, run->count, run->arena);
    vector->nulls = from.nulls;
    to_reals[run->isa](&from, (double)powers_of_ten[from.scale], vector->values, run->count);
    return true;
}

static bool exact_to_numeric(const struct kernel_run *run, struct vector *vector,
                             int32_t modifier) {
    if (modifier == NO_MODIFIER)
        return true;
    int scale = numeric_modifier_scale(modifier);
    int128 limit = powers_of_ten[MIN(numeric_modifier_precision(modifier), NUMERIC_MAX_DIGITS)] - 1;
    vector->display_scales = NULL;
    if (scale >= 0 && scale < vector->scale)
        vector_round(run, vector, (uint8_t)scale, ROUND_NEAREST);
    return scale >= vector->scale && scale <= NUMERIC_MAX_DIGITS &&
           vector_rescale(run, vector, (uint8_t)scale) &&
           vector_is_within(run, vector, -limit, limit);
}

static bool cast_exact(const struct kernel_run *run, struct vector *vector, struct type to) {
    if (type_is_integer(to.id) && vector->scale > 0)
        vector_round(run, vector, 0, ROUND_NEAREST);
    if (type_is_integer(to.id))
        return vector_is_within(run, vector, -integer_type_max(to.id) - 1, integer_type_max(to.id));
    if (to.id == TYPE_NUMERIC)
        return exact_to_numeric(run, vector, to.modifier);
    return to.id == TYPE_FLOAT8 && exact_to_double(run, vector);
}

static void trim_padding(const struct kernel_run *run, struct vector *vector) {
    *vector = vector_spread(run, vector);
    const struct text *padded = vector->values;
    struct text *trimmed = arena_take(run->arena, run->count * sizeof *trimmed);
    for (uint32_t i = 0; i < run->count; i++)
        trimmed[i] = text_trim_padding(&padded[i]);
    vector->values = trimmed;
}

bool cast_keeps_slots(enum type_id from, struct type to) {
    if (to.modifier != NO_MODIFIER)
        return false;
    /* Entries that differ only in trailing spaces would be one char value twice. */
    bool are_texts = type_is_string(from) && type_is_string(to.id);
    return from == to.id || (are_texts && from != TYPE_CHAR && to.id != TYPE_CHAR) ||
           (type_is_timestamp(from) && type_is_timestamp(to.id)) ||
           (from == TYPE_FLOAT4 && to.id == TYPE_FLOAT8);
}

static bool convert(const struct kernel_run *run, struct vector *vector, struct type to) {
    enum type_id from = vector->type;
    if (cast_keeps_slots(from, to))
        return true;
    if (type_is_integer(from) || (from == TYPE_NUMERIC && vector->layout != LAYOUT_TEXT))
        return cast_exact(run, vector, to);
    if (from == TYPE_DATE && type_is_timestamp(to.id))
        return vector_is_within(run, vector, DATE_FIRST, TIMESTAMP_END_DAYS - 1) &&
               vector_scale_up(run, vector, MICROS_PER_DAY);
    if (!type_is_string(from) || !type_is_string(to.id) || to.modifier != NO_MODIFIER)
        return false;
    if (from == TYPE_CHAR)
        trim_padding(run, vector);
    else
        *vector = vector_spread(run, vector);
    return true;
}

bool cast_kernel(const struct kernel_run *run, const struct vector *from, struct type to,
                 struct vector *out) {
    *out = *from;
    bool is_done = convert(run, out, to);
    out->type = to.id;
    return is_done;
}
