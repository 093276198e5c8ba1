/* engine/expr/functions/text_to_time.c: to_date and to_timestamp of text. As in PostgreSQL, spaces
 * and separators need not be just those of the template. */
#include "engine/expr/functions/table.h"
#include "engine/expr/functions/time_template.h"
#include "engine/expr/functions/weeks.h"
#include "types/datetime_text.h"
#include "types/numeric.h"
#include "types/utf8.h"

#define MAX_ZONE_HOURS 15
/* A year of fewer than four digits is taken to be the one nearest to this. */
#define NEAR_YEAR 2020

struct reading {
    struct scanner in;
    int64_t values[FIELD_COUNT];
    bool has[FIELD_COUNT];
    bool is_west;
    struct error *err;
};

static int fail_value(struct reading *reading, const struct template_item *item) {
    const struct scanner *in = &reading->in;
    return FAIL(reading->err, SQLSTATE_INVALID_DATETIME_FORMAT,
                "invalid value \"%.*s\" for \"%.*s\"",
                (int)utf8_offset(in->at, scanner_size(in), (size_t)MAX(item->width, 2)), in->at,
                (int)scanner_size(&item->text), item->text.at);
}

static int keep(struct reading *reading, enum template_field field, int64_t value) {
    if (reading->values[field] != 0 && reading->values[field] != value)
        return FAIL(reading->err, SQLSTATE_INVALID_DATETIME_FORMAT,
                    "conflicting values for a field in formatting string");
    reading->values[field] = value;
    reading->has[field] = true;
    return 0;
}

static int64_t full_year(int64_t year) {
    if (year < 100)
        return year + (year < CENTURY_PIVOT ? 2000 : 1900);
    return year >= 1000 ? year : year + (year < NEAR_YEAR - 1500 ? 2000 : 1000);
}

/* is_bounded says that another number follows at once, so that only the width ends this one. */
static int read_number(struct reading *reading, const struct template_item *item, bool is_bounded) {
    struct scanner in = reading->in;
    if (is_bounded && !item->is_unpadded && !item->ordinal &&
        scanner_size(&in) > (size_t)item->width)
        in.end = in.at + item->width;
    bool is_negative = scanner_sign(&in) < 0;
    int64_t value, units = 0;
    size_t digits = scanner_digits(&in, &value);
    if (digits == 0 || (item->field == FIELD_GROUPED_YEAR &&
                        (!scanner_take(&in, ',') || scanner_digits(&in, &units) != 3)))
        return fail_value(reading, item);
    if (value > INT32_MAX)
        return FAIL(reading->err, SQLSTATE_DATETIME_OUT_OF_RANGE,
                    "value for \"%.*s\" in source string is out of range",
                    (int)scanner_size(&item->text), item->text.at);
    reading->in.at = in.at;
    if (item->ordinal)
        scanner_word(&reading->in);
    if (item->field == FIELD_GROUPED_YEAR)
        return keep(reading, FIELD_YEAR, value * 1000 + units);
    if (item->field == FIELD_FRACTION)
        value *= (int64_t)powers_of_ten[SECOND_DIGITS - MIN(digits, (size_t)item->width)];
    else if ((item->field == FIELD_YEAR || item->field == FIELD_ISO_YEAR) && item->width < 4 &&
             digits < 4)
        value = full_year(value);
    return keep(reading, item->field, is_negative ? -value : value);
}

/* Takes the longest of the words, cut to the item's width, and keeps its number from 1. */
static int read_word(struct reading *reading, const struct template_item *item,
                     enum template_field field, const char *const *words, int count) {
    size_t longest = 0;
    int found = 0;
    for (int i = 0; i < count; i++) {
        size_t size = MIN(strlen(words[i]), (size_t)item->width);
        if (size > longest && size <= scanner_size(&reading->in) &&
            strncasecmp(reading->in.at, words[i], size) == 0) {
            longest = size;
            found = i + 1;
        }
    }
    reading->in.at += longest;
    return found > 0 ? keep(reading, field, found) : fail_value(reading, item);
}

