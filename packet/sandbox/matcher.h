/* Matching a Lua pattern, with every step counted. Lua's own matcher can backtrack for years, and
 * cannot be interrupted. */
#pragma once

#include "packet/sandbox/internal.h"

#define NO_MATCH SIZE_MAX
#define MOST_CAPTURES 32

struct capture {
    enum { CAPTURE_OPEN, CAPTURE_CLOSED, CAPTURE_POSITION } kind;
    size_t start, end;
};

struct pattern_matcher {
    lua_State *lua;
    struct bytes subject, pattern; /* Lua strings, so a zero follows each. */
    size_t steps;                  /* Not yet spent. */
    uint32_t depth, capture_count;
    struct capture captures[MOST_CAPTURES];
};

/* Where a match that starts just there ends, or NO_MATCH. Raises an error for a bad pattern. */
size_t matcher_try(struct pattern_matcher *matcher, size_t start);
