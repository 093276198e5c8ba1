/* The operators that hold no rows: filter, project, limit and append. */
#include "engine/operators/listing.h"
#include "engine/operators/portions.h"
#include "engine/operators/selector.h"

struct filter {
    struct op op;
    struct selector selector;
};

static void filter_init(struct op *op) {
    selector_init(&((struct filter *)op)->selector, op, &op->node->filters);
}

static void pass_columns(struct op *op, const struct batch *input, const struct id_list *ids) {
    ARRAY_FOR_EACH (id, ids)
        op->batch.columns[*id] = input->columns[*id];
    op->batch.count = input->count;
}

static int filter_next(struct op *op, struct error *err) {
    struct op *child = op->children[0];
    struct selection selection = {0};
    while (selection.count == 0) {
        PROPAGATE(op_next(child, err));
        if (child->batch.count == 0)
            return 0;
        arena_reset(&op->scratch);
        PROPAGATE(
            selector_run(&((struct filter *)op)->selector, &child->batch, NULL, &selection, err));
    }
    uint32_t count = child->batch.count;
    if (selection.count == count || (op->may_mask && selection_is_dense(&selection, count))) {
        pass_columns(op, &child->batch, &op->node->outputs);
        op->mask = selection.mask;
        op->passing_count = selection.count;
        return 0;
    }
    uint32_t *rows = arena_take(&op->scratch, (selection.count + ROWS_SLACK) * sizeof *rows);
    selection_list(&selection, op_isa(op), count, 0, rows);
    batch_select(&op->batch, &child->batch, &op->node->outputs, rows, selection.count);
    return 0;
}

const struct op_class filter_class = {
    .size = sizeof(struct filter), .init = filter_init, .next = filter_next};

struct project {
    struct op op;
    struct id_list passed, computed;
    struct program *program;
    struct vector *results;
    struct portions portions;
};

static void project_init(struct op *op) {
    struct project *project = (struct project *)op;
    struct arena *arena = &op->worker->arena;
    struct expr_list exprs = {0};
    project->passed = op_outputs_from(op, op->children[0]);
    ARRAY_FOR_EACH (projection, &op->node->projections) {
        if (projection->expr->kind != EXPR_COLUMN) {
            ARRAY_PUSH(arena, &exprs, projection->expr);
            ARRAY_PUSH(arena, &project->computed, projection->column);
        }
    }
    project->program = op_compile(op, exprs.items, exprs.count);
    project->results = ARENA_ARRAY(arena, struct vector, exprs.count);
}

static void project_rewind(struct op *op) {
    ((struct project *)op)->portions.left = 0;
}

static int project_next(struct op *op, struct error *err) {
    struct project *project = (struct project *)op;
    struct batch *input;
    PROPAGATE(portions_next(&project->portions, op, project->program, &input, err));
    if (input->count == 0)
        return 0;
    PROPAGATE(program_run(project->program, input, project->results, err));
    pass_columns(op, input, &project->passed);
    for (uint32_t i = 0; i < project->computed.count; i++)
        batch_set(&op->batch, project->computed.items[i], project->results[i]);
    ARRAY_FOR_EACH (projection, &op->node->projections) /* A renamed column stays late. */
        if (projection->expr->kind == EXPR_COLUMN)
            op->batch.columns[projection->column] = input->columns[projection->expr->column];
    return 0;
}

const struct op_class project_class = {.size = sizeof(struct project),
                                       .init = project_init,
                                       .rewind = project_rewind,
                                       .next = project_next};

struct limit {
    struct op op;
    uint64_t skipped, given;
};

static void limit_rewind(struct op *op) {
    struct limit *limit = (struct limit *)op;
    if (!op_spans_tasks(op))
        limit->skipped = limit->given = 0;
}

static int limit_next(struct op *op, struct error *err) {
    struct limit *limit = (struct limit *)op;
    struct op *child = op->children[0];
    while (limit->given < op->node->limit.count) {
        PROPAGATE(op_next(child, err));
        uint32_t count = child->batch.count;
        if (count == 0)
            return 0;
        uint32_t start = (uint32_t)MIN(count, op->node->limit.offset - limit->skipped);
        limit->skipped += start;
        if (start == count)
            continue;
        ARRAY_FOR_EACH (id, &op->node->outputs)
            batch_set(&op->batch, *id, vector_slice(batch_column(&child->batch, *id), start));
        op->batch.count = (uint32_t)MIN(count - start, op->node->limit.count - limit->given);
        limit->given += op->batch.count;
        return 0;
    }
    return 0;
}

const struct op_class limit_class = {
    .size = sizeof(struct limit), .rewind = limit_rewind, .next = limit_next};

struct append {
    struct op op;
    uint32_t current;
};

static void append_rewind(struct op *op) {
    ((struct append *)op)->current = 0;
}

static int append_next(struct op *op, struct error *err) {
    struct append *append = (struct append *)op;
    for (; append->current < op->node->children.count; append->current++) {
        struct op *child = op->children[append->current];
        PROPAGATE(op_next(child, err));
        if (child->batch.count == 0)
            continue;
        const struct id_list *sources = &op->node->append_sources.items[append->current];
        for (uint32_t i = 0; i < sources->count; i++)
            op->batch.columns[op->node->outputs.items[i]] = child->batch.columns[sources->items[i]];
        op->batch.count = child->batch.count;
        break;
    }
    return 0;
}

const struct op_class append_class = {
    .size = sizeof(struct append), .rewind = append_rewind, .next = append_next};
