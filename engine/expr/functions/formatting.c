/* engine/expr/functions/formatting.c: text put together from values of any type, and quoting. */
#include <inttypes.h>
#include <stdlib.h>

#include "engine/expr/functions/table.h"
#include "types/format.h"
#include "types/keyword.h"
#include "types/scanner.h"

static void put_argument(const struct call *call, uint32_t index, struct buffer *out) {
    value_print_in(call->expr->zone, out, argument_type(call, index), &call->arguments[index]);
}

/* The variant says whether the first argument is a separator. */
static int concat(const struct call *call) {
    uint32_t first = (uint32_t)call->function->variant, written = 0;
    if (first > 0 && call->arguments[0].is_null)
        return return_null(call);
    struct buffer text = {0};
    int rc = 0;
    for (uint32_t i = first; i < argument_count(call) && rc == 0; i++) {
        if (call->arguments[i].is_null)
            continue;
        if (first > 0 && written++ > 0)
            put_argument(call, 0, &text);
        put_argument(call, i, &text);
        rc = text_check_buffer(&text, call->err);
    }
    return return_buffer(call, rc, &text);
}

static void put_field(struct buffer *out, const char *field) {
    bool needs_quotes = field[0] == '\0' || strpbrk(field, "\"\\(), \t\n\r\v\f");
    buffer_text(out, needs_quotes ? "\"" : "");
    for (; *field != '\0'; field++) {
        buffer_u8(out, (uint8_t)*field);
        if (*field == '"' || *field == '\\')
            buffer_u8(out, (uint8_t)*field);
    }
    buffer_text(out, needs_quotes ? "\"" : "");
}

/* Takes what row_text gave, and a position from 0. */
static int row_field(const struct call *call) {
    const struct text *row = text_argument(call, 0);
    const char *next = text_data(row) + 1, *end = text_data(row) + row->size - 1;
    struct buffer field = {0};
    bool is_quoted = false, is_null = true;
    for (int128 left = call->arguments[1].integer; next < end && left >= 0; next++) {
        if (*next == ',' && !is_quoted) {
            left--;
            continue;
        }
        is_null &= left > 0;
        if (*next == '\\' || (is_quoted && *next == '"' && next[1] == '"')) {
            next++;
        } else if (*next == '"') {
            is_quoted = !is_quoted;
            continue;
        }
        if (left == 0)
            buffer_u8(&field, (uint8_t)*next);
    }
    return is_null ? return_null(call) : return_buffer(call, 0, &field);
}

static int row_text(const struct call *call) {
    struct buffer text = {0}, field = {0};
    int rc = 0;
    buffer_u8(&text, '(');
    for (uint32_t i = 0; i < argument_count(call) && rc == 0; i++) {
        buffer_text(&text, i > 0 ? "," : "");
        if (call->arguments[i].is_null)
            continue;
        field.size = 0;
        put_argument(call, i, &field);
        put_field(&text, buffer_terminate(&field));
        text.failed |= field.failed;
        rc = text_check_buffer(&text, call->err);
    }
    buffer_u8(&text, ')');
    buffer_release(&field);
    return return_buffer(call, rc, &text);
}

static void put_quoted(struct buffer *out, const struct text *text, char quote) {
    const char *data = text_data(text);
    bool is_escaped = quote == '\'' && memchr(data, '\\', text->size);
    buffer_format(out, "%s%c", is_escaped ? "E" : "", quote);
    for (const char *at = data; at < data + text->size; at++) {
        buffer_u8(out, (uint8_t)*at);
        if (*at == quote || (is_escaped && *at == '\\'))
            buffer_u8(out, (uint8_t)*at);
    }
    buffer_u8(out, (uint8_t)quote);
}

static void put_identifier(struct buffer *out, const struct text *text) {
    const char *data = text_data(text);
    bool is_plain = text->size > 0 && !is_digit(data[0]) && !word_is_keyword(data, text->size);
    for (uint32_t i = 0; i < text->size; i++)
        is_plain &= (data[i] >= 'a' && data[i] <= 'z') || is_digit(data[i]) || data[i] == '_';
    if (is_plain)
        buffer_put_text(out, text);
    else
        put_quoted(out, text, '"');
}

/* In one of format's styles: s, I or L. */
static int put_styled(const struct call *call, const struct value *value, int style,
                      struct buffer *out) {
    if (value->is_null && style == 'I')
        return FAIL(call->err, SQLSTATE_NULL_NOT_ALLOWED,
                    "null values cannot be formatted as an SQL identifier");
    if (value->is_null)
        buffer_text(out, style == 'L' ? "NULL" : "");
    else if (style == 'I')
        put_identifier(out, &value->text);
    else if (style == 'L')
        put_quoted(out, &value->text, '\'');
    else
        buffer_put_text(out, &value->text);
    return 0;
}

static int quote(const struct call *call) {
    struct value value = call->arguments[0];
    struct buffer text = {0};
    PROPAGATE(cast_value(call->expr->zone, argument_type(call, 0), type_of(TYPE_TEXT), true, &value,
                         call->arena, call->err));
    return return_buffer(call, put_styled(call, &value, call->function->variant, &text), &text);
}

struct formatter {
    const struct call *call;
    struct scanner in;
    uint32_t last_used;
};

/* Reads the "2$" that may name an argument. Gives 0 if there is none. */
static int read_position(struct formatter *formatter, int64_t *out) {
    struct scanner rest = formatter->in;
    if (scanner_digits(&rest, out) == 0 || !scanner_take(&rest, '$')) {
        *out = 0;
        return 0;
    }
    formatter->in = rest;
    return *out > 0 ? 0
                    : FAIL(formatter->call->err, SQLSTATE_INVALID_PARAMETER,
                           "format specifies argument 0, but arguments are numbered from 1");
}

