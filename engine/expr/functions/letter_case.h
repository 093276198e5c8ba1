/* engine/expr/functions/letter_case.h: Unicode's simple mappings between upper and lower case. */
#pragma once

#include "engine/expr/function.h"

enum letter_case { CASE_LOWER, CASE_UPPER, CASE_INITIALS };

/* The result lives in the call's arena. */
MUST_CHECK int text_to_case(const struct call *call, const struct text *text, enum letter_case to,
                            struct text *out);
