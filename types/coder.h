/* types/coder.h: one growing dictionary for text that arrives in many, or in none. Text that has
 * its codes can be held, compared and grouped as small integers. One thread uses a coder at a time.
 */
#pragma once

#include "types/vector.h"

struct coder;

/* With ignores_padding, texts that differ only in trailing spaces are equal. They could neither
 * share a code nor have two, so such a pair makes the coder full. */
struct coder *coder_create(enum type_id type, bool ignores_padding, struct budget *budget);
/* Ends its dictionaries too. Accepts NULL. */
void coder_destroy(struct coder *coder);

/* Finds the codes of up to VECTOR_ROWS rows: those named, or the first if rows is NULL. False if
 * the texts are too many or too long; from then on the coder is full, but its codes stay good. */
bool coder_encode(struct coder *coder, const struct vector *texts, const uint32_t *rows,
                  uint32_t count, int16_t *codes);
/* The same as a vector, which shares the array of texts if that has the right codes already. */
bool coder_translate(struct coder *coder, const struct vector *texts, uint32_t count,
                     struct arena *arena, struct vector *out);
/* Of all codes so far. A dictionary that has been given out never changes. */
const struct dictionary *coder_dictionary(struct coder *coder);