static int read_item(struct reading *reading, const struct template_item *item, bool is_bounded) {
    static const char *const halves[][2] = {{"am", "pm"}, {"a.m.", "p.m."}};
    static const char *const eras[][2] = {{"ad", "bc"}, {"a.d.", "b.c."}};
    bool has_points = item->width == (int)strlen("a.m.");
    switch (item->field) {
    case FIELD_HALF:
    case FIELD_ERA:
        return read_word(reading, item, item->field,
                         (item->field == FIELD_ERA ? eras : halves)[has_points], 2);
    case FIELD_MONTH_NAME:
        return read_word(reading, item, FIELD_MONTH, month_names, MONTHS_PER_YEAR);
    case FIELD_ROMAN_MONTH:
        return read_word(reading, item, FIELD_MONTH, roman_months, MONTHS_PER_YEAR);
    case FIELD_WEEKDAY_NAME:
        return read_word(reading, item, FIELD_WEEKDAY, weekday_names, DAYS_PER_WEEK);
    case FIELD_ZONE_NAME:
    case FIELD_ZONE_OFFSET:
        return FAIL(reading->err, SQLSTATE_UNSUPPORTED,
                    "formatting field \"%.*s\" is only supported in to_char",
                    (int)scanner_size(&item->text), item->text.at);
    case FIELD_ZONE_HOUR:
        reading->is_west = scanner_sign(&reading->in) < 0;
        return read_number(reading, item, is_bounded);
    default:
        return read_number(reading, item, is_bounded);
    }
}

static bool is_separator(char c) {
    return c >= ' ' && c <= '~' && !is_letter(c) && !is_digit(c);
}

/* A separator takes a separator, if one is there. Anything else takes any character. */
static void skip_literal(struct scanner *in, char literal, bool is_quoted,
                         enum template_field next) {
    bool is_sign_of_zone = next == FIELD_ZONE_HOUR && *in->at == '-';
    if (utf8_is_continuation(literal))
        return;
    if (!is_quoted && is_separator(literal) ? is_separator(*in->at) && !is_sign_of_zone : true)
        in->at += utf8_width(*in->at);
}

static int read_all(struct reading *reading, const struct text *text) {
    struct time_template template = {.text = {text_data(text), text_data(text) + text->size}};
    size_t spare_spaces = 0;
    for (struct template_item item, next;
         !scanner_done(&reading->in) && template_next(&template, &item);) {
        struct time_template rest = template;
        template_next(&rest, &next);
        if (item.field == FIELD_LITERAL && spare_spaces > 0 &&
            (template.is_in_quotes || !is_separator(*item.text.at))) {
            spare_spaces--;
        } else if (item.field == FIELD_LITERAL) {
            spare_spaces -= spare_spaces > 0;
            skip_literal(&reading->in, *item.text.at, template.is_in_quotes, next.field);
        } else {
            scanner_skip_spaces(&reading->in);
            PROPAGATE(read_item(reading, &item, field_is_number(next.field)));
            for (spare_spaces = 0; scanner_take(&reading->in, ' ');)
                spare_spaces++;
        }
    }
    return 0;
}

static int64_t value_or_one(const struct reading *reading, enum template_field field) {
    return reading->values[field] != 0 ? reading->values[field] : 1;
}

static bool resolve_date(const struct reading *reading, int64_t *date) {
    const int64_t *values = reading->values;
    bool is_iso = reading->has[FIELD_ISO_WEEK] || reading->has[FIELD_ISO_DAY_OF_YEAR];
    int64_t year = values[reading->has[FIELD_ISO_YEAR] ? FIELD_ISO_YEAR : FIELD_YEAR];
    if (year == 0 && reading->has[FIELD_CENTURY])
        year = values[FIELD_CENTURY] * 100 - 99;
    year = values[FIELD_ERA] == 2 ? -year : year;
    if (year != (int32_t)year || values[FIELD_MONTH] < 0 || values[FIELD_MONTH] > MONTHS_PER_YEAR ||
        values[FIELD_DAY] < 0)
        return false;
    struct calendar_day day = {(int32_t)year + (year < 0),
                               (int32_t)value_or_one(reading, FIELD_MONTH),
                               (int32_t)value_or_one(reading, FIELD_DAY)};
    int64_t new_year = date_from_calendar((struct calendar_day){day.year, 1, 1});
    if (reading->has[FIELD_JULIAN]) {
        *date = values[FIELD_JULIAN] + DATE_FIRST;
    } else if (is_iso) {
        int64_t weekday = reading->has[FIELD_WEEKDAY]
                              ? (values[FIELD_WEEKDAY] + 5) % DAYS_PER_WEEK
                              : value_or_one(reading, FIELD_ISO_WEEKDAY) - 1;
        *date = date_monday(new_year + 3) +
                (value_or_one(reading, FIELD_ISO_WEEK) - 1) * DAYS_PER_WEEK + weekday +
                value_or_one(reading, FIELD_ISO_DAY_OF_YEAR) - 1;
    } else if (!reading->has[FIELD_DAY] &&
               (reading->has[FIELD_DAY_OF_YEAR] || reading->has[FIELD_WEEK])) {
        *date = new_year + (value_or_one(reading, FIELD_WEEK) - 1) * DAYS_PER_WEEK +
                value_or_one(reading, FIELD_DAY_OF_YEAR) - 1;
        return date_to_calendar(*date).year == day.year;
    } else {
        *date = date_from_calendar(day) +
                (value_or_one(reading, FIELD_WEEK_OF_MONTH) - 1) * DAYS_PER_WEEK;
    }
    return day.day <= days_in_month(day.year, day.month);
}

