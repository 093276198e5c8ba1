/* engine/expr/cast.c: which casts exist, and what they do to one value. */
#include <float.h>
#include <math.h>
#include <stdio.h>

#include "engine/expr/functions/table.h"
#include "types/datetime.h"
#include "types/format.h"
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

enum cast_context cast_context(enum type_id from, enum type_id to) {
    if (from == to || from == TYPE_UNKNOWN || (type_is_string(from) && type_is_string(to)))
        return CAST_IMPLICIT;
    if (number_rank(from) && number_rank(to))
        return number_rank(from) < number_rank(to) ? CAST_IMPLICIT : CAST_ASSIGNMENT;
    if (instant_rank(from) && instant_rank(to))
        return instant_rank(from) < instant_rank(to) ? CAST_IMPLICIT : CAST_ASSIGNMENT;
    if (type_is_string(to))
        return CAST_ASSIGNMENT;
    if (type_is_string(from) || (from == TYPE_BOOL && to == TYPE_INT4) ||
        (from == TYPE_INT4 && to == TYPE_BOOL))
        return CAST_EXPLICIT;
    return CAST_NEVER;
}

static int to_string(enum type_id from, enum type_id to, struct value *value, struct arena *arena,
                     struct error *err) {
    if (type_info(from)->layout == LAYOUT_TEXT) {
        if (from == TYPE_CHAR && to != TYPE_CHAR)
            value->text = text_trim_padding(&value->text);
        return 0;
    }
    struct buffer printed = {0};
    if (from == TYPE_BOOL)
        buffer_text(&printed, value->integer ? "true" : "false");
    else
        value_print(&printed, from, value);
    int rc = buffer_check(&printed, err);
    if (rc == 0) {
        struct value borrowing = {.text = text_of((const char *)printed.data, printed.size)};
        *value = value_copy(to, &borrowing, arena);
    }
    buffer_release(&printed);
    return rc;
}

static int to_integer(enum type_id from, enum type_id to, struct value *value, struct arena *arena,
                      struct error *err) {
    int128 integer = value->integer;
    if (type_is_float(from)) {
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

static int convert(enum type_id from, enum type_id to, struct value *value, struct arena *arena,
                   struct error *err) {
    if (type_is_string(to))
        return to_string(from, to, value, arena, err);
    if (type_is_integer(to))
        return to_integer(from, to, value, arena, err);
    if (type_is_float(to))
        return to_real(from, to, value, arena, err);
    if (to == TYPE_NUMERIC && type_is_float(from))
        return real_to_numeric(from, value, arena, err);
    if (to == TYPE_BOOL) {
        value->integer = value->integer != 0;
    } else if (to == TYPE_DATE) {
        value->integer = timestamp_to_date((int64_t)value->integer);
    } else if (from == TYPE_DATE) {
        int64_t timestamp;
        PROPAGATE(date_to_timestamp((int32_t)value->integer, &timestamp, err));
        value->integer = timestamp;
    }
    return 0;
}

int cast_value(enum type_id from, struct type to, bool is_explicit, struct value *value,
               struct arena *arena, struct error *err) {
    if (value->is_null)
        return 0;
    if (type_info(from)->layout == LAYOUT_TEXT && !type_is_string(to.id)) {
        struct text text = value->text;
        /* The fields of an interval's modifier guide the reading of literals only. */
        struct type read_as = from == TYPE_UNKNOWN ? to : type_of(to.id);
        PROPAGATE(value_parse(read_as, text_data(&text), text.size, arena, value, err));
    } else if (from != to.id) {
        PROPAGATE(convert(from, to.id, value, arena, err));
    }
    return value_apply_modifier(to, is_explicit, value, arena, err);
}
