/* types/array_format.h: the text and binary forms of arrays, for types/format.h. */
#pragma once

#include "types/array.h"
#include "types/format.h"

MUST_CHECK int array_parse(const struct zone *zone, enum type_id type, const char *data,
                           size_t size, struct arena *arena, struct value *out, struct error *err);
void array_print(const struct zone *zone, struct buffer *out, enum type_id type,
                 const struct text *text);

/* Fails the reader, and returns 0, if the bytes are too few. */
MUST_CHECK int array_read_binary(enum type_id type, struct reader *in, struct arena *arena,
                                 struct value *out, struct error *err);
void array_print_binary(struct buffer *out, enum type_id type, const struct text *text);
