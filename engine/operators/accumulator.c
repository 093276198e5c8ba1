#include "engine/operators/accumulator.h"

#include <math.h>

#include "base/codec.h"
#include "engine/operators/merge.h"
#include "types/datetime.h"
#include "types/integers.h"
#include "types/numeric.h"

#define FIRST_CAPACITY 16
#define GARBAGE_ALLOWANCE (1 << 20)

static const size_t state_sizes[] = {
    [STATE_I64] = sizeof(int64_t),
    [STATE_I128] = sizeof(int128),
    [STATE_DOUBLE] = sizeof(double),
    [STATE_VALUE] = sizeof(struct value),
};

static bool is_sum(const struct accumulator *accumulator) {
    return accumulator->kind == AGGREGATE_SUM || accumulator->kind == AGGREGATE_COUNT;
}

static bool is_real(const struct accumulator *accumulator) {
    return type_info(accumulator->type)->layout == LAYOUT_DOUBLE;
}

void accumulator_init(struct accumulator *accumulator, enum aggregate_kind kind, enum type_id type,
                      struct budget *budget) {
    *accumulator = (struct accumulator){.kind = kind, .type = type, .text = {.budget = budget}};
    if (type_info(type)->layout > LAYOUT_DOUBLE)
        accumulator->form = STATE_VALUE;
    else if (is_real(accumulator) && is_sum(accumulator))
        accumulator->form = STATE_DOUBLE;
}

