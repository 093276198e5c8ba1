#include "client/load/records.h"

#include "base/hash.h"
#include "tests/support/unit.h"

static const struct dialect csv = {.separator = ',', .quote = '"', .newline = '\n'};

/* What lies past the end of the text must not matter. */
static const char *padded(struct arena *arena, const void *text, size_t size) {
    char *copy = arena_take(arena, size + MEMORY_PADDING);
    for (size_t i = 0; i < MEMORY_PADDING; i++)
        copy[size + i] = ",\n\""[(size + i) % 3];
    return memcpy(copy, text, size);
}

static const struct {
    const char *text, *fields;
    enum record_fault fault;
} cases[] = {
    {"a,,b\nnext", "[a][][b]", RECORD_SOUND},
    {"a,b\r\n", "[a][b]", RECORD_SOUND},
    {"a,b,", "[a][b][]", RECORD_SOUND},
    {"a\rb,c\\\n", "[a\rb][c\\]", RECORD_SOUND},
    {"5\" nail,\"x,\"\"y\"\"\n\" ,\"\"\r\n", "[5\" nail][x,\"y\"\n][]", RECORD_SOUND},
    {"a,\"b\nc", "[a][b\nc]", RECORD_OPEN_QUOTE},
    {"\"a\"b,c\n", "[a][c]", RECORD_TEXT_AFTER_QUOTE},
};

TEST_EACH(records_split_into_their_fields, ARRAY_COUNT(cases)) {
    struct arena arena = {0};
    struct record record = {0};
    size_t size = strlen(cases[_i].text);
    ck_assert_uint_gt(record_split(&record, csv, padded(&arena, cases[_i].text, size), size, true),
                      0);
    const char *fields = "";
    ARRAY_FOR_EACH (field, &record.fields)
        fields = arena_format(&arena, "%s[%.*s]", fields, (int)field->size, field->text);
    ck_assert_str_eq(fields, cases[_i].fields);
    ck_assert_int_eq(record.fault, cases[_i].fault);
    record_release(&record);
    arena_release(&arena);
}

#define MAX_FIELDS 100

static void write_field(struct buffer *line, const char *value) {
    bool is_quoted = strpbrk(value, ",\"\r\n") != NULL;
    buffer_text(line, is_quoted ? "\"" : "");
    for (; *value != '\0'; value++)
        buffer_format(line, *value == '"' ? "%c\"" : "%c", *value);
    buffer_text(line, is_quoted ? "\"" : "");
}

/* Half of the seeds make plain records, which take the vectorised path. */
TEST_EACH(a_written_record_reads_back_and_no_prefix_of_it_is_taken_for_whole, 60) {
    struct random random = {(uint64_t)_i};
    struct arena arena = {0};
    struct buffer line = {0};
    const char *alphabet = _i % 2 == 0 ? "ab " : "ab ,\"\r\n\\";
    char values[MAX_FIELDS][4] = {0};
    uint32_t count = 1 + (uint32_t)random_below(&random, MAX_FIELDS);
    for (uint32_t i = 0; i < count; i++) {
        for (size_t at = 0, size = random_below(&random, sizeof values[i]); at < size; at++)
            values[i][at] = alphabet[random_below(&random, strlen(alphabet))];
        write_field(&line, values[i]);
        buffer_text(&line, i + 1 < count ? "," : _i % 4 < 2 ? "\n" : "\r\n");
    }

    struct record record = {0};
    for (size_t size = 1; size <= line.size; size++)
        ck_assert_uint_eq(record_split(&record, csv, padded(&arena, line.data, size), size, false),
                          size == line.size ? size : 0);
    ck_assert(record.is_plain || _i % 2 == 1);
    ck_assert_uint_eq(record.fields.count, count);
    for (uint32_t i = 0; i < count; i++)
        ck_assert(field_equals(record.fields.items[i], values[i]));
    record_release(&record);
    buffer_release(&line);
    arena_release(&arena);
}
