#include "engine/write/copy/splitter.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "types/utf8.h"

#define WORD_BITS 64

/* Each marks the delimiter, line breaks and the special byte in the data, and
 * returns whether all of it is ASCII with no zero. */
static bool mark_portable(const char *data, size_t size, char delimiter, char special,
                          uint64_t *marks) {
    bool is_ascii = true;
    memset(marks, 0, (size + WORD_BITS - 1) / WORD_BITS * sizeof *marks);
    for (size_t i = 0; i < size; i++) {
        char byte = data[i];
        bool is_marked = byte == delimiter || byte == special || byte == '\n' || byte == '\r';
        marks[i / WORD_BITS] |= (uint64_t)is_marked << i % WORD_BITS;
        is_ascii &= (int8_t)byte > 0;
    }
    return is_ascii;
}

#ifdef __x86_64__
TARGET_AVX2 static bool mark_avx2(const char *data, size_t size, char delimiter, char special,
                                  uint64_t *marks) {
    __m256i least = _mm256_set1_epi8(1);
    size_t word_count = size / WORD_BITS;
    for (size_t word = 0; word < word_count; word++) {
        uint64_t bits = 0;
        for (size_t half = 0; half < WORD_BITS; half += sizeof least) {
            __m256i bytes = _mm256_loadu_si256((const __m256i *)(data + word * WORD_BITS + half));
            __m256i found = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(delimiter)) |
                            _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(special)) |
                            _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\n')) |
                            _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\r'));
            bits |= (uint64_t)(uint32_t)_mm256_movemask_epi8(found) << half;
            least = _mm256_min_epi8(least, bytes);
        }
        marks[word] = bits;
    }
    bool is_rest_ascii = mark_portable(data + word_count * WORD_BITS, size % WORD_BITS, delimiter,
                                       special, marks + word_count);
    return is_rest_ascii && !_mm256_movemask_epi8(_mm256_cmpgt_epi8(_mm256_set1_epi8(1), least));
}
#else
#define mark_avx2 mark_portable
#endif

int splitter_init(struct splitter *splitter, const struct copy_format *format, const char *data,
                  size_t size, enum line_ending ending, enum isa isa, struct arena *arena,
                  struct error *err) {
    char special = format->is_csv ? format->quote : '\\';
    size_t last_word = size / WORD_BITS;
    uint64_t *marks = arena_alloc(arena, (last_word + 1) * sizeof *marks, err);
    if (!marks)
        return -1;
    marks[last_word] = 0;
    bool is_ascii = (isa >= ISA_AVX2 ? mark_avx2 : mark_portable)(data, size, format->delimiter,
                                                                  special, marks);
    marks[last_word] |= (uint64_t)1 << size % WORD_BITS; /* Ends every search. */

    struct error ignored;
    *splitter = (struct splitter){
        .format = format,
        .data = data,
        .size = size,
        .ending = ending,
        .arena = arena,
        .marks = marks,
        .plain_null_size = strchr(format->null_text, special) ? SIZE_MAX : format->null_size,
        .is_ascii = is_ascii,
        .is_valid = is_ascii || utf8_validate(data, size, &ignored) == 0};
    return 0;
}

/* The size of the line ending at this place, or 0 if there is none. */
static size_t ending_size(const struct splitter *splitter, size_t at) {
    const char *data = splitter->data;
    if (at == splitter->size)
        return 0;
    if (splitter->ending == LINE_ENDING_LF)
        return data[at] == '\n';
    if (splitter->ending == LINE_ENDING_CRLF)
        return at + 1 < splitter->size && data[at] == '\r' && data[at + 1] == '\n' ? 2 : 0;
    return 0;
}

