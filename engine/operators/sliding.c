#include "engine/operators/sliding.h"

#include <math.h>

#include "engine/operators/merge.h"
#include "types/datetime.h"
#include "types/numeric.h"

/* Floats in a frame of up to this many rows are added from left to right, as users would check. */
#define MAX_EXACTLY_ORDERED_ROWS 32

static int add_floats(enum type_id type, struct value *total, double addend, struct error *err) {
    double sum = type == TYPE_FLOAT4 ? (float)(total->real + addend) : total->real + addend;
    if (isinf(sum) && !isinf(total->real) && !isinf(addend))
        return FAIL(err, SQLSTATE_NUMERIC_OUT_OF_RANGE, "value out of range: overflow");
    total->real = sum;
    return 0;
}

static int combine(const struct sliding *sliding, struct value *total, const struct value *addend,
                   struct arena *arena, struct error *err) {
    enum type_id type = sliding->type;
    if (addend->is_null)
        return 0;
    if (aggregate_merges(sliding->kind))
        return state_merge(sliding->kind, total, addend, arena, err);
    if (sliding->kind == AGGREGATE_MIN || sliding->kind == AGGREGATE_MAX) {
        int order = total->is_null ? 0 : value_compare(type, addend, total);
        if (sliding->kind == AGGREGATE_MIN ? order <= 0 : order >= 0)
            *total = *addend;
    } else if (total->is_null) {
        *total = addend->is_wide ? value_copy(type, addend, arena) : *addend;
    } else if (type == TYPE_NUMERIC) {
        return numeric_add(total, addend, arena, total, err);
    } else if (type == TYPE_INTERVAL) {
        return interval_add(&total->interval, &addend->interval, &total->interval, err);
    } else if (type_is_float(type)) {
        return add_floats(type, total, addend->real, err);
    } else {
        total->integer += addend->integer;
    }
    return 0;
}

static int add_row(struct sliding *sliding, struct value *total, uint32_t position,
                   struct error *err) {
    uint32_t row = sliding->order[position];
    struct value addend = {.integer = 1};
    if (sliding->kind != AGGREGATE_COUNT)
        addend = vector_get(sliding->argument, row);
    else if (sliding->argument)
        addend.is_null = vector_is_null(sliding->argument, row);
    return combine(sliding, total, &addend, &sliding->arena, err);
}

static void empty_at(struct sliding *sliding, uint32_t position) {
    arena_reset(&sliding->arena);
    sliding->middle = sliding->end = position;
    sliding->suffix_count = 0;
    sliding->running = NULL_VALUE;
}

void sliding_restart(struct sliding *sliding, const struct vector *argument,
                     const uint32_t *order) {
    sliding->argument = argument;
    sliding->order = order;
    empty_at(sliding, 0);
}

static int make_suffixes(struct sliding *sliding, struct span span, struct error *err) {
    uint32_t count = span.end - span.start;
    empty_at(sliding, span.end);
    sliding->suffixes = arena_alloc(&sliding->arena, count * sizeof(struct value), err);
    if (!sliding->suffixes)
        return -1;
    for (uint32_t i = 0; i < count; i++) {
        struct value *suffix = &sliding->suffixes[i];
        *suffix = NULL_VALUE;
        PROPAGATE(add_row(sliding, suffix, span.end - 1 - i, err));
        if (i > 0)
            PROPAGATE(combine(sliding, suffix, suffix - 1, &sliding->arena, err));
    }
    sliding->suffix_count = count;
    return 0;
}

static bool adds_afresh(const struct sliding *sliding, struct span span) {
    return span.start >= sliding->end || sliding->kind == AGGREGATE_CONCAT ||
           (sliding->kind == AGGREGATE_SUM && type_is_float(sliding->type) &&
            span.end - span.start <= MAX_EXACTLY_ORDERED_ROWS);
}

int sliding_add_span(struct sliding *sliding, struct span span, struct value *total,
                     struct arena *arena, struct error *err) {
    if (span.start == span.end)
        return 0;
    if (span.start > sliding->middle && adds_afresh(sliding, span))
        empty_at(sliding, span.start);
    else if (span.start > sliding->middle)
        PROPAGATE(make_suffixes(sliding, span, err));
    ASSERT(span.end >= sliding->end && sliding->middle - span.start <= sliding->suffix_count);
    for (; sliding->end < span.end; sliding->end++)
        PROPAGATE(add_row(sliding, &sliding->running, sliding->end, err));
    if (span.start < sliding->middle)
        PROPAGATE(combine(sliding, total, &sliding->suffixes[sliding->middle - 1 - span.start],
                          arena, err));
    return combine(sliding, total, &sliding->running, arena, err);
}
