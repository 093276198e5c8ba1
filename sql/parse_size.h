/* sql/parse_size.h: the parser allocates outside any budget and cannot be interrupted, so what a
 * text will cost is estimated first. */
#pragma once

#include "base/memory.h"

/* What parsing and planning the text may take together; 0 if that is too little to matter. */
size_t planning_size(const char *text);
/* Charges what parsing takes, which the caller refunds afterwards; or refuses the text. */
MUST_CHECK int parse_reserve(const char *text, size_t size, struct budget *budget, size_t *charged,
                             struct error *err);
