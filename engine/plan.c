#include "engine/plan.h"

const struct plan_node *plan_driver(const struct plan_node *node) {
    while (node->children.count > 0)
        node = node->children.items[0];
    return node;
}

bool plan_reads_by_fragment(const struct plan *plan, const struct plan_node *node) {
    if (node->kind == PLAN_SCAN)
        return !node->scan.is_whole;
    if (node->kind == PLAN_RECEIVE)
        return plan->stages.items[node->receive.stage].exchange == EXCHANGE_REPARTITION;
    ARRAY_FOR_EACH (child, &node->children)
        if (plan_reads_by_fragment(plan, *child))
            return true;
    return false;
}

void plan_walk(const struct plan_node *node,
               void (*visit)(const struct plan_node *node, void *context), void *context) {
    visit(node, context);
    ARRAY_FOR_EACH (child, &node->children)
        plan_walk(*child, visit, context);
}
