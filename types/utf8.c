#include "types/utf8.h"

#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

static bool is_plain_ascii(const char *eight_bytes) {
    uint64_t word;
    memcpy(&word, eight_bytes, sizeof word);
    return (((word - EACH_BYTE(1)) | word) & NON_ASCII_BITS) == 0;
}

static int fail_encoding(const char *data, size_t size, struct error *err) {
    char bytes[sizeof " 0xff 0xff 0xff 0xff"] = "";
    size_t width = (uint8_t)data[0] < 0xf8 ? utf8_width(data[0]) : 1;
    for (size_t i = 0; i < MIN(size, width); i++)
        snprintf(bytes + strlen(bytes), sizeof " 0xff", " 0x%02x", (uint8_t)data[i]);
    return FAIL(err, SQLSTATE_INVALID_ENCODING, "invalid byte sequence for encoding \"UTF8\":%s",
                bytes);
}

int utf8_validate(const char *data, size_t size, struct error *err) {
    for (size_t at = 0; at < size;) {
        if (size - at >= sizeof(uint64_t) && is_plain_ascii(data + at)) {
            at += sizeof(uint64_t);
        } else if ((int8_t)data[at] > 0) {
            at++;
        } else {
            int32_t character;
            utf8proc_ssize_t width = utf8proc_iterate((const uint8_t *)data + at,
                                                      (utf8proc_ssize_t)(size - at), &character);
            if (width < 0 || character == 0)
                return fail_encoding(data + at, size - at, err);
            at += (size_t)width;
        }
    }
    return 0;
}
