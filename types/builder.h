/* types/builder.h: a vector that grows, and owns its values and their text. It stays in the
 * narrowest form that holds what it was given, and is never constant. */
#pragma once

#include "types/vector.h"

struct builder {
    struct vector vector; /* Its arrays may move with each append. */
    uint32_t count, capacity;
    size_t values_size;
    bool has_value;   /* That is not NULL. Until then the scale and the bounds are open. */
    bool keeps_codes; /* Set by its owner, if text that comes coded may stay so. */
    struct coder *coder;
    struct arena text; /* Its budget pays for the arrays too. */
};

void builder_init(struct builder *builder, enum type_id type, struct budget *budget);
/* Appends the named rows of source, or its first count rows if rows is NULL. */
MUST_CHECK int builder_append(struct builder *builder, const struct vector *source,
                              const uint32_t *rows, uint32_t count, struct error *err);
MUST_CHECK int builder_append_value(struct builder *builder, const struct value *value,
                                    struct error *err);
/* Bytes held. */
size_t builder_size(const struct builder *builder);
/* Those of them that its rows take. */
size_t builder_used_size(const struct builder *builder);
/* Empties it, and keeps its arrays for the next use. */
void builder_clear(struct builder *builder);
void builder_release(struct builder *builder);
