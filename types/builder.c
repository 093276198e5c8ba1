#include "types/builder.h"

#include "types/coder.h"
#include "types/integers.h"
#include "types/numeric.h"

#define FIRST_CAPACITY 64
#define MAX_ROWS (1U << 31)

static enum layout first_layout(enum type_id type) {
    enum layout layout = type_info(type)->layout;
    return layout_is_integer(layout) ? LAYOUT_I8 : layout;
}

void builder_init(struct builder *builder, enum type_id type, struct budget *budget) {
    *builder = (struct builder){.vector = {.type = type, .layout = first_layout(type)},
                                .text = {.budget = budget}};
}

static void free_bytes(struct builder *builder, uint8_t **bytes) {
    data_free(builder->text.budget, *bytes, builder->capacity);
    *bytes = NULL;
}

/* Makes the array of NULL flags or of display scales, if it is missing. */
static int need_bytes(struct builder *builder, uint8_t **bytes, uint8_t so_far, struct error *err) {
    if (*bytes)
        return 0;
    *bytes = data_alloc(builder->text.budget, builder->capacity, err);
    if (!*bytes)
        return -1;
    memset(*bytes, so_far, builder->count);
    return 0;
}

static void replace_values(struct builder *builder, void *values, size_t size, enum layout layout) {
    data_free(builder->text.budget, builder->vector.values, builder->values_size);
    builder->vector.values = values;
    builder->vector.layout = layout;
    builder->values_size = size;
}

static int grow_byte_arrays(struct builder *builder, uint32_t capacity, struct error *err) {
    uint8_t **arrays[] = {&builder->vector.nulls, &builder->vector.display_scales};
    uint8_t *grown[ARRAY_COUNT(arrays)] = {0};
    for (size_t i = 0; i < ARRAY_COUNT(arrays); i++) {
        if (*arrays[i] && !(grown[i] = data_alloc(builder->text.budget, capacity, err))) {
            data_free(builder->text.budget, grown[0], capacity);
            return -1;
        }
    }
    for (size_t i = 0; i < ARRAY_COUNT(arrays); i++) {
        if (grown[i])
            memcpy(grown[i], *arrays[i], builder->count);
        free_bytes(builder, arrays[i]);
        *arrays[i] = grown[i];
    }
    builder->capacity = capacity;
    return 0;
}

/* Makes room for more rows, in a layout that is the present one or a wider integer. */
static int reserve(struct builder *builder, uint32_t more, enum layout layout, struct error *err) {
    struct vector *vector = &builder->vector;
    if (more > builder->capacity - builder->count) {
        if (more > MAX_ROWS - builder->count)
            return FAIL(err, SQLSTATE_LIMIT_EXCEEDED, "cannot hold over %u rows at once", MAX_ROWS);
        uint64_t capacity =
            MAX(MAX(2ULL * builder->capacity, FIRST_CAPACITY), builder->count + more);
        PROPAGATE(grow_byte_arrays(builder, (uint32_t)MIN(capacity, MAX_ROWS), err));
    }
    size_t size = builder->capacity * layout_size(layout);
    if (size <= builder->values_size && (layout == vector->layout || builder->count == 0)) {
        vector->layout = layout;
        return 0;
    }
    size = MAX(size, builder->values_size);
    void *values = data_alloc(builder->text.budget, size, err);
    if (!values)
        return -1;
    if (layout == vector->layout)
        slots_copy(values, vector->values, layout, NULL, builder->count);
    else
        integers_copy(values, layout, vector->values, vector->layout, NULL, builder->count);
    replace_values(builder, values, size, layout);
    return 0;
}

static int reserve_integers(struct builder *builder, uint32_t more, int128 min, int128 max,
                            struct error *err) {
    struct vector *vector = &builder->vector;
    if (builder->has_value) {
        min = MIN(min, vector->min);
        max = MAX(max, vector->max);
    }
    enum layout layout = layout_for_range(min, max);
    PROPAGATE(
        reserve(builder, more, builder->count > 0 ? MAX(layout, vector->layout) : layout, err));
    if (!builder->has_value)
        integers_fill(vector->values, vector->layout, min, builder->count);
    vector->min = min;
    vector->max = max;
    return 0;
}

