#include "engine/expr/function.h"

#include <math.h>

#include "engine/expr/functions/table.h"

static const struct function *const parts[PART_COUNT] = {
    [PART_ARITHMETIC] = arithmetic_functions, [PART_PATTERN] = pattern_functions,
    [PART_STRING] = string_functions,         [PART_TIME] = time_functions,
    [PART_EXTRACT] = extract_functions,       [PART_MATH] = math_functions,
    [PART_CHOICE] = choice_functions,
};

static bool has_name(const struct function *function, const char *name) {
    return !name || (function->name[0] == name[0] && strcmp(function->name, name) == 0);
}

const struct function *function_next(const char *name, const struct function *previous) {
    const struct function *row = previous ? previous + 1 : parts[0];
    for (;; row++) {
        if (!row->name) {
            size_t next_part = (size_t)row->variant + 1;
            if (next_part == PART_COUNT)
                return NULL;
            row = parts[next_part];
        }
        if (has_name(row, name))
            return row;
    }
}

const struct function *function_find(const char *name, const enum type_id *arguments,
                                     uint32_t count) {
    const struct function *row = function_next(name, NULL);
    while (row && (row->argument_count != count ||
                   memcmp(row->arguments, arguments, count * sizeof *arguments) != 0))
        row = function_next(name, row);
    return row;
}

int function_call(const struct function *function, const struct value *arguments,
                  struct arena *arena, struct value *out, struct error *err) {
    *out = (struct value){0};
    for (uint32_t i = 0; i < function->argument_count && !function->takes_nulls; i++)
        out->is_null |= arguments[i].is_null;
    return out->is_null ? 0
                        : function->scalar(&(struct call){function, arguments, out, arena, err});
}

char *call_text_room(const struct call *call, uint128 size) {
    if (size <= TEXT_MAX_SIZE)
        return arena_alloc(call->arena, (size_t)size, call->err);
    error_set(call->err, SQLSTATE_LIMIT_EXCEEDED, "requested length too large");
    return NULL;
}

int check_integer(int128 integer, enum type_id type, struct error *err) {
    if (integer_fits_type(integer, type))
        return 0;
    return FAIL(err, SQLSTATE_NUMERIC_OUT_OF_RANGE, "%s out of range", type_info(type)->name);
}

int check_real(double real, bool may_be_infinite, bool may_be_zero, struct error *err) {
    if (isinf(real) && !may_be_infinite)
        return FAIL(err, SQLSTATE_NUMERIC_OUT_OF_RANGE, "value out of range: overflow");
    if (real == 0 && !may_be_zero)
        return FAIL(err, SQLSTATE_NUMERIC_OUT_OF_RANGE, "value out of range: underflow");
    return 0;
}
