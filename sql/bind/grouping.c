/* GROUP BY: makes the aggregate's node, and has the expressions above it read the groups. */
#include "sql/bind/clauses.h"
#include "sql/bind/ranking.h"

struct grouping {
    struct rewriter rewriter;
    struct binder *binder;
    const struct scope *scope;
    struct column_set inputs;
    const struct group_clause *clause;
    struct assignment_list keys;
    const struct expr *ungrouped; /* The first column that may not be read. */
};

/* Whether every set has the column as a key. */
static bool is_key(const struct grouping *grouping, uint32_t column) {
    const struct group_clause *clause = grouping->clause;
    for (uint32_t i = 0; i < clause->keys.count; i++) {
        bool is_in_all =
            clause->keys.items[i]->kind == EXPR_COLUMN && clause->keys.items[i]->column == column;
        ARRAY_FOR_EACH (set, &clause->sets)
            is_in_all &= column_set_has(*set, i);
        if (is_in_all)
            return true;
    }
    return false;
}

static bool groups_by_primary_key(const struct grouping *grouping, const struct logical *scan) {
    ARRAY_FOR_EACH (unique, &scan->scan.table->indexes) {
        bool is_grouped = true;
        if (!unique->is_primary)
            continue;
        ARRAY_FOR_EACH (position, &unique->columns)
            is_grouped &= is_key(grouping, scan->columns.items[*position]);
        if (is_grouped)
            return true;
    }
    return false;
}

static bool follows_from_keys(const struct grouping *grouping, uint32_t column) {
    ARRAY_FOR_EACH (table, &grouping->scope->tables) {
        const struct logical *scan = (*table)->scan;
        if (scan && id_list_find(&scan->columns, column) >= 0)
            return groups_by_primary_key(grouping, scan);
    }
    return false;
}

static uint32_t add_key(struct binder *binder, struct assignment_list *keys, struct expr *expr) {
    ARRAY_FOR_EACH (key, keys)
        if (expr_equal(key->expr, expr))
            return key->column;
    uint32_t column = column_table_add(&binder->columns, binder->arena,
                                       bind_describe(binder, "", expr, ""), expr->type);
    ARRAY_PUSH(binder->arena, keys, {column, expr});
    return column;
}

static struct expr *read_groups(struct rewriter *rewriter, struct expr *expr) {
    struct grouping *grouping = CONTAINER_OF(rewriter, struct grouping, rewriter);
    bool is_fixed = expr->kind == EXPR_CONSTANT || expr->kind == EXPR_PARAMETER;
    if (is_fixed && grouping->clause->sets.count == 1)
        return expr;
    ARRAY_FOR_EACH (key, &grouping->keys)
        if (is_fixed ? key->expr == expr : expr_equal(key->expr, expr))
            return bind_column_expr(grouping->binder, key->column);
    if (expr->kind != EXPR_COLUMN || !column_set_has(grouping->inputs, expr->column))
        return NULL;
    if (follows_from_keys(grouping, expr->column))
        return bind_column_expr(grouping->binder, add_key(grouping->binder, &grouping->keys, expr));
    if (!grouping->ungrouped)
        grouping->ungrouped = expr;
    return expr;
}

static int fail_ungrouped(const struct grouping *grouping, struct error *err) {
    uint32_t column = grouping->ungrouped->column;
    struct column_reference found = {column, NULL, grouping->binder->columns.names.items[column],
                                     -1};
    ARRAY_FOR_EACH (reference, &grouping->scope->references)
        if (reference->column == column && found.location < 0)
            found = *reference;
    return FAIL_AT(
        err, found.location, SQLSTATE_GROUPING_ERROR,
        "column \"%s%s%s\" must appear in the GROUP BY clause or be used in an aggregate function",
        found.table ? found.table : "", found.table ? "." : "", found.name);
}

/* Joins every row with the numbers below count, and gives the number's expression. */
static struct expr *repeat_rows(struct binder *binder, uint32_t count, struct logical **tree) {
    struct arena *arena = binder->arena;
    struct logical *numbers = logical_new(arena, LOGICAL_VALUES, NULL);
    uint32_t column = column_table_add(&binder->columns, arena, "copy", type_of(TYPE_INT4));
    ARRAY_PUSH(arena, &numbers->columns, column);
    numbers->values.row_count = count;
    for (uint32_t i = 0; i < count; i++)
        ARRAY_PUSH(arena, &numbers->values.cells, expr_integer(arena, TYPE_INT4, i));
    *tree = logical_join(arena, JOIN_INNER, *tree, numbers, (struct expr_list){0});
    return bind_column_expr(binder, column);
}

static struct expr *only_in_copy(struct arena *arena, struct expr *copy, uint32_t number,
                                 struct expr *value) {
    struct expr *is_chosen =
        expr_compare(arena, COMPARE_EQUAL, copy, expr_integer(arena, TYPE_INT4, number));
    return expr_when(arena, is_chosen, value ? value : copy);
}

/* Has a key give the value in one copy of each row, and returns its column. Values of one type
 * share a key, since fewer keys span a smaller array. */