static void *end_of_values(const struct builder *builder) {
    return (char *)builder->vector.values + builder->count * layout_size(builder->vector.layout);
}

/* Extends the NULL flags or display scales by those of a source, which may have none. */
static int append_bytes(struct builder *builder, uint8_t **bytes, uint8_t usual,
                        const uint8_t *source, const uint32_t *rows, uint32_t count,
                        struct error *err) {
    if (source) {
        PROPAGATE(need_bytes(builder, bytes, usual, err));
        slots_copy(*bytes + builder->count, source, LAYOUT_I8, rows, count);
    } else if (*bytes) {
        memset(*bytes + builder->count, usual, count);
    }
    return 0;
}

/* Points views that borrow at copies of their bytes. */
static int own_text(struct builder *builder, struct text *texts, uint32_t count,
                    struct error *err) {
    size_t total = 0;
    for (uint32_t i = 0; i < count; i++)
        total += texts[i].size > TEXT_INLINE_SIZE ? texts[i].size : 0;
    if (total == 0)
        return 0;
    char *next = arena_alloc(&builder->text, total, err);
    if (!next)
        return -1;
    for (uint32_t i = 0; i < count; i++) {
        if (texts[i].size > TEXT_INLINE_SIZE) {
            texts[i].pointer = memcpy(next, texts[i].pointer, texts[i].size);
            next += texts[i].size;
        }
    }
    return 0;
}

static int append_coded(struct builder *builder, const struct vector *source, const uint32_t *rows,
                        uint32_t count, struct error *err) {
    const struct dictionary *dictionary = source->dictionary;
    const struct text *entries = dictionary->entries.values;
    /* Rows then share one copy of each entry. */
    bool is_worth_sharing = dictionary->count <= count / 4;
    if (is_worth_sharing) {
        struct text *owned = arena_alloc(&builder->text, dictionary->count * sizeof *owned, err);
        if (!owned)
            return -1;
        memcpy(owned, entries, dictionary->count * sizeof *owned);
        PROPAGATE(own_text(builder, owned, dictionary->count, err));
        entries = owned;
    }
    struct text *texts = end_of_values(builder);
    for (uint32_t done = 0; done < count; done += VECTOR_ROWS) {
        uint32_t codes[VECTOR_ROWS], part = MIN(count - done, VECTOR_ROWS);
        integers_copy(codes, LAYOUT_I32, vector_slice(source, rows ? 0 : done).values,
                      source->layout, rows ? rows + done : NULL, part);
        slots_copy(texts + done, entries, LAYOUT_TEXT, codes, part);
    }
    return is_worth_sharing ? 0 : own_text(builder, texts, count, err);
}

/* Turns the codes held so far into text, which borrows the coder's bytes. */
static int drop_codes(struct builder *builder, struct error *err) {
    struct vector *vector = &builder->vector;
    if (!vector->dictionary)
        return 0;
    size_t size = builder->capacity * sizeof(struct text);
    struct text *texts = data_alloc(builder->text.budget, size, err);
    if (!texts)
        return -1;
    const struct text *entries = vector->dictionary->entries.values;
    for (uint32_t i = 0; i < builder->count; i++)
        texts[i] = entries[(size_t)integer_at(vector->values, vector->layout, i)];
    replace_values(builder, texts, size, LAYOUT_TEXT);
    vector->dictionary = NULL;
    return 0;
}

/* Appends as many of the rows as can stay coded, and says how many. */
static int append_codes(struct builder *builder, const struct vector *source, const uint32_t *rows,
                        uint32_t count, uint32_t *done, struct error *err) {
    struct vector *vector = &builder->vector;
    if (!builder->coder)
        builder->coder = coder_create(vector->type, false, builder->text.budget);
    for (uint32_t part; (part = MIN(count - *done, VECTOR_ROWS)) > 0; *done += part) {
        int16_t codes[VECTOR_ROWS];
        struct vector slice = vector_slice(source, rows ? 0 : *done);
        const uint32_t *named = rows ? rows + *done : NULL;
        if (!coder_encode(builder->coder, &slice, named, part, codes))
            return 0;
        const struct dictionary *dictionary = coder_dictionary(builder->coder);
        PROPAGATE(reserve_integers(builder, part, 0, dictionary->count - 1, err));
        vector->dictionary = dictionary;
        integers_copy(end_of_values(builder), vector->layout, codes, LAYOUT_I16, NULL, part);
        if (slice.is_constant)
            slice.nulls = vector_is_null(&slice, 0) ? memset(codes, 1, part) : NULL;
        PROPAGATE(append_bytes(builder, &vector->nulls, 0, slice.nulls,
                               slice.is_constant ? NULL : named, part, err));
        builder->has_value = true;
        builder->count += part;
    }
    return 0;
}

