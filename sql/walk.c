#include "sql/walk.h"

#include "sql/exprs.h"

static void add_slot(struct arena *arena, struct slot_list *slots, struct expr **slot) {
    if (*slot)
        ARRAY_PUSH(arena, slots, slot);
}

static void add_list(struct arena *arena, struct slot_list *slots, struct expr_list *list) {
    ARRAY_FOR_EACH (expr, list)
        add_slot(arena, slots, expr);
}

static void add_assignments(struct arena *arena, struct slot_list *slots,
                            struct assignment_list *list) {
    ARRAY_FOR_EACH (assignment, list)
        add_slot(arena, slots, &assignment->expr);
}

struct slot_list logical_slots(struct arena *arena, struct logical *node) {
    struct slot_list slots = {0};
    switch (node->kind) {
    case LOGICAL_SCAN:
        add_list(arena, &slots, &node->scan.filters);
        break;
    case LOGICAL_VALUES:
        add_list(arena, &slots, &node->values.cells);
        break;
    case LOGICAL_SERIES:
        ARRAY_FOR_EACH (generator, &node->generators)
            add_list(arena, &slots, &generator->arguments);
        break;
    case LOGICAL_FILTER:
        add_list(arena, &slots, &node->filters);
        break;
    case LOGICAL_PROJECT:
        add_assignments(arena, &slots, &node->projections);
        break;
    case LOGICAL_JOIN:
        add_list(arena, &slots, &node->join.conditions);
        add_slot(arena, &slots, &node->join.test);
        break;
    case LOGICAL_AGGREGATE:
        add_assignments(arena, &slots, &node->aggregate.keys);
        ARRAY_FOR_EACH (aggregate, &node->aggregate.aggregates)
            add_slot(arena, &slots, &aggregate->argument);
        break;
    case LOGICAL_LIMIT:
        add_slot(arena, &slots, &node->limit.offset);
        add_slot(arena, &slots, &node->limit.count);
        break;
    case LOGICAL_SYSTEM_VIEW:
    case LOGICAL_SHARED:
    case LOGICAL_SORT:
    case LOGICAL_APPEND:
    case LOGICAL_WINDOW:
    case LOGICAL_RECURSION:
    case LOGICAL_WORKING_ROWS:
        break;
    }
    return slots;
}

bool node_is_volatile(struct arena *arena, struct logical *node) {
    struct slot_list slots = logical_slots(arena, node);
    ARRAY_FOR_EACH (slot, &slots)
        if (expr_is_volatile(**slot))
            return true;
    return false;
}

bool tree_is_volatile(struct arena *arena, struct logical *root) {
    ARRAY_FOR_EACH (child, &root->children)
        if (tree_is_volatile(arena, *child))
            return true;
    return node_is_volatile(arena, root);
}

struct expr *expr_rewrite(struct rewriter *rewriter, struct expr *expr) {
    struct expr *replacement = rewriter->replace(rewriter, expr);
    if (replacement)
        return replacement;
    if (expr->kind == EXPR_SUBQUERY) {
        struct subquery *subquery = expr->subquery;
        if (subquery->root)
            tree_rewrite(rewriter, subquery->root);
        if (subquery->value)
            subquery->value = expr_rewrite(rewriter, subquery->value);
    }
    struct expr *result = expr;
    for (uint32_t i = 0; i < expr->arguments.count; i++) {
        struct expr *argument = expr_rewrite(rewriter, expr->arguments.items[i]);
        if (argument == expr->arguments.items[i])
            continue;
        if (result == expr) {
            result = expr_with_arguments(rewriter->arena, expr, (struct expr_list){0});
            expr_list_append(rewriter->arena, &result->arguments, &expr->arguments);
        }
        result->arguments.items[i] = argument;
    }
    return result;
}

static void node_rewrite(struct rewriter *rewriter, struct logical *node) {
    struct slot_list slots = logical_slots(rewriter->arena, node);
    ARRAY_FOR_EACH (slot, &slots)
        **slot = expr_rewrite(rewriter, **slot);
}

void tree_rewrite(struct rewriter *rewriter, struct logical *root) {
    node_rewrite(rewriter, root);
    ARRAY_FOR_EACH (child, &root->children)
        tree_rewrite(rewriter, *child);
}

struct expr *assignments_find(const struct assignment_list *list, uint32_t column) {
    ARRAY_FOR_EACH (assignment, list)
        if (assignment->column == column)
            return assignment->expr;
    return NULL;
}

struct substitution {
    struct rewriter rewriter;
    const struct assignment_list *list;
};

static struct expr *substitute(struct rewriter *rewriter, struct expr *expr) {
    const struct substitution *substitution = CONTAINER_OF(rewriter, struct substitution, rewriter);
    return expr->kind == EXPR_COLUMN ? assignments_find(substitution->list, expr->column) : NULL;
}

