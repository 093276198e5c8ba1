#include "types/zone_rule.h"

#define SECONDS_PER_HOUR 3600
#define MAX_HOURS 167
#define LAST_WEEK 5
#define DAYS_BEFORE_MARCH 59

static bool read_abbreviation(struct scanner *in, char out[static ZONE_ABBREVIATION_ROOM]) {
    bool is_bracketed = scanner_take(in, '<');
    size_t size = 0;
    while (is_bracketed ? !scanner_done(in) && *in->at != '>' : is_letter(scanner_peek(in))) {
        if (size + 1 == ZONE_ABBREVIATION_ROOM || (uint8_t)*in->at > '~')
            return false;
        out[size++] = *in->at++;
    }
    return !is_bracketed || scanner_take(in, '>');
}

static bool read_number(struct scanner *in, int32_t least, int32_t most, int32_t *out) {
    int64_t number;
    bool is_valid = scanner_digits(in, &number) > 0 && number >= least && number <= most;
    *out = is_valid ? (int32_t)number : 0;
    return is_valid;
}

static bool read_clock(struct scanner *in, int32_t *out) {
    int32_t sign = scanner_sign(in) < 0 ? -1 : 1, hours, minutes = 0, seconds = 0;
    bool is_valid = read_number(in, 0, MAX_HOURS, &hours) &&
                    (!scanner_take(in, ':') || read_number(in, 0, 59, &minutes)) &&
                    (!scanner_take(in, ':') || read_number(in, 0, 59, &seconds));
    *out = sign * (hours * SECONDS_PER_HOUR + minutes * 60 + seconds);
    return is_valid;
}

/* POSIX counts west of Greenwich. */
static bool read_offset(struct scanner *in, struct zone_offset *out) {
    bool is_valid = read_clock(in, &out->seconds);
    out->seconds = -out->seconds;
    return is_valid;
}

static bool read_change(struct scanner *in, struct zone_change *out) {
    bool is_valid = scanner_take(in, ',');
    out->seconds = 2 * SECONDS_PER_HOUR;
    if (scanner_take(in, 'M')) {
        out->kind = CHANGE_WEEKDAY;
        is_valid &= read_number(in, 1, MONTHS_PER_YEAR, &out->month) && scanner_take(in, '.') &&
                    read_number(in, 1, LAST_WEEK, &out->week) && scanner_take(in, '.') &&
                    read_number(in, 0, DAYS_PER_WEEK - 1, &out->day);
    } else {
        out->kind = scanner_take(in, 'J') ? CHANGE_DAY_WITHOUT_LEAP : CHANGE_DAY_OF_YEAR;
        is_valid &= read_number(in, 0, 365, &out->day);
    }
    return is_valid && (!scanner_take(in, '/') || read_clock(in, &out->seconds));
}

bool zone_rule_parse(struct scanner text, struct zone_rule *out) {
    static const char usual_changes[] = ",M3.2.0,M11.1.0";
    *out = (struct zone_rule){0};
    if (!read_abbreviation(&text, out->standard.abbreviation) ||
        !read_offset(&text, &out->standard))
        return false;
    if (scanner_done(&text))
        return true;
    out->has_summer = true;
    out->summer.seconds = out->standard.seconds + SECONDS_PER_HOUR;
    if (!read_abbreviation(&text, out->summer.abbreviation) || !out->summer.abbreviation[0] ||
        (!scanner_done(&text) && *text.at != ',' && !read_offset(&text, &out->summer)))
        return false;
    if (scanner_done(&text))
        text = scanner_trimmed(usual_changes, strlen(usual_changes));
    return read_change(&text, &out->start) && read_change(&text, &out->end) && scanner_done(&text);
}

static int64_t change_date(const struct zone_change *change, int32_t year) {
    int32_t month = change->kind == CHANGE_WEEKDAY ? change->month : 1;
    int64_t first = date_from_calendar((struct calendar_day){year, month, 1});
    if (change->kind == CHANGE_DAY_OF_YEAR)
        return first + change->day;
    if (change->kind == CHANGE_DAY_WITHOUT_LEAP)
        return first + change->day - 1 +
               (change->day > DAYS_BEFORE_MARCH && days_in_month(year, 2) == 29);
    int32_t days = (change->day - date_weekday(first) + DAYS_PER_WEEK) % DAYS_PER_WEEK +
                   (change->week - 1) * DAYS_PER_WEEK;
    return first + (days < days_in_month(year, month) ? days : days - DAYS_PER_WEEK);
}

static int64_t change_second(const struct zone_change *change, int32_t year,
                             const struct zone_offset *before) {
    return change_date(change, year) * SECONDS_PER_DAY + change->seconds - before->seconds;
}

const struct zone_offset *zone_rule_at(const struct zone_rule *rule, int64_t instant) {
    if (!rule->has_summer)
        return &rule->standard;
    int32_t year = date_to_calendar(floor_divide(instant, MICROS_PER_DAY)).year;
    int64_t second = floor_divide(instant, MICROS_PER_SECOND);
    int64_t start = change_second(&rule->start, year, &rule->standard);
    int64_t end = change_second(&rule->end, year, &rule->summer);
    bool is_summer =
        start < end ? second >= start && second < end : second >= start || second < end;
    return is_summer ? &rule->summer : &rule->standard;
}
