#include "client/load/records.h"

#include <emmintrin.h>
#include <stdlib.h>

#define BLOCK_BYTES 64
/* Small enough to stay in the processor's cache until it has been sent. */
#define READ_BYTES (256 * 1024)
/* A record this long has a quote that is never closed, and would take the rest of the file. */
#define MAX_RECORD_BYTES (256 * 1024 * 1024)
#define NOT_PLAIN SIZE_MAX
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define NO_BREAK_SPACE "\xC2\xA0"

/* A bit for each byte of a block. */
struct block_masks {
    uint64_t separators;
    uint64_t stops; /* Line breaks, quotes and backslashes. */
};

static struct block_masks classify_block(const char *block, struct dialect dialect) {
    struct block_masks masks = {0};
#pragma GCC unroll 4
    for (unsigned at = 0; at < BLOCK_BYTES; at += sizeof(__m128i)) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(block + at));
        __m128i separators = _mm_cmpeq_epi8(bytes, _mm_set1_epi8(dialect.separator));
        __m128i stops = _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\n')) |
                        _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\r')) |
                        _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')) |
                        _mm_cmpeq_epi8(bytes, _mm_set1_epi8(dialect.quote));
        masks.separators |= (uint64_t)_mm_movemask_epi8(separators) << at;
        masks.stops |= (uint64_t)_mm_movemask_epi8(stops) << at;
    }
    return masks;
}

/* The common case: a whole line with nothing to unquote or escape. Else gives NOT_PLAIN. */
static size_t split_plain(struct record *record, struct dialect dialect, const char *text,
                          size_t size) {
    uint32_t count = 0, empty_count = 0;
    size_t start = 0, stop = size;
    for (size_t block = 0; block < stop; block += BLOCK_BYTES) {
        while (count + BLOCK_BYTES >= record->fields.capacity)
            record->fields.items = array_grow(NULL, record->fields.items, record->fields.capacity,
                                              &record->fields.capacity, sizeof(struct field));
        struct block_masks masks = classify_block(text + block, dialect);
        if (masks.stops != 0) {
            stop = MIN(block + (size_t)__builtin_ctzll(masks.stops), size);
            masks.separators &= masks.stops ^ (masks.stops - 1);
        }
        struct field *fields = record->fields.items;
        for (uint64_t bits = masks.separators; bits != 0; bits &= bits - 1) {
            size_t end = block + (size_t)__builtin_ctzll(bits);
            fields[count++] = (struct field){text + start, (uint32_t)(end - start), false};
            empty_count += end == start;
            start = end + 1;
        }
    }
    size_t line_break = stop + (stop < size && text[stop] == '\r' && dialect.newline == '\n');
    if (line_break >= size || text[line_break] != dialect.newline)
        return NOT_PLAIN;
    record->fields.items[count] = (struct field){text + start, (uint32_t)(stop - start), false};
    record->fields.count = count + 1;
    record->empty_count = empty_count + (stop == start);
    record->size = stop;
    return line_break + 1;
}

static const char *skip_spaces(const char *next, const char *end, struct dialect dialect) {
    while (next < end && *next == ' ' && dialect.separator != ' ')
        next++;
    return next;
}

/* These return where the field ends: at a separator, a line break or the end of the text. */
static const char *split_bare(struct field *field, struct dialect dialect, const char *start,
                              const char *end) {
    const char *next = start;
    while (next < end && *next != dialect.separator && *next != dialect.newline)
        next++;
    bool has_return = next > start && next[-1] == '\r' && (next == end || *next == '\n');
    *field = (struct field){start, (uint32_t)(next - start - has_return), false};
    return next;
}

static void undouble_quotes(struct record *record, struct field *field, char quote) {
    char *text = arena_take(&record->unquoted, field->size);
    uint32_t size = 0;
    for (uint32_t i = 0; i < field->size; i += field->text[i] == quote ? 2 : 1)
        text[size++] = field->text[i];
    *field = (struct field){text, size, true};
}

static const char *split_quoted(struct record *record, struct field *field, struct dialect dialect,
                                const char *start, const char *end) {
    const char *close = start;
    bool has_doubles = false;
    for (; close < end; close++) {
        record->inner_breaks += *close == dialect.newline;
        if (*close != dialect.quote)
            continue;
        if (close + 1 == end || close[1] != dialect.quote)
            break;
        has_doubles = true;
        close++;
    }
    *field = (struct field){start, (uint32_t)(close - start), true};
    if (close == end) {
        record->fault = RECORD_OPEN_QUOTE;
        return end;
    }
    if (has_doubles)
        undouble_quotes(record, field, dialect.quote);
    struct field after;
    const char *next = split_bare(&after, dialect, skip_spaces(close + 1, end, dialect), end);
    if (after.size > 0)
        record->fault = RECORD_TEXT_AFTER_QUOTE;
    return next;
}

static size_t split_any(struct record *record, struct dialect dialect, const char *text,
                        size_t size, bool is_last) {
    const char *next = text, *end = text + size;
    record->fields.count = 0;
    arena_reset(&record->unquoted);
    for (;; next++) {
        struct field field;
        if (dialect.skips_spaces && next > text)
            next = skip_spaces(next, end, dialect);
        if (dialect.quote != 0 && next < end && *next == dialect.quote)
            next = split_quoted(record, &field, dialect, next + 1, end);
        else
            next = split_bare(&field, dialect, next, end);
        ARRAY_PUSH(NULL, &record->fields, field);
        if (next == end || *next != dialect.separator)
            break;
    }
    record->size = (size_t)(next - text) - (next > text && next[-1] == '\r');
    if (next == end)
        return is_last ? size : 0;
    return (size_t)(next + 1 - text);
}

