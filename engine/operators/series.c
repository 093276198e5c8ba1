/* Functions that return sets. The generators run in step, once or for each row of the child, and
 * one that ends before the others gives NULLs. */
#include "engine/expr/function.h"
#include "engine/operators/operator.h"
#include "types/array.h"
#include "types/numeric.h"
#include "types/zone.h"

enum { START, STOP, STEP, ZONE, MAX_ARGUMENTS };

struct stream {
    enum generator_kind kind;
    enum type_id type;
    const struct vector *arguments;
    struct value *values; /* Of the batch that is being made. */
    struct value next, stop, step;
    int direction; /* Of a range's step; 0 once the stream has ended. */
    bool needs_zone;
    const struct zone *zone;
    struct array array;
};

struct series {
    struct op op;
    struct program *program;
    struct vector *arguments;
    struct stream *streams;
    uint32_t stream_count;
    struct id_list passed;
    struct batch one_row, *input;     /* The input is one_row if there is no child. */
    struct arena held;                /* For next values that are wide numerics. */
    uint32_t rows_started, row_count; /* Of the input. */
    bool has_input, is_running;
    uint64_t given; /* For the row that is running. */
};

static void series_init(struct op *op) {
    struct series *series = (struct series *)op;
    const struct generator_list *generators = &op->node->generators;
    struct arena *arena = &op->worker->arena;
    struct expr_list exprs = {0};
    series->stream_count = generators->count;
    series->streams = ARENA_ARRAY(arena, struct stream, generators->count);
    series->arguments =
        ARENA_ARRAY(arena, struct vector, (size_t)MAX_ARGUMENTS * generators->count);
    for (uint32_t i = 0; i < generators->count; i++) {
        const struct generator *generator = &generators->items[i];
        series->streams[i] = (struct stream){.kind = generator->kind,
                                             .type = op_column_type(op, generator->column),
                                             .arguments = series->arguments + exprs.count,
                                             .needs_zone = generator->arguments.count > ZONE};
        ARRAY_FOR_EACH (argument, &generator->arguments)
            ARRAY_PUSH(arena, &exprs, *argument);
    }
    series->program = op_compile(op, exprs.items, exprs.count);
    series->one_row = (struct batch){.count = 1, .arena = arena};
    series->input = op->node->children.count > 0 ? &op->children[0]->batch : &series->one_row;
    if (op->node->children.count > 0)
        series->passed = op_outputs_from(op, op->children[0]);
}

static void series_rewind(struct op *op) {
    struct series *series = (struct series *)op;
    series->rows_started = series->row_count = 0;
    series->is_running = false;
    series->has_input = true;
}

static int read_input(struct series *series, struct error *err) {
    bool has_child = series->op.node->children.count > 0;
    if (has_child)
        PROPAGATE(op_next(series->op.children[0], err));
    series->rows_started = 0;
    series->row_count = series->input->count;
    series->has_input = has_child && series->row_count > 0;
    return series->row_count > 0
               ? program_run(series->program, series->input, series->arguments, err)
               : 0;
}

static int start_range(struct stream *stream, uint32_t row, struct error *err) {
    stream->stop = vector_get(&stream->arguments[STOP], row);
    stream->step = vector_get(&stream->arguments[STEP], row);
    stream->direction = 0;
    if (stream->next.is_null || stream->stop.is_null || stream->step.is_null)
        return 0;
    if (stream->type == TYPE_NUMERIC && (numeric_classify(&stream->next) != NUMERIC_FINITE ||
                                         numeric_classify(&stream->stop) != NUMERIC_FINITE ||
                                         numeric_classify(&stream->step) != NUMERIC_FINITE))
        return FAIL(err, SQLSTATE_INVALID_PARAMETER, "the bounds of a series must be finite");
    int sign = value_compare(stream->arguments[STEP].type, &stream->step, &(struct value){0});
    if (sign == 0)
        return FAIL(err, SQLSTATE_INVALID_PARAMETER, "step size cannot equal zero");
    stream->direction = COMPARE(sign, 0);
    return 0;
}

static int start_row(struct series *series, struct error *err) {
    uint32_t row = series->rows_started++;
    series->given = 0;
    series->is_running = true;
    for (uint32_t i = 0; i < series->stream_count; i++) {
        struct stream *stream = &series->streams[i];
        if (stream->kind != GENERATOR_ORDINALS)
            stream->next = vector_get(&stream->arguments[START], row);
        if (stream->needs_zone) {
            struct text name = vector_get(&stream->arguments[ZONE], row).text;
            PROPAGATE(zone_find(text_data(&name), name.size, &series->op.worker->arena,
                                &stream->zone, err));
            stream->needs_zone = false;
        }
        if (stream->kind == GENERATOR_RANGE)
            PROPAGATE(start_range(stream, row, err));
        if (stream->kind == GENERATOR_ARRAY)
            stream->array = stream->next.is_null ? (struct array){0}
                                                 : array_open(type_scalar(stream->arguments->type),
                                                              &stream->next.text);
    }
    return 0;
}

