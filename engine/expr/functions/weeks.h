/* engine/expr/functions/weeks.h: a date's place in its week and its year. */
#pragma once

#include "types/datetime.h"

/* The Monday that starts its week. */
static inline int64_t date_monday(int64_t date) {
    return date - (date_weekday(date) + DAYS_PER_WEEK - 1) % DAYS_PER_WEEK;
}

/* From 1. */
static inline int64_t date_day_of_year(int64_t date) {
    return date - date_from_calendar((struct calendar_day){date_to_calendar(date).year, 1, 1}) + 1;
}
