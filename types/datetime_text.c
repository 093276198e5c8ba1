#include "types/datetime_text.h"

#include <math.h>

#define DATE_PARTS 3
#define MAX_ZONE_HOURS 15

const char *const month_names[] = {"january",   "february", "march",    "april",
                                   "may",       "june",     "july",     "august",
                                   "september", "october",  "november", "december"};
const char *const weekday_names[] = {"sunday",   "monday", "tuesday", "wednesday",
                                     "thursday", "friday", "saturday"};
static const char *const moving_words[] = {"now", "today", "tomorrow", "yesterday"};

struct number {
    int64_t value;
    size_t digits;
};

/* What a text says, before any of it is checked. */
struct reading {
    struct number numbers[DATE_PARTS]; /* Of the date, in the order written. */
    int number_count;
    int32_t named_month;
    int64_t hour, minute, second, micros;
    int32_t zone_seconds;     /* East of Greenwich. */
    struct scanner zone_name; /* Instead, unless it is empty. */
    bool is_time;             /* The date may be left out. */
    bool has_time, has_zone, is_bad_zone, is_bc, is_am, is_pm, is_unsupported;
};

static bool has_date(const struct reading *reading) {
    return reading->number_count + (reading->named_month != 0) == DATE_PARTS;
}

static int find_name(const struct scanner *word, const char *const *names, int count) {
    for (int i = 0; i < count; i++)
        if (scanner_abbreviates(word, names[i], 3))
            return i;
    return -1;
}

static bool read_zone_name(struct scanner *in, struct scanner word, struct reading *reading) {
    bool is_abbreviation =
        zone_abbreviation_offset(word.at, scanner_size(&word), &reading->zone_seconds);
    if (!is_abbreviation || is_digit(scanner_peek(in)) || scanner_peek(in) == '+' ||
        scanner_peek(in) == '-') {
        while (!scanner_done(in) && !is_space(*in->at))
            in->at++;
        reading->zone_name = (struct scanner){word.at, in->at};
    }
    return reading->has_zone = true;
}

static bool read_word(struct scanner *in, struct reading *reading) {
    struct scanner word = scanner_word(in);
    int month = find_name(&word, month_names, MONTHS_PER_YEAR);
    if (month >= 0 && !reading->named_month && !has_date(reading)) {
        reading->named_month = month + 1;
        return true;
    }
    if (scanner_is(&word, "bc"))
        return reading->is_bc = true;
    if (scanner_is(&word, "am"))
        return reading->is_am = true;
    if (scanner_is(&word, "pm"))
        return reading->is_pm = true;
    for (size_t i = 0; i < ARRAY_COUNT(moving_words); i++)
        reading->is_unsupported |= scanner_is(&word, moving_words[i]);
    if (scanner_is(&word, "ad") || scanner_is(&word, "at") || scanner_is(&word, "on") ||
        (scanner_is(&word, "t") && is_digit(scanner_peek(in))) ||
        find_name(&word, weekday_names, DAYS_PER_WEEK) >= 0)
        return true;
    return !reading->is_unsupported && !reading->has_zone &&
           (has_date(reading) || reading->has_time) && read_zone_name(in, word, reading);
}

static bool read_zone(struct scanner *in, struct reading *reading) {
    int sign = scanner_sign(in);
    int64_t hours, minutes = 0, seconds = 0;
    size_t digits = scanner_digits(in, &hours);
    if (scanner_take(in, ':')) {
        scanner_digits(in, &minutes);
        if (scanner_take(in, ':'))
            scanner_digits(in, &seconds);
    } else if (digits > 2) {
        minutes = hours % 100;
        hours /= 100;
    }
    reading->is_bad_zone = hours > MAX_ZONE_HOURS || minutes >= 60 || seconds >= 60;
    if (!reading->is_bad_zone)
        reading->zone_seconds = sign * (int32_t)((hours * 60 + minutes) * 60 + seconds);
    return reading->has_zone = digits > 0;
}

static bool read_time(struct scanner *in, struct number first, struct reading *reading) {
    reading->has_time = true;
    if (scanner_take(in, ':')) {
        reading->hour = first.value;
        if (scanner_digits(in, &reading->minute) == 0)
            return false;
        if (scanner_take(in, ':')) {
            scanner_digits(in, &reading->second);
        } else if (scanner_peek(in) == '.') {
            reading->second = reading->minute;
            reading->minute = reading->hour;
            reading->hour = 0;
        }
    } else if (first.digits == strlen("HHMM") || first.digits == strlen("HHMMSS")) {
        int64_t packed = first.digits == strlen("HHMM") ? first.value * 100 : first.value;
        reading->hour = packed / 10000;
        reading->minute = packed / 100 % 100;
        reading->second = packed % 100;
    } else {
        return false;
    }
    reading->micros = (int64_t)rint(scanner_fraction(in) * MICROS_PER_SECOND);
    return true;
}

