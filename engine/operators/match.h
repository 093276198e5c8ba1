/* engine/operators/match.h: checks candidates that a hash has found against the keys held. */
#pragma once

#include "types/vector.h"

/* Clears mask[i] unless row rows[i] of keys equals row held_rows[i] of held, which is flat. */
void keys_match(const struct vector *keys, const uint32_t *rows, const struct vector *held,
                const uint32_t *held_rows, uint32_t count, bool nulls_match, uint8_t *mask);
