/* Takes subqueries out of expressions. Each becomes the right side of a join below the node that
 * held it, and a column of that join takes its place. */
#include "sql/bind.h"
#include "sql/optimize/optimizer.h"

struct unnesting {
    struct rewriter rewriter;
    struct optimizer *optimizer;
    struct logical **input; /* Grows by a join for each subquery. */
    struct expr *guard; /* Holds for the rows that reach this arm of a CASE or COALESCE; or NULL. */
};

#define MAX_INLINED_NODES 200

static bool can_inline(const struct assignment_list *projections) {
    ARRAY_FOR_EACH (projection, projections)
        if (expr_is_volatile(projection->expr) ||
            expr_is_larger(projection->expr, MAX_INLINED_NODES))
            return false;
    return true;
}

/* Moves the projections at the top of the tree into *value, and drops sorts, which mean nothing. */
static struct logical *peel(struct arena *arena, struct logical *root, struct expr **value) {
    for (;; root = logical_left(root)) {
        if (root->kind == LOGICAL_SORT)
            continue;
        if (root->kind != LOGICAL_PROJECT || !can_inline(&root->projections) ||
            (*value && expr_is_larger(*value, MAX_INLINED_NODES)))
            return root;
        if (*value)
            *value = expr_substitute(arena, *value, &root->projections);
    }
}

static struct logical *attach(struct unnesting *unnesting, enum join_kind kind,
                              struct logical *right) {
    struct logical *join = logical_join(unnesting->rewriter.arena, kind, *unnesting->input, right,
                                        (struct expr_list){0});
    join->join.is_dependent =
        !column_set_is_empty(tree_free_columns(unnesting->rewriter.arena, right));
    *unnesting->input = join;
    return join;
}

static struct expr *compute(struct unnesting *unnesting, struct expr *value) {
    struct optimizer *optimizer = unnesting->optimizer;
    uint32_t column = column_table_add(optimizer->columns, optimizer->arena, "value", value->type);
    struct assignment_list projections = {0};
    ARRAY_PUSH(optimizer->arena, &projections, {column, value});
    *unnesting->input = logical_project(optimizer->arena, *unnesting->input, projections);
    return optimizer_column(optimizer, column);
}

static bool gives_one_row(const struct logical *node) {
    return (node->kind == LOGICAL_AGGREGATE && node->aggregate.keys.count == 0) ||
           (node->kind == LOGICAL_VALUES && node->values.row_count == 1);
}

/* The value is computed above the join, and so only for the rows that match. */
static struct expr *join_single(struct unnesting *unnesting, struct logical *root,
                                struct expr *value) {
    struct optimizer *optimizer = unnesting->optimizer;
    struct arena *arena = optimizer->arena;
    ASSERT(value);
    if (value->kind != EXPR_COLUMN ||
        !column_set_has(logical_columns(arena, root), value->column)) {
        uint32_t found = column_table_add(optimizer->columns, arena, "found", type_of(TYPE_BOOL));
        struct assignment_list projections = {0};
        ARRAY_PUSH(arena, &projections, {found, expr_boolean(arena, true)});
        root = logical_project(arena, root, projections);
        value = expr_when(arena, optimizer_column(optimizer, found), value);
    }
    attach(unnesting, JOIN_SINGLE, root);
    return value;
}

static struct expr *join_scalar(struct unnesting *unnesting, struct logical *root,
                                struct expr *value) {
    struct optimizer *optimizer = unnesting->optimizer;
    struct expr *peeled_value = value;
    struct logical *peeled = peel(optimizer->arena, root, &peeled_value);
    if (!gives_one_row(peeled))
        return join_single(unnesting, peeled, peeled_value);
    if (peeled->kind == LOGICAL_VALUES && peeled->columns.count == 0)
        return peeled_value;
    struct logical *join = attach(unnesting, JOIN_INNER, peeled);
    if (!join->join.is_dependent || peeled->kind != LOGICAL_AGGREGATE)
        return peeled_value;

    /* A left join then supplies the row for no input, all but its counts. */
    struct assignment_list counts = {0};
    join->join.kind = JOIN_LEFT;
    peeled->aggregate.may_omit_empty = true;
    ARRAY_FOR_EACH (aggregate, &peeled->aggregate.aggregates)
        if (aggregate->kind == AGGREGATE_COUNT)
            ARRAY_PUSH(
                optimizer->arena, &counts,
                {aggregate->column,
                 expr_or_zero(optimizer->arena, optimizer_column(optimizer, aggregate->column))});
    return expr_substitute(optimizer->arena, peeled_value, &counts);
}

static bool keeps_a_row(const struct logical *node) {
    const struct expr *count = node->limit.count;
    return node->kind == LOGICAL_LIMIT && !node->limit.offset && count->kind == EXPR_CONSTANT &&
           (count->constant.is_null || count->constant.integer > 0);
}

