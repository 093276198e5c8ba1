/* GROUP BY and aggregates. */
#include "engine/operators/accumulator.h"
#include "engine/operators/listing.h"
#include "engine/operators/portions.h"
#include "engine/spill/division.h"

/* A partial aggregate passes its groups on once they take this much. */
#define PARTIAL_SIZE_LIMIT (64 << 20)
/* Less than a batch of groups is not passed on for want of memory, unless it takes this much. */
#define SMALL_PARTIAL_SIZE (2 << 20)
/* The size of array that keys may index: less if it is emptied for each fragment. */
#define FREE_SLOTS (1 << 18)
#define FREE_SLOTS_PER_FRAGMENT (1 << 16)
#define NO_ARGUMENT UINT32_MAX

struct measure {
    uint32_t argument; /* Its position in the program's results. */
    struct accumulator accumulator;
    struct builder firsts; /* For AGGREGATE_ANY instead. */
};

struct aggregation {
    struct op op;
    struct program *program;        /* The keys, then the arguments. */
    struct program *firsts_program; /* The arguments of AGGREGATE_ANY. */
    struct vector *results, *first_results;
    uint32_t first_count;
    struct measure *measures;
    enum type_id *key_types;
    struct groups groups;
    struct grouping grouping;
    struct portions portions;
    bool has_read_all, is_giving;
    uint32_t given;
};

static const struct plan_aggregate *plan_of(const struct aggregation *aggregation) {
    return &aggregation->op.node->aggregate;
}

static void make_states(struct aggregation *aggregation) {
    struct op *op = &aggregation->op;
    const struct plan_aggregate *plan = plan_of(aggregation);
    bool is_by_fragment = op->worker->stage->kind != STAGE_AT_GATEWAY && !plan->is_partial;
    groups_init(&aggregation->groups, aggregation->key_types, plan->keys.count,
                is_by_fragment ? FREE_SLOTS_PER_FRAGMENT : FREE_SLOTS, op_isa(op), &op->budget);
    for (uint32_t i = 0; i < plan->aggregates.count; i++) {
        const struct aggregate *aggregate = &plan->aggregates.items[i];
        struct measure *measure = &aggregation->measures[i];
        enum type_id type = op_column_type(op, aggregate->column);
        accumulator_init(&measure->accumulator, aggregate->kind, type, &op->budget);
        builder_init(&measure->firsts, type, &op->budget);
        measure->firsts.keeps_codes = true;
    }
}

static void aggregate_init(struct op *op) {
    struct aggregation *aggregation = (struct aggregation *)op;
    const struct plan_aggregate *plan = plan_of(aggregation);
    struct arena *arena = &op->worker->arena;
    struct expr_list exprs = {0}, firsts = {0};
    aggregation->key_types = ARENA_ARRAY(arena, enum type_id, plan->keys.count);
    for (uint32_t k = 0; k < plan->keys.count; k++) {
        ARRAY_PUSH(arena, &exprs, plan->keys.items[k].expr);
        aggregation->key_types[k] = op_column_type(op, plan->keys.items[k].column);
    }

    aggregation->measures = ARENA_ARRAY(arena, struct measure, plan->aggregates.count);
    for (uint32_t i = 0; i < plan->aggregates.count; i++) {
        const struct aggregate *aggregate = &plan->aggregates.items[i];
        struct measure *measure = &aggregation->measures[i];
        struct expr_list *list = aggregate->kind == AGGREGATE_ANY ? &firsts : &exprs;
        measure->argument = aggregate->argument ? list->count : NO_ARGUMENT;
        if (aggregate->argument)
            ARRAY_PUSH(arena, list, aggregate->argument);
    }
    make_states(aggregation);
    aggregation->program = op_compile(op, exprs.items, exprs.count);
    aggregation->results = ARENA_ARRAY(arena, struct vector, exprs.count);
    aggregation->firsts_program = op_compile(op, firsts.items, firsts.count);
    aggregation->first_results = ARENA_ARRAY(arena, struct vector, firsts.count);
    aggregation->first_count = firsts.count;

    /* A costly expression should not run for rows that were dropped. */
    op->children[0]->may_mask = !program_makes_text(aggregation->program);
    ARRAY_FOR_EACH (expr, &exprs)
        if ((*expr)->kind != EXPR_COLUMN && !layout_is_integer(type_info((*expr)->type.id)->layout))
            op->children[0]->may_mask = false;
}