static bool is_below(int64_t value, int64_t limit) {
    return value >= 0 && value < limit;
}

static bool resolve_time(const struct reading *reading, int64_t hour, int64_t *micros) {
    const int64_t *values = reading->values;
    if (!is_below(hour, 24) || !is_below(values[FIELD_MINUTE], 60) ||
        !is_below(values[FIELD_SECOND], 60) ||
        !is_below(values[FIELD_FRACTION], MICROS_PER_SECOND) ||
        !is_below(values[FIELD_SECOND_OF_DAY], SECONDS_PER_DAY) ||
        !is_below(values[FIELD_ZONE_HOUR], MAX_ZONE_HOURS + 1) ||
        !is_below(values[FIELD_ZONE_MINUTE], 60))
        return false;
    int64_t seconds = reading->has[FIELD_SECOND_OF_DAY]
                          ? values[FIELD_SECOND_OF_DAY]
                          : (hour * 60 + values[FIELD_MINUTE]) * 60 + values[FIELD_SECOND];
    int64_t offset = (values[FIELD_ZONE_HOUR] * 60 + values[FIELD_ZONE_MINUTE]) * 60;
    *micros = (seconds + (reading->is_west ? offset : -offset)) * MICROS_PER_SECOND +
              values[FIELD_FRACTION];
    return true;
}

static int to_instant(const struct call *call) {
    const struct text *text = text_argument(call, 0);
    struct reading reading = {{text_data(text), text_data(text) + text->size}, .err = call->err};
    PROPAGATE(read_all(&reading, text_argument(call, 1)));
    int64_t hour = reading.values[reading.has[FIELD_HOUR] ? FIELD_HOUR : FIELD_HOUR_OF_HALF], date,
            micros;
    if (reading.has[FIELD_HOUR_OF_HALF] || reading.has[FIELD_HALF]) {
        if (hour < 1 || hour > 12)
            return FAIL(call->err, SQLSTATE_INVALID_DATETIME_FORMAT,
                        "hour \"%d\" is invalid for the 12-hour clock", (int)hour);
        hour = hour % 12 + (reading.values[FIELD_HALF] == 2 ? 12 : 0);
    }
    if (!resolve_date(&reading, &date) || !resolve_time(&reading, hour, &micros))
        return FAIL(call->err, SQLSTATE_DATETIME_OUT_OF_RANGE,
                    "date/time field value out of range: \"%.*s\"", (int)text->size,
                    text_data(text));
    PROPAGATE(date_check(date, call->err));
    if (call->function->result == TYPE_DATE)
        return return_integer(call, date);
    PROPAGATE(zone_from_local(reading.has[FIELD_ZONE_HOUR] ? NULL : call->expr->zone,
                              (int128)date * MICROS_PER_DAY + micros, &micros, call->err));
    return return_integer(call, micros);
}

const struct function text_to_time_functions[] = {
    FUNCTION_2("to_date", TEXT, TEXT, DATE, to_instant),
    FUNCTION_2("to_timestamp", TEXT, TEXT, TIMESTAMPTZ, to_instant),
    END_OF_PART,
};
