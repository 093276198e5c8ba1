/* Removes the dependence of a join's right side on its left, by the method of Neumann and Kemper,
 * "Unnesting Arbitrary Queries". The domain is the distinct values of the outer columns that the
 * right side reads. It is pushed down the right side, which then works on all those values at once
 * and carries them up, to be joined back to the left side. */
#include "engine/expr/function.h"
#include "sql/optimize/optimizer.h"
#include "sql/parse.h"

struct domain {
    struct optimizer *optimizer;
    struct logical *join;
    struct column_set outer_set;
    struct id_list outer;
    bool must_be_exact;       /* The right side may not work on values that the left lacks. */
    struct shared_tree *tree; /* Made when it is first read. */
    struct id_list tree_columns;
    uint32_t recursion; /* Whose working rows carry the domain, while its step is being given it. */
};

/* A tree that has been given the domain, and its column for each outer one. */
struct carrier {
    struct logical *root;
    struct id_list columns;
};

static int push_domain(struct domain *domain, struct logical *node, struct carrier *out,
                       struct error *err);

static bool node_reads(struct arena *arena, struct logical *node, struct column_set columns) {
    struct slot_list slots = logical_slots(arena, node);
    ARRAY_FOR_EACH (slot, &slots)
        if (expr_reads_any(**slot, columns))
            return true;
    return false;
}

static bool carries_domain(const struct domain *domain, const struct logical *node) {
    ARRAY_FOR_EACH (child, &node->children)
        if (carries_domain(domain, *child))
            return true;
    return node->kind == LOGICAL_WORKING_ROWS && node->working_rows == domain->recursion;
}

static bool is_correlated(const struct domain *domain, struct logical *node) {
    ARRAY_FOR_EACH (child, &node->children)
        if (is_correlated(domain, *child))
            return true;
    return (node->children.count == 0 && carries_domain(domain, node)) ||
           node_reads(domain->optimizer->arena, node, domain->outer_set);
}

static struct shared_tree *share(struct arena *arena, struct logical *root) {
    struct shared_tree *tree = ARENA_NEW(arena, struct shared_tree);
    *tree = (struct shared_tree){.root = root, .recursion = tree_outer_recursion(root)};
    return tree;
}

/* Filters a reader of the left side by the join's conditions that read no more than that. */
static struct logical *drop_unjoinable(struct domain *domain, struct logical *reader) {
    struct optimizer *optimizer = domain->optimizer;
    struct arena *arena = optimizer->arena;
    struct column_set left = logical_columns(arena, logical_left(domain->join));
    struct expr_list filters = {0};
    struct assignment_list renames = {0};
    struct id_list read = {0};
    ARRAY_FOR_EACH (condition, &domain->join->join.conditions) {
        if (expr_reads_only(*condition, left) && !expr_is_volatile(*condition)) {
            ARRAY_PUSH(arena, &filters, *condition);
            expr_columns(*condition, arena, &read);
        }
    }
    ARRAY_FOR_EACH (source, &read) {
        uint32_t column = column_table_copy(optimizer->columns, arena, *source);
        ARRAY_PUSH(arena, &reader->shared.sources, *source);
        ARRAY_PUSH(arena, &reader->columns, column);
        ARRAY_PUSH(arena, &renames, {*source, optimizer_column(optimizer, column)});
    }
    ARRAY_FOR_EACH (filter, &filters)
        *filter = expr_substitute(arena, *filter, &renames);
    return logical_filter(arena, reader, filters);
}

/* The join's left side becomes a shared tree, which both the join and the domain read. */
static void make_domain(struct domain *domain) {
    struct arena *arena = domain->optimizer->arena;
    struct column_table *columns = domain->optimizer->columns;
    struct shared_tree *left = share(arena, logical_left(domain->join));
    struct logical *reader = logical_new(arena, LOGICAL_SHARED, NULL);
    reader->shared.tree = left;
    reader->columns = column_set_list(arena, logical_columns(arena, left->root));
    reader->shared.sources = column_set_list(arena, logical_columns(arena, left->root));
    domain->join->children.items[0] = reader;

    struct logical *outer = logical_read_shared(arena, columns, left, &domain->outer);
    struct id_list keys = {outer->columns.items, outer->columns.count, 0};
    domain->tree = share(arena, logical_distinct(arena, columns, drop_unjoinable(domain, outer),
                                                 &keys, &domain->tree_columns));
}

