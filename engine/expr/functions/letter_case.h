/* engine/expr/functions/letter_case.h: Unicode's simple mappings between upper and lower case. */
#pragma once

#include "engine/expr/function.h"

enum letter_case { CASE_LOWER, CASE_UPPER, CASE_INITIALS };

/* False unless the text, which is padded, is ASCII. It writes up to seven bytes too many. */
MUST_CHECK bool ascii_to_lower(const struct text *text, char *out);
/* The result lives in the call's arena. */
MUST_CHECK int text_to_case(const struct call *call, const struct text *text, enum letter_case to,
                            struct text *out);