/* The argument at this position, or the next one, as text. */
static int take_argument(struct formatter *formatter, int64_t position, struct value *out) {
    const struct call *call = formatter->call;
    position = position > 0 ? position : formatter->last_used + 1;
    if (position >= argument_count(call))
        return FAIL(call->err, SQLSTATE_INVALID_PARAMETER, "too few arguments for format()");
    formatter->last_used = (uint32_t)position;
    *out = (struct value){.is_null = call->arguments[position].is_null};
    struct buffer text = {0};
    if (!out->is_null)
        put_argument(call, formatter->last_used, &text);
    return text_from_buffer(&text, call->arena, &out->text, call->err);
}

/* Negative if the text goes on the left. */
static int read_width(struct formatter *formatter, int64_t *width) {
    bool is_left = false;
    while (scanner_take(&formatter->in, '-'))
        is_left = true;
    if (scanner_take(&formatter->in, '*')) {
        struct value value;
        PROPAGATE(read_position(formatter, width));
        PROPAGATE(take_argument(formatter, *width, &value));
        PROPAGATE(cast_value(NULL, TYPE_TEXT, type_of(TYPE_INT4), true, &value,
                             formatter->call->arena, formatter->call->err));
        *width = (int64_t)value.integer;
    } else {
        scanner_digits(&formatter->in, width);
    }
    *width = is_left ? -imaxabs(*width) : *width;
    return 0;
}

static int pad_from(const struct call *call, struct buffer *out, size_t start, int64_t width) {
    PROPAGATE(buffer_check(out, call->err));
    size_t size = out->size - start;
    int64_t missing =
        imaxabs(width) - (int64_t)(size > 0 ? utf8_length((char *)out->data + start, size) : 0);
    if (missing <= 0)
        return 0;
    char *spaces = call_text_room(call, (uint128)missing);
    if (!spaces)
        return -1;
    buffer_put(out, memset(spaces, ' ', (size_t)missing), (size_t)missing);
    if (width > 0 && !out->failed) {
        memmove(out->data + start + missing, out->data + start, size);
        memset(out->data + start, ' ', (size_t)missing);
    }
    return 0;
}

static int put_conversion(struct formatter *formatter, struct buffer *out) {
    const struct call *call = formatter->call;
    int64_t position, width;
    PROPAGATE(read_position(formatter, &position));
    PROPAGATE(read_width(formatter, &width));
    if (scanner_done(&formatter->in))
        return FAIL(call->err, SQLSTATE_INVALID_PARAMETER, "unterminated format() type specifier");
    const char *style = formatter->in.at++;
    if (!strchr("sIL", *style))
        return FAIL(call->err, SQLSTATE_INVALID_PARAMETER,
                    "unrecognized format() type specifier \"%.*s\"", (int)utf8_width(*style),
                    style);
    struct value value;
    size_t start = out->size;
    PROPAGATE(take_argument(formatter, position, &value));
    PROPAGATE(put_styled(call, &value, *style, out));
    return pad_from(call, out, start, width);
}

static int format(const struct call *call) {
    if (call->arguments[0].is_null)
        return return_null(call);
    const char *data = text_data(text_argument(call, 0));
    struct formatter formatter = {call, {data, data + text_argument(call, 0)->size}, 0};
    struct buffer text = {0};
    int rc = 0;
    while (rc == 0 && !scanner_done(&formatter.in)) {
        char next = *formatter.in.at++;
        if (next != '%' || scanner_take(&formatter.in, '%'))
            buffer_u8(&text, (uint8_t)next);
        else
            rc = put_conversion(&formatter, &text);
    }
    return return_buffer(call, rc, &text);
}

static int to_hex(const struct call *call) {
    uint64_t bits = (uint64_t)integer_argument(call, 0);
    char *text = arena_format(call->arena, "%" PRIx64,
                              call->function->arguments[0] == TYPE_INT4 ? (uint32_t)bits : bits);
    return return_text(call, text, strlen(text));
}

/* Takes the next unit once the number would have five digits. */
static int pretty_size(const struct call *call) {
    static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB", "PB"};
    const int64_t limit = 10 * 1024;
    int128 halves = call->arguments[0].integer * 2;
    size_t unit = 0;
    for (; unit + 1 < ARRAY_COUNT(units) && MAX(halves, -halves) + 1 >= 2 * limit; unit++)
        halves /= 1024;
    char *text = arena_format(call->arena, "%" PRId64 " %s",
                              (int64_t)((halves + (halves < 0 ? -1 : 1)) / 2), units[unit]);
    return return_text(call, text, strlen(text));
}

#define VARIADIC .takes_nulls = true, .is_variadic = true

const struct function formatting_functions[] = {
    FUNCTION_2("concat", ANY, ANY, TEXT, concat, VARIADIC),
    FUNCTION_3("concat_ws", TEXT, ANY, ANY, TEXT, concat, .variant = true, VARIADIC),
    FUNCTION_2("format", TEXT, ANY, TEXT, format, VARIADIC),
    FUNCTION_1("text of row", ANY, TEXT, row_text, VARIADIC),
    FUNCTION_2("field of row", TEXT, INT4, TEXT, row_field),
    FUNCTION_1("quote_ident", TEXT, TEXT, quote, .variant = 'I'),
    FUNCTION_1("quote_literal", ANY, TEXT, quote, .variant = 'L'),
    FUNCTION_1("quote_nullable", ANY, TEXT, quote, .variant = 'L', .takes_nulls = true),
    FUNCTION_1("to_hex", INT4, TEXT, to_hex),
    FUNCTION_1("to_hex", INT8, TEXT, to_hex),
    FUNCTION_1("pg_size_pretty", INT8, TEXT, pretty_size),
    END_OF_PART,
};
