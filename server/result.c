#include "server/result.h"

#include "server/connection.h"

enum { MAX_RESULT_COLUMNS = 1664 };

static bool have_same_types(const struct row_shape *a, const struct row_shape *b) {
    bool are_same = a->column_count == b->column_count;
    for (uint32_t i = 0; are_same && i < a->column_count; i++)
        are_same = a->types[i].id == b->types[i].id;
    return are_same;
}

int result_begin(struct result *result, const struct row_shape *shape, struct error *err) {
    if (shape->column_count > MAX_RESULT_COLUMNS)
        return FAIL(err, SQLSTATE_TOO_MANY_COLUMNS, "target lists can have at most %d entries",
                    MAX_RESULT_COLUMNS);
    if (result->promised && !have_same_types(result->promised, shape))
        return FAIL(err, SQLSTATE_UNSUPPORTED, "cached plan must not change result type");
    if (!result->promised && result->row_limit > 0)
        reply_row_description(&result->connection->wire, shape);
    result->shape = result->promised ? *result->promised : *shape;
    result->held.directory = own_config(result->connection->parts)->disks.items[0];
    result->has_begun = true;
    return 0;
}

int result_add_row(struct result *result, const struct value *values, struct error *err) {
    if (result->sent_count == result->row_limit)
        return row_file_add(&result->held, &result->shape, values, err);
    struct wire *wire = &result->connection->wire;
    struct buffer_bound bound;
    result->sent_count++;
    buffer_bound_enter(&bound, result->may_be_committed ? NULL : wire->budget);
    reply_row(wire, &result->shape, connection_settings_zone(&result->connection->settings),
              values);
    PROPAGATE(wire_leave_bound(wire, &bound, err));
    return wire_flush_if_full(wire, err);
}

int result_add_rows(struct result *result, const struct result_rows *rows, struct error *err) {
    struct value values[MAX_RESULT_COLUMNS];
    for (uint32_t row = 0; row < rows->count; row++) {
        for (uint32_t i = 0; i < result->shape.column_count; i++)
            values[i] = vector_get(&rows->columns[i], row);
        PROPAGATE(result_add_row(result, values, err));
    }
    return 0;
}

int result_step(struct result *result, bool is_backward, uint64_t limit, struct result *to,
                uint64_t *count, struct error *err) {
    uint64_t start = result->position, end = result->held.count + 1;
    uint64_t steps_left = is_backward ? start : end - start;
    *count = MIN(limit, steps_left > 0 ? steps_left - 1 : 0);
    result->position =
        is_backward ? start - MIN(limit, steps_left) : start + MIN(limit, steps_left);
    struct value values[MAX_RESULT_COLUMNS];
    for (uint64_t step = 1; to && step <= *count; step++) {
        uint64_t position = is_backward ? start - step : start + step;
        PROPAGATE(connection_check_interrupt(result->connection, err));
        PROPAGATE(row_file_read(&result->held, &result->shape, position - 1, values, err));
        PROPAGATE(result_add_row(to, values, err));
    }
    return 0;
}

int result_resume(struct result *result, uint64_t row_limit, struct error *err) {
    uint64_t count = 0;
    result->row_limit = row_limit;
    result->sent_count = 0;
    return result_step(result, false, row_limit, result, &count, err);
}

void result_release(struct result *result) {
    row_file_release(&result->held);
}

struct row_shape row_shape_copy(const struct row_shape *shape, struct arena *arena) {
    const char **names = ARENA_ARRAY(arena, const char *, shape->column_count);
    struct type *types = ARENA_ARRAY(arena, struct type, shape->column_count);
    for (uint32_t i = 0; i < shape->column_count; i++) {
        names[i] = arena_string(arena, shape->names[i]);
        types[i] = shape->types[i];
    }
    return (struct row_shape){
        .column_count = shape->column_count,
        .names = names,
        .types = types,
        .origins = shape->origins ? arena_copy(arena, shape->origins,
                                               shape->column_count * sizeof *shape->origins)
                                  : NULL};
}
