/* What can be proved about NULLs. */
#include "engine/expr/function.h"
#include "sql/optimize/optimizer.h"

/* A set of columns, or just one. */
struct null_columns {
    struct column_set set;
    uint32_t single;
};

#define NO_COLUMN UINT32_MAX

static bool passes_null_on(const struct expr *expr) {
    return expr->kind == EXPR_CAST || expr->kind == EXPR_NOT ||
           (expr->kind == EXPR_CALL && !expr->function->takes_nulls) ||
           (expr->kind == EXPR_COMPARE && comparison_is_strict(expr->comparison));
}

static bool becomes_null(const struct expr *expr, const struct null_columns *columns) {
    if (expr->kind == EXPR_COLUMN)
        return expr->column == columns->single || column_set_has(columns->set, expr->column);
    if (expr->kind == EXPR_IN)
        return becomes_null(expr_left(expr), columns);
    if (!passes_null_on(expr))
        return false;
    ARRAY_FOR_EACH (argument, &expr->arguments)
        if (becomes_null(*argument, columns))
            return true;
    return false;
}

static bool cannot_be_true(const struct expr *condition, const struct null_columns *columns) {
    if (condition->kind == EXPR_AND || condition->kind == EXPR_OR) {
        bool needs_one = condition->kind == EXPR_AND;
        ARRAY_FOR_EACH (term, &condition->arguments)
            if (cannot_be_true(*term, columns) == needs_one)
                return needs_one;
        return !needs_one;
    }
    if (condition->kind == EXPR_NOT && expr_left(condition)->kind == EXPR_IS_NULL)
        return becomes_null(expr_left(expr_left(condition)), columns);
    return becomes_null(condition, columns);
}

bool rejects_nulls(const struct expr *condition, struct column_set columns) {
    return cannot_be_true(condition, &(struct null_columns){columns, NO_COLUMN});
}

static bool filters_out_null(const struct expr_list *filters, uint32_t column) {
    ARRAY_FOR_EACH (filter, filters)
        if (cannot_be_true(*filter, &(struct null_columns){.single = column}))
            return true;
    return false;
}

static bool column_is_never_null(const struct logical *node, uint32_t column);

static bool is_plain_and_never_null(const struct logical *node, const struct expr *expr) {
    return expr->kind == EXPR_COLUMN ? column_is_never_null(node, expr->column)
                                     : expr->kind == EXPR_CONSTANT && !expr->constant.is_null;
}

static bool join_never_gives_null(const struct logical *node, uint32_t column) {
    enum join_kind kind = node->join.kind;
    if (kind == JOIN_FULL)
        return false;
    if ((kind == JOIN_INNER || kind == JOIN_SEMI) &&
        filters_out_null(&node->join.conditions, column))
        return true;
    return column_is_never_null(logical_left(node), column) ||
           (kind == JOIN_INNER && column_is_never_null(logical_right(node), column));
}

static bool aggregate_never_gives_null(const struct logical *node, uint32_t column) {
    ARRAY_FOR_EACH (aggregate, &node->aggregate.aggregates)
        if (aggregate->column == column)
            return aggregate->kind == AGGREGATE_COUNT;
    const struct expr *key = assignments_find(&node->aggregate.keys, column);
    return key && is_plain_and_never_null(logical_left(node), key);
}

static bool column_is_never_null(const struct logical *node, uint32_t column) {
    int position = id_list_find(&node->columns, column);
    const struct expr *assigned;
    switch (node->kind) {
    case LOGICAL_SCAN:
        return position >= 0 && (node->scan.table->columns.items[position].not_null ||
                                 filters_out_null(&node->scan.filters, column));
    case LOGICAL_SERIES:
        if (position < 0)
            return node->children.count > 0 && column_is_never_null(logical_left(node), column);
        return node->generators.count == 1 && node->generators.items[0].kind == GENERATOR_RANGE;
    case LOGICAL_SHARED:
        return position >= 0 &&
               column_is_never_null(node->shared.tree->root, node->shared.sources.items[position]);
    case LOGICAL_FILTER:
        return filters_out_null(&node->filters, column) ||
               column_is_never_null(logical_left(node), column);
    case LOGICAL_PROJECT:
        assigned = assignments_find(&node->projections, column);
        return assigned ? is_plain_and_never_null(logical_left(node), assigned)
                        : column_is_never_null(logical_left(node), column);
    case LOGICAL_JOIN:
        return join_never_gives_null(node, column);
    case LOGICAL_AGGREGATE:
        return aggregate_never_gives_null(node, column);
    case LOGICAL_SORT:
    case LOGICAL_LIMIT:
    case LOGICAL_WINDOW:
        return column_is_never_null(logical_left(node), column);
    case LOGICAL_VALUES:
    case LOGICAL_SYSTEM_VIEW:
    case LOGICAL_APPEND:
    case LOGICAL_RECURSION:
    case LOGICAL_WORKING_ROWS:
        break;
    }
    return false;
}

static bool is_arithmetic(const struct expr *expr) {
    return expr->kind == EXPR_CALL && expr->function->name[1] == '\0' &&
           strchr("+-*/%", expr->function->name[0]);
}

bool is_never_null(const struct logical *node, const struct expr *expr) {
    if (expr->kind != EXPR_CAST && !is_arithmetic(expr))
        return is_plain_and_never_null(node, expr);
    ARRAY_FOR_EACH (argument, &expr->arguments)
        if (!is_never_null(node, *argument))
            return false;
    return true;
}
