#include "types/vector.h"

#include "types/integers.h"
#include "types/numeric.h"

uint64_t dictionary_new_id(void) {
    static atomic_uint_fast64_t last_id;
    return ++last_id;
}

enum layout layout_for_range(int128 min, int128 max) {
    /* A negative number needs as many bits as its complement. */
    int128 largest = MAX(max, ~min);
    return largest <= INT8_MAX    ? LAYOUT_I8
           : largest <= INT16_MAX ? LAYOUT_I16
           : largest <= INT32_MAX ? LAYOUT_I32
           : largest <= INT64_MAX ? LAYOUT_I64
                                  : LAYOUT_I128;
}

struct vector vector_allocate(enum type_id type, enum layout layout, uint32_t count,
                              struct arena *arena) {
    struct vector vector = {.type = type, .layout = layout};
    vector.values = arena_take(arena, count * layout_size(layout));
    if (layout_is_integer(layout)) {
        vector.max = INT128_MAX >> (128 - 8 * layout_size(layout));
        vector.min = ~vector.max;
    }
    return vector;
}

bool numeric_fits_scale(int128 integer, uint8_t added_digits) {
    int128 limit = powers_of_ten[NUMERIC_MAX_DIGITS - added_digits];
    return integer < limit && integer > -limit;
}

/* The scale that all the numerics can share, or -1 if they must be held as text. */
static int shared_scale(const struct value *values, uint32_t count) {
    uint8_t scale = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (!values[i].is_null && values[i].is_wide)
            return -1;
        if (!values[i].is_null)
            scale = MAX(scale, values[i].scale);
    }
    for (uint32_t i = 0; i < count; i++)
        if (!values[i].is_null && !numeric_fits_scale(values[i].integer, scale - values[i].scale))
            return -1;
    return scale;
}

static int128 scaled_integer(enum type_id type, const struct value *value, uint8_t scale) {
    if (type != TYPE_NUMERIC || value->scale == scale)
        return value->integer;
    return value->integer * powers_of_ten[scale - value->scale];
}

static struct vector integers_from_values(enum type_id type, const struct value *values,
                                          uint32_t count, uint8_t scale, struct arena *arena) {
    int128 min = INT128_MAX, max = INT128_MIN;
    bool scales_differ = false;
    for (uint32_t i = 0; i < count; i++) {
        if (values[i].is_null)
            continue;
        int128 integer = scaled_integer(type, &values[i], scale);
        min = MIN(min, integer);
        max = MAX(max, integer);
        scales_differ |= type == TYPE_NUMERIC && values[i].scale != scale;
    }
    if (min > max)
        min = max = 0;

    struct vector vector = vector_allocate(type, layout_for_range(min, max), count, arena);
    vector.min = min;
    vector.max = max;
    vector.scale = scale;
    for (uint32_t i = 0; i < count; i++)
        integer_set(vector.values, vector.layout, i,
                    values[i].is_null ? min : scaled_integer(type, &values[i], scale));
    if (scales_differ) {
        vector.display_scales = arena_take(arena, count);
        for (uint32_t i = 0; i < count; i++)
            vector.display_scales[i] = values[i].is_null ? scale : values[i].scale;
    }
    return vector;
}

void vector_set_slot(struct vector *vector, uint32_t slot, const struct value *value,
                     struct arena *arena) {
    static const struct value zero;
    const struct value *held = value->is_null ? &zero : value;
    if (vector->layout == LAYOUT_DOUBLE)
        ((double *)vector->values)[slot] = held->real;
    else if (vector->layout == LAYOUT_INTERVAL)
        ((struct interval *)vector->values)[slot] = held->interval;
    else if (vector->type == TYPE_NUMERIC)
        ((struct text *)vector->values)[slot] = numeric_to_text(held, arena);
    else
        ((struct text *)vector->values)[slot] = held->text;
}

struct vector vector_from_values(enum type_id type, const struct value *values, uint32_t count,
                                 struct arena *arena) {
    int scale = type == TYPE_NUMERIC ? shared_scale(values, count) : 0;
    enum layout layout = scale < 0 ? LAYOUT_TEXT : type_info(type)->layout;
    struct vector vector;
    if (layout_is_integer(layout)) {
        vector = integers_from_values(type, values, count, (uint8_t)scale, arena);
    } else {
        vector = vector_allocate(type, layout, count, arena);
        for (uint32_t i = 0; i < count; i++)
            vector_set_slot(&vector, i, &values[i], arena);
    }
    for (uint32_t i = 0; i < count; i++) {
        if (!values[i].is_null)
            continue;
        if (!vector.nulls)
            vector.nulls = arena_new(arena, count, 1);
        vector.nulls[i] = 1;
    }
    return vector;
}

struct vector vector_constant(enum type_id type, const struct value *value, struct arena *arena) {
    struct vector vector = vector_from_values(type, value, 1, arena);
    vector.is_constant = true;
    return vector;
}

