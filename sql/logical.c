#include "sql/logical.h"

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
