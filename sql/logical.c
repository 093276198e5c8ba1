#include "sql/logical.h"

#include "engine/expr/function.h"
#include "sql/exprs.h"

uint32_t column_table_add(struct column_table *columns, struct arena *arena, const char *name,
                          struct type type) {
    ARRAY_PUSH(arena, &columns->types, type);
    ARRAY_PUSH(arena, &columns->names, name);
    return columns->types.count - 1;
}

uint32_t column_table_copy(struct column_table *columns, struct arena *arena, uint32_t column) {
    return column_table_add(columns, arena, columns->names.items[column],
                            columns->types.items[column]);
}

struct expr *column_table_expr(const struct column_table *columns, struct arena *arena,
                               uint32_t column) {
    return expr_column(arena, columns->types.items[column], column);
}

struct logical *logical_new(struct arena *arena, enum logical_kind kind, struct logical *child) {
    struct logical *node = ARENA_NEW(arena, struct logical);
    node->kind = kind;
    if (child)
        ARRAY_PUSH(arena, &node->children, child);
    return node;
}

struct logical *logical_filter(struct arena *arena, struct logical *child,
                               struct expr_list filters) {
    if (filters.count == 0)
        return child;
    struct logical *node = logical_new(arena, LOGICAL_FILTER, child);
    node->filters = filters;
    return node;
}

struct logical *logical_project(struct arena *arena, struct logical *child,
                                struct assignment_list projections) {
    if (projections.count == 0)
        return child;
    struct logical *node = logical_new(arena, LOGICAL_PROJECT, child);
    node->projections = projections;
    return node;
}

struct logical *logical_join(struct arena *arena, enum join_kind kind, struct logical *left,
                             struct logical *right, struct expr_list conditions) {
    struct logical *node = logical_new(arena, LOGICAL_JOIN, left);
    ARRAY_PUSH(arena, &node->children, right);
    node->join = (struct logical_join){.kind = kind, .conditions = conditions};
    return node;
}

struct logical *logical_scan(struct arena *arena, struct column_table *columns,
                             const struct table_def *table) {
    struct logical *node = logical_new(arena, LOGICAL_SCAN, NULL);
    node->scan.table = table;
    ARRAY_FOR_EACH (column, &table->columns)
        ARRAY_PUSH(arena, &node->columns,
                   column_table_add(columns, arena, column->name, column->type));
    return node;
}

struct logical *logical_one_row(struct arena *arena) {
    struct logical *node = logical_new(arena, LOGICAL_VALUES, NULL);
    node->values.row_count = 1;
    return node;
}

bool logical_is_one_row(const struct logical *node) {
    return node->kind == LOGICAL_VALUES && node->values.row_count == 1 && node->columns.count == 0;
}

struct logical *logical_series(struct arena *arena, struct logical *child,
                               struct generator_list generators) {
    struct logical *node = logical_new(arena, LOGICAL_SERIES, child);
    node->generators = generators;
    ARRAY_FOR_EACH (generator, &generators)
        ARRAY_PUSH(arena, &node->columns, generator->column);
    return node;
}

struct logical *logical_window(struct arena *arena, struct logical *child,
                               struct plan_window window) {
    struct logical *node = logical_new(arena, LOGICAL_WINDOW, child);
    node->window = window;
    ARRAY_FOR_EACH (call, &window.calls)
        ARRAY_PUSH(arena, &node->columns, call->column);
    return node;
}

struct logical *logical_rank(struct arena *arena, struct column_table *columns,
                             struct logical *child, struct plan_window window,
                             enum window_kind kind, struct expr **out) {
    uint32_t column = column_table_add(columns, arena, kind == WINDOW_RANK ? "rank" : "row_number",
                                       type_of(TYPE_INT8));
    ARRAY_PUSH(arena, &window.calls, {.kind = kind, .column = column});
    *out = column_table_expr(columns, arena, column);
    return logical_window(arena, child, window);
}

struct order_list logical_order(const struct logical *node) {
    while (node->kind == LOGICAL_PROJECT || node->kind == LOGICAL_FILTER ||
           node->kind == LOGICAL_LIMIT)
        node = node->children.items[0];
    struct order_list order = {0};
    if (node->kind == LOGICAL_SORT) /* With no spare capacity, so that adding to it copies it. */
        order = (struct order_list){node->sort_keys.items, node->sort_keys.count, 0};
    return order;
}

