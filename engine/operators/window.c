/* Window functions. Holds and sorts a task's rows, then gives them in that order, with the results
 * of the calls, which are computed a batch at a time. */
#include "engine/operators/sliding.h"
#include "engine/operators/window_frame.h"

struct call_state {
    const struct window_call *call;
    uint32_t arguments[WINDOW_MAX_ARGUMENTS]; /* Columns of the rows, or NO_WINDOW_COLUMN. */
    struct frame_cursor cursor;
    struct sliding slidings[FRAME_PARTS];
};

struct window {
    struct op op;
    struct window_rows rows;
    struct call_state *calls;
    bool is_sorted;
    uint32_t given;
    struct window_place place;
};

static void window_init(struct op *op) {
    struct window *window = (struct window *)op;
    const struct plan_window *plan = &op->node->window;
    window_rows_init(&window->rows, op);
    window->calls = ARENA_ARRAY(&op->worker->arena, struct call_state, plan->calls.count);
    for (uint32_t i = 0; i < plan->calls.count; i++) {
        struct call_state *state = &window->calls[i];
        const struct window_call *call = state->call = &plan->calls.items[i];
        for (uint32_t k = 0; k < WINDOW_MAX_ARGUMENTS; k++)
            state->arguments[k] = k < call->arguments.count
                                      ? window_rows_column(&window->rows, call->arguments.items[k])
                                      : NO_WINDOW_COLUMN;
        for (uint32_t part = 0; part < FRAME_PARTS; part++)
            sliding_init(&state->slidings[part], call, &window->rows, state->arguments[0]);
    }
}

static void window_rewind(struct op *op) {
    struct window *window = (struct window *)op;
    window_rows_clear(&window->rows);
    window->is_sorted = false;
    window->given = 0;
    window->place = (struct window_place){0};
}

static int take_input(struct window *window, struct error *err) {
    PROPAGATE(window_rows_fill(&window->rows, err));
    window->is_sorted = true;
    for (uint32_t i = 0; window->rows.count > 0 && i < window->op.node->window.calls.count; i++) {
        struct call_state *state = &window->calls[i];
        PROPAGATE(frame_cursor_start(&state->cursor, &state->call->frame, &window->rows, err));
        for (uint32_t part = 0; part < FRAME_PARTS; part++)
            sliding_restart(&state->slidings[part]);
    }
    return 0;
}

static struct value argument_at(struct window *window, const struct call_state *state,
                                uint32_t argument, uint32_t position) {
    struct sorted_cell cell = window_cell(&window->rows, state->arguments[argument], position);
    struct value value = vector_get(cell.vector, cell.row);
    return value_copy(cell.vector->type, &value, &window->op.scratch);
}

/* The first buckets have one row more than the others. */
static int find_bucket(struct value buckets, const struct window_place *place, struct value *out,
                       struct error *err) {
    if (buckets.is_null)
        return 0;
    if (buckets.integer <= 0)
        return FAIL(err, SQLSTATE_INVALID_NTILE, "argument of ntile must be greater than zero");
    uint32_t count = place->rows.end - place->rows.start, row = place->position - place->rows.start;
    uint32_t size = count / (uint32_t)buckets.integer, larger = count % (uint32_t)buckets.integer;
    *out = (struct value){
        .integer = 1 + (row < larger * (size + 1) ? row / (size + 1) : (row - larger) / size)};
    return 0;
}

static struct value find_neighbour(struct window *window, const struct call_state *state,
                                   const struct window_place *place) {
    struct value distance = state->arguments[1] != NO_WINDOW_COLUMN
                                ? argument_at(window, state, 1, place->position)
                                : (struct value){.integer = 1};
    if (distance.is_null)
        return NULL_VALUE;
    int128 position =
        place->position + (state->call->kind == WINDOW_LAG ? -distance.integer : distance.integer);
    if (position >= place->rows.start && position < place->rows.end)
        return argument_at(window, state, 0, (uint32_t)position);
    return state->arguments[2] != NO_WINDOW_COLUMN ? argument_at(window, state, 2, place->position)
                                                   : NULL_VALUE;
}

static int find_in_frame(struct window *window, struct call_state *state,
                         const struct window_place *place, struct value *out, struct error *err) {
    struct span parts[FRAME_PARTS];
    uint32_t part_count = frame_cursor_next(&state->cursor, &window->rows, place, parts);
    struct value number = {.integer = state->call->kind == WINDOW_FIRST_VALUE};
    for (uint32_t i = 0; state->call->kind == WINDOW_LAST_VALUE && i < part_count; i++)
        number.integer += parts[i].end - parts[i].start;
    if (state->call->kind == WINDOW_NTH_VALUE) {
        number = argument_at(window, state, 1, place->position);
        if (!number.is_null && number.integer <= 0)
            return FAIL(err, SQLSTATE_INVALID_NTH_VALUE,
                        "argument of nth_value must be greater than zero");
    }
    for (uint32_t i = 0; !number.is_null && number.integer > 0 && i < part_count; i++) {
        if (number.integer <= parts[i].end - parts[i].start)
            *out = argument_at(window, state, 0, parts[i].start + (uint32_t)number.integer - 1);
        number.integer -= parts[i].end - parts[i].start;
    }
    return 0;
}

