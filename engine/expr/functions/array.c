/* engine/expr/functions/array.c: making arrays, and taking them apart. */
#include "engine/expr/effort.h"
#include "engine/expr/functions/table.h"
#include "types/format.h"

enum bound { BOUND_LOWER, BOUND_UPPER, BOUND_LENGTH };
enum containment { CONTAINS, IS_CONTAINED, OVERLAPS };

static struct array_builder start_result(const struct call *call) {
    return array_start(type_scalar(call->expr->type.id));
}

static int construct(const struct call *call) {
    return array_make(type_scalar(call->expr->type.id), call->arguments, argument_count(call), 1,
                      call->arena, call->result, call->err);
}

/* The variant says whether the position counts from 1, whatever the lower bound. */
static int element(const struct call *call) {
    struct array array = array_argument(call, 0);
    int64_t index = integer_argument(call, 1) - (call->function->variant ? 1 : array.lower);
    bool exists = index >= 0 && index < array.count;
    return return_value(call, exists ? array_get(&array, (uint32_t)index) : NULL_VALUE);
}

static int return_range(const struct call *call, const struct array *array, int64_t start,
                        int64_t end) {
    struct array_builder result = start_result(call);
    start = MAX(start, 0);
    end = MIN(end, array->count);
    if (start < end)
        array_add_range(&result, array, (uint32_t)start, (uint32_t)end);
    return return_array(call, 0, &result);
}

static int slice(const struct call *call) {
    struct array array = array_argument(call, 0);
    return return_range(call, &array, integer_argument(call, 1) - array.lower,
                        integer_argument(call, 2) - array.lower + 1);
}

static int trim(const struct call *call) {
    struct array array = array_argument(call, 0);
    int64_t dropped = integer_argument(call, 1);
    if (dropped < 0 || dropped > array.count)
        return FAIL(call->err, SQLSTATE_ARRAY_SUBSCRIPT,
                    "number of elements to trim must be between 0 and %u", array.count);
    return return_range(call, &array, 0, array.count - dropped);
}

static int cardinality(const struct call *call) {
    return return_integer(call, array_argument(call, 0).count);
}

static int dimension_count(const struct call *call) {
    return array_argument(call, 0).count == 0 ? return_null(call) : return_integer(call, 1);
}

static int bound(const struct call *call) {
    struct array array = array_argument(call, 0);
    if (array.count == 0 || integer_argument(call, 1) != 1)
        return return_null(call);
    int64_t bounds[] = {array.lower, (int64_t)array.lower + array.count - 1, array.count};
    return return_integer(call, bounds[call->function->variant]);
}

/* The third argument asks for them backwards. */
static int subscripts(const struct call *call) {
    struct array array = array_argument(call, 0);
    struct array_builder result = start_result(call);
    bool is_reversed = argument_count(call) == 3 && integer_argument(call, 2);
    for (int64_t i = 0; i < array.count && integer_argument(call, 1) == 1; i++)
        array_add(&result, &(struct value){.integer = array.lower +
                                                      (is_reversed ? array.count - 1 - i : i)});
    return return_array(call, 0, &result);
}

static int dimensions(const struct call *call) {
    struct array array = array_argument(call, 0);
    if (array.count == 0)
        return return_null(call);
    char *text =
        arena_format(call->arena, "[%d:%d]", array.lower, array.lower + (int32_t)array.count - 1);
    return return_text(call, text, strlen(text));
}

/* Each argument is an array, which counts as empty if it is NULL, or an element. */
static int concatenate(const struct call *call) {
    struct array_builder result = start_result(call);
    bool has_bound = false, is_null = true;
    for (uint32_t i = 0; i < 2; i++) {
        if (call->function->arguments[i] == TYPE_ANY_ELEMENT) {
            array_add(&result, &call->arguments[i]);
        } else if (call->arguments[i].is_null) {
            continue;
        } else {
            struct array part = array_argument(call, i);
            result.lower = has_bound ? result.lower : part.lower;
            has_bound |= part.count > 0;
            array_add_range(&result, &part, 0, part.count);
        }
        is_null = false;
    }
    return is_null ? return_null(call) : return_array(call, 0, &result);
}

/* The first index from start on that holds the value, or the array's count. */
static uint32_t find(const struct array *array, const struct value *wanted, uint32_t start) {
    for (; start < array->count; start++) {
        struct value value = array_get(array, start);
        if (element_compare(array->type, &value, wanted) == 0)
            break;
    }
    return start;
}

