/* engine/expr/kernels/extract.c: the calendar fields of many dates, without branches. */
#include "engine/expr/kernels/lanes.h"
#include "types/datetime_text.h"

#define LAST_YEAR INT16_MAX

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
    else
        FIELD_LOOP(day.day)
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

bool extract_kernel(const struct kernel_run *run, const struct function *function,
                    const struct vector *arguments, struct vector *out) {
    if (!arguments[0].is_constant)
        return false;
    enum time_unit unit = time_unit_by_name(arguments[0].values);
    if (unit < UNIT_DAY || unit > UNIT_YEAR || unit == UNIT_WEEK)
        return false;
    struct vector dates =
        arguments[1].type == TYPE_DATE ? arguments[1] : dates_of_timestamps(run, &arguments[1]);
    if (!vector_is_within(run, &dates, date_from_calendar((struct calendar_day){1, 1, 1}),
                          date_from_calendar((struct calendar_day){LAST_YEAR, 1, 1})))
        return false;
    struct vector fields = vector_allocate(TYPE_NUMERIC, LAYOUT_I16, run->count, run->arena);
    date_fields[run->isa](unit, vector_to_layout(&dates, run->count, LAYOUT_I32, run->arena).values,
                          fields.values, run->count);
    vector_tighten(&fields, run->count);
    return cast_kernel(run, &fields, type_of(function->result), out);
}