static struct carrier read_domain(struct domain *domain) {
    if (!domain->tree)
        make_domain(domain);
    struct logical *reader = logical_read_shared(
        domain->optimizer->arena, domain->optimizer->columns, domain->tree, &domain->tree_columns);
    return (struct carrier){reader, reader->columns};
}

static struct assignment_list renaming(struct domain *domain, const struct id_list *columns) {
    struct assignment_list list = {0};
    for (uint32_t i = 0; i < columns->count; i++)
        ARRAY_PUSH(
            domain->optimizer->arena, &list,
            {domain->outer.items[i], optimizer_column(domain->optimizer, columns->items[i])});
    return list;
}

/* Puts the node on top of the carrier, reading the carrier's columns in place of the outer ones. */
static void put_on_top(struct domain *domain, struct logical *node, struct carrier *carrier) {
    struct assignment_list list = renaming(domain, &carrier->columns);
    node_substitute(domain->optimizer->arena, node, &list);
    node->children.items[0] = carrier->root;
    carrier->root = node;
}

static void add_same_values(struct optimizer *optimizer, const struct carrier *left,
                            const struct carrier *right, struct expr_list *conditions) {
    for (uint32_t i = 0; i < left->columns.count; i++) {
        struct expr *a = optimizer_column(optimizer, left->columns.items[i]);
        struct expr *b = optimizer_column(optimizer, right->columns.items[i]);
        bool has_null_pairs = !is_never_null(left->root, a) && !is_never_null(right->root, b);
        ARRAY_PUSH(optimizer->arena, conditions,
                   expr_compare(optimizer->arena,
                                has_null_pairs ? COMPARE_NOT_DISTINCT : COMPARE_EQUAL, a, b));
    }
}

/* The other side, if the filter sets the outer column equal to something that is not outer. */
static struct expr *equated_with(const struct domain *domain, const struct expr *filter,
                                 uint32_t outer) {
    for (uint32_t side = 0; expr_is_comparison(filter, COMPARE_EQUAL) && side < 2; side++) {
        struct expr *column = filter->arguments.items[side],
                    *other = filter->arguments.items[1 - side];
        if (column->kind == EXPR_COLUMN && column->column == outer &&
            !expr_reads_any(other, domain->outer_set) && !expr_is_volatile(other))
            return other;
    }
    return NULL;
}

static bool can_stand_for(struct type inner, struct type outer) {
    if (type_is_integer(inner.id) && type_is_integer(outer.id))
        return inner.id <= outer.id;
    return inner.id == outer.id && equal_means_same(inner.id);
}

/* If filters equate every outer column with an inner value, those values can stand in for the
 * domain. They may be more, but the join at the top drops the others. */
static bool replace_domain(struct domain *domain, struct logical *filter, struct carrier *out) {
    struct optimizer *optimizer = domain->optimizer;
    struct arena *arena = optimizer->arena;
    struct assignment_list projections = {0};
    struct expr_list filters = {0};
    expr_list_append(arena, &filters, &filter->filters);
    *out = (struct carrier){0};
    ARRAY_FOR_EACH (outer, &domain->outer) {
        struct type type = optimizer->columns->types.items[*outer];
        struct expr *inner = NULL;
        for (uint32_t i = 0; !inner && i < filters.count; i++) {
            inner = equated_with(domain, filters.items[i], *outer);
            if (inner && can_stand_for(inner->type, type))
                filters.items[i] = expr_not(arena, expr_is_null(arena, inner));
            else
                inner = NULL;
        }
        if (!inner)
            return false;
        if (inner->type.id != type.id)
            inner = expr_cast(arena, inner, type);
        uint32_t column = inner->kind == EXPR_COLUMN
                              ? inner->column
                              : column_table_copy(optimizer->columns, arena, *outer);
        if (inner->kind != EXPR_COLUMN)
            ARRAY_PUSH(arena, &projections, {column, inner});
        ARRAY_PUSH(arena, &out->columns, column);
    }
    out->root = logical_project(arena, logical_left(filter), projections);
    filter->filters = filters;
    return true;
}