/* Each value is made where it is returned: copying one that was just written in parts stalls. */
struct value vector_get(const struct vector *vector, uint32_t row) {
    size_t slot = vector->is_constant ? 0 : row;
    if (vector->nulls && vector->nulls[slot])
        return NULL_VALUE;
    if (vector->dictionary) {
        const struct text *entries = vector->dictionary->entries.values;
        return (struct value){
            .text = entries[(size_t)integer_at(vector->values, vector->layout, slot)]};
    }
    if (layout_is_integer(vector->layout)) {
        int128 integer = integer_at(vector->values, vector->layout, slot);
        uint8_t scale = vector->display_scales ? vector->display_scales[slot] : vector->scale;
        if (scale != vector->scale)
            integer /= powers_of_ten[vector->scale - scale];
        return (struct value){.integer = integer, .scale = scale};
    }
    if (vector->layout == LAYOUT_DOUBLE)
        return (struct value){.real = ((const double *)vector->values)[slot]};
    if (vector->layout == LAYOUT_INTERVAL)
        return (struct value){.interval = ((const struct interval *)vector->values)[slot]};
    if (vector->type == TYPE_NUMERIC)
        return numeric_from_text((const struct text *)vector->values + slot);
    return (struct value){.text = ((const struct text *)vector->values)[slot]};
}

void vector_prefetch(const struct vector *vector, const uint32_t *rows, uint32_t count) {
    size_t size = layout_size(vector->layout);
    for (uint32_t i = 0; !vector->is_constant && i < count; i++)
        __builtin_prefetch((const char *)vector->values + rows[i] * size, 0, 2);
}

struct vector vector_slice(const struct vector *vector, uint32_t start) {
    struct vector slice = *vector;
    if (vector->is_constant || start == 0)
        return slice;
    slice.values = (char *)slice.values + start * layout_size(slice.layout);
    if (slice.nulls)
        slice.nulls += start;
    if (slice.display_scales)
        slice.display_scales += start;
    return slice;
}

void slots_copy(void *to, const void *from, enum layout layout, const uint32_t *rows,
                size_t count) {
    /* Slots that are not integers move as integers of their size. */
    enum layout alike = layout_is_integer(layout) ? layout
                        : layout == LAYOUT_DOUBLE ? LAYOUT_I64
                                                  : LAYOUT_I128;
    integers_copy(to, alike, from, alike, rows, count);
}

static void *gathered(const void *from, enum layout layout, const uint32_t *rows, uint32_t count,
                      struct arena *arena) {
    if (!from)
        return NULL;
    void *to = arena_take(arena, count * layout_size(layout));
    slots_copy(to, from, layout, rows, count);
    return to;
}

struct vector vector_gather(const struct vector *vector, const uint32_t *rows, uint32_t count,
                            struct arena *arena) {
    struct vector result = *vector;
    if (vector->is_constant)
        return result;
    result.values = gathered(vector->values, vector->layout, rows, count, arena);
    result.nulls = gathered(vector->nulls, LAYOUT_I8, rows, count, arena);
    result.display_scales = gathered(vector->display_scales, LAYOUT_I8, rows, count, arena);
    return result;
}

struct vector vector_flatten(const struct vector *vector, uint32_t count, struct arena *arena) {
    struct vector flat = *vector;
    if (vector->is_constant) {
        flat.is_constant = false;
        return vector_gather(&flat, ARENA_ARRAY(arena, uint32_t, count), count, arena);
    }
    if (vector->dictionary) {
        struct vector codes = vector_to_layout(vector, count, LAYOUT_I32, arena);
        flat = vector_gather(&vector->dictionary->entries, codes.values, count, arena);
        flat.type = vector->type;
        flat.nulls = vector->nulls;
    }
    return flat;
}

struct vector vector_to_layout(const struct vector *vector, uint32_t count, enum layout layout,
                               struct arena *arena) {
    struct vector result = *vector;
    if (vector->layout == layout)
        return result;
    uint32_t slots = vector->is_constant ? 1 : count;
    result.layout = layout;
    result.values = arena_take(arena, slots * layout_size(layout));
    integers_copy(result.values, layout, vector->values, vector->layout, NULL, slots);
    return result;
}

void vector_tighten(struct vector *vector, uint32_t count) {
    if (count > 0 && layout_is_integer(vector->layout))
        integers_bounds(vector->values, vector->layout, vector->is_constant ? 1 : count,
                        &vector->min, &vector->max);
}

static bool bytes_are_within(const uint8_t *bytes, uint32_t count, uint8_t most) {
    int128 min = 0, max = 0;
    if (bytes && count > 0)
        integers_bounds(bytes, LAYOUT_I8, count, &min, &max);
    return min >= 0 && max <= most;
}

static bool has_suitable_slots(const struct vector *vector) {
    enum layout usual = type_info(vector->type)->layout;
    if (vector->dictionary)
        return usual == LAYOUT_TEXT && vector->layout <= LAYOUT_I32 && vector->min >= 0 &&
               vector->max < vector->dictionary->count;
    return vector->layout == usual ||
           (layout_is_integer(usual) && layout_is_integer(vector->layout)) ||
           (vector->type == TYPE_NUMERIC && vector->layout == LAYOUT_TEXT);
}

bool vector_is_sound(const struct vector *vector, uint32_t count) {
    return has_suitable_slots(vector) && bytes_are_within(vector->nulls, count, 1) &&
           bytes_are_within(vector->display_scales, count, vector->scale);
}
