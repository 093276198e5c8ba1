/* The order of the passes, and the list of shared trees that they run on. */
#include "sql/optimize/optimizer.h"

#include "engine/expr/effort.h"
#include "sql/bind.h"
#include "sql/optimize/estimate.h"

static void list_trees_under(struct optimizer *optimizer, const struct logical *node) {
    ARRAY_FOR_EACH (child, &node->children)
        list_trees_under(optimizer, *child);
    if (node->kind != LOGICAL_SHARED || node->shared.tree->reader_count++ > 0)
        return;
    list_trees_under(optimizer, node->shared.tree->root);
    node->shared.tree->number = optimizer->shared.count;
    ARRAY_PUSH(optimizer->arena, &optimizer->shared, node->shared.tree);
}

static void list_shared_trees(struct optimizer *optimizer) {
    ARRAY_FOR_EACH (tree, &optimizer->shared)
        (*tree)->reader_count = 0;
    optimizer->shared.count = 0;
    list_trees_under(optimizer, optimizer->root);
}

bool optimizer_gives_up(struct optimizer *optimizer) {
    optimizer->has_failed = optimizer->has_failed ||
                            arena_check(optimizer->arena, &optimizer->failure) != 0 ||
                            effort_check(&optimizer->failure) != 0;
    return optimizer->has_failed;
}

typedef struct logical *pass_fn(struct optimizer *optimizer, struct logical *root);

static int run_pass(struct optimizer *optimizer, pass_fn *pass, struct error *err) {
    list_shared_trees(optimizer);
    ARRAY_FOR_EACH (tree, &optimizer->shared)
        (*tree)->root = pass(optimizer, (*tree)->root);
    optimizer->root = pass(optimizer, optimizer->root);
    if (!optimizer_gives_up(optimizer))
        return 0;
    *err = optimizer->failure;
    return -1;
}

/* A tree with one reader takes the reader's place, where filters can reach into it. */
static struct logical *merge_single_readers(struct optimizer *optimizer, struct logical *node) {
    ARRAY_FOR_EACH (child, &node->children)
        *child = merge_single_readers(optimizer, *child);
    if (node->kind != LOGICAL_SHARED || node->shared.tree->reader_count > 1 ||
        tree_is_volatile(optimizer->arena, node->shared.tree->root))
        return node;
    struct assignment_list renames = {0};
    for (uint32_t i = 0; i < node->columns.count; i++)
        if (node->columns.items[i] != node->shared.sources.items[i])
            ARRAY_PUSH(optimizer->arena, &renames,
                       {node->columns.items[i],
                        optimizer_column(optimizer, node->shared.sources.items[i])});
    return logical_project(optimizer->arena, node->shared.tree->root, renames);
}

static int check_unnested(const struct logical *node, struct error *err) {
    for (uint32_t i = 0; node->kind == LOGICAL_JOIN && i < node->join.conditions.count; i++)
        if (expr_has_subquery(node->join.conditions.items[i]))
            return FAIL_UNSUPPORTED(
                err, -1, "a subquery that reads both sides of a FULL JOIN in its condition");
    ARRAY_FOR_EACH (child, &node->children)
        PROPAGATE(check_unnested(*child, err));
    return 0;
}

static int remove_subqueries(struct optimizer *optimizer, struct error *err) {
    optimizer->root = unnest_subqueries(optimizer, optimizer->root);
    list_shared_trees(optimizer);
    ARRAY_FOR_EACH (tree, &optimizer->shared)
        PROPAGATE(check_unnested((*tree)->root, err));
    PROPAGATE(check_unnested(optimizer->root, err));
    PROPAGATE(run_pass(optimizer, simplify_tree, err));
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        PROPAGATE(run_pass(optimizer, merge_single_readers, err));
        PROPAGATE(run_pass(optimizer, push_filters, err));
        list_shared_trees(optimizer);
        ARRAY_FOR_EACH (tree, &optimizer->shared)
            PROPAGATE(decorrelate(optimizer, &(*tree)->root, &has_changed, err));
        PROPAGATE(decorrelate(optimizer, &optimizer->root, &has_changed, err));
    }
    return 0;
}

static void prune(struct optimizer *optimizer) {
    list_shared_trees(optimizer);
    prune_columns(optimizer);
    list_shared_trees(optimizer);
}

int optimize(struct optimizer *optimizer, struct error *err) {
    PROPAGATE(remove_subqueries(optimizer, err));
    PROPAGATE(run_pass(optimizer, spread_constants, err));
    PROPAGATE(run_pass(optimizer, simplify_aggregates, err));
    prune(optimizer);
    ARRAY_FOR_EACH (tree, &optimizer->shared)
        PROPAGATE(estimate_load_statistics(optimizer, (*tree)->root, err));
    PROPAGATE(estimate_load_statistics(optimizer, optimizer->root, err));
    PROPAGATE(run_pass(optimizer, reduce_aggregates, err));
    PROPAGATE(run_pass(optimizer, aggregate_early, err));
    PROPAGATE(run_pass(optimizer, estimate_forget, err));
    prune(optimizer);
    return 0;
}

void optimizer_release(struct optimizer *optimizer) {
    ARRAY_FOR_EACH (known, &optimizer->tables)
        optimizer->context->release_statistics(known->statistics);
}
