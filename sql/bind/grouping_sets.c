/* GROUPING SETS, ROLLUP, CUBE and GROUPING(). Each row is repeated for each set, with the keys that
 * the set lacks made NULL, and the set's number is one more key. */
#include "sql/bind/clauses.h"

#define SET_KIND(name) PG_QUERY__GROUPING_SET_KIND__GROUPING_SET_##name
#define MAX_SETS 4096
#define MAX_CUBE_ELEMENTS 12
#define MAX_GROUPING_ARGUMENTS 31

struct expansion {
    struct binder *binder;
    struct scope *scope;
    struct target_list *targets;
    uint32_t shown_count;
    struct expr_list *keys;
};

static int find_key(const struct expr_list *keys, const struct expr *expr) {
    for (uint32_t i = 0; i < keys->count; i++)
        if (expr_equal(keys->items[i], expr))
            return (int)i;
    return -1;
}

/* Adds the keys of one expression, or of a list in brackets. */
static int add_element(struct expansion *expansion, const PgQuery__Node *node,
                       struct column_set *set, struct error *err) {
    struct arena *arena = expansion->binder->arena;
    if (NODE_IS(node, ROW_EXPR)) {
        for (size_t i = 0; i < node->row_expr->n_args; i++)
            PROPAGATE(add_element(expansion, node->row_expr->args[i], set, err));
        return 0;
    }
    uint32_t position;
    PROPAGATE(bind_target_reference(expansion->binder, expansion->scope, node, expansion->targets,
                                    expansion->shown_count, &position, err));
    struct expr *key = expansion->targets->items[position].expr;
    if (find_key(expansion->keys, key) < 0)
        ARRAY_PUSH(arena, expansion->keys, key);
    column_set_add(arena, set, (uint32_t)find_key(expansion->keys, key));
    return 0;
}

static struct column_set union_of(struct arena *arena, struct column_set a, struct column_set b) {
    struct column_set both = column_set_copy(arena, a);
    column_set_add_all(arena, &both, b);
    return both;
}

static int check_set_count(uint64_t count, struct error *err) {
    return count <= MAX_SETS ? 0
                             : FAIL(err, SQLSTATE_TOO_COMPLEX,
                                    "too many grouping sets present (maximum %d)", MAX_SETS);
}

/* Adds the sets that one item of GROUP BY stands for. */
static int expand(struct expansion *expansion, const PgQuery__Node *node, struct set_list *out,
                  struct error *err) {
    struct arena *arena = expansion->binder->arena;
    const PgQuery__GroupingSet *list = NODE_IS(node, GROUPING_SET) ? node->grouping_set : NULL;
    if (list && list->kind == SET_KIND(SETS)) {
        for (size_t i = 0; i < list->n_content; i++)
            PROPAGATE(expand(expansion, list->content[i], out, err));
        return 0;
    }
    uint32_t first = out->count;
    ARRAY_PUSH(arena, out, (struct column_set){0});
    if (!list)
        return add_element(expansion, node, &out->items[first], err);
    if (list->kind == SET_KIND(CUBE) && list->n_content > MAX_CUBE_ELEMENTS)
        return FAIL_AT(err, list->location, SQLSTATE_TOO_MANY_COLUMNS,
                       "CUBE is limited to %d elements", MAX_CUBE_ELEMENTS);
    for (size_t i = 0; i < list->n_content; i++) {
        struct column_set element = {0};
        PROPAGATE(add_element(expansion, list->content[i], &element, err));
        uint32_t end = out->count;
        for (uint32_t k = list->kind == SET_KIND(CUBE) ? first : end - 1; k < end; k++)
            ARRAY_PUSH(arena, out, union_of(arena, out->items[k], element));
        PROPAGATE(check_set_count(out->count, err));
    }
    return 0;
}

static bool has_set(const struct set_list *sets, struct column_set set) {
    ARRAY_FOR_EACH (known, sets)
        if (column_set_is_within(*known, set) && column_set_is_within(set, *known))
            return true;
    return false;
}

int bind_group_clause(struct binder *binder, struct scope *scope, const PgQuery__SelectStmt *select,
                      struct target_list *targets, uint32_t shown_count, struct group_clause *out,
                      struct error *err) {
    struct arena *arena = binder->arena;
    struct expansion expansion = {binder, scope, targets, shown_count, &out->keys};
    scope->clause = "GROUP BY";
    ARRAY_PUSH(arena, &out->sets, (struct column_set){0});
    for (size_t i = 0; i < select->n_group_clause; i++) {
        struct set_list choices = {0}, product = {0};
        PROPAGATE(expand(&expansion, select->group_clause[i], &choices, err));
        PROPAGATE(check_set_count((uint64_t)out->sets.count * choices.count, err));
        ARRAY_FOR_EACH (set, &out->sets) {
            ARRAY_FOR_EACH (choice, &choices) {
                struct column_set both = union_of(arena, *set, *choice);
                if (!select->group_distinct || !has_set(&product, both))
                    ARRAY_PUSH(arena, &product, both);
            }
        }
        out->sets = product;
    }
    return 0;
}

