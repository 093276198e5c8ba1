/* engine/expr/function.h: the table of scalar functions and operators, and the rules for casts.
 * Binding, running and the tests all walk this one table. */
#pragma once

#include "engine/expr/expr.h"

#define FUNCTION_MAX_ARGUMENTS 6

struct function {
    const char *name; /* As PostgreSQL has it: "+", "~~", "substring", "extract". */
    uint8_t argument_count;
    enum type_id arguments[FUNCTION_MAX_ARGUMENTS];
    enum type_id result;
    bool is_volatile;
};

/* The overloads of a name, one after another: pass NULL first. NULL after the last. */
const struct function *function_next(const char *name, const struct function *previous);

/* Where PostgreSQL applies a cast. Each allows those after it too. */
enum cast_context { CAST_IMPLICIT, CAST_ASSIGNMENT, CAST_EXPLICIT, CAST_NEVER };

enum cast_context cast_context(enum type_id from, enum type_id to);
