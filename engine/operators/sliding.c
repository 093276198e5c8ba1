#include "engine/operators/sliding.h"

#include <math.h>

#include "engine/operators/merge.h"
#include "types/datetime.h"
#include "types/numeric.h"

/* Floats in a frame of up to this many rows are added from left to right, as users would check. */
#define MAX_EXACTLY_ORDERED_ROWS 32
#define BLOCK_ROWS 4096
#define RUNNING_SLACK_SIZE (64 << 10)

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
            *total = value_copy(type, addend, arena);
    } else if (total->is_null) {
        *total = value_copy(type, addend, arena);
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
                   struct arena *arena, struct error *err) {
    struct value addend = {.integer = 1};
    if (sliding->argument != NO_WINDOW_COLUMN) {
        struct sorted_cell cell = window_cell(sliding->rows, sliding->argument, position);
        if (sliding->kind == AGGREGATE_COUNT)
            addend.is_null = vector_is_null(cell.vector, cell.row);
        else
            addend = vector_get(cell.vector, cell.row);
    }
    return combine(sliding, total, &addend, arena, err);
}

/* A text or a wide number leaves its earlier values in the arena. */
static void drop_earlier_totals(struct sliding *sliding) {
    struct arena used = sliding->running_arena;
    sliding->running_arena = (struct arena){.budget = used.budget};
    sliding->running = value_copy(sliding->type, &sliding->running, &sliding->running_arena);
    sliding->running_size = sliding->running_arena.size;
    arena_release(&used);
}

static int extend_to(struct sliding *sliding, uint32_t end, struct error *err) {
    for (; sliding->end < end; sliding->end++) {
        PROPAGATE(add_row(sliding, &sliding->running, sliding->end, &sliding->running_arena, err));
        if (sliding->running_arena.size > 2 * sliding->running_size + RUNNING_SLACK_SIZE &&
            !aggregate_merges(sliding->kind))
            drop_earlier_totals(sliding);
    }
    return 0;
}

static void empty_at(struct sliding *sliding, uint32_t position) {
    arena_reset(&sliding->running_arena);
    sliding->middle = sliding->end = position;
    sliding->running = NULL_VALUE;
}

void sliding_init(struct sliding *sliding, const struct window_call *call, struct window_rows *rows,
                  uint32_t argument) {
    struct budget *budget = rows->op->scratch.budget;
    *sliding = (struct sliding){.kind = call->aggregate,
                                .type = op_column_type(rows->op, call->column),
                                .rows = rows,
                                .argument = argument,
                                .bases_arena.budget = budget,
                                .block_arena.budget = budget,
                                .running_arena.budget = budget};
}

void sliding_restart(struct sliding *sliding) {
    empty_at(sliding, 0);
}

void sliding_release(struct sliding *sliding) {
    arena_release(&sliding->bases_arena);
    arena_release(&sliding->block_arena);
    arena_release(&sliding->running_arena);
}

/* Makes the block's suffixes, as far back as start. */
static int fill_block(struct sliding *sliding, uint32_t block, uint32_t start, struct error *err) {
    struct arena *arena = &sliding->block_arena;
    uint32_t end = sliding->middle - block * BLOCK_ROWS, count = MIN(end - start, BLOCK_ROWS);
    arena_reset(arena);
    sliding->block = block;
    if (!(sliding->suffixes = arena_alloc(arena, count * sizeof(struct value), err)))
        return -1;
    for (uint32_t i = 0; i < count; i++) {
        struct value *suffix = &sliding->suffixes[i];
        *suffix = NULL_VALUE;
        PROPAGATE(add_row(sliding, suffix, end - 1 - i, arena, err));
        PROPAGATE(
            combine(sliding, suffix, i > 0 ? suffix - 1 : &sliding->bases[block], arena, err));
    }
    return 0;
}

static int make_suffixes(struct sliding *sliding, struct span span, struct error *err) {
    struct arena *arena = &sliding->bases_arena;
    uint32_t block_count = (span.end - span.start - 1) / BLOCK_ROWS + 1;
    empty_at(sliding, span.end);
    arena_reset(arena);
    if (!(sliding->bases = arena_alloc(arena, block_count * sizeof(struct value), err)))
        return -1;
    for (uint32_t block = 0; block < block_count; block++) {
        sliding->bases[block] =
            block > 0 ? value_copy(sliding->type, &sliding->suffixes[BLOCK_ROWS - 1], arena)
                      : NULL_VALUE;
        PROPAGATE(fill_block(sliding, block, span.start, err));
    }
    return 0;
}

static int add_suffix(struct sliding *sliding, uint32_t start, struct value *total,
                      struct arena *arena, struct error *err) {
    uint32_t suffix = sliding->middle - 1 - start;
    if (suffix / BLOCK_ROWS != sliding->block)
        PROPAGATE(fill_block(sliding, suffix / BLOCK_ROWS, start, err));
    return combine(sliding, total, &sliding->suffixes[suffix % BLOCK_ROWS], arena, err);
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
    ASSERT(span.end >= sliding->end);
    PROPAGATE(extend_to(sliding, span.end, err));
    if (span.start < sliding->middle)
        PROPAGATE(add_suffix(sliding, span.start, total, arena, err));
    return combine(sliding, total, &sliding->running, arena, err);
}
