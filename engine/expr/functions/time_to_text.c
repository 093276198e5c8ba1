/* engine/expr/functions/time_to_text.c: to_char of timestamps and intervals. */
#include <ctype.h>
#include <inttypes.h>

#include "engine/expr/functions/table.h"
#include "engine/expr/functions/time_template.h"
#include "engine/expr/functions/weeks.h"
#include "types/datetime_text.h"
#include "types/numeric.h"

#define FULL_YEAR_WIDTH 4

/* For an interval, the day and the time are just its fields, and there is no date. */
struct parts {
    bool is_interval;
    int64_t date, micros;
    struct calendar_day day;
    struct zone_offset zone;
};

static int64_t last_digits(int64_t year, const struct parts *parts, int width) {
    year = year <= 0 && !parts->is_interval ? 1 - year : year;
    return width < FULL_YEAR_WIDTH ? year % (int64_t)powers_of_ten[width] : year;
}

static int64_t calendar_number(const struct parts *parts, const struct template_item *item) {
    int64_t date = parts->date, thursday = date_monday(date) + 3, year = parts->day.year;
    int64_t day_of_year =
        parts->is_interval
            ? (year * MONTHS_PER_YEAR + parts->day.month) * DAYS_PER_MONTH + parts->day.day
            : date_day_of_year(date);
    int64_t iso_weeks = (date_day_of_year(thursday) - 1) / DAYS_PER_WEEK;
    switch (item->field) {
    case FIELD_YEAR:
        return last_digits(year, parts, item->width);
    case FIELD_GROUPED_YEAR:
        return last_digits(year, parts, FULL_YEAR_WIDTH);
    case FIELD_ISO_YEAR:
        return last_digits(date_to_calendar(thursday).year, parts, item->width);
    case FIELD_CENTURY:
        return parts->is_interval ? year / 100 : year > 0 ? (year + 99) / 100 : year / 100 - 1;
    case FIELD_QUARTER:
        return (parts->day.month + 2) / 3;
    case FIELD_MONTH:
        return parts->day.month;
    case FIELD_WEEK:
        return (day_of_year - 1) / DAYS_PER_WEEK + 1;
    case FIELD_ISO_WEEK:
        return iso_weeks + 1;
    case FIELD_WEEK_OF_MONTH:
        return (parts->day.day - 1) / DAYS_PER_WEEK + 1;
    case FIELD_DAY:
        return parts->day.day;
    case FIELD_DAY_OF_YEAR:
        return day_of_year;
    case FIELD_ISO_DAY_OF_YEAR:
        return iso_weeks * DAYS_PER_WEEK + date - date_monday(date) + 1;
    case FIELD_WEEKDAY:
        return date_weekday(date) + 1;
    case FIELD_ISO_WEEKDAY:
        return date - date_monday(date) + 1;
    default:
        return date - DATE_FIRST;
    }
}

static int64_t number_of(const struct parts *parts, const struct template_item *item) {
    int64_t hour = parts->micros / MICROS_PER_HOUR;
    switch (item->field) {
    case FIELD_HOUR:
        return hour;
    case FIELD_HOUR_OF_HALF:
        return hour % 12 == 0 ? 12 : hour % 12;
    case FIELD_MINUTE:
        return parts->micros / MICROS_PER_MINUTE % 60;
    case FIELD_SECOND:
        return parts->micros / MICROS_PER_SECOND % 60;
    case FIELD_FRACTION:
        return parts->micros % MICROS_PER_SECOND /
               (int64_t)powers_of_ten[SECOND_DIGITS - item->width];
    case FIELD_SECOND_OF_DAY:
        return parts->micros / MICROS_PER_SECOND;
    case FIELD_ZONE_MINUTE:
        return imaxabs(parts->zone.seconds) / 60 % 60;
    default:
        return calendar_number(parts, item);
    }
}

static void put_number(struct buffer *out, int64_t number, const struct template_item *item) {
    bool is_padded = !item->is_unpadded || item->field == FIELD_FRACTION;
    if (item->field == FIELD_GROUPED_YEAR)
        buffer_format(out, "%" PRId64 ",%03" PRId64, number / 1000, number % 1000);
    else
        buffer_format(out, "%0*" PRId64,
                      is_padded ? item->width + (number < 0 && item->field != FIELD_DAY) : 0,
                      number);
    if (item->ordinal)
        buffer_text(out, ordinal_suffix((uint64_t)imaxabs(number), item->ordinal));
}