static int compute(struct window *window, struct call_state *state,
                   const struct window_place *place, struct value *out, struct error *err) {
    struct span peers = place->peers;
    uint32_t first = place->rows.start, count = place->rows.end - first;
    *out = NULL_VALUE;
    switch (state->call->kind) {
    case WINDOW_ROW_NUMBER:
        *out = (struct value){.integer = place->position - first + 1};
        return 0;
    case WINDOW_RANK:
        *out = (struct value){.integer = peers.start - first + 1};
        return 0;
    case WINDOW_DENSE_RANK:
        *out = (struct value){.integer = place->group + 1};
        return 0;
    case WINDOW_PERCENT_RANK:
        *out = (struct value){.real = (double)(peers.start - first) / MAX(count - 1, 1)};
        return 0;
    case WINDOW_CUME_DIST:
        *out = (struct value){.real = (double)(peers.end - first) / count};
        return 0;
    case WINDOW_NTILE:
        return find_bucket(argument_at(window, state, 0, first), place, out, err);
    case WINDOW_LAG:
    case WINDOW_LEAD:
        *out = find_neighbour(window, state, place);
        return 0;
    case WINDOW_FIRST_VALUE:
    case WINDOW_LAST_VALUE:
    case WINDOW_NTH_VALUE:
        return find_in_frame(window, state, place, out, err);
    case WINDOW_AGGREGATE:
        break;
    }
    UNREACHABLE();
}

static int aggregate_frames(struct window *window, struct call_state *state,
                            const struct window_place *places, struct value *results,
                            struct error *err) {
    struct span parts[FRAME_PARTS], previous = {0};
    for (uint32_t i = 0; i < window->op.batch.count; i++) {
        uint32_t part_count = frame_cursor_next(&state->cursor, &window->rows, &places[i], parts);
        if (i > 0 && part_count == 1 && parts[0].start == previous.start &&
            parts[0].end == previous.end) {
            results[i] = results[i - 1];
            continue;
        }
        previous = parts[0];
        results[i] = state->call->aggregate == AGGREGATE_COUNT ? (struct value){0} : NULL_VALUE;
        for (uint32_t part = 0; part < part_count; part++)
            PROPAGATE(sliding_add_span(&state->slidings[part], parts[part], &results[i],
                                       &window->op.scratch, err));
    }
    return 0;
}

static int compute_calls(struct window *window, const struct window_place *places,
                         struct error *err) {
    struct op *op = &window->op;
    uint32_t count = op->batch.count;
    struct value *results = arena_take(&op->scratch, count * sizeof *results);
    for (uint32_t k = 0; k < op->node->window.calls.count; k++) {
        struct call_state *state = &window->calls[k];
        uint32_t column = state->call->column;
        if (state->arguments[0] != NO_WINDOW_COLUMN && count > 0)
            window_rows_prefetch(&window->rows, state->arguments[0], places[0].position);
        if (state->call->kind == WINDOW_AGGREGATE)
            PROPAGATE(aggregate_frames(window, state, places, results, err));
        for (uint32_t i = 0; state->call->kind != WINDOW_AGGREGATE && i < count; i++)
            PROPAGATE(compute(window, state, &places[i], &results[i], err));
        batch_set(&op->batch, column,
                  vector_from_values(op_column_type(op, column), results, count, &op->scratch));
    }
    return 0;
}

static int window_next(struct op *op, struct error *err) {
    struct window *window = (struct window *)op;
    if (!window->is_sorted)
        PROPAGATE(take_input(window, err));
    uint32_t start = window->given;
    if (start == window->rows.count)
        return 0;
    op->batch.count = window_rows_batch_size(&window->rows, start);
    struct window_place *places = arena_take(&op->scratch, op->batch.count * sizeof *places);
    for (uint32_t i = 0; i < op->batch.count; i++) {
        window_place_move(&window->place, &window->rows, window->given++);
        places[i] = window->place;
    }
    int rc = compute_calls(window, places, err);
    PROPAGATE(window_rows_show(&window->rows, start, err));
    return rc;
}

static void window_release(struct op *op) {
    struct window *window = (struct window *)op;
    for (uint32_t i = 0; i < op->node->window.calls.count; i++)
        for (uint32_t part = 0; part < FRAME_PARTS; part++)
            sliding_release(&window->calls[i].slidings[part]);
    window_rows_release(&window->rows);
}

const struct op_class window_class = {.size = sizeof(struct window),
                                      .init = window_init,
                                      .rewind = window_rewind,
                                      .next = window_next,
                                      .release = window_release};
