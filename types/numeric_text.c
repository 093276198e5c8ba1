/* types/numeric_text.c: numerics to and from text, which is also how wide ones are held. */
#include <math.h>
#include <stdlib.h>

#include "types/decimal.h"
#include "types/scanner.h"

struct value numeric_special(enum numeric_class class) {
    const char *name = class == NUMERIC_NAN        ? "NaN"
                       : class == NUMERIC_INFINITY ? "Infinity"
                                                   : "-Infinity";
    return (struct value){.text = text_of(name, strlen(name)), .is_wide = true};
}

enum numeric_class numeric_classify(const struct value *value) {
    if (!value->is_wide)
        return NUMERIC_FINITE;
    const char *prefix = value->text.prefix;
    return prefix[0] == 'N'   ? NUMERIC_NAN
           : prefix[0] == 'I' ? NUMERIC_INFINITY
           : prefix[1] == 'I' ? NUMERIC_MINUS_INFINITY
                              : NUMERIC_FINITE;
}

int numeric_sign(const struct value *value) {
    if (!value->is_wide)
        return COMPARE(value->integer, 0);
    const char *data = text_data(&value->text);
    for (size_t i = 0; i < value->text.size; i++)
        if (data[i] != '0' && data[i] != '.')
            return data[i] == '-' ? -1 : 1;
    return 0;
}

int numeric_scale(const struct value *value) {
    if (!value->is_wide)
        return value->scale;
    const char *data = text_data(&value->text);
    const char *point = memchr(data, '.', value->text.size);
    return point ? (int)(data + value->text.size - point - 1) : 0;
}

/* Of digits with a sign and a point, or without. */
static bool read_narrow(const char *data, size_t size, struct value *out) {
    int128 integer = 0;
    size_t scale = 0;
    for (size_t i = size > 0 && (data[0] == '-' || data[0] == '+'); i < size; i++) {
        if (data[i] == '.')
            scale = size - i - 1;
        else if (is_digit(data[i]) && integer < powers_of_ten[NUMERIC_MAX_DIGITS - 1])
            integer = integer * 10 + (data[i] - '0');
        else
            return false;
    }
    *out = (struct value){.integer = size > 0 && data[0] == '-' ? -integer : integer,
                          .scale = (uint8_t)scale};
    return scale <= NUMERIC_MAX_DIGITS;
}

struct value numeric_from_text(const struct text *text) {
    struct value value;
    if (read_narrow(text_data(text), text->size, &value))
        return value;
    return (struct value){.text = *text, .is_wide = true};
}

struct text numeric_spell(const struct value *value, char room[static NUMERIC_TEXT_ROOM]) {
    if (value->is_wide)
        return value->text;
    char *end = room + NUMERIC_TEXT_ROOM - MEMORY_PADDING, *at = end;
    uint128 rest = magnitude_of(value->integer);
    for (int place = 0; rest > 0 || place <= value->scale; place++) {
        if (place == value->scale && place > 0)
            *--at = '.';
        uint128 tens = rest <= UINT64_MAX ? (uint64_t)rest / 10 : rest / 10;
        *--at = (char)('0' + (rest - tens * 10));
        rest = tens;
    }
    if (value->integer < 0)
        *--at = '-';
    return text_of(at, (size_t)(end - at));
}

struct text numeric_to_text(const struct value *value, struct arena *arena) {
    char room[NUMERIC_TEXT_ROOM];
    struct text text = numeric_spell(value, room);
    if (!value->is_wide && text.size > TEXT_INLINE_SIZE)
        text.pointer = arena_copy(arena, text.pointer, text.size);
    return text;
}

struct value numeric_from_scaled(int128 integer, uint8_t scale, struct arena *arena) {
    struct value value = {.integer = integer, .scale = scale};
    if (numeric_is_narrow(integer))
        return value;
    return (struct value){.text = numeric_to_text(&value, arena), .is_wide = true};
}

static int parse_special(struct scanner *in, struct value *out) {
    if (scanner_is(in, "nan")) {
        *out = numeric_special(NUMERIC_NAN);
        return 0;
    }
    int sign = scanner_sign(in);
    *out = numeric_special(sign < 0 ? NUMERIC_MINUS_INFINITY : NUMERIC_INFINITY);
    return scanner_is(in, "infinity") || scanner_is(in, "inf") ? 0 : MALFORMED;
}

int numeric_parse(const char *data, size_t size, struct arena *arena, struct value *out,
                  struct error *err) {
    struct scanner in = {data, data + size}, whole = in;
    int64_t ignored, exponent = 0;
    scanner_sign(&in);
    size_t digits = scanner_digits(&in, &ignored);
    if (scanner_take(&in, '.'))
        digits += scanner_digits(&in, &ignored);
    if (digits == 0)
        return parse_special(&whole, out);
    size_t mantissa_size = (size_t)(in.at - data);
    if (scanner_take(&in, 'e') || scanner_take(&in, 'E')) {
        int sign = scanner_sign(&in);
        if (scanner_digits(&in, &exponent) == 0)
            return MALFORMED;
        exponent = sign < 0 ? -exponent : exponent;
    }
    if (!scanner_done(&in))
        return MALFORMED;
    if (exponent == 0 && read_narrow(data, mantissa_size, out))
        return 0;
    const int64_t most_digits = DECIMAL_MAX_WHOLE_DIGITS + DECIMAL_MAX_SCALE;
    if (llabs(exponent) > most_digits || (int64_t)digits > most_digits)
        return decimal_fail_overflow(err);
    struct decimal decimal;
    decimal_of_text(&decimal, data, mantissa_size);
    decimal.scale -= (int)exponent;
    return decimal_finish(&decimal, arena, out, err);
}

double numeric_to_double(const struct value *value) {
    if (!value->is_wide && magnitude_of(value->integer) < (uint128)DOUBLE_EXACT_LIMIT &&
        value->scale <= DOUBLE_EXACT_POWER)
        return (double)(int64_t)value->integer / (double)powers_of_ten[value->scale];
    char room[NUMERIC_TEXT_ROOM];
    struct text text = numeric_spell(value, room);
    char *terminated = memcpy(memory_new(text.size + 1, 1), text_data(&text), text.size);
    double real = strtod(terminated, NULL);
    free(terminated);
    return real;
}
