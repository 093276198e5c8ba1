/* Values keep their meaning in every form that they take. */
#include "tests/expr/sampler.h"
#include "tests/support/samples.h"
#include "tests/support/unit.h"
#include "types/format.h"
#include "types/plain.h"
#include "types/row.h"

#define SAMPLES 1000

static void expect_alike(struct arena *arena, enum type_id type, const struct value *a,
                         const struct value *b) {
    const char *expected = sample_text(type, a, arena), *got = sample_text(type, b, arena);
    if (strcmp(expected, got) != 0 || a->is_wide != b->is_wide)
        ck_abort_msg("%s became %s", expected, got);
}

TEST_EACH(text_binary_and_row_forms_read_back, TYPE_INTERVAL) {
    struct sampler sampler = {0};
    struct arena *arena = &sampler.arena;
    struct type type = type_of(TYPE_BOOL + (unsigned)_i);
    struct buffer bytes = {0};
    struct error err;
    for (int i = 0; i < SAMPLES; i++) {
        struct value value = draw_value(&sampler, type.id), copies[2];
        copies[0] = parsed(arena, type.id, sample_text(type.id, &value, arena));
        expect_alike(arena, type.id, &value, copies);

        bytes.size = 0;
        value_print_binary(&bytes, type.id, &value);
        EXPECT_OK(value_parse_binary(type, buffer_view(&bytes), arena, copies, &err));
        expect_alike(arena, type.id, &value, copies);

        bytes.size = 0;
        row_encode(&bytes, &type, &value, 1);
        ck_assert(row_decode(buffer_view(&bytes), (struct type[]){type, type}, 2, copies));
        expect_alike(arena, type.id, &value, copies);
        ck_assert(copies[1].is_null);
        ck_assert(!row_decode((struct bytes){bytes.data, bytes.size - 1}, &type, 1, copies));
    }
    buffer_release(&bytes);
    arena_release(arena);
}

TEST_EACH(keys_sort_as_their_values_and_read_back_equal, TYPE_INTERVAL) {
    struct sampler sampler = {0};
    enum type_id type = TYPE_BOOL + (unsigned)_i;
    for (int i = 0; i < SAMPLES; i++) {
        struct value a = draw_value(&sampler, type), b = draw_value(&sampler, type);
        struct buffer left = {0}, right = {0};
        key_append(&left, type, &a);
        key_append(&right, type, &b);
        int order = memcmp(left.data, right.data, MIN(left.size, right.size));
        ck_assert_int_eq(COMPARE(order, 0), value_compare(type, &a, &b));

        struct reader in = reader_of(buffer_view(&left));
        b = key_read(&in, type, &sampler.arena);
        ck_assert(reader_done(&in) && value_compare(type, &a, &b) == 0);
        buffer_release(&left);
        buffer_release(&right);
    }
    arena_release(&sampler.arena);
}

static struct value apply(numeric_operator *operator, struct value a, struct value b,
                          struct arena *arena) {
    struct error err;
    EXPECT_OK(operator(&a, &b, arena, &a, &err));
    return a;
}

TEST(numeric_quotients_and_remainders_add_up_at_any_size) {
    struct sampler sampler = {0};
    struct arena *arena = &sampler.arena;
    for (int i = 0; i < SAMPLES; i++) {
        struct value a = apply(numeric_multiply, draw_value(&sampler, TYPE_NUMERIC),
                               draw_value(&sampler, TYPE_NUMERIC), arena);
        struct value b = draw_value(&sampler, TYPE_NUMERIC);
        if (numeric_classify(&a) != NUMERIC_FINITE || numeric_classify(&b) != NUMERIC_FINITE ||
            numeric_sign(&b) == 0)
            continue;
        struct value whole =
            apply(numeric_multiply, apply(numeric_divide_whole, a, b, arena), b, arena);
        struct value sum = apply(numeric_add, whole, apply(numeric_modulo, a, b, arena), arena);
        ck_assert_int_eq(numeric_compare(&sum, &a), 0);
    }
    arena_release(arena);
}

