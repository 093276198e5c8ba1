#include "engine/operators/match.h"

#include "types/integers.h"

static void match_integers(const struct vector *keys, const uint32_t *rows,
                           const struct vector *held, const uint32_t *held_rows, uint32_t count,
                           uint8_t *mask) {
    int64_t offered[VECTOR_ROWS];
    integers_copy(offered, LAYOUT_I64, keys->values, keys->layout, rows, count);
#define MATCH_CASE(layout, type)                                           \
    case layout:                                                           \
        for (uint32_t i = 0; i < count; i++)                               \
            mask[i] &= offered[i] == ((const type *)values)[held_rows[i]]; \
        break;
    const void *values = held->values;
    switch (held->layout) {
        FOR_NARROW_LAYOUTS(MATCH_CASE)
    default:
        UNREACHABLE();
    }
}

static void match_texts(const struct vector *keys, const uint32_t *rows, const struct vector *held,
                        const uint32_t *held_rows, uint32_t count, uint8_t *mask) {
    uint32_t codes[VECTOR_ROWS];
    const struct text *offered = keys->values, *texts = held->values;
    if (keys->dictionary) {
        integers_copy(codes, LAYOUT_I32, keys->values, keys->layout, rows, count);
        offered = keys->dictionary->entries.values;
        rows = codes;
    }
    for (uint32_t i = 0; i < count; i++) {
        const struct text *a = &offered[rows[i]], *b = &texts[held_rows[i]];
        if (LIKELY(text_equal(a, b)))
            continue;
        mask[i] &= !type_compares_by_bytes(keys->type) &&
                   value_compare(keys->type, &(struct value){.text = *a},
                                 &(struct value){.text = *b}) == 0;
    }
}

static void match_values(const struct vector *keys, const uint32_t *rows, const struct vector *held,
                         const uint32_t *held_rows, uint32_t count, uint8_t *mask) {
    if (keys->layout <= LAYOUT_I64 && held->layout <= LAYOUT_I64 && keys->scale == held->scale &&
        !keys->is_constant) {
        match_integers(keys, rows, held, held_rows, count, mask);
    } else if (held->layout == LAYOUT_TEXT && held->type != TYPE_NUMERIC && !keys->is_constant) {
        match_texts(keys, rows, held, held_rows, count, mask);
    } else {
        for (uint32_t i = 0; i < count; i++) {
            struct value a = vector_get(keys, rows[i]), b = vector_get(held, held_rows[i]);
            mask[i] &= !a.is_null && !b.is_null && value_compare(held->type, &a, &b) == 0;
        }
    }
}

void keys_match(const struct vector *keys, const uint32_t *rows, const struct vector *held,
                const uint32_t *held_rows, uint32_t count, bool nulls_match, uint8_t *mask) {
    if (!keys->nulls && !held->nulls) {
        match_values(keys, rows, held, held_rows, count, mask);
        return;
    }
    uint8_t equal[VECTOR_ROWS];
    memset(equal, 1, count);
    match_values(keys, rows, held, held_rows, count, equal);
    for (uint32_t i = 0; i < count; i++) {
        bool a = vector_is_null(keys, rows[i]), b = vector_is_null(held, held_rows[i]);
        mask[i] &= a || b ? a && b && nulls_match : equal[i];
    }
}
