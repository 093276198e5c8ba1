#include "types/bytea.h"

#include "types/scanner.h"
#include "types/utf8.h"

/* Or -1. */
static int hex_value(char digit) {
    int letter = digit | 0x20;
    return is_digit(digit) ? digit - '0' : letter >= 'a' && letter <= 'f' ? letter - 'a' + 10 : -1;
}

static bool take_hex_byte(struct scanner *in, char *byte) {
    if (scanner_size(in) < 2 || hex_value(in->at[0]) < 0 || hex_value(in->at[1]) < 0)
        return false;
    *byte = (char)(hex_value(in->at[0]) * 16 + hex_value(in->at[1]));
    in->at += 2;
    return true;
}

void hex_print(struct buffer *out, const void *data, size_t size) {
    static const uint8_t digits[] = "0123456789abcdef";
    uint8_t *room = buffer_reserve(out, 2 * size);
    if (!room)
        return;
    for (const uint8_t *byte = data, *end = byte + size; byte < end; byte++) {
        *room++ = digits[*byte >> 4];
        *room++ = digits[*byte & 0xf];
    }
    out->size += 2 * size;
}

static int fail_hex(struct scanner *in, struct error *err) {
    in->at += hex_value(*in->at) >= 0;
    if (scanner_done(in))
        return FAIL(err, SQLSTATE_INVALID_PARAMETER,
                    "invalid hexadecimal data: odd number of digits");
    return FAIL(err, SQLSTATE_INVALID_PARAMETER, "invalid hexadecimal digit: \"%.*s\"",
                (int)utf8_width(*in->at), in->at);
}

int hex_parse(const char *data, size_t size, struct arena *arena, struct text *out,
              struct error *err) {
    char *bytes = arena_alloc(arena, size / 2 + 1, err), *end = bytes;
    if (!bytes)
        return -1;
    for (struct scanner in = scanner_trimmed(data, size); !scanner_done(&in);
         scanner_skip_spaces(&in))
        if (!take_hex_byte(&in, end++))
            return fail_hex(&in, err);
    *out = text_of(bytes, (size_t)(end - bytes));
    return 0;
}

static bool take_octal_byte(struct scanner *in, char *byte) {
    int value = 0;
    for (int i = 0; i < 3; i++, in->at++) {
        if (scanner_peek(in) < '0' || scanner_peek(in) > '7')
            return false;
        value = value * 8 + *in->at - '0';
    }
    *byte = (char)value;
    return value <= UINT8_MAX;
}

int escaped_parse(const char *data, size_t size, struct arena *arena, struct text *out,
                  struct error *err) {
    char *bytes = arena_alloc(arena, size + 1, err), *end = bytes;
    if (!bytes)
        return -1;
    for (struct scanner in = {data, data + size}; !scanner_done(&in); end++) {
        *end = *in.at++;
        if (*end == '\\' && !scanner_take(&in, '\\') && !take_octal_byte(&in, end))
            return FAIL(err, SQLSTATE_INVALID_TEXT, "invalid input syntax for type bytea");
    }
    *out = text_of(bytes, (size_t)(end - bytes));
    return 0;
}

int bytea_parse(const char *data, size_t size, struct arena *arena, struct text *out,
                struct error *err) {
    if (size >= 2 && data[0] == '\\' && data[1] == 'x')
        return hex_parse(data + 2, size - 2, arena, out, err);
    return escaped_parse(data, size, arena, out, err);
}

void bytea_print(struct buffer *out, const struct text *bytes) {
    buffer_text(out, "\\x");
    hex_print(out, text_data(bytes), bytes->size);
}

int uuid_from_text(const char *data, size_t size, struct arena *arena, struct text *out) {
    struct scanner in = {data, data + size};
    char *bytes = arena_take(arena, UUID_SIZE);
    bool has_braces = scanner_take(&in, '{');
    for (int i = 0; i < UUID_SIZE; i++) {
        if (i > 0 && i % 2 == 0)
            scanner_take(&in, '-');
        if (!take_hex_byte(&in, &bytes[i]))
            return MALFORMED;
    }
    *out = text_of(bytes, UUID_SIZE);
    return has_braces == scanner_take(&in, '}') && scanner_done(&in) ? 0 : MALFORMED;
}

void uuid_print(struct buffer *out, const struct text *uuid) {
    for (size_t i = 0; i + 1 < uuid->size; i += 2) {
        if (i >= 4 && i <= 10)
            buffer_u8(out, '-');
        hex_print(out, text_data(uuid) + i, 2);
    }
}
