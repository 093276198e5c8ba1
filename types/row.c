#include "types/row.h"

#include <math.h>
#include <stdio.h>

#include "types/array.h"
#include "types/datetime.h"
#include "types/json.h"
#include "types/numeric.h"

#define SIGN_BIT ((uint64_t)1 << 63)

/* The first byte of a numeric's key. */
enum { KEY_MINUS_INFINITY, KEY_NEGATIVE, KEY_ZERO, KEY_POSITIVE, KEY_INFINITY, KEY_NAN };

/* What comes next in an array's key. */
enum { KEY_END, KEY_ELEMENT, KEY_NULL_ELEMENT };

void row_encode(struct buffer *out, const struct type *types, const struct value *values,
                uint32_t count) {
    buffer_varint(out, count);
    for (uint32_t i = 0; i < count; i++)
        value_encode(out, types[i].id, &values[i]);
}

bool row_decode(struct bytes row, const struct type *types, uint32_t count, struct value *out) {
    struct reader in = reader_of(row);
    uint32_t present = reader_below(&in, (uint64_t)count + 1);
    for (uint32_t i = 0; i < count; i++)
        out[i] = i < present ? value_decode(&in, types[i].id) : NULL_VALUE;
    return reader_done(&in);
}

static void append_real(struct buffer *out, double real) {
    uint64_t bits;
    real = real == 0 ? 0 : real;
    memcpy(&bits, &real, sizeof bits);
    buffer_u64(out, isnan(real) ? UINT64_MAX : real < 0 ? ~bits : bits | SIGN_BIT);
}

/* Text holds no zero byte, so one ends it. */
static void append_text(struct buffer *out, struct text text) {
    buffer_put(out, text_data(&text), text.size);
    buffer_u8(out, 0);
}

/* A zero byte is followed by 1, and the end is two zeros. */
static void append_binary(struct buffer *out, const struct text *text) {
    const char *data = text_data(text);
    for (uint32_t i = 0; i < text->size; i++) {
        buffer_u8(out, (uint8_t)data[i]);
        if (data[i] == 0)
            buffer_u8(out, 1);
    }
    buffer_u16(out, 0);
}

static void append_array(struct buffer *out, enum type_id element_type, const struct text *text) {
    struct array array = array_open(element_type, text);
    for (uint32_t i = 0; i < array.count; i++) {
        struct value element = array_get(&array, i);
        buffer_u8(out, element.is_null ? KEY_NULL_ELEMENT : KEY_ELEMENT);
        if (!element.is_null)
            key_append(out, element_type, &element);
    }
    buffer_u8(out, KEY_END);
    buffer_u32(out, (uint32_t)array.lower ^ (uint32_t)INT32_MIN);
}

/* The exponent, then the significant digits and a terminator; all inverted if it is negative. */
static void append_magnitude(struct buffer *out, const struct text *text, bool is_negative) {
    const char *first = text_data(text), *end = first + text->size;
    const char *point = memchr(first, '.', text->size);
    point = point ? point : end;
    while (*first < '1')
        first++;
    while (end[-1] < '1')
        end--;
    uint32_t inversion = is_negative ? UINT32_MAX : 0;
    int32_t exponent = (int32_t)(point - first) + (first > point);
    buffer_u32(out, (uint32_t)exponent ^ (uint32_t)INT32_MIN ^ inversion);
    for (const char *digit = first; digit < end; digit++)
        if (digit != point)
            buffer_u8(out, (uint8_t)((uint8_t)*digit ^ inversion));
    buffer_u8(out, (uint8_t)inversion);
}

static void append_numeric(struct buffer *out, const struct value *value) {
    enum numeric_class class = numeric_classify(value);
    int sign = numeric_sign(value);
    if (class != NUMERIC_FINITE) {
        buffer_u8(out, class == NUMERIC_NAN ? KEY_NAN : (uint8_t)(KEY_ZERO + 2 * sign));
        return;
    }
    buffer_u8(out, (uint8_t)(KEY_ZERO + sign));
    if (sign != 0) {
        char room[NUMERIC_TEXT_ROOM];
        struct text text = numeric_spell(value, room);
        append_magnitude(out, &text, sign < 0);
    }
}

void key_append(struct buffer *out, enum type_id type, const struct value *value) {
    enum layout layout = type_info(type)->layout;
    if (type == TYPE_NUMERIC) {
        append_numeric(out, value);
    } else if (layout == LAYOUT_DOUBLE) {
        append_real(out, value->real);
    } else if (layout == LAYOUT_INTERVAL) {
        int128 span = interval_span(&value->interval);
        buffer_u64(out, (uint64_t)(span >> 64) ^ SIGN_BIT);
        buffer_u64(out, (uint64_t)span);
    } else if (type == TYPE_BYTEA || type == TYPE_UUID) {
        append_binary(out, &value->text);
    } else if (type == TYPE_JSONB) {
        jsonb_put_identity(out, &value->text);
        buffer_u8(out, 0);
    } else if (type_is_array(type)) {
        append_array(out, type_scalar(type), &value->text);
    } else if (layout == LAYOUT_TEXT) {
        append_text(out, type == TYPE_CHAR ? text_trim_padding(&value->text) : value->text);
    } else {
        buffer_u64(out, (uint64_t)value->integer ^ SIGN_BIT);
    }
}

