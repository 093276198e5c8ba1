/* Makes aggregates cheaper with what the tables' constraints say. */
#include "sql/optimize/optimizer.h"

/* Each key that might be dropped costs a closure. */
#define MAX_EXAMINED_KEYS 32

/* Rows that agree in the first columns agree in the second. */
struct dependency {
    struct column_set from, to;
};

struct dependency_list {
    ARRAY_FIELDS(struct dependency);
};

static void add_scan_dependencies(struct arena *arena, const struct logical *scan,
                                  struct dependency_list *list) {
    ARRAY_FOR_EACH (unique, &scan->scan.table->indexes) {
        if (!index_is_key(unique))
            continue;
        struct dependency dependency = {0};
        bool holds = true;
        ARRAY_FOR_EACH (position, &unique->columns) {
            holds &= scan->scan.table->columns.items[*position].not_null;
            column_set_add(arena, &dependency.from, scan->columns.items[*position]);
        }
        column_set_add_list(arena, &dependency.to, &scan->columns);
        if (holds)
            ARRAY_PUSH(arena, list, dependency);
    }
}

/* These stay true when an outer join above makes both sides NULL. */
static void add_dependencies(struct arena *arena, const struct logical *node,
                             struct dependency_list *list) {
    if (node->kind == LOGICAL_SCAN)
        add_scan_dependencies(arena, node, list);
    if (node->kind != LOGICAL_JOIN && node->kind != LOGICAL_FILTER && node->kind != LOGICAL_PROJECT)
        return;
    ARRAY_FOR_EACH (child, &node->children)
        add_dependencies(arena, *child, list);
    if (node->kind != LOGICAL_JOIN || node->join.kind != JOIN_INNER)
        return;
    ARRAY_FOR_EACH (condition, &node->join.conditions) {
        if (!expr_equates_columns(*condition))
            continue;
        struct column_set left = expr_column_set(arena, expr_left(*condition));
        struct column_set right = expr_column_set(arena, expr_right(*condition));
        ARRAY_PUSH(arena, list, {left, right});
        ARRAY_PUSH(arena, list, {right, left});
    }
}

static bool follows_from_other_keys(struct arena *arena, const struct assignment_list *keys,
                                    uint32_t position, const struct dependency_list *dependencies) {
    struct column_set known = {0};
    for (uint32_t i = 0; i < keys->count; i++)
        if (i != position && keys->items[i].expr->kind == EXPR_COLUMN)
            column_set_add(arena, &known, keys->items[i].expr->column);
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        ARRAY_FOR_EACH (dependency, dependencies) {
            if (column_set_is_within(dependency->from, known) &&
                !column_set_is_within(dependency->to, known)) {
                column_set_add_all(arena, &known, dependency->to);
                has_grown = true;
            }
        }
    }
    const struct expr *key = keys->items[position].expr;
    return key->kind == EXPR_COLUMN && column_set_has(known, key->column);
}

static void drop_determined_keys(struct arena *arena, struct logical *node) {
    struct assignment_list *keys = &node->aggregate.keys;
    struct dependency_list dependencies = {0};
    if (keys->count < 2 || keys->count > MAX_EXAMINED_KEYS)
        return;
    add_dependencies(arena, logical_left(node), &dependencies);
    for (uint32_t i = keys->count; i-- > 0;) {
        if (!follows_from_other_keys(arena, keys, i, &dependencies))
            continue;
        ARRAY_PUSH(arena, &node->aggregate.aggregates,
                   {AGGREGATE_ANY, keys->items[i].expr, keys->items[i].column});
        keys->count--;
        memmove(&keys->items[i], &keys->items[i + 1], (keys->count - i) * sizeof *keys->items);
    }
}

/* The count of what is never NULL is the count of rows, of which one is enough. */
static struct logical *count_rows(struct optimizer *optimizer, struct logical *node) {
    struct aggregate_list kept = {0};
    struct assignment_list copies = {0};
    struct expr *row_count = NULL;
    ARRAY_FOR_EACH (aggregate, &node->aggregate.aggregates) {
        bool counts_rows =
            aggregate->kind == AGGREGATE_COUNT &&
            (!aggregate->argument || (!expr_may_fail(aggregate->argument) &&
                                      is_never_null(logical_left(node), aggregate->argument)));
        if (counts_rows && row_count) {
            ARRAY_PUSH(optimizer->arena, &copies, {aggregate->column, row_count});
            continue;
        }
        if (counts_rows) {
            aggregate->argument = NULL;
            optimizer->columns->names.items[aggregate->column] = "count(*)";
            row_count = optimizer_column(optimizer, aggregate->column);
        }
        ARRAY_PUSH(optimizer->arena, &kept, *aggregate);
    }
    node->aggregate.aggregates = kept;
    return logical_project(optimizer->arena, node, copies);
}

struct logical *simplify_aggregates(struct optimizer *optimizer, struct logical *node) {
    ARRAY_FOR_EACH (child, &node->children)
        *child = simplify_aggregates(optimizer, *child);
    if (node->kind != LOGICAL_AGGREGATE)
        return node;
    drop_determined_keys(optimizer->arena, node);
    return count_rows(optimizer, node);
}
