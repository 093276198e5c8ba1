/* engine/expr/functions/extract.c: the fields of dates, timestamps and intervals. */
#include "engine/expr/functions/table.h"
#include "engine/expr/functions/weeks.h"
#include "engine/expr/kernels/kernels.h"
#include "types/datetime_text.h"
#include "types/numeric.h"

#define MONTHS_PER_QUARTER 3
#define MILLISECOND_DIGITS 3
#define MICROS_PER_JULIAN_YEAR (MICROS_PER_DAY * DAYS_PER_4_YEARS / 4)

static int fail_unit(const struct call *call, enum time_unit unit) {
    const struct text *name = &call->arguments[0].text;
    return FAIL(call->err, unit == UNIT_UNKNOWN ? SQLSTATE_INVALID_PARAMETER : SQLSTATE_UNSUPPORTED,
                "unit \"%.*s\" not %s for type %s", (int)name->size, text_data(name),
                unit == UNIT_UNKNOWN ? "recognized" : "supported",
                type_info(call->function->arguments[1])->name);
}

static bool is_of_zone(enum time_unit unit) {
    return unit >= UNIT_ZONE && unit <= UNIT_ZONE_MINUTE;
}

static enum time_unit unit_of(const struct call *call) {
    return time_unit_by_name(&call->arguments[0].text);
}

/* Numbers periods of so many years from 1 up, and from -1 down before the era. */
static int64_t period_of(int32_t year, int32_t years) {
    return year > 0 ? (year + years - 1) / years : -((years - year) / years);
}

static int32_t years_in(enum time_unit unit) {
    return time_unit_length(unit).months / MONTHS_PER_YEAR;
}

/* Of a unit from UNIT_DAY on. A week belongs to the year of its Thursday. */
static int64_t calendar_field(int64_t date, enum time_unit unit) {
    struct calendar_day day = date_to_calendar(date);
    int64_t thursday = date_monday(date) + 3;
    switch (unit) {
    case UNIT_DAY:
        return day.day;
    case UNIT_WEEK:
        return (date_day_of_year(thursday) - 1) / DAYS_PER_WEEK + 1;
    case UNIT_MONTH:
        return day.month;
    case UNIT_QUARTER:
        return (day.month - 1) / MONTHS_PER_QUARTER + 1;
    case UNIT_DECADE:
        return floor_divide(day.year, years_in(unit));
    case UNIT_EPOCH:
        return (date - UNIX_EPOCH_DAYS) * SECONDS_PER_DAY;
    case UNIT_DAY_OF_WEEK:
        return date_weekday(date);
    case UNIT_ISO_DAY_OF_WEEK:
        return date - date_monday(date) + 1;
    case UNIT_DAY_OF_YEAR:
        return date_day_of_year(date);
    case UNIT_ISO_YEAR:
        return period_of(date_to_calendar(thursday).year, 1);
    case UNIT_JULIAN:
        return date - DATE_FIRST;
    default:
        return period_of(day.year, years_in(unit));
    }
}

/* Of a unit below UNIT_DAY. */
static struct value clock_field(int64_t micros, enum time_unit unit) {
    if (unit == UNIT_HOUR)
        return (struct value){.integer = micros / MICROS_PER_HOUR};
    if (unit == UNIT_MINUTE)
        return (struct value){.integer = micros % MICROS_PER_HOUR / MICROS_PER_MINUTE};
    return (struct value){.integer = micros % MICROS_PER_MINUTE,
                          .scale = unit == UNIT_SECOND        ? SECOND_DIGITS
                                   : unit == UNIT_MILLISECOND ? MILLISECOND_DIGITS
                                                              : 0};
}

static int interval_field(const struct call *call, enum time_unit unit, struct value *out) {
    struct interval interval = call->arguments[1].interval;
    int32_t years = interval.months / MONTHS_PER_YEAR, months = interval.months % MONTHS_PER_YEAR;
    if (unit == UNIT_WEEK || unit > UNIT_EPOCH)
        return fail_unit(call, unit);
    if (unit < UNIT_DAY) {
        *out = clock_field(interval.micros, unit);
    } else if (unit == UNIT_EPOCH) {
        interval.months = months;
        out->integer = interval_span(&interval) + (int128)years * MICROS_PER_JULIAN_YEAR;
        out->scale = SECOND_DIGITS;
    } else {
        out->integer = unit == UNIT_DAY       ? interval.days
                       : unit == UNIT_MONTH   ? months
                       : unit == UNIT_QUARTER ? months / MONTHS_PER_QUARTER + 1
                                              : years / years_in(unit);
    }
    return 0;
}

/* Fields that only grow are infinite too, and those that cycle are NULL. */
static struct value infinite_field(bool is_past, enum time_unit unit) {
    if ((unit >= UNIT_YEAR && unit <= UNIT_EPOCH) || unit == UNIT_ISO_YEAR || unit == UNIT_JULIAN)
        return numeric_special(is_past ? NUMERIC_MINUS_INFINITY : NUMERIC_INFINITY);
    return NULL_VALUE;
}

