/* FROM and WHERE: joins, and the names that they show and hide. */
#include "sql/bind/internal.h"

#define JOIN_TYPE(name) PG_QUERY__JOIN_TYPE__JOIN_##name

/* One side of a join. Its last table in the scope has all its columns. */
struct side {
    struct logical *tree;
    struct scope_table *table;
};

struct join {
    const PgQuery__JoinExpr *node;
    struct side left, right;
    struct expr_list conditions;
    struct scope_columns merged; /* By USING or NATURAL. */
};

static int bind_item(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
                     struct side *out, struct error *err);

static const struct scope_column *find_column(const struct scope_columns *columns, const char *name,
                                              uint32_t *count) {
    const struct scope_column *found = NULL;
    *count = 0;
    ARRAY_FOR_EACH (column, columns) {
        if (strcmp(column->name, name) == 0) {
            found = column;
            ++*count;
        }
    }
    return found;
}

static bool has_column(const struct scope_columns *columns, const char *name) {
    uint32_t count;
    return find_column(columns, name, &count) != NULL;
}

static int find_using_column(const struct side *side, const char *side_name, const char *name,
                             struct operand *out, struct error *err) {
    uint32_t count;
    const struct scope_column *column = find_column(&side->table->columns, name, &count);
    if (!column)
        return FAIL(err, SQLSTATE_UNDEFINED_COLUMN,
                    "column \"%s\" specified in USING clause does not exist in %s table", name,
                    side_name);
    if (count > 1)
        return FAIL(err, SQLSTATE_AMBIGUOUS_COLUMN,
                    "common column name \"%s\" appears more than once in %s table", name,
                    side_name);
    *out = (struct operand){column->expr, -1};
    return 0;
}

static int merge_column(struct binder *binder, struct join *join, const char *name,
                        struct error *err) {
    struct operand sides[2];
    struct expr *condition;
    struct type type;
    if (has_column(&join->merged, name))
        return FAIL(err, SQLSTATE_DUPLICATE_COLUMN,
                    "column name \"%s\" appears more than once in USING clause", name);
    PROPAGATE(find_using_column(&join->left, "left", name, &sides[0], err));
    PROPAGATE(find_using_column(&join->right, "right", name, &sides[1], err));
    PROPAGATE(bind_comparison(binder, COMPARE_EQUAL, sides[0], sides[1], -1, &condition, err));
    ARRAY_PUSH(binder->arena, &join->conditions, condition);
    bind_note_use(binder, condition);
    PROPAGATE(coerce_to_common(binder, sides, 2, "JOIN/USING", &type, err));
    struct expr *merged = sides[join->node->jointype == JOIN_TYPE(RIGHT)].expr;
    if (join->node->jointype == JOIN_TYPE(FULL))
        merged = expr_coalesce(binder->arena, sides[0].expr, sides[1].expr);
    ARRAY_PUSH(binder->arena, &join->merged, {name, merged});
    return 0;
}

static int merge_columns(struct binder *binder, struct join *join, struct error *err) {
    for (size_t i = 0; i < join->node->n_using_clause; i++)
        PROPAGATE(merge_column(binder, join, node_string(join->node->using_clause[i]), err));
    ARRAY_FOR_EACH (column, &join->left.table->columns)
        if (join->node->is_natural && has_column(&join->right.table->columns, column->name))
            PROPAGATE(merge_column(binder, join, column->name, err));
    return 0;
}

/* ON sees only the join's own tables, which start at first_table. */
static int bind_on(struct binder *binder, struct scope *scope, uint32_t first_table,
                   struct join *join, struct error *err) {
    bool *was_out_of_reach = ARENA_ARRAY(binder->arena, bool, first_table + 1);
    for (uint32_t i = 0; i < first_table; i++) {
        was_out_of_reach[i] = scope->tables.items[i]->is_out_of_reach;
        scope->tables.items[i]->is_out_of_reach = true;
    }
    struct expr *condition;
    scope->clause = "JOIN conditions";
    PROPAGATE(bind_condition(binder, scope, join->node->quals, "JOIN/ON", &condition, err));
    conjuncts_add(binder->arena, &join->conditions, condition);
    for (uint32_t i = 0; i < first_table; i++)
        scope->tables.items[i]->is_out_of_reach = was_out_of_reach[i];
    return 0;
}

static bool is_dependent(struct arena *arena, struct logical *left, struct logical *right) {
    return column_set_overlaps(tree_free_columns(arena, right), logical_columns(arena, left));
}

static int make_join(struct binder *binder, const struct join *join, bool may_depend,
                     struct logical **out, struct error *err) {
    PgQuery__JoinType type = join->node->jointype;
    struct logical *left = join->left.tree, *right = join->right.tree;
    bool depends = may_depend && is_dependent(binder->arena, left, right);
    if (depends && (type == JOIN_TYPE(RIGHT) || type == JOIN_TYPE(FULL)))
        return FAIL(err, SQLSTATE_INVALID_COLUMN_REFERENCE,
                    "the combining JOIN type must be INNER or LEFT for a LATERAL reference");
    enum join_kind kind = type == JOIN_TYPE(INNER)  ? JOIN_INNER
                          : type == JOIN_TYPE(FULL) ? JOIN_FULL
                                                    : JOIN_LEFT;
    bool is_reversed = type == JOIN_TYPE(RIGHT);
    *out = logical_join(binder->arena, kind, is_reversed ? right : left, is_reversed ? left : right,
                        join->conditions);
    (*out)->join.is_dependent = depends;
    return 0;
}

