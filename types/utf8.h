/* types/utf8.h: characters in UTF-8 text. All but the first function take validated text. */
#pragma once

#include <string.h>

#include "base/error.h"

/* Of a word of eight bytes. */
#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))
#define NON_ASCII_BITS EACH_BYTE(0x80)

/* Fails with SQLSTATE_INVALID_ENCODING unless the bytes are UTF-8 with no zero. */
MUST_CHECK int utf8_validate(const char *data, size_t size, struct error *err);

/* Loads eight bytes, and says whether all are ASCII. */
static inline bool utf8_load_ascii(const char *data, uint64_t *word) {
    memcpy(word, data, sizeof *word);
    return (*word & NON_ASCII_BITS) == 0;
}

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
    for (uint64_t word; size - length >= sizeof word; length += sizeof word)
        if (!utf8_load_ascii(data + length, &word))
            break;
    for (size_t i = length; i < size; i++)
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