static uint32_t share_key(struct binder *binder, struct assignment_list *shared, struct expr *copy,
                          uint32_t number, struct expr *value) {
    struct expr *own = only_in_copy(binder->arena, copy, number, value);
    ARRAY_FOR_EACH (key, shared) {
        if (key->expr->type.id != value->type.id ||
            key->expr->type.modifier != value->type.modifier)
            continue;
        key->expr->arguments.count--; /* Its ELSE. */
        expr_list_append(binder->arena, &key->expr->arguments, &own->arguments);
        return key->column;
    }
    return add_key(binder, shared, own);
}

/* Repeats each row for each argument, and replaces those by what gives them above the aggregate. */
static void group_copies_of_rows(struct binder *binder, struct logical *lower,
                                 struct assignment_list *arguments) {
    struct arena *arena = binder->arena;
    struct assignment_list shared = {0};
    struct expr *copy = repeat_rows(binder, arguments->count, &lower->children.items[0]);
    struct expr *copy_key = bind_column_expr(binder, add_key(binder, &lower->aggregate.keys, copy));
    for (uint32_t i = 0; i < arguments->count; i++) {
        uint32_t column = share_key(binder, &shared, copy, i, arguments->items[i].expr);
        arguments->items[i].expr =
            only_in_copy(arena, copy_key, i, bind_column_expr(binder, column));
    }
    ARRAY_FOR_EACH (key, &shared)
        ARRAY_PUSH(arena, &lower->aggregate.keys, *key);
    ARRAY_FOR_EACH (aggregate, &lower->aggregate.aggregates)
        aggregate->argument = only_in_copy(arena, copy, 0, aggregate->argument);
}

/* Groups by the keys and the DISTINCT argument first, and then by the keys alone. With several such
 * arguments each row is repeated, and each copy keeps one of them: aggregates skip the NULLs. */
static struct logical *group_twice(struct binder *binder, const struct assignment_list *keys,
                                   const struct aggregation *aggregation, struct logical *input) {
    struct arena *arena = binder->arena;
    struct assignment_list arguments = {0}, fixes = {0};
    struct logical *lower = logical_new(arena, LOGICAL_AGGREGATE, input);
    struct logical *upper = logical_new(arena, LOGICAL_AGGREGATE, NULL);
    ARRAY_FOR_EACH (key, keys) {
        uint32_t column = add_key(binder, &lower->aggregate.keys, key->expr);
        ARRAY_PUSH(arena, &upper->aggregate.keys, {key->column, bind_column_expr(binder, column)});
    }
    ARRAY_FOR_EACH (aggregate, &aggregation->distinct) {
        struct expr *value =
            bind_column_expr(binder, add_key(binder, &arguments, aggregate->argument));
        ARRAY_PUSH(arena, &upper->aggregate.aggregates,
                   {aggregate->kind, value, aggregate->column});
    }
    aggregates_split(arena, &binder->columns, &aggregation->plain, &lower->aggregate.aggregates,
                     &upper->aggregate.aggregates, keys->count == 0 ? &fixes : NULL);
    if (arguments.count > 1) {
        group_copies_of_rows(binder, lower, &arguments);
        lower = logical_project(arena, lower, arguments);
    } else {
        ARRAY_FOR_EACH (only, &arguments)
            ARRAY_PUSH(arena, &lower->aggregate.keys, *only);
    }
    ARRAY_PUSH(arena, &upper->children, lower);
    return logical_project(arena, upper, fixes);
}

struct logical *group_by_keys(struct binder *binder, const struct assignment_list *keys,
                              const struct aggregation *aggregation, struct logical *tree) {
    struct assignment_list own_keys = *keys;
    if (aggregation->rankings.count > 0)
        tree = rankings_apply(binder, aggregation, &own_keys, tree);
    if (aggregation->distinct.count > 0)
        return group_twice(binder, &own_keys, aggregation, tree);
    tree = logical_new(binder->arena, LOGICAL_AGGREGATE, tree);
    tree->aggregate.keys = own_keys;
    tree->aggregate.aggregates = aggregation->plain;
    ARRAY_FOR_EACH (aggregate, &aggregation->plain)
        tree->aggregate.needs_order |=
            aggregate->kind == AGGREGATE_CONCAT && logical_order(logical_left(tree)).count > 0;
    return tree;
}

int bind_grouping(struct binder *binder, struct scope *scope, struct aggregation *aggregation,
                  const struct group_clause *clause, const struct slot_list *exprs,
                  struct logical **tree, struct error *err) {
    struct grouping grouping = {.rewriter = {binder->arena, read_groups},
                                .binder = binder,
                                .scope = scope,
                                .clause = clause,
                                .inputs = logical_columns(binder->arena, *tree)};
    PROPAGATE(check_grouping_calls(clause, scope->late_calls, err));
    ARRAY_FOR_EACH (key, &clause->keys)
        add_key(binder, &grouping.keys, *key);
    ARRAY_FOR_EACH (slot, exprs)
        **slot = expr_rewrite(&grouping.rewriter, **slot);
    if (grouping.ungrouped)
        return fail_ungrouped(&grouping, err);
    *tree = group_by_sets(binder, clause, &grouping.keys, aggregation, scope->late_calls, *tree);
    return 0;
}