/* A merged column becomes one of the tree, so that an outer join above can make it NULL. */
static struct logical *project_merged(struct binder *binder, struct join *join,
                                      struct logical *tree) {
    struct assignment_list projections = {0};
    ARRAY_FOR_EACH (column, &join->merged)
        if (column->expr->kind != EXPR_COLUMN)
            column->expr =
                bind_column_expr(binder, bind_column_for(binder, column->expr, column->name,
                                                         (struct column_set){0}, &projections));
    return logical_project(binder->arena, tree, projections);
}

static void add_unmerged(struct arena *arena, struct scope_table *table, const struct join *join,
                         const struct side *side) {
    ARRAY_FOR_EACH (column, &side->table->columns)
        if (!has_column(&join->merged, column->name))
            ARRAY_PUSH(arena, &table->columns, *column);
    side->table->needs_qualifier = true;
}

static int name_join(struct binder *binder, struct scope *scope, uint32_t first_table,
                     const struct join *join, struct scope_table **out, struct error *err) {
    const PgQuery__JoinExpr *node = join->node;
    if (node->join_using_alias) {
        struct scope_table *table = scope_add(binder, scope, node->join_using_alias->aliasname);
        table->columns = join->merged;
        table->needs_qualifier = true;
        PROPAGATE(scope_check_last_name(scope, err));
    }
    for (uint32_t i = first_table; node->alias && i < scope->tables.count; i++) {
        scope->tables.items[i]->is_out_of_reach = true;
        scope->tables.items[i]->name = NULL;
    }
    *out = scope_add(binder, scope, NULL);
    ARRAY_FOR_EACH (column, &join->merged)
        ARRAY_PUSH(binder->arena, &(*out)->columns, *column);
    add_unmerged(binder->arena, *out, join, &join->left);
    add_unmerged(binder->arena, *out, join, &join->right);
    PROPAGATE(scope_apply_alias(*out, node->alias, err));
    return scope_check_last_name(scope, err);
}

static int bind_join(struct binder *binder, struct scope *scope, const PgQuery__JoinExpr *node,
                     struct side *out, struct error *err) {
    uint32_t first_table = scope->tables.count;
    struct join join = {.node = node};
    PROPAGATE(bind_item(binder, scope, node->larg, &join.left, err));
    uint32_t laterals = binder->lateral_count;
    PROPAGATE(bind_item(binder, scope, node->rarg, &join.right, err));
    bool may_depend = binder->lateral_count != laterals;
    PROPAGATE(merge_columns(binder, &join, err));
    if (node->quals)
        PROPAGATE(bind_on(binder, scope, first_table, &join, err));
    PROPAGATE(make_join(binder, &join, may_depend, &out->tree, err));
    out->tree = project_merged(binder, &join, out->tree);
    return name_join(binder, scope, first_table, &join, &out->table, err);
}

static int bind_item(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
                     struct side *out, struct error *err) {
    if (!NODE_IS(node, JOIN_EXPR)) {
        PROPAGATE(bind_relation(binder, scope, node, &out->tree, err));
        out->table = scope->tables.items[scope->tables.count - 1];
        return 0;
    }
    PROPAGATE(bind_enter(binder, err));
    int rc = bind_join(binder, scope, node->join_expr, out, err);
    bind_leave(binder);
    return rc;
}

int bind_from(struct binder *binder, struct scope *scope, PgQuery__Node *const *items, size_t count,
              struct logical **tree, struct error *err) {
    for (size_t i = 0; i < count; i++) {
        struct side item;
        uint32_t laterals = binder->lateral_count;
        PROPAGATE(bind_item(binder, scope, items[i], &item, err));
        if (!*tree) {
            *tree = item.tree;
            continue;
        }
        bool depends =
            binder->lateral_count != laterals && is_dependent(binder->arena, *tree, item.tree);
        *tree = logical_join(binder->arena, JOIN_INNER, *tree, item.tree, (struct expr_list){0});
        (*tree)->join.is_dependent = depends;
    }
    return 0;
}

int bind_where(struct binder *binder, struct scope *scope, const PgQuery__Node *where,
               struct logical **tree, struct error *err) {
    if (!where)
        return 0;
    struct expr *condition;
    struct expr_list filters = {0};
    scope->clause = "WHERE";
    PROPAGATE(bind_condition(binder, scope, where, "WHERE", &condition, err));
    conjuncts_add(binder->arena, &filters, condition);
    *tree = logical_filter(binder->arena, *tree, filters);
    return 0;
}
