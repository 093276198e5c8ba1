/* types/datetime_text.h: dates, timestamps and intervals as text: printed in PostgreSQL's default
 * styles, and read in its usual spellings, with the month before the day where that is unclear.
 * The parsers return MALFORMED, or fail, or succeed. */
#pragma once

#include "types/scanner.h"
#include "types/zone.h"

enum time_unit {
    UNIT_MICROSECOND,
    UNIT_MILLISECOND,
    UNIT_SECOND,
    UNIT_MINUTE,
    UNIT_HOUR,
    UNIT_DAY,
    UNIT_WEEK,
    UNIT_MONTH,
    UNIT_QUARTER,
    UNIT_YEAR,
    UNIT_DECADE,
    UNIT_CENTURY,
    UNIT_MILLENNIUM,
    /* The rest can only be extracted. */
    UNIT_EPOCH,
    UNIT_DAY_OF_WEEK,
    UNIT_ISO_DAY_OF_WEEK,
    UNIT_DAY_OF_YEAR,
    UNIT_ISO_YEAR,
    UNIT_JULIAN,
    UNIT_ZONE,
    UNIT_ZONE_HOUR,
    UNIT_ZONE_MINUTE,
    UNIT_UNKNOWN,
};

enum time_unit time_unit_by_name(const struct text *name);
/* The length of a unit up to UNIT_MILLENNIUM: just one field is set. */
struct interval time_unit_length(enum time_unit unit);

/* In lower case. Months start at January, and weeks on Sunday. */
extern const char *const month_names[MONTHS_PER_YEAR], *const weekday_names[DAYS_PER_WEEK];

/* Years of two digits below this are in the 2000s. */
#define CENTURY_PIVOT 70

/* The type is TYPE_DATE, one of the timestamps or, for parsing, TYPE_TIME. */
MUST_CHECK int datetime_parse(const struct zone *zone, enum type_id type, struct scanner text,
                              struct arena *arena, int128 *out, struct error *err);
void datetime_print(const struct zone *zone, struct buffer *out, enum type_id type, int64_t value);
/* As JSON has them: a T before the time, and always the minutes of an offset. */
void datetime_print_iso(const struct zone *zone, struct buffer *out, enum type_id type,
                        int64_t value);

/* The modifier gives the unit of a bare number. */
MUST_CHECK int interval_parse(struct scanner text, int32_t modifier, struct interval *out,
                              struct error *err);
void interval_print(struct buffer *out, const struct interval *interval);

/* As HH:MM:SS, with a fraction if there is one. */
void clock_print(struct buffer *out, uint64_t micros);