static int position(const struct call *call) {
    if (call->arguments[0].is_null)
        return return_null(call);
    struct array array = array_argument(call, 0);
    int64_t start = 0;
    if (argument_count(call) == 3) {
        if (call->arguments[2].is_null)
            return FAIL(call->err, SQLSTATE_NULL_NOT_ALLOWED, "initial position must not be null");
        start = MAX(integer_argument(call, 2) - array.lower, 0);
    }
    uint32_t index = find(&array, &call->arguments[1], (uint32_t)start);
    return index < array.count ? return_integer(call, (int64_t)array.lower + index)
                               : return_null(call);
}

static int positions(const struct call *call) {
    if (call->arguments[0].is_null)
        return return_null(call);
    struct array array = array_argument(call, 0);
    struct array_builder result = start_result(call);
    for (uint32_t i = 0; (i = find(&array, &call->arguments[1], i)) < array.count; i++)
        array_add(&result, &(struct value){.integer = (int64_t)array.lower + i});
    return return_array(call, 0, &result);
}

/* Removes, if there is no third argument. */
static int replace(const struct call *call) {
    if (call->arguments[0].is_null)
        return return_null(call);
    struct array array = array_argument(call, 0);
    struct array_builder result = {.type = array.type, .lower = array.lower};
    for (uint32_t start = 0, end; start < array.count; start = end + 1) {
        end = find(&array, &call->arguments[1], start);
        array_add_range(&result, &array, start, end);
        if (end < array.count && argument_count(call) == 3)
            array_add(&result, &call->arguments[2]);
    }
    return return_array(call, 0, &result);
}

static int contains(const struct call *call) {
    enum containment test = call->function->variant;
    struct array whole = array_argument(call, test == IS_CONTAINED);
    struct array part = array_argument(call, test != IS_CONTAINED);
    for (uint32_t i = 0; i < part.count; i++) {
        PROPAGATE(effort_spend(whole.count, call->err));
        struct value value = array_get(&part, i);
        bool is_found = !value.is_null && find(&whole, &value, 0) < whole.count;
        if (is_found == (test == OVERLAPS))
            return return_integer(call, is_found);
    }
    return return_integer(call, test != OVERLAPS);
}

static int fill(const struct call *call) {
    if (call->arguments[1].is_null)
        return FAIL(call->err, SQLSTATE_NULL_NOT_ALLOWED, "dimension array cannot be null");
    struct array sizes = array_argument(call, 1);
    if (sizes.count > 1)
        return array_fail_dimensions(call->err);
    struct value size = sizes.count == 1 ? array_get(&sizes, 0) : (struct value){0};
    if (size.is_null)
        return FAIL(call->err, SQLSTATE_NULL_NOT_ALLOWED, "dimension values cannot be null");
    if (size.integer < 0 || size.integer > TEXT_MAX_SIZE / sizeof(uint64_t))
        return FAIL(call->err, SQLSTATE_LIMIT_EXCEEDED, "array size exceeds the maximum allowed");
    struct array_builder result = start_result(call);
    int rc = 0;
    for (int128 i = 0; i < size.integer && rc == 0; i++) {
        array_add(&result, &call->arguments[0]);
        rc = text_check_buffer(&result.elements, call->err);
    }
    return return_array(call, rc, &result);
}

/* The third argument, if there is one, is the text that stands for NULL. */
static const struct value *null_text(const struct call *call) {
    return argument_count(call) == 3 && !call->arguments[2].is_null ? &call->arguments[2] : NULL;
}

static int join(const struct call *call) {
    if (call->arguments[0].is_null || call->arguments[1].is_null)
        return return_null(call);
    struct array array = array_argument(call, 0);
    struct buffer text = {0};
    bool is_first = true;
    int rc = 0;
    for (uint32_t i = 0; i < array.count && rc == 0; i++) {
        struct value value = array_get(&array, i);
        if (value.is_null && !null_text(call))
            continue;
        if (!is_first)
            buffer_put_text(&text, text_argument(call, 1));
        is_first = false;
        if (value.is_null)
            buffer_put_text(&text, &null_text(call)->text);
        else
            value_print_in(call->expr->zone, &text, array.type, &value);
        rc = text_check_buffer(&text, call->err);
    }
    return return_buffer(call, rc, &text);
}

