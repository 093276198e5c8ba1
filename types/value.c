#include "types/value.h"

#include <math.h>

#include "types/array.h"
#include "types/datetime.h"
#include "types/json.h"
#include "types/numeric.h"

/* An encoded value starts with one of these. A narrow numeric adds its scale to TAG_PLAIN. */
enum { TAG_NULL, TAG_WIDE, TAG_PLAIN };

#define VARINT_BITS 7
#define VARINT_MORE 0x80

int text_check_buffer(const struct buffer *buffer, struct error *err) {
    PROPAGATE(buffer_check(buffer, err));
    if (buffer->size > TEXT_MAX_SIZE)
        return FAIL(err, SQLSTATE_LIMIT_EXCEEDED, "requested length too large");
    return 0;
}

int text_from_buffer(struct buffer *buffer, struct arena *arena, struct text *out,
                     struct error *err) {
    int rc = 0;
    TRY(text_check_buffer(buffer, err));
    *out = text_of((const char *)buffer->data, buffer->size);
    if (buffer->size > TEXT_INLINE_SIZE) {
        char *copy = arena_alloc(arena, buffer->size, err);
        TRY(copy ? 0 : -1);
        out->pointer = memcpy(copy, buffer->data, buffer->size);
    }
out:
    buffer_release(buffer);
    return rc;
}

int text_compare(const struct text *a, const struct text *b) {
    uint32_t a_prefix = load_be32(a->prefix), b_prefix = load_be32(b->prefix);
    if (a_prefix != b_prefix)
        return a_prefix < b_prefix ? -1 : 1;
    int order = memcmp(text_data(a), text_data(b), MIN(a->size, b->size));
    return order != 0 ? COMPARE(order, 0) : COMPARE(a->size, b->size);
}

struct text text_trim_padding(const struct text *text) {
    const char *data = text_data(text);
    size_t size = text->size;
    while (size > 0 && data[size - 1] == ' ')
        size--;
    return size == text->size ? *text : text_of(data, size);
}

static int padded_compare(const struct text *a, const struct text *b) {
    struct text a_trimmed = text_trim_padding(a), b_trimmed = text_trim_padding(b);
    return text_compare(&a_trimmed, &b_trimmed);
}

int value_compare(enum type_id type, const struct value *a, const struct value *b) {
    if (type == TYPE_NUMERIC)
        return numeric_compare(a, b);
    if (type == TYPE_CHAR)
        return padded_compare(&a->text, &b->text);
    switch (type_info(type)->layout) {
    case LAYOUT_DOUBLE:
        if (isnan(a->real) || isnan(b->real))
            return (isnan(a->real) != 0) - (isnan(b->real) != 0);
        return COMPARE(a->real, b->real);
    case LAYOUT_INTERVAL:
        return COMPARE(interval_span(&a->interval), interval_span(&b->interval));
    case LAYOUT_TEXT:
        if (type_is_array(type))
            return array_compare(type_scalar(type), &a->text, &b->text);
        return (type == TYPE_JSONB ? jsonb_compare : text_compare)(&a->text, &b->text);
    default:
        return COMPARE(a->integer, b->integer);
    }
}

static enum layout layout_of(enum type_id type, const struct value *value) {
    return type == TYPE_NUMERIC && value->is_wide ? LAYOUT_TEXT : type_info(type)->layout;
}

size_t value_text_size(enum type_id type, const struct value *value) {
    return !value->is_null && layout_of(type, value) == LAYOUT_TEXT ? value->text.size : 0;
}

struct value value_copy(enum type_id type, const struct value *value, struct arena *arena) {
    struct value copy = *value;
    if (value_text_size(type, value) > TEXT_INLINE_SIZE)
        copy.text.pointer = arena_copy(arena, copy.text.pointer, copy.text.size);
    return copy;
}

/* A varint of up to 128 bits, with the sign in the lowest. */
static void put_integer(struct buffer *out, int128 integer) {
    uint128 bits = (uint128)integer << 1 ^ (uint128)(integer >> 127);
    uint8_t bytes[128 / VARINT_BITS + 1];
    size_t size = 0;
    for (; bits >= VARINT_MORE; bits >>= VARINT_BITS)
        bytes[size++] = (uint8_t)bits | VARINT_MORE;
    bytes[size++] = (uint8_t)bits;
    buffer_put(out, bytes, size);
}

static int128 take_integer(struct reader *in) {
    uint128 bits = 0;
    for (int shift = 0; shift < 128; shift += VARINT_BITS) {
        uint8_t byte = reader_u8(in);
        bits |= (uint128)(byte & (VARINT_MORE - 1)) << shift;
        if (byte < VARINT_MORE)
            return (int128)(bits >> 1) ^ -(int128)(bits & 1);
    }
    in->failed = true;
    return 0;
}

void value_encode(struct buffer *out, enum type_id type, const struct value *value) {
    if (value->is_null) {
        buffer_u8(out, TAG_NULL);
        return;
    }
    if (type == TYPE_NUMERIC)
        buffer_u8(out, value->is_wide ? TAG_WIDE : (uint8_t)(TAG_PLAIN + value->scale));
    else
        buffer_u8(out, TAG_PLAIN);
    switch (layout_of(type, value)) {
    case LAYOUT_DOUBLE:
        buffer_double(out, value->real);
        break;
    case LAYOUT_INTERVAL:
        put_integer(out, value->interval.micros);
        put_integer(out, value->interval.days);
        put_integer(out, value->interval.months);
        break;
    case LAYOUT_TEXT:
        buffer_bytes(out, text_data(&value->text), value->text.size);
        break;
    default:
        put_integer(out, value->integer);
    }
}

struct value value_decode(struct reader *in, enum type_id type) {
    uint8_t tag = reader_u8(in);
    if (tag == TAG_NULL)
        return NULL_VALUE;
    in->failed |= type == TYPE_NUMERIC ? tag > TAG_PLAIN + NUMERIC_MAX_DIGITS : tag != TAG_PLAIN;
    bool is_wide = tag == TAG_WIDE;
    enum layout layout = layout_of(type, &(struct value){.is_wide = is_wide});
    if (layout == LAYOUT_DOUBLE) {
        double real = reader_double(in);
        return in->failed ? NULL_VALUE : (struct value){.real = real};
    }
    if (layout == LAYOUT_INTERVAL) {
        struct interval interval = {.micros = (int64_t)take_integer(in)};
        interval.days = (int32_t)take_integer(in);
        interval.months = (int32_t)take_integer(in);
        return in->failed ? NULL_VALUE : (struct value){.interval = interval};
    }
    if (layout == LAYOUT_TEXT) {
        struct bytes bytes = reader_bytes(in);
        return in->failed ? NULL_VALUE
                          : (struct value){.text = text_of((const char *)bytes.data, bytes.size),
                                           .is_wide = is_wide};
    }
    int128 integer = take_integer(in), limit = INT128_MAX >> (128 - 8 * layout_size(layout));
    in->failed |= integer > limit || integer < ~limit;
    return in->failed ? NULL_VALUE
                      : (struct value){.integer = integer, .scale = (uint8_t)(tag - TAG_PLAIN)};
}
