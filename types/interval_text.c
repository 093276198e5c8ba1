/* types/interval_text.c: intervals as text, and the names of the units of time. */
#include <ctype.h>
#include <math.h>

#include "types/datetime_text.h"
#include "types/numeric.h"

#define MAX_SPELLINGS 7
#define CLOCK_UNITS (1U << UNIT_HOUR | 1U << UNIT_MINUTE | 1U << UNIT_SECOND)

static const struct {
    const char *spellings[MAX_SPELLINGS];
    struct interval length;
} units[UNIT_UNKNOWN] = {
    [UNIT_MICROSECOND] = {{"microseconds", "microsecond", "us", "usec", "usecs"}, {.micros = 1}},
    [UNIT_MILLISECOND] = {{"milliseconds", "millisecond", "ms", "msec", "msecs"}, {.micros = 1000}},
    [UNIT_SECOND] = {{"second", "seconds", "s", "sec", "secs"}, {.micros = MICROS_PER_SECOND}},
    [UNIT_MINUTE] = {{"minute", "minutes", "m", "min", "mins"}, {.micros = MICROS_PER_MINUTE}},
    [UNIT_HOUR] = {{"hour", "hours", "h", "hr", "hrs"}, {.micros = MICROS_PER_HOUR}},
    [UNIT_DAY] = {{"day", "days", "d"}, {.days = 1}},
    [UNIT_WEEK] = {{"week", "weeks", "w"}, {.days = DAYS_PER_WEEK}},
    [UNIT_MONTH] = {{"month", "months", "mon", "mons"}, {.months = 1}},
    [UNIT_QUARTER] = {{"quarter", "qtr"}, {.months = 3}},
    [UNIT_YEAR] = {{"year", "years", "y", "yr", "yrs"}, {.months = MONTHS_PER_YEAR}},
    [UNIT_DECADE] = {{"decade", "decades", "dec", "decs"}, {.months = 10 * MONTHS_PER_YEAR}},
    [UNIT_CENTURY] = {{"century", "centuries", "c", "cent"}, {.months = 100 * MONTHS_PER_YEAR}},
    [UNIT_MILLENNIUM] = {{"millennium", "millennia", "millenniums", "mil", "mils"},
                         {.months = 1000 * MONTHS_PER_YEAR}},
    [UNIT_EPOCH] = {.spellings = {"epoch"}},
    [UNIT_DAY_OF_WEEK] = {.spellings = {"dow"}},
    [UNIT_ISO_DAY_OF_WEEK] = {.spellings = {"isodow"}},
    [UNIT_DAY_OF_YEAR] = {.spellings = {"doy"}},
    [UNIT_ISO_YEAR] = {.spellings = {"isoyear"}},
    [UNIT_JULIAN] = {.spellings = {"julian", "j"}},
    [UNIT_ZONE] = {.spellings = {"timezone"}},
    [UNIT_ZONE_HOUR] = {.spellings = {"timezone_hour"}},
    [UNIT_ZONE_MINUTE] = {.spellings = {"timezone_minute"}},
};

static enum time_unit find_unit(struct scanner name) {
    for (enum time_unit unit = 0; unit < UNIT_UNKNOWN; unit++)
        for (const char *const *spelling = units[unit].spellings; *spelling; spelling++)
            if (**spelling == tolower(scanner_peek(&name)) && scanner_is(&name, *spelling))
                return unit;
    return UNIT_UNKNOWN;
}

enum time_unit time_unit_by_name(const struct text *name) {
    return find_unit((struct scanner){text_data(name), text_data(name) + name->size});
}

struct interval time_unit_length(enum time_unit unit) {
    return units[unit].length;
}

struct amount {
    int sign;
    int64_t whole;
    double fraction;
};

struct total {
    int128 months, days, micros;
    unsigned seen; /* A bit for each unit. */
    bool has_overflowed;
};

static bool read_amount(struct scanner *in, struct amount *amount) {
    amount->sign = scanner_sign(in) < 0 ? -1 : 1;
    scanner_skip_spaces(in);
    bool is_number = scanner_digits(in, &amount->whole) > 0 || scanner_peek(in) == '.';
    amount->fraction = scanner_fraction(in);
    return is_number;
}

/* False if the unit was given before. A fraction spills into the next finer field. */
static bool add_amount(struct total *total, struct amount amount, enum time_unit unit) {
    if (unit > UNIT_MILLENNIUM || unit == UNIT_QUARTER || total->seen & 1U << unit)
        return false;
    total->seen |= 1U << unit;
    struct interval length = units[unit].length;
    int128 whole = amount.sign * amount.whole;
    double fraction = amount.sign * amount.fraction;
    double days = fraction * (unit == UNIT_MONTH ? DAYS_PER_MONTH : length.days);
    double micros = fraction * (double)length.micros + (days - trunc(days)) * MICROS_PER_DAY;
    total->months += whole * length.months;
    if (unit > UNIT_MONTH)
        total->months += (int)rint(fraction * length.months);
    total->days += whole * length.days + (int)days;
    total->micros += whole * length.micros + (int64_t)copysign(ceil(fabs(micros) - 0.5), micros);
    return true;
}