TEST(the_calendar_counts_every_day_once) {
    struct calendar_day expected = {-4713, 11, 24};
    for (int64_t date = DATE_FIRST; date < -DATE_FIRST / 8; date++) {
        struct calendar_day day = date_to_calendar(date);
        if (memcmp(&day, &expected, sizeof day) != 0 || date_from_calendar(day) != date)
            ck_abort_msg("day %ld is %d-%d-%d", date, day.year, day.month, day.day);
        expected.day = expected.day % days_in_month(day.year, day.month) + 1;
        expected.month = expected.day == 1 ? day.month % MONTHS_PER_YEAR + 1 : day.month;
        expected.year += expected.month < day.month;
    }
}

TEST(plain_readers_agree_with_the_full_parser_or_decline) {
    static const char *const texts[] = {"",
                                        "-",
                                        ".",
                                        "0",
                                        "-12",
                                        "12.",
                                        "-0.05",
                                        "1.234",
                                        "999.99",
                                        "1000",
                                        "+1",
                                        " 1",
                                        "1e2",
                                        "1.2.3",
                                        "2024-02-29",
                                        "2023-02-29",
                                        "0000-01-01",
                                        "2024-13-01",
                                        "999999999999999999",
                                        "9999999999999999999"};
    const struct type money = {TYPE_NUMERIC, numeric_modifier(5, 2)};
    struct arena arena = {0};
    struct error err;
    int accepted = 0;
    for (const char *const *text = texts; text < texts + ARRAY_COUNT(texts); text++) {
        size_t size = strlen(*text);
        struct value value;
        int64_t integer;
        int32_t date;
        if (plain_integer(*text, size, &integer) && ++accepted)
            ck_assert(parsed(&arena, TYPE_INT8, *text).integer == integer);
        if (plain_date(*text, size, &date) && ++accepted)
            ck_assert(parsed(&arena, TYPE_DATE, *text).integer == date);
        if (plain_numeric(*text, size, 5, 2, &integer) && ++accepted) {
            EXPECT_OK(value_parse(money, *text, size, &arena, &value, &err));
            ck_assert(value.integer == integer);
        }
    }
    ck_assert_int_eq(accepted, 10);
    arena_release(&arena);
}

TEST(only_utf8_without_zeros_is_valid) {
    static const char *const invalid[] = {"12345678\xff", "\xc0\x80",         "\xed\xa0\x80",
                                          "ab\xe2\x82",   "\xf4\x90\x80\x80", "\x80"};
    struct error err;
    EXPECT_OK(utf8_validate("plain text, é€😀", strlen("plain text, é€😀"), &err));
    EXPECT_ERROR(utf8_validate("1234\0"
                               "56789",
                               10, &err),
                 SQLSTATE_INVALID_ENCODING);
    for (size_t i = 0; i < ARRAY_COUNT(invalid); i++)
        EXPECT_ERROR(utf8_validate(invalid[i], strlen(invalid[i]), &err),
                     SQLSTATE_INVALID_ENCODING);
}

TEST(binary_forms_of_the_wrong_size_or_range_are_refused) {
    struct arena arena = {0};
    struct value value;
    struct error err;
    const uint8_t bytes[] = {0x7f, 0xff, 0xff, 0xfe, 0, 0, 0, 0};
    EXPECT_ERROR(
        value_parse_binary(type_of(TYPE_INT4), (struct bytes){bytes, 5}, &arena, &value, &err),
        SQLSTATE_INVALID_BINARY);
    EXPECT_ERROR(
        value_parse_binary(type_of(TYPE_NUMERIC), (struct bytes){bytes, 8}, &arena, &value, &err),
        SQLSTATE_INVALID_BINARY);
    EXPECT_ERROR(
        value_parse_binary(type_of(TYPE_DATE), (struct bytes){bytes, 4}, &arena, &value, &err),
        SQLSTATE_DATETIME_OUT_OF_RANGE);
    arena_release(&arena);
}
