/* WITH RECURSIVE runs at the gateway. What its step reads from tables is gathered there once, by
 * ordinary stages, and all that depends on the working rows stays there. */
#include "sql/distribute/flow.h"

struct flow distribute_working_rows(struct distributor *distributor, const struct logical *node) {
    struct flow flow = {.node = flow_new_node(distributor, PLAN_WORKING_ROWS, node->rows),
                        .is_at_gateway = true};
    flow.node->outputs = node->columns;
    flow.node->working_rows.recursion = node->working_rows;
    return flow;
}

struct flow distribute_recursion(struct distributor *distributor, const struct logical *node,
                                 const struct flow terms[2]) {
    struct flow flow = {.node = flow_new_node(distributor, PLAN_RECURSION, node->rows),
                        .is_at_gateway = true};
    flow.node->outputs = node->columns;
    flow.node->recursion = node->recursion;
    flow.node->recursion.columns = node->columns;
    for (uint32_t i = 0; i < 2; i++) {
        ARRAY_PUSH(distributor->arena, &flow.node->children,
                   flow_gather(distributor, terms[i]).node);
        flow.is_volatile |= terms[i].is_volatile;
    }
    return flow;
}