size_t record_split(struct record *record, struct dialect dialect, const char *text, size_t size,
                    bool is_last) {
    record->text = text;
    record->inner_breaks = 0;
    record->fault = RECORD_SOUND;
    size_t taken = dialect.skips_spaces ? NOT_PLAIN : split_plain(record, dialect, text, size);
    record->is_plain = taken != NOT_PLAIN;
    return record->is_plain ? taken : split_any(record, dialect, text, size, is_last);
}

static uint32_t space_size(const char *text, uint32_t size) {
    if (size == 1)
        return *text == ' ' || *text == '\t';
    return memcmp(text, NO_BREAK_SPACE, size) == 0 ? size : 0;
}

struct field field_trim(struct field field) {
    for (uint32_t size = 1; size <= MIN(field.size, strlen(NO_BREAK_SPACE));) {
        uint32_t leading = space_size(field.text, size);
        uint32_t cut = leading > 0 ? leading : space_size(field.text + field.size - size, size);
        field.text += leading;
        field.size -= cut;
        size = cut > 0 ? 1 : size + 1;
    }
    return field;
}

bool record_is_blank(const struct record *record) {
    if (record_was_skimmed(record))
        return false;
    ARRAY_FOR_EACH (field, &record->fields)
        if (field_trim(*field).size > 0)
            return false;
    return record->fault == RECORD_SOUND &&
           (record->fields.count > 1 || !record->fields.items[0].was_quoted);
}

void record_release(struct record *record) {
    free(record->fields.items);
    arena_release(&record->unquoted);
}

/* Reading as much again as is left keeps the splitting of a long record linear. */
static int refill(struct record_reader *reader, struct error *err) {
    buffer_consume(&reader->text, reader->next);
    reader->next = reader->plain_end = 0;
    return source_read(reader->source, MAX(READ_BYTES, reader->text.size), &reader->text,
                       &reader->at_end, err);
}

int records_open(struct record_reader *reader, struct source *source, struct dialect dialect,
                 struct error *err) {
    *reader = (struct record_reader){.source = source, .dialect = dialect, .next_line = 1};
    PROPAGATE(source_begin(source, err));
    PROPAGATE(refill(reader, err));
    size_t mark = strlen(BYTE_ORDER_MARK);
    if (reader->text.size >= mark && memcmp(reader->text.data, BYTE_ORDER_MARK, mark) == 0)
        reader->next = mark;
    return 0;
}

/* Where the first byte to be escaped is, or the first of two separators in a row; or size. */
static size_t find_plain_end(const char *text, size_t start, size_t size, struct dialect dialect) {
    const __m128i separator = _mm_set1_epi8(dialect.separator),
                  quote = _mm_set1_epi8(dialect.quote);
    for (size_t at = start; at < size; at += sizeof(__m128i)) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(text + at));
        __m128i following = _mm_loadu_si128((const __m128i *)(text + at + 1));
        int stops = _mm_movemask_epi8(
            (_mm_cmpeq_epi8(bytes, separator) & _mm_cmpeq_epi8(following, separator)) |
            _mm_cmpeq_epi8(bytes, quote) | _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')) |
            _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\r')));
        if (stops != 0)
            return MIN(at + (size_t)__builtin_ctz((unsigned)stops), size);
    }
    return size;
}

static bool skim(struct record_reader *reader) {
    const char *text = (const char *)reader->text.data, *line = text + reader->next;
    char separator = reader->dialect.separator;
    if (reader->plain_end <= reader->next)
        reader->plain_end = find_plain_end(text, reader->next, reader->text.size, reader->dialect);
    const char *feed = memchr(line, '\n', reader->plain_end - reader->next);
    if (feed == NULL || *line <= ' ' || *line == separator ||
        (feed[-1] == separator) != (reader->skimming == SKIM_TERMINATED))
        return false;
    reader->record.text = line;
    reader->record.size = (size_t)(feed - line);
    reader->record.fields.count = 0;
    reader->record.line = reader->next_line++;
    reader->next += reader->record.size + 1;
    return true;
}

int records_next(struct record_reader *reader, const struct record **out, struct error *err) {
    struct record *record = &reader->record;
    *out = record;
    if (reader->skimming != SKIM_NOTHING && skim(reader))
        return 0;
    for (*out = NULL;;) {
        size_t left = reader->text.size - reader->next;
        size_t taken = left == 0 ? 0
                                 : record_split(record, reader->dialect,
                                                (const char *)reader->text.data + reader->next,
                                                left, reader->at_end);
        if (taken > 0) {
            reader->next += taken;
            record->line = reader->next_line;
            reader->next_line += 1 + record->inner_breaks;
            *out = record;
            return 0;
        }
        if (reader->at_end)
            return 0;
        if (left >= MAX_RECORD_BYTES)
            return FAIL(err, SQLSTATE_LIMIT_EXCEEDED,
                        "%s, line %ju: the row is too long, or a quote in it is never closed",
                        reader->source->name, (uintmax_t)reader->next_line);
        PROPAGATE(refill(reader, err));
    }
}

void records_close(struct record_reader *reader) {
    if (reader->source != NULL)
        source_end(reader->source);
    buffer_release(&reader->text);
    record_release(&reader->record);
}
