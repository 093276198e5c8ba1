/* types/plain.h: inline readers for the spellings that nearly all loaded data has. Each returns
 * false for anything else, valid or not, and the caller then asks value_parse. */
#pragma once

#include "types/datetime.h"
#include "types/numeric.h"

#define PLAIN_MAX_DIGITS 18

static inline bool plain_digits(const char *data, size_t size, uint64_t *sum) {
    for (size_t i = 0; i < size; i++) {
        unsigned digit = (unsigned char)data[i] - (unsigned)'0';
        if (digit > 9)
            return false;
        *sum = *sum * 10 + digit;
    }
    return true;
}

/* Digits, after a minus or not. The caller checks the range of its type. */
static inline bool plain_integer(const char *data, size_t size, int64_t *out) {
    size_t minus = size > 0 && data[0] == '-';
    uint64_t sum = 0;
    if (size == minus || size - minus > PLAIN_MAX_DIGITS ||
        !plain_digits(data + minus, size - minus, &sum))
        return false;
    *out = minus ? -(int64_t)sum : (int64_t)sum;
    return true;
}

/* The same with a point or not: the number is *out / 10^*scale. */
static inline bool plain_decimal(const char *data, size_t size, int64_t *out, uint8_t *scale) {
    size_t minus = size > 0 && data[0] == '-', point = minus;
    uint64_t sum = 0;
    if (size - minus > PLAIN_MAX_DIGITS)
        return false;
    while (point < size && plain_digits(data + point, 1, &sum))
        point++;
    size_t fraction = point < size ? size - point - 1 : 0;
    if (point == minus ||
        (point < size && (data[point] != '.' || !plain_digits(data + point + 1, fraction, &sum))))
        return false;
    *out = minus ? -(int64_t)sum : (int64_t)sum;
    *scale = (uint8_t)fraction;
    return true;
}

/* A value of numeric(precision, scale) that needs no rounding, as a multiple of 10^-scale. */
static inline bool plain_numeric(const char *data, size_t size, int precision, int scale,
                                 int64_t *out) {
    uint8_t written;
    if (scale > PLAIN_MAX_DIGITS || !plain_decimal(data, size, out, &written) || written > scale ||
        __builtin_mul_overflow(*out, (int64_t)powers_of_ten[scale - written], out))
        return false;
    int64_t limit = (int64_t)powers_of_ten[MIN(precision, PLAIN_MAX_DIGITS)];
    return *out<limit && * out> - limit;
}

/* YYYY-MM-DD. */
static inline bool plain_date(const char *data, size_t size, int32_t *out) {
    uint64_t year = 0, month = 0, day = 0;
    if (size != sizeof "YYYY-MM-DD" - 1 || data[4] != '-' || data[7] != '-' ||
        !plain_digits(data, 4, &year) || !plain_digits(data + 5, 2, &month) ||
        !plain_digits(data + 8, 2, &day))
        return false;
    struct calendar_day calendar = {(int32_t)year, (int32_t)month, (int32_t)day};
    if (year == 0 || month == 0 || month > MONTHS_PER_YEAR || day == 0 ||
        calendar.day > days_in_month(calendar.year, calendar.month))
        return false;
    *out = (int32_t)date_from_calendar(calendar);
    return true;
}
