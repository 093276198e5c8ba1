/* engine/expr/cast.c: which casts exist, and what they do to one value. */
#include <float.h>
#include <math.h>
#include <stdio.h>

#include "engine/expr/functions/table.h"
#include "types/format.h"
#include "types/json.h"
#include "types/numeric.h"

/* A number casts implicitly to one of a higher rank. Zero for other types. */
static int number_rank(enum type_id type) {
    static const int ranks[TYPE_COUNT] = {[TYPE_INT2] = 1,    [TYPE_INT4] = 2,   [TYPE_INT8] = 3,
                                          [TYPE_NUMERIC] = 4, [TYPE_FLOAT4] = 5, [TYPE_FLOAT8] = 6};
    return ranks[type];
}

static int instant_rank(enum type_id type) {
    return type == TYPE_DATE ? 1 : type == TYPE_TIMESTAMP ? 2 : type == TYPE_TIMESTAMPTZ ? 3 : 0;
}

static enum cast_context oid_cast_context(enum type_id from, enum type_id to) {
    if (type_is_oid(to))
        return type_is_integer(from) || from == TYPE_OID || (type_is_oid(from) && to == TYPE_OID)
                   ? CAST_IMPLICIT
                   : CAST_NEVER;
    return to == TYPE_INT4 || to == TYPE_INT8 ? CAST_ASSIGNMENT : CAST_NEVER;
}

enum cast_context cast_context(enum type_id from, enum type_id to) {
    if (from == to || from == TYPE_UNKNOWN)
        return CAST_IMPLICIT;
    if (type_is_textual(to))
        return type_is_textual(from) && to != TYPE_LETTER ? CAST_IMPLICIT : CAST_ASSIGNMENT;
    if (type_is_textual(from))
        return CAST_EXPLICIT;
    if (number_rank(from) && number_rank(to))
        return number_rank(from) < number_rank(to) ? CAST_IMPLICIT : CAST_ASSIGNMENT;
    if (instant_rank(from) && instant_rank(to))
        return instant_rank(from) < instant_rank(to) ? CAST_IMPLICIT : CAST_ASSIGNMENT;
    if (type_is_oid(from) || type_is_oid(to))
        return oid_cast_context(from, to);
    if (type_is_array(from) && type_info(type_scalar(to))->array == to)
        return cast_context(type_scalar(from), type_scalar(to));
    if (from == TYPE_TIME && to == TYPE_INTERVAL)
        return CAST_IMPLICIT;
    if ((type_is_json(from) && type_is_json(to)) ||
        (to == TYPE_TIME && (type_is_timestamp(from) || from == TYPE_INTERVAL)))
        return CAST_ASSIGNMENT;
    if ((from == TYPE_BOOL && to == TYPE_INT4) || (from == TYPE_INT4 && to == TYPE_BOOL) ||
        (from == TYPE_JSONB && (number_rank(to) || to == TYPE_BOOL)))
        return CAST_EXPLICIT;
    return CAST_NEVER;
}

static int to_string(const struct zone *zone, enum type_id from, enum type_id to,
                     struct value *value, struct arena *arena, struct error *err) {
    if (from == TYPE_CHAR && to != TYPE_CHAR)
        value->text = text_trim_padding(&value->text);
    if (type_is_textual(from) || type_is_json(from))
        return 0;
    struct buffer printed = {0};
    if (from == TYPE_BOOL)
        buffer_text(&printed, value->integer ? "true" : "false");
    else
        value_print_in(zone, &printed, from, value);
    *value = (struct value){0};
    return text_from_buffer(&printed, arena, &value->text, err);
}

static int to_integer(enum type_id from, enum type_id to, struct value *value, struct arena *arena,
                      struct error *err) {
    int128 integer = value->integer;
    if (type_is_oid(from) && to == TYPE_INT4) {
        integer = (int32_t)(uint32_t)integer;
    } else if (type_is_float(from)) {
        integer = fabs(value->real) < 0x1p64 ? (int128)rint(value->real) : INT128_MAX;
    } else if (from == TYPE_NUMERIC) {
        enum numeric_class class = numeric_classify(value);
        if (class != NUMERIC_FINITE)
            return FAIL(err, SQLSTATE_UNSUPPORTED, "cannot convert %s to %s",
                        class == NUMERIC_NAN ? "NaN" : "infinity", type_info(to)->name);
        PROPAGATE(numeric_round(value, 0, ROUND_NEAREST, arena, value, err));
        integer = value->is_wide ? INT128_MAX : value->integer;
    }
    *value = (struct value){.integer = integer};
    return check_integer(integer, to, err);
}

static int to_real(enum type_id from, enum type_id to, struct value *value, struct arena *arena,
                   struct error *err) {
    double real;
    if (from == TYPE_NUMERIC && (value->is_wide || to == TYPE_FLOAT4)) {
        struct text text = numeric_to_text(value, arena);
        return value_parse(type_of(to), text_data(&text), text.size, arena, value, err);
    }
    if (from == TYPE_NUMERIC) {
        real = numeric_to_double(value);
    } else if (type_is_integer(from)) {
        real = to == TYPE_FLOAT4 ? (float)(int64_t)value->integer : (double)(int64_t)value->integer;
    } else {
        real = to == TYPE_FLOAT4 ? (float)value->real : value->real;
        PROPAGATE(check_real(real, isinf(value->real), value->real == 0, err));
    }
    *value = (struct value){.real = real};
    return 0;
}

