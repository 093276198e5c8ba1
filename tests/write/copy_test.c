#include "base/hash.h"
#include "engine/write/copy/binary.h"
#include "engine/write/copy/stream.h"
#include "tests/support/unit.h"
#include "types/format.h"
#include "types/numeric.h"

#define THREAD_COUNT 3
#define WHOLE_INPUT (1 << 20)
#define TEXT_FORMAT \
    { .delimiter = '\t', .quote = '"', .escape = '"', .null_text = "\\N", .null_size = 2 }
#define CSV_FORMAT \
    { .is_csv = true, .delimiter = ',', .quote = '"', .escape = '"', .null_text = "" }

struct fixture {
    struct arena arena;
    struct budget budget;
    atomic_uint load_count;
    struct write_context context;
    struct table_def table;
    struct write_target target;
    struct copy_source source;
    struct random random;
    struct buffer rows; /* What was read: each value in brackets, and a line for each row. */
};

static void start(struct fixture *fixture, struct copy_format format, int seed) {
    struct error err;
    *fixture = (struct fixture){.budget.limit = SIZE_MAX,
                                .table.name = "t",
                                .source.format = format,
                                .random = {(uint64_t)seed}};
    fixture->context.budget = &fixture->budget;
    fixture->context.load_count = &fixture->load_count;
    fixture->context.query_options.isa = seed % 2 ? ISA_PORTABLE : isa_detect();
    fixture->source.target = &fixture->target;
    EXPECT_OK(pool_create(THREAD_COUNT, &fixture->context.pool, &err));
}

static void add_column(struct fixture *fixture, const char *name, struct type type, bool not_null) {
    ARRAY_PUSH(&fixture->arena, &fixture->source.format.columns,
               {.name = name, .type = type, .position = fixture->table.columns.count});
    ARRAY_PUSH(&fixture->arena, &fixture->table.columns,
               {.name = name, .type = type, .not_null = not_null});
    fixture->target.form = row_form_of(&fixture->table, &fixture->arena);
}

static void stop(struct fixture *fixture) {
    pool_destroy(fixture->context.pool);
    ck_assert_uint_eq(fixture->budget.used, 0);
    buffer_release(&fixture->rows);
    arena_release(&fixture->arena);
}

static void show_value(struct buffer *out, enum type_id type, const struct value *value) {
    buffer_text(out, value->is_null ? "null" : "[");
    if (!value->is_null)
        value_print(out, type, value);
    buffer_text(out, value->is_null ? "" : "]");
}

static int prepare(void *context UNUSED, struct error *err UNUSED) {
    return 0;
}

static int show_rows(void *context, const struct result_rows *rows, struct error *err UNUSED) {
    struct fixture *fixture = context;
    for (uint32_t row = 0; row < rows->count; row++) {
        for (uint32_t i = 0; i < fixture->table.columns.count; i++) {
            struct value value = vector_get(&rows->columns[i], row);
            show_value(&fixture->rows, rows->columns[i].type, &value);
        }
        buffer_text(&fixture->rows, "\n");
    }
    return 0;
}

/* Feeds them in pieces of random sizes. */
static int read_bytes(struct fixture *fixture, const void *data, size_t size, size_t chunk_size,
                      struct error *err) {
    int rc = 0;
    uint64_t row_count;
    struct copy_stream *stream =
        copy_stream_create(&fixture->context, &fixture->source,
                           (struct copy_sink){prepare, show_rows, fixture}, chunk_size);
    fixture->rows.size = 0;
    const uint8_t *next = data;
    for (size_t left = size, part; left > 0; left -= part, next += part) {
        part = 1 + random_below(&fixture->random, MIN(left, 2 * chunk_size));
        TRY(copy_stream_feed(stream, (struct bytes){next, part}, err));
    }
    TRY(copy_stream_finish(stream, &row_count, err));
out:
    copy_stream_destroy(stream);
    return rc;
}

static int read_text(struct fixture *fixture, const char *text, size_t chunk_size,
                     struct error *err) {
    return read_bytes(fixture, text, strlen(text), chunk_size, err);
}

static const char *random_text(struct fixture *fixture, const char *const *pieces, size_t count,
                               size_t max_length) {
    const char *text = "";
    for (size_t left = random_below(&fixture->random, max_length + 1); left > 0; left--)
        text = arena_format(&fixture->arena, "%s%s", text,
                            pieces[random_below(&fixture->random, count)]);
    return text;
}

static const char *const awkward_pieces[] = {"a",  "plain words", "\n",  "\r", "\t", ",", "\"",
                                             "\\", "\\N",         "\\.", ".",  "é",  "'", "N"};