/* Months and days are added to what clocks show, and the rest to the instant. */
static int add_in_zone(const struct zone *zone, int64_t instant, const struct interval *step,
                       int64_t *out, struct error *err) {
    if (step->months != 0 || step->days != 0) {
        PROPAGATE(zone_to_local(zone, instant, &instant, err));
        PROPAGATE(
            timestamp_add(instant, &(struct interval){0, step->days, step->months}, &instant, err));
        PROPAGATE(zone_from_local(zone, instant, &instant, err));
    }
    return timestamp_add(instant, &(struct interval){.micros = step->micros}, out, err);
}

static int take_step(struct stream *stream, struct arena *arena, struct error *err) {
    if (stream->type == TYPE_NUMERIC)
        return numeric_add(&stream->next, &stream->step, arena, &stream->next, err);
    if (!type_is_timestamp(stream->type)) {
        stream->next.integer += stream->step.integer;
        return 0;
    }
    int64_t timestamp = 0;
    PROPAGATE(add_in_zone(stream->zone, (int64_t)stream->next.integer, &stream->step.interval,
                          &timestamp, err));
    stream->next.integer = timestamp;
    return 0;
}

static bool is_in_range(const struct stream *stream) {
    int order = stream->type == TYPE_NUMERIC ? numeric_compare(&stream->next, &stream->stop)
                                             : COMPARE(stream->next.integer, stream->stop.integer);
    return stream->direction != 0 && order * stream->direction <= 0;
}

/* Puts each stream's next value in the slot, and ends the row if none had one. */
static int generate(struct series *series, uint32_t slot, struct error *err) {
    series->is_running = false;
    for (uint32_t i = 0; i < series->stream_count; i++) {
        struct stream *stream = &series->streams[i];
        struct value *value = &stream->values[slot];
        bool has_value = stream->kind == GENERATOR_RANGE ? is_in_range(stream)
                         : stream->kind == GENERATOR_ARRAY
                             ? series->given < stream->array.count
                             : stream->kind == GENERATOR_ONE && series->given == 0;
        series->is_running |= has_value;
        if (stream->kind == GENERATOR_ORDINALS)
            *value = (struct value){.integer = series->given + 1};
        else if (has_value && stream->kind == GENERATOR_ARRAY)
            *value = array_get(&stream->array, (uint32_t)series->given);
        else
            *value = has_value ? stream->next : NULL_VALUE;
        if (!value->is_null && stream->kind == GENERATOR_ARRAY &&
            stream->array.type != stream->type)
            PROPAGATE(cast_value(NULL, stream->array.type, type_of(stream->type), true, value,
                                 &series->op.scratch, err));
        if (has_value && stream->kind == GENERATOR_RANGE)
            PROPAGATE(take_step(stream, &series->op.scratch, err));
    }
    series->given++;
    return 0;
}

static void copy_next_values(struct series *series, struct arena *arena) {
    for (uint32_t i = 0; series->is_running && i < series->stream_count; i++)
        if (series->streams[i].kind == GENERATOR_RANGE)
            series->streams[i].next =
                value_copy(series->streams[i].type, &series->streams[i].next, arena);
}

static int series_next(struct op *op, struct error *err) {
    struct series *series = (struct series *)op;
    uint32_t *rows = arena_take(&op->scratch, VECTOR_ROWS * sizeof *rows), count = 0;
    for (uint32_t i = 0; i < series->stream_count; i++)
        series->streams[i].values = arena_take(&op->scratch, sizeof(struct value[VECTOR_ROWS]));
    copy_next_values(series, &op->scratch);
    while (count < VECTOR_ROWS) {
        if (series->is_running) {
            PROPAGATE(generate(series, count, err));
            rows[count] = series->rows_started - 1;
            count += series->is_running;
        } else if (series->rows_started < series->row_count) {
            PROPAGATE(start_row(series, err));
        } else if (count == 0 && series->has_input) {
            PROPAGATE(read_input(series, err));
        } else {
            break;
        }
    }
    arena_reset(&series->held);
    copy_next_values(series, &series->held);
    if (count == 0)
        return 0;
    batch_select(&op->batch, series->input, &series->passed, rows, count);
    for (uint32_t i = 0; i < series->stream_count; i++)
        batch_set(&op->batch, op->node->generators.items[i].column,
                  vector_from_values(series->streams[i].type, series->streams[i].values, count,
                                     &op->scratch));
    return 0;
}

static void series_release(struct op *op) {
    arena_release(&((struct series *)op)->held);
}

const struct op_class series_class = {.size = sizeof(struct series),
                                      .init = series_init,
                                      .rewind = series_rewind,
                                      .next = series_next,
                                      .release = series_release};
