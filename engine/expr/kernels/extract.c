/* engine/expr/kernels/extract.c: the calendar and clock fields of many dates, without branches. */
#include "engine/expr/kernels/lanes.h"
#include "types/datetime_text.h"

#define LAST_YEAR INT16_MAX
/* Day 0 of those counted from March is a Wednesday. */
#define FIRST_WEEKDAY 3

#define FIELD_LOOP(field)                                                         \
    for (size_t i = 0; i < count; i++) {                                          \
        struct calendar_day day =                                                 \
            calendar_from_march_days((uint32_t)(dates[i] + MARCH_DAYS_TO_EPOCH)); \
        out[i] = (int16_t)(field);                                                \
    }

SPECIALISED void date_fields_loop(enum time_unit unit, const int32_t *dates, int16_t *restrict out,
                                  size_t count) {
    if (unit == UNIT_YEAR)
        FIELD_LOOP(day.year)
    else if (unit == UNIT_QUARTER)
        FIELD_LOOP((uint32_t)(day.month + 2) / 3)
    else if (unit == UNIT_MONTH)
        FIELD_LOOP(day.month)
    else if (unit == UNIT_DAY)
        FIELD_LOOP(day.day)
    else
        for (size_t i = 0, first = unit == UNIT_ISO_DAY_OF_WEEK; i < count; i++)
            out[i] = (int16_t)(((uint32_t)(dates[i] + MARCH_DAYS_TO_EPOCH + FIRST_WEEKDAY) -
                                (uint32_t)first) %
                                   DAYS_PER_WEEK +
                               first);
}
FOR_EACH_ISA(void, date_fields,
             (enum time_unit unit, const int32_t *dates, int16_t *out, size_t count),
             (unit, dates, out, count));

static struct vector dates_of_timestamps(const struct kernel_run *run,
                                         const struct vector *timestamps) {
    const int64_t *micros = vector_to_layout(timestamps, run->count, LAYOUT_I64, run->arena).values;
    struct vector dates = vector_allocate(TYPE_DATE, LAYOUT_I32, run->count, run->arena);
    for (uint32_t i = 0; i < run->count; i++)
        ((int32_t *)dates.values)[i] = (int32_t)floor_divide(micros[i], MICROS_PER_DAY);
    return dates;
}

static void clock_fields(const struct kernel_run *run, enum time_unit unit,
                         const struct vector *timestamps, int16_t *out) {
    const int64_t *micros = vector_to_layout(timestamps, run->count, LAYOUT_I64, run->arena).values;
    for (uint32_t i = 0; i < run->count; i++) {
        int64_t time = micros[i] - floor_divide(micros[i], MICROS_PER_DAY) * MICROS_PER_DAY;
        out[i] = (int16_t)(unit == UNIT_HOUR ? time / MICROS_PER_HOUR
                                             : time % MICROS_PER_HOUR / MICROS_PER_MINUTE);
    }
}

static bool is_date_field(enum time_unit unit) {
    return (unit >= UNIT_DAY && unit <= UNIT_YEAR && unit != UNIT_WEEK) ||
           unit == UNIT_DAY_OF_WEEK || unit == UNIT_ISO_DAY_OF_WEEK;
}

bool extract_kernel(const struct kernel_run *run, const struct function *function,
                    const struct vector *arguments, struct vector *out) {
    if (!arguments[0].is_constant)
        return false;
    enum time_unit unit = time_unit_by_name(arguments[0].values);
    bool is_of_dates = arguments[1].type == TYPE_DATE;
    bool is_clock_field = !is_of_dates && (unit == UNIT_HOUR || unit == UNIT_MINUTE);
    if (!is_clock_field && !is_date_field(unit))
        return false;
    struct vector dates = is_of_dates ? arguments[1] : dates_of_timestamps(run, &arguments[1]);
    if (!vector_is_within(run, &dates, date_from_calendar((struct calendar_day){1, 1, 1}),
                          date_from_calendar((struct calendar_day){LAST_YEAR, 1, 1})))
        return false;
    struct vector fields = vector_allocate(TYPE_NUMERIC, LAYOUT_I16, run->count, run->arena);
    if (is_clock_field)
        clock_fields(run, unit, &arguments[1], fields.values);
    else
        date_fields[run->isa](unit,
                              vector_to_layout(&dates, run->count, LAYOUT_I32, run->arena).values,
                              fields.values, run->count);
    vector_tighten(&fields, run->count);
    return cast_kernel(run, &fields, type_of(function->result), out);
}
