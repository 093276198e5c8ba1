/* From a = b and a < 5 follows b < 5. The second filter lets b's scan skip blocks and fragments. */
#include "sql/optimize/optimizer.h"

/* A column's comparisons with constants, being gathered to be said of another column. */
struct facts {
    struct optimizer *optimizer;
    struct expr *subject;
    struct expr_list found;
};

static void find_in_filters(struct facts *facts, const struct expr_list *filters, uint32_t column) {
    struct arena *arena = facts->optimizer->arena;
    ARRAY_FOR_EACH (filter, filters) {
        const struct expr *expr = *filter;
        bool is_bound = expr->kind == EXPR_COMPARE && expr_right(expr)->kind == EXPR_CONSTANT;
        if (!is_bound && expr->kind != EXPR_IN)
            continue;
        const struct expr *subject = expr_left(expr);
        if (subject->kind != EXPR_COLUMN || subject->column != column ||
            (!is_bound && subject->type.id != facts->subject->type.id))
            continue;
        struct expr *fact = expr_with_arguments(arena, expr, (struct expr_list){0});
        expr_list_append(arena, &fact->arguments, &expr->arguments);
        fact->arguments.items[0] = facts->subject;
        ARRAY_PUSH(arena, &facts->found, simplify(facts->optimizer, fact));
    }
}

static void find_facts(struct facts *facts, const struct logical *node, uint32_t column) {
    const struct expr *source = NULL;
    switch (node->kind) {
    case LOGICAL_SCAN:
        find_in_filters(facts, &node->scan.filters, column);
        return;
    case LOGICAL_FILTER:
        find_in_filters(facts, &node->filters, column);
        break;
    case LOGICAL_PROJECT:
        source = assignments_find(&node->projections, column);
        break;
    case LOGICAL_AGGREGATE:
        source = assignments_find(&node->aggregate.keys, column);
        if (!source)
            return;
        break;
    case LOGICAL_JOIN:
        /* A NULL that an outer join adds equals nothing, so its sides' facts serve too. */
        find_facts(facts, logical_right(node), column);
        break;
    default:
        return;
    }
    if (!source || source->kind == EXPR_COLUMN)
        find_facts(facts, logical_left(node), source ? source->column : column);
}

static void spread_to_side(struct optimizer *optimizer, struct logical *join, uint32_t side) {
    struct facts facts = {.optimizer = optimizer};
    struct column_set columns = logical_columns(optimizer->arena, join->children.items[side]);
    ARRAY_FOR_EACH (condition, &join->join.conditions) {
        if (!expr_equates_columns(*condition))
            continue;
        struct expr **pair = (*condition)->arguments.items;
        uint32_t own = column_set_has(columns, pair[1]->column);
        facts.subject = pair[own];
        if (column_set_has(columns, pair[own]->column) &&
            !column_set_has(columns, pair[1 - own]->column))
            find_facts(&facts, join->children.items[1 - side], pair[1 - own]->column);
    }
    if (facts.found.count > 0)
        join->children.items[side] = push_down(optimizer, join->children.items[side], facts.found);
}

static void spread_across(struct optimizer *optimizer, struct logical *node) {
    if (node->kind != LOGICAL_JOIN || node->join.kind == JOIN_FULL || optimizer_gives_up(optimizer))
        return;
    spread_to_side(optimizer, node, 1);
    if (node->join.kind == JOIN_INNER || node->join.kind == JOIN_SEMI)
        spread_to_side(optimizer, node, 0);
}

static void spread_upwards(struct optimizer *optimizer, struct logical *node) {
    ARRAY_FOR_EACH (child, &node->children)
        spread_upwards(optimizer, *child);
    spread_across(optimizer, node);
}

static void spread_downwards(struct optimizer *optimizer, struct logical *node) {
    spread_across(optimizer, node);
    ARRAY_FOR_EACH (child, &node->children)
        spread_downwards(optimizer, *child);
}

struct logical *spread_constants(struct optimizer *optimizer, struct logical *node) {
    spread_upwards(optimizer, node);
    spread_downwards(optimizer, node);
    return node;
}