int bind_grouping_call(struct binder *binder, struct scope *scope,
                       const PgQuery__GroupingFunc *node, struct expr **out, struct error *err) {
    if (!scope->aggregation || !scope->late_calls)
        return FAIL_AT(err, node->location, SQLSTATE_GROUPING_ERROR,
                       "grouping operations are not allowed in %s",
                       scope->clause ? scope->clause : "this context");
    if (node->n_args > MAX_GROUPING_ARGUMENTS)
        return FAIL_AT(err, node->location, SQLSTATE_TOO_MANY_ARGUMENTS,
                       "GROUPING must have fewer than %d arguments", MAX_GROUPING_ARGUMENTS + 1);
    struct grouping_call call = {.location = node->location};
    for (size_t i = 0; i < node->n_args; i++) {
        struct expr *argument;
        PROPAGATE(bind_expr(binder, scope, node->args[i], &argument, err));
        ARRAY_PUSH(binder->arena, &call.arguments, argument);
    }
    call.column = column_table_add(&binder->columns, binder->arena, "grouping", type_of(TYPE_INT4));
    ARRAY_PUSH(binder->arena, &scope->late_calls->groupings, call);
    column_set_add(binder->arena, &scope->aggregation->columns, call.column);
    *out = bind_column_expr(binder, call.column);
    return 0;
}

int check_grouping_calls(const struct group_clause *clause, const struct late_calls *calls,
                         struct error *err) {
    ARRAY_FOR_EACH (call, &calls->groupings)
        ARRAY_FOR_EACH (argument, &call->arguments)
            if (find_key(&clause->keys, *argument) < 0)
                return FAIL_AT(err, call->location, SQLSTATE_GROUPING_ERROR,
                               "arguments to GROUPING must be grouping expressions of the "
                               "associated query level");
    return 0;
}

/* A key that follows from the others is in every set. */
static bool set_has_key(const struct group_clause *clause, uint32_t set, uint32_t key) {
    return key >= clause->keys.count || column_set_has(clause->sets.items[set], key);
}

/* Whether the number is that of a set with the key. */
static struct expr *is_in_sets(struct arena *arena, const struct group_clause *clause,
                               struct expr *number, uint32_t key) {
    struct expr *test = expr_new(arena, EXPR_IN, type_of(TYPE_BOOL));
    ARRAY_PUSH(arena, &test->arguments, number);
    for (uint32_t set = 0; set < clause->sets.count; set++)
        if (set_has_key(clause, set, key))
            ARRAY_PUSH(arena, &test->arguments, expr_integer(arena, TYPE_INT4, set));
    uint32_t count = test->arguments.count - 1;
    return count == 0 || count == clause->sets.count ? expr_boolean(arena, count > 0) : test;
}

/* A row for each set, or for each empty one, with its number. */
static struct logical *list_sets(struct binder *binder, const struct group_clause *clause,
                                 bool only_empty) {
    struct arena *arena = binder->arena;
    struct logical *node = logical_new(arena, LOGICAL_VALUES, NULL);
    ARRAY_PUSH(arena, &node->columns,
               column_table_add(&binder->columns, arena, "set", type_of(TYPE_INT4)));
    for (uint32_t set = 0; set < clause->sets.count; set++)
        if (!only_empty || column_set_is_empty(clause->sets.items[set]))
            ARRAY_PUSH(arena, &node->values.cells, expr_integer(arena, TYPE_INT4, set));
    node->values.row_count = node->values.cells.count;
    return node;
}

/* Groups by all the keys first, so that only groups are repeated. */
static struct logical *group_finely(struct binder *binder, struct assignment_list *keys,
                                    struct aggregate_list *aggregates, struct logical *tree) {
    struct arena *arena = binder->arena;
    struct aggregate_list upper = {0};
    tree = logical_new(arena, LOGICAL_AGGREGATE, tree);
    ARRAY_FOR_EACH (key, keys) {
        uint32_t column = column_table_copy(&binder->columns, arena, key->column);
        ARRAY_PUSH(arena, &tree->aggregate.keys, {column, key->expr});
        key->expr = bind_column_expr(binder, column);
    }
    aggregates_split(arena, &binder->columns, aggregates, &tree->aggregate.aggregates, &upper,
                     NULL);
    *aggregates = upper;
    return tree;
}

