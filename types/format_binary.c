/* types/format_binary.c: the binary forms of PostgreSQL's protocol. */
#include "types/array_format.h"
#include "types/bytea.h"
#include "types/decimal.h"
#include "types/format.h"

/* A numeric is a count of groups, the weight of the first, one of these, a scale, and the groups.
 */
enum {
    SIGN_POSITIVE = 0,
    SIGN_NEGATIVE = 0x4000,
    SIGN_NAN = 0xc000,
    SIGN_INFINITY = 0xd000,
    SIGN_MINUS_INFINITY = 0xf000,
};

#define GROUP_BASE 10000
#define JSONB_VERSION 1

union single {
    float real;
    uint32_t bits;
};

static int read_numeric(struct reader *in, struct arena *arena, struct value *out,
                        struct error *err) {
    int count = reader_u16(in), weight = (int16_t)reader_u16(in);
    int sign = reader_u16(in), scale = reader_u16(in);
    if (sign == SIGN_NAN || sign == SIGN_INFINITY || sign == SIGN_MINUS_INFINITY) {
        *out = numeric_special(sign == SIGN_NAN        ? NUMERIC_NAN
                               : sign == SIGN_INFINITY ? NUMERIC_INFINITY
                                                       : NUMERIC_MINUS_INFINITY);
        return 0;
    }
    in->failed |= (sign != SIGN_POSITIVE && sign != SIGN_NEGATIVE) || scale > DECIMAL_MAX_SCALE;
    struct decimal decimal = {.scale = (count - 1 - weight) * DECIMAL_GROUP_DIGITS};
    mpz_init(decimal.digits);
    for (int i = 0; i < count && !in->failed; i++) {
        uint16_t group = reader_u16(in);
        in->failed |= group >= GROUP_BASE;
        mpz_mul_ui(decimal.digits, decimal.digits, GROUP_BASE);
        mpz_add_ui(decimal.digits, decimal.digits, group);
    }
    if (in->failed) {
        decimal_release(&decimal);
        return 0;
    }
    if (sign == SIGN_NEGATIVE)
        mpz_neg(decimal.digits, decimal.digits);
    decimal_rescale(&decimal, scale, ROUND_TO_ZERO);
    return decimal_finish(&decimal, arena, out, err);
}

static int read_bytes(enum type_id type, struct reader *in, struct arena *arena, struct value *out,
                      struct error *err) {
    if (type == TYPE_JSONB && reader_u8(in) != JSONB_VERSION)
        return FAIL(err, SQLSTATE_INVALID_BINARY, "unsupported jsonb version number");
    const char *data = (const char *)in->next;
    size_t size = in->left;
    in->left = 0;
    in->failed |= type == TYPE_UUID && size != UUID_SIZE;
    if (type == TYPE_BYTEA || type == TYPE_UUID) {
        out->text = text_of(data, size);
        return 0;
    }
    if (type == TYPE_LETTER && size == 1 && *data == '\0')
        return 0;
    PROPAGATE(utf8_validate(data, size, err));
    return value_parse(type_of(type), data, size, arena, out, err);
}

static int read_value(enum type_id type, struct reader *in, struct arena *arena, struct value *out,
                      struct error *err) {
    switch (type) {
    case TYPE_BOOL:
        out->integer = reader_u8(in) != 0;
        return 0;
    case TYPE_INT2:
        out->integer = (int16_t)reader_u16(in);
        return 0;
    case TYPE_INT4:
    case TYPE_DATE:
        out->integer = (int32_t)reader_u32(in);
        return type == TYPE_DATE && date_is_finite(out->integer) ? date_check(out->integer, err)
                                                                 : 0;
    case TYPE_INT8:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        out->integer = (int64_t)reader_u64(in);
        if (type == TYPE_INT8 || !timestamp_is_finite(out->integer))
            return 0;
        return timestamp_check(out->integer, err);
    case TYPE_FLOAT4:
        out->real = (union single){.bits = reader_u32(in)}.real;
        return 0;
    case TYPE_FLOAT8:
        out->real = reader_double(in);
        return 0;
    case TYPE_NUMERIC:
        return read_numeric(in, arena, out, err);
    case TYPE_INTERVAL:
        out->interval.micros = (int64_t)reader_u64(in);
        out->interval.days = (int32_t)reader_u32(in);
        out->interval.months = (int32_t)reader_u32(in);
        return 0;
    case TYPE_TIME:
        out->integer = reader_u64(in);
        return out->integer > MICROS_PER_DAY
                   ? FAIL(err, SQLSTATE_DATETIME_OUT_OF_RANGE, "time out of range")
                   : 0;
    default:
        if (!type_is_oid(type))
            return (type_is_array(type) ? array_read_binary : read_bytes)(type, in, arena, out,
                                                                          err);
        out->integer = reader_u32(in);
        return 0;
    }
}

