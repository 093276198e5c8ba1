#include "engine/plan.h"

const struct plan_node *plan_driver(const struct plan_node *node) {
    while (node->children.count > 0)
        node = node->children.items[0];
    return node;
}

bool plan_reads_by_fragment(const struct plan *plan, const struct plan_node *node) {
    if (node->kind == PLAN_SCAN)
        return !node->scan.is_whole;
    if (node->kind == PLAN_RECEIVE)
        return plan->stages.items[node->receive.stage].exchange == EXCHANGE_REPARTITION;
    ARRAY_FOR_EACH (child, &node->children)
        if (plan_reads_by_fragment(plan, *child))
            return true;
    return false;
}

void plan_walk(const struct plan_node *node,
               void (*visit)(const struct plan_node *node, void *context), void *context) {
    visit(node, context);
    ARRAY_FOR_EACH (child, &node->children)
        plan_walk(*child, visit, context);
}

static void add_bound_places(struct window_frame *frame, struct frame_bound *bound,
                             struct arena *arena, struct column_places *places) {
    if (bound->kind != BOUND_PRECEDING && bound->kind != BOUND_FOLLOWING)
        return;
    ARRAY_PUSH(arena, places, &bound->offset);
    if (frame->unit == FRAME_RANGE) {
        ARRAY_PUSH(arena, places, &bound->key);
        ARRAY_PUSH(arena, places, &bound->edge);
    }
}

struct column_places window_input_places(struct plan_window *window, struct arena *arena) {
    struct column_places places = {0};
    ARRAY_FOR_EACH (column, &window->partition)
        ARRAY_PUSH(arena, &places, column);
    ARRAY_FOR_EACH (key, &window->order)
        ARRAY_PUSH(arena, &places, &key->column);
    ARRAY_FOR_EACH (call, &window->calls) {
        ARRAY_FOR_EACH (argument, &call->arguments)
            ARRAY_PUSH(arena, &places, argument);
        add_bound_places(&call->frame, &call->frame.bounds[FRAME_START], arena, &places);
        add_bound_places(&call->frame, &call->frame.bounds[FRAME_END], arena, &places);
    }
    return places;
}

void window_add_inputs(const struct plan_window *window, struct arena *arena,
                       struct id_list *columns) {
    struct plan_window view = *window;
    struct column_places places = window_input_places(&view, arena);
    ARRAY_FOR_EACH (place, &places)
        id_list_add(arena, columns, **place);
}