static bool read_number(struct scanner *in, struct reading *reading) {
    struct number number;
    number.digits = scanner_digits(in, &number.value);
    char next = scanner_peek(in);
    bool is_lone_time =
        reading->is_time && reading->number_count == 0 && next != '-' && next != '/';
    if (next == ':' || has_date(reading) || is_lone_time)
        return !reading->has_time && read_time(in, number, reading);
    if (reading->number_count == 0 && !reading->named_month && next != '-' && next != '/' &&
        number.digits >= strlen("YYMMDD")) {
        int64_t year = number.value / 10000;
        if (number.digits == strlen("YYMMDD"))
            year += year < CENTURY_PIVOT ? 2000 : 1900;
        reading->numbers[0] = (struct number){year, strlen("YYYY")};
        reading->numbers[1] = (struct number){number.value / 100 % 100, strlen("MM")};
        reading->numbers[2] = (struct number){number.value % 100, strlen("DD")};
        reading->number_count = DATE_PARTS;
    } else {
        reading->numbers[reading->number_count++] = number;
    }
    return true;
}

static bool read_all(struct scanner in, struct reading *reading) {
    while (!scanner_done(&in)) {
        char next = *in.at;
        bool is_sign = next == '+' || (next == '-' && (has_date(reading) || reading->has_time));
        bool is_valid = true;
        if (is_digit(next))
            is_valid = read_number(&in, reading);
        else if (is_letter(next))
            is_valid = read_word(&in, reading);
        else if (is_sign)
            is_valid = !reading->has_zone && read_zone(&in, reading);
        else if (is_space(next) || next == ',' || (strchr("-/.", next) && !has_date(reading)))
            in.at++;
        else
            is_valid = false;
        if (!is_valid)
            return false;
    }
    return reading->is_time ? reading->has_time && (has_date(reading) || reading->number_count == 0)
                            : has_date(reading);
}

static bool resolve_date(const struct reading *reading, int64_t *date) {
    const struct number *numbers = reading->numbers;
    bool year_is_first = numbers[0].digits > 2;
    const struct number *year = &numbers[year_is_first ? 0 : reading->number_count - 1];
    const struct number *rest = numbers + year_is_first;
    int64_t month = reading->named_month ? reading->named_month : rest[0].value;
    int64_t day = rest[reading->named_month ? 0 : 1].value, years = year->value;
    if (year->digits <= 2 && !reading->is_bc)
        years += years < CENTURY_PIVOT ? 2000 : 1900;
    if (years == 0 || years > INT32_MAX || month == 0 || month > MONTHS_PER_YEAR || day == 0)
        return false;
    struct calendar_day calendar = {(int32_t)(reading->is_bc ? 1 - years : years), (int32_t)month,
                                    (int32_t)day};
    *date = date_from_calendar(calendar);
    return day <= days_in_month(calendar.year, calendar.month);
}

static bool resolve_time(const struct reading *reading, int64_t *micros) {
    bool has_half = reading->is_am || reading->is_pm;
    if (reading->hour > (has_half ? 12 : 24) || reading->minute >= 60 || reading->second > 60)
        return false;
    int64_t hour = has_half ? reading->hour % 12 + (reading->is_pm ? 12 : 0) : reading->hour;
    *micros = hour * MICROS_PER_HOUR + reading->minute * MICROS_PER_MINUTE +
              reading->second * MICROS_PER_SECOND + reading->micros;
    return *micros <= MICROS_PER_DAY;
}

static int fail_quoting(const char *sqlstate, const char *message, struct scanner text,
                        struct error *err) {
    return FAIL(err, sqlstate, "%s: \"%.*s\"", message, (int)scanner_size(&text), text.at);
}

/* Replaces the zone if the text names one. */
static int resolve_zone(const struct reading *reading, struct arena *arena,
                        const struct zone **zone, struct error *err) {
    const struct scanner *name = &reading->zone_name;
    if (reading->has_zone)
        *zone = NULL;
    if (scanner_done(name) || zone_find(name->at, scanner_size(name), arena, zone, err) == 0)
        return 0;
    return memchr(name->at, '/', scanner_size(name)) ? -1 : MALFORMED;
}

static bool read_special(enum type_id type, struct scanner text, int128 *out) {
    if (type == TYPE_TIME) {
        *out = 0;
        return scanner_is(&text, "allballs");
    }
    if (scanner_is(&text, "infinity") || scanner_is(&text, "-infinity")) {
        int64_t infinity = type == TYPE_DATE ? INT32_MAX : INT64_MAX;
        *out = *text.at == '-' ? ~infinity : infinity;
        return true;
    }
    *out = type == TYPE_DATE ? UNIX_EPOCH_DAYS : UNIX_EPOCH_MICROS;
    return scanner_is(&text, "epoch");
}

