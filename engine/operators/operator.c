#include "engine/operators/operator.h"

#include "engine/spill/division.h"
#include "engine/spill/workspace.h"

static const struct op_class *const classes[] = {
    [PLAN_SCAN] = &scan_class,
    [PLAN_RECEIVE] = &receive_class,
    [PLAN_VALUES] = &values_class,
    [PLAN_SERIES] = &series_class,
    [PLAN_SYSTEM_VIEW] = &system_view_class,
    [PLAN_FILTER] = &filter_class,
    [PLAN_PROJECT] = &project_class,
    [PLAN_JOIN] = &join_class,
    [PLAN_AGGREGATE] = &aggregate_class,
    [PLAN_SORT] = &sort_class,
    [PLAN_LIMIT] = &limit_class,
    [PLAN_WINDOW] = &window_class,
    [PLAN_RECURSION] = &recursion_class,
    [PLAN_WORKING_ROWS] = &working_rows_class,
    [PLAN_APPEND] = &append_class,
};

struct op *op_create(struct worker *worker, const struct plan_node *node) {
    const struct op_class *class = classes[node->kind];
    struct op *op = arena_new(&worker->arena, 1, class->size);
    op->class = class;
    op->node = node;
    op->worker = worker;
    op->scratch.budget = op->budget.parent = worker->arena.budget;
    op->budget.limit = SIZE_MAX;
    batch_init(&op->batch, op_plan(op)->column_types.count, &worker->arena, &op->scratch);
    op->children = ARENA_ARRAY(&worker->arena, struct op *, node->children.count);
    for (uint32_t i = 0; i < node->children.count; i++)
        op->children[i] = op_create(worker, node->children.items[i]);
    if (class->init)
        class->init(op);
    return op;
}

void op_rewind(struct op *op) {
    if (op->replay) {
        replay_rewind(op->replay);
        return;
    }
    if (op->division)
        division_end(op);
    for (uint32_t i = 0; i < op->node->children.count; i++)
        op_rewind(op->children[i]);
    if (op->class->rewind)
        op->class->rewind(op);
}

int op_next(struct op *op, struct error *err) {
    do {
        PROPAGATE(op_check_interrupt(op, err));
        arena_reset(&op->scratch);
        op->batch.count = 0;
        op->mask = NULL;
        if (op->replay)
            return replay_next(op, err);
        int rc;
        while ((rc = op->class->next(op, err)) == OUTGROWN && op->class->forget)
            PROPAGATE(division_divide(op, err));
        if (rc != 0)
            return -1;
    } while (op->batch.count == 0 && op->division && division_advance(op));
    op->worker->node_rows[op->node->id] += op->mask ? op->passing_count : op->batch.count;
    return 0;
}

void op_release(struct op *op) {
    if (op->division)
        division_end(op);
    for (uint32_t i = 0; i < op->node->children.count; i++)
        op_release(op->children[i]);
    if (op->class->release)
        op->class->release(op);
    arena_release(&op->scratch);
}

struct program *op_compile(struct op *op, struct expr *const *exprs, uint32_t count) {
    return program_compile(exprs, count, &op->worker->programs, &op->worker->arena);
}

struct id_list op_outputs_from(struct op *op, const struct op *child) {
    struct id_list passed = {0};
    ARRAY_FOR_EACH (id, &op->node->outputs)
        if (id_list_find(&child->node->outputs, *id) >= 0)
            id_list_add(&op->worker->arena, &passed, *id);
    return passed;
}

bool op_holds_rows(const struct op *root) {
    const struct plan_node *node = root->node;
    return node->kind == PLAN_SORT || (node->kind == PLAN_AGGREGATE && node->aggregate.is_partial);
}

bool op_spans_tasks(const struct op *op) {
    const struct stage *stage = op->worker->stage;
    return stage->kind != STAGE_AT_GATEWAY && op->node == stage->root;
}

bool worker_has_room(const struct worker *worker, size_t size) {
    const struct inputs *inputs = worker->inputs;
    return !inputs->forces_spills && workspace_has_room_for_operator(inputs->workspace, size);
}