static int numerics_to_text(struct builder *builder, struct error *err) {
    size_t size = builder->capacity * sizeof(struct text);
    struct vector texts = {.type = TYPE_NUMERIC, .layout = LAYOUT_TEXT};
    if (!(texts.values = data_alloc(builder->text.budget, size, err)))
        return -1;
    for (uint32_t i = 0; i < builder->count; i++) {
        struct value value = vector_get(&builder->vector, i);
        vector_set_slot(&texts, i, &value, &builder->text);
    }
    replace_values(builder, texts.values, size, LAYOUT_TEXT);
    free_bytes(builder, &builder->vector.display_scales);
    builder->vector.scale = 0;
    return 0;
}

static int raise_scale(struct builder *builder, uint8_t scale, struct error *err) {
    struct vector *vector = &builder->vector;
    int128 factor = powers_of_ten[scale - vector->scale];
    if (builder->has_value) {
        int128 min = vector->min * factor, max = vector->max * factor;
        PROPAGATE(need_bytes(builder, &vector->display_scales, vector->scale, err));
        PROPAGATE(reserve_integers(builder, 0, min, max, err));
        for (uint32_t i = 0; i < builder->count; i++)
            integer_set(vector->values, vector->layout, i,
                        integer_at(vector->values, vector->layout, i) * factor);
        vector->min = min;
        vector->max = max;
    }
    vector->scale = scale;
    return 0;
}

/* Changes the form of the numerics held so far, if need be, so that this one can join them. */
static int admit_numeric(struct builder *builder, const struct value *value, struct error *err) {
    const struct vector *vector = &builder->vector;
    if (vector->layout == LAYOUT_TEXT || (!value->is_wide && value->scale == vector->scale))
        return 0;
    if (value->is_wide)
        return numerics_to_text(builder, err);
    if (value->scale < vector->scale)
        return numeric_fits_scale(value->integer, vector->scale - value->scale)
                   ? 0
                   : numerics_to_text(builder, err);
    uint8_t added = value->scale - vector->scale;
    if (numeric_fits_scale(vector->min, added) && numeric_fits_scale(vector->max, added))
        return raise_scale(builder, value->scale, err);
    return numerics_to_text(builder, err);
}

static int append_repeated(struct builder *builder, const struct value *value, uint32_t count,
                           struct error *err) {
    struct vector *vector = &builder->vector;
    bool is_numeric = vector->type == TYPE_NUMERIC && !value->is_null;
    if (is_numeric)
        PROPAGATE(admit_numeric(builder, value, err));
    uint8_t display_scale = vector->scale;
    if (layout_is_integer(vector->layout)) {
        int128 integer = value->is_null ? vector->min : value->integer;
        if (is_numeric && value->scale != vector->scale) {
            display_scale = value->scale;
            integer *= powers_of_ten[vector->scale - value->scale];
        }
        PROPAGATE(reserve_integers(builder, count, integer, integer, err));
        integers_fill(end_of_values(builder), vector->layout, integer, count);
    } else {
        PROPAGATE(reserve(builder, count, vector->layout, err));
        char *first = end_of_values(builder);
        vector_set_slot(vector, builder->count, value, &builder->text);
        if (vector->layout == LAYOUT_TEXT)
            PROPAGATE(own_text(builder, (struct text *)first, 1, err));
        for (size_t i = 1, size = layout_size(vector->layout); i < count; i++)
            memcpy(first + i * size, first, size);
    }

    if (value->is_null)
        PROPAGATE(need_bytes(builder, &vector->nulls, 0, err));
    if (display_scale != vector->scale)
        PROPAGATE(need_bytes(builder, &vector->display_scales, vector->scale, err));
    if (vector->nulls)
        memset(vector->nulls + builder->count, value->is_null, count);
    if (vector->display_scales)
        memset(vector->display_scales + builder->count, display_scale, count);
    builder->has_value |= !value->is_null;
    builder->count += count;
    return 0;
}

