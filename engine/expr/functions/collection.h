/* engine/expr/functions/collection.h: how aggregates that need all of a group's rows get them.
 *
 * "record of"(fields...) makes bytes of a row, and AGGREGATE_CONCAT strings those together.
 * "collected field"(NULL of the field's type, records, order, field, a NULL of each field's
 * type...) then sorts them and gives one field as an array. The order is an int4[] of these keys.
 */
#pragma once

enum {
    COLLECTED_DESCENDING = 1,
    COLLECTED_NULLS_FIRST = 2,
    COLLECTED_DISTINCT = 4, /* On all keys or none: only the first of equal rows is kept. */
    COLLECTED_FIELD = 8,    /* Times the position of the field. */
};