static void group_by_domain(struct optimizer *optimizer, struct logical *aggregate,
                            struct id_list *columns) {
    struct id_list keys = {0};
    ARRAY_FOR_EACH (column, columns) {
        uint32_t key = column_table_copy(optimizer->columns, optimizer->arena, *column);
        ARRAY_PUSH(optimizer->arena, &aggregate->aggregate.keys,
                   {key, optimizer_column(optimizer, *column)});
        ARRAY_PUSH(optimizer->arena, &keys, key);
    }
    *columns = keys;
}

/* An aggregate with no keys owes a row to each value of the domain, even one with no input. */
static void add_empty_groups(struct domain *domain, struct carrier *groups) {
    struct optimizer *optimizer = domain->optimizer;
    struct arena *arena = optimizer->arena;
    struct carrier all = read_domain(domain);
    struct expr_list conditions = {0};
    struct assignment_list counts = {0};
    add_same_values(optimizer, &all, groups, &conditions);
    ARRAY_FOR_EACH (aggregate, &groups->root->aggregate.aggregates) {
        if (aggregate->kind != AGGREGATE_COUNT)
            continue;
        uint32_t count = column_table_copy(optimizer->columns, arena, aggregate->column);
        ARRAY_PUSH(arena, &counts,
                   {aggregate->column, expr_or_zero(arena, optimizer_column(optimizer, count))});
        aggregate->column = count;
    }
    struct logical *join = logical_join(arena, JOIN_LEFT, all.root, groups->root, conditions);
    *groups = (struct carrier){logical_project(arena, join, counts), all.columns};
}

static int push_into_aggregate(struct domain *domain, struct logical *node, struct carrier *out,
                               struct error *err) {
    bool owes_rows = node->aggregate.keys.count == 0 && !node->aggregate.may_omit_empty;
    PROPAGATE(push_domain(domain, logical_left(node), out, err));
    put_on_top(domain, node, out);
    group_by_domain(domain->optimizer, node, &out->columns);
    if (owes_rows)
        add_empty_groups(domain, out);
    return 0;
}

static int push_into_limit(struct domain *domain, struct logical *node, struct carrier *out,
                           struct error *err) {
    struct optimizer *optimizer = domain->optimizer;
    PROPAGATE(push_domain(domain, logical_left(node), out, err));
    node->children.items[0] = out->root;
    out->root = logical_limit_each(optimizer->arena, optimizer->columns, node, out->columns, false);
    return 0;
}

static int push_into_window(struct domain *domain, struct logical *node, struct carrier *out,
                            struct error *err) {
    PROPAGATE(push_domain(domain, logical_left(node), out, err));
    put_on_top(domain, node, out);
    ARRAY_FOR_EACH (column, &out->columns)
        id_list_add(domain->optimizer->arena, &node->window.partition, *column);
    return 0;
}

/* Makes the node give a new column for each outer one. */
static struct carrier add_outer_columns(struct domain *domain, struct logical *node) {
    struct optimizer *optimizer = domain->optimizer;
    struct carrier carrier = {.root = node};
    ARRAY_FOR_EACH (outer, &domain->outer) {
        uint32_t column = column_table_copy(optimizer->columns, optimizer->arena, *outer);
        ARRAY_PUSH(optimizer->arena, &node->columns, column);
        ARRAY_PUSH(optimizer->arena, &carrier.columns, column);
    }
    return carrier;
}

