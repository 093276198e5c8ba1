/* types/format.h: PostgreSQL's text and binary forms of values that are not NULL. */
#pragma once

#include "types/utf8.h"
#include "types/zone.h"

/* Rounds, pads or refuses a value as its type's modifier demands. An explicit cast cuts text that
 * is too long. */
MUST_CHECK int value_apply_modifier(struct type type, bool is_explicit, struct value *value,
                                    struct arena *arena, struct error *err);

/* Reads validated text, and applies the type's modifier as an assignment does. The result may
 * borrow from data or from the arena. The zone is for a timestamptz that names none. */
MUST_CHECK int value_parse_in(const struct zone *zone, struct type type, const char *data,
                              size_t size, struct arena *arena, struct value *out,
                              struct error *err);
void value_print_in(const struct zone *zone, struct buffer *out, enum type_id type,
                    const struct value *value);

/* The same two, in UTC. */
MUST_CHECK int value_parse(struct type type, const char *data, size_t size, struct arena *arena,
                           struct value *out, struct error *err);
void value_print(struct buffer *out, enum type_id type, const struct value *value);

MUST_CHECK int value_parse_binary(struct type type, struct bytes bytes, struct arena *arena,
                                  struct value *out, struct error *err);
void value_print_binary(struct buffer *out, enum type_id type, const struct value *value);

/* Either form after its size, as the protocol sends it. This one also takes NULL. */
void value_print_sized(struct buffer *out, const struct zone *zone, enum type_id type,
                       const struct value *value, bool is_binary);
