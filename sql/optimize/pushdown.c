/* Moves filters down the tree. A volatile one stays where it is, and so does one that reads a
 * column of an outer query, which is where decorrelation looks for it. */
#include "sql/optimize/optimizer.h"

/* Looking for a repeated filter takes a pass over the list. */
#define MAX_SEARCHED_FILTERS 64
/* Putting a projection into a filter repeats its work, and multiplies sizes. */
#define MAX_SUBSTITUTED_NODES 200

static void add_filter(struct arena *arena, struct expr_list *filters, struct expr *filter) {
    if (filter->kind == EXPR_AND) {
        ARRAY_FOR_EACH (term, &filter->arguments)
            add_filter(arena, filters, *term);
    } else if (!expr_is_boolean(filter, true) &&
               (filters->count > MAX_SEARCHED_FILTERS || expr_is_volatile(filter) ||
                !expr_list_has(filters, filter))) {
        ARRAY_PUSH(arena, filters, filter);
    }
}

static void add_filters(struct arena *arena, struct expr_list *filters,
                        const struct expr_list *more) {
    ARRAY_FOR_EACH (filter, more)
        add_filter(arena, filters, *filter);
}

static bool can_move_to(const struct expr *filter, struct column_set columns) {
    return expr_reads_only(filter, columns) && !expr_is_volatile(filter);
}

/* Takes those out of *filters that can be applied where there are just these columns. */
static struct expr_list take_movable(struct arena *arena, struct expr_list *filters,
                                     struct column_set columns) {
    struct expr_list taken = {0}, left = {0};
    ARRAY_FOR_EACH (filter, filters)
        ARRAY_PUSH(arena, can_move_to(*filter, columns) ? &taken : &left, *filter);
    *filters = left;
    return taken;
}

static struct logical *push_into_scan(struct optimizer *optimizer, struct logical *node,
                                      struct expr_list filters) {
    struct arena *arena = optimizer->arena;
    struct expr_list own = take_movable(arena, &filters, logical_columns(arena, node));
    ARRAY_FOR_EACH (filter, &own) {
        bool is_idle = (*filter)->kind == EXPR_NOT && expr_left(*filter)->kind == EXPR_IS_NULL &&
                       is_never_null(node, expr_left(expr_left(*filter)));
        if (!is_idle)
            add_filter(arena, &node->scan.filters, *filter);
    }
    return logical_filter(arena, node, filters);
}

/* Passes on the filters that, written in terms of the assignments, read only the child's columns.
 * Gives the others. */
static struct expr_list push_through(struct optimizer *optimizer, struct logical **child,
                                     const struct assignment_list *assignments,
                                     const struct expr_list *filters) {
    struct arena *arena = optimizer->arena;
    struct expr_list passed = {0}, kept = {0};
    struct column_set columns =
        filters->count > 0 ? logical_columns(arena, *child) : (struct column_set){0};
    ARRAY_FOR_EACH (filter, filters) {
        struct expr *below = expr_substitute(arena, *filter, assignments);
        bool has_grown = below != *filter && expr_is_larger(below, MAX_SUBSTITUTED_NODES);
        if (has_grown || !can_move_to(below, columns))
            ARRAY_PUSH(arena, &kept, *filter);
        else
            add_filter(arena, &passed, below == *filter ? below : simplify(optimizer, below));
    }
    *child = push_down(optimizer, *child, passed);
    return kept;
}

static struct logical *push_into_aggregate(struct optimizer *optimizer, struct logical *node,
                                           struct expr_list filters) {
    struct arena *arena = optimizer->arena;
    struct column_set keys = {0};
    ARRAY_FOR_EACH (key, &node->aggregate.keys)
        if (equal_means_same(key->expr->type.id) || key->expr->type.modifier != NO_MODIFIER)
            column_set_add(arena, &keys, key->column);
    struct expr_list on_keys = {0};
    if (node->aggregate.keys.count > 0)
        on_keys = take_movable(arena, &filters, keys);
    on_keys = push_through(optimizer, &node->children.items[0], &node->aggregate.keys, &on_keys);
    expr_list_append(arena, &filters, &on_keys);
    return logical_filter(arena, node, filters);
}

static struct logical *push_into_window(struct optimizer *optimizer, struct logical *node,
                                        struct expr_list filters) {
    struct column_set keys = {0};
    ARRAY_FOR_EACH (column, &node->window.partition)
        if (equal_means_same(optimizer->columns->types.items[*column].id))
            column_set_add(optimizer->arena, &keys, *column);
    struct expr_list on_keys = take_movable(optimizer->arena, &filters, keys);
    node->children.items[0] = push_down(optimizer, logical_left(node), on_keys);
    return logical_filter(optimizer->arena, node, filters);
}

