#include "types/format.h"

#include "types/array_format.h"
#include "types/bytea.h"
#include "types/datetime_text.h"
#include "types/json.h"
#include "types/plain.h"
#include "types/real.h"

static int apply_length(struct type type, bool is_explicit, struct text *text, struct arena *arena,
                        struct error *err) {
    size_t limit = (size_t)(type.modifier - MODIFIER_BIAS), size = text->size;
    if (type.id == TYPE_VARCHAR && size <= limit)
        return 0;
    const char *data = text_data(text);
    size_t length = utf8_length(data, size);
    if (length > limit) {
        size_t kept = utf8_offset(data, size, limit);
        if (!is_explicit && text_trim_padding(text).size > kept)
            return FAIL(err, SQLSTATE_STRING_TOO_LONG, "value too long for type %s",
                        type_format(type, arena));
        *text = text_of(data, kept);
    } else if (length < limit && type.id == TYPE_CHAR) {
        char room[TEXT_INLINE_SIZE];
        size_t padded_size = size + limit - length;
        char *padded = padded_size <= sizeof room ? room : arena_alloc(arena, padded_size, err);
        if (!padded)
            return -1;
        memset(mempcpy(padded, data, size), ' ', padded_size - size);
        *text = text_of(padded, padded_size);
    }
    return 0;
}

static int apply_to_elements(struct type type, bool is_explicit, struct value *value,
                             struct arena *arena, struct error *err) {
    type.id = type_scalar(type.id);
    struct array array = array_open(type.id, &value->text);
    struct array_builder builder = {.type = type.id, .lower = array.lower};
    for (uint32_t i = 0; i < array.count; i++) {
        struct value element = array_get(&array, i);
        if (!element.is_null &&
            value_apply_modifier(type, is_explicit, &element, arena, err) != 0) {
            array_abandon(&builder);
            return -1;
        }
        array_add(&builder, &element);
    }
    return array_finish(&builder, arena, value, err);
}

/* Cuts it at a whole character. */
static struct text cut_to_fit(enum type_id type, const struct text *text) {
    const char *data = text_data(text);
    size_t size =
        MIN(text->size, type == TYPE_NAME ? NAME_MAX_SIZE : utf8_offset(data, text->size, 1));
    while (size < text->size && utf8_is_continuation(data[size]))
        size--;
    return text_of(data, size);
}

int value_apply_modifier(struct type type, bool is_explicit, struct value *value,
                         struct arena *arena, struct error *err) {
    if (type.id == TYPE_NAME || type.id == TYPE_LETTER)
        value->text = cut_to_fit(type.id, &value->text);
    if (type.modifier < 0)
        return 0;
    if (type_is_array(type.id))
        return apply_to_elements(type, is_explicit, value, arena, err);
    if (type.id == TYPE_CHAR || type.id == TYPE_VARCHAR)
        return apply_length(type, is_explicit, &value->text, arena, err);
    if (type.id == TYPE_NUMERIC)
        return numeric_apply_modifier(value, type.modifier, arena, err);
    if (type_is_timestamp(type.id) || type.id == TYPE_TIME)
        value->integer = micros_round((int64_t)value->integer, type.modifier);
    else if (type.id == TYPE_INTERVAL)
        interval_apply_modifier(&value->interval, type.modifier);
    return 0;
}

static int parse_bool(struct scanner text, int128 *out) {
    *out = scanner_abbreviates(&text, "true", 1) || scanner_abbreviates(&text, "yes", 1) ||
           scanner_is(&text, "on") || scanner_is(&text, "1");
    bool is_false = scanner_abbreviates(&text, "false", 1) || scanner_abbreviates(&text, "no", 1) ||
                    scanner_abbreviates(&text, "off", 2) || scanner_is(&text, "0");
    return *out || is_false ? 0 : MALFORMED;
}

static int parse_integer(enum type_id type, struct scanner text, int128 *out, struct error *err) {
    struct scanner in = text;
    int sign = scanner_sign(&in) < 0 ? -1 : 1;
    if (!is_digit(scanner_peek(&in)))
        return MALFORMED;
    for (*out = 0; is_digit(scanner_peek(&in)); in.at++) {
        *out = *out * 10 + sign * (*in.at - '0');
        if (!integer_fits_type(*out, type))
            return FAIL(err, SQLSTATE_NUMERIC_OUT_OF_RANGE,
                        "value \"%.*s\" is out of range for type %s", (int)scanner_size(&text),
                        text.at, type_info(type)->name);
    }
    return scanner_done(&in) ? 0 : MALFORMED;
}

/* A negative number wraps around. */
static int parse_oid(struct scanner text, int128 *out, struct error *err) {
    PROPAGATE(parse_integer(TYPE_INT8, text, out, err));
    if (*out < INT32_MIN || *out > UINT32_MAX)
        return FAIL(err, SQLSTATE_NUMERIC_OUT_OF_RANGE,
                    "value \"%.*s\" is out of range for type oid", (int)scanner_size(&text),
                    text.at);
    *out = (uint32_t)*out;
    return 0;
}