static struct expr *join_mark(struct unnesting *unnesting, struct logical *root,
                              struct expr *test) {
    struct optimizer *optimizer = unnesting->optimizer;
    root = peel(optimizer->arena, root, &test);
    if (!test && keeps_a_row(root))
        root = peel(optimizer->arena, logical_left(root), &test);
    struct logical *join = attach(unnesting, JOIN_MARK, root);
    join->join.test = test;
    join->join.mark_column =
        column_table_add(optimizer->columns, optimizer->arena, "mark", type_of(TYPE_BOOL));
    return optimizer_column(optimizer, join->join.mark_column);
}

static void add_to_guard(struct unnesting *unnesting, struct expr *term) {
    struct arena *arena = unnesting->rewriter.arena;
    struct expr_list terms = {0};
    if (expr_is_volatile(term))
        return;
    if (unnesting->guard)
        conjuncts_add(arena, &terms, unnesting->guard);
    ARRAY_PUSH(arena, &terms, term);
    unnesting->guard = expr_junction(arena, EXPR_AND, terms);
}

/* Goes through the arms in order, with the guard that leads to each. */
static struct expr *replace_in_arms(struct unnesting *unnesting, struct expr *expr) {
    struct arena *arena = unnesting->rewriter.arena;
    struct expr *around = unnesting->guard;
    struct expr_list arms = {0};
    for (uint32_t i = 0; i < expr->arguments.count; i++) {
        struct expr *arm = expr_rewrite(&unnesting->rewriter, expr->arguments.items[i]);
        struct expr *before = unnesting->guard;
        ARRAY_PUSH(arena, &arms, arm);
        if (expr->kind == EXPR_COALESCE) {
            add_to_guard(unnesting, expr_is_null(arena, arm));
        } else if (i + 1 < expr->arguments.count) {
            add_to_guard(unnesting, arm);
            ARRAY_PUSH(arena, &arms,
                       expr_rewrite(&unnesting->rewriter, expr->arguments.items[++i]));
            unnesting->guard = before;
            add_to_guard(unnesting,
                         expr_compare(arena, COMPARE_DISTINCT, arm, expr_boolean(arena, true)));
        }
    }
    unnesting->guard = around;
    return expr_with_arguments(arena, expr, arms);
}

/* With the guard as its condition, the join raises no error for rows that never ask its result. */
static void apply_guard(struct unnesting *unnesting, struct subquery *subquery) {
    struct logical *join = *unnesting->input;
    if (!unnesting->guard || join->join.kind == JOIN_INNER ||
        (!join->join.is_dependent && join->join.kind != JOIN_SINGLE))
        return;
    join->join.conditions = expr_list_of(unnesting->rewriter.arena, unnesting->guard, NULL);
    subquery->guarded_join = join;
}

static struct expr *reuse_result(const struct unnesting *unnesting, struct subquery *subquery) {
    struct logical *join = subquery->guarded_join;
    if (join &&
        (!unnesting->guard || !expr_equal(join->join.conditions.items[0], unnesting->guard))) {
        join->join.conditions.count = 0;
        subquery->guarded_join = NULL;
    }
    return subquery->result;
}

static struct expr *replace_subquery(struct rewriter *rewriter, struct expr *expr) {
    struct unnesting *unnesting = CONTAINER_OF(rewriter, struct unnesting, rewriter);
    if (expr->kind == EXPR_CASE || expr->kind == EXPR_COALESCE)
        return expr_has_subquery(expr) ? replace_in_arms(unnesting, expr) : expr;
    if (expr->kind != EXPR_SUBQUERY)
        return NULL;
    struct subquery *subquery = expr->subquery;
    if (subquery->result)
        return reuse_result(unnesting, subquery);
    struct expr *value = subquery->value ? expr_rewrite(rewriter, subquery->value) : NULL;
    if (subquery->kind == SUBQUERY_ONCE)
        return subquery->result = compute(unnesting, value);
    struct logical *root = unnest_subqueries(unnesting->optimizer, subquery->root);
    const struct logical *before = *unnesting->input;
    subquery->result = subquery->kind == SUBQUERY_SCALAR ? join_scalar(unnesting, root, value)
                                                         : join_mark(unnesting, root, value);
    if (*unnesting->input != before)
        apply_guard(unnesting, subquery);
    return subquery->result;
}

static struct expr *unnest_expr(struct optimizer *optimizer, struct expr *expr,
                                struct logical **input) {
    struct unnesting unnesting = {{optimizer->arena, replace_subquery}, optimizer, input, NULL};
    return expr_rewrite(&unnesting.rewriter, expr);
}

/* 0 for no subquery, 1 for a test of existence, 2 for any other. */
static int subquery_rank(const struct expr *filter) {
    if (filter->kind == EXPR_NOT)
        return subquery_rank(expr_left(filter));
    if (filter->kind == EXPR_SUBQUERY && filter->subquery->kind != SUBQUERY_SCALAR)
        return 1;
    return expr_has_subquery(filter) ? 2 : 0;
}

