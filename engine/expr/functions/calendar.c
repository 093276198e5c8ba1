/* engine/expr/functions/calendar.c: dates and times made from their parts, and moved between zones.
 */
#include <math.h>
#include <time.h>

#include "engine/expr/functions/table.h"
#include "types/datetime_text.h"

static int date_of_parts(const struct call *call, int64_t *out) {
    struct calendar_day written = {(int32_t)integer_argument(call, 0),
                                   (int32_t)integer_argument(call, 1),
                                   (int32_t)integer_argument(call, 2)};
    struct calendar_day day = {written.year + (written.year < 0), written.month, written.day};
    if (written.year == 0 || day.month < 1 || day.month > MONTHS_PER_YEAR || day.day < 1 ||
        day.day > days_in_month(day.year, day.month))
        return FAIL(call->err, SQLSTATE_DATETIME_OUT_OF_RANGE,
                    "date field value out of range: %d-%02d-%02d", written.year, day.month,
                    day.day);
    *out = date_from_calendar(day);
    return date_check(*out, call->err);
}

static int time_of_parts(const struct call *call, int first, int64_t *out) {
    int64_t hour = integer_argument(call, first), minute = integer_argument(call, first + 1);
    double seconds = call->arguments[first + 2].real;
    if (hour >= 0 && hour <= 24 && minute >= 0 && minute < 60 && seconds >= 0 && seconds <= 60) {
        *out = hour * MICROS_PER_HOUR + minute * MICROS_PER_MINUTE +
               llrint(seconds * MICROS_PER_SECOND);
        if (*out <= MICROS_PER_DAY)
            return 0;
    }
    return FAIL(call->err, SQLSTATE_DATETIME_OUT_OF_RANGE,
                "time field value out of range: %d:%02d:%02g", (int)hour, (int)minute, seconds);
}

static int make_date(const struct call *call) {
    int64_t date;
    PROPAGATE(date_of_parts(call, &date));
    return return_integer(call, date);
}

static int make_time(const struct call *call) {
    int64_t time;
    PROPAGATE(time_of_parts(call, 0, &time));
    return return_integer(call, time);
}

static int make_timestamp(const struct call *call) {
    const uint32_t zone_position = 6;
    const struct zone *zone = call->expr->zone;
    int64_t date, time, instant;
    PROPAGATE(date_of_parts(call, &date));
    PROPAGATE(time_of_parts(call, 3, &time));
    if (argument_count(call) > zone_position)
        PROPAGATE(zone_argument(call, zone_position, &zone));
    PROPAGATE(zone_from_local(zone, (int128)date * MICROS_PER_DAY + time, &instant, call->err));
    return return_integer(call, instant);
}

/* From years, months, weeks, days, hours, minutes and seconds. */
static int make_interval(const struct call *call) {
    const struct value *parts = call->arguments;
    double micros = rint(parts[6].real * MICROS_PER_SECOND);
    return interval_make(parts[0].integer * MONTHS_PER_YEAR + parts[1].integer,
                         parts[2].integer * DAYS_PER_WEEK + parts[3].integer,
                         parts[4].integer * MICROS_PER_HOUR + parts[5].integer * MICROS_PER_MINUTE +
                             (fabs(micros) < 0x1p100 ? (int128)micros : INT128_MAX / 2),
                         &call->result->interval, call->err);
}

static int read_clock(const struct call *call) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return return_integer(call,
                          UNIX_EPOCH_MICROS + now.tv_sec * MICROS_PER_SECOND + now.tv_nsec / 1000);
}

static int from_unix_time(const struct call *call) {
    double seconds = call->arguments[0].real;
    if (isinf(seconds))
        return return_integer(call, seconds < 0 ? INT64_MIN : INT64_MAX);
    double micros = rint((seconds + UNIX_EPOCH_DAYS * SECONDS_PER_DAY) * MICROS_PER_SECOND);
    call->result->integer = fabs(micros) < 0x1p63 ? (int64_t)micros : INT64_MAX;
    return timestamp_check(call->result->integer, call->err);
}

int zone_argument(const struct call *call, uint32_t index, const struct zone **out) {
    const struct text *name = text_argument(call, index);
    return zone_find_abbreviated(text_data(name), name->size, call->arena, out, call->err);
}

