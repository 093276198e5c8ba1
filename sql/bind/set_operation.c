/* VALUES, UNION, INTERSECT and EXCEPT. */
#include "sql/bind/internal.h"

static int bind_value_rows(struct binder *binder, struct scope *scope,
                           const PgQuery__SelectStmt *select, struct operand_list *cells,
                           struct error *err) {
    size_t width = select->values_lists[0]->list->n_items;
    scope->clause = "VALUES";
    for (size_t i = 0; i < select->n_values_lists; i++) {
        const PgQuery__List *row = select->values_lists[i]->list;
        if (row->n_items != width)
            return FAIL_AT(err, node_location(row->items[0]), SQLSTATE_SYNTAX_ERROR,
                           "VALUES lists must all be the same length");
        PROPAGATE(bind_operands(binder, scope, row->items, width, cells, err));
    }
    return 0;
}

int bind_values(struct binder *binder, struct scope *scope, const PgQuery__SelectStmt *select,
                struct query_block *out, struct error *err) {
    struct arena *arena = binder->arena;
    struct operand_list cells = {0};
    PROPAGATE(bind_value_rows(binder, scope, select, &cells, err));
    uint32_t height = (uint32_t)select->n_values_lists, width = cells.count / height;
    struct operand *operands = ARENA_ARRAY(arena, struct operand, height);
    *out = (struct query_block){.root = logical_new(arena, LOGICAL_VALUES, NULL)};
    for (uint32_t i = 0; i < width; i++) {
        struct type type;
        for (uint32_t row = 0; row < height; row++)
            operands[row] = cells.items[row * width + i];
        PROPAGATE(coerce_to_common(binder, operands, height, "VALUES", &type, err));
        for (uint32_t row = 0; row < height; row++)
            cells.items[row * width + i] = operands[row];
        const char *name = arena_format(arena, "column%u", i + 1);
        uint32_t column = column_table_add(&binder->columns, arena, name, type);
        ARRAY_PUSH(arena, &out->root->columns, column);
        ARRAY_PUSH(arena, &out->targets, {name, bind_column_expr(binder, column), -1, NULL});
    }
    out->root->values.row_count = height;
    ARRAY_FOR_EACH (cell, &cells)
        ARRAY_PUSH(arena, &out->root->values.cells, cell->expr);
    return 0;
}

/* The rows of one operand, and the columns that hold its results. */
struct branch {
    struct logical *root;
    struct id_list columns;
};

static int bind_branches(struct binder *binder, struct scope *scope,
                         const PgQuery__SelectStmt *select, const char *name,
                         struct query_block sides[2], struct type **types,
                         uint32_t *recursion_number, struct error *err) {
    PROPAGATE(bind_count_relation(binder, err));
    PROPAGATE(bind_block(binder, scope, select->larg, &sides[0], err));
    PROPAGATE(bind_last_term(binder, scope, select, sides, recursion_number, err));
    uint32_t width = sides[0].targets.count;
    if (width != sides[1].targets.count)
        return FAIL_AT(err, sides[1].targets.count > 0 ? sides[1].targets.items[0].location : -1,
                       SQLSTATE_SYNTAX_ERROR, "each %s query must have the same number of columns",
                       name);
    *types = ARENA_ARRAY(binder->arena, struct type, width + 1);
    for (uint32_t i = 0; i < width; i++) {
        struct target *left = &sides[0].targets.items[i], *right = &sides[1].targets.items[i];
        struct operand pair[2] = {{left->expr, left->location}, {right->expr, right->location}};
        PROPAGATE(coerce_to_common(binder, pair, 2, name, &(*types)[i], err));
        if (*recursion_number != 0 && ((*types)[i].id != left->expr->type.id ||
                                       (*types)[i].modifier != left->expr->type.modifier))
            return FAIL_AT(
                err, left->location, SQLSTATE_DATATYPE_MISMATCH,
                "recursive query column %u has type %s in non-recursive term but type %s overall",
                i + 1, type_format(left->expr->type, binder->arena),
                type_format((*types)[i], binder->arena));
        left->expr = pair[0].expr;
        right->expr = pair[1].expr;
    }
    return 0;
}

static struct branch branch_of(struct binder *binder, struct query_block *block) {
    block_project(binder, block);
    struct branch branch = {.root = block->root};
    ARRAY_FOR_EACH (target, &block->targets)
        ARRAY_PUSH(binder->arena, &branch.columns, target->expr->column);
    return branch;
}

static bool is_whole_append(const struct branch *branch) {
    const struct id_list *made = &branch->root->columns;
    if (branch->root->kind != LOGICAL_APPEND || made->count != branch->columns.count)
        return false;
    for (uint32_t i = 0; i < made->count; i++)
        if (made->items[i] != branch->columns.items[i])
            return false;
    return true;
}

/* Takes over the children of a branch that is an append itself, so that a chain is one node. */
static void append_branch(struct arena *arena, struct logical *append,
                          const struct branch *branch) {
    if (!is_whole_append(branch)) {
        ARRAY_PUSH(arena, &append->children, branch->root);
        ARRAY_PUSH(arena, &append->append_sources, branch->columns);
        return;
    }
    for (uint32_t i = 0; i < branch->root->children.count; i++) {
        ARRAY_PUSH(arena, &append->children, branch->root->children.items[i]);
        ARRAY_PUSH(arena, &append->append_sources, branch->root->append_sources.items[i]);
    }
}

