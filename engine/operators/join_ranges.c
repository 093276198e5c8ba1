#include "engine/operators/join_ranges.h"

#include <math.h>

#include "types/integers.h"
#include "types/numeric.h"
#include "types/sort.h"

/* With fewer build rows, trying them all costs less than searching. */
#define LEAST_ROWS 16
/* Far more than equal numbers of different scales can differ by, once they are doubles. */
#define SLACK 1e-12

static bool reads_only(const struct expr *expr, const struct op *side, struct arena *arena) {
    struct id_list columns = {0};
    expr_columns(expr, arena, &columns);
    ARRAY_FOR_EACH (id, &columns)
        if (id_list_find(&side->node->outputs, *id) < 0)
            return false;
    return columns.count > 0 && !expr_is_volatile(expr);
}

static bool are_on_one_line(enum type_id a, enum type_id b) {
    if (type_is_integer(a) && type_is_integer(b))
        return true;
    return a == b && (a == TYPE_NUMERIC || a == TYPE_DATE || a == TYPE_TIME ||
                      type_is_timestamp(a) || type_info(a)->layout == LAYOUT_DOUBLE);
}

static void add_inequalities(struct join_ranges *ranges, const struct expr *expr,
                             struct expr_list *probes, struct expr_list *builds) {
    struct op *op = ranges->op;
    struct arena *arena = &op->worker->arena;
    for (uint32_t i = 0; expr->kind == EXPR_AND && i < expr->arguments.count; i++)
        add_inequalities(ranges, expr->arguments.items[i], probes, builds);
    if (expr->kind != EXPR_COMPARE || expr->comparison == comparison_mirror(expr->comparison))
        return;
    bool is_less = expr->comparison == COMPARE_LESS || expr->comparison == COMPARE_LESS_EQUAL;
    for (uint32_t side = 0; side < 2; side++) {
        struct expr *build = expr->arguments.items[side], *probe = expr->arguments.items[!side];
        if (are_on_one_line(build->type.id, probe->type.id) &&
            reads_only(probe, op->children[0], arena) &&
            reads_only(build, op->children[1], arena)) {
            ARRAY_PUSH(arena, probes, probe);
            ARRAY_PUSH(arena, builds, build);
            ARRAY_PUSH(arena, &ranges->cuts_ends, is_less == (side == 0));
        }
    }
}

void join_ranges_init(struct join_ranges *ranges, struct op *op) {
    const struct plan_join *join = &op->node->join;
    struct expr_list probes = {0}, builds = {0};
    *ranges = (struct join_ranges){.op = op, .arena.budget = op->worker->arena.budget};
    if (join->keys.count == 0 && join->condition)
        add_inequalities(ranges, join->condition, &probes, &builds);
    if (probes.count == 0)
        return;
    ranges->probe_program = op_compile(op, probes.items, probes.count);
    ranges->build_program = op_compile(op, builds.items, builds.count);
    ranges->values = ARENA_ARRAY(&op->worker->arena, struct vector, probes.count);
}

/* False if some row fails, or has a wide numeric. The join's own test then decides what follows. */
static bool evaluate(struct join_ranges *ranges, struct program *program, struct batch *batch) {
    if (program_run(program, batch, ranges->values, &(struct error){0}) != 0)
        return false;
    for (uint32_t k = 0; k < ranges->cuts_ends.count; k++)
        if (ranges->values[k].layout > LAYOUT_DOUBLE)
            return false;
    return true;
}

static double real_at(const struct vector *values, uint32_t row) {
    row = values->is_constant ? 0 : row;
    if (values->layout != LAYOUT_DOUBLE)
        return (double)integer_at(values->values, values->layout, row) /
               (double)powers_of_ten[values->scale];
    double real = ((const double *)values->values)[row];
    return isnan(real) ? HUGE_VAL : real;
}

