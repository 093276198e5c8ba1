/* Dates such as 14.03.2024, 3/14/24 2:05 PM, 2024/03/14 and March 14th, 2024. */
#include "client/load/notation.h"

#include <stdio.h>

#define PART_COUNT 3
#define YEAR_DIGITS 4
/* As in PostgreSQL, two digits name a year from this one on. */
#define FIRST_SHORT_YEAR 1970
#define MONTHS 12
#define LONGEST_MONTH 31
#define HOURS_ON_A_DIAL 12
/* Room for what respelling adds to a value. */
#define ADDED_BYTES 16

struct date_part {
    unsigned number;
    uint32_t digits; /* 0 for the name of a month. */
};

struct date_parts {
    struct date_part parts[PART_COUNT];
    bool is_dotted;
};

static unsigned number_of(struct field digits) {
    unsigned number = 0;
    for (uint32_t i = 0; i < digits.size; i++)
        number = number * 10 + (unsigned)(digits.text[i] - '0');
    return number;
}

static bool take_month_name(struct spelling_cursor *cursor, struct date_part *out) {
    static const char *const names[MONTHS][2] = {
        {"jan", "uary"},   {"feb", "ruary"}, {"mar", "ch"},    {"apr", "il"},
        {"may", ""},       {"jun", "e"},     {"jul", "y"},     {"aug", "ust"},
        {"sep", "tember"}, {"oct", "ober"},  {"nov", "ember"}, {"dec", "ember"},
    };
    for (unsigned month = 1; month <= MONTHS; month++) {
        if (cursor_take(cursor, names[month - 1][0])) {
            cursor_take_any(cursor, (const char *const[]){names[month - 1][1], "t", NULL});
            *out = (struct date_part){.number = month};
            return true;
        }
    }
    return false;
}

static bool take_parts(struct spelling_cursor *cursor, struct date_parts *out) {
    static const char *const marks[] = {"-", "/", ". ", ".", ", ", " ", NULL};
    static const char *const ordinals[] = {"st", "nd", "rd", "th", NULL};
    for (uint32_t i = 0; i < PART_COUNT; i++) {
        const char *mark = i > 0 ? cursor_take_any(cursor, marks) : "";
        struct field digits = cursor_take_digits(cursor);
        out->parts[i] = (struct date_part){number_of(digits), digits.size};
        if (mark == NULL || digits.size > YEAR_DIGITS ||
            (digits.size == 0 && !take_month_name(cursor, &out->parts[i])))
            return false;
        if (i + 1 < PART_COUNT && digits.size > 0)
            cursor_take_any(cursor, ordinals);
        out->is_dotted = mark[0] == '.';
    }
    return true;
}

/* Some spellings can be read in only one order, and so fit every reading. */
static uint32_t order_of(const struct date_parts *date, uint32_t reading) {
    if (date->parts[0].digits == YEAR_DIGITS)
        return READING_YMD;
    if (date->parts[0].digits == 0)
        return READING_MDY;
    return date->parts[1].digits == 0 ? READING_DMY : reading;
}

/* Whether the day is in its month is left to the server, which words the error. */
static bool write_date(const struct date_parts *date, uint32_t order, struct respelled *out) {
    static const struct {
        uint8_t year, month, day;
    } places[] = {[READING_DMY] = {2, 1, 0}, [READING_MDY] = {2, 0, 1}, [READING_YMD] = {0, 1, 2}};
    struct date_part year = date->parts[places[order].year], day = date->parts[places[order].day],
                     month = date->parts[places[order].month];
    bool has_short_year = year.digits == 2;
    if (has_short_year)
        year.number = FIRST_SHORT_YEAR + (year.number + 100 - FIRST_SHORT_YEAR % 100) % 100;
    snprintf(out->text, sizeof out->text, "%04u-%02u-%02u", year.number, month.number, day.number);
    /* Nobody writes 24.03.14 for a day in 2024. */
    bool is_used = !has_short_year || order != READING_YMD || !date->is_dotted;
    return is_used && (has_short_year || year.digits == YEAR_DIGITS) && month.digits <= 2 &&
           month.number >= 1 && month.number <= MONTHS && day.digits >= 1 && day.digits <= 2 &&
           day.number >= 1 && day.number <= LONGEST_MONTH;
}

static bool write_time(struct spelling_cursor *cursor, struct respelled *out) {
    static const char *const halves[] = {" am", "am", " pm", "pm", NULL};
    const char *joint = cursor_take_any(cursor, (const char *const[]){", ", " ", "T", NULL});
    if (joint == NULL)
        return false;
    struct field hour_digits = cursor_take_digits(cursor);
    unsigned hour = number_of(hour_digits);
    const char *rest = cursor->next;
    if (hour_digits.size == 0 || hour_digits.size > 2 || !cursor_take(cursor, ":"))
        return false;
    do
        cursor_take_digits(cursor);
    while (cursor_take(cursor, ":") || cursor_take(cursor, "."));
    int rest_size = (int)(cursor->next - rest);

    const char *half = cursor_take_any(cursor, halves);
    if (half != NULL && hour > HOURS_ON_A_DIAL)
        return false;
    if (half != NULL)
        hour = hour % HOURS_ON_A_DIAL + (strchr(half, 'p') != NULL ? HOURS_ON_A_DIAL : 0);
    struct spelling_cursor zone = *cursor;
    cursor_take(&zone, " ");
    out->has_time = true;
    out->has_zone =
        cursor_take_any(&zone, (const char *const[]){"Z", "UTC", "+", "-", NULL}) != NULL;
    size_t size = strlen(out->text);
    snprintf(out->text + size, sizeof out->text - size, "%c%02u%.*s%.*s",
             joint[0] == 'T' ? 'T' : ' ', hour, rest_size, rest, (int)(cursor->end - cursor->next),
             cursor->next);
    return out->has_zone || cursor->next == cursor->end;
}

static bool read_date(struct field value, uint32_t reading, struct respelled *out) {
    struct spelling_cursor cursor = {value.text, value.text + value.size};
    struct date_parts date;
    *out = (struct respelled){0};
    return value.size + ADDED_BYTES <= sizeof out->text && take_parts(&cursor, &date) &&
           write_date(&date, order_of(&date, reading), out) &&
           (cursor.next == cursor.end || write_time(&cursor, out));
}

const struct notation date_notation = {
    .flag = "--date-order",
    .reading_count = 3,
    .readings = {{"dmy", "day first"}, {"mdy", "month first"}, {"ymd", "year first"}},
    .read = read_date,
};
