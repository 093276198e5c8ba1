/* engine/expr/functions/time.c: arithmetic on dates, timestamps and intervals. */
#include "engine/expr/functions/table.h"
#include "engine/expr/kernels/kernels.h"
#include "types/zone.h"

/* For operators that take their operands in either order. */
static const struct value *argument_of(const struct call *call, enum type_id type, bool is_of_it) {
    return &call->arguments[(call->function->arguments[0] == type) != is_of_it];
}

static int date_plus_days(const struct call *call) {
    int128 date = argument_of(call, TYPE_DATE, true)->integer;
    int128 days = argument_of(call, TYPE_DATE, false)->integer;
    if (!date_is_finite(date))
        return return_integer(call, date);
    call->result->integer = call->function->variant == ADD ? date + days : date - days;
    return date_check(call->result->integer, call->err);
}

static int date_difference(const struct call *call) {
    int128 a = call->arguments[0].integer, b = call->arguments[1].integer;
    if (!date_is_finite(a) || !date_is_finite(b))
        return FAIL(call->err, SQLSTATE_DATETIME_OUT_OF_RANGE, "cannot subtract infinite dates");
    return return_integer(call, a - b);
}

static int signed_interval(const struct call *call, const struct value *value,
                           struct interval *out) {
    *out = value->interval;
    return call->function->variant == SUBTRACT ? interval_negate(out, out, call->err) : 0;
}

/* Months and days move what the zone's clocks show, however many hours that takes. */
static int shift_clocks(const struct call *call, struct interval interval, int64_t *instant) {
    if (interval.months == 0 && interval.days == 0)
        return 0;
    PROPAGATE(zone_to_local(call->expr->zone, *instant, instant, call->err));
    PROPAGATE(timestamp_add(*instant, &interval, instant, call->err));
    return zone_from_local(call->expr->zone, *instant, instant, call->err);
}

static int instant_plus_interval(const struct call *call) {
    int64_t instant = (int64_t)argument_of(call, TYPE_INTERVAL, false)->integer;
    struct interval interval;
    if (call->function->arguments[0] == TYPE_DATE || call->function->arguments[1] == TYPE_DATE)
        PROPAGATE(date_to_timestamp((int32_t)instant, &instant, call->err));
    PROPAGATE(signed_interval(call, argument_of(call, TYPE_INTERVAL, true), &interval));
    if (call->expr->zone) {
        PROPAGATE(shift_clocks(call, (struct interval){.months = interval.months}, &instant));
        PROPAGATE(shift_clocks(call, (struct interval){.days = interval.days}, &instant));
        interval = (struct interval){.micros = interval.micros};
    }
    PROPAGATE(timestamp_add(instant, &interval, &instant, call->err));
    return return_integer(call, instant);
}

static int timestamp_difference(const struct call *call) {
    int128 a = call->arguments[0].integer, b = call->arguments[1].integer;
    if (!timestamp_is_finite(a) || !timestamp_is_finite(b))
        return FAIL(call->err, SQLSTATE_DATETIME_OUT_OF_RANGE,
                    "cannot subtract infinite timestamps");
    return interval_make(0, (a - b) / MICROS_PER_DAY, (a - b) % MICROS_PER_DAY,
                         &call->result->interval, call->err);
}

/* In whole months and days, which are borrowed from the month of the earlier one. */
static int age(const struct call *call) {
    int64_t a = integer_argument(call, 0), b = integer_argument(call, 1);
    PROPAGATE(timestamp_check(a, call->err));
    PROPAGATE(timestamp_check(b, call->err));
    PROPAGATE(zone_to_local(call->expr->zone, a, &a, call->err));
    PROPAGATE(zone_to_local(call->expr->zone, b, &b, call->err));
    int64_t early = MIN(a, b), late = MAX(a, b), sign = a < b ? -1 : 1;
    int32_t early_date = timestamp_to_date(early), late_date = timestamp_to_date(late);
    struct calendar_day from = date_to_calendar(early_date), to = date_to_calendar(late_date);
    int64_t micros = (late - late_date * MICROS_PER_DAY) - (early - early_date * MICROS_PER_DAY);
    int64_t days = to.day - from.day - (micros < 0);
    int64_t months = (to.year - from.year) * MONTHS_PER_YEAR + to.month - from.month - (days < 0);
    micros += micros < 0 ? MICROS_PER_DAY : 0;
    days += days < 0 ? days_in_month(from.year, from.month) : 0;
    return interval_make(sign * months, sign * days, sign * micros, &call->result->interval,
                         call->err);
}

static int interval_sum(const struct call *call) {
    struct interval addend;
    PROPAGATE(signed_interval(call, &call->arguments[1], &addend));
    return interval_add(&call->arguments[0].interval, &addend, &call->result->interval, call->err);
}

static int interval_minus(const struct call *call) {
    return interval_negate(&call->arguments[0].interval, &call->result->interval, call->err);
}

static int interval_scaled(const struct call *call) {
    return (call->function->variant == DIVIDE ? interval_divide : interval_multiply)(
        &argument_of(call, TYPE_INTERVAL, true)->interval,
        argument_of(call, TYPE_INTERVAL, false)->real, &call->result->interval, call->err);
}

static int justify_hours(const struct call *call) {
    const struct interval *interval = &call->arguments[0].interval;
    int128 micros = (int128)interval->days * MICROS_PER_DAY + interval->micros;
    return interval_make(interval->months, micros / MICROS_PER_DAY, micros % MICROS_PER_DAY,
                         &call->result->interval, call->err);
}