/* Takes the next record if it has the right number of fields and nothing else of note. */
static bool split_plain_record(struct splitter *splitter, struct copy_field *out) {
    const struct copy_format *format = splitter->format;
    const char *data = splitter->data, delimiter = format->delimiter;
    const uint64_t *marks = splitter->marks;
    const size_t size = splitter->size, null_size = splitter->plain_null_size;
    const uint32_t last_column = format->columns.count - 1;
    size_t start = splitter->position, word = start / WORD_BITS, end;
    uint64_t bits = marks[word] & ~(uint64_t)0 << start % WORD_BITS;
    if (data[start] == '\\')
        return false;

    for (uint32_t column = 0;; column++, start = end + 1, bits &= bits - 1) {
        while (bits == 0)
            bits = marks[++word];
        end = word * WORD_BITS + (size_t)__builtin_ctzll(bits);
        out[column] = (struct copy_field){data + start, end - start};
        if (UNLIKELY(end - start == null_size) && !format->columns.items[column].force_not_null &&
            (null_size == 0 || memcmp(data + start, format->null_text, null_size) == 0))
            out[column].size = FIELD_NULL;
        if (column == last_column)
            break;
        if (UNLIKELY(end == size || data[end] != delimiter))
            return false;
    }
    size_t ending = ending_size(splitter, end);
    if (ending == 0)
        return false;
    splitter->position = end + ending;
    splitter->line_count++;
    return true;
}

/* Leaves *text NULL if there is only the marker. */
static int take_record(struct splitter *splitter, struct copy_field *text, struct error *err) {
    size_t start = splitter->position;
    struct copy_record record;
    int rc = copy_find_record(splitter->format, splitter->data, splitter->size, start,
                              &splitter->ending, &record, err);
    if (!splitter->is_valid)
        PROPAGATE(utf8_validate(splitter->data + start, record.end - start, err));
    PROPAGATE(rc);
    splitter->position = record.next;
    splitter->line_count += 1 + record.inner_lines;
    splitter->saw_marker = record.ends_data;
    bool is_marker_alone = record.ends_data && record.end == start;
    *text =
        (struct copy_field){is_marker_alone ? NULL : splitter->data + start, record.end - start};
    return 0;
}

static int match_header(const struct copy_format *format, const struct copy_field *fields,
                        uint32_t count, struct error *err) {
    if (count != format->columns.count)
        return FAIL(err, SQLSTATE_BAD_COPY_FORMAT,
                    "wrong number of fields in header line: got %u, expected %u", count,
                    format->columns.count);
    for (uint32_t i = 0; i < count; i++) {
        const char *name = format->columns.items[i].name;
        if (fields[i].size == FIELD_NULL)
            return FAIL(err, SQLSTATE_BAD_COPY_FORMAT,
                        "column name mismatch in header line field %u: got null value (\"%s\"), "
                        "expected \"%s\"",
                        i + 1, format->null_text, name);
        if (fields[i].size != strlen(name) || memcmp(fields[i].data, name, fields[i].size) != 0)
            return FAIL(
                err, SQLSTATE_BAD_COPY_FORMAT,
                "column name mismatch in header line field %u: got \"%.*s\", expected \"%s\"",
                i + 1, (int)fields[i].size, fields[i].data, name);
    }
    return 0;
}

int splitter_read_header(struct splitter *splitter, struct error *err) {
    const struct copy_format *format = splitter->format;
    struct copy_field text;
    PROPAGATE(take_record(splitter, &text, err));
    if (format->header != COPY_HEADER_MATCH)
        return 0;
    struct copy_field *fields =
        ARENA_ARRAY(splitter->arena, struct copy_field, format->columns.count);
    uint32_t count;
    PROPAGATE(copy_split_record(format, text.data ? text.data : "", text.size, splitter->arena,
                                fields, &count, err));
    return match_header(format, fields, count, err);
}

int splitter_read(struct splitter *splitter, uint32_t limit, struct copy_field *out,
                  uint32_t *count, struct error *err) {
    const struct copy_format *format = splitter->format;
    uint32_t column_count = format->columns.count, field_count;
    bool may_be_plain = splitter->is_valid && column_count > 0;
    for (*count = 0; *count < limit && !splitter_is_done(splitter); ++*count, out += column_count) {
        if (may_be_plain && split_plain_record(splitter, out))
            continue;
        struct copy_field text;
        PROPAGATE(take_record(splitter, &text, err));
        if (!text.data)
            break;
        splitter->is_ascii &= format->is_csv; /* An escape can spell any character. */
        PROPAGATE(copy_split_record(format, text.data, text.size, splitter->arena, out,
                                    &field_count, err));
        if (field_count > column_count)
            return FAIL(err, SQLSTATE_BAD_COPY_FORMAT, "extra data after last expected column");
    }
    return 0;
}
