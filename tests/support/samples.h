/* tests/support/samples.h: seeded values, in runs whose ranges, scales and NULLs keep changing, so
 * that code with a fast path for each form meets them all. */
#pragma once

#include "base/hash.h"
#include "types/vector.h"

struct sample_shape {
    enum type_id type;
    uint64_t distinct; /* About how many values it draws from. */
    int128 spacing;    /* Between neighbouring numbers. */
    uint8_t scale;
    bool mixes_scales, has_wide, has_nulls, is_ascending;
};

struct sample_shape sample_shape(struct random *random, enum type_id type);
struct value *sample_values(struct random *random, const struct sample_shape *shape, uint32_t count,
                            struct arena *arena);
/* The values as a vector: coded, by chance, if they are text. */
struct vector sample_vector(struct random *random, enum type_id type, const struct value *values,
                            uint32_t count, struct arena *arena);
/* As a client would see it. */
const char *sample_text(enum type_id type, const struct value *value, struct arena *arena);
/* NULLs are equal, and last. */
int sample_compare(enum type_id type, const struct value *a, const struct value *b);
