/* From a record to its fields, a byte at a time. */
#include <ctype.h>

#include "engine/write/copy/format.h"
#include "types/utf8.h"

struct field_reader {
    const struct copy_format *format;
    const char *next, *end;
    char *out;
};

static bool is_null_text(const struct copy_format *format, const char *data, size_t size) {
    return size == format->null_size && memcmp(data, format->null_text, size) == 0;
}

static int digit_value(char byte, int base) {
    int value = isdigit((uint8_t)byte)    ? byte - '0'
                : isxdigit((uint8_t)byte) ? tolower((uint8_t)byte) - 'a' + 10
                                          : base;
    return value < base ? value : -1;
}

static char read_number(struct field_reader *reader, int base, int max_digits) {
    int value = 0;
    for (; max_digits > 0 && reader->next < reader->end && digit_value(*reader->next, base) >= 0;
         max_digits--)
        value = value * base + digit_value(*reader->next++, base);
    return (char)value;
}

/* What follows a backslash. Sets *is_raw if it may have made the text invalid. */
static char read_escape(struct field_reader *reader, bool *is_raw) {
    static const char letters[] = ESCAPE_LETTERS, controls[] = ESCAPED_CONTROLS;
    if (digit_value(*reader->next, 8) >= 0) {
        *is_raw = true;
        return read_number(reader, 8, 3);
    }
    char byte = *reader->next++;
    if (byte == 'x' && reader->next < reader->end && digit_value(*reader->next, 16) >= 0) {
        *is_raw = true;
        return read_number(reader, 16, 2);
    }
    const char *letter = memchr(letters, byte, sizeof letters - 1);
    return letter ? controls[letter - letters] : byte;
}

static int read_text_field(struct field_reader *reader, struct copy_field *out, struct error *err) {
    const char *start = reader->next;
    char *text = reader->out;
    bool is_raw = false;
    while (reader->next < reader->end && *reader->next != reader->format->delimiter) {
        char byte = *reader->next++;
        if (byte != '\\')
            *reader->out++ = byte;
        else if (reader->next < reader->end)
            *reader->out++ = read_escape(reader, &is_raw);
        else /* A backslash that ends the data is dropped. */
            reader->end = --reader->next;
    }
    *out = (struct copy_field){text, (size_t)(reader->out - text)};
    if (is_null_text(reader->format, start, (size_t)(reader->next - start)))
        out->size = FIELD_NULL;
    else if (is_raw)
        return utf8_validate(out->data, out->size, err);
    return 0;
}

static int read_quoted(struct field_reader *reader, struct error *err) {
    const struct copy_format *format = reader->format;
    while (reader->next < reader->end) {
        char byte = *reader->next++;
        if (byte == format->escape && reader->next < reader->end &&
            (*reader->next == format->quote || *reader->next == format->escape))
            byte = *reader->next++;
        else if (byte == format->quote)
            return 0;
        *reader->out++ = byte;
    }
    return FAIL(err, SQLSTATE_BAD_COPY_FORMAT, "unterminated CSV quoted field");
}

static int read_csv_field(struct field_reader *reader, const struct copy_column *column,
                          struct copy_field *out, struct error *err) {
    const struct copy_format *format = reader->format;
    char *text = reader->out;
    bool has_quotes = false;
    while (reader->next < reader->end && *reader->next != format->delimiter) {
        char byte = *reader->next++;
        if (byte == format->quote) {
            has_quotes = true;
            PROPAGATE(read_quoted(reader, err));
        } else {
            *reader->out++ = byte;
        }
    }
    *out = (struct copy_field){text, (size_t)(reader->out - text)};
    if (column && (has_quotes ? column->force_null : !column->force_not_null) &&
        is_null_text(format, out->data, out->size))
        out->size = FIELD_NULL;
    return 0;
}

int copy_split_record(const struct copy_format *format, const char *record, size_t size,
                      struct arena *arena, struct copy_field *out, uint32_t *count,
                      struct error *err) {
    uint32_t column_count = format->columns.count;
    struct field_reader reader = {format, record, record + size, arena_alloc(arena, size, err)};
    if (!reader.out)
        return -1;
    *count = 0;
    for (bool has_more = size > 0 || column_count > 0; has_more; ++*count) {
        struct copy_field extra, *field = *count < column_count ? &out[*count] : &extra;
        const struct copy_column *column = field == &extra ? NULL : &format->columns.items[*count];
        PROPAGATE(format->is_csv ? read_csv_field(&reader, column, field, err)
                                 : read_text_field(&reader, field, err));
        has_more = reader.next < reader.end;
        reader.next += has_more;
    }
    for (uint32_t i = *count; i < column_count; i++)
        out[i] = (struct copy_field){.size = FIELD_MISSING};
    return 0;
}
