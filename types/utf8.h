/* types/utf8.h: characters in UTF-8 text. All but the first function take validated text. */
#pragma once

#include "base/error.h"

/* Of a word of eight bytes. */
#define NON_ASCII_BITS 0x8080808080808080ULL

/* Fails with SQLSTATE_INVALID_ENCODING unless the bytes are UTF-8 with no zero. */
MUST_CHECK int utf8_validate(const char *data, size_t size, struct error *err);

static inline bool utf8_is_continuation(char byte) {
    return (byte & 0xc0) == 0x80;
}

/* The bytes of the character that starts with this one. */
static inline size_t utf8_width(char first) {
    uint8_t byte = (uint8_t)first;
    return byte < 0xc0 ? 1 : byte < 0xe0 ? 2 : byte < 0xf0 ? 3 : 4;
}

static inline size_t utf8_length(const char *data, size_t size) {
    size_t length = 0;
    for (size_t i = 0; i < size; i++)
        length += !utf8_is_continuation(data[i]);
    return length;
}

/* The bytes of the first length characters, or size if there are fewer. */
static inline size_t utf8_offset(const char *data, size_t size, size_t length) {
    if (length >= size)
        return size;
    size_t offset = 0;
    for (; length > 0 && offset < size; length--)
        offset += utf8_width(data[offset]);
    return MIN(offset, size);
}
