/* tests/expr/sampler.h: seeded random values, vectors and expressions. */
#pragma once

#include "base/hash.h"
#include "engine/expr/function.h"
#include "types/vector.h"

/* Column id is type * COLUMNS_PER_TYPE + n. */
#define COLUMNS_PER_TYPE 3
#define SAMPLE_COLUMNS (TYPE_COUNT * COLUMNS_PER_TYPE)

struct sampler {
    struct random random;
    struct arena arena;
};

/* A type from TYPE_BOOL to TYPE_INTERVAL. */
enum type_id draw_type(struct sampler *sampler);
/* Never NULL. Often at the edge of a layout or of the type. */
struct value draw_value(struct sampler *sampler, enum type_id type);
/* In any form that a vector of the type may have. */
struct vector draw_vector(struct sampler *sampler, enum type_id type, uint32_t count);
struct expr *draw_expr(struct sampler *sampler, enum type_id type, int depth);
/* Whether the sampler has values of all the types that it takes and gives. */
bool can_draw_call(const struct function *function);
struct expr *draw_call(struct sampler *sampler, const struct function *function, int depth);

/* Aborts the test if the text is not a value of the type. */
struct value parsed(struct arena *arena, enum type_id type, const char *text);
