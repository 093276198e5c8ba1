/* sql/dml/literals.h: turns a statement's literals into parameters, without parsing it. */
#pragma once

#include "base/array.h"
#include "types/value.h"

struct literal {
    enum type_id type; /* As the parser would give it: TYPE_UNKNOWN if it is quoted. */
    const char *data;
    size_t size;
};

struct literal_list {
    ARRAY_FIELDS(struct literal);
};

/* Appends the text with $1, $2 and so on for its numbers and strings, which borrow from the text
 * and from the arena. False if it grows past max_size, or has something that only the parser can
 * read rightly, such as a comment or an escape string. */
bool literals_strip(const char *text, size_t max_size, struct arena *arena, struct buffer *out,
                    struct literal_list *literals);
