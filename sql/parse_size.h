/* sql/parse_size.h: the parser allocates outside any budget and cannot be interrupted, so what a
 * text will cost is estimated first. */
#pragma once

#include "base/memory.h"

/* Charges the estimate, which the caller refunds after parsing; or refuses the text. */
MUST_CHECK int parse_reserve(const char *text, size_t size, struct budget *budget, size_t *charged,
                             struct error *err);