/* Keeps only the digits that the type is sure to hold. */
static int real_to_numeric(enum type_id from, struct value *value, struct arena *arena,
                           struct error *err) {
    char text[sizeof "-1.23456789012345e-308"];
    int size = snprintf(text, sizeof text, "%.*g", from == TYPE_FLOAT4 ? FLT_DIG : DBL_DIG,
                        isnan(value->real) ? NAN : value->real);
    return numeric_parse(text, (size_t)size, arena, value, err);
}

static int to_oid(enum type_id from, struct value *value, struct error *err) {
    if (from == TYPE_INT8 && value->integer != (uint32_t)value->integer)
        return FAIL(err, SQLSTATE_NUMERIC_OUT_OF_RANGE, "OID out of range");
    value->integer = (uint32_t)value->integer;
    return 0;
}

static struct value time_of_day(int64_t micros) {
    return (struct value){.integer = (micros % MICROS_PER_DAY + MICROS_PER_DAY) % MICROS_PER_DAY};
}

/* Goes by way of what clocks show in the zone. */
static int from_instant(const struct zone *zone, enum type_id from, enum type_id to,
                        struct value *value, struct error *err) {
    int64_t local = (int64_t)value->integer;
    if (from == TYPE_DATE)
        PROPAGATE(date_to_timestamp((int32_t)local, &local, err));
    else if (from == TYPE_TIMESTAMPTZ)
        PROPAGATE(zone_to_local(zone, local, &local, err));
    if (to == TYPE_TIMESTAMPTZ)
        PROPAGATE(zone_from_local(zone, local, &local, err));
    if (to == TYPE_TIME)
        *value = timestamp_is_finite(local) ? time_of_day(local) : NULL_VALUE;
    else
        value->integer = to == TYPE_DATE ? timestamp_to_date(local) : local;
    return 0;
}

static int from_jsonb(enum type_id to, struct value *value, struct arena *arena,
                      struct error *err) {
    struct text text = value->text;
    struct json json;
    PROPAGATE(json_parse(text_data(&text), text.size, arena, &json, err));
    if (json.kind != (to == TYPE_BOOL ? JSON_BOOLEAN : JSON_NUMBER))
        return FAIL(err, SQLSTATE_INVALID_PARAMETER, "cannot cast jsonb %s to type %s",
                    json.kind == JSON_NUMBER ? "numeric" : json_kind_name(json.kind),
                    type_info(to)->name);
    if (to == TYPE_BOOL) {
        *value = (struct value){.integer = json_is_true(&json)};
        return 0;
    }
    PROPAGATE(json_number(&json, arena, value, err));
    return cast_value(NULL, TYPE_NUMERIC, type_of(to), false, value, arena, err);
}

static int convert_elements(const struct zone *zone, enum type_id from, enum type_id to,
                            struct value *value, struct arena *arena, struct error *err) {
    struct array array = array_open(from, &value->text);
    struct array_builder builder = {.type = to, .lower = array.lower};
    for (uint32_t i = 0; i < array.count; i++) {
        struct value element = array_get(&array, i);
        if (cast_value(zone, from, type_of(to), false, &element, arena, err) != 0) {
            array_abandon(&builder);
            return -1;
        }
        array_add(&builder, &element);
    }
    return array_finish(&builder, arena, value, err);
}

static int convert(const struct zone *zone, enum type_id from, enum type_id to, struct value *value,
                   struct arena *arena, struct error *err) {
    if (type_is_textual(to))
        return to_string(zone, from, to, value, arena, err);
    if (type_is_array(to))
        return convert_elements(zone, type_scalar(from), type_scalar(to), value, arena, err);
    if (from == TYPE_JSONB)
        return to == TYPE_JSON ? 0 : from_jsonb(to, value, arena, err);
    if (instant_rank(from))
        return from_instant(zone, from, to, value, err);
    if (type_is_integer(to))
        return to_integer(from, to, value, arena, err);
    if (type_is_float(to))
        return to_real(from, to, value, arena, err);
    if (type_is_oid(to))
        return to_oid(from, value, err);
    if (to == TYPE_NUMERIC && type_is_float(from))
        return real_to_numeric(from, value, arena, err);
    if (to == TYPE_BOOL)
        value->integer = value->integer != 0;
    else if (to == TYPE_TIME)
        *value = time_of_day(value->interval.micros);
    else if (to == TYPE_INTERVAL)
        value->interval = (struct interval){.micros = (int64_t)value->integer};
    return 0;
}

static bool is_parsed(enum type_id from, enum type_id to) {
    return from == TYPE_UNKNOWN || (type_is_textual(from) && !type_is_textual(to)) ||
           (from == TYPE_JSON && to == TYPE_JSONB);
}

static int change_type(const struct zone *zone, enum type_id from, struct type to,
                       struct value *value, struct arena *arena, struct error *err) {
    if (!is_parsed(from, to.id))
        return from == to.id ? 0 : convert(zone, from, to.id, value, arena, err);
    struct text text = value->text;
    /* The fields of an interval's modifier guide the reading of literals only. */
    struct type read_as = from == TYPE_UNKNOWN && to.id == TYPE_INTERVAL ? to : type_of(to.id);
    return value_parse_in(zone, read_as, text_data(&text), text.size, arena, value, err);
}

int cast_value(const struct zone *zone, enum type_id from, struct type to, bool is_explicit,
               struct value *value, struct arena *arena, struct error *err) {
    if (value->is_null)
        return 0;
    struct buffer_bound bound;
    buffer_bound_enter(&bound, arena->budget);
    int rc = change_type(zone, from, to, value, arena, err);
    PROPAGATE(buffer_bound_leave(&bound, err));
    PROPAGATE(rc);
    return value->is_null ? 0 : value_apply_modifier(to, is_explicit, value, arena, err);
}
