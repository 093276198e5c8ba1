/* generate_series: one series, or one for each row of the child. */
#include "engine/operators/operator.h"
#include "types/datetime.h"
#include "types/numeric.h"

enum { START, STOP, STEP, BOUND_COUNT };

struct series {
    struct op op;
    struct program *program;
    struct id_list passed;
    struct batch one_row, *input; /* The input is one_row if there is no child. */
    struct arena held;            /* For next, if it is a wide numeric. */
    struct vector bounds[BOUND_COUNT];
    uint32_t rows_started, row_count; /* Of the input. */
    bool has_input;
    struct value next, stop, step;
    int direction; /* Of the step, or 0 between series. */
};

static void series_init(struct op *op) {
    struct series *series = (struct series *)op;
    struct expr **bounds = ARENA_ARRAY(&op->worker->arena, struct expr *, BOUND_COUNT);
    bounds[START] = op->node->series.start;
    bounds[STOP] = op->node->series.stop;
    bounds[STEP] = op->node->series.step;
    series->program = op_compile(op, bounds, BOUND_COUNT);
    series->one_row = (struct batch){.count = 1, .arena = &op->worker->arena};
    series->input = op->node->children.count > 0 ? &op->children[0]->batch : &series->one_row;
    if (op->node->children.count > 0)
        series->passed = op_outputs_from(op, op->children[0]);
}

static void series_rewind(struct op *op) {
    struct series *series = (struct series *)op;
    series->rows_started = series->row_count = 0;
    series->direction = 0;
    series->has_input = true;
}

static int read_input(struct series *series, struct error *err) {
    bool has_child = series->op.node->children.count > 0;
    if (has_child)
        PROPAGATE(op_next(series->op.children[0], err));
    series->rows_started = 0;
    series->row_count = series->input->count;
    series->has_input = has_child && series->row_count > 0;
    return series->row_count > 0 ? program_run(series->program, series->input, series->bounds, err)
                                 : 0;
}

static int start_series(struct series *series, struct error *err) {
    uint32_t row = series->rows_started++;
    series->next = vector_get(&series->bounds[START], row);
    series->stop = vector_get(&series->bounds[STOP], row);
    series->step = vector_get(&series->bounds[STEP], row);
    if (series->next.is_null || series->stop.is_null || series->step.is_null)
        return 0;
    int sign =
        value_compare(series->op.node->series.step->type.id, &series->step, &(struct value){0});
    if (sign == 0)
        return FAIL(err, SQLSTATE_INVALID_PARAMETER, "step size cannot equal zero");
    series->direction = COMPARE(sign, 0);
    return 0;
}

static int take_step(struct series *series, enum type_id type, struct error *err) {
    if (type == TYPE_NUMERIC)
        return numeric_add(&series->next, &series->step, &series->op.scratch, &series->next, err);
    if (series->op.node->series.step->type.id != TYPE_INTERVAL) {
        series->next.integer += series->step.integer;
        return 0;
    }
    int64_t timestamp = 0;
    PROPAGATE(
        timestamp_add((int64_t)series->next.integer, &series->step.interval, &timestamp, err));
    series->next.integer = timestamp;
    return 0;
}

static int series_next(struct op *op, struct error *err) {
    struct series *series = (struct series *)op;
    enum type_id type = op_column_type(op, op->node->series.column);
    struct value *values = arena_take(&op->scratch, VECTOR_ROWS * sizeof *values);
    uint32_t *rows = arena_take(&op->scratch, VECTOR_ROWS * sizeof *rows), count = 0;
    series->next = value_copy(type, &series->next, &op->scratch);
    while (count < VECTOR_ROWS) {
        if (series->direction == 0 && series->rows_started < series->row_count) {
            PROPAGATE(start_series(series, err));
        } else if (series->direction == 0) {
            if (count > 0 || !series->has_input)
                break;
            PROPAGATE(read_input(series, err));
        } else if (value_compare(type, &series->next, &series->stop) * series->direction > 0) {
            series->direction = 0;
        } else {
            rows[count] = series->rows_started - 1;
            values[count++] = series->next;
            PROPAGATE(take_step(series, type, err));
        }
    }
    arena_reset(&series->held);
    series->next =
        series->direction != 0 ? value_copy(type, &series->next, &series->held) : NULL_VALUE;
    if (count > 0) {
        batch_select(&op->batch, series->input, &series->passed, rows, count);
        batch_set(&op->batch, op->node->series.column,
                  vector_from_values(type, values, count, &op->scratch));
    }
    return 0;
}

static void series_release(struct op *op) {
    arena_release(&((struct series *)op)->held);
}

const struct op_class series_class = {sizeof(struct series), series_init, series_rewind,
                                      series_next, series_release};
