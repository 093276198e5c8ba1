#include "sql/bind/ranking.h"

static uint32_t add_column(struct binder *binder, const char *name, struct type type) {
    return column_table_add(&binder->columns, binder->arena, name, type);
}

struct ranking ranking_add(struct binder *binder, struct aggregation *aggregation,
                           struct expr *sorted, bool descending, bool is_by_frequency) {
    ARRAY_FOR_EACH (known, &aggregation->rankings)
        if (known->descending == descending && known->is_by_frequency == is_by_frequency &&
            expr_equal(known->sorted, sorted) && !expr_is_volatile(sorted))
            return *known;
    struct ranking ranking = {.sorted = sorted, descending, is_by_frequency};
    ranking.value = add_column(binder, bind_describe(binder, "", sorted, ""), sorted->type);
    ranking.rank = add_column(binder, "row_number", type_of(TYPE_INT8));
    ranking.count = add_column(binder, "count", type_of(TYPE_INT8));
    ARRAY_PUSH(binder->arena, &aggregation->rankings, ranking);
    return ranking;
}

static struct plan_window window_by(struct arena *arena, const struct assignment_list *keys) {
    struct plan_window window = {0};
    ARRAY_FOR_EACH (key, keys)
        id_list_add(arena, &window.partition, key->expr->column);
    return window;
}

static struct logical *add_windows(struct arena *arena, const struct ranking *ranking,
                                   const struct assignment_list *keys, struct logical *tree) {
    struct order_key by_value = {ranking->value, ranking->descending, false};
    struct frame_bound bound = {.kind = ranking->is_by_frequency ? BOUND_CURRENT : BOUND_UNBOUNDED};
    struct window_call count = {.kind = WINDOW_AGGREGATE,
                                .aggregate = AGGREGATE_COUNT,
                                .frame = {FRAME_RANGE, EXCLUDE_NOTHING, {bound, bound}},
                                .column = ranking->count};
    ARRAY_PUSH(arena, &count.arguments, ranking->value);
    struct plan_window window = window_by(arena, keys);
    ARRAY_PUSH(arena, &window.order, by_value);
    ARRAY_PUSH(arena, &window.calls, count);
    if (ranking->is_by_frequency) {
        tree = logical_window(arena, tree, window);
        window = window_by(arena, keys);
        ARRAY_PUSH(arena, &window.order, {ranking->count, true, false});
        ARRAY_PUSH(arena, &window.order, by_value);
    }
    ARRAY_PUSH(arena, &window.calls, {.kind = WINDOW_ROW_NUMBER, .column = ranking->rank});
    return logical_window(arena, tree, window);
}

struct logical *rankings_apply(struct binder *binder, const struct aggregation *aggregation,
                               struct assignment_list *keys, struct logical *tree) {
    struct arena *arena = binder->arena;
    struct column_set available = logical_columns(arena, tree);
    struct order_list order = logical_order(tree);
    struct assignment_list inputs = {0}, column_keys = {0};
    ARRAY_FOR_EACH (key, keys) {
        uint32_t column = bind_column_for(
            binder, key->expr, binder->columns.names.items[key->column], available, &inputs);
        ARRAY_PUSH(arena, &column_keys, {key->column, bind_column_expr(binder, column)});
    }
    *keys = column_keys;
    ARRAY_FOR_EACH (ranking, &aggregation->rankings)
        ARRAY_PUSH(arena, &inputs, {ranking->value, ranking->sorted});
    tree = logical_project(arena, tree, inputs);
    ARRAY_FOR_EACH (ranking, &aggregation->rankings)
        tree = add_windows(arena, ranking, keys, tree);
    if (order.count > 0) { /* An aggregate such as string_agg may follow it. */
        tree = logical_new(arena, LOGICAL_SORT, tree);
        tree->sort_keys = order;
    }
    return tree;
}