static int instant_field(const struct call *call, enum time_unit unit, struct value *out) {
    enum type_id type = call->function->arguments[1];
    int64_t instant = integer_argument(call, 1);
    int32_t offset = 0;
    if (type == TYPE_TIMESTAMPTZ && unit != UNIT_EPOCH && timestamp_is_finite(instant)) {
        offset = zone_at(call->expr->zone, instant)->seconds;
        instant += offset * MICROS_PER_SECOND;
    }
    int64_t date = type == TYPE_DATE ? instant : timestamp_to_date(instant);
    if (unit == UNIT_UNKNOWN || (is_of_zone(unit) && type != TYPE_TIMESTAMPTZ) ||
        (unit < UNIT_DAY && type == TYPE_DATE && call->function->result == TYPE_NUMERIC))
        return fail_unit(call, unit);
    if (!date_is_finite(date)) {
        *out = infinite_field(date < 0, unit);
        return 0;
    }
    if (is_of_zone(unit)) {
        out->integer = unit == UNIT_ZONE        ? offset
                       : unit == UNIT_ZONE_HOUR ? offset / 3600
                                                : offset / 60 % 60;
        return 0;
    }
    int64_t micros = type == TYPE_DATE ? 0 : instant - date * MICROS_PER_DAY;
    *out = unit < UNIT_DAY ? clock_field(micros, unit)
                           : (struct value){.integer = calendar_field(date, unit)};
    if (type != TYPE_DATE && unit == UNIT_EPOCH) {
        out->integer = out->integer * MICROS_PER_SECOND + micros;
        out->scale = SECOND_DIGITS;
    } else if (type != TYPE_DATE && unit == UNIT_JULIAN) {
        struct value part = {.integer = micros}, day = {.integer = MICROS_PER_DAY};
        PROPAGATE(numeric_divide(&part, &day, call->arena, &part, call->err));
        return numeric_add(out, &part, call->arena, out, call->err);
    }
    return 0;
}

static int time_field(const struct call *call, enum time_unit unit, struct value *out) {
    if (unit >= UNIT_DAY && unit != UNIT_EPOCH)
        return fail_unit(call, unit);
    int64_t micros = integer_argument(call, 1);
    *out = unit == UNIT_EPOCH ? (struct value){.integer = micros, .scale = SECOND_DIGITS}
                              : clock_field(micros, unit);
    return 0;
}

static int extract(const struct call *call) {
    struct value *out = call->result;
    enum type_id type = call->function->arguments[1];
    PROPAGATE((type == TYPE_INTERVAL ? interval_field
               : type == TYPE_TIME   ? time_field
                                     : instant_field)(call, unit_of(call), out));
    return cast_value(NULL, TYPE_NUMERIC, type_of(call->function->result), false, out, call->arena,
                      call->err);
}

/* The first day of the period, for a unit from UNIT_DAY on. */
static int64_t period_start(int64_t date, enum time_unit unit) {
    if (unit <= UNIT_WEEK)
        return unit == UNIT_WEEK ? date_monday(date) : date;
    struct calendar_day day = date_to_calendar(date);
    day.day = 1;
    day.month -= (day.month - 1) % time_unit_length(unit).months;
    if (unit >= UNIT_DECADE) {
        int32_t years = years_in(unit), first = unit != UNIT_DECADE;
        day.year = (int32_t)floor_divide(day.year - first, years) * years + first;
    }
    return date_from_calendar(day);
}

static int truncate_timestamp(const struct call *call) {
    enum time_unit unit = unit_of(call);
    int64_t timestamp = integer_argument(call, 1);
    if (!timestamp_is_finite(timestamp))
        return return_integer(call, timestamp);
    if (unit > UNIT_MILLENNIUM)
        return fail_unit(call, is_of_zone(unit) ? unit : UNIT_UNKNOWN);
    const struct zone *zone = call->expr->zone;
    if (argument_count(call) == 3)
        PROPAGATE(zone_argument(call, 2, &zone));
    int64_t step = time_unit_length(unit).micros, local;
    PROPAGATE(zone_to_local(zone, timestamp, &local, call->err));
    if (step > 0)
        return return_integer(call, timestamp - (local - floor_divide(local, step) * step));
    PROPAGATE(zone_from_local(zone,
                              (int128)period_start(timestamp_to_date(local), unit) * MICROS_PER_DAY,
                              &timestamp, call->err));
    return return_integer(call, timestamp);
}

static int truncate_interval(const struct call *call) {
    enum time_unit unit = unit_of(call);
    if (unit > UNIT_MILLENNIUM || unit == UNIT_WEEK)
        return fail_unit(call, unit == UNIT_WEEK || is_of_zone(unit) ? unit : UNIT_UNKNOWN);
    struct interval step = time_unit_length(unit), interval = call->arguments[1].interval;
    interval.micros = step.micros > 0 ? interval.micros / step.micros * step.micros : 0;
    if (step.months > 0)
        interval = (struct interval){.months = interval.months / step.months * step.months};
    call->result->interval = interval;
    return 0;
}

#define FIELDS(type, kernel)                                     \
    FUNCTION_2("extract", TEXT, type, NUMERIC, extract, kernel), \
        FUNCTION_2("date_part", TEXT, type, FLOAT8, extract, kernel)

const struct function extract_functions[] = {
    FIELDS(DATE, extract_kernel),
    FIELDS(TIMESTAMP, extract_kernel),
    FIELDS(TIMESTAMPTZ, extract_kernel),
    FIELDS(INTERVAL, NULL),
    FIELDS(TIME, NULL),
    FUNCTION_2("date_trunc", TEXT, TIMESTAMP, TIMESTAMP, truncate_timestamp),
    FUNCTION_2("date_trunc", TEXT, TIMESTAMPTZ, TIMESTAMPTZ, truncate_timestamp),
    FUNCTION_3("date_trunc", TEXT, TIMESTAMPTZ, TEXT, TIMESTAMPTZ, truncate_timestamp),
    FUNCTION_2("date_trunc", TEXT, INTERVAL, INTERVAL, truncate_interval),
    END_OF_PART,
};