TEST_EACH(printed_rows_read_back_the_same_however_the_input_is_cut, 36) {
    static const char *const endings[] = {"\n", "\r\n", "\r"};
    struct copy_format formats[] = {TEXT_FORMAT, CSV_FORMAT, CSV_FORMAT};
    formats[2].escape = '\\';
    struct fixture fixture;
    struct error err;
    start(&fixture, formats[_i % 3], _i);
    uint32_t width = 1 + (uint32_t)_i / 9;
    for (uint32_t i = 0; i < width; i++)
        add_column(&fixture, "c", type_of(TYPE_TEXT), false);

    struct buffer input = {0}, expected = {0}, scratch = {0};
    struct vector *columns = ARENA_ARRAY(&fixture.arena, struct vector, width);
    for (int row = 0; row < 300; row++) {
        for (uint32_t i = 0; i < width; i++) {
            const char *text =
                random_text(&fixture, awkward_pieces, row % 2 ? 2 : ARRAY_COUNT(awkward_pieces), 4);
            struct value value = {.text = text_of(text, strlen(text)),
                                  .is_null = random_below(&fixture.random, 8) == 0};
            columns[i] = vector_constant(TYPE_TEXT, &value, &fixture.arena);
            show_value(&expected, TYPE_TEXT, &value);
        }
        buffer_text(&expected, "\n");
        copy_print_row(&fixture.source.format, columns, 0, &scratch, &input);
        input.size--;
        buffer_text(&input, endings[_i / 3 % 3]);
    }
    for (size_t chunk_size = 1; chunk_size <= WHOLE_INPUT; chunk_size *= 10) {
        EXPECT_OK(read_text(&fixture, buffer_terminate(&input), chunk_size, &err));
        ck_assert(strcmp(buffer_terminate(&fixture.rows), buffer_terminate(&expected)) == 0);
    }
    buffer_release(&input);
    buffer_release(&expected);
    buffer_release(&scratch);
    stop(&fixture);
}

TEST(binary_rows_read_back_however_the_input_is_cut_and_half_a_row_is_refused) {
    struct fixture fixture;
    struct error err;
    start(&fixture, (struct copy_format){.is_binary = true}, 0);
    add_column(&fixture, "n", type_of(TYPE_INT4), false);
    add_column(&fixture, "c", type_of(TYPE_TEXT), false);
    struct buffer input = {0}, expected = {0};
    binary_print_header(&input);
    for (int row = 0; row < 100; row++) {
        const char *text = random_text(&fixture, awkward_pieces, ARRAY_COUNT(awkward_pieces), 4);
        struct value values[] = {{.integer = -row},
                                 {.text = text_of(text, strlen(text)), .is_null = row % 7 == 0}};
        struct vector columns[] = {vector_constant(TYPE_INT4, &values[0], &fixture.arena),
                                   vector_constant(TYPE_TEXT, &values[1], &fixture.arena)};
        binary_print_row(&fixture.source.format, columns, 0, &input);
        show_value(&expected, TYPE_INT4, &values[0]);
        show_value(&expected, TYPE_TEXT, &values[1]);
        buffer_text(&expected, "\n");
    }
    binary_print_trailer(&input);
    for (size_t chunk_size = 1; chunk_size <= WHOLE_INPUT; chunk_size *= 10) {
        EXPECT_OK(read_bytes(&fixture, input.data, input.size, chunk_size, &err));
        ck_assert(strcmp(buffer_terminate(&fixture.rows), buffer_terminate(&expected)) == 0);
        ck_assert_int_ne(read_bytes(&fixture, input.data, input.size - 3, chunk_size, &err), 0);
        ck_assert_str_eq(err.message, "unexpected EOF in COPY data");
        ck_assert_str_eq(err.context, "COPY t, line 100");
        ck_assert_int_ne(read_bytes(&fixture, input.data + 1, input.size - 1, chunk_size, &err), 0);
        ck_assert_str_eq(err.message, "COPY file signature not recognized");
    }
    buffer_release(&input);
    buffer_release(&expected);
    stop(&fixture);
}

static const char *outcome_of(struct fixture *fixture, const char *text, size_t chunk_size) {
    struct error err;
    if (read_text(fixture, text, chunk_size, &err) != 0)
        return arena_format(&fixture->arena, "%s %s; %s", err.sqlstate, err.message, err.context);
    return arena_string(&fixture->arena, buffer_terminate(&fixture->rows));
}

TEST_EACH(any_bytes_give_the_same_rows_or_error_however_they_are_cut, 6) {
    struct copy_format formats[] = {TEXT_FORMAT, CSV_FORMAT, CSV_FORMAT};
    formats[2].escape = '\\';
    struct fixture fixture;
    start(&fixture, formats[_i % 3], _i);
    add_column(&fixture, "c", type_of(TYPE_TEXT), false);
    for (int round = 0; round < 300; round++) {
        const char *text = random_text(&fixture, awkward_pieces, ARRAY_COUNT(awkward_pieces), 12);
        ck_assert_str_eq(outcome_of(&fixture, text, 1 + random_below(&fixture.random, 8)),
                         outcome_of(&fixture, text, WHOLE_INPUT));
    }
    stop(&fixture);
}

