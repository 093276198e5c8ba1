/* storage/segment/dictionary.h: codes for a column of text that has few distinct values. */
#pragma once

#include "types/vector.h"

/* The same rows as codes of a sorted dictionary, in the arena; or the column itself if that would
 * not pay. The entries borrow the column's text. */
struct vector dictionary_code(const struct vector *column, uint32_t count, struct arena *arena);
