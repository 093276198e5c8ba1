#include "engine/operators/merge.h"

#include <math.h>

#include "engine/expr/functions/bits.h"
#include "engine/expr/functions/moments.h"

/* The room that a state of this size has: the next power of two, unless it lies in its view. */
static size_t room_for(size_t size) {
    return size <= TEXT_INLINE_SIZE ? TEXT_INLINE_SIZE : (size_t)2 << (63 - __builtin_clzll(size));
}

static int concatenate(struct text *state, const struct text *addend, struct arena *arena,
                       struct error *err) {
    size_t size = (size_t)state->size + addend->size;
    if (size > TEXT_MAX_SIZE)
        return FAIL(err, SQLSTATE_LIMIT_EXCEEDED, "the rows of one group take more than 1 GB");
    char *data = (char *)text_data(state);
    if (room_for(size) > room_for(state->size)) {
        if (!(data = arena_alloc(arena, room_for(size), err)))
            return -1;
        memcpy(data, text_data(state), state->size);
    }
    memcpy(data + state->size, text_data(addend), addend->size);
    *state = text_of(data, size);
    return 0;
}

/* One row goes in by Youngs and Cramer's update, and a group by Chan's. */
static struct moments combine(struct moments a, struct moments b) {
    struct moments sum = {a.count + b.count, a.sum_x + b.sum_x, a.sum_y + b.sum_y,
                          a.xx + b.xx,       a.yy + b.yy,       a.xy + b.xy};
    bool is_row = b.count == 1;
    double x = is_row ? b.sum_x * sum.count - sum.sum_x : a.sum_x / a.count - b.sum_x / b.count;
    double y = is_row ? b.sum_y * sum.count - sum.sum_y : a.sum_y / a.count - b.sum_y / b.count;
    double divisor = is_row ? sum.count * a.count : sum.count / (a.count * b.count);
    sum.xx += x * x / divisor;
    sum.yy += y * y / divisor;
    sum.xy += x * y / divisor;
    return sum;
}

/* For a state whose size is fixed. */
static int overwrite(struct value *state, const void *bytes, size_t size, struct arena *arena,
                     struct error *err) {
    char *data = state->is_null ? arena_alloc(arena, size, err) : (char *)state->text.pointer;
    if (!data)
        return -1;
    *state = (struct value){.text = text_of(memcpy(data, bytes, size), size)};
    return 0;
}

static int add_moments(struct value *state, const struct text *addend, struct arena *arena,
                       struct error *err) {
    struct moments moments = moments_of(addend);
    if (!state->is_null)
        moments = combine(moments_of(&state->text), moments);
    if (isinf(moments.xx) || isinf(moments.yy))
        return FAIL(err, SQLSTATE_NUMERIC_OUT_OF_RANGE, "value out of range: overflow");
    return overwrite(state, &moments, sizeof moments, arena, err);
}

static int add_bits(struct value *state, const struct text *addend, struct arena *arena,
                    struct error *err) {
    struct bits bits = bits_of(addend);
    if (!state->is_null) {
        struct bits earlier = bits_of(&state->text);
        bits.results[BITS_AND] &= earlier.results[BITS_AND];
        bits.results[BITS_OR] |= earlier.results[BITS_OR];
        bits.results[BITS_XOR] ^= earlier.results[BITS_XOR];
    }
    return overwrite(state, &bits, sizeof bits, arena, err);
}

int state_merge(enum aggregate_kind kind, struct value *state, const struct value *addend,
                struct arena *arena, struct error *err) {
    if (kind == AGGREGATE_MOMENTS)
        return add_moments(state, &addend->text, arena, err);
    if (kind == AGGREGATE_BITS)
        return add_bits(state, &addend->text, arena, err);
    if (state->is_null)
        *state = (struct value){0};
    return concatenate(&state->text, &addend->text, arena, err);
}