/* With a NULL separator, each character is an element. */
static int split(const struct call *call) {
    if (call->arguments[0].is_null)
        return return_null(call);
    const struct text *separator = call->arguments[1].is_null ? NULL : text_argument(call, 1);
    const char *at = text_data(text_argument(call, 0)), *end = at + text_argument(call, 0)->size;
    struct array_builder result = start_result(call);
    for (bool has_more = at < end; has_more;) {
        const char *stop = !separator            ? at + utf8_width(*at)
                           : separator->size > 0 ? memmem(at, (size_t)(end - at),
                                                          text_data(separator), separator->size)
                                                 : NULL;
        has_more = stop && stop < end;
        struct value field = {.text = text_of(at, (size_t)((has_more ? stop : end) - at))};
        field.is_null = null_text(call) && text_equal(&field.text, &null_text(call)->text);
        array_add(&result, &field);
        if (has_more)
            at = stop + (separator ? separator->size : 0);
    }
    return return_array(call, 0, &result);
}

#define WITH_NULLS .takes_nulls = true
#define CONCATENATION(name, a, b)                               \
    FUNCTION_2(name, a, b, ANY_ARRAY, concatenate, WITH_NULLS), \
        FUNCTION_2("||", a, b, ANY_ARRAY, concatenate, WITH_NULLS)

const struct function array_functions[] = {
    FUNCTION_1("ARRAY", ANY_ELEMENT, ANY_ARRAY, construct, WITH_NULLS, .is_variadic = true),
    FUNCTION_2("array_fill", ANY_ELEMENT, INT4_ARRAY, ANY_ARRAY, fill, WITH_NULLS),
    FUNCTION_2("array_element", ANY_ARRAY, INT4, ANY_ELEMENT, element),
    FUNCTION_2("array_item", ANY_ARRAY, INT4, ANY_ELEMENT, element, .variant = true),
    FUNCTION_3("array_slice", ANY_ARRAY, INT4, INT4, ANY_ARRAY, slice),
    FUNCTION_2("trim_array", ANY_ARRAY, INT4, ANY_ARRAY, trim),
    FUNCTION_1("cardinality", ANY_ARRAY, INT4, cardinality),
    FUNCTION_1("array_ndims", ANY_ARRAY, INT4, dimension_count),
    FUNCTION_1("array_dims", ANY_ARRAY, TEXT, dimensions),
    FUNCTION_2("array_lower", ANY_ARRAY, INT4, INT4, bound, .variant = BOUND_LOWER),
    FUNCTION_2("array_upper", ANY_ARRAY, INT4, INT4, bound, .variant = BOUND_UPPER),
    FUNCTION_2("array_length", ANY_ARRAY, INT4, INT4, bound, .variant = BOUND_LENGTH),
    FUNCTION_2("generate_subscripts list", ANY_ARRAY, INT4, INT4_ARRAY, subscripts),
    FUNCTION_3("generate_subscripts list", ANY_ARRAY, INT4, BOOL, INT4_ARRAY, subscripts),
    CONCATENATION("array_cat", ANY_ARRAY, ANY_ARRAY),
    CONCATENATION("array_append", ANY_ARRAY, ANY_ELEMENT),
    CONCATENATION("array_prepend", ANY_ELEMENT, ANY_ARRAY),
    FUNCTION_2("array_position", ANY_ARRAY, ANY_ELEMENT, INT4, position, WITH_NULLS),
    FUNCTION_3("array_position", ANY_ARRAY, ANY_ELEMENT, INT4, INT4, position, WITH_NULLS),
    FUNCTION_2("array_positions", ANY_ARRAY, ANY_ELEMENT, INT4_ARRAY, positions, WITH_NULLS),
    FUNCTION_2("array_remove", ANY_ARRAY, ANY_ELEMENT, ANY_ARRAY, replace, WITH_NULLS),
    FUNCTION_3("array_replace", ANY_ARRAY, ANY_ELEMENT, ANY_ELEMENT, ANY_ARRAY, replace,
               WITH_NULLS),
    FUNCTION_2("@>", ANY_ARRAY, ANY_ARRAY, BOOL, contains, .variant = CONTAINS),
    FUNCTION_2("<@", ANY_ARRAY, ANY_ARRAY, BOOL, contains, .variant = IS_CONTAINED),
    FUNCTION_2("&&", ANY_ARRAY, ANY_ARRAY, BOOL, contains, .variant = OVERLAPS),
    FUNCTION_2("array_to_string", ANY_ARRAY, TEXT, TEXT, join),
    FUNCTION_3("array_to_string", ANY_ARRAY, TEXT, TEXT, TEXT, join, WITH_NULLS),
    FUNCTION_2("string_to_array", TEXT, TEXT, TEXT_ARRAY, split, WITH_NULLS),
    FUNCTION_3("string_to_array", TEXT, TEXT, TEXT, TEXT_ARRAY, split, WITH_NULLS),
    END_OF_PART,
};