/* Gives each count a new column, and a fix that turns that one's NULL into 0. */
static void divert_counts(struct binder *binder, struct aggregate_list *aggregates,
                          struct assignment_list *fixes) {
    ARRAY_FOR_EACH (aggregate, aggregates) {
        if (aggregate->kind != AGGREGATE_COUNT)
            continue;
        uint32_t count = column_table_copy(&binder->columns, binder->arena, aggregate->column);
        ARRAY_PUSH(
            binder->arena, fixes,
            {aggregate->column, expr_or_zero(binder->arena, bind_column_expr(binder, count))});
        aggregate->column = count;
    }
}

/* An empty set has a group even if there are no rows. */
static struct logical *add_empty_groups(struct binder *binder, struct logical *empty_sets,
                                        struct expr **number, struct logical *groups) {
    struct arena *arena = binder->arena;
    struct expr *listed = bind_column_expr(binder, empty_sets->columns.items[0]);
    struct expr *is_same = expr_compare(arena, COMPARE_EQUAL, *number, listed);
    *number = expr_coalesce(arena, *number, listed);
    return logical_join(arena, JOIN_FULL, groups, empty_sets, expr_list_of(arena, is_same, NULL));
}

static struct expr *grouping_value(struct arena *arena, const struct group_clause *clause,
                                   const struct grouping_call *call, struct expr *number) {
    struct expr *value = expr_new(arena, EXPR_CASE, type_of(TYPE_INT4));
    for (uint32_t set = 0; set < clause->sets.count; set++) {
        int64_t bits = 0;
        ARRAY_FOR_EACH (argument, &call->arguments)
            bits =
                bits << 1 | !set_has_key(clause, set, (uint32_t)find_key(&clause->keys, *argument));
        if (set + 1 < clause->sets.count)
            ARRAY_PUSH(
                arena, &value->arguments,
                expr_compare(arena, COMPARE_EQUAL, number, expr_integer(arena, TYPE_INT4, set)));
        ARRAY_PUSH(arena, &value->arguments, expr_integer(arena, TYPE_INT4, bits));
    }
    return clause->sets.count == 1 ? expr_left(value) : value;
}

static struct logical *group_copies(struct binder *binder, const struct group_clause *clause,
                                    const struct assignment_list *keys,
                                    struct aggregation *aggregation, struct logical *tree,
                                    struct expr **number) {
    struct arena *arena = binder->arena;
    struct assignment_list masked = {0};
    ARRAY_FOR_EACH (key, keys)
        ARRAY_PUSH(arena, &masked, *key);
    if (aggregation->distinct.count == 0 && aggregation->rankings.count == 0 && masked.count > 0)
        tree = group_finely(binder, &masked, &aggregation->plain, tree);
    struct logical *sets = list_sets(binder, clause, false);
    struct expr *copy = bind_column_expr(binder, sets->columns.items[0]);
    for (uint32_t i = 0; i < masked.count; i++)
        masked.items[i].expr =
            expr_when(arena, is_in_sets(arena, clause, copy, i), masked.items[i].expr);
    *number = bind_column_expr(binder, column_table_copy(&binder->columns, arena, copy->column));
    ARRAY_PUSH(arena, &masked, {(*number)->column, copy});
    return group_by_keys(binder, &masked, aggregation,
                         logical_join(arena, JOIN_INNER, tree, sets, (struct expr_list){0}));
}

struct logical *group_by_sets(struct binder *binder, const struct group_clause *clause,
                              const struct assignment_list *keys, struct aggregation *aggregation,
                              const struct late_calls *calls, struct logical *tree) {
    struct assignment_list fixes = {0};
    struct expr *number = NULL;
    if (clause->sets.count == 1) {
        tree = group_by_keys(binder, keys, aggregation, tree);
    } else {
        struct logical *empty_sets = list_sets(binder, clause, true);
        divert_counts(binder, &aggregation->plain, &fixes);
        divert_counts(binder, &aggregation->distinct, &fixes);
        tree = group_copies(binder, clause, keys, aggregation, tree, &number);
        if (empty_sets->values.row_count > 0)
            tree = add_empty_groups(binder, empty_sets, &number, tree);
    }
    ARRAY_FOR_EACH (call, &calls->groupings)
        ARRAY_PUSH(binder->arena, &fixes,
                   {call->column, grouping_value(binder->arena, clause, call, number)});
    return logical_project(binder->arena, tree, fixes);
}
