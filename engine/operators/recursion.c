/* WITH RECURSIVE. Gives the rows of its first child, then runs its second over and over, each time
 * on the rows of the round before, until a round gives none. Rows are passed on as they come, so a
 * LIMIT above can end an endless recursion. */
#include "engine/operators/groups.h"
#include "engine/operators/join_build.h"
#include "engine/operators/row_set.h"

#define FREE_GROUP_SLOTS (1 << 16)

struct recursion {
    struct op op;
    uint32_t child;
    struct row_set working, found;
    ARRAY(struct join_build *) changing_builds; /* The other joins keep their tables. */
    struct groups seen;
    struct grouping grouping;
};

struct working_rows {
    struct op op;
    const struct row_set *rows;
    uint32_t given;
};

/* Returns whether the op reads the recursion's working rows. */
static bool connect_readers(struct recursion *recursion, struct op *op) {
    const struct plan_node *node = op->node;
    bool reads = node->kind == PLAN_WORKING_ROWS &&
                 node->working_rows.recursion == recursion->op.node->recursion.number;
    if (reads)
        ((struct working_rows *)op)->rows = &recursion->working;
    for (uint32_t i = 0; i < node->children.count; i++) {
        if (!connect_readers(recursion, op->children[i]))
            continue;
        reads = true;
        if (node->kind == PLAN_JOIN && i == 1)
            ARRAY_PUSH(&op->worker->arena, &recursion->changing_builds, (struct join_build *)op);
    }
    return reads;
}

static void recursion_init(struct op *op) {
    struct recursion *recursion = (struct recursion *)op;
    const struct id_list *columns = &op->node->recursion.columns;
    struct arena *arena = &op->worker->arena;
    enum type_id *types = ARENA_ARRAY(arena, enum type_id, columns->count);
    for (uint32_t i = 0; i < columns->count; i++)
        types[i] = op_column_type(op, columns->items[i]);
    groups_init(&recursion->seen, types, columns->count, FREE_GROUP_SLOTS, op_isa(op),
                arena->budget);
    row_set_init(&recursion->working, op_plan(op), columns, arena->budget);
    row_set_init(&recursion->found, op_plan(op), columns, arena->budget);
    connect_readers(recursion, op->children[1]);
}

static void recursion_rewind(struct op *op) {
    struct recursion *recursion = (struct recursion *)op;
    recursion->child = 0;
    row_set_clear(&recursion->found);
    groups_clear(&recursion->seen);
}

static void start_round(struct recursion *recursion) {
    struct row_set spare = recursion->working;
    recursion->working = recursion->found;
    recursion->found = spare;
    row_set_clear(&recursion->found);
    ARRAY_FOR_EACH (build, &recursion->changing_builds)
        (*build)->is_built = false;
    recursion->child = 1;
    op_rewind(recursion->op.children[1]);
}

static int drop_seen_rows(struct recursion *recursion, struct error *err) {
    struct op *op = &recursion->op;
    const struct id_list *columns = &op->node->recursion.columns;
    struct grouping *grouping = &recursion->grouping;
    struct vector *keys = ARENA_ARRAY(&op->scratch, struct vector, columns->count);
    for (uint32_t i = 0; i < columns->count; i++)
        keys[i] = *batch_column(&op->batch, columns->items[i]);
    grouping->row_count = op->batch.count;
    PROPAGATE(groups_find(&recursion->seen, keys, grouping, &op->scratch, err));
    batch_select(&op->batch, &op->batch, columns, grouping->new_rows, grouping->new_count);
    return 0;
}

static int recursion_next(struct op *op, struct error *err) {
    struct recursion *recursion = (struct recursion *)op;
    const struct plan_recursion *plan = &op->node->recursion;
    while (op->batch.count == 0) {
        struct op *child = op->children[recursion->child];
        PROPAGATE(op_next(child, err));
        if (child->batch.count == 0 && recursion->found.count == 0)
            return 0;
        if (child->batch.count == 0) {
            start_round(recursion);
            continue;
        }
        arena_reset(&op->scratch);
        for (uint32_t i = 0; i < plan->columns.count; i++)
            op->batch.columns[plan->columns.items[i]] =
                child->batch.columns[plan->sources[recursion->child].items[i]];
        op->batch.count = child->batch.count;
        if (plan->is_distinct)
            PROPAGATE(drop_seen_rows(recursion, err));
    }
    return row_set_append(&recursion->found, &op->batch, NULL, op->batch.count, err);
}

static void recursion_release(struct op *op) {
    struct recursion *recursion = (struct recursion *)op;
    row_set_release(&recursion->working);
    row_set_release(&recursion->found);
    groups_release(&recursion->seen);
}

const struct op_class recursion_class = {.size = sizeof(struct recursion),
                                         .init = recursion_init,
                                         .rewind = recursion_rewind,
                                         .next = recursion_next,
                                         .release = recursion_release};

static void working_rows_rewind(struct op *op) {
    ((struct working_rows *)op)->given = 0;
}

static int working_rows_next(struct op *op, struct error *err UNUSED) {
    struct working_rows *reader = (struct working_rows *)op;
    for (uint32_t i = 0; i < op->node->outputs.count; i++) {
        const struct builder *column =
            &reader->rows->columns[op->node->working_rows.positions.items[i]];
        batch_set(&op->batch, op->node->outputs.items[i],
                  vector_slice(&column->vector, reader->given));
    }
    op->batch.count = MIN(reader->rows->count - reader->given, VECTOR_ROWS);
    reader->given += op->batch.count;
    return 0;
}

const struct op_class working_rows_class = {
    .size = sizeof(struct working_rows), .rewind = working_rows_rewind, .next = working_rows_next};