static int push_into_branch(struct domain *domain, struct logical **branch, struct id_list *sources,
                            struct error *err) {
    struct carrier carrier;
    PROPAGATE(push_domain(domain, *branch, &carrier, err));
    *branch = carrier.root;
    ARRAY_FOR_EACH (column, &carrier.columns)
        ARRAY_PUSH(domain->optimizer->arena, sources, *column);
    return 0;
}

static bool hides_working_rows(const struct logical *node) {
    ARRAY_FOR_EACH (child, &node->children)
        if (hides_working_rows(*child))
            return true;
    return node->kind == LOGICAL_SHARED && node->shared.tree->recursion != 0;
}

/* The first term takes the domain, and the working rows then bring it to each round. */
static int push_into_recursion(struct domain *domain, struct logical *node, struct carrier *out,
                               struct error *err) {
    struct logical **terms = node->children.items;
    if (carries_domain(domain, node) || hides_working_rows(terms[1]))
        return FAIL_UNSUPPORTED(err, -1, "a WITH inside a correlated recursive query");
    uint32_t enclosing = domain->recursion;
    PROPAGATE(push_into_branch(domain, &terms[0], &node->recursion.sources[0], err));
    domain->recursion = node->recursion.number;
    PROPAGATE(push_into_branch(domain, &terms[1], &node->recursion.sources[1], err));
    domain->recursion = enclosing;
    *out = add_outer_columns(domain, node);
    return 0;
}

static int push_into_append(struct domain *domain, struct logical *node, struct carrier *out,
                            struct error *err) {
    for (uint32_t i = 0; i < node->children.count; i++)
        PROPAGATE(push_into_branch(domain, &node->children.items[i], &node->append_sources.items[i],
                                   err));
    *out = add_outer_columns(domain, node);
    return 0;
}

static int push_into_full_join(struct domain *domain, struct logical *node, struct carrier *out,
                               struct error *err) {
    struct optimizer *optimizer = domain->optimizer;
    struct arena *arena = optimizer->arena;
    struct carrier left, right;
    PROPAGATE(push_domain(domain, logical_left(node), &left, err));
    PROPAGATE(push_domain(domain, logical_right(node), &right, err));
    add_same_values(optimizer, &left, &right, &node->join.conditions);
    node->children.items[1] = right.root;
    put_on_top(domain, node, &left);
    struct assignment_list merged = {0};
    *out = (struct carrier){0};
    for (uint32_t i = 0; i < domain->outer.count; i++) {
        uint32_t column = column_table_copy(optimizer->columns, arena, domain->outer.items[i]);
        ARRAY_PUSH(arena, &merged,
                   {column, expr_coalesce(arena, optimizer_column(optimizer, left.columns.items[i]),
                                          optimizer_column(optimizer, right.columns.items[i]))});
        ARRAY_PUSH(arena, &out->columns, column);
    }
    out->root = logical_project(arena, node, merged);
    return 0;
}

/* The left side takes the domain. A right side that needs it too then depends on the left. */
static int push_into_join(struct domain *domain, struct logical *node, struct carrier *out,
                          struct error *err) {
    if (node->join.kind == JOIN_FULL)
        return push_into_full_join(domain, node, out, err);
    struct logical **sides = node->children.items;
    bool can_swap = node->join.kind == JOIN_INNER && !node->join.is_dependent;
    if (!can_swap && carries_domain(domain, sides[1]))
        return FAIL_UNSUPPORTED(err, -1, "a lateral recursive reference in a correlated query");
    if (can_swap && (!is_correlated(domain, sides[0]) || carries_domain(domain, sides[1]))) {
        struct logical *left = sides[0];
        sides[0] = sides[1];
        sides[1] = left;
    }
    PROPAGATE(push_domain(domain, sides[0], out, err));
    put_on_top(domain, node, out);
    if (is_correlated(domain, sides[1])) {
        struct assignment_list list = renaming(domain, &out->columns);
        tree_substitute(domain->optimizer->arena, sides[1], &list);
        node->join.is_dependent = true;
    }
    return 0;
}

