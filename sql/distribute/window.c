/* Windows: each partition's rows are brought together, and done where they then lie. */
#include "sql/distribute/flow.h"

/* Fewer rows than this are done at the gateway sooner than another stage could start. */
#define FEW_ROWS 2000

struct flow distribute_window(struct distributor *distributor, const struct logical *node,
                              struct flow flow) {
    struct arena *arena = distributor->arena;
    struct assignment_list same = {0};
    struct expr_list keys = {0};
    ARRAY_FOR_EACH (column, &node->window.partition) {
        struct expr *key = optimizer_column(distributor->optimizer, *column);
        ARRAY_PUSH(arena, &keys, key);
        ARRAY_PUSH(arena, &same, {*column, key});
    }
    if (!flow.is_at_gateway &&
        partitioning_rename(arena, &flow.partitioning, &same, false).count == 0)
        flow = keys.count == 0 || node->rows < FEW_ROWS
                   ? flow_gather(distributor, flow)
                   : flow_repartition(distributor, flow, &keys);
    flow_add(distributor, &flow, PLAN_WINDOW)->window = node->window;
    flow.can_run_by_unit = false;
    flow.whole_rows = 0;
    return flow;
}
