/* engine/write/copy/format.h: the formats of COPY, as PostgreSQL 15 reads and writes
 * them. The functions here are for text and CSV. A record is one row's bytes; in CSV it may span
 * lines. */
#pragma once

#include "base/array.h"
#include "types/vector.h"

/* What the text format writes as a backslash and a letter. */
#define ESCAPE_LETTERS "bfnrtv"
#define ESCAPED_CONTROLS "\b\f\n\r\t\v"

enum copy_header { COPY_HEADER_NONE, COPY_HEADER_PRESENT, COPY_HEADER_MATCH };

/* The first record decides, and all others must agree. */
enum line_ending { LINE_ENDING_UNKNOWN, LINE_ENDING_LF, LINE_ENDING_CRLF, LINE_ENDING_CR };

struct copy_column {
    const char *name;
    struct type type;
    uint32_t position; /* In the table. */
    bool force_not_null, force_null, force_quote;
};

struct copy_format {
    bool is_csv, is_binary;
    char delimiter, quote, escape;
    const char *null_text;
    size_t null_size;
    enum copy_header header;
    const char *encoding; /* iconv's name for a one-byte encoding, or NULL for UTF-8. */
    const struct zone *zone;
    ARRAY(struct copy_column) columns;
};

struct copy_record {
    size_t end;  /* Of its contents. */
    size_t next; /* Where the following record starts. */
    uint32_t inner_lines;
    bool ends_data; /* It runs up to the marker \. and may be empty. */
};

/* Finds the record that starts at start, and sets *ending if that is unknown. On failure, *out
 * tells how far it came. */
MUST_CHECK int copy_find_record(const struct copy_format *format, const char *data, size_t size,
                                size_t start, enum line_ending *ending, struct copy_record *out,
                                struct error *err);
/* How many of the bytes are whole records, given that more will follow. Sets *ending if that is
 * unknown, unless it returns 0. */
size_t copy_cut(const struct copy_format *format, const char *data, size_t size,
                enum line_ending *ending);

#define FIELD_NULL SIZE_MAX
#define FIELD_MISSING (SIZE_MAX - 1)

/* A value's text, without quotes or escapes. It is padded (base/memory.h). */
struct copy_field {
    const char *data;
    size_t size; /* Or one of the two above. */
};

/* Gives a field for each column, from the record or from the arena, and counts the record's fields:
 * any number of them may be extra. */
MUST_CHECK int copy_split_record(const struct copy_format *format, const char *record, size_t size,
                                 struct arena *arena, struct copy_field *out, uint32_t *count,
                                 struct error *err);

/* Each appends a line. scratch is for the text of values. */
void copy_print_header(const struct copy_format *format, struct buffer *out);
void copy_print_row(const struct copy_format *format, const struct vector *columns, uint32_t row,
                    struct buffer *scratch, struct buffer *out);
