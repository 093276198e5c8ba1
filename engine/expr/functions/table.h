/* engine/expr/functions/table.h: for the files that each hold a part of the function table. */
#pragma once

#include "engine/expr/function.h"
#include "types/array.h"

/* The last row of each part. */
#define END_OF_PART \
    { .name = NULL }

extern const struct function arithmetic_functions[], array_functions[], binary_functions[],
    catalog_functions[], choice_functions[], collection_functions[], extract_functions[],
    formatting_functions[], json_build_functions[], json_change_functions[], json_query_functions[],
    math_functions[], pattern_functions[], quantified_functions[], regex_functions[],
    statistic_functions[], string_functions[], time_functions[], calendar_functions[],
    number_text_functions[], sequence_functions[], text_to_time_functions[],
    time_to_text_functions[], ordered_set_functions[];

/* A row, from its name, its types without their prefix, its scalar function and any other fields.
 */
#define FUNCTION_0(name, result, ...) \
    { name, 0, {0}, TYPE_##result, .scalar = __VA_ARGS__ }
#define FUNCTION_1(name, a, result, ...) \
    { name, 1, {TYPE_##a}, TYPE_##result, .scalar = __VA_ARGS__ }
#define FUNCTION_2(name, a, b, result, ...) \
    { name, 2, {TYPE_##a, TYPE_##b}, TYPE_##result, .scalar = __VA_ARGS__ }
#define FUNCTION_3(name, a, b, c, result, ...) \
    { name, 3, {TYPE_##a, TYPE_##b, TYPE_##c}, TYPE_##result, .scalar = __VA_ARGS__ }

/* The same for any number of arguments, whose types stand in brackets with their prefix. */
#define FUNCTION_N(name, types, result, ...)                                                      \
    {                                                                                             \
        name, ARRAY_COUNT(((enum type_id[]){UNBRACKET types})), {UNBRACKET types}, TYPE_##result, \
            .scalar = __VA_ARGS__                                                                 \
    }
#define UNBRACKET(...) __VA_ARGS__

static inline uint32_t argument_count(const struct call *call) {
    return call->expr->arguments.count;
}

static inline enum type_id argument_type(const struct call *call, uint32_t index) {
    return call->expr->arguments.items[index]->type.id;
}

static inline const struct text *text_argument(const struct call *call, uint32_t index) {
    return &call->arguments[index].text;
}

static inline struct array array_argument(const struct call *call, uint32_t index) {
    return array_open(type_scalar(argument_type(call, index)), text_argument(call, index));
}

/* The call's argument as a machine integer. */
static inline int64_t integer_argument(const struct call *call, int index) {
    return (int64_t)call->arguments[index].integer;
}

static inline int return_integer(const struct call *call, int128 integer) {
    call->result->integer = integer;
    return 0;
}

/* Borrows data if it is long. */
static inline int return_text(const struct call *call, const char *data, size_t size) {
    call->result->text = text_of(data, size);
    return 0;
}

static inline int return_null(const struct call *call) {
    *call->result = NULL_VALUE;
    return 0;
}

static inline int return_value(const struct call *call, struct value value) {
    *call->result = value;
    return 0;
}

static inline int return_real(const struct call *call, double real) {
    call->result->real = real;
    return 0;
}

/* Each of these two releases what it is given, and only does that if rc is a failure. */
static inline int return_buffer(const struct call *call, int rc, struct buffer *buffer) {
    if (rc == 0)
        return text_from_buffer(buffer, call->arena, &call->result->text, call->err);
    buffer_release(buffer);
    return rc;
}

static inline int return_array(const struct call *call, int rc, struct array_builder *builder) {
    if (rc == 0)
        return array_finish(builder, call->arena, call->result, call->err);
    array_abandon(builder);
    return rc;
}

/* The zone that a text argument names, as AT TIME ZONE reads it. */
MUST_CHECK int zone_argument(const struct call *call, uint32_t index, const struct zone **out);

/* Room for a result of this size, or NULL with the call's error set. */
char *call_text_room(const struct call *call, uint128 size);

MUST_CHECK int check_integer(int128 integer, enum type_id type, struct error *err);
/* Refuses a result that became infinite, or zero, unless that is allowed. */
MUST_CHECK int check_real(double real, bool may_be_infinite, bool may_be_zero, struct error *err);