static void clear(struct aggregation *aggregation) {
    groups_clear(&aggregation->groups);
    for (uint32_t i = 0; i < plan_of(aggregation)->aggregates.count; i++) {
        accumulator_clear(&aggregation->measures[i].accumulator);
        builder_clear(&aggregation->measures[i].firsts);
    }
    aggregation->is_giving = false;
    aggregation->given = 0;
}

static void aggregate_rewind(struct op *op) {
    struct aggregation *aggregation = (struct aggregation *)op;
    aggregation->has_read_all = false;
    aggregation->portions.left = 0;
    if (!plan_of(aggregation)->is_partial)
        clear(aggregation);
}

static struct batch select_rows(struct op *op, const struct batch *input, const uint32_t *rows,
                                uint32_t count) {
    struct batch selected;
    batch_init(&selected, input->column_count, &op->scratch, &op->scratch);
    batch_select(&selected, input, &op->children[0]->node->outputs, rows, count);
    return selected;
}

static int keep_firsts(struct aggregation *aggregation, const struct batch *input,
                       struct error *err) {
    const struct grouping *grouping = &aggregation->grouping;
    if (aggregation->first_count == 0 || grouping->new_count == 0)
        return 0;
    struct batch firsts =
        select_rows(&aggregation->op, input, grouping->new_rows, grouping->new_count);
    PROPAGATE(program_run(aggregation->firsts_program, &firsts, aggregation->first_results, err));
    for (uint32_t i = 0; i < plan_of(aggregation)->aggregates.count; i++) {
        struct measure *measure = &aggregation->measures[i];
        if (measure->accumulator.kind == AGGREGATE_ANY)
            PROPAGATE(builder_append(&measure->firsts,
                                     &aggregation->first_results[measure->argument], NULL,
                                     firsts.count, err));
    }
    return 0;
}

static void group_all_as_one(struct aggregation *aggregation) {
    struct grouping *grouping = &aggregation->grouping;
    const uint8_t *mask = grouping->mask;
    grouping->new_count = aggregation->groups.count == 0;
    grouping->new_rows[0] = mask ? (uint32_t)((const uint8_t *)rawmemchr(mask, 1) - mask) : 0;
    aggregation->groups.count = 1;
}

/* With the program's results ready. */
static int accumulate(struct aggregation *aggregation, const struct batch *input,
                      const uint8_t *mask, struct error *err) {
    struct op *op = &aggregation->op;
    const struct plan_aggregate *plan = plan_of(aggregation);
    struct grouping *grouping = &aggregation->grouping;
    grouping->row_count = input->count;
    grouping->mask = mask;
    if (plan->keys.count == 0)
        group_all_as_one(aggregation);
    else
        PROPAGATE(
            groups_find(&aggregation->groups, aggregation->results, grouping, &op->scratch, err));

    struct accumulation batch = {
        .isa = op_isa(op),
        .row_count = input->count,
        .mask = mask,
        .groups = plan->keys.count > 0 ? grouping->groups : NULL,
        .group_count = aggregation->groups.count,
        .scratch = &op->scratch,
    };
    uint32_t cells[VECTOR_ROWS];
    if (batch.groups && batch.group_count <= LANED_GROUPS) {
        spread_over_lanes(batch.isa, batch.groups, batch.row_count, cells);
        batch.cells = cells;
    }
    for (uint32_t i = 0; i < plan->aggregates.count; i++) {
        struct measure *measure = &aggregation->measures[i];
        if (measure->accumulator.kind != AGGREGATE_ANY)
            PROPAGATE(accumulator_add(
                &measure->accumulator, &batch,
                measure->argument == NO_ARGUMENT ? NULL : &aggregation->results[measure->argument],
                err));
    }
    return keep_firsts(aggregation, input, err);
}

static int take_batch(struct aggregation *aggregation, struct batch *input, struct error *err) {
    struct op *op = &aggregation->op, *child = op->children[0];
    arena_reset(&op->scratch);
    int rc = program_run(aggregation->program, input, aggregation->results, err);
    if (rc == 0)
        return accumulate(aggregation, input, child->mask, err);
    if (!child->mask)
        return rc;

    /* The fault may be in a row that was dropped. */
    child->may_mask = false;
    uint32_t rows[VECTOR_ROWS + ROWS_SLACK];
    uint32_t count = mask_to_rows(op_isa(op), child->mask, input->count, 0, rows);
    struct batch passed = select_rows(op, input, rows, count);
    PROPAGATE(program_run(aggregation->program, &passed, aggregation->results, err));
    return accumulate(aggregation, &passed, NULL, err);
}