TEST_EACH(fast_conversions_agree_with_the_general_parser, 10) {
    static const char *const pieces[] = {"0", "1", "7", "99", "32767", "12345678", ".",  "-",
                                         " ", "e", "é", ":",  "NaN",   "2024-02-", "29", "30"};
    const struct type types[] = {
        type_of(TYPE_INT2),
        type_of(TYPE_INT8),
        {TYPE_NUMERIC, numeric_modifier(15, 2)},
        {TYPE_NUMERIC, numeric_modifier(4, 0)},
        {TYPE_NUMERIC, numeric_modifier(30, 8)},
        type_of(TYPE_NUMERIC),
        type_of(TYPE_DATE),
        {TYPE_CHAR, 9 + MODIFIER_BIAS},
        {TYPE_CHAR, 14 + MODIFIER_BIAS},
        {TYPE_VARCHAR, 13 + MODIFIER_BIAS},
    };
    struct type type = types[_i];
    struct fixture fixture;
    struct buffer input = {0}, expected = {0};
    struct error err, refusal;
    start(&fixture, (struct copy_format)TEXT_FORMAT, _i);
    add_column(&fixture, "c", type, false);
    for (int round = 0; round < 5000; round++) {
        const char *text = random_text(&fixture, pieces, ARRAY_COUNT(pieces), 4);
        struct value value = NULL_VALUE;
        if (round % 50 == 0) {
            text = "\\N";
        } else if (value_parse(type, text, strlen(text), &fixture.arena, &value, &refusal) != 0) {
            EXPECT_ERROR(read_text(&fixture, arena_format(&fixture.arena, "%s\n", text), 64, &err),
                         refusal.sqlstate);
            continue;
        }
        buffer_format(&input, "%s\n", text);
        show_value(&expected, type.id, &value);
        buffer_text(&expected, "\n");
    }
    EXPECT_OK(read_text(&fixture, buffer_terminate(&input), 500, &err));
    ck_assert(strcmp(buffer_terminate(&fixture.rows), buffer_terminate(&expected)) == 0);
    buffer_release(&input);
    buffer_release(&expected);
    stop(&fixture);
}

static const struct {
    bool is_csv;
    const char *input, *outcome;
} cases[] = {
    {false, "1\ta\\x41\\101\\n\\q\n2\t\\N", "[1][aAA\nq]\n[2]null\n"},
    {false, "1\ta\n\\.\nnot read\n", "[1][a]\n"},
    {true, "1,\"\"\n2,\n3,a\"b,\"c\n", "[1][]\n[2]null\n[3][ab,c]\n"},
    {false, "1\ta\ncheap\tb\n3\n",
     "22P02 invalid input syntax for type integer: \"cheap\"; COPY t, line 2, column id: \"cheap\""},
    {false, "1\ta\n2\nx\tb\n", "22P04 missing data for column \"name\"; COPY t, line 2: \"2\""},
    {false, "x\ta\tb\n",
     "22P04 extra data after last expected column; COPY t, line 1: \"x\ta\tb\""},
    {false, "1\ta\n\\N\tb\nx\tc\n",
     "23502 null value in column \"id\" of relation \"t\" violates not-null constraint; "
     "COPY t, line 2: \"\\N\tb\""},
    {false, "1\ta\n2\tb\r\n", "22P04 literal carriage return found in data; COPY t, line 2"},
    {false, "1\ta\r\n2\tb\n", "22P04 literal newline found in data; COPY t, line 2"},
    {false, "1\ta\n\\.x\n", "22P04 end-of-copy marker corrupt; COPY t, line 2"},
    {false, "1\ta\n2\t\xa9\n",
     "22021 invalid byte sequence for encoding \"UTF8\": 0xa9; COPY t, line 2"},
    {true, "1,a\n2,\"b\nc\"\n3\n", "22P04 missing data for column \"name\"; COPY t, line 4: \"3\""},
    {true, "1,a\n2,\"b", "22P04 unterminated CSV quoted field; COPY t, line 2: \"2,\"b\""},
};

TEST_EACH(the_first_bad_line_is_reported_as_postgresql_does, ARRAY_COUNT(cases)) {
    struct copy_format formats[] = {TEXT_FORMAT, CSV_FORMAT};
    struct fixture fixture;
    start(&fixture, formats[cases[_i].is_csv], 0);
    add_column(&fixture, "id", type_of(TYPE_INT4), true);
    add_column(&fixture, "name", type_of(TYPE_TEXT), false);
    ck_assert_str_eq(outcome_of(&fixture, cases[_i].input, WHOLE_INPUT), cases[_i].outcome);
    ck_assert_str_eq(outcome_of(&fixture, cases[_i].input, 2), cases[_i].outcome);
    stop(&fixture);
}

TEST(lines_are_counted_across_batches_and_chunks) {
    struct fixture fixture;
    struct buffer input = {0};
    start(&fixture, (struct copy_format)CSV_FORMAT, 0);
    fixture.source.format.header = COPY_HEADER_MATCH;
    add_column(&fixture, "id", type_of(TYPE_INT2), true);
    buffer_text(&input, "id\n");
    for (int id = 1; id < 50000; id++)
        buffer_format(&input, "%d\n", id);
    ck_assert_str_eq(outcome_of(&fixture, buffer_terminate(&input), 30000),
                     "22003 value \"32768\" is out of range for type smallint; "
                     "COPY t, line 32769, column id: \"32768\"");
    buffer_release(&input);
    stop(&fixture);
}