static int push_domain(struct domain *domain, struct logical *node, struct carrier *out,
                       struct error *err) {
    if (!is_correlated(domain, node)) {
        *out = read_domain(domain);
        out->root = logical_join(domain->optimizer->arena, JOIN_INNER, node, out->root,
                                 (struct expr_list){0});
        return 0;
    }
    switch (node->kind) {
    case LOGICAL_AGGREGATE:
        return push_into_aggregate(domain, node, out, err);
    case LOGICAL_LIMIT:
        return push_into_limit(domain, node, out, err);
    case LOGICAL_WINDOW:
        return push_into_window(domain, node, out, err);
    case LOGICAL_RECURSION:
        return push_into_recursion(domain, node, out, err);
    case LOGICAL_WORKING_ROWS:
        *out = add_outer_columns(domain, node);
        return 0;
    case LOGICAL_APPEND:
        return push_into_append(domain, node, out, err);
    case LOGICAL_JOIN:
        return push_into_join(domain, node, out, err);
    default:
        ASSERT(node->children.count == 1);
        if (node->kind != LOGICAL_FILTER || domain->must_be_exact ||
            is_correlated(domain, logical_left(node)) || !replace_domain(domain, node, out))
            PROPAGATE(push_domain(domain, logical_left(node), out, err));
        put_on_top(domain, node, out);
        return 0;
    }
}

/* How many of the node's children have filters that could as well be applied above the node. */
static uint32_t liftable_children(const struct logical *node) {
    if (node->kind == LOGICAL_FILTER || node->kind == LOGICAL_PROJECT || node->kind == LOGICAL_SORT)
        return 1;
    if (node->kind != LOGICAL_JOIN || node->join.kind == JOIN_FULL ||
        node->join.kind == JOIN_SINGLE)
        return 0;
    return node->join.kind == JOIN_INNER ? 2 : 1;
}

static bool only_filters_are_correlated(const struct domain *domain, struct logical *node) {
    if (node->kind != LOGICAL_FILTER &&
        node_reads(domain->optimizer->arena, node, domain->outer_set))
        return false;
    for (uint32_t i = 0; i < node->children.count; i++) {
        struct logical *child = node->children.items[i];
        if (i < liftable_children(node) ? !only_filters_are_correlated(domain, child)
                                        : is_correlated(domain, child))
            return false;
    }
    return true;
}

/* Makes join conditions of the correlated filters near the top, which then need no domain. If some
 * correlation remains, equalities stay, since they may replace the domain. */
static void lift_filters(struct domain *domain, struct logical *node, bool lifts_all) {
    struct arena *arena = domain->optimizer->arena;
    for (uint32_t i = 0; i < liftable_children(node); i++)
        lift_filters(domain, node->children.items[i], lifts_all);
    if (node->kind != LOGICAL_FILTER)
        return;
    struct expr_list kept = {0};
    ARRAY_FOR_EACH (filter, &node->filters) {
        bool is_lifted = expr_reads_any(*filter, domain->outer_set) &&
                         (lifts_all || !expr_is_comparison(*filter, COMPARE_EQUAL));
        ARRAY_PUSH(arena, is_lifted ? &domain->join->join.conditions : &kept, *filter);
    }
    node->filters = kept;
}

/* A function in FROM that reads the left side can simply run for each of its rows. */
static bool run_series_for_each_row(struct arena *arena, struct logical *join) {
    struct logical **slot = &join->children.items[1];
    while ((*slot)->kind == LOGICAL_FILTER || (*slot)->kind == LOGICAL_PROJECT ||
           ((*slot)->kind == LOGICAL_SERIES && (*slot)->children.count > 0))
        slot = &(*slot)->children.items[0];
    if (join->join.kind != JOIN_INNER || !logical_is_one_row(*slot))
        return false;
    *slot = logical_left(join);
    *join = *logical_filter(arena, logical_right(join), join->join.conditions);
    return true;
}