/* In the case that the item was written in. */
static void put_word(struct buffer *out, const char *word, const struct template_item *item) {
    size_t size = item->width > 0 ? (size_t)item->width : strlen(word);
    for (size_t i = 0; i < size && (*word || !item->is_unpadded); i++) {
        bool is_upper = isupper(item->text.at[i == 0 ? 0 : item->text.at[1] == '.' ? 2 : 1]);
        buffer_u8(out, !*word ? ' ' : (uint8_t)(is_upper ? toupper(*word++) : tolower(*word++)));
    }
}

static const char *word_of(const struct parts *parts, const struct template_item *item) {
    static const char *const halves[][2] = {{"am", "pm"}, {"a.m.", "p.m."}};
    static const char *const eras[][2] = {{"ad", "bc"}, {"a.d.", "b.c."}};
    bool has_points = item->text.at[1] == '.';
    switch (item->field) {
    case FIELD_HALF:
        return halves[has_points][parts->micros % MICROS_PER_DAY >= MICROS_PER_DAY / 2];
    case FIELD_ERA:
        return eras[has_points][parts->day.year <= 0];
    case FIELD_MONTH_NAME:
        return month_names[parts->day.month - 1];
    case FIELD_ROMAN_MONTH:
        return roman_months[parts->day.month - 1];
    case FIELD_WEEKDAY_NAME:
        return weekday_names[date_weekday(parts->date)];
    default:
        return parts->zone.abbreviation;
    }
}

static bool needs_date(enum template_field field) {
    return field == FIELD_ISO_YEAR || field == FIELD_ISO_WEEK ||
           (field >= FIELD_ISO_DAY_OF_YEAR && field != FIELD_HALF);
}

static int put_parts(const struct call *call, const struct parts *parts, struct buffer *out) {
    const struct text *text = text_argument(call, 1);
    struct time_template template = {.text = {text_data(text), text_data(text) + text->size}};
    for (struct template_item item; template_next(&template, &item);) {
        if (parts->is_interval && needs_date(item.field)) {
            error_set(call->err, SQLSTATE_INVALID_DATETIME_FORMAT,
                      "invalid format specification for an interval value");
            error_hint(call->err, "Intervals are not tied to specific calendar dates.");
            return -1;
        }
        if (item.field == FIELD_LITERAL)
            buffer_u8(out, (uint8_t)*item.text.at);
        else if (field_is_number(item.field))
            put_number(out, number_of(parts, &item), &item);
        else if (item.field == FIELD_ZONE_HOUR)
            buffer_format(out, "%c%02d", parts->zone.seconds < 0 ? '-' : '+',
                          (int)imaxabs(parts->zone.seconds / 3600));
        else if (item.field == FIELD_ZONE_OFFSET)
            zone_offset_print(out, parts->zone.seconds / 60 * 60, false);
        else
            put_word(out, word_of(parts, &item), &item);
    }
    return 0;
}

static int to_char(const struct call *call) {
    enum type_id type = call->function->arguments[0];
    struct parts parts = {.is_interval = type == TYPE_INTERVAL};
    int64_t instant = integer_argument(call, 0);
    if (text_argument(call, 1)->size == 0 || (!parts.is_interval && !timestamp_is_finite(instant)))
        return return_null(call);
    if (parts.is_interval) {
        const struct interval *interval = &call->arguments[0].interval;
        parts.micros = interval->micros;
        parts.day = (struct calendar_day){interval->months / MONTHS_PER_YEAR,
                                          interval->months % MONTHS_PER_YEAR, interval->days};
    } else {
        if (type == TYPE_TIMESTAMPTZ)
            parts.zone = *zone_at(call->expr->zone, instant);
        instant += parts.zone.seconds * MICROS_PER_SECOND;
        parts.date = timestamp_to_date(instant);
        parts.micros = instant - parts.date * MICROS_PER_DAY;
        parts.day = date_to_calendar(parts.date);
    }
    struct buffer text = {0};
    return return_buffer(call, put_parts(call, &parts, &text), &text);
}

const struct function time_to_text_functions[] = {
    FUNCTION_2("to_char", TIMESTAMP, TEXT, TEXT, to_char),
    FUNCTION_2("to_char", TIMESTAMPTZ, TEXT, TEXT, to_char),
    FUNCTION_2("to_char", INTERVAL, TEXT, TEXT, to_char),
    END_OF_PART,
};