static int at_time_zone(const struct call *call) {
    const struct zone *zone;
    int64_t instant = integer_argument(call, 1);
    PROPAGATE(zone_argument(call, 0, &zone));
    PROPAGATE(call->function->result == TYPE_TIMESTAMP
                  ? zone_to_local(zone, instant, &instant, call->err)
                  : zone_from_local(zone, instant, &instant, call->err));
    return return_integer(call, instant);
}

static int at_offset(const struct call *call) {
    const struct interval *offset = &call->arguments[0].interval;
    int128 instant = call->arguments[1].integer;
    if (!timestamp_is_finite(instant))
        return return_integer(call, instant);
    if (offset->months != 0 || offset->days != 0)
        return FAIL(call->err, SQLSTATE_INVALID_PARAMETER,
                    "interval time zone must not include months or days");
    int128 micros = offset->micros / MICROS_PER_SECOND * MICROS_PER_SECOND;
    call->result->integer = instant + (call->function->result == TYPE_TIMESTAMP ? micros : -micros);
    return timestamp_check(call->result->integer, call->err);
}

static int date_bin(const struct call *call) {
    const struct interval *stride = &call->arguments[0].interval;
    int128 instant = call->arguments[1].integer, step = interval_span(stride);
    if (!timestamp_is_finite(instant))
        return return_integer(call, instant);
    PROPAGATE(timestamp_check(call->arguments[2].integer, call->err));
    if (stride->months != 0)
        return FAIL(call->err, SQLSTATE_UNSUPPORTED,
                    "timestamps cannot be binned into intervals containing months or years");
    if (step <= 0)
        return FAIL(call->err, SQLSTATE_DATETIME_OUT_OF_RANGE, "stride must be greater than zero");
    call->result->integer = instant - ((instant - call->arguments[2].integer) % step + step) % step;
    return timestamp_check(call->result->integer, call->err);
}

/* Of two periods, each given by its ends in any order. An end may be unknown. */
static int overlaps(const struct call *call) {
    struct value starts[2], ends[2];
    for (size_t i = 0; i < 2; i++) {
        const struct value *pair = &call->arguments[2 * i];
        bool is_swapped =
            pair[0].is_null || (!pair[1].is_null && pair[0].integer > pair[1].integer);
        starts[i] = pair[is_swapped];
        ends[i] = pair[!is_swapped];
        if (starts[i].is_null)
            return return_null(call);
    }
    size_t first = starts[1].integer < starts[0].integer;
    bool is_tied = starts[0].integer == starts[1].integer;
    if (!is_tied && !ends[first].is_null && starts[!first].integer < ends[first].integer)
        return return_integer(call, true);
    return ends[0].is_null || ends[1].is_null ? return_null(call) : return_integer(call, is_tied);
}

/* clang-format off */
#define PARTS TYPE_INT4, TYPE_INT4, TYPE_INT4, TYPE_INT4, TYPE_INT4
#define OVERLAPS(type) \
    FUNCTION_N("overlaps", (type, type, type, type), BOOL, overlaps, .takes_nulls = true)
#define CONVERSIONS(from, to) \
    FUNCTION_2("timezone", TEXT, from, to, at_time_zone), \
    FUNCTION_2("timezone", INTERVAL, from, to, at_offset), \
    FUNCTION_3("date_bin", INTERVAL, from, from, from, date_bin), \
    OVERLAPS(TYPE_##from)
/* clang-format on */

const struct function calendar_functions[] = {
    FUNCTION_3("make_date", INT4, INT4, INT4, DATE, make_date),
    FUNCTION_3("make_time", INT4, INT4, FLOAT8, TIME, make_time),
    FUNCTION_N("make_timestamp", (PARTS, TYPE_FLOAT8), TIMESTAMP, make_timestamp),
    FUNCTION_N("make_timestamptz", (PARTS, TYPE_FLOAT8), TIMESTAMPTZ, make_timestamp),
    FUNCTION_N("make_timestamptz", (PARTS, TYPE_FLOAT8, TYPE_TEXT), TIMESTAMPTZ, make_timestamp),
    FUNCTION_N("make_interval", (PARTS, TYPE_INT4, TYPE_FLOAT8), INTERVAL, make_interval),
    FUNCTION_0("clock_timestamp", TIMESTAMPTZ, read_clock, .is_volatile = true),
    FUNCTION_1("to_timestamp", FLOAT8, TIMESTAMPTZ, from_unix_time),
    CONVERSIONS(TIMESTAMP, TIMESTAMPTZ),
    CONVERSIONS(TIMESTAMPTZ, TIMESTAMP),
    OVERLAPS(TYPE_TIME),
    END_OF_PART,
};