static struct logical *push_into_append(struct optimizer *optimizer, struct logical *node,
                                        struct expr_list filters) {
    struct arena *arena = optimizer->arena;
    struct expr_list own = take_movable(arena, &filters, logical_columns(arena, node));
    for (uint32_t i = 0; i < node->children.count; i++) {
        struct assignment_list sources = {0};
        struct expr_list below = {0};
        for (uint32_t k = 0; own.count > 0 && k < node->columns.count; k++)
            ARRAY_PUSH(arena, &sources,
                       {node->columns.items[k],
                        optimizer_column(optimizer, node->append_sources.items[i].items[k])});
        ARRAY_FOR_EACH (filter, &own)
            ARRAY_PUSH(arena, &below, expr_substitute(arena, *filter, &sources));
        node->children.items[i] = push_down(optimizer, node->children.items[i], below);
    }
    return logical_filter(arena, node, filters);
}

/* What the condition implies of these columns alone, or NULL. */
static struct expr *implication(struct arena *arena, struct expr *condition,
                                struct column_set columns) {
    if (can_move_to(condition, columns) && !expr_may_fail(condition))
        return condition;
    if (condition->kind != EXPR_AND && condition->kind != EXPR_OR)
        return NULL;
    struct expr_list terms = {0};
    ARRAY_FOR_EACH (term, &condition->arguments) {
        struct expr *implied = implication(arena, *term, columns);
        if (implied)
            ARRAY_PUSH(arena, &terms, implied);
        else if (condition->kind == EXPR_OR)
            return NULL;
    }
    return terms.count > 0 ? expr_junction(arena, condition->kind, terms) : NULL;
}

static void add_implications(struct optimizer *optimizer, const struct expr_list *conditions,
                             struct column_set columns, struct expr_list *filters) {
    ARRAY_FOR_EACH (condition, conditions) {
        struct expr *implied = (*condition)->kind == EXPR_OR
                                   ? implication(optimizer->arena, *condition, columns)
                                   : NULL;
        if (implied)
            add_filter(optimizer->arena, filters, simplify(optimizer, implied));
    }
}

static bool any_rejects_nulls(const struct expr_list *filters, struct column_set columns) {
    ARRAY_FOR_EACH (filter, filters)
        if (rejects_nulls(*filter, columns))
            return true;
    return false;
}

/* An outer join need not keep the unmatched rows that the filters above it drop. */
static void weaken_outer_join(struct logical *node, const struct expr_list *filters,
                              struct column_set columns[2]) {
    struct logical_join *join = &node->join;
    if (join->kind == JOIN_FULL && any_rejects_nulls(filters, columns[0])) {
        join->kind = JOIN_LEFT;
    } else if (join->kind == JOIN_FULL && any_rejects_nulls(filters, columns[1])) {
        struct logical *left = logical_left(node);
        struct column_set left_columns = columns[0];
        node->children.items[0] = logical_right(node);
        node->children.items[1] = left;
        columns[0] = columns[1];
        columns[1] = left_columns;
        join->kind = JOIN_LEFT;
    }
    if (join->kind == JOIN_LEFT && any_rejects_nulls(filters, columns[1]))
        join->kind = JOIN_INNER;
}

/* A test that is never NULL may as well be a condition, which a hash table can serve. */
static void lower_mark_test(struct arena *arena, struct logical *node) {
    struct expr_list terms = {0}, kept = {0};
    conjuncts_add(arena, &terms, node->join.test);
    ARRAY_FOR_EACH (term, &terms) {
        bool is_known = (*term)->kind == EXPR_COMPARE;
        for (uint32_t i = 0; is_known && i < 2; i++)
            is_known = is_never_null(logical_left(node), (*term)->arguments.items[i]) ||
                       is_never_null(logical_right(node), (*term)->arguments.items[i]);
        ARRAY_PUSH(arena, is_known ? &node->join.conditions : &kept, *term);
    }
    node->join.test = kept.count > 0 ? expr_junction(arena, EXPR_AND, kept) : NULL;
}

static bool is_mark_of(const struct logical *node, const struct expr *expr) {
    return expr->kind == EXPR_COLUMN && expr->column == node->join.mark_column;
}

/* Where a filter wants the mark true, or false, the join can drop the other rows itself. Gives the
 * projection that then stands for the mark. */
static struct assignment_list absorb_mark(struct arena *arena, struct logical *node,
                                          struct expr_list *filters) {
    struct assignment_list mark = {0};
    ARRAY_FOR_EACH (filter, filters) {
        bool is_wanted = is_mark_of(node, *filter);
        bool is_unwanted = (*filter)->kind == EXPR_NOT && is_mark_of(node, expr_left(*filter));
        if (!is_wanted && !(is_unwanted && !node->join.test))
            continue;
        if (node->join.test)
            conjuncts_add(arena, &node->join.conditions, node->join.test);
        node->join.test = NULL;
        node->join.kind = is_wanted ? JOIN_SEMI : JOIN_ANTI;
        ARRAY_PUSH(arena, &mark, {node->join.mark_column, expr_boolean(arena, is_wanted)});
        *filter = expr_boolean(arena, true);
        break;
    }
    return mark;
}

