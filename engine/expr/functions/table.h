/* engine/expr/functions/table.h: for the files that each hold a part of the function table. */
#pragma once

#include "engine/expr/function.h"

enum table_part {
    PART_ARITHMETIC,
    PART_PATTERN,
    PART_STRING,
    PART_TIME,
    PART_EXTRACT,
    PART_MATH,
    PART_CHOICE,
    PART_COUNT,
};

/* The last row of each part. */
#define END_OF(part) \
    { .variant = (part) }

extern const struct function arithmetic_functions[], math_functions[], string_functions[],
    pattern_functions[], time_functions[], extract_functions[], choice_functions[];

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

/* The most bytes of a text that a function makes, as in PostgreSQL. */
#define TEXT_MAX_SIZE ((1 << 30) - 5)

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

/* Room for a result of this size, or NULL with the call's error set. */
char *call_text_room(const struct call *call, uint128 size);

MUST_CHECK int check_integer(int128 integer, enum type_id type, struct error *err);
/* Refuses a result that became infinite, or zero, unless that is allowed. */
MUST_CHECK int check_real(double real, bool may_be_infinite, bool may_be_zero, struct error *err);
