#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/codec.h"

/* Half a character would make the whole message invalid UTF-8 to the client. */
static void drop_split_character(char *text, size_t size) {
    size_t start = size;
    while (start > 0 && (text[start - 1] & 0xC0) == 0x80)
        start--;
    if (start == 0 || (text[start - 1] & 0x80) == 0)
        return;
    size_t needed = (size_t)__builtin_clz(~((unsigned)(uint8_t)text[start - 1] << 24));
    if (size - (start - 1) < needed)
        text[start - 1] = '\0';
}

static void format_field(char *field, size_t size, const char *format, va_list arguments) {
    if (vsnprintf(field, size, format, arguments) >= (int)size)
        drop_split_character(field, size - 1);
}

#define FORMAT_FIELD(field, format)                                          \
    do {                                                                     \
        char text[sizeof(field)]; /* An argument may be the field itself. */ \
        va_list arguments;                                                   \
        va_start(arguments, format);                                         \
        format_field(text, sizeof text, format, arguments);                  \
        va_end(arguments);                                                   \
        memcpy(field, text, strlen(text) + 1);                               \
    } while (0)

void error_set(struct error *err, const char *sqlstate, const char *format, ...) {
    FORMAT_FIELD(err->message, format);
    memmove(err->sqlstate, sqlstate, sizeof err->sqlstate);
    err->detail[0] = err->hint[0] = err->context[0] = err->constraint[0] = '\0';
    err->position = 0;
}

static const char *sqlstate_of_errno(int number) {
    switch (number) {
    case ENOENT:
        return SQLSTATE_UNDEFINED_FILE;
    case ENOSPC:
    case EDQUOT:
        return SQLSTATE_DISK_FULL;
    case ENOMEM:
        return SQLSTATE_OUT_OF_MEMORY;
    default:
        return SQLSTATE_IO_ERROR;
    }
}

void error_set_system(struct error *err, int number, const char *format, ...) {
    char reason[128];
    FORMAT_FIELD(err->message, format);
    error_set(err, sqlstate_of_errno(number), "%s: %s", err->message,
              strerror_r(number, reason, sizeof reason));
}

void error_detail(struct error *err, const char *format, ...) {
    FORMAT_FIELD(err->detail, format);
}

void error_hint(struct error *err, const char *format, ...) {
    FORMAT_FIELD(err->hint, format);
}

void error_context(struct error *err, const char *format, ...) {
    FORMAT_FIELD(err->context, format);
}

int error_prefix(struct error *err, const char *format, ...) {
    struct error whole;
    char place[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(place, sizeof place, format, arguments);
    va_end(arguments);
    error_set(&whole, err->sqlstate, "%s: %s", place, err->message);
    memcpy(err->message, whole.message, sizeof err->message);
    return -1;
}

bool error_is(const struct error *err, const char *sqlstate) {
    return strcmp(err->sqlstate, sqlstate) == 0;
}

void error_encode(struct buffer *out, const struct error *err) {
    const char *fields[] = {err->sqlstate, err->message, err->detail,
                            err->hint,     err->context, err->constraint};
    for (size_t i = 0; i < ARRAY_COUNT(fields); i++)
        buffer_string(out, fields[i]);
    buffer_varint(out, (uint64_t)err->position);
}

static void decode_field(struct reader *in, char *field, size_t size) {
    struct bytes text = reader_bytes(in);
    in->failed |= text.size >= size;
    memset(field, 0, size);
    if (!in->failed && text.size > 0)
        memcpy(field, text.data, text.size);
}

void error_decode(struct reader *in, struct error *err) {
    decode_field(in, err->sqlstate, sizeof err->sqlstate);
    decode_field(in, err->message, sizeof err->message);
    decode_field(in, err->detail, sizeof err->detail);
    decode_field(in, err->hint, sizeof err->hint);
    decode_field(in, err->context, sizeof err->context);
    decode_field(in, err->constraint, sizeof err->constraint);
    err->position = (int)reader_below(in, INT32_MAX);
}
