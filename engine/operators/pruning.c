#include "engine/operators/pruning.h"

/* Longer lists of constants are not worth walking for each block. */
#define LONGEST_LIST 32

static struct column_summary summary_of(const struct plan_scan *scan, uint32_t column,
                                        const struct unit *unit, uint32_t row) {
    return unit_summary(unit, scan->table_columns.items[id_list_find(&scan->columns, column)], row);
}

static bool may_compare(enum comparison comparison, const struct expr *column,
                        const struct column_summary *summary, const struct expr *constant) {
    if (!summary->has_bounds || constant->constant.is_null || comparison >= COMPARE_DISTINCT)
        return true;
    if (summary->min.is_null)
        return false;
    /* Integers of any size compare as numerics with no digits after the point. */
    enum type_id type = constant->type.id == TYPE_NUMERIC ? TYPE_NUMERIC : column->type.id;
    int lowest = value_compare(type, &summary->min, &constant->constant);
    int highest = value_compare(type, &summary->max, &constant->constant);
    switch (comparison) {
    case COMPARE_EQUAL:
        return lowest <= 0 && highest >= 0;
    case COMPARE_LESS:
        return lowest < 0;
    case COMPARE_LESS_EQUAL:
        return lowest <= 0;
    case COMPARE_GREATER:
        return highest > 0;
    case COMPARE_GREATER_EQUAL:
        return highest >= 0;
    default:
        return lowest != 0 || highest != 0;
    }
}

static bool column_may_pass(const struct plan_scan *scan, const struct expr *filter,
                            const struct unit *unit, uint32_t row) {
    struct expr *const *arguments = filter->arguments.items;
    if (arguments[0]->kind != EXPR_COLUMN || filter->arguments.count > LONGEST_LIST ||
        (filter->kind == EXPR_COMPARE && arguments[1]->kind != EXPR_CONSTANT))
        return true;
    struct column_summary summary = summary_of(scan, arguments[0]->column, unit, row);
    if (filter->kind == EXPR_IS_NULL)
        return !summary.has_bounds || summary.has_nulls;
    enum comparison comparison = filter->kind == EXPR_IN ? COMPARE_EQUAL : filter->comparison;
    for (uint32_t i = 1; i < filter->arguments.count; i++)
        if (may_compare(comparison, arguments[0], &summary, arguments[i]))
            return true;
    return false;
}

bool block_may_pass(const struct plan_scan *scan, const struct expr *filter,
                    const struct unit *unit, uint32_t row) {
    switch (filter->kind) {
    case EXPR_AND:
    case EXPR_OR:
        ARRAY_FOR_EACH (argument, &filter->arguments)
            if (block_may_pass(scan, *argument, unit, row) == (filter->kind == EXPR_OR))
                return filter->kind == EXPR_OR;
        return filter->kind == EXPR_AND;
    case EXPR_COMPARE:
    case EXPR_IN:
    case EXPR_IS_NULL:
        return column_may_pass(scan, filter, unit, row);
    default:
        return true;
    }
}

bool block_may_have_keys(const struct plan_scan *scan, uint32_t column,
                         const struct key_filter *keys, const struct unit *unit, uint32_t row) {
    if (!keys->bits)
        return true;
    struct column_summary summary = summary_of(scan, column, unit, row);
    if (!summary.has_bounds)
        return true;
    return !summary.min.is_null && summary.max.integer >= keys->range.min &&
           summary.min.integer <= keys->range.min + (int128)keys->range.span;
}