/* Applies the filters in order of rank, so that a subquery sees no more rows than it must. */
static struct logical *unnest_filters(struct optimizer *optimizer, struct logical *input,
                                      const struct expr_list *filters) {
    for (int rank = 0; rank <= 2; rank++) {
        struct expr_list applied = {0};
        ARRAY_FOR_EACH (filter, filters)
            if (subquery_rank(*filter) == rank)
                ARRAY_PUSH(optimizer->arena, &applied, unnest_expr(optimizer, *filter, &input));
        input = logical_filter(optimizer->arena, input, applied);
    }
    return input;
}

/* A full join can only take the subqueries that read one side. */
struct siding {
    struct rewriter rewriter;
    struct optimizer *optimizer;
    struct logical *join;
};

static struct expr *unnest_on_one_side(struct rewriter *rewriter, struct expr *expr) {
    struct siding *siding = CONTAINER_OF(rewriter, struct siding, rewriter);
    if (expr->kind != EXPR_SUBQUERY)
        return NULL;
    struct arena *arena = rewriter->arena;
    struct column_set read = expr_column_set(arena, expr);
    bool reads_left = column_set_overlaps(read, logical_columns(arena, logical_left(siding->join)));
    bool reads_right =
        column_set_overlaps(read, logical_columns(arena, logical_right(siding->join)));
    if (reads_left && reads_right)
        return expr;
    return unnest_expr(siding->optimizer, expr, &siding->join->children.items[reads_right]);
}

static struct logical *unnest_join(struct optimizer *optimizer, struct logical *node) {
    struct siding siding = {{optimizer->arena, unnest_on_one_side}, optimizer, node};
    struct expr_list plain = {0}, nested = {0};
    ARRAY_FOR_EACH (condition, &node->join.conditions) {
        struct expr *expr = *condition;
        if (node->join.kind == JOIN_FULL ||
            (node->join.kind == JOIN_LEFT && !expr_is_volatile(expr)))
            expr = expr_rewrite(&siding.rewriter, expr);
        bool stays = node->join.kind == JOIN_FULL || !expr_has_subquery(expr);
        ARRAY_PUSH(optimizer->arena, stays ? &plain : &nested, expr);
    }
    node->join.conditions = plain;
    if (node->join.kind == JOIN_INNER)
        return unnest_filters(optimizer, node, &nested);
    if (nested.count > 0) {
        expr_list_append(optimizer->arena, &nested, &plain);
        node->join.conditions = (struct expr_list){0};
        node->join.is_dependent = true;
        node->children.items[1] = unnest_filters(optimizer, logical_right(node), &nested);
    }
    return node;
}

static bool has_fixed_cells(const struct logical *node) {
    ARRAY_FOR_EACH (cell, &node->values.cells)
        if (expr_has_subquery(*cell) || !expr_reads_only(*cell, (struct column_set){0}))
            return false;
    return true;
}

/* The engine's VALUES read no column, so others become a projection for each row. */
static struct logical *project_each_row(struct optimizer *optimizer, const struct logical *values) {
    struct arena *arena = optimizer->arena;
    struct logical *append = logical_new(arena, LOGICAL_APPEND, NULL);
    struct expr **cell = values->values.cells.items;
    append->columns = values->columns;
    for (uint32_t row = 0; row < values->values.row_count; row++) {
        struct assignment_list projections = {0};
        struct id_list sources = {0};
        ARRAY_FOR_EACH (column, &values->columns) {
            uint32_t source = column_table_copy(optimizer->columns, arena, *column);
            ARRAY_PUSH(arena, &projections, {source, *cell++});
            ARRAY_PUSH(arena, &sources, source);
        }
        ARRAY_PUSH(arena, &append->children,
                   logical_project(arena, logical_one_row(arena), projections));
        ARRAY_PUSH(arena, &append->append_sources, sources);
    }
    return append;
}

struct logical *unnest_subqueries(struct optimizer *optimizer, struct logical *node) {
    if (node->kind == LOGICAL_VALUES && !has_fixed_cells(node))
        node = project_each_row(optimizer, node);
    ARRAY_FOR_EACH (child, &node->children)
        *child = unnest_subqueries(optimizer, *child);
    if (node->kind == LOGICAL_SHARED && !node->shared.tree->is_unnested) {
        node->shared.tree->is_unnested = true;
        node->shared.tree->root = unnest_subqueries(optimizer, node->shared.tree->root);
    }
    if (node->kind == LOGICAL_FILTER)
        return unnest_filters(optimizer, logical_left(node), &node->filters);
    if (node->kind == LOGICAL_JOIN)
        return unnest_join(optimizer, node);
    if (node->children.count == 1) {
        struct slot_list slots = logical_slots(optimizer->arena, node);
        ARRAY_FOR_EACH (slot, &slots)
            **slot = unnest_expr(optimizer, **slot, &node->children.items[0]);
    }
    return node;
}
