#include "engine/operators/window_rows.h"

#include <math.h>

#include "types/numeric.h"

const struct vector *window_rows_column(const struct window_rows *rows, uint32_t column) {
    return &rows->set.columns[id_list_find(rows->set.ids, column)].vector;
}

/* The first key in which the row at the position differs from the one before, or key_count. */
static uint32_t first_difference(const struct sort_key *keys, uint32_t key_count,
                                 const uint32_t *order, uint32_t position) {
    for (uint32_t k = 0; k < key_count; k++)
        if (sort_key_compare(&keys[k], order[position], keys[k].vector, order[position - 1]) != 0)
            return k;
    return key_count;
}

int window_rows_sort(struct window_rows *rows, struct error *err) {
    const struct plan_window *plan = rows->plan;
    uint32_t count = rows->set.count, key_count = 0, groups = 0, partitions = 0;
    arena_reset(&rows->arena);
    struct sort_key *keys =
        ARENA_ARRAY(&rows->arena, struct sort_key, plan->partition.count + plan->order.count);
    ARRAY_FOR_EACH (column, &plan->partition)
        keys[key_count++] = (struct sort_key){.vector = window_rows_column(rows, *column)};
    ARRAY_FOR_EACH (key, &plan->order)
        keys[key_count++] = (struct sort_key){window_rows_column(rows, key->column),
                                              key->descending, key->nulls_first};
    rows->order = arena_alloc(&rows->arena, (3 * (size_t)count + 2) * sizeof(uint32_t), err);
    if (!rows->order)
        return -1;
    rows->peer_starts = rows->order + count;
    rows->partition_starts = rows->peer_starts + count + 1;
    PROPAGATE(sort_rows(keys, key_count, count, rows->arena.budget, rows->order, err));
    for (uint32_t position = 0; position < count; position++) {
        uint32_t differing =
            position > 0 ? first_difference(keys, key_count, rows->order, position) : 0;
        if (position == 0 || differing < plan->partition.count)
            rows->partition_starts[partitions++] = groups;
        if (position == 0 || differing < key_count)
            rows->peer_starts[groups++] = position;
    }
    rows->partition_starts[partitions] = groups;
    rows->peer_starts[groups] = count;
    return 0;
}

void window_place_move(struct window_place *place, const struct window_rows *rows,
                       uint32_t position) {
    place->position = position;
    place->group += position == rows->peer_starts[place->group + 1];
    if (position < place->rows.end)
        return;
    place->groups =
        (struct span){place->group, rows->partition_starts[++place->partitions_started]};
    place->rows = (struct span){position, rows->peer_starts[place->groups.end]};
}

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

int frame_cursor_start(struct frame_cursor *cursor, const struct frame *frame,
                       const struct window_rows *rows, struct error *err) {
    *cursor = (struct frame_cursor){.frame = frame};
    for (uint32_t side = 0; side < 2; side++) {
        if (!has_offset(&frame->bounds[side]))
            continue;
        const char *name = side == FRAME_START ? "starting" : "ending";
        const struct vector *offsets = window_rows_column(rows, frame->bounds[side].offset);
        struct value offset = vector_get(offsets, 0);
        if (offset.is_null)
            return FAIL(err, SQLSTATE_NULL_NOT_ALLOWED, "frame %s offset must not be null", name);
        if (!is_valid_offset(offsets->type, &offset))
            return FAIL(err, SQLSTATE_INVALID_FRAME_OFFSET, "frame %s offset must not be negative",
                        name);
        if (frame->unit == FRAME_RANGE)
            continue;
        int64_t steps = (int64_t)MIN(offset.integer, (int128)UINT32_MAX);
        cursor->offsets[side] = frame->bounds[side].kind == BOUND_PRECEDING ? -steps : steps;
    }
    return 0;
}

static uint32_t clamp(int64_t number, struct span span) {
    return (uint32_t)MIN(MAX(number, (int64_t)span.start), (int64_t)span.end);
}

/* The first position that is not before the row's edge, or for an end, that is after it. */
static uint32_t find_edge(const struct frame_cursor *cursor, const struct window_rows *rows,
                          const struct window_place *place, uint32_t side) {
    const struct frame_bound *bound = &cursor->frame->bounds[side];
    const struct order_key *order = &rows->plan->order.items[0];
    struct sort_key key = {window_rows_column(rows, bound->key), order->descending,
                           order->nulls_first};
    const struct vector *edges = window_rows_column(rows, bound->edge);
    uint32_t position =
        clamp(side == FRAME_START ? cursor->last.start : cursor->last.end, place->rows);
    while (position < place->rows.end &&
           sort_key_compare(&key, rows->order[position], edges, rows->order[place->position]) <
               (side == FRAME_END))
        position++;
    return position;
}

static uint32_t find_bound(const struct frame_cursor *cursor, const struct window_rows *rows,
                           const struct window_place *place, uint32_t side) {
    const struct frame *frame = cursor->frame;
    int64_t steps = cursor->offsets[side] + (side == FRAME_END);
    if (frame->bounds[side].kind == BOUND_UNBOUNDED)
        return side == FRAME_START ? place->rows.start : place->rows.end;
    if (frame->unit == FRAME_ROWS)
        return clamp(place->position + steps, place->rows);
    if (frame->unit == FRAME_RANGE && has_offset(&frame->bounds[side]))
        return find_edge(cursor, rows, place, side);
    return rows->peer_starts[clamp(place->group + steps, place->groups)];
}

uint32_t frame_cursor_next(struct frame_cursor *cursor, const struct window_rows *rows,
                           const struct window_place *place, struct span parts[FRAME_PARTS]) {
    cursor->last = (struct span){find_bound(cursor, rows, place, FRAME_START),
                                 find_bound(cursor, rows, place, FRAME_END)};
    struct span whole = {cursor->last.start, MAX(cursor->last.start, cursor->last.end)};
    enum frame_exclusion exclusion = cursor->frame->exclusion;
    parts[0] = whole;
    if (exclusion == EXCLUDE_NOTHING)
        return 1;
    struct span row = {place->position, place->position + 1};
    struct span gap = exclusion == EXCLUDE_ROW ? row : window_peers(rows, place);
    parts[0].end = clamp(gap.start, whole);
    parts[1].start = clamp(row.start, whole);
    parts[1].end = exclusion == EXCLUDE_TIES ? clamp(row.end, whole) : parts[1].start;
    parts[2] = (struct span){clamp(gap.end, whole), whole.end};
    return FRAME_PARTS;
}