static int justify_days(const struct call *call) {
    const struct interval *interval = &call->arguments[0].interval;
    int64_t days = (int64_t)interval->months * DAYS_PER_MONTH + interval->days;
    return interval_make(days / DAYS_PER_MONTH, days % DAYS_PER_MONTH, interval->micros,
                         &call->result->interval, call->err);
}

static int justify_interval(const struct call *call) {
    int128 span = interval_span(&call->arguments[0].interval), days = span / MICROS_PER_DAY;
    return interval_make(days / DAYS_PER_MONTH, days % DAYS_PER_MONTH, span % MICROS_PER_DAY,
                         &call->result->interval, call->err);
}

static int is_finite(const struct call *call) {
    int128 instant = call->arguments[0].integer;
    return return_integer(call, call->function->arguments[0] == TYPE_DATE
                                    ? date_is_finite(instant)
                                    : timestamp_is_finite(instant));
}

static int time_plus_interval(const struct call *call) {
    int128 micros = argument_of(call, TYPE_INTERVAL, true)->interval.micros;
    micros = argument_of(call, TYPE_TIME, true)->integer +
             (call->function->variant == ADD ? micros : -micros);
    return return_integer(call, (micros % MICROS_PER_DAY + MICROS_PER_DAY) % MICROS_PER_DAY);
}

static int time_difference(const struct call *call) {
    call->result->interval.micros = integer_argument(call, 0) - integer_argument(call, 1);
    return 0;
}

static int date_plus_time(const struct call *call) {
    struct interval time = {.micros = (int64_t)argument_of(call, TYPE_TIME, true)->integer};
    int64_t instant;
    PROPAGATE(date_to_timestamp((int32_t)argument_of(call, TYPE_DATE, true)->integer, &instant,
                                call->err));
    PROPAGATE(timestamp_add(instant, &time, &instant, call->err));
    return return_integer(call, instant);
}

/* clang-format off */
#define SHIFTS(type, result)                                                        \
    FUNCTION_2("+", type, INTERVAL, result, instant_plus_interval, timestamp_shift_kernel, ADD), \
    FUNCTION_2("+", INTERVAL, type, result, instant_plus_interval, .variant = ADD), \
    FUNCTION_2("-", type, INTERVAL, result, instant_plus_interval, timestamp_shift_kernel, SUBTRACT), \
    FUNCTION_1("isfinite", type, BOOL, is_finite)
/* clang-format on */

const struct function time_functions[] = {
    FUNCTION_2("+", DATE, INT4, DATE, date_plus_days, date_arithmetic_kernel, ADD),
    FUNCTION_2("+", INT4, DATE, DATE, date_plus_days, date_arithmetic_kernel, ADD),
    FUNCTION_2("-", DATE, INT4, DATE, date_plus_days, date_arithmetic_kernel, SUBTRACT),
    FUNCTION_2("-", DATE, DATE, INT4, date_difference, date_arithmetic_kernel, SUBTRACT),
    SHIFTS(DATE, TIMESTAMP),
    SHIFTS(TIMESTAMP, TIMESTAMP),
    SHIFTS(TIMESTAMPTZ, TIMESTAMPTZ),
    FUNCTION_2("-", TIMESTAMP, TIMESTAMP, INTERVAL, timestamp_difference),
    FUNCTION_2("-", TIMESTAMPTZ, TIMESTAMPTZ, INTERVAL, timestamp_difference),
    FUNCTION_2("age", TIMESTAMP, TIMESTAMP, INTERVAL, age),
    FUNCTION_2("age", TIMESTAMPTZ, TIMESTAMPTZ, INTERVAL, age),

    FUNCTION_2("+", TIME, INTERVAL, TIME, time_plus_interval, .variant = ADD),
    FUNCTION_2("+", INTERVAL, TIME, TIME, time_plus_interval, .variant = ADD),
    FUNCTION_2("-", TIME, INTERVAL, TIME, time_plus_interval, .variant = SUBTRACT),
    FUNCTION_2("-", TIME, TIME, INTERVAL, time_difference),
    FUNCTION_2("+", DATE, TIME, TIMESTAMP, date_plus_time),
    FUNCTION_2("+", TIME, DATE, TIMESTAMP, date_plus_time),

    FUNCTION_2("+", INTERVAL, INTERVAL, INTERVAL, interval_sum, .variant = ADD),
    FUNCTION_2("-", INTERVAL, INTERVAL, INTERVAL, interval_sum, .variant = SUBTRACT),
    FUNCTION_1("-", INTERVAL, INTERVAL, interval_minus),
    FUNCTION_2("*", INTERVAL, FLOAT8, INTERVAL, interval_scaled, .variant = MULTIPLY),
    FUNCTION_2("*", FLOAT8, INTERVAL, INTERVAL, interval_scaled, .variant = MULTIPLY),
    FUNCTION_2("/", INTERVAL, FLOAT8, INTERVAL, interval_scaled, .variant = DIVIDE),
    FUNCTION_1("justify_hours", INTERVAL, INTERVAL, justify_hours),
    FUNCTION_1("justify_days", INTERVAL, INTERVAL, justify_days),
    FUNCTION_1("justify_interval", INTERVAL, INTERVAL, justify_interval),
    END_OF_PART,
};
