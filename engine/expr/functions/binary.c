/* engine/expr/functions/binary.c: binary strings, digests, encodings and UUIDs. */
#include <openssl/evp.h>
#include <stdlib.h>

#include "engine/expr/functions/table.h"
#include "types/bytea.h"
#include "types/scanner.h"
#include "types/utf8.h"

#define BASE64_LINE_BYTES 57
#define BASE64_LINE_SIZE 76
#define UUID_VERSION_BYTE 6
#define UUID_VARIANT_BYTE 8

static struct scanner bytes_argument(const struct call *call, uint32_t index) {
    const struct text *text = text_argument(call, index);
    return (struct scanner){text_data(text), text_data(text) + text->size};
}

/* The variant is the number of bits to count as one. */
static int length(const struct call *call) {
    return return_integer(call, (int128)text_argument(call, 0)->size * 8 / call->function->variant);
}

static int substring(const struct call *call) {
    int64_t size = text_argument(call, 0)->size, start = integer_argument(call, 1) - 1;
    int64_t count = argument_count(call) == 3 ? integer_argument(call, 2) : UINT32_MAX;
    if (count < 0)
        return FAIL(call->err, SQLSTATE_SUBSTRING_ERROR, "negative substring length not allowed");
    int64_t first = MIN(MAX(start, 0), size), end = MAX(MIN(start + count, size), first);
    return return_text(call, bytes_argument(call, 0).at + first, (size_t)(end - first));
}

static int position(const struct call *call) {
    struct scanner whole = bytes_argument(call, 0), part = bytes_argument(call, 1);
    const char *found = memmem(whole.at, scanner_size(&whole), part.at, scanner_size(&part));
    return return_integer(call, found ? found - whole.at + 1 : 0);
}

static int check_index(const struct call *call) {
    int64_t index = integer_argument(call, 1), size = text_argument(call, 0)->size;
    if (index < 0 || index >= size)
        return FAIL(call->err, SQLSTATE_ARRAY_SUBSCRIPT, "index %d out of valid range, 0..%d",
                    (int)index, (int)size - 1);
    return 0;
}

static int get_byte(const struct call *call) {
    PROPAGATE(check_index(call));
    return return_integer(call, (uint8_t)bytes_argument(call, 0).at[integer_argument(call, 1)]);
}

static int set_byte(const struct call *call) {
    PROPAGATE(check_index(call));
    size_t size = text_argument(call, 0)->size;
    char *copy = call_text_room(call, size);
    if (!copy)
        return -1;
    memcpy(copy, bytes_argument(call, 0).at, size);
    copy[integer_argument(call, 1)] = (char)integer_argument(call, 2);
    return return_text(call, copy, size);
}

/* The function has the name of its algorithm. A result of type text is in hexadecimal. */
static int digest(const struct call *call) {
    struct scanner bytes = bytes_argument(call, 0);
    uint8_t sum[EVP_MAX_MD_SIZE];
    size_t size;
    if (!EVP_Q_digest(NULL, call->function->name, NULL, bytes.at, scanner_size(&bytes), sum, &size))
        return FAIL(call->err, SQLSTATE_INTERNAL, "could not compute %s", call->function->name);
    struct buffer text = {0};
    (call->function->result == TYPE_TEXT ? hex_print : buffer_put)(&text, sum, size);
    return return_buffer(call, 0, &text);
}

static void put_base64(struct buffer *out, struct scanner in) {
    while (!scanner_done(&in)) {
        uint8_t line[BASE64_LINE_SIZE + 1];
        int size = (int)MIN(scanner_size(&in), BASE64_LINE_BYTES);
        buffer_put(out, line, (size_t)EVP_EncodeBlock(line, (const uint8_t *)in.at, size));
        buffer_text(out, size == BASE64_LINE_BYTES ? "\n" : "");
        in.at += size;
    }
}

static void put_escaped(struct buffer *out, struct scanner in) {
    for (; !scanner_done(&in); in.at++) {
        uint8_t byte = (uint8_t)*in.at;
        if (byte == 0 || byte > INT8_MAX)
            buffer_format(out, "\\%03o", byte);
        else
            buffer_put(out, byte == '\\' ? "\\\\" : in.at, byte == '\\' ? 2 : 1);
    }
}

static int fail_encoding(const struct call *call) {
    struct scanner name = bytes_argument(call, 1);
    return FAIL(call->err, SQLSTATE_INVALID_PARAMETER, "unrecognized encoding: \"%.*s\"",
                (int)scanner_size(&name), name.at);
}