/* An integer that orders as the double does, and the way back. */
static int64_t flip_negative(int64_t bits) {
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

static int64_t real_to_rank(double real) {
    int64_t bits;
    real = isnan(real) ? (double)NAN : real;
    memcpy(&bits, &real, sizeof bits);
    return flip_negative(bits);
}

static double rank_to_real(int64_t rank) {
    double real;
    rank = flip_negative(rank);
    memcpy(&real, &rank, sizeof real);
    return real;
}

static size_t states_size(const struct accumulator *accumulator) {
    return accumulator->capacity * state_sizes[accumulator->form];
}

static int resize(struct budget *budget, void **array, size_t size, size_t new_size,
                  struct error *err) {
    void *resized = data_alloc(budget, new_size, err);
    if (!resized)
        return -1;
    if (*array)
        memcpy(resized, *array, size);
    data_free(budget, *array, size);
    *array = resized;
    return 0;
}

static int grow(struct accumulator *accumulator, uint32_t capacity, struct error *err) {
    struct budget *budget = accumulator->text.budget;
    uint8_t *marks = accumulator->marks ? data_alloc(budget, capacity, err) : NULL;
    if ((accumulator->marks && !marks) ||
        resize(budget, &accumulator->states, states_size(accumulator),
               capacity * state_sizes[accumulator->form], err) != 0) {
        data_free(budget, marks, capacity);
        return -1;
    }
    if (marks)
        memcpy(marks, accumulator->marks, accumulator->count);
    data_free(budget, accumulator->marks, accumulator->capacity);
    accumulator->marks = marks;
    accumulator->capacity = capacity;
    return 0;
}

static int add_states(struct accumulator *accumulator, uint32_t count, struct error *err) {
    uint32_t first = accumulator->count;
    if (count <= first)
        return 0;
    if (count > accumulator->capacity)
        PROPAGATE(
            grow(accumulator, MAX(MAX(accumulator->capacity * 2, FIRST_CAPACITY), count), err));
    size_t size = state_sizes[accumulator->form];
    void *added = (char *)accumulator->states + first * size;
    if (accumulator->form == STATE_VALUE)
        for (uint32_t i = 0; i < count - first; i++)
            ((struct value *)added)[i] = NULL_VALUE;
    else if (accumulator->form == STATE_DOUBLE)
        for (uint32_t i = 0; i < count - first; i++)
            ((double *)added)[i] = -0.0; /* The one number that adds nothing, even to -0. */
    else if (is_sum(accumulator))
        memset(added, 0, (count - first) * size);
    else
        integers_fill(added, LAYOUT_I64, accumulator->kind == AGGREGATE_MIN ? INT64_MAX : INT64_MIN,
                      count - first);
    if (accumulator->marks)
        memset(accumulator->marks + first, 0, count - first);
    accumulator->count = count;
    return 0;
}

static int need_marks(struct accumulator *accumulator, struct error *err) {
    if (accumulator->marks || accumulator->form == STATE_VALUE)
        return 0;
    if (!(accumulator->marks = data_alloc(accumulator->text.budget, accumulator->capacity, err)))
        return -1;
    memset(accumulator->marks, accumulator->scale + 1, accumulator->count);
    return 0;
}

static enum layout integer_layout(const struct accumulator *accumulator) {
    return accumulator->form == STATE_I64 ? LAYOUT_I64 : LAYOUT_I128;
}

/* From integers to wider ones, or to values. */
static int change_form(struct accumulator *accumulator, enum state_form form, struct error *err) {
    struct budget *budget = accumulator->text.budget;
    void *states = data_alloc(budget, accumulator->capacity * state_sizes[form], err);
    if (!states)
        return -1;
    for (uint32_t g = 0; g < accumulator->count; g++) {
        int128 integer = integer_at(accumulator->states, integer_layout(accumulator), g);
        int mark = accumulator->marks ? accumulator->marks[g] : accumulator->scale + 1;
        if (form == STATE_I128)
            ((int128 *)states)[g] = integer;
        else if (mark == 0 || g == 0)
            ((struct value *)states)[g] = NULL_VALUE;
        else
            ((struct value *)states)[g] =
                (struct value){.integer = integer / powers_of_ten[accumulator->scale + 1 - mark],
                               .scale = (uint8_t)(mark - 1)};
    }
    data_free(budget, accumulator->states, states_size(accumulator));
    accumulator->states = states;
    accumulator->form = form;
    return 0;
}

static const uint32_t *groups_of(const struct accumulation *batch) {
    if (batch->groups)
        return batch->groups;
    uint32_t *groups = arena_take(batch->scratch, batch->row_count * sizeof *groups);
    if (batch->mask)
        integers_copy(groups, LAYOUT_I32, batch->mask, LAYOUT_I8, NULL, batch->row_count);
    else
        integers_fill(groups, LAYOUT_I32, 1, batch->row_count);
    return groups;
}

/* Sums */

/* How far from zero the batch can take a sum, at this scale. False if past what a numeric holds. */
static bool reach_after(const struct accumulator *accumulator, const struct vector *argument,
                        uint32_t count, uint8_t scale, int128 *reach) {
    int128 largest = MAX(argument->max, ~argument->min), added, earlier;
    return !__builtin_add_overflow(largest, 1, &largest) &&
           !__builtin_mul_overflow(largest, count, &added) &&
           !__builtin_mul_overflow(added, powers_of_ten[scale - argument->scale], &added) &&
           !__builtin_mul_overflow(accumulator->reach, powers_of_ten[scale - accumulator->scale],
                                   &earlier) &&
           !__builtin_add_overflow(earlier, added, reach) && numeric_is_narrow(*reach);
}

static int make_room_for_sum(struct accumulator *accumulator, const struct vector *argument,
                             uint32_t count, struct error *err) {
    uint8_t scale = MAX(accumulator->scale, argument->scale);
    int128 reach;
    if (!layout_is_integer(argument->layout) ||
        !reach_after(accumulator, argument, count, scale, &reach))
        return change_form(accumulator, STATE_VALUE, err);
    if (reach > INT64_MAX && accumulator->form == STATE_I64)
        PROPAGATE(change_form(accumulator, STATE_I128, err));
    enum layout layout = integer_layout(accumulator);
    int128 factor = powers_of_ten[scale - accumulator->scale];
    for (uint32_t g = 0; factor != 1 && g < accumulator->count; g++)
        integer_set(accumulator->states, layout, g,
                    integer_at(accumulator->states, layout, g) * factor);
    accumulator->scale = scale;
    accumulator->reach = reach;
    return 0;
}

static void scatter_sums(int64_t *sums, const uint32_t *places, const struct vector *argument,
                         uint32_t count) {
    if (!argument) {
#pragma GCC unroll 8
        for (size_t i = 0; i < count; i++)
            sums[places[i]]++;
        return;
    }
    const void *values = argument->values;
#define SCATTER_CASE(layout, type)                                                    \
    case layout:                                                                      \
        _Pragma("GCC unroll 8") for (size_t i = 0; i < count; i++) sums[places[i]] += \
            ((const type *)values)[i];                                                \
        break;
    switch (argument->layout) {
        FOR_NARROW_LAYOUTS(SCATTER_CASE)
    default:
        UNREACHABLE();
    }
}

static void add_to_state(struct accumulator *accumulator, uint32_t group, int128 addend) {
    if (accumulator->form == STATE_I64)
        ((int64_t *)accumulator->states)[group] += (int64_t)addend;
    else
        ((int128 *)accumulator->states)[group] += addend;
}

static void add_integers(struct accumulator *accumulator, const struct accumulation *batch,
                         const struct vector *argument) {
    const int64_t batch_limit = INT64_MAX / VECTOR_ROWS;
    bool fits_batch =
        !argument || (argument->layout <= LAYOUT_I64 && argument->max < batch_limit &&
                      argument->min > -batch_limit && argument->scale == accumulator->scale);
    uint32_t count = batch->row_count;
    if (fits_batch && !batch->groups) {
        add_to_state(accumulator, 1,
                     argument      ? sum_integers(batch->isa, argument, batch->mask, count)
                     : batch->mask ? mask_count(batch->isa, batch->mask, count)
                                   : count);
    } else if (fits_batch && batch->cells) {
        int64_t cells[(LANED_GROUPS + 1) * LANES];
        memset(cells, 0, (batch->group_count + 1) * sizeof(int64_t[LANES]));
        scatter_sums(cells, batch->cells, argument, count);
        for (uint32_t g = 1; g <= batch->group_count; g++) {
            int64_t sum = 0;
            for (uint32_t lane = 0; lane < LANES; lane++)
                sum += cells[g * LANES + lane];
            add_to_state(accumulator, g, sum);
        }
    } else if (fits_batch && accumulator->form == STATE_I64) {
        scatter_sums(accumulator->states, batch->groups, argument, count);
    } else {
        ASSERT(argument);
        const uint32_t *groups = groups_of(batch);
        int128 factor = powers_of_ten[accumulator->scale - argument->scale];
        for (uint32_t i = 0; i < count; i++)
            add_to_state(accumulator, groups[i],
                         integer_at(argument->values, argument->layout, i) * factor);
    }
}

/* False, with nothing added, if a sum is not finite: the rows must then show why. */
static bool add_reals_in_lanes(double *sums, const struct accumulation *batch,
                               const uint32_t *groups, const double *reals) {
    double cells[(LANED_GROUPS + 1) * LANES], totals[LANED_GROUPS + 1];
    for (uint32_t cell = 0; cell < (batch->group_count + 1) * LANES; cell++)
        cells[cell] = -0.0;
    for (uint32_t i = 0; i < batch->row_count; i++)
        cells[groups[i] * LANES + i % LANES] += reals[i];
    for (uint32_t g = 1; g <= batch->group_count; g++) {
        totals[g] = sums[g];
        for (uint32_t lane = 0; lane < LANES; lane++)
            totals[g] += cells[g * LANES + lane];
        if (!isfinite(totals[g]))
            return false;
    }
    memcpy(sums + 1, totals + 1, batch->group_count * sizeof *sums);
    return true;
}

static int add_reals(struct accumulator *accumulator, const struct accumulation *batch,
                     const struct vector *argument, struct error *err) {
    double *sums = accumulator->states;
    const double *reals = argument->values;
    const uint32_t *groups = groups_of(batch);
    /* A few rows are added in their order, so that they round as users can work out. */
    if (batch->row_count > VECTOR_ROWS / 4 && batch->group_count <= LANED_GROUPS &&
        add_reals_in_lanes(sums, batch, groups, reals))
        return 0;
    bool has_overflowed = false;
    for (uint32_t i = 0; i < batch->row_count; i++) {
        double earlier = sums[groups[i]], sum = sums[groups[i]] = earlier + reals[i];
        if (UNLIKELY(isinf(sum)))
            has_overflowed |= !isinf(earlier) && !isinf(reals[i]) && groups[i] != 0;
    }
    return has_overflowed ? FAIL(err, SQLSTATE_NUMERIC_OUT_OF_RANGE, "value out of range: overflow")
                          : 0;
}

/* Least and greatest */

static void keep_extremes(struct accumulator *accumulator, const struct accumulation *batch,
                          const struct vector *argument) {
    int64_t ranks[VECTOR_ROWS], *states = accumulator->states;
    bool is_min = accumulator->kind == AGGREGATE_MIN;
    uint32_t count = batch->row_count;
    if (is_real(accumulator)) {
        for (uint32_t i = 0; i < count; i++)
            ranks[i] = real_to_rank(((const double *)argument->values)[i]);
    } else if (!batch->groups &&
               (is_min ? argument->min >= states[1] : argument->max <= states[1])) {
        return;
    } else if (!batch->groups && !batch->mask) {
        struct vector tight = *argument;
        vector_tighten(&tight, count);
        states[1] = (int64_t)(is_min ? MIN(states[1], tight.min) : MAX(states[1], tight.max));
        return;
    } else {
        integers_copy(ranks, LAYOUT_I64, argument->values, argument->layout, NULL, count);
    }
    const uint32_t *groups = groups_of(batch);
    for (uint32_t i = 0; i < count; i++) {
        int64_t *state = &states[groups[i]];
        if (is_min ? ranks[i] < *state : ranks[i] > *state)
            *state = ranks[i];
    }
}

/* Whole values */

static void drop_garbage(struct accumulator *accumulator) {
    if (accumulator->text.size < 2 * accumulator->text_in_use + GARBAGE_ALLOWANCE)
        return;
    struct arena kept = {.budget = accumulator->text.budget};
    struct value *states = accumulator->states;
    for (uint32_t g = 1; g < accumulator->count; g++)
        states[g] = value_copy(accumulator->type, &states[g], &kept);
    arena_release(&accumulator->text);
    accumulator->text = kept;
    accumulator->text_in_use = kept.size;
}

/* Sets the text against the best so far by its first four bytes alone. */
static bool is_surely_worse(const struct text *text, const struct value *best, int better) {
    uint32_t offered = load_be32((const uint8_t *)text->prefix);
    return COMPARE(offered, load_be32((const uint8_t *)best->text.prefix)) == -better;
}

static int add_values(struct accumulator *accumulator, const struct accumulation *batch,
                      const struct vector *argument, struct error *err) {
    enum type_id type = accumulator->type;
    int better = accumulator->kind == AGGREGATE_MIN ? -1 : 1;
    const uint32_t *groups = groups_of(batch);
    const struct text *texts =
        type == TYPE_TEXT || type == TYPE_VARCHAR
            ? vector_flatten(argument, batch->row_count, batch->scratch).values
            : NULL;
    for (uint32_t i = 0; i < batch->row_count; i++) {
        struct value *state = (struct value *)accumulator->states + groups[i];
        if (groups[i] == 0 ||
            (texts && !state->is_null && is_surely_worse(&texts[i], state, better)))
            continue;
        struct value value = vector_get(argument, i);
        if (aggregate_merges(accumulator->kind))
            PROPAGATE(state_merge(accumulator->kind, state, &value, &accumulator->text, err));
        else if (state->is_null ||
                 (!is_sum(accumulator) && value_compare(type, &value, state) * better > 0))
            *state = value_copy(type, &value, &accumulator->text);
        else if (is_sum(accumulator) && type == TYPE_INTERVAL)
            PROPAGATE(interval_add(&state->interval, &value.interval, &state->interval, err));
        else if (is_sum(accumulator))
            PROPAGATE(numeric_add(state, &value, &accumulator->text, state, err));
    }
    if (!aggregate_merges(accumulator->kind))
        drop_garbage(accumulator);
    return budget_charge(accumulator->text.budget, 0, err);
}

/* Makes the rows whose argument is NULL not count. */
static struct accumulation without_nulls(const struct accumulation *batch, const uint8_t *nulls) {
    struct accumulation rest = *batch;
    uint32_t count = batch->row_count;
    uint8_t *mask = arena_take(batch->scratch, count);
    for (uint32_t i = 0; i < count; i++)
        mask[i] = (nulls[i] ^ 1) & (batch->mask ? batch->mask[i] : 1);
    rest.mask = mask;
    if (batch->groups) {
        uint32_t *groups = arena_copy(batch->scratch, batch->groups, count * sizeof *groups);
        clear_where(batch->isa, nulls, 1, count, groups);
        rest.groups = groups;
    }
    if (batch->cells) {
        uint32_t *cells = arena_copy(batch->scratch, batch->cells, count * sizeof *cells);
        clear_where(batch->isa, nulls, 1, count, cells);
        rest.cells = cells;
    }
    return rest;
}

static void mark_groups(struct accumulator *accumulator, const struct accumulation *batch,
                        const struct vector *argument) {
    uint8_t *marks = accumulator->marks, usual = argument->scale + 1;
    uint32_t settled = 0;
    while (settled < MIN(batch->group_count, LANED_GROUPS) && marks[settled + 1] >= usual)
        settled++;
    if (settled == batch->group_count)
        return;
    if (!batch->groups && !argument->display_scales) {
        if (!batch->mask || memchr(batch->mask, 1, batch->row_count))
            marks[1] = MAX(marks[1], usual);
        return;
    }
    const uint32_t *groups = groups_of(batch);
    for (uint32_t i = 0; i < batch->row_count; i++) {
        uint8_t mark = argument->display_scales ? argument->display_scales[i] + 1 : usual;
        if (mark > marks[groups[i]])
            marks[groups[i]] = mark;
    }
}

/* Readies the states of the earlier groups for this argument. */
static int adapt(struct accumulator *accumulator, const struct accumulation *batch,
                 const struct vector *argument, struct error *err) {
    if (accumulator->form == STATE_VALUE)
        return 0;
    if (accumulator->count == 0) {
        accumulator->scale = argument->scale;
        PROPAGATE(add_states(accumulator, 1, err));
    }
    bool scales_differ = argument->display_scales || argument->scale != accumulator->scale;
    if (argument->nulls || scales_differ || !batch->groups)
        PROPAGATE(need_marks(accumulator, err));
    if (is_real(accumulator))
        return 0;
    if (is_sum(accumulator))
        return make_room_for_sum(accumulator, argument, batch->row_count, err);
    if (scales_differ || argument->layout > LAYOUT_I64)
        return change_form(accumulator, STATE_VALUE, err);
    return 0;
}

int accumulator_add(struct accumulator *accumulator, const struct accumulation *batch,
                    const struct vector *argument, struct error *err) {
    struct vector flat;
    struct accumulation rest;
    if (argument && argument->is_constant) {
        flat = vector_flatten(argument, batch->row_count, batch->scratch);
        argument = &flat;
    }
    if (argument && argument->nulls) {
        rest = without_nulls(batch, argument->nulls);
        batch = &rest;
    }
    if (!argument || accumulator->kind == AGGREGATE_COUNT) {
        PROPAGATE(add_states(accumulator, batch->group_count + 1, err));
        add_integers(accumulator, batch, NULL);
        return 0;
    }

    PROPAGATE(adapt(accumulator, batch, argument, err));
    PROPAGATE(add_states(accumulator, batch->group_count + 1, err));
    if (accumulator->form == STATE_VALUE)
        return add_values(accumulator, batch, argument, err);
    if (accumulator->marks)
        mark_groups(accumulator, batch, argument);
    if (accumulator->form == STATE_DOUBLE)
        return add_reals(accumulator, batch, argument, err);
    if (is_sum(accumulator))
        add_integers(accumulator, batch, argument);
    else
        keep_extremes(accumulator, batch, argument);
    return 0;
}

static int real_results(const struct accumulator *accumulator, uint32_t first, uint32_t count,
                        struct vector *out, struct error *err) {
    for (uint32_t i = 0; i < count; i++) {
        double real = is_sum(accumulator)
                          ? ((double *)accumulator->states)[first + i]
                          : rank_to_real(((int64_t *)accumulator->states)[first + i]);
        double rounded = accumulator->type == TYPE_FLOAT4 ? (double)(float)real : real;
        if (isinf(rounded) && !isinf(real))
            return FAIL(err, SQLSTATE_NUMERIC_OUT_OF_RANGE, "value out of range: overflow");
        ((double *)out->values)[i] = vector_is_null(out, i) ? 0 : rounded;
    }
    return 0;
}

static void apply_marks(const struct accumulator *accumulator, uint32_t first, uint32_t count,
                        struct arena *scratch, struct vector *out) {
    const uint8_t *marks = accumulator->marks + first;
    for (uint32_t i = 0; i < count; i++) {
        if (marks[i] == 0) {
            out->nulls = out->nulls ? out->nulls : arena_new(scratch, count, 1);
            out->nulls[i] = 1;
            memset((char *)out->values + i * layout_size(out->layout), 0, layout_size(out->layout));
        } else if (marks[i] - 1 != out->scale) {
            if (!out->display_scales)
                out->display_scales = memset(arena_take(scratch, count), out->scale, count);
            out->display_scales[i] = marks[i] - 1;
        }
    }
}

int accumulator_results(struct accumulator *accumulator, uint32_t first, uint32_t count,
                        struct arena *scratch, struct vector *out, struct error *err) {
    if (accumulator->count < first + count) { /* The one group of an aggregate with no input. */
        struct value nothing = {.is_null = accumulator->kind != AGGREGATE_COUNT};
        *out = vector_constant(accumulator->type, &nothing, scratch);
        return 0;
    }
    void *states = (char *)accumulator->states + first * state_sizes[accumulator->form];
    if (accumulator->form == STATE_VALUE) {
        *out = vector_from_values(accumulator->type, states, count, scratch);
    } else {
        *out = is_real(accumulator)
                   ? vector_allocate(accumulator->type, LAYOUT_DOUBLE, count, scratch)
                   : (struct vector){.values = states,
                                     .type = accumulator->type,
                                     .layout = integer_layout(accumulator),
                                     .scale = accumulator->scale};
        if (accumulator->marks)
            apply_marks(accumulator, first, count, scratch, out);
        if (is_real(accumulator))
            return real_results(accumulator, first, count, out, err);
        vector_tighten(out, count);
        *out = vector_to_layout(out, count, layout_for_range(out->min, out->max), scratch);
    }
    if (accumulator->type == TYPE_INT8 && out->layout == LAYOUT_I128)
        return FAIL(err, SQLSTATE_NUMERIC_OUT_OF_RANGE, "bigint out of range");
    return 0;
}

size_t accumulator_size(const struct accumulator *accumulator) {
    return accumulator->count * state_sizes[accumulator->form] + accumulator->text.size;
}

void accumulator_release(struct accumulator *accumulator) {
    data_free(accumulator->text.budget, accumulator->states, states_size(accumulator));
    data_free(accumulator->text.budget, accumulator->marks, accumulator->capacity);
    arena_release(&accumulator->text);
}

void accumulator_clear(struct accumulator *accumulator) {
    struct accumulator used = *accumulator;
    accumulator_init(accumulator, used.kind, used.type, used.text.budget);
    if (used.form == accumulator->form && !used.marks) {
        accumulator->states = used.states;
        accumulator->capacity = used.capacity;
        used.states = NULL;
    }
    accumulator_release(&used);
}
