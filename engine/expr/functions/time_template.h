/* engine/expr/functions/time_template.h: the patterns by which to_char writes times, and to_date
 * and to_timestamp read them. */
#pragma once

#include "types/scanner.h"

enum template_field {
    FIELD_LITERAL,
    FIELD_HOUR,
    FIELD_HOUR_OF_HALF,
    FIELD_MINUTE,
    FIELD_SECOND,
    FIELD_FRACTION, /* Of a second, to as many digits as the item is wide. */
    FIELD_SECOND_OF_DAY,
    FIELD_YEAR, /* Its last digits, if the item is less than four wide. */
    FIELD_GROUPED_YEAR,
    FIELD_ISO_YEAR,
    FIELD_CENTURY,
    FIELD_QUARTER,
    FIELD_MONTH,
    FIELD_WEEK,
    FIELD_ISO_WEEK,
    FIELD_WEEK_OF_MONTH,
    FIELD_DAY,
    FIELD_DAY_OF_YEAR,
    FIELD_ISO_DAY_OF_YEAR,
    FIELD_WEEKDAY,
    FIELD_ISO_WEEKDAY,
    FIELD_JULIAN,
    FIELD_ZONE_MINUTE,
    /* The rest are not plain numbers. */
    FIELD_ZONE_HOUR,
    FIELD_ZONE_NAME,
    FIELD_ZONE_OFFSET,
    FIELD_MONTH_NAME,
    FIELD_ROMAN_MONTH,
    FIELD_WEEKDAY_NAME,
    FIELD_HALF,
    FIELD_ERA,
    FIELD_COUNT,
};

struct template_item {
    enum template_field field;
    int width;           /* In digits or letters. */
    struct scanner text; /* As it was written, which gives the case of a word. */
    bool is_unpadded;
    char ordinal; /* The t or T of a suffix such as "th", or zero. */
};

/* Start one with the rest zero. */
struct time_template {
    struct scanner text;
    bool is_in_quotes;
};

extern const char *const roman_months[];

/* False at the end. A literal is one byte. */
bool template_next(struct time_template *template, struct template_item *item);

static inline bool field_is_number(enum template_field field) {
    return field > FIELD_LITERAL && field <= FIELD_ZONE_MINUTE;
}

/* The "st", "nd", "rd" or "th" after a number, in the case of the letter t. */
const char *ordinal_suffix(uint64_t number, char t);