struct expr *expr_substitute(struct arena *arena, struct expr *expr,
                             const struct assignment_list *list) {
    return expr_rewrite(&(struct substitution){{arena, substitute}, list}.rewriter, expr);
}

void node_substitute(struct arena *arena, struct logical *node,
                     const struct assignment_list *list) {
    node_rewrite(&(struct substitution){{arena, substitute}, list}.rewriter, node);
}

void tree_substitute(struct arena *arena, struct logical *root,
                     const struct assignment_list *list) {
    tree_rewrite(&(struct substitution){{arena, substitute}, list}.rewriter, root);
}

static void add_made_columns(struct arena *arena, const struct logical *node,
                             struct column_set *set) {
    column_set_add_list(arena, set, &node->columns);
    if (node->kind == LOGICAL_PROJECT) {
        ARRAY_FOR_EACH (projection, &node->projections)
            column_set_add(arena, set, projection->column);
    } else if (node->kind == LOGICAL_AGGREGATE) {
        ARRAY_FOR_EACH (key, &node->aggregate.keys)
            column_set_add(arena, set, key->column);
        ARRAY_FOR_EACH (aggregate, &node->aggregate.aggregates)
            column_set_add(arena, set, aggregate->column);
    } else if (node->kind == LOGICAL_JOIN && node->join.kind == JOIN_MARK) {
        column_set_add(arena, set, node->join.mark_column);
    }
}

static void add_read_and_made(struct arena *arena, struct logical *node, struct column_set *read,
                              struct column_set *made) {
    struct slot_list slots = logical_slots(arena, node);
    ARRAY_FOR_EACH (slot, &slots)
        expr_add_columns(arena, **slot, read);
    add_made_columns(arena, node, made);
    ARRAY_FOR_EACH (child, &node->children)
        add_read_and_made(arena, *child, read, made);
}

void expr_add_columns(struct arena *arena, const struct expr *expr, struct column_set *set) {
    if (expr->kind == EXPR_COLUMN)
        column_set_add(arena, set, expr->column);
    if (expr->kind == EXPR_SUBQUERY) {
        struct column_set read = {0}, made = {0};
        if (expr->subquery->root)
            add_read_and_made(arena, expr->subquery->root, &read, &made);
        if (expr->subquery->value)
            expr_add_columns(arena, expr->subquery->value, &read);
        column_set_remove_all(&read, made);
        column_set_add_all(arena, set, read);
    }
    ARRAY_FOR_EACH (argument, &expr->arguments)
        expr_add_columns(arena, *argument, set);
}

struct column_set expr_column_set(struct arena *arena, const struct expr *expr) {
    struct column_set set = {0};
    expr_add_columns(arena, expr, &set);
    return set;
}

static bool reads_column(const struct expr *expr, struct column_set columns, bool is_member) {
    if (expr->kind == EXPR_COLUMN)
        return column_set_has(columns, expr->column) == is_member;
    ARRAY_FOR_EACH (argument, &expr->arguments)
        if (reads_column(*argument, columns, is_member))
            return true;
    return false;
}

bool expr_reads_only(const struct expr *expr, struct column_set columns) {
    return !reads_column(expr, columns, false);
}

bool expr_reads_any(const struct expr *expr, struct column_set columns) {
    return reads_column(expr, columns, true);
}

static void add_given_columns(struct arena *arena, const struct logical *node,
                              struct column_set *set) {
    add_made_columns(arena, node, set);
    if (node->children.count == 0 || node_hides_children(node))
        return;
    add_given_columns(arena, logical_left(node), set);
    if (node->kind == LOGICAL_JOIN && join_gives_right(node->join.kind))
        add_given_columns(arena, logical_right(node), set);
}

struct column_set logical_columns(struct arena *arena, const struct logical *node) {
    struct column_set set = {0};
    add_given_columns(arena, node, &set);
    return set;
}

struct column_set tree_free_columns(struct arena *arena, struct logical *root) {
    struct column_set read = {0}, made = {0};
    add_read_and_made(arena, root, &read, &made);
    column_set_remove_all(&read, made);
    return read;
}

uint32_t tree_outer_recursion(const struct logical *root) {
    if (root->kind == LOGICAL_WORKING_ROWS)
        return root->working_rows;
    if (root->kind == LOGICAL_SHARED)
        return root->shared.tree->recursion;
    uint32_t outermost = 0;
    ARRAY_FOR_EACH (child, &root->children) {
        uint32_t number = tree_outer_recursion(*child);
        if (number != 0 && (outermost == 0 || number < outermost))
            outermost = number;
    }
    return root->kind == LOGICAL_RECURSION && outermost == root->recursion.number ? 0 : outermost;
}
