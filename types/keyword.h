/* types/keyword.h: the words that may not name a column or a function without quotes. */
#pragma once

#include "base/common.h"

/* The word is in lower case. */
bool word_is_keyword(const char *data, size_t size);
