/* Removes the dependence of a join's right side on its left, by the method of Neumann and Kemper,
 * "Unnesting Arbitrary Queries". The domain is the distinct values of the outer columns that the
 * right side reads. It is pushed down the right side, which then works on all those values at once
 * and carries them up, to be joined back to the left side. */
#include "sql/optimize/optimizer.h"
#include "sql/parse.h"

struct domain {
    struct optimizer *optimizer;
    struct logical *join;
    struct column_set outer_set;
    struct id_list outer;
    struct shared_tree *tree; /* Made when it is first read. */
    struct id_list tree_columns;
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

static bool is_correlated(const struct domain *domain, struct logical *node) {
    ARRAY_FOR_EACH (child, &node->children)
        if (is_correlated(domain, *child))
            return true;
    return node_reads(domain->optimizer->arena, node, domain->outer_set);
}

static struct shared_tree *share(struct arena *arena, struct logical *root) {
    struct shared_tree *tree = ARENA_NEW(arena, struct shared_tree);
    tree->root = root;
    return tree;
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
    domain->tree = share(
        arena, logical_distinct(arena, columns, outer, &outer->columns, &domain->tree_columns));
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

static bool is_absent_or(const struct expr *bound, int64_t value) {
    return !bound || (bound->kind == EXPR_CONSTANT &&
                      (bound->constant.is_null || bound->constant.integer == value));
}

/* LIMIT 1 is the first row of each group. */
static int push_into_limit(struct domain *domain, struct logical *node, struct carrier *out,
                           struct error *err) {
    struct optimizer *optimizer = domain->optimizer;
    struct arena *arena = optimizer->arena;
    if (!is_absent_or(node->limit.offset, 0) || !is_absent_or(node->limit.count, 1))
        return FAIL_UNSUPPORTED(err, -1,
                                "OFFSET, or a LIMIT other than 1, in a correlated subquery");
    struct id_list given = column_set_list(arena, logical_columns(arena, node));
    PROPAGATE(push_domain(domain, logical_left(node), out, err));
    if (!node->limit.count || node->limit.count->constant.is_null)
        return 0;
    struct logical *first = logical_new(arena, LOGICAL_AGGREGATE, out->root);
    struct assignment_list renames = {0};
    first->aggregate.needs_order = true;
    ARRAY_FOR_EACH (column, &given) {
        uint32_t copy = column_table_copy(optimizer->columns, arena, *column);
        ARRAY_PUSH(arena, &first->aggregate.aggregates,
                   {AGGREGATE_ANY, optimizer_column(optimizer, *column), copy});
        ARRAY_PUSH(arena, &renames, {*column, optimizer_column(optimizer, copy)});
    }
    group_by_domain(optimizer, first, &out->columns);
    out->root = logical_project(arena, first, renames);
    return 0;
}

static int push_into_append(struct domain *domain, struct logical *node, struct carrier *out,
                            struct error *err) {
    struct optimizer *optimizer = domain->optimizer;
    for (uint32_t i = 0; i < node->children.count; i++) {
        PROPAGATE(push_domain(domain, node->children.items[i], out, err));
        node->children.items[i] = out->root;
        ARRAY_FOR_EACH (column, &out->columns)
            ARRAY_PUSH(optimizer->arena, &node->append_sources.items[i], *column);
    }
    *out = (struct carrier){.root = node};
    ARRAY_FOR_EACH (outer, &domain->outer) {
        uint32_t column = column_table_copy(optimizer->columns, optimizer->arena, *outer);
        ARRAY_PUSH(optimizer->arena, &node->columns, column);
        ARRAY_PUSH(optimizer->arena, &out->columns, column);
    }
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
    if (node->join.kind == JOIN_INNER && !node->join.is_dependent &&
        !is_correlated(domain, sides[0])) {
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
    case LOGICAL_APPEND:
        return push_into_append(domain, node, out, err);
    case LOGICAL_JOIN:
        return push_into_join(domain, node, out, err);
    default:
        ASSERT(node->children.count == 1);
        if (node->kind != LOGICAL_FILTER || is_correlated(domain, logical_left(node)) ||
            !replace_domain(domain, node, out))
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

static int decorrelate_join(struct optimizer *optimizer, struct logical *join, struct error *err) {
    struct arena *arena = optimizer->arena;
    struct domain domain = {optimizer, join,
                            .outer_set = logical_columns(arena, logical_left(join))};
    join->join.is_dependent = false;
    lift_filters(&domain, logical_right(join),
                 only_filters_are_correlated(&domain, logical_right(join)));
    domain.outer_set = tree_free_columns(arena, logical_right(join));
    domain.outer = column_set_list(arena, domain.outer_set);
    if (domain.outer.count == 0)
        return 0;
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
    return decorrelate_join(optimizer, join, err);
}
