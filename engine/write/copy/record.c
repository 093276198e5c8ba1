/* Where records end. */
#include "engine/write/copy/format.h"

#include "base/isa.h"

static int fail_line_ending(const struct copy_format *format, char found, struct error *err) {
    const char *name = found == '\n' ? "newline" : "carriage return";
    error_set(err, SQLSTATE_BAD_COPY_FORMAT, "%s %s found in data",
              format->is_csv ? "unquoted" : "literal", name);
    if (format->is_csv)
        error_hint(err, "Use quoted CSV field to represent %s.", name);
    else
        error_hint(err, "Use \"\\%c\" to represent %s.", found == '\n' ? 'n' : 'r', name);
    return -1;
}

/* out->end is at a line feed or a carriage return. */
static int end_line(const struct copy_format *format, const char *data, size_t size,
                    enum line_ending *ending, struct copy_record *out, struct error *err) {
    size_t at = out->end;
    enum line_ending found = data[at] == '\n' ? LINE_ENDING_LF : LINE_ENDING_CR;
    if (found == LINE_ENDING_CR && *ending != found && at + 1 < size && data[at + 1] == '\n')
        found = LINE_ENDING_CRLF;
    out->next = at + (found == LINE_ENDING_CRLF ? 2 : 1);
    if (*ending != LINE_ENDING_UNKNOWN && *ending != found)
        return fail_line_ending(format, data[at], err);
    *ending = found;
    return 0;
}

/* out->end is at "\.". In CSV that is data, unless it is alone on its line. */
static int read_marker(const struct copy_format *format, const char *data, size_t size,
                       enum line_ending ending, struct copy_record *out, struct error *err) {
    size_t at = out->end + 2;
    bool has_return = ending == LINE_ENDING_CRLF && at < size && data[at] == '\r';
    at += has_return;
    bool ends_line = at < size && (data[at] == '\n' || data[at] == '\r');
    bool lacks_return = ending == LINE_ENDING_CRLF && !has_return;
    if (format->is_csv && (!ends_line || lacks_return))
        return 0;
    out->next = MIN(at + 1, size);
    if (!ends_line)
        return FAIL(err, SQLSTATE_BAD_COPY_FORMAT, "end-of-copy marker corrupt");
    if (lacks_return ||
        (ending != LINE_ENDING_UNKNOWN && (data[at] == '\r') != (ending == LINE_ENDING_CR)))
        return FAIL(err, SQLSTATE_BAD_COPY_FORMAT,
                    "end-of-copy marker does not match previous newline style");
    out->ends_data = true;
    return 0;
}

static bool is_at_marker(const char *data, size_t size, size_t at) {
    return at + 1 < size && data[at] == '\\' && data[at + 1] == '.';
}

static size_t skip_text(const char *data, size_t size, size_t at) {
    while (at < size && data[at] != '\n' && data[at] != '\r' && !is_at_marker(data, size, at))
        at += data[at] == '\\' ? 2 : 1;
    return MIN(at, size);
}

static size_t skip_csv(const struct copy_format *format, const char *data, size_t size, size_t at,
                       char line_break, uint32_t *inner_lines) {
    for (bool is_quoted = false; at < size; at++) {
        char byte = data[at];
        if (byte == format->quote)
            is_quoted = !is_quoted;
        else if (!is_quoted && (byte == '\n' || byte == '\r'))
            break;
        else if (is_quoted && byte == format->escape && at + 1 < size &&
                 (data[at + 1] == format->quote || data[at + 1] == format->escape))
            at++;
        else
            *inner_lines += byte == line_break;
    }
    return at;
}

int copy_find_record(const struct copy_format *format, const char *data, size_t size, size_t start,
                     enum line_ending *ending, struct copy_record *out, struct error *err) {
    *out = (struct copy_record){.end = format->is_csv ? start : skip_text(data, size, start),
                                .next = size};
    if (is_at_marker(data, size, out->end)) {
        PROPAGATE(read_marker(format, data, size, *ending, out, err));
        if (out->ends_data)
            return 0;
    }
    if (format->is_csv) {
        char line_break = *ending == LINE_ENDING_LF || *ending == LINE_ENDING_UNKNOWN ? '\n' : '\r';
        out->end = skip_csv(format, data, size, start, line_break, &out->inner_lines);
    }
    return out->end < size ? end_line(format, data, size, ending, out, err) : 0;
}

static size_t cut_text(const char *data, size_t size, char line_break) {
    for (const char *found; (found = memrchr(data, line_break, size));) {
        size_t at = (size_t)(found - data);
        size = at;
        while (size > 0 && data[size - 1] == '\\')
            size--;
        if ((at - size) % 2 == 0)
            return at + 1;
    }
    return 0;
}

TARGET_PORTABLE static bool count_is_odd(const char *data, size_t size, char byte) {
    uint8_t count = 0;
    for (size_t i = 0; i < size; i++)
        count ^= data[i] == byte;
    return count;
}

/* Where a quote is escaped by doubling it, the number of quotes tells whether one is open. */
static size_t cut_csv_by_parity(const char *data, size_t size, char quote, char line_break) {
    for (bool is_quoted = count_is_odd(data, size, quote); size > 0; size--) {
        if (data[size - 1] == line_break && !is_quoted)
            break;
        is_quoted ^= data[size - 1] == quote;
    }
    return size;
}

static size_t cut_csv(const struct copy_format *format, const char *data, size_t size,
                      char line_break) {
    if (format->escape == format->quote)
        return cut_csv_by_parity(data, size, format->quote, line_break);
    size_t cut = 0;
    uint32_t lines = 0;
    for (size_t at = 0; (at = skip_csv(format, data, size, at, line_break, &lines)) < size; at++)
        cut = data[at] == line_break ? at + 1 : cut;
    return cut;
}

size_t copy_cut(const struct copy_format *format, const char *data, size_t size,
                enum line_ending *ending) {
    if (*ending == LINE_ENDING_UNKNOWN) {
        enum line_ending found = LINE_ENDING_UNKNOWN;
        struct copy_record first;
        struct error ignored;
        int rc = copy_find_record(format, data, size, 0, &found, &first, &ignored);
        if (first.next == size) /* The next byte may yet change its meaning. */
            return 0;
        if (rc != 0 || first.ends_data)
            return first.next;
        *ending = found;
    }
    char line_break = *ending == LINE_ENDING_CR ? '\r' : '\n';
    return format->is_csv ? cut_csv(format, data, size, line_break)
                          : cut_text(data, size, line_break);
}
