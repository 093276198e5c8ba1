#include "tests/support/samples.h"

#include <math.h>

#include "types/format.h"
#include "types/numeric.h"

static bool one_in(struct random *random, uint64_t count) {
    return random_below(random, count) == 0;
}

struct sample_shape sample_shape(struct random *random, enum type_id type) {
    static const uint64_t distincts[] = {1, 3, 50, 400, 100000};
    static const int spacing_digits[] = {0, 0, 0, 2, 7, 13, 31};
    size_t spacings = ARRAY_COUNT(spacing_digits) - (type != TYPE_NUMERIC);
    struct sample_shape shape = {.type = type};
    shape.distinct = distincts[random_below(random, ARRAY_COUNT(distincts))];
    shape.spacing = powers_of_ten[spacing_digits[random_below(random, spacings)]];
    shape.scale = type == TYPE_NUMERIC ? (uint8_t)(2 * random_below(random, 2)) : 0;
    shape.mixes_scales = type == TYPE_NUMERIC && one_in(random, 4);
    shape.has_wide = type == TYPE_NUMERIC && one_in(random, 12);
    shape.has_nulls = one_in(random, 3);
    shape.is_ascending = one_in(random, 4);
    return shape;
}

static struct value value_for(struct random *random, const struct sample_shape *shape, int64_t draw,
                              struct arena *arena) {
    if (shape->type == TYPE_FLOAT8)
        return (struct value){.real = draw == 2 ? (double)NAN : (double)draw / 4};
    if (type_info(shape->type)->layout == LAYOUT_TEXT) {
        bool is_padded = shape->type == TYPE_CHAR && one_in(random, 2);
        const char *text = arena_format(arena, "%s%lld%s", draw % 2 ? "a common prefix of " : "",
                                        (long long)draw, is_padded ? "  " : "");
        return (struct value){.text = text_of(text, strlen(text))};
    }
    if (shape->has_wide && one_in(random, 50)) {
        const char *text = arena_format(arena, "1%045d", (int)random_below(random, 3));
        return (struct value){.text = text_of(text, strlen(text)), .is_wide = true};
    }
    uint8_t added = shape->mixes_scales ? (uint8_t)random_below(random, 3) : 0;
    return (struct value){.integer = draw * shape->spacing * powers_of_ten[added],
                          .scale = shape->scale + added};
}

struct value *sample_values(struct random *random, const struct sample_shape *shape, uint32_t count,
                            struct arena *arena) {
    struct value *values = ARENA_ARRAY(arena, struct value, count);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t draw = shape->is_ascending ? i * shape->distinct / count
                                            : random_below(random, shape->distinct);
        values[i] =
            shape->has_nulls && one_in(random, 5)
                ? NULL_VALUE
                : value_for(random, shape, (int64_t)draw - (int64_t)(shape->distinct / 3), arena);
    }
    return values;
}

struct vector sample_vector(struct random *random, enum type_id type, const struct value *values,
                            uint32_t count, struct arena *arena) {
    struct vector flat = vector_from_values(type, values, count, arena);
    if (type_info(type)->layout != LAYOUT_TEXT || one_in(random, 2))
        return flat;
    struct dictionary *dictionary = ARENA_NEW(arena, struct dictionary);
    *dictionary = (struct dictionary){vector_allocate(type, LAYOUT_TEXT, count, arena), 0,
                                      dictionary_new_id()};
    struct vector codes = vector_allocate(type, LAYOUT_I16, count, arena);
    struct text *entries = dictionary->entries.values;
    for (uint32_t i = 0; i < count; i++) {
        const struct text *text = (struct text *)flat.values + i;
        uint32_t code = 0;
        while (code < dictionary->count && !text_equal(&entries[code], text))
            code++;
        if (code == dictionary->count)
            entries[dictionary->count++] = *text;
        ((int16_t *)codes.values)[i] = (int16_t)code;
    }
    vector_tighten(&codes, count);
    codes.dictionary = dictionary;
    codes.nulls = flat.nulls;
    return codes;
}

const char *sample_text(enum type_id type, const struct value *value, struct arena *arena) {
    if (value->is_null)
        return "NULL";
    struct buffer out = {0};
    value_print(&out, type, value);
    const char *text = arena_string(arena, buffer_terminate(&out));
    buffer_release(&out);
    return text;
}

int sample_compare(enum type_id type, const struct value *a, const struct value *b) {
    return a->is_null || b->is_null ? a->is_null - b->is_null : value_compare(type, a, b);
}