/* In the rows' own order. A NULL gets the value that is least likely to pass. */
static bool read_build_values(struct join_ranges *ranges, const struct join_table *table,
                              double *reals) {
    struct op *op = ranges->op;
    bool is_known = true;
    for (uint32_t start = 0; is_known && start < table->count; start += VECTOR_ROWS) {
        arena_reset(&op->scratch);
        join_table_show(table, &op->batch, start, NULL);
        op->batch.count = MIN(table->count - start, VECTOR_ROWS);
        is_known = evaluate(ranges, ranges->build_program, &op->batch);
        for (size_t k = 0; is_known && k < ranges->cuts_ends.count; k++) {
            double never = ranges->cuts_ends.items[k] ? HUGE_VAL : -HUGE_VAL;
            for (uint32_t i = 0; i < op->batch.count; i++)
                reals[k * table->count + start + i] =
                    vector_is_null(&ranges->values[k], i) ? never : real_at(&ranges->values[k], i);
        }
    }
    op->batch.count = 0;
    return is_known;
}

static void fill_bounds(double *bounds, const double *reals, const uint32_t *order, uint32_t count,
                        bool cuts_ends) {
    double least = HUGE_VAL, greatest = -HUGE_VAL;
    for (uint32_t i = count; cuts_ends && i-- > 0;)
        bounds[i] = least = MIN(least, reals[order[i]]);
    for (uint32_t i = 0; !cuts_ends && i < count; i++)
        bounds[i] = greatest = MAX(greatest, reals[order[i]]);
}

void join_ranges_index(struct join_ranges *ranges, const struct join_table *table) {
    if (!ranges->build_program || ranges->table_version == table->version)
        return;
    ranges->table_version = table->version;
    ranges->order = NULL;
    arena_release(&ranges->arena);
    if (table->count < LEAST_ROWS)
        return;

    /* Without the memory, the join is only slower. */
    struct error ignored;
    struct arena scratch = {.budget = ranges->arena.budget};
    size_t count = table->count, size = ranges->cuts_ends.count * count * sizeof(double);
    double *reals = arena_alloc(&scratch, size, &ignored);
    uint32_t *order = arena_alloc(&ranges->arena, count * sizeof *order, &ignored);
    ranges->bounds = arena_alloc(&ranges->arena, size, &ignored);
    struct vector first = {reals, .type = TYPE_FLOAT8, .layout = LAYOUT_DOUBLE};
    if (reals && order && ranges->bounds && read_build_values(ranges, table, reals) &&
        sort_rows(&(struct sort_key){.vector = &first}, 1, table->count, scratch.budget, order,
                  &ignored) == 0) {
        for (size_t k = 0; k < ranges->cuts_ends.count; k++)
            fill_bounds(ranges->bounds + k * count, reals + k * count, order, table->count,
                        ranges->cuts_ends.items[k]);
        ranges->order = order;
    }
    arena_release(&scratch);
}

/* The first position from start on whose bound is above the value, or at it if that counts. */
static uint32_t search(const double *bounds, uint32_t start, uint32_t end, double value,
                       bool stops_at_value) {
    while (start < end) {
        uint32_t middle = start + (end - start) / 2;
        bool is_before = stops_at_value ? bounds[middle] < value : bounds[middle] <= value;
        start = is_before ? middle + 1 : start;
        end = is_before ? end : middle;
    }
    return start;
}

void join_ranges_find(struct join_ranges *ranges, const struct join_table *table,
                      struct batch *probe, uint32_t *starts, uint32_t *ends) {
    for (uint32_t i = 0; i < probe->count; i++) {
        starts[i] = 0;
        ends[i] = table->count;
    }
    if (!ranges->order || !evaluate(ranges, ranges->probe_program, probe))
        return;
    for (size_t k = 0; k < ranges->cuts_ends.count; k++) {
        const double *bounds = ranges->bounds + k * table->count;
        bool cuts_ends = ranges->cuts_ends.items[k];
        for (uint32_t i = 0; i < probe->count; i++) {
            double value = real_at(&ranges->values[k], i);
            value *= (value > 0) == cuts_ends ? 1 + SLACK : 1 - SLACK;
            if (vector_is_null(&ranges->values[k], i))
                ends[i] = starts[i];
            else if (cuts_ends)
                ends[i] = search(bounds, starts[i], ends[i], value, false);
            else
                starts[i] = search(bounds, starts[i], ends[i], value, true);
        }
    }
}

void join_ranges_release(struct join_ranges *ranges) {
    arena_release(&ranges->arena);
}