static int check_json(const char *data, size_t size, struct budget *budget, struct error *err) {
    struct arena scratch = {.budget = budget};
    struct json tree;
    int rc = json_parse(data, size, &scratch, &tree, err);
    arena_release(&scratch);
    return rc;
}

static int parse_bytes(const struct zone *zone, enum type_id type, const char *data, size_t size,
                       struct arena *arena, struct value *out, struct error *err) {
    out->text = text_of(data, type == TYPE_VOID ? 0 : size);
    switch (type) {
    case TYPE_BYTEA:
        return bytea_parse(data, size, arena, &out->text, err);
    case TYPE_UUID:
        return uuid_from_text(data, size, arena, &out->text);
    case TYPE_JSON:
        return check_json(data, size, arena->budget, err);
    case TYPE_JSONB:
        return jsonb_parse(data, size, arena, &out->text, err);
    default:
        return type_is_array(type) ? array_parse(zone, type, data, size, arena, out, err) : 0;
    }
}

static int parse_trimmed(const struct zone *zone, struct type type, struct scanner text,
                         struct arena *arena, struct value *out, struct error *err) {
    switch (type.id) {
    case TYPE_BOOL:
        return parse_bool(text, &out->integer);
    case TYPE_INT2:
    case TYPE_INT4:
    case TYPE_INT8:
        return parse_integer(type.id, text, &out->integer, err);
    case TYPE_FLOAT4:
    case TYPE_FLOAT8:
        return real_parse(type.id, text, arena, &out->real, err);
    case TYPE_NUMERIC:
        return numeric_parse(text.at, scanner_size(&text), arena, out, err);
    case TYPE_INTERVAL:
        return interval_parse(text, type.modifier, &out->interval, err);
    default:
        return type_is_oid(type.id)
                   ? parse_oid(text, &out->integer, err)
                   : datetime_parse(zone, type.id, text, arena, &out->integer, err);
    }
}

static int fail_malformed(enum type_id type, const char *data, size_t size, struct error *err) {
    bool is_temporal =
        type == TYPE_DATE || type == TYPE_TIME || type == TYPE_INTERVAL || type_is_timestamp(type);
    return FAIL(err, is_temporal ? SQLSTATE_INVALID_DATETIME_FORMAT : SQLSTATE_INVALID_TEXT,
                "invalid input syntax for type %s: \"%.*s\"",
                type == TYPE_TIMESTAMP || type == TYPE_TIME ? type_info(type)->catalog_name
                                                            : type_info(type)->name,
                (int)size, data);
}

int value_parse_in(const struct zone *zone, struct type type, const char *data, size_t size,
                   struct arena *arena, struct value *out, struct error *err) {
    struct value value = {0};
    int rc = type_info(type.id)->layout == LAYOUT_TEXT
                 ? parse_bytes(zone, type.id, data, size, arena, &value, err)
                 : parse_trimmed(zone, type, scanner_trimmed(data, size), arena, &value, err);
    if (rc != 0)
        return rc == MALFORMED ? fail_malformed(type.id, data, size, err) : rc;
    *out = value;
    return value_apply_modifier(type, false, out, arena, err);
}

int value_parse(struct type type, const char *data, size_t size, struct arena *arena,
                struct value *out, struct error *err) {
    return value_parse_in(NULL, type, data, size, arena, out, err);
}

static void print_text(struct buffer *out, struct text text) {
    buffer_put(out, text_data(&text), text.size);
}

void value_print(struct buffer *out, enum type_id type, const struct value *value) {
    value_print_in(NULL, out, type, value);
}

void value_print_in(const struct zone *zone, struct buffer *out, enum type_id type,
                    const struct value *value) {
    char room[NUMERIC_TEXT_ROOM];
    if (type_is_integer(type) || type_is_oid(type))
        print_text(out, numeric_spell(&(struct value){.integer = value->integer}, room));
    else if (type == TYPE_NUMERIC)
        print_text(out, numeric_spell(value, room));
    else if (type == TYPE_BOOL)
        buffer_u8(out, value->integer ? 't' : 'f');
    else if (type_is_float(type))
        real_print(out, type, value->real);
    else if (type == TYPE_DATE || type_is_timestamp(type))
        datetime_print(zone, out, type, (int64_t)value->integer);
    else if (type == TYPE_TIME)
        clock_print(out, (uint64_t)value->integer);
    else if (type == TYPE_BYTEA)
        bytea_print(out, &value->text);
    else if (type == TYPE_UUID)
        uuid_print(out, &value->text);
    else if (type_is_array(type))
        array_print(zone, out, type, &value->text);
    else if (type == TYPE_INTERVAL)
        interval_print(out, &value->interval);
    else
        print_text(out, value->text);
}
