#include "sql/optimize/estimate.h"

#include <math.h>

#include "engine/expr/function.h"
#include "sql/optimize/join_graph.h"

/* Guesses, where the statistics say nothing. */
#define RANGE_SHARE 0.3
#define NULL_SHARE 0.05
#define OTHER_SHARE 0.25
#define MIN_ANTI_SHARE 0.1
#define UNKNOWN_ELEMENTS 10.0
#define UNKNOWN_ROUNDS 10.0
#define UNKNOWN_ROWS 100.0
#define DATE_PART_VALUES 30.0
#define TEXT_WIDTH 3.0

static struct column_estimate all_distinct(double rows) {
    return (struct column_estimate){.distinct = rows, .source_rows = rows};
}

static double distinct_of(struct optimizer *optimizer, const struct expr *expr) {
    return estimate_values(optimizer, expr).distinct;
}

/* The most values that the expression can take whatever its columns hold, or MAX_ESTIMATED_ROWS. */
static double value_limit(const struct expr *expr) {
    if (expr->type.id == TYPE_BOOL)
        return 2;
    if (expr->kind != EXPR_CALL)
        return MAX_ESTIMATED_ROWS;
    const char *name = expr->function->name;
    if (strcmp(name, "extract") == 0 || strcmp(name, "date_part") == 0)
        return DATE_PART_VALUES;
    if (strcmp(name, "%") == 0 && type_is_integer(expr->type.id) &&
        expr_right(expr)->kind == EXPR_CONSTANT)
        return fmax(1, fabs((double)expr_right(expr)->constant.integer));
    return MAX_ESTIMATED_ROWS;
}

struct column_estimate estimate_values(struct optimizer *optimizer, const struct expr *expr) {
    struct column_estimate estimate = {.distinct = 1, .source_rows = 1};
    if (expr->kind == EXPR_COLUMN) {
        estimate = *estimate_of_column(optimizer, expr->column);
        return estimate.distinct > 0 ? estimate : all_distinct(UNKNOWN_ROWS);
    }
    if (expr->kind == EXPR_CAST)
        return estimate_values(optimizer, expr_left(expr));
    if (expr->kind == EXPR_CALL && expr->function->is_volatile)
        return all_distinct(MAX_ESTIMATED_ROWS);
    ARRAY_FOR_EACH (argument, &expr->arguments) {
        struct column_estimate part = estimate_values(optimizer, *argument);
        estimate.distinct = expr->kind == EXPR_CASE ? estimate.distinct + part.distinct
                                                    : estimate.distinct * part.distinct;
        estimate.source_rows = fmax(estimate.source_rows, part.source_rows);
    }
    estimate.distinct = fmin(fmin(estimate.distinct, estimate.source_rows), value_limit(expr));
    return estimate;
}

double estimate_groups(struct optimizer *optimizer, const struct assignment_list *keys,
                       double rows) {
    double groups = 1;
    ARRAY_FOR_EACH (key, keys)
        groups = fmin(rows, groups * distinct_of(optimizer, key->expr));
    return groups;
}

static bool is_equality(const struct expr *expr) {
    return expr_is_comparison(expr, COMPARE_EQUAL) ||
           expr_is_comparison(expr, COMPARE_NOT_DISTINCT);
}

static double equality_share(struct optimizer *optimizer, const struct expr *comparison) {
    return 1 / fmax(distinct_of(optimizer, expr_left(comparison)),
                    distinct_of(optimizer, expr_right(comparison)));
}

double estimate_selectivity(struct optimizer *optimizer, const struct expr *condition) {
    double share = 1;
    switch (condition->kind) {
    case EXPR_AND:
        ARRAY_FOR_EACH (term, &condition->arguments)
            share *= estimate_selectivity(optimizer, *term);
        return share;
    case EXPR_OR:
        ARRAY_FOR_EACH (term, &condition->arguments)
            share *= 1 - estimate_selectivity(optimizer, *term);
        return 1 - share;
    case EXPR_NOT:
        return fmax(MIN_ANTI_SHARE, 1 - estimate_selectivity(optimizer, expr_left(condition)));
    case EXPR_IS_NULL:
        return NULL_SHARE;
    case EXPR_IN:
        return fmin(1, (condition->arguments.count - 1) /
                           distinct_of(optimizer, expr_left(condition)));
    case EXPR_COMPARE:
        if (is_equality(condition))
            return equality_share(optimizer, condition);
        if (condition->comparison == COMPARE_NOT_EQUAL || condition->comparison == COMPARE_DISTINCT)
            return fmax(MIN_ANTI_SHARE, 1 - equality_share(optimizer, condition));
        return RANGE_SHARE;
    default:
        return OTHER_SHARE;
    }
}

