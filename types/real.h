/* types/real.h: real and double precision as text. The type is one of those two. */
#pragma once

#include "types/scanner.h"
#include "types/value.h"

/* Returns MALFORMED if the text is not a number. */
MUST_CHECK int real_parse(enum type_id type, struct scanner text, struct arena *arena, double *out,
                          struct error *err);
/* With the fewest digits that read back as the same value. */
void real_print(struct buffer *out, enum type_id type, double real);