static bool is_too_large(const struct aggregation *aggregation) {
    const struct plan_aggregate *plan = plan_of(aggregation);
    if (!plan->is_partial)
        return false;
    size_t size = groups_size(&aggregation->groups);
    bool concatenates = false;
    for (uint32_t i = 0; i < plan->aggregates.count; i++) {
        size += accumulator_size(&aggregation->measures[i].accumulator) +
                aggregation->measures[i].firsts.text.size;
        concatenates |= plan->aggregates.items[i].kind == AGGREGATE_CONCAT;
    }
    bool are_few = aggregation->groups.count < VECTOR_ROWS;
    if (are_few && concatenates) /* Holding on would save nothing. */
        return size >= SMALL_PARTIAL_SIZE;
    if (aggregation->groups.count < 2 || (are_few && size < SMALL_PARTIAL_SIZE))
        return false;
    return size > PARTIAL_SIZE_LIMIT || !worker_has_room(aggregation->op.worker, 2 * size);
}

/* Reads until there are groups to give, or the task has ended. */
static int take_input(struct aggregation *aggregation, struct error *err) {
    struct op *op = &aggregation->op;
    const struct plan_aggregate *plan = plan_of(aggregation);
    while (!aggregation->has_read_all && !aggregation->is_giving) {
        struct batch *input;
        PROPAGATE(portions_next(&aggregation->portions, op, aggregation->program, &input, err));
        if (input->count > 0)
            PROPAGATE(take_batch(aggregation, input, err));
        aggregation->has_read_all = input->count == 0;
        if (!aggregation->has_read_all && !plan->is_partial && aggregation->groups.count > 1 &&
            !op_has_room(op, 0) && !division_is_final(op))
            return OUTGROWN;
        aggregation->is_giving = aggregation->has_read_all
                                     ? !plan->is_partial || !op_spans_tasks(op)
                                     : is_too_large(aggregation);
    }
    if (aggregation->is_giving && plan->keys.count == 0)
        aggregation->groups.count = 1;
    return 0;
}

static int give_groups(struct aggregation *aggregation, struct error *err) {
    struct op *op = &aggregation->op;
    const struct plan_aggregate *plan = plan_of(aggregation);
    uint32_t first = aggregation->given,
             count = MIN(aggregation->groups.count - first, VECTOR_ROWS);
    for (uint32_t k = 0; k < plan->keys.count; k++) {
        struct vector keys = groups_key(&aggregation->groups, k);
        batch_set(&op->batch, plan->keys.items[k].column, vector_slice(&keys, first));
    }
    for (uint32_t i = 0; i < plan->aggregates.count; i++) {
        struct measure *measure = &aggregation->measures[i];
        struct vector results;
        if (measure->firsts.count > 0)
            results = vector_slice(&measure->firsts.vector, first);
        else
            PROPAGATE(accumulator_results(&measure->accumulator, first + 1, count, &op->scratch,
                                          &results, err));
        batch_set(&op->batch, plan->aggregates.items[i].column, results);
    }
    aggregation->given += count;
    op->batch.count = count;
    return 0;
}

static int aggregate_next(struct op *op, struct error *err) {
    struct aggregation *aggregation = (struct aggregation *)op;
    if (aggregation->is_giving && aggregation->given == aggregation->groups.count)
        clear(aggregation);
    if (op->worker->is_finishing)
        aggregation->is_giving = true;
    else
        PROPAGATE(take_input(aggregation, err));
    if (!aggregation->is_giving || aggregation->given == aggregation->groups.count)
        return 0;
    return give_groups(aggregation, err);
}

static void aggregate_release(struct op *op) {
    struct aggregation *aggregation = (struct aggregation *)op;
    groups_release(&aggregation->groups);
    for (uint32_t i = 0; i < plan_of(aggregation)->aggregates.count; i++) {
        accumulator_release(&aggregation->measures[i].accumulator);
        builder_release(&aggregation->measures[i].firsts);
    }
}

static void aggregate_forget(struct op *op) {
    aggregate_release(op);
    make_states((struct aggregation *)op);
    aggregate_rewind(op);
}

const struct op_class aggregate_class = {.size = sizeof(struct aggregation),
                                         .init = aggregate_init,
                                         .rewind = aggregate_rewind,
                                         .next = aggregate_next,
                                         .release = aggregate_release,
                                         .forget = aggregate_forget};
