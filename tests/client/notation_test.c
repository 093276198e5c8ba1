#include "client/load/notation.h"

#include "tests/support/unit.h"

/* What each reading makes of the text; NULL if it does not fit. */
static const struct {
    const struct notation *notation;
    const char *text;
    const char *results[MAX_READINGS];
} cases[] = {
    {&number_notation, "-12", {"-12", "-12"}},
    {&number_notation, "1.234", {"1.234", "1234"}},
    {&number_notation, "0.234", {"0.234", NULL}},
    {&number_notation, "1234,567", {NULL, "1234.567"}},
    {&number_notation, "1,234.50", {"1234.50", NULL}},
    {&number_notation, "1.234.567,8", {NULL, "1234567.8"}},
    {&number_notation, "12,34,567", {"1234567", NULL}},
    {&number_notation, "1\u202F234,5 €", {NULL, "1234.5"}},
    {&number_notation, "1'000", {"1000", "1000"}},
    {&number_notation, "($5.25)", {"-5.25", NULL}},
    {&number_notation, "7-", {"-7", "-7"}},
    {&number_notation, "\u22121,5E+03", {NULL, "-1.5E+03"}},
    {&number_notation, "-7-", {0}},
    {&number_notation, "-", {0}},
    {&number_notation, "12%", {0}},
    {&number_notation, "1,2,3", {0}},
    {&integer_notation, "12.0", {"12", NULL}},
    {&integer_notation, "1.250", {NULL, "1250"}},
    {&integer_notation, "1,000", {"1000", "1"}},
    {&integer_notation, "12.5", {0}},
    {&date_notation, "2024/3/4", {"2024-03-04", "2024-03-04", "2024-03-04"}},
    {&date_notation, "03/04/2024", {"2024-04-03", "2024-03-04", NULL}},
    {&date_notation, "14.03.24", {"2024-03-14", NULL, NULL}},
    {&date_notation, "14/03/15", {"2015-03-14", NULL, "2014-03-15"}},
    {&date_notation, "1-Sept-70", {"1970-09-01", "1970-09-01", "1970-09-01"}},
    {&date_notation, "August 2nd, 1999", {"1999-08-02", "1999-08-02", "1999-08-02"}},
    {&date_notation, "3/14/2024 12:05 AM", {NULL, "2024-03-14 00:05", NULL}},
    {&date_notation, "3/14/2024 1:05:06.5 pm +02", {NULL, "2024-03-14 13:05:06.5 +02", NULL}},
    {&date_notation, "13/13/2024", {0}},
    {&date_notation, "1.2.3", {0}},
    {&date_notation, "2024-03-14 tea", {0}},
};

static struct field field_of(const char *text) {
    return (struct field){.text = text, .size = (uint32_t)strlen(text)};
}

TEST_EACH(a_value_fits_just_the_readings_that_can_explain_it, ARRAY_COUNT(cases)) {
    for (uint32_t reading = 0; reading < cases[_i].notation->reading_count; reading++) {
        struct respelled value;
        bool fits = cases[_i].notation->read(field_of(cases[_i].text), reading, &value);
        ck_assert_pstr_eq(fits ? value.text : NULL, cases[_i].results[reading]);
    }
}

TEST(only_a_date_that_starts_with_its_year_is_beyond_doubt) {
    ck_assert(!date_is_doubtful(field_of("2024-03-04")));
    ck_assert(date_is_doubtful(field_of("03-04-2024")));
    ck_assert(date_is_doubtful(field_of("3-04-2024")));
    ck_assert(date_is_doubtful(field_of("3/4/24")));
}
