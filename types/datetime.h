/* types/datetime.h: the calendar, and checked arithmetic on dates, timestamps and intervals.
 * The calendar is Gregorian throughout, and its year 0 is 1 BC. Any thread may call these. */
#pragma once

#include "types/value.h"

#define MICROS_PER_SECOND INT64_C(1000000)
#define MICROS_PER_MINUTE (60 * MICROS_PER_SECOND)
#define MICROS_PER_HOUR (60 * MICROS_PER_MINUTE)
#define MICROS_PER_DAY (24 * MICROS_PER_HOUR)
#define SECONDS_PER_DAY 86400
#define DAYS_PER_WEEK 7
#define DAYS_PER_MONTH 30 /* Wherever an interval's months must become days. */
#define MONTHS_PER_YEAR 12
#define DAYS_PER_4_YEARS 1461
#define DAYS_PER_400_YEARS 146097
#define SECOND_DIGITS 6

#define UNIX_EPOCH_DAYS (-10957)
#define UNIX_EPOCH_MICROS (UNIX_EPOCH_DAYS * MICROS_PER_DAY)

/* Finite values run from 4714-11-24 BC to the end of 5874897 for dates, and of 294276 for
 * timestamps. Each END is the first value out of range. */
#define DATE_FIRST (-2451545)
#define DATE_END 2145031949
#define TIMESTAMP_END_DAYS 106751983
#define TIMESTAMP_FIRST (DATE_FIRST * MICROS_PER_DAY)
#define TIMESTAMP_END (TIMESTAMP_END_DAYS * MICROS_PER_DAY)

/* An interval's modifier holds a mask of these fields, and the digits of its seconds. */
enum interval_field {
    INTERVAL_MONTH = 1 << 1,
    INTERVAL_YEAR = 1 << 2,
    INTERVAL_DAY = 1 << 3,
    INTERVAL_HOUR = 1 << 10,
    INTERVAL_MINUTE = 1 << 11,
    INTERVAL_SECOND = 1 << 12,
    INTERVAL_ALL_FIELDS = 0x7fff,
};
#define INTERVAL_ALL_DIGITS 0xffff

static inline int interval_modifier_fields(int32_t modifier) {
    return modifier < 0 ? INTERVAL_ALL_FIELDS : modifier >> 16;
}

static inline int interval_modifier_digits(int32_t modifier) {
    return modifier & INTERVAL_ALL_DIGITS;
}

struct calendar_day {
    int32_t year, month, day; /* Months and days count from 1. */
};

static inline bool date_is_finite(int128 date) {
    return date != INT32_MIN && date != INT32_MAX;
}

static inline bool timestamp_is_finite(int128 timestamp) {
    return timestamp != INT64_MIN && timestamp != INT64_MAX;
}

static inline int64_t floor_divide(int64_t dividend, int64_t positive_divisor) {
    return dividend / positive_divisor - (dividend % positive_divisor < 0);
}

static inline int32_t days_in_month(int32_t year, int32_t month) {
    if (month == 2)
        return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
    return 30 + ((month + month / 8) & 1);
}

/* The next two count from 1 March of year 0, so that a leap day is the last of its year. */
#define MARCH_DAYS_TO_EPOCH 730425

/* For fewer than 2^30 days. In quarters of a day, centuries and years all have whole lengths. */
static inline __attribute__((always_inline)) struct calendar_day
calendar_from_march_days(uint32_t days) {
    uint32_t quarters = 4 * days + 3, in_century = quarters % DAYS_PER_400_YEARS | 3;
    uint32_t year = quarters / DAYS_PER_400_YEARS * 100 + in_century / DAYS_PER_4_YEARS;
    uint32_t in_year = in_century % DAYS_PER_4_YEARS / 4, month = (5 * in_year + 2) / 153;
    uint32_t is_early = in_year >= 306;
    return (struct calendar_day){(int32_t)(year + is_early), (int32_t)(month + 3 - 12 * is_early),
                                 (int32_t)(in_year - (153 * month + 2) / 5 + 1)};
}

static inline int64_t date_from_calendar(struct calendar_day day) {
    int64_t year = (int64_t)day.year - (day.month <= 2);
    int64_t month = day.month + (day.month <= 2 ? 9 : -3);
    int64_t leap_days = floor_divide(year, 4) - floor_divide(year, 100) + floor_divide(year, 400);
    return year * 365 + leap_days + (153 * month + 2) / 5 + day.day - 1 - MARCH_DAYS_TO_EPOCH;
}

struct calendar_day date_to_calendar(int64_t date);
/* From 0 for Sunday. */
int32_t date_weekday(int64_t date);

/* The quantity by which intervals compare: microseconds, with 30 days to the month. */
static inline int128 interval_span(const struct interval *interval) {
    int64_t days = (int64_t)interval->months * DAYS_PER_MONTH + interval->days;
    return (int128)days * MICROS_PER_DAY + interval->micros;
}

/* Each fails unless its argument is finite and in range. */
MUST_CHECK int date_check(int128 date, struct error *err);
MUST_CHECK int timestamp_check(int128 timestamp, struct error *err);

MUST_CHECK int date_to_timestamp(int32_t date, int64_t *out, struct error *err);
int32_t timestamp_to_date(int64_t timestamp);
MUST_CHECK int timestamp_add(int64_t timestamp, const struct interval *interval, int64_t *out,
                             struct error *err);
/* Rounds to so many digits of a second. Infinities stay. */
int64_t micros_round(int64_t micros, int digits);

/* out may be an argument. */
MUST_CHECK int interval_make(int128 months, int128 days, int128 micros, struct interval *out,
                             struct error *err);
MUST_CHECK int interval_add(const struct interval *a, const struct interval *b,
                            struct interval *out, struct error *err);
MUST_CHECK int interval_negate(const struct interval *interval, struct interval *out,
                               struct error *err);
/* Fractions of months spill into days, and those of days into time. */
MUST_CHECK int interval_multiply(const struct interval *interval, double factor,
                                 struct interval *out, struct error *err);
MUST_CHECK int interval_divide(const struct interval *interval, double divisor,
                               struct interval *out, struct error *err);
/* Drops what is finer than the modifier's last field. */
void interval_apply_modifier(struct interval *interval, int32_t modifier);
