/* types/datetime_text.h: dates, timestamps and intervals as text: printed in PostgreSQL's default
 * styles, and read in its usual spellings, with the month before the day where that is unclear.
 * The parsers return MALFORMED, or fail, or succeed. */
#pragma once

#include "types/datetime.h"
#include "types/scanner.h"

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
    UNIT_UNKNOWN,
};

enum time_unit time_unit_by_name(const struct text *name);
/* The length of a unit up to UNIT_MILLENNIUM: just one field is set. */
struct interval time_unit_length(enum time_unit unit);

/* The type is TYPE_DATE or one of the timestamps. */
MUST_CHECK int datetime_parse(enum type_id type, struct scanner text, int128 *out,
                              struct error *err);
void datetime_print(struct buffer *out, enum type_id type, int64_t value);

/* The modifier gives the unit of a bare number. */
MUST_CHECK int interval_parse(struct scanner text, int32_t modifier, struct interval *out,
                              struct error *err);
void interval_print(struct buffer *out, const struct interval *interval);

/* As HH:MM:SS, with a fraction if there is one. */
void clock_print(struct buffer *out, uint64_t micros);