/* What follows the first colon of H:M, H:M:S or M:S.F. */
static bool read_clock(struct scanner *in, struct amount first, int fields, struct total *total) {
    struct amount parts[] = {first, {.sign = first.sign}, {.sign = first.sign}};
    if (scanner_digits(in, &parts[1].whole) == 0 || first.fraction != 0)
        return false;
    if (scanner_take(in, ':')) {
        scanner_digits(in, &parts[2].whole);
    } else if (scanner_peek(in) == '.' || fields == (INTERVAL_MINUTE | INTERVAL_SECOND)) {
        parts[2] = parts[1];
        parts[1] = first;
        parts[0].whole = 0;
    }
    parts[2].fraction = scanner_fraction(in);
    total->has_overflowed |= parts[1].whole >= 60 || parts[2].whole > 60;
    return add_amount(total, parts[0], UNIT_HOUR) && add_amount(total, parts[1], UNIT_MINUTE) &&
           add_amount(total, parts[2], UNIT_SECOND);
}

/* What follows the dash of Y-M. */
static bool read_months(struct scanner *in, struct amount years, struct total *total) {
    struct amount months = {.sign = years.sign};
    if (scanner_digits(in, &months.whole) == 0)
        return false;
    total->has_overflowed |= months.whole >= MONTHS_PER_YEAR;
    return add_amount(total, years, UNIT_YEAR) && add_amount(total, months, UNIT_MONTH);
}

static enum time_unit last_unit(int fields) {
    return fields & INTERVAL_SECOND   ? UNIT_SECOND
           : fields & INTERVAL_MINUTE ? UNIT_MINUTE
           : fields & INTERVAL_HOUR   ? UNIT_HOUR
           : fields & INTERVAL_DAY    ? UNIT_DAY
           : fields & INTERVAL_MONTH  ? UNIT_MONTH
                                      : UNIT_YEAR;
}

static bool read_item(struct scanner *in, int fields, struct total *total) {
    struct amount amount;
    if (!read_amount(in, &amount))
        return false;
    if (scanner_take(in, ':'))
        return read_clock(in, amount, fields, total);
    if (scanner_take(in, '-'))
        return read_months(in, amount, total);
    scanner_skip_spaces(in);
    struct scanner word = scanner_word(in);
    if (!scanner_done(&word))
        return add_amount(total, amount, find_unit(word));
    if (scanner_done(in))
        return add_amount(total, amount, last_unit(fields));
    /* Any other bare number counts days, and must stand before the hours. */
    unsigned before = total->seen;
    return add_amount(total, amount, UNIT_DAY) && read_item(in, fields, total) &&
           (total->seen & ~before & 1U << UNIT_HOUR);
}

static bool read_items(struct scanner in, int fields, struct total *total) {
    scanner_take(&in, '@');
    for (;;) {
        while (is_space(scanner_peek(&in)) || scanner_peek(&in) == ',')
            in.at++;
        if (scanner_is(&in, "ago")) {
            total->months = -total->months;
            total->days = -total->days;
            total->micros = -total->micros;
            in.at = in.end;
        }
        if (scanner_done(&in))
            return total->seen != 0;
        if (!read_item(&in, fields, total))
            return false;
    }
}

/* What follows the P of ISO 8601's P1Y2M3DT4H5M6S. */
static bool read_designators(struct scanner in, struct total *total) {
    bool is_time = false;
    while (!scanner_done(&in)) {
        struct amount amount;
        is_time |= scanner_take(&in, 'T');
        if (!read_amount(&in, &amount) || scanner_done(&in))
            return false;
        enum time_unit unit = find_unit((struct scanner){in.at, in.at + 1});
        in.at++;
        if (unit == UNIT_MINUTE && !is_time)
            unit = UNIT_MONTH;
        if (is_time != ((CLOCK_UNITS & 1U << unit) != 0) || !add_amount(total, amount, unit))
            return false;
    }
    return total->seen != 0;
}

int interval_parse(struct scanner text, int32_t modifier, struct interval *out, struct error *err) {
    struct total total = {0};
    struct scanner in = text;
    if (!(scanner_take(&in, 'P') ? read_designators(in, &total)
                                 : read_items(in, interval_modifier_fields(modifier), &total)))
        return MALFORMED;
    if (total.has_overflowed ||
        interval_make(total.months, total.days, total.micros, out, err) != 0)
        return FAIL(err, SQLSTATE_INTERVAL_OUT_OF_RANGE,
                    "interval field value out of range: \"%.*s\"", (int)scanner_size(&text),
                    text.at);
    return 0;
}

/* A part that follows a negative one shows its sign, even a plus. */
static void start_part(struct buffer *out, int64_t part, int64_t *previous) {
    if (*previous != 0)
        buffer_u8(out, ' ');
    if (part < 0 || *previous < 0)
        buffer_u8(out, part < 0 ? '-' : '+');
    *previous = part;
}

static void print_part(struct buffer *out, int64_t part, const char *unit, int64_t *previous) {
    if (part == 0)
        return;
    start_part(out, part, previous);
    buffer_format(out, "%u %s%s", (unsigned)magnitude_of(part), unit, part == 1 ? "" : "s");
}

void interval_print(struct buffer *out, const struct interval *interval) {
    int64_t previous = 0;
    print_part(out, interval->months / MONTHS_PER_YEAR, "year", &previous);
    print_part(out, interval->months % MONTHS_PER_YEAR, "mon", &previous);
    print_part(out, interval->days, "day", &previous);
    if (interval->micros != 0 || previous == 0) {
        start_part(out, interval->micros, &previous);
        clock_print(out, (uint64_t)magnitude_of(interval->micros));
    }
}
