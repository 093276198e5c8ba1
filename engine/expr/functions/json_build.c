/* engine/expr/functions/json_build.c: JSON made from SQL's values. */
#include <math.h>

#include "engine/expr/functions/json_support.h"
#include "types/datetime_text.h"
#include "types/format.h"
#include "types/numeric.h"

/* PostgreSQL spaces the text of each function in its own way. */
enum spacing { SPACING_TIGHT, SPACING_BUILT, SPACING_AGGREGATE, SPACING_ROWS };

static const struct punctuation {
    const char *comma, *colon, *inside_braces;
} punctuations[] = {
    [SPACING_TIGHT] = {",", ":", ""},
    [SPACING_BUILT] = {", ", " : ", ""},
    [SPACING_AGGREGATE] = {", ", " : ", " "},
    [SPACING_ROWS] = {", \n ", "", ""},
};

static bool is_bare(enum type_id type, const struct value *value) {
    if (type == TYPE_NUMERIC)
        return numeric_classify(value) == NUMERIC_FINITE;
    return type_is_float(type) ? isfinite(value->real)
                               : type_is_integer(type) || type == TYPE_BOOL || type_is_json(type);
}

static void put_scalar(const struct call *call, struct buffer *out, enum type_id type,
                       const struct value *value, bool needs_quotes) {
    struct buffer text = {0}, *to = needs_quotes ? &text : out;
    if (type == TYPE_BOOL)
        buffer_text(to, value->integer ? "true" : "false");
    else if (type_is_timestamp(type))
        datetime_print_iso(call->expr->zone, to, type, (int64_t)value->integer);
    else
        value_print(to, type, value);
    if (needs_quotes)
        json_put_string(out, buffer_terminate(&text), text.size);
    out->failed |= text.failed;
    buffer_release(&text);
}

static void put_value(const struct call *call, struct buffer *out, enum type_id type,
                      const struct value *value, const char *comma) {
    if (value->is_null) {
        buffer_text(out, "null");
    } else if (!type_is_array(type)) {
        put_scalar(call, out, type, value, !is_bare(type, value));
    } else {
        struct array array = array_open(type_scalar(type), &value->text);
        buffer_u8(out, '[');
        for (uint32_t i = 0; i < array.count; i++) {
            struct value element = array_get(&array, i);
            buffer_text(out, i > 0 ? comma : "");
            put_value(call, out, array.type, &element, ",");
        }
        buffer_u8(out, ']');
    }
}

static int return_document(const struct call *call, int rc, struct buffer *text) {
    if (rc != 0 || call->function->result == TYPE_JSON)
        return return_buffer(call, rc, text);
    TRY(buffer_check(text, call->err));
    TRY(jsonb_parse((const char *)text->data, text->size, call->arena, &call->result->text,
                    call->err));
out:
    buffer_release(text);
    return rc;
}

static int to_json(const struct call *call) {
    struct buffer text = {0};
    put_value(call, &text, argument_type(call, 0), &call->arguments[0],
              punctuations[call->function->variant].comma);
    return return_document(call, 0, &text);
}

static int build_array(const struct call *call) {
    struct buffer text = {0};
    buffer_u8(&text, '[');
    for (uint32_t i = 0; i < argument_count(call); i++) {
        buffer_text(&text, i > 0 ? ", " : "");
        put_value(call, &text, argument_type(call, i), &call->arguments[i], ",");
    }
    buffer_u8(&text, ']');
    return return_document(call, 0, &text);
}

struct typed {
    enum type_id type;
    struct value value;
};

/* Keys and values take turns in the arguments or in one array, or else have an array each. */
static struct typed object_part(const struct call *call, uint32_t index) {
    if (call->function->is_variadic)
        return (struct typed){argument_type(call, index), call->arguments[index]};
    struct array array = array_argument(call, index % argument_count(call));
    return (struct typed){array.type, array_get(&array, index / argument_count(call))};
}

static int put_object(const struct call *call, uint32_t part_count, struct buffer *out) {
    const struct punctuation *punctuation = &punctuations[call->function->variant];
    buffer_format(out, "{%s", punctuation->inside_braces);
    for (uint32_t i = 0; i < part_count; i += 2) {
        struct typed key = object_part(call, i), item = object_part(call, i + 1);
        if (key.value.is_null)
            return FAIL(call->err, SQLSTATE_NULL_NOT_ALLOWED,
                        "null value not allowed for object key");
        if (type_is_array(key.type) || type_is_json(key.type))
            return FAIL(call->err, SQLSTATE_INVALID_PARAMETER,
                        "key value must be scalar, not array, composite, or json");
        buffer_text(out, i > 0 ? punctuation->comma : "");
        put_scalar(call, out, key.type, &key.value, true);
        buffer_text(out, punctuation->colon);
        put_value(call, out, item.type, &item.value, ",");
    }
    buffer_format(out, "%s}", punctuation->inside_braces);
    return 0;
}

static int build_object(const struct call *call) {
    if (argument_count(call) % 2 != 0)
        return FAIL(call->err, SQLSTATE_INVALID_PARAMETER,
                    "argument list must have even number of elements");
    struct buffer text = {0};
    return return_document(call, put_object(call, argument_count(call), &text), &text);
}

static int object_of_arrays(const struct call *call) {
    uint32_t count = array_argument(call, 0).count;
    if (argument_count(call) == 1 ? count % 2 != 0 : array_argument(call, 1).count != count)
        return FAIL(call->err, SQLSTATE_ARRAY_SUBSCRIPT, "there must be as many keys as values");
    struct buffer text = {0};
    return return_document(call, put_object(call, count * argument_count(call), &text), &text);
}

#define VARIADIC .takes_nulls = true, .is_variadic = true
/* clang-format off */
#define BUILDERS(prefix, type) \
    FUNCTION_1("to_" prefix, ANY, type, to_json), \
    FUNCTION_1(prefix "_build_array", ANY, type, build_array, VARIADIC), \
    FUNCTION_1(prefix "_build_object", ANY, type, build_object, NULL, SPACING_BUILT, VARIADIC), \
    FUNCTION_1(prefix "_object", TEXT_ARRAY, type, object_of_arrays, NULL, SPACING_BUILT), \
    FUNCTION_2(prefix "_object", TEXT_ARRAY, TEXT_ARRAY, type, object_of_arrays, NULL, \
               SPACING_BUILT), \
    FUNCTION_1(prefix "_agg of", ANY, type, to_json, NULL, SPACING_AGGREGATE), \
    FUNCTION_1(prefix "_agg of rows", ANY, type, to_json, NULL, SPACING_ROWS), \
    FUNCTION_2(prefix "_object_agg of", ANY, ANY, type, object_of_arrays, NULL, SPACING_AGGREGATE)
/* clang-format on */

const struct function json_build_functions[] = {
    BUILDERS("json", JSON),
    BUILDERS("jsonb", JSONB),
    FUNCTION_1("array_to_json", ANY_ARRAY, JSON, to_json),
    FUNCTION_1("row_to_json", JSON, JSON, to_json),
    FUNCTION_1("json of row", ANY, JSON, build_object, VARIADIC),
    END_OF_PART,
};
