/* types/array.h: arrays of one dimension, held as bytes in a value's text.
 *
 *     | count | lower bound | offset of each element | the elements, as value_encode writes them |
 *
 * The first three are 32 bits each. An empty array has no bytes at all. */
#pragma once

#include "types/value.h"

/* Borrows the text that it was opened on. */
struct array {
    enum type_id type; /* Of its elements. */
    uint32_t count;
    int32_t lower; /* The subscript of the first. */
    const uint8_t *offsets;
    struct bytes elements;
};

struct array array_open(enum type_id element_type, const struct text *text);
/* index counts from 0, whatever the lower bound. Borrows what the array borrows. */
struct value array_get(const struct array *array, uint32_t index);

/* Set the type and the lower bound, and leave the rest zero. */
struct array_builder {
    enum type_id type;
    int64_t lower;
    struct buffer offsets, elements;
};

static inline struct array_builder array_start(enum type_id element_type) {
    return (struct array_builder){.type = element_type, .lower = 1};
}

void array_add(struct array_builder *builder, const struct value *element);
void array_add_text(struct array_builder *builder, const char *data, size_t size);
/* The elements from start up to, but not including, end. */
void array_add_range(struct array_builder *builder, const struct array *from, uint32_t start,
                     uint32_t end);
/* Releases the builder, whether or not it succeeds. The result lives in the arena. */
MUST_CHECK int array_finish(struct array_builder *builder, struct arena *arena, struct value *out,
                            struct error *err);
void array_abandon(struct array_builder *builder);

MUST_CHECK int array_make(enum type_id element_type, const struct value *elements, uint32_t count,
                          int32_t lower, struct arena *arena, struct value *out, struct error *err);

/* Like value_compare, but NULL equals itself and is above all else. */
int element_compare(enum type_id type, const struct value *a, const struct value *b);
int array_compare(enum type_id element_type, const struct text *a, const struct text *b);

/* Always fails. */
MUST_CHECK int array_fail_dimensions(struct error *err);