double estimate_join_factor(struct optimizer *optimizer, const struct logical_join *join,
                            struct column_set right_columns, double right_rows) {
    if (join->kind == JOIN_MARK || join->kind == JOIN_SINGLE)
        return 1;
    /* The keys take some number of values, of which the right side has some. */
    double values = 1, right_values = 1, widest = 1, source_rows = MAX_ESTIMATED_ROWS, others = 1;
    ARRAY_FOR_EACH (condition, &join->conditions) {
        if (!is_equality(*condition)) {
            others *= fmax(OTHER_SHARE, estimate_selectivity(optimizer, *condition));
            continue;
        }
        bool is_reversed = expr_reads_any(expr_left(*condition), right_columns);
        struct column_estimate left =
            estimate_values(optimizer, (*condition)->arguments.items[is_reversed]);
        struct column_estimate right =
            estimate_values(optimizer, (*condition)->arguments.items[!is_reversed]);
        values *= fmax(left.distinct, right.distinct);
        right_values *= right.distinct;
        widest = fmax(widest, fmax(left.distinct, right.distinct));
        source_rows = fmin(source_rows, fmin(left.source_rows, right.source_rows));
    }
    values = fmin(values, fmax(widest, source_rows));
    double matches = right_rows / values * others;
    double matched = fmin(matches, fmin(1, right_values / values));
    if (join->kind == JOIN_SEMI)
        return matched;
    if (join->kind == JOIN_ANTI)
        return fmax(MIN_ANTI_SHARE, 1 - matched);
    return join->kind == JOIN_INNER ? matches : fmax(1, matches);
}

static double estimate_join(struct optimizer *optimizer, const struct logical *node) {
    double right_rows = logical_right(node)->rows;
    double rows =
        logical_left(node)->rows *
        estimate_join_factor(optimizer, &node->join,
                             logical_columns(optimizer->arena, logical_right(node)), right_rows);
    return node->join.kind == JOIN_FULL ? fmax(rows, right_rows) : rows;
}

static void set_unique(struct optimizer *optimizer, uint32_t column, double rows) {
    *estimate_of_column(optimizer, column) = all_distinct(fmax(1, rows));
}

static double set_all_unique(struct optimizer *optimizer, const struct logical *node, double rows) {
    ARRAY_FOR_EACH (column, &node->columns)
        set_unique(optimizer, *column, rows);
    return rows;
}

void estimate_assignments(struct optimizer *optimizer, const struct assignment_list *list) {
    ARRAY_FOR_EACH (assignment, list) {
        struct column_estimate estimate = estimate_values(optimizer, assignment->expr);
        *estimate_of_column(optimizer, assignment->column) = estimate;
    }
}

static double estimate_aggregate(struct optimizer *optimizer, const struct logical *node) {
    double groups = estimate_groups(optimizer, &node->aggregate.keys, logical_left(node)->rows);
    estimate_assignments(optimizer, &node->aggregate.keys);
    ARRAY_FOR_EACH (key, &node->aggregate.keys)
        estimate_of_column(optimizer, key->column)->hot_share = 0;
    ARRAY_FOR_EACH (aggregate, &node->aggregate.aggregates) {
        double distinct = groups;
        if (aggregate->kind == AGGREGATE_COUNT)
            distinct = fmin(groups, sqrt(logical_left(node)->rows));
        else if (aggregate->kind != AGGREGATE_SUM)
            distinct = fmin(groups, distinct_of(optimizer, aggregate->argument));
        set_unique(optimizer, aggregate->column, distinct);
    }
    return groups;
}

static bool is_known(const struct expr *expr) {
    return expr && expr->kind == EXPR_CONSTANT && !expr->constant.is_null;
}

static double estimate_generator(const struct generator *generator) {
    if (generator->kind != GENERATOR_RANGE)
        return generator->kind == GENERATOR_ARRAY ? UNKNOWN_ELEMENTS : 1;
    const struct expr *start = generator->arguments.items[0], *stop = generator->arguments.items[1],
                      *step = generator->arguments.items[2];
    if (!is_known(start) || !is_known(stop) || !is_known(step) || !type_is_integer(step->type.id) ||
        step->constant.integer == 0)
        return UNKNOWN_ROWS;
    return 1 + (double)(stop->constant.integer - start->constant.integer) /
                   (double)step->constant.integer;
}