static int encode(const struct call *call) {
    struct scanner in = bytes_argument(call, 0), name = bytes_argument(call, 1);
    struct buffer text = {0};
    if (scanner_is(&name, "hex"))
        hex_print(&text, in.at, scanner_size(&in));
    else if (scanner_is(&name, "base64"))
        put_base64(&text, in);
    else if (scanner_is(&name, "escape"))
        put_escaped(&text, in);
    else
        return fail_encoding(call);
    return return_buffer(call, 0, &text);
}

static int decode_base64(const struct call *call, struct scanner in) {
    char *packed = call_text_room(call, 2 * (uint128)scanner_size(&in) + 1), *end = packed;
    if (!packed)
        return -1;
    for (; !scanner_done(&in); in.at++)
        if (!is_space(*in.at))
            *end++ = *in.at;
    int size = EVP_DecodeBlock((uint8_t *)end, (const uint8_t *)packed, (int)(end - packed));
    int padding = size > 0 && end[-1] == '=' ? 1 + (end[-2] == '=') : 0;
    /* OpenSSL takes padding anywhere, for zeros. */
    if (size < 0 || memchr(packed, '=', (size_t)(end - packed - padding)))
        return FAIL(call->err, SQLSTATE_INVALID_PARAMETER, "invalid base64 sequence");
    return return_text(call, end, (size_t)(size - padding));
}

static int decode(const struct call *call) {
    struct scanner in = bytes_argument(call, 0), name = bytes_argument(call, 1);
    if (scanner_is(&name, "base64"))
        return decode_base64(call, in);
    if (!scanner_is(&name, "hex") && !scanner_is(&name, "escape"))
        return fail_encoding(call);
    return (scanner_is(&name, "hex") ? hex_parse : escaped_parse)(
        in.at, scanner_size(&in), call->arena, &call->result->text, call->err);
}

static int convert(const struct call *call) {
    struct scanner in = bytes_argument(call, 0), name = bytes_argument(call, 1);
    if (!scanner_is(&name, "utf8") && !scanner_is(&name, "utf-8"))
        return FAIL(call->err, SQLSTATE_UNSUPPORTED, "encoding \"%.*s\" is not supported",
                    (int)scanner_size(&name), name.at);
    PROPAGATE(utf8_validate(in.at, scanner_size(&in), call->err));
    return return_value(call, call->arguments[0]);
}

static int random_uuid(const struct call *call) {
    uint8_t *bytes = arena_take(call->arena, UUID_SIZE);
    arc4random_buf(bytes, UUID_SIZE);
    bytes[UUID_VERSION_BYTE] = (bytes[UUID_VERSION_BYTE] & 0x0f) | 0x40;
    bytes[UUID_VARIANT_BYTE] = (bytes[UUID_VARIANT_BYTE] & 0x3f) | 0x80;
    return return_text(call, (const char *)bytes, UUID_SIZE);
}

#define SUBSTRING(name)                              \
    FUNCTION_2(name, BYTEA, INT4, BYTEA, substring), \
        FUNCTION_3(name, BYTEA, INT4, INT4, BYTEA, substring)

const struct function binary_functions[] = {
    FUNCTION_1("length", BYTEA, INT4, length, .variant = 8),
    FUNCTION_1("octet_length", BYTEA, INT4, length, .variant = 8),
    FUNCTION_1("bit_length", BYTEA, INT4, length, .variant = 1),
    FUNCTION_1("bit_length", TEXT, INT4, length, .variant = 1),
    SUBSTRING("substring"),
    SUBSTRING("substr"),
    FUNCTION_2("position", BYTEA, BYTEA, INT4, position),
    FUNCTION_2("get_byte", BYTEA, INT4, INT4, get_byte),
    FUNCTION_3("set_byte", BYTEA, INT4, INT4, BYTEA, set_byte),
    FUNCTION_1("md5", TEXT, TEXT, digest),
    FUNCTION_1("md5", BYTEA, TEXT, digest),
    FUNCTION_1("sha224", BYTEA, BYTEA, digest),
    FUNCTION_1("sha256", BYTEA, BYTEA, digest),
    FUNCTION_1("sha384", BYTEA, BYTEA, digest),
    FUNCTION_1("sha512", BYTEA, BYTEA, digest),
    FUNCTION_2("encode", BYTEA, TEXT, TEXT, encode),
    FUNCTION_2("decode", TEXT, TEXT, BYTEA, decode),
    FUNCTION_2("convert_to", TEXT, NAME, BYTEA, convert),
    FUNCTION_2("convert_from", BYTEA, NAME, TEXT, convert),
    FUNCTION_0("gen_random_uuid", UUID, random_uuid, .is_volatile = true),
    END_OF_PART,
};