static double read_real(struct reader *in) {
    uint64_t bits = reader_u64(in);
    bits = bits & SIGN_BIT ? bits ^ SIGN_BIT : ~bits;
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

static struct bytes read_until(struct reader *in, uint8_t terminator) {
    const uint8_t *end = in->left > 0 ? memchr(in->next, terminator, in->left) : NULL;
    size_t size = end ? (size_t)(end - in->next) : in->left;
    const uint8_t *data = reader_take(in, size + 1);
    return (struct bytes){data, data ? size : 0};
}

static struct value read_numeric(struct reader *in, struct arena *arena) {
    struct value value = {0};
    uint8_t kind = reader_u8(in);
    if (kind == KEY_ZERO)
        return value;
    if (kind != KEY_NEGATIVE && kind != KEY_POSITIVE) {
        in->failed |= kind > KEY_NAN;
        return numeric_special(kind == KEY_NAN        ? NUMERIC_NAN
                               : kind == KEY_INFINITY ? NUMERIC_INFINITY
                                                      : NUMERIC_MINUS_INFINITY);
    }
    uint32_t inversion = kind == KEY_NEGATIVE ? UINT32_MAX : 0;
    int32_t exponent = (int32_t)(reader_u32(in) ^ (uint32_t)INT32_MIN ^ inversion);
    struct bytes digits = read_until(in, (uint8_t)inversion);
    const size_t exponent_room = sizeof "e-2147483648";
    char *text = arena_take(arena, strlen("-.") + digits.size + exponent_room);
    char *end = stpcpy(text, inversion ? "-." : ".");
    for (size_t i = 0; i < digits.size; i++)
        *end++ = (char)(digits.data[i] ^ inversion);
    end += snprintf(end, exponent_room, "e%d", exponent);
    struct error err;
    in->failed |= numeric_parse(text, (size_t)(end - text), arena, &value, &err) != 0;
    return value;
}

static int32_t clamp_to_32_bits(int128 number) {
    return (int32_t)MAX(MIN(number, INT32_MAX), INT32_MIN);
}

static struct interval read_interval(struct reader *in) {
    uint128 high = reader_u64(in) ^ SIGN_BIT;
    int128 span = (int128)(high << 64 | reader_u64(in));
    struct interval interval = {.months = clamp_to_32_bits(span / MICROS_PER_DAY / DAYS_PER_MONTH)};
    interval.days = clamp_to_32_bits((span - interval_span(&interval)) / MICROS_PER_DAY);
    interval.micros = (int64_t)(span - interval_span(&interval));
    return interval;
}

static struct text read_binary(struct reader *in, struct arena *arena) {
    char *data = arena_take(arena, in->left + 1), *end = data;
    for (uint8_t byte; (byte = reader_u8(in)) != 0 || reader_u8(in) != 0;)
        *end++ = (char)byte;
    return text_of(data, (size_t)(end - data));
}

static struct value read_array(struct reader *in, enum type_id element_type, struct arena *arena) {
    struct array_builder builder = array_start(element_type);
    for (uint8_t next; (next = reader_u8(in)) != KEY_END;) {
        struct value element = next == KEY_ELEMENT ? key_read(in, element_type, arena) : NULL_VALUE;
        array_add(&builder, &element);
    }
    builder.lower = (int32_t)(reader_u32(in) ^ (uint32_t)INT32_MIN);
    struct value array = {0};
    struct error err;
    in->failed |= array_finish(&builder, arena, &array, &err) != 0;
    return array;
}

struct value key_read(struct reader *in, enum type_id type, struct arena *arena) {
    struct value value = {0};
    enum layout layout = type_info(type)->layout;
    if (type == TYPE_NUMERIC) {
        value = read_numeric(in, arena);
    } else if (layout == LAYOUT_DOUBLE) {
        value.real = read_real(in);
    } else if (layout == LAYOUT_INTERVAL) {
        value.interval = read_interval(in);
    } else if (type == TYPE_BYTEA || type == TYPE_UUID) {
        value.text = read_binary(in, arena);
    } else if (type_is_array(type)) {
        value = read_array(in, type_scalar(type), arena);
    } else if (layout == LAYOUT_TEXT) {
        struct bytes bytes = read_until(in, 0);
        value.text = text_of((const char *)bytes.data, bytes.size);
    } else {
        value.integer = (int64_t)(reader_u64(in) ^ SIGN_BIT);
    }
    return value;
}