int datetime_parse(const struct zone *zone, enum type_id type, struct scanner text,
                   struct arena *arena, int128 *out, struct error *err) {
    if (read_special(type, text, out))
        return 0;
    struct reading reading = {.is_time = type == TYPE_TIME};
    int64_t date = 0, micros;
    if (!read_all(text, &reading))
        return !reading.is_unsupported
                   ? MALFORMED
                   : fail_quoting(SQLSTATE_UNSUPPORTED,
                                  "a relative date is supported only as a whole literal", text,
                                  err);
    PROPAGATE(resolve_zone(&reading, arena, &zone, err));
    if (reading.is_bad_zone)
        return fail_quoting(SQLSTATE_INVALID_TIME_ZONE, "time zone displacement out of range", text,
                            err);
    if ((has_date(&reading) && !resolve_date(&reading, &date)) || !resolve_time(&reading, &micros))
        return fail_quoting(SQLSTATE_DATETIME_OUT_OF_RANGE, "date/time field value out of range",
                            text, err);
    if (type == TYPE_TIME) {
        *out = micros;
        return 0;
    }
    if (type == TYPE_DATE) {
        *out = date;
        return date_check(date, err) == 0
                   ? 0
                   : fail_quoting(SQLSTATE_DATETIME_OUT_OF_RANGE, "date out of range", text, err);
    }
    if (type == TYPE_TIMESTAMPTZ && scanner_done(&reading.zone_name))
        micros -= reading.zone_seconds * MICROS_PER_SECOND;
    int64_t instant;
    if (zone_from_local(type == TYPE_TIMESTAMPTZ ? zone : NULL,
                        (int128)date * MICROS_PER_DAY + micros, &instant, err) != 0 ||
        !timestamp_is_finite(instant))
        return fail_quoting(SQLSTATE_DATETIME_OUT_OF_RANGE, "timestamp out of range", text, err);
    *out = instant;
    return 0;
}

/* With at least so many digits, after the character if that is not zero. */
static void put_padded(struct buffer *out, char before, uint64_t number, int width) {
    char room[sizeof "-18446744073709551615"], *end = room + sizeof room, *at = end;
    for (; number > 0 || width > 0; number /= 10, width--)
        *--at = (char)('0' + number % 10);
    if (before)
        *--at = before;
    buffer_put(out, at, (size_t)(end - at));
}

void clock_print(struct buffer *out, uint64_t micros) {
    put_padded(out, '\0', micros / MICROS_PER_HOUR, 2);
    put_padded(out, ':', micros / MICROS_PER_MINUTE % 60, 2);
    put_padded(out, ':', micros / MICROS_PER_SECOND % 60, 2);
    uint64_t fraction = micros % MICROS_PER_SECOND;
    if (fraction == 0)
        return;
    int digits = SECOND_DIGITS;
    for (; fraction % 10 == 0; fraction /= 10)
        digits--;
    put_padded(out, '.', fraction, digits);
}

static void print_instant(const struct zone *zone, struct buffer *out, enum type_id type,
                          int64_t value, bool is_iso) {
    int32_t offset = 0;
    if (type == TYPE_TIMESTAMPTZ && timestamp_is_finite(value)) {
        offset = zone_at(zone, value)->seconds;
        value += offset * MICROS_PER_SECOND;
    }
    int64_t date = type == TYPE_DATE ? value : timestamp_to_date(value);
    if (!date_is_finite(date)) {
        buffer_text(out, date < 0 ? "-infinity" : "infinity");
        return;
    }
    struct calendar_day day = date_to_calendar(date);
    put_padded(out, '\0', (uint64_t)(day.year > 0 ? day.year : 1 - day.year), 4);
    put_padded(out, '-', (uint64_t)day.month, 2);
    put_padded(out, '-', (uint64_t)day.day, 2);
    if (type != TYPE_DATE) {
        buffer_u8(out, is_iso ? 'T' : ' ');
        clock_print(out, (uint64_t)value - (uint64_t)date * MICROS_PER_DAY);
    }
    if (type == TYPE_TIMESTAMPTZ)
        zone_offset_print(out, offset, is_iso);
    if (day.year <= 0)
        buffer_text(out, " BC");
}

void datetime_print(const struct zone *zone, struct buffer *out, enum type_id type, int64_t value) {
    print_instant(zone, out, type, value, false);
}

void datetime_print_iso(const struct zone *zone, struct buffer *out, enum type_id type,
                        int64_t value) {
    print_instant(zone, out, type, value, true);
}
