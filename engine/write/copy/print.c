/* From values to records. */
#include "engine/write/copy/format.h"
#include "types/format.h"

static void print_text_field(const struct copy_format *format, struct bytes text,
                             struct buffer *out) {
    static const char letters[] = ESCAPE_LETTERS, controls[] = ESCAPED_CONTROLS;
    size_t printed = 0;
    for (size_t i = 0; i < text.size; i++) {
        char byte = (char)text.data[i];
        const char *control = byte < ' ' ? memchr(controls, byte, sizeof controls - 1) : NULL;
        if (!control && byte != '\\' && byte != format->delimiter)
            continue;
        buffer_put(out, text.data + printed, i - printed);
        buffer_u8(out, '\\');
        buffer_u8(out, (uint8_t)(control ? letters[control - controls] : byte));
        printed = i + 1;
    }
    buffer_put(out, text.data + printed, text.size - printed);
}

static bool bytes_are(struct bytes bytes, const char *text) {
    return bytes.size == strlen(text) && memcmp(bytes.data, text, bytes.size) == 0;
}

static bool needs_quotes(const struct copy_format *format, struct bytes text) {
    for (size_t i = 0; i < text.size; i++) {
        char byte = (char)text.data[i];
        if (byte == format->delimiter || byte == format->quote || byte == '\n' || byte == '\r')
            return true;
    }
    return bytes_are(text, format->null_text) ||
           (format->columns.count == 1 && bytes_are(text, "\\."));
}

static void print_field(const struct copy_format *format, struct bytes text, bool force_quote,
                        struct buffer *out) {
    if (!format->is_csv) {
        print_text_field(format, text, out);
    } else if (!force_quote && !needs_quotes(format, text)) {
        buffer_put(out, text.data, text.size);
    } else {
        buffer_u8(out, (uint8_t)format->quote);
        for (size_t i = 0; i < text.size; i++) {
            if ((char)text.data[i] == format->quote || (char)text.data[i] == format->escape)
                buffer_u8(out, (uint8_t)format->escape);
            buffer_u8(out, text.data[i]);
        }
        buffer_u8(out, (uint8_t)format->quote);
    }
}

void copy_print_header(const struct copy_format *format, struct buffer *out) {
    for (uint32_t i = 0; i < format->columns.count; i++) {
        const char *name = format->columns.items[i].name;
        if (i > 0)
            buffer_u8(out, (uint8_t)format->delimiter);
        print_field(format, (struct bytes){(const uint8_t *)name, strlen(name)}, false, out);
    }
    buffer_u8(out, '\n');
}

void copy_print_row(const struct copy_format *format, const struct vector *columns, uint32_t row,
                    struct buffer *scratch, struct buffer *out) {
    for (uint32_t i = 0; i < format->columns.count; i++) {
        const struct copy_column *column = &format->columns.items[i];
        struct value value = vector_get(&columns[i], row);
        if (i > 0)
            buffer_u8(out, (uint8_t)format->delimiter);
        if (value.is_null) {
            buffer_text(out, format->null_text);
            continue;
        }
        scratch->size = 0;
        value_print_in(format->zone, scratch, column->type.id, &value);
        struct bytes text = {(const uint8_t *)buffer_terminate(scratch), scratch->size};
        print_field(format, text, column->force_quote, out);
    }
    out->failed |= scratch->failed;
    buffer_u8(out, '\n');
}
