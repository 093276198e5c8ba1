#include "types/array.h"

#define WORD sizeof(uint32_t)
#define HEADER_SIZE (2 * WORD)

struct array array_open(enum type_id element_type, const struct text *text) {
    struct reader in = reader_of((struct bytes){(const uint8_t *)text_data(text), text->size});
    struct array array = {.type = element_type};
    array.count = reader_u32(&in);
    array.lower = (int32_t)reader_u32(&in);
    array.offsets = reader_take(&in, array.count * WORD);
    array.elements = (struct bytes){in.next, in.left};
    return in.failed ? (struct array){.type = element_type, .lower = 1} : array;
}

struct value array_get(const struct array *array, uint32_t index) {
    struct reader in = reader_of(array->elements);
    reader_take(&in, load_be32(array->offsets + index * WORD));
    return value_decode(&in, array->type);
}

void array_add(struct array_builder *builder, const struct value *element) {
    buffer_u32(&builder->offsets, (uint32_t)builder->elements.size);
    value_encode(&builder->elements, builder->type, element);
}

void array_add_text(struct array_builder *builder, const char *data, size_t size) {
    array_add(builder, &(struct value){.text = text_of(data, size)});
}

void array_add_range(struct array_builder *builder, const struct array *from, uint32_t start,
                     uint32_t end) {
    for (uint32_t i = start; i < end; i++) {
        struct value element = array_get(from, i);
        array_add(builder, &element);
    }
}

void array_abandon(struct array_builder *builder) {
    buffer_release(&builder->offsets);
    buffer_release(&builder->elements);
}

static int assemble(const struct array_builder *builder, struct arena *arena, struct value *out,
                    struct error *err) {
    PROPAGATE(buffer_check(&builder->offsets, err));
    PROPAGATE(buffer_check(&builder->elements, err));
    size_t count = builder->offsets.size / WORD;
    size_t size = HEADER_SIZE + builder->offsets.size + builder->elements.size;
    if (count == 0) {
        *out = (struct value){0};
        return 0;
    }
    if (size > TEXT_MAX_SIZE)
        return FAIL(err, SQLSTATE_LIMIT_EXCEEDED, "array size exceeds the maximum allowed");
    if (builder->lower < INT32_MIN || builder->lower + (int64_t)count > INT32_MAX)
        return FAIL(err, SQLSTATE_LIMIT_EXCEEDED, "array lower bound is too large");
    char *data = arena_alloc(arena, size, err);
    if (!data)
        return -1;
    store_be32(data, (uint32_t)count);
    store_be32(data + WORD, (uint32_t)builder->lower);
    memcpy(mempcpy(data + HEADER_SIZE, builder->offsets.data, builder->offsets.size),
           builder->elements.data, builder->elements.size);
    *out = (struct value){.text = text_of(data, size)};
    return 0;
}

int array_finish(struct array_builder *builder, struct arena *arena, struct value *out,
                 struct error *err) {
    int rc = assemble(builder, arena, out, err);
    array_abandon(builder);
    return rc;
}

int array_make(enum type_id element_type, const struct value *elements, uint32_t count,
               int32_t lower, struct arena *arena, struct value *out, struct error *err) {
    struct array_builder builder = {.type = element_type, .lower = lower};
    for (uint32_t i = 0; i < count; i++)
        array_add(&builder, &elements[i]);
    return array_finish(&builder, arena, out, err);
}

int element_compare(enum type_id type, const struct value *a, const struct value *b) {
    return a->is_null || b->is_null ? a->is_null - b->is_null : value_compare(type, a, b);
}

int array_compare(enum type_id element_type, const struct text *a, const struct text *b) {
    struct array left = array_open(element_type, a), right = array_open(element_type, b);
    for (uint32_t i = 0; i < MIN(left.count, right.count); i++) {
        struct value x = array_get(&left, i), y = array_get(&right, i);
        int order = element_compare(element_type, &x, &y);
        if (order != 0)
            return order;
    }
    return left.count != right.count ? COMPARE(left.count, right.count)
                                     : COMPARE(left.lower, right.lower);
}

int array_fail_dimensions(struct error *err) {
    return FAIL(err, SQLSTATE_UNSUPPORTED, "arrays of more than one dimension are not supported");
}
