/* server/system/cells.h: values for the rows of system views and the results of system functions.
 */
#pragma once

#include "types/value.h"

/* Copies the text, since what a value borrows must be padded. */
static inline struct value text_cell(const char *text, struct arena *arena) {
    return (struct value){.text = text_of(arena_string(arena, text), strlen(text))};
}

static inline struct value integer_cell(int128 integer) {
    return (struct value){.integer = integer};
}

/* From microseconds since 1970. */
static inline struct value timestamp_cell(int64_t wall_us) {
    const int64_t us_from_1970_to_2000 = INT64_C(946684800) * 1000000;
    return integer_cell(wall_us - us_from_1970_to_2000);
}

static inline const char *string_of(const struct value *value, struct arena *arena) {
    return arena_format(arena, "%.*s", (int)value->text.size, text_data(&value->text));
}
