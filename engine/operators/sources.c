/* The simple leaves: exchanges, VALUES and system views. */
#include "engine/operators/operator.h"
#include "engine/spill/spill.h"

struct receive {
    struct op op;
    const struct row_chunk *chunk;
    struct parcel *loaded; /* The chunk's rows, if they were spilled. */
    uint32_t position, row;
};

static void receive_rewind(struct op *op) {
    struct receive *receive = (struct receive *)op;
    receive->chunk = NULL;
    receive->position = 0;
}

static int load_chunk(struct receive *receive, struct error *err) {
    const struct plan *plan = op_plan(&receive->op);
    const struct stage *source = &plan->stages.items[receive->op.node->receive.stage];
    PROPAGATE(spill_read(receive->chunk->spill, &receive->chunk->extent, plan,
                         &source->root->outputs, &receive->loaded, err));
    receive->chunk = &receive->loaded->chunk;
    return 0;
}

static int receive_next(struct op *op, struct error *err) {
    struct receive *receive = (struct receive *)op;
    struct inputs *inputs = op->worker->inputs;
    while (!receive->chunk || receive->row == receive->chunk->count) {
        PROPAGATE(inputs->read_chunk(inputs, op->node->receive.stage, op->worker->fragment,
                                     receive->position, &receive->chunk, err));
        if (!receive->chunk)
            return 0;
        if (receive->chunk->spill)
            PROPAGATE(load_chunk(receive, err));
        receive->position++;
        receive->row = 0;
    }
    for (uint32_t i = 0; i < op->node->outputs.count; i++) {
        const struct vector *column = &receive->chunk->columns[op->node->receive.sources.items[i]];
        batch_set(&op->batch, op->node->outputs.items[i], vector_slice(column, receive->row));
    }
    op->batch.count = MIN(receive->chunk->count - receive->row, VECTOR_ROWS);
    receive->row += op->batch.count;
    return 0;
}

static void receive_release(struct op *op) {
    parcel_free(((struct receive *)op)->loaded);
}

const struct op_class receive_class = {.size = sizeof(struct receive),
                                       .rewind = receive_rewind,
                                       .next = receive_next,
                                       .release = receive_release};

struct values {
    struct op op;
    uint32_t row;
};

static void values_rewind(struct op *op) {
    ((struct values *)op)->row = 0;
}

static int values_next(struct op *op, struct error *err) {
    struct values *values = (struct values *)op;
    const struct id_list *outputs = &op->node->outputs;
    uint32_t count = MIN(op->node->values.row_count - values->row, VECTOR_ROWS);
    for (uint32_t c = 0; c < outputs->count; c++) {
        struct value *cells = ARENA_ARRAY(&op->scratch, struct value, count);
        for (size_t i = 0; i < count; i++)
            PROPAGATE(
                expr_evaluate(op->node->values.cells.items[(values->row + i) * outputs->count + c],
                              NULL, NULL, &op->scratch, &cells[i], err));
        uint32_t id = outputs->items[c];
        batch_set(&op->batch, id,
                  vector_from_values(op_column_type(op, id), cells, count, &op->scratch));
    }
    values->row += count;
    op->batch.count = count;
    return 0;
}

const struct op_class values_class = {
    .size = sizeof(struct values), .rewind = values_rewind, .next = values_next};

struct view_rows {
    struct op op;
    struct row_set rows;
    uint32_t row;
};

int view_rows_add(struct view_rows *rows, const struct value *values, struct error *err) {
    const struct id_list *positions = &rows->op.node->system_view.view_columns;
    for (uint32_t i = 0; i < positions->count; i++)
        PROPAGATE(builder_append_value(&rows->rows.columns[i], &values[positions->items[i]], err));
    rows->rows.count++;
    return 0;
}

static void system_view_rewind(struct op *op) {
    ((struct view_rows *)op)->row = 0;
}

static int system_view_next(struct op *op, struct error *err) {
    struct view_rows *view = (struct view_rows *)op;
    if (!view->rows.ids) {
        row_set_init(&view->rows, op_plan(op), &op->node->outputs, op->scratch.budget);
        PROPAGATE(op->node->system_view.view->fill(op->worker->connection, view, err));
    }
    op->batch.count = MIN(view->rows.count - view->row, VECTOR_ROWS);
    row_set_show(&view->rows, &op->batch, view->row, NULL);
    view->row += op->batch.count;
    return 0;
}

static void system_view_release(struct op *op) {
    row_set_release(&((struct view_rows *)op)->rows);
}

const struct op_class system_view_class = {.size = sizeof(struct view_rows),
                                           .rewind = system_view_rewind,
                                           .next = system_view_next,
                                           .release = system_view_release};
