#include "types/datetime.h"

#include <math.h>

#include "types/numeric.h"

#define WEEKDAY_OF_EPOCH 6

struct calendar_day date_to_calendar(int64_t date) {
    int64_t cycles = floor_divide(date + MARCH_DAYS_TO_EPOCH, DAYS_PER_400_YEARS);
    struct calendar_day day = calendar_from_march_days(
        (uint32_t)(date + MARCH_DAYS_TO_EPOCH - cycles * DAYS_PER_400_YEARS));
    day.year += (int32_t)cycles * 400;
    return day;
}

int32_t date_weekday(int64_t date) {
    return (int32_t)(date % DAYS_PER_WEEK + DAYS_PER_WEEK + WEEKDAY_OF_EPOCH) % DAYS_PER_WEEK;
}

int date_check(int128 date, struct error *err) {
    if (date < DATE_FIRST || date >= DATE_END)
        return FAIL(err, SQLSTATE_DATETIME_OUT_OF_RANGE, "date out of range");
    return 0;
}

int timestamp_check(int128 timestamp, struct error *err) {
    if (timestamp < TIMESTAMP_FIRST || timestamp >= TIMESTAMP_END)
        return FAIL(err, SQLSTATE_DATETIME_OUT_OF_RANGE, "timestamp out of range");
    return 0;
}

int date_to_timestamp(int32_t date, int64_t *out, struct error *err) {
    if (!date_is_finite(date))
        *out = date < 0 ? INT64_MIN : INT64_MAX;
    else if (date >= TIMESTAMP_END_DAYS)
        return FAIL(err, SQLSTATE_DATETIME_OUT_OF_RANGE, "date out of range for timestamp");
    else
        *out = date * MICROS_PER_DAY;
    return 0;
}

int32_t timestamp_to_date(int64_t timestamp) {
    if (!timestamp_is_finite(timestamp))
        return timestamp < 0 ? INT32_MIN : INT32_MAX;
    return (int32_t)floor_divide(timestamp, MICROS_PER_DAY);
}

/* A day that the new month lacks becomes its last. */
static int64_t add_months(int64_t date, int32_t added) {
    struct calendar_day day = date_to_calendar(date);
    int64_t months = (int64_t)day.year * MONTHS_PER_YEAR + day.month - 1 + added;
    day.year = (int32_t)floor_divide(months, MONTHS_PER_YEAR);
    day.month = (int32_t)(months - (int64_t)day.year * MONTHS_PER_YEAR) + 1;
    day.day = MIN(day.day, days_in_month(day.year, day.month));
    return date_from_calendar(day);
}

int timestamp_add(int64_t timestamp, const struct interval *interval, int64_t *out,
                  struct error *err) {
    int128 sum = timestamp;
    if (timestamp_is_finite(timestamp)) {
        int64_t days = interval->days;
        if (interval->months != 0) {
            int64_t date = timestamp_to_date(timestamp);
            days += add_months(date, interval->months) - date;
        }
        sum += (int128)days * MICROS_PER_DAY + interval->micros;
        PROPAGATE(timestamp_check(sum, err));
    }
    *out = (int64_t)sum;
    return 0;
}

int64_t micros_round(int64_t micros, int digits) {
    if (digits >= SECOND_DIGITS || !timestamp_is_finite(micros))
        return micros;
    int64_t unit = (int64_t)powers_of_ten[SECOND_DIGITS - digits];
    int128 rounded = ((int128)micros + (micros < 0 ? -unit : unit) / 2) / unit * unit;
    return rounded == (int64_t)rounded ? (int64_t)rounded : micros / unit * unit;
}

static int fail_interval(struct error *err) {
    return FAIL(err, SQLSTATE_DATETIME_OUT_OF_RANGE, "interval out of range");
}

int interval_make(int128 months, int128 days, int128 micros, struct interval *out,
                  struct error *err) {
    if (months != (int32_t)months || days != (int32_t)days || micros != (int64_t)micros)
        return fail_interval(err);
    *out = (struct interval){(int64_t)micros, (int32_t)days, (int32_t)months};
    return 0;
}

int interval_add(const struct interval *a, const struct interval *b, struct interval *out,
                 struct error *err) {
    return interval_make((int128)a->months + b->months, (int128)a->days + b->days,
                         (int128)a->micros + b->micros, out, err);
}

int interval_negate(const struct interval *interval, struct interval *out, struct error *err) {
    return interval_make(-(int128)interval->months, -(int128)interval->days,
                         -(int128)interval->micros, out, err);
}

static double to_six_places(double real) {
    return rint(real * MICROS_PER_SECOND) / MICROS_PER_SECOND;
}

static int spill_fractions(double months, double days, double micros, struct interval *out,
                           struct error *err) {
    if (!(fabs(months) <= 0x1p31 && fabs(days) <= 0x1p31 && fabs(micros) <= 0x1p63))
        return fail_interval(err);
    double spilled_days = to_six_places((months - trunc(months)) * DAYS_PER_MONTH);
    double seconds =
        to_six_places((days - trunc(days) + spilled_days - trunc(spilled_days)) * SECONDS_PER_DAY);
    double carried_days = trunc(seconds / SECONDS_PER_DAY);
    seconds -= carried_days * SECONDS_PER_DAY;
    return interval_make((int128)months, (int128)(trunc(days) + trunc(spilled_days) + carried_days),
                         (int128)rint(micros + seconds * MICROS_PER_SECOND), out, err);
}

int interval_multiply(const struct interval *interval, double factor, struct interval *out,
                      struct error *err) {
    return spill_fractions(interval->months * factor, interval->days * factor,
                           (double)interval->micros * factor, out, err);
}

int interval_divide(const struct interval *interval, double divisor, struct interval *out,
                    struct error *err) {
    if (divisor == 0)
        return FAIL(err, SQLSTATE_DIVISION_BY_ZERO, "division by zero");
    return spill_fractions(interval->months / divisor, interval->days / divisor,
                           (double)interval->micros / divisor, out, err);
}

void interval_apply_modifier(struct interval *interval, int32_t modifier) {
    int fields = interval_modifier_fields(modifier);
    if (fields & INTERVAL_SECOND)
        interval->micros = micros_round(interval->micros, interval_modifier_digits(modifier));
    else if (fields & INTERVAL_MINUTE)
        interval->micros -= interval->micros % MICROS_PER_MINUTE;
    else if (fields & INTERVAL_HOUR)
        interval->micros -= interval->micros % MICROS_PER_HOUR;
    else if (fields & INTERVAL_DAY)
        interval->micros = 0;
    else if (fields & INTERVAL_MONTH)
        *interval = (struct interval){.months = interval->months};
    else
        *interval =
            (struct interval){.months = interval->months / MONTHS_PER_YEAR * MONTHS_PER_YEAR};
}