static struct expr *subtract(struct arena *arena, struct expr *left, struct expr *right) {
    struct expr *call = expr_new(arena, EXPR_CALL, type_of(TYPE_INT8));
    call->function = function_find("-", (enum type_id[]){TYPE_INT8, TYPE_INT8}, 2);
    call->arguments = expr_list_of(arena, left, right);
    return call;
}

struct logical *logical_limit_each(struct arena *arena, struct column_table *columns,
                                   const struct logical *limit, struct id_list partition,
                                   bool keeps_ties) {
    struct logical *node = limit->children.items[0];
    struct plan_window window = {.partition = partition, .order = logical_order(node)};
    struct expr *number, *count = limit->limit.count;
    struct expr *offset = limit->limit.offset ? expr_or_zero(arena, limit->limit.offset) : NULL;
    struct expr_list filters = {0};
    node = logical_rank(arena, columns, node, window, WINDOW_ROW_NUMBER, &number);
    if (offset)
        ARRAY_PUSH(arena, &filters, expr_compare(arena, COMPARE_GREATER, number, offset));
    if (keeps_ties)
        node = logical_rank(arena, columns, node, window, WINDOW_RANK, &number);
    if (count) {
        count = expr_coalesce(arena, count, expr_integer(arena, TYPE_INT8, INT64_MAX));
        ARRAY_PUSH(arena, &filters,
                   expr_compare(arena, COMPARE_LESS_EQUAL,
                                offset ? subtract(arena, number, offset) : number, count));
    }
    if (count && keeps_ties)
        ARRAY_PUSH(arena, &filters,
                   expr_compare(arena, COMPARE_GREATER, count, expr_integer(arena, TYPE_INT8, 0)));
    node = logical_filter(arena, node, filters);
    if (window.order.count == 0)
        return node;
    node = logical_new(arena, LOGICAL_SORT, node);
    node->sort_keys = window.order;
    return node;
}

struct logical *logical_distinct(struct arena *arena, struct column_table *columns,
                                 struct logical *child, const struct id_list *keys,
                                 struct id_list *out) {
    struct logical *node = logical_new(arena, LOGICAL_AGGREGATE, child);
    struct id_list made = {0};
    ARRAY_FOR_EACH (key, keys) {
        uint32_t column = column_table_copy(columns, arena, *key);
        ARRAY_PUSH(arena, &node->aggregate.keys, {column, column_table_expr(columns, arena, *key)});
        ARRAY_PUSH(arena, &made, column);
    }
    if (keys->count == 0) { /* No keys would mean one row even for no input. */
        uint32_t column = column_table_add(columns, arena, "true", type_of(TYPE_BOOL));
        ARRAY_PUSH(arena, &node->aggregate.keys, {column, expr_boolean(arena, true)});
    }
    *out = made;
    return node;
}

struct logical *logical_read_shared(struct arena *arena, struct column_table *columns,
                                    struct shared_tree *tree, const struct id_list *sources) {
    struct logical *node = logical_new(arena, LOGICAL_SHARED, NULL);
    node->shared.tree = tree;
    ARRAY_FOR_EACH (source, sources) {
        ARRAY_PUSH(arena, &node->shared.sources, *source);
        ARRAY_PUSH(arena, &node->columns, column_table_copy(columns, arena, *source));
    }
    return node;
}

void aggregates_split(struct arena *arena, struct column_table *columns,
                      const struct aggregate_list *whole, struct aggregate_list *lower,
                      struct aggregate_list *upper, struct assignment_list *fixes) {
    ARRAY_FOR_EACH (aggregate, whole) {
        uint32_t part = column_table_copy(columns, arena, aggregate->column);
        struct aggregate combined = {aggregate->kind, column_table_expr(columns, arena, part),
                                     aggregate->column};
        ARRAY_PUSH(arena, lower, {aggregate->kind, aggregate->argument, part});
        if (aggregate->kind == AGGREGATE_COUNT)
            combined.kind = AGGREGATE_SUM;
        if (aggregate->kind == AGGREGATE_COUNT && fixes) {
            combined.column = column_table_copy(columns, arena, aggregate->column);
            struct expr *sum = column_table_expr(columns, arena, combined.column);
            ARRAY_PUSH(arena, fixes, {aggregate->column, expr_or_zero(arena, sum)});
        }
        ARRAY_PUSH(arena, upper, combined);
    }
}

void conjuncts_add(struct arena *arena, struct expr_list *list, struct expr *expr) {
    if (expr->kind != EXPR_AND) {
        ARRAY_PUSH(arena, list, expr);
        return;
    }
    ARRAY_FOR_EACH (term, &expr->arguments)
        conjuncts_add(arena, list, *term);
}