int builder_append_value(struct builder *builder, const struct value *value, struct error *err) {
    PROPAGATE(drop_codes(builder, err));
    return append_repeated(builder, value, 1, err);
}

static bool numerics_are_alike(struct builder *builder, const struct vector *source) {
    struct vector *vector = &builder->vector;
    if (source->layout == LAYOUT_TEXT || vector->layout == LAYOUT_TEXT)
        return source->layout == vector->layout;
    if (!builder->has_value)
        vector->scale = source->scale;
    return vector->scale == source->scale;
}

static int append_values(struct builder *builder, const struct vector *source, const uint32_t *rows,
                         uint32_t count, struct error *err) {
    struct vector *vector = &builder->vector;
    if (source->is_constant) {
        struct value value = vector_get(source, 0);
        return append_repeated(builder, &value, count, err);
    }
    if (vector->type == TYPE_NUMERIC && !numerics_are_alike(builder, source)) {
        for (uint32_t i = 0; i < count; i++) {
            struct value value = vector_get(source, rows ? rows[i] : i);
            PROPAGATE(append_repeated(builder, &value, 1, err));
        }
        return 0;
    }

    if (layout_is_integer(vector->layout)) {
        ASSERT(layout_is_integer(source->layout) && !source->dictionary);
        PROPAGATE(reserve_integers(builder, count, source->min, source->max, err));
        integers_copy(end_of_values(builder), vector->layout, source->values, source->layout, rows,
                      count);
    } else if (source->dictionary) {
        PROPAGATE(reserve(builder, count, LAYOUT_TEXT, err));
        PROPAGATE(append_coded(builder, source, rows, count, err));
    } else {
        ASSERT(source->layout == vector->layout);
        PROPAGATE(reserve(builder, count, vector->layout, err));
        slots_copy(end_of_values(builder), source->values, vector->layout, rows, count);
        if (vector->layout == LAYOUT_TEXT)
            PROPAGATE(own_text(builder, end_of_values(builder), count, err));
    }
    PROPAGATE(append_bytes(builder, &vector->nulls, 0, source->nulls, rows, count, err));
    PROPAGATE(append_bytes(builder, &vector->display_scales, vector->scale, source->display_scales,
                           rows, count, err));
    builder->has_value = true;
    builder->count += count;
    return 0;
}

int builder_append(struct builder *builder, const struct vector *source, const uint32_t *rows,
                   uint32_t count, struct error *err) {
    uint32_t done = 0;
    if (builder->vector.dictionary ||
        (builder->keeps_codes && source->dictionary && builder->count == 0))
        PROPAGATE(append_codes(builder, source, rows, count, &done, err));
    if (done == count)
        return 0;
    PROPAGATE(drop_codes(builder, err));
    struct vector rest = vector_slice(source, rows ? 0 : done);
    return append_values(builder, &rest, rows ? rows + done : NULL, count - done, err);
}

size_t builder_size(const struct builder *builder) {
    size_t byte_arrays =
        (size_t)(builder->vector.nulls != NULL) + (builder->vector.display_scales != NULL);
    return builder->values_size + byte_arrays * builder->capacity + builder->text.size;
}

size_t builder_used_size(const struct builder *builder) {
    return builder->count * layout_size(builder->vector.layout) + builder->text.size -
           builder->text.left;
}

void builder_clear(struct builder *builder) {
    struct vector *vector = &builder->vector;
    free_bytes(builder, &vector->nulls);
    free_bytes(builder, &vector->display_scales);
    *vector = (struct vector){
        .values = vector->values, .type = vector->type, .layout = first_layout(vector->type)};
    builder->count = 0;
    builder->has_value = false;
    arena_reset(&builder->text);
}

void builder_release(struct builder *builder) {
    free_bytes(builder, &builder->vector.nulls);
    free_bytes(builder, &builder->vector.display_scales);
    data_free(builder->text.budget, builder->vector.values, builder->values_size);
    arena_release(&builder->text);
    coder_destroy(builder->coder);
    builder_init(builder, builder->vector.type, builder->text.budget);
}
