/* engine/expr/function.h: the table of scalar functions and operators, and the rules for casts.
 * Binding, running and the tests all walk this one table. Any thread may use it. */
#pragma once

#include "engine/expr/expr.h"

#define FUNCTION_MAX_ARGUMENTS 7

struct function;
struct kernel_run;
struct vector;

/* One call on one row. The result starts as zeros, and may borrow from the arguments or the arena.
 */
struct call {
    const struct function *function;
    const struct value *arguments;
    struct value *result;
    struct arena *arena;
    struct error *err;
    const struct expr *expr; /* For the number of its arguments, their types, and the time zone. */
};

typedef int scalar_fn(const struct call *call);

/* A kernel does the same for many rows, and never fails: it returns false to leave them to the
 * scalar function. Its arguments are not coded, and the caller marks the result's NULLs. */
typedef bool kernel_fn(const struct kernel_run *run, const struct function *function,
                       const struct vector *arguments, struct vector *out);

struct function {
    /* As PostgreSQL has it: "+", "~~", "substring". One with a space is for the binder alone. */
    const char *name;
    uint8_t argument_count;
    enum type_id arguments[FUNCTION_MAX_ARGUMENTS];
    enum type_id result;
    scalar_fn *scalar;
    kernel_fn *kernel; /* Or NULL. */
    int variant;       /* Tells apart the rows that share code. */
    bool is_volatile;
    bool is_variadic; /* The last argument stands any number of times, or not at all. */
    bool takes_nulls; /* Otherwise a NULL argument gives NULL, with no call. */
};

/* The overloads of a name, one after another: pass NULL first. NULL after the last. With no name,
 * walks the whole table. */
const struct function *function_next(const char *name, const struct function *previous);
/* The overload with just these arguments, or NULL. */
const struct function *function_find(const char *name, const enum type_id *arguments,
                                     uint32_t count);

static inline bool function_takes_count(const struct function *function, uint32_t count) {
    return function->is_variadic ? count + 1 >= function->argument_count
                                 : count == function->argument_count;
}

static inline enum type_id function_argument(const struct function *function, uint32_t index) {
    return function->arguments[MIN(index, function->argument_count - 1U)];
}

/* Runs an EXPR_CALL on the values of its arguments. out is not one of them. */
MUST_CHECK int function_call(const struct expr *expr, const struct value *arguments,
                             struct arena *arena, struct value *out, struct error *err);

/* Where PostgreSQL applies a cast. Each allows those after it too. */
enum cast_context { CAST_IMPLICIT, CAST_ASSIGNMENT, CAST_EXPLICIT, CAST_NEVER };

enum cast_context cast_context(enum type_id from, enum type_id to);
/* Converts a value in place. It may then borrow from the arena. */
MUST_CHECK int cast_value(const struct zone *zone, enum type_id from, struct type to,
                          bool is_explicit, struct value *value, struct arena *arena,
                          struct error *err);