static struct logical *push_into_inner(struct optimizer *optimizer, struct logical *node,
                                       struct expr_list filters,
                                       const struct column_set columns[2]) {
    struct arena *arena = optimizer->arena;
    struct expr_list all = {0};
    add_filters(arena, &all, &node->join.conditions);
    add_filters(arena, &all, &filters);
    for (uint32_t side = 0; side < 2; side++) {
        struct expr_list own = take_movable(arena, &all, columns[side]);
        add_implications(optimizer, &all, columns[side], &own);
        node->children.items[side] = push_down(optimizer, node->children.items[side], own);
    }
    struct column_set both = column_set_copy(arena, columns[0]);
    column_set_add_all(arena, &both, columns[1]);
    node->join.conditions = take_movable(arena, &all, both);
    return logical_filter(arena, node, all);
}

static struct logical *push_into_join(struct optimizer *optimizer, struct logical *node,
                                      struct expr_list filters) {
    struct arena *arena = optimizer->arena;
    struct logical_join *join = &node->join;
    struct column_set columns[2] = {logical_columns(arena, logical_left(node)),
                                    logical_columns(arena, logical_right(node))};
    weaken_outer_join(node, &filters, columns);
    if (join->kind == JOIN_INNER)
        return push_into_inner(optimizer, node, filters, columns);
    if (join->kind == JOIN_MARK && join->test)
        lower_mark_test(arena, node);
    if (join->kind == JOIN_MARK) {
        struct assignment_list mark = absorb_mark(arena, node, &filters);
        if (mark.count > 0)
            return push_down(optimizer, logical_project(arena, node, mark), filters);
    }

    struct expr_list conditions = {0}, below[2] = {0};
    add_filters(arena, &conditions, &join->conditions);
    if (join->kind != JOIN_FULL) {
        below[0] = take_movable(arena, &filters, columns[0]);
        add_implications(optimizer, &filters, columns[0], &below[0]);
        below[1] = take_movable(arena, &conditions, columns[1]);
    }
    if (join->kind == JOIN_SEMI) {
        struct expr_list on_left = take_movable(arena, &conditions, columns[0]);
        add_filters(arena, &below[0], &on_left);
    }
    join->conditions = conditions;
    for (uint32_t side = 0; side < 2; side++)
        node->children.items[side] = push_down(optimizer, node->children.items[side], below[side]);
    return logical_filter(arena, node, filters);
}

static struct logical *no_rows_like(struct arena *arena, const struct logical *node) {
    struct logical *empty = logical_new(arena, LOGICAL_VALUES, NULL);
    empty->columns = column_set_list(arena, logical_columns(arena, node));
    return empty;
}

struct logical *push_down(struct optimizer *optimizer, struct logical *node,
                          struct expr_list filters) {
    struct arena *arena = optimizer->arena;
    if (filters.count > 0 && optimizer_gives_up(optimizer))
        return logical_filter(arena, node, filters);
    ARRAY_FOR_EACH (filter, &filters)
        if ((*filter)->kind == EXPR_CONSTANT && !expr_is_boolean(*filter, true))
            return no_rows_like(arena, node);
    struct expr_list all = {0};
    switch (node->kind) {
    case LOGICAL_SCAN:
        return push_into_scan(optimizer, node, filters);
    case LOGICAL_FILTER:
        add_filters(arena, &all, &node->filters);
        add_filters(arena, &all, &filters);
        return push_down(optimizer, logical_left(node), all);
    case LOGICAL_PROJECT:
        filters = push_through(optimizer, &node->children.items[0], &node->projections, &filters);
        break;
    case LOGICAL_SORT:
    case LOGICAL_SERIES:
        if (node->children.count > 0)
            filters = push_through(optimizer, &node->children.items[0],
                                   &(struct assignment_list){0}, &filters);
        break;
    case LOGICAL_JOIN:
        return push_into_join(optimizer, node, filters);
    case LOGICAL_AGGREGATE:
        return push_into_aggregate(optimizer, node, filters);
    case LOGICAL_APPEND:
        return push_into_append(optimizer, node, filters);
    case LOGICAL_WINDOW:
        return push_into_window(optimizer, node, filters);
    case LOGICAL_LIMIT:
    case LOGICAL_RECURSION:
        ARRAY_FOR_EACH (child, &node->children)
            *child = push_filters(optimizer, *child);
        break;
    case LOGICAL_WORKING_ROWS:
    case LOGICAL_VALUES:
    case LOGICAL_SYSTEM_VIEW:
    case LOGICAL_SHARED:
        break;
    }
    return logical_filter(arena, node, filters);
}

struct logical *push_filters(struct optimizer *optimizer, struct logical *node) {
    return push_down(optimizer, node, (struct expr_list){0});
}