int value_parse_binary(struct type type, struct bytes bytes, struct arena *arena, struct value *out,
                       struct error *err) {
    struct reader in = reader_of(bytes);
    *out = (struct value){0};
    PROPAGATE(read_value(type.id, &in, arena, out, err));
    if (!reader_done(&in))
        return FAIL(err, SQLSTATE_INVALID_BINARY, "incorrect binary data format for type %s",
                    type_info(type.id)->name);
    return value_apply_modifier(type, false, out, arena, err);
}

/* The digits of a numeric's text that count 10000^weight. */
static uint16_t group_at(const struct text *text, int scale, int weight) {
    const char *data = text_data(text);
    int size = (int)text->size, point = scale > 0 ? size - scale - 1 : size, group = 0;
    for (int place = DECIMAL_GROUP_DIGITS - 1; place >= 0; place--) {
        int exponent = weight * DECIMAL_GROUP_DIGITS + place;
        int at = point - exponent - (exponent >= 0);
        group = group * 10 + (at >= 0 && at < size && data[at] != '-' ? data[at] - '0' : 0);
    }
    return (uint16_t)group;
}

static void print_numeric(struct buffer *out, const struct value *value) {
    static const uint16_t signs[] = {[NUMERIC_MINUS_INFINITY] = SIGN_MINUS_INFINITY,
                                     [NUMERIC_FINITE] = SIGN_POSITIVE,
                                     [NUMERIC_INFINITY] = SIGN_INFINITY,
                                     [NUMERIC_NAN] = SIGN_NAN};
    char room[NUMERIC_TEXT_ROOM];
    struct text text = numeric_spell(value, room);
    enum numeric_class class = numeric_classify(value);
    int scale = numeric_scale(value), sign = class == NUMERIC_FINITE ? numeric_sign(value) : 0;
    int first = 0, last = 1;
    if (sign != 0) {
        first = numeric_leading_group(value).weight;
        last = (int)floor_divide(-scale, DECIMAL_GROUP_DIGITS);
        while (group_at(&text, scale, last) == 0)
            last++;
    }
    buffer_u16(out, (uint16_t)(first - last + 1));
    buffer_u16(out, (uint16_t)first);
    buffer_u16(out, sign < 0 ? SIGN_NEGATIVE : signs[class]);
    buffer_u16(out, (uint16_t)scale);
    for (int weight = first; weight >= last; weight--)
        buffer_u16(out, group_at(&text, scale, weight));
}

void value_print_binary(struct buffer *out, enum type_id type, const struct value *value) {
    switch (type_is_oid(type) ? LAYOUT_I32 : type_info(type)->layout) {
    case LAYOUT_I8:
        buffer_u8(out, (uint8_t)value->integer);
        break;
    case LAYOUT_I16:
        buffer_u16(out, (uint16_t)value->integer);
        break;
    case LAYOUT_I32:
        buffer_u32(out, (uint32_t)value->integer);
        break;
    case LAYOUT_I64:
        buffer_u64(out, (uint64_t)value->integer);
        break;
    case LAYOUT_I128:
        print_numeric(out, value);
        break;
    case LAYOUT_DOUBLE:
        if (type == TYPE_FLOAT4)
            buffer_u32(out, (union single){.real = (float)value->real}.bits);
        else
            buffer_double(out, value->real);
        break;
    case LAYOUT_INTERVAL:
        buffer_u64(out, (uint64_t)value->interval.micros);
        buffer_u32(out, (uint32_t)value->interval.days);
        buffer_u32(out, (uint32_t)value->interval.months);
        break;
    default:
        if (type == TYPE_JSONB)
            buffer_u8(out, JSONB_VERSION);
        if (type_is_array(type))
            array_print_binary(out, type, &value->text);
        else if (type == TYPE_LETTER && value->text.size == 0)
            buffer_u8(out, 0);
        else
            buffer_put_text(out, &value->text);
    }
}

void value_print_sized(struct buffer *out, const struct zone *zone, enum type_id type,
                       const struct value *value, bool is_binary) {
    buffer_u32(out, UINT32_MAX);
    if (value->is_null)
        return;
    size_t start = out->size;
    if (is_binary)
        value_print_binary(out, type, value);
    else
        value_print_in(zone, out, type, value);
    if (!out->failed)
        store_be32(out->data + start - sizeof(uint32_t), (uint32_t)(out->size - start));
}
