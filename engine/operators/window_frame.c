#include "engine/operators/window_frame.h"

#include "types/numeric.h"

static bool has_offset(const struct frame_bound *bound) {
    return bound->kind == BOUND_PRECEDING || bound->kind == BOUND_FOLLOWING;
}

static bool is_valid_offset(enum type_id type, const struct value *offset) {
    if (type_is_float(type))
        return offset->real >= 0;
    if (type == TYPE_NUMERIC && numeric_classify(offset) == NUMERIC_NAN)
        return false;
    return value_compare(type, offset, &(struct value){0}) >= 0;
}

int frame_cursor_start(struct frame_cursor *cursor, const struct window_frame *frame,
                       struct window_rows *rows, struct error *err) {
    *cursor = (struct frame_cursor){.frame = frame};
    for (uint32_t side = 0; side < 2; side++) {
        if (!has_offset(&frame->bounds[side]))
            continue;
        const char *name = side == FRAME_START ? "starting" : "ending";
        const struct frame_bound *bound = &frame->bounds[side];
        struct sorted_cell cell = window_cell(rows, window_rows_column(rows, bound->offset), 0);
        struct value offset = vector_get(cell.vector, cell.row);
        if (offset.is_null)
            return FAIL(err, SQLSTATE_NULL_NOT_ALLOWED, "frame %s offset must not be null", name);
        if (!is_valid_offset(cell.vector->type, &offset))
            return FAIL(err, SQLSTATE_INVALID_FRAME_OFFSET, "frame %s offset must not be negative",
                        name);
        if (frame->unit == FRAME_RANGE)
            continue;
        int64_t steps = (int64_t)MIN(offset.integer, (int128)UINT32_MAX);
        cursor->offsets[side] = bound->kind == BOUND_PRECEDING ? -steps : steps;
    }
    return 0;
}

static uint32_t clamp(int64_t number, struct span span) {
    return (uint32_t)MIN(MAX(number, (int64_t)span.start), (int64_t)span.end);
}

/* The first position that is not before the row's edge, or for an end, that is after it. */
static uint32_t find_edge(const struct frame_cursor *cursor, struct window_rows *rows,
                          const struct window_place *place, uint32_t side) {
    const struct frame_bound *bound = &cursor->frame->bounds[side];
    const struct order_key *order = &rows->op->node->window.order.items[0];
    uint32_t keys = window_rows_column(rows, bound->key);
    uint32_t edges = window_rows_column(rows, bound->edge);
    uint32_t position =
        clamp(side == FRAME_START ? cursor->last.start : cursor->last.end, place->rows);
    for (; position < place->rows.end; position++) {
        struct sorted_cell cell = window_cell(rows, keys, position);
        struct sorted_cell edge = window_cell(rows, edges, place->position);
        struct sort_key key = {cell.vector, order->descending, order->nulls_first};
        if (sort_key_compare(&key, cell.row, edge.vector, edge.row) >= (side == FRAME_END))
            break;
    }
    return position;
}

static uint32_t find_group(struct group_start *start, const struct window_rows *rows,
                           const struct window_place *place, int64_t group) {
    if (place->position == place->rows.start)
        *start = (struct group_start){0, place->rows.start};
    for (; start->group < group && start->position < place->rows.end; start->group++)
        start->position = window_peers_end(rows, start->position);
    return start->position;
}

static uint32_t find_bound(struct frame_cursor *cursor, struct window_rows *rows,
                           const struct window_place *place, uint32_t side) {
    const struct window_frame *frame = cursor->frame;
    int64_t steps = cursor->offsets[side] + (side == FRAME_END);
    if (frame->bounds[side].kind == BOUND_UNBOUNDED)
        return side == FRAME_START ? place->rows.start : place->rows.end;
    if (frame->unit == FRAME_ROWS)
        return clamp(place->position + steps, place->rows);
    if (frame->unit == FRAME_RANGE && has_offset(&frame->bounds[side]))
        return find_edge(cursor, rows, place, side);
    return find_group(&cursor->groups[side], rows, place, place->group + steps);
}

uint32_t frame_cursor_next(struct frame_cursor *cursor, struct window_rows *rows,
                           const struct window_place *place, struct span parts[FRAME_PARTS]) {
    cursor->last = (struct span){find_bound(cursor, rows, place, FRAME_START),
                                 find_bound(cursor, rows, place, FRAME_END)};
    struct span whole = {cursor->last.start, MAX(cursor->last.start, cursor->last.end)};
    enum frame_exclusion exclusion = cursor->frame->exclusion;
    parts[0] = whole;
    if (exclusion == EXCLUDE_NOTHING)
        return 1;
    struct span row = {place->position, place->position + 1};
    struct span gap = exclusion == EXCLUDE_ROW ? row : place->peers;
    parts[0].end = clamp(gap.start, whole);
    parts[1].start = clamp(row.start, whole);
    parts[1].end = exclusion == EXCLUDE_TIES ? clamp(row.end, whole) : parts[1].start;
    parts[2] = (struct span){clamp(gap.end, whole), whole.end};
    return FRAME_PARTS;
}
