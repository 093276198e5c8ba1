/* types/format.h: PostgreSQL's text and binary forms of values that are not NULL. */
#pragma once

#include "types/value.h"

/* Fails with SQLSTATE_INVALID_ENCODING unless the bytes are UTF-8 with no zero. */
MUST_CHECK int utf8_validate(const char *data, size_t size, struct error *err);

/* Reads validated text, and applies the type's modifier as an assignment does. The result may
 * borrow from data or from the arena. */
MUST_CHECK int value_parse(struct type type, const char *data, size_t size, struct arena *arena,
                           struct value *out, struct error *err);
void value_print(struct buffer *out, enum type_id type, const struct value *value);

MUST_CHECK int value_parse_binary(struct type type, struct bytes bytes, struct arena *arena,
                                  struct value *out, struct error *err);
void value_print_binary(struct buffer *out, enum type_id type, const struct value *value);
