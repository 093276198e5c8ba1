/* types/bytea.h: binary strings and UUIDs as text. The parsers return MALFORMED, or fail, or
 * succeed; their results live in the arena. */
#pragma once

#include "types/value.h"

#define UUID_SIZE 16

void hex_print(struct buffer *out, const void *data, size_t size);
/* Spaces may stand between pairs of digits. */
MUST_CHECK int hex_parse(const char *data, size_t size, struct arena *arena, struct text *out,
                         struct error *err);
/* The form in which only a backslash is special: two of them, or one and three octal digits. */
MUST_CHECK int escaped_parse(const char *data, size_t size, struct arena *arena, struct text *out,
                             struct error *err);

MUST_CHECK int bytea_parse(const char *data, size_t size, struct arena *arena, struct text *out,
                           struct error *err);
void bytea_print(struct buffer *out, const struct text *bytes);

MUST_CHECK int uuid_from_text(const char *data, size_t size, struct arena *arena, struct text *out);
void uuid_print(struct buffer *out, const struct text *uuid);