static double estimate_series(const struct logical *node) {
    double rows = 1;
    ARRAY_FOR_EACH (generator, &node->generators)
        rows = fmax(rows, estimate_generator(generator));
    return rows;
}

static double estimate_shared(struct optimizer *optimizer, const struct logical *node) {
    double rows = estimate_rows(optimizer, node->shared.tree->root);
    for (uint32_t i = 0; i < node->columns.count; i++) {
        struct column_estimate estimate =
            *estimate_of_column(optimizer, node->shared.sources.items[i]);
        *estimate_of_column(optimizer, node->columns.items[i]) = estimate;
    }
    return rows;
}

static double estimate_append(struct optimizer *optimizer, const struct logical *node,
                              double rows) {
    for (uint32_t i = 0; i < node->columns.count; i++) {
        double distinct = 0;
        ARRAY_FOR_EACH (sources, &node->append_sources)
            distinct += estimate_of_column(optimizer, sources->items[i])->distinct;
        *estimate_of_column(optimizer, node->columns.items[i]) =
            (struct column_estimate){.distinct = fmin(distinct, rows), .source_rows = rows};
    }
    return rows;
}

static double estimate_node(struct optimizer *optimizer, const struct logical *node,
                            double input_rows) {
    switch (node->kind) {
    case LOGICAL_SCAN:
        return estimate_scan(optimizer, node);
    case LOGICAL_VALUES:
        return set_all_unique(optimizer, node, node->values.row_count);
    case LOGICAL_SERIES:
        return fmax(1, input_rows) * set_all_unique(optimizer, node, estimate_series(node));
    case LOGICAL_WINDOW:
        return set_all_unique(optimizer, node, input_rows);
    case LOGICAL_RECURSION:
        return set_all_unique(optimizer, node, input_rows * UNKNOWN_ROUNDS);
    case LOGICAL_WORKING_ROWS:
    case LOGICAL_SYSTEM_VIEW:
        return set_all_unique(optimizer, node, UNKNOWN_ROWS);
    case LOGICAL_SHARED:
        return estimate_shared(optimizer, node);
    case LOGICAL_FILTER:
        ARRAY_FOR_EACH (filter, &node->filters)
            input_rows *= estimate_selectivity(optimizer, *filter);
        return input_rows;
    case LOGICAL_PROJECT:
        estimate_assignments(optimizer, &node->projections);
        return input_rows;
    case LOGICAL_JOIN:
        return estimate_join(optimizer, node);
    case LOGICAL_AGGREGATE:
        return estimate_aggregate(optimizer, node);
    case LOGICAL_LIMIT:
        return is_known(node->limit.count)
                   ? fmin(input_rows, (double)node->limit.count->constant.integer)
                   : input_rows;
    case LOGICAL_APPEND:
        return estimate_append(optimizer, node, input_rows);
    case LOGICAL_SORT:
        break;
    }
    return input_rows;
}

double estimate_rows(struct optimizer *optimizer, struct logical *node) {
    if (node->rows > 0)
        return node->rows;
    if (join_graph_starts_at(optimizer->arena, node)) {
        struct join_graph graph = join_graph_of(optimizer, node);
        return node->rows = join_graph_rows(&graph, join_graph_all(&graph));
    }
    double input_rows = 0;
    ARRAY_FOR_EACH (child, &node->children)
        input_rows += estimate_rows(optimizer, *child);
    node->rows = fmin(MAX_ESTIMATED_ROWS, fmax(1, estimate_node(optimizer, node, input_rows)));
    return node->rows;
}

struct logical *estimate_forget(struct optimizer *optimizer, struct logical *node) {
    ARRAY_FOR_EACH (child, &node->children)
        estimate_forget(optimizer, *child);
    if (node->kind != LOGICAL_SCAN)
        node->rows = 0;
    return node;
}

double estimate_columns_width(struct optimizer *optimizer, struct column_set columns) {
    struct id_list list = column_set_list(optimizer->arena, columns);
    double width = 0;
    ARRAY_FOR_EACH (column, &list)
        width += type_is_string(optimizer->columns->types.items[*column].id) ? TEXT_WIDTH : 1;
    return width;
}

double estimate_width(struct optimizer *optimizer, const struct logical *node) {
    struct arena *arena = optimizer->arena;
    return estimate_columns_width(
        optimizer, column_set_intersection(arena, node->needed, logical_columns(arena, node)));
}