/* Overflow aside, which is too rare to pay for. */
static bool may_well_fail(const struct expr *expr) {
    ARRAY_FOR_EACH (argument, &expr->arguments)
        if (may_well_fail(*argument))
            return true;
    if (expr->kind == EXPR_CAST)
        return type_is_string(expr_left(expr)->type.id) && !type_is_string(expr->type.id);
    return expr->kind == EXPR_CALL && !strchr("+-*|~!", expr->function->name[0]);
}

/* Whether something that is computed from the correlated rows may fail, or differs each time. */
static bool must_be_exact(const struct domain *domain, struct logical *node) {
    struct arena *arena = domain->optimizer->arena;
    if (!is_correlated(domain, node))
        return false;
    if (node->kind == LOGICAL_RECURSION || node_is_volatile(arena, node) ||
        (node->kind == LOGICAL_JOIN && node->join.kind == JOIN_SINGLE))
        return true;
    struct slot_list slots = logical_slots(arena, node);
    ARRAY_FOR_EACH (slot, &slots)
        if (node->kind != LOGICAL_FILTER && may_well_fail(**slot))
            return true;
    ARRAY_FOR_EACH (child, &node->children)
        if (must_be_exact(domain, *child))
            return true;
    return false;
}

/* Equal values that differ, such as 1.0 and 1.00, are kept apart by their text. */
static void add_spellings(struct domain *domain) {
    struct optimizer *optimizer = domain->optimizer;
    struct arena *arena = optimizer->arena;
    struct assignment_list spellings = {0};
    ARRAY_FOR_EACH (outer, &domain->outer) {
        struct expr *value = optimizer_column(optimizer, *outer);
        if (value->type.id == TYPE_INTERVAL ||
            (value->type.id == TYPE_NUMERIC && value->type.modifier == NO_MODIFIER))
            ARRAY_PUSH(arena, &spellings,
                       {column_table_add(optimizer->columns, arena, "spelling", type_of(TYPE_TEXT)),
                        expr_cast(arena, value, type_of(TYPE_TEXT))});
    }
    ARRAY_FOR_EACH (spelling, &spellings)
        ARRAY_PUSH(arena, &domain->outer, spelling->column);
    domain->join->children.items[0] = logical_project(arena, logical_left(domain->join), spellings);
}

static int decorrelate_join(struct optimizer *optimizer, struct logical *join, struct error *err) {
    struct arena *arena = optimizer->arena;
    struct domain domain = {optimizer, join,
                            .outer_set = logical_columns(arena, logical_left(join))};
    join->join.is_dependent = false;
    domain.must_be_exact = must_be_exact(&domain, logical_right(join));
    if (!domain.must_be_exact)
        lift_filters(&domain, logical_right(join),
                     only_filters_are_correlated(&domain, logical_right(join)));
    domain.outer_set = tree_free_columns(arena, logical_right(join));
    domain.outer = column_set_list(arena, domain.outer_set);
    if (domain.outer.count == 0)
        return 0;
    add_spellings(&domain);
    struct carrier right;
    PROPAGATE(push_domain(&domain, logical_right(join), &right, err));
    join->children.items[1] = right.root;
    add_same_values(optimizer, &(struct carrier){logical_left(join), domain.outer}, &right,
                    &join->join.conditions);
    return 0;
}

int decorrelate(struct optimizer *optimizer, struct logical **node, bool *has_changed,
                struct error *err) {
    struct logical *join = *node;
    if (join->kind != LOGICAL_JOIN || !join->join.is_dependent) {
        ARRAY_FOR_EACH (child, &join->children)
            PROPAGATE(decorrelate(optimizer, child, has_changed, err));
        return 0;
    }
    *has_changed = true;
    PROPAGATE(decorrelate(optimizer, &join->children.items[0], has_changed, err));
    if (run_series_for_each_row(optimizer->arena, join))
        return 0;
    return decorrelate_join(optimizer, join, err);
}