static struct branch make_union(struct binder *binder, struct branch left, struct branch right,
                                const struct target_list *targets, const struct type *types) {
    struct branch result = {.root = logical_new(binder->arena, LOGICAL_APPEND, NULL)};
    append_branch(binder->arena, result.root, &left);
    append_branch(binder->arena, result.root, &right);
    for (uint32_t i = 0; i < targets->count; i++) {
        uint32_t column =
            column_table_add(&binder->columns, binder->arena, targets->items[i].name, types[i]);
        ARRAY_PUSH(binder->arena, &result.root->columns, column);
        ARRAY_PUSH(binder->arena, &result.columns, column);
    }
    return result;
}

static struct branch make_recursion(struct binder *binder, struct branch first, struct branch step,
                                    struct plan_recursion recursion) {
    struct branch result = {.root = logical_new(binder->arena, LOGICAL_RECURSION, first.root)};
    ARRAY_PUSH(binder->arena, &result.root->children, step.root);
    recursion.sources[0] = first.columns;
    recursion.sources[1] = step.columns;
    result.root->recursion = recursion;
    ARRAY_FOR_EACH (source, &first.columns) {
        uint32_t column = column_table_copy(&binder->columns, binder->arena, *source);
        ARRAY_PUSH(binder->arena, &result.root->columns, column);
        ARRAY_PUSH(binder->arena, &result.columns, column);
    }
    return result;
}

/* The rows of left that right has, or lacks. */
static struct branch make_match(struct binder *binder, struct branch left, struct branch right,
                                enum join_kind kind) {
    struct expr_list conditions = {0};
    for (uint32_t i = 0; i < left.columns.count; i++)
        ARRAY_PUSH(binder->arena, &conditions,
                   expr_compare(binder->arena, COMPARE_NOT_DISTINCT,
                                bind_column_expr(binder, left.columns.items[i]),
                                bind_column_expr(binder, right.columns.items[i])));
    left.root = logical_join(binder->arena, kind, left.root, right.root, conditions);
    return left;
}

static void add_side_column(struct binder *binder, struct branch *branch, bool is_left) {
    struct assignment_list projections = {0};
    ARRAY_PUSH(binder->arena, &branch->columns,
               bind_column_for(binder, expr_boolean(binder->arena, is_left), "is_left",
                               (struct column_set){0}, &projections));
    branch->root = logical_project(binder->arena, branch->root, projections);
}

static struct expr *count_where(struct binder *binder, struct logical *aggregate,
                                struct expr *condition) {
    uint32_t column =
        column_table_add(&binder->columns, binder->arena, "count", type_of(TYPE_INT8));
    ARRAY_PUSH(binder->arena, &aggregate->aggregate.aggregates,
               {AGGREGATE_COUNT, expr_when(binder->arena, condition, condition), column});
    return bind_column_expr(binder, column);
}

/* With ALL: counts each row's copies on both sides, and repeats it by a series. */
static struct branch make_counted(struct binder *binder, struct branch left, struct branch right,
                                  const struct target_list *targets, const struct type *types,
                                  bool is_except) {
    struct arena *arena = binder->arena;
    add_side_column(binder, &left, true);
    add_side_column(binder, &right, false);
    struct branch result = make_union(binder, left, right, targets, types);
    uint32_t side = column_table_add(&binder->columns, arena, "is_left", type_of(TYPE_BOOL));
    ARRAY_PUSH(arena, &result.root->columns, side);
    struct logical *groups =
        logical_distinct(arena, &binder->columns, result.root, &result.columns, &result.columns);
    struct expr *in_left = count_where(binder, groups, bind_column_expr(binder, side));
    struct expr *in_right =
        count_where(binder, groups, expr_not(arena, bind_column_expr(binder, side)));

    uint32_t copy = column_table_add(&binder->columns, arena, "copy", type_of(TYPE_INT8));
    struct expr *one = expr_integer(arena, TYPE_INT8, 1);
    struct generator_list copies = {0};
    ARRAY_PUSH(arena, &copies, {GENERATOR_RANGE, copy, expr_list_of(arena, one, in_left)});
    ARRAY_PUSH(arena, &copies.items[0].arguments, one);
    struct logical *series = logical_series(arena, groups, copies);
    struct expr *is_kept = expr_compare(arena, is_except ? COMPARE_GREATER : COMPARE_LESS_EQUAL,
                                        bind_column_expr(binder, copy), in_right);
    result.root = logical_filter(arena, series, expr_list_of(arena, is_kept, NULL));
    return result;
}

int bind_set_operation(struct binder *binder, struct scope *scope,
                       const PgQuery__SelectStmt *select, struct query_block *out,
                       struct error *err) {
    bool is_union = select->op == PG_QUERY__SET_OPERATION__SETOP_UNION;
    bool is_except = select->op == PG_QUERY__SET_OPERATION__SETOP_EXCEPT;
    const char *name = is_union ? "UNION" : is_except ? "EXCEPT" : "INTERSECT";
    struct query_block sides[2];
    struct type *types;
    struct plan_recursion recursion = {.is_distinct = !select->all};
    PROPAGATE(bind_branches(binder, scope, select, name, sides, &types, &recursion.number, err));
    struct branch left = branch_of(binder, &sides[0]), right = branch_of(binder, &sides[1]);
    struct branch result;
    if (recursion.number != 0)
        result = make_recursion(binder, left, right, recursion);
    else if (is_union)
        result = make_union(binder, left, right, &sides[0].targets, types);
    else if (select->all)
        result = make_counted(binder, left, right, &sides[0].targets, types, is_except);
    else
        result = make_match(binder, left, right, is_except ? JOIN_ANTI : JOIN_SEMI);
    if (!select->all && recursion.number == 0)
        result.root = logical_distinct(binder->arena, &binder->columns, result.root,
                                       &result.columns, &result.columns);
    *out = (struct query_block){result.root, sides[0].targets};
    for (uint32_t i = 0; i < result.columns.count; i++)
        out->targets.items[i].expr = bind_column_expr(binder, result.columns.items[i]);
    return 0;
}
