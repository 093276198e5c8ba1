#include "sql/planner.h"

#include "sql/distribute/flow.h"
#include "txn/txn.h"

int plan_query(const struct planner_context *context, const struct logical_query *query,
               const struct value *parameters, struct arena *arena, struct plan **out,
               struct error *err) {
    int rc = 0;
    struct plan *plan = ARENA_NEW(arena, struct plan);
    struct planner_context statement = *context;
    plan->map = statement.map = txn_map(context->txn);
    struct optimizer optimizer = {.context = &statement,
                                  .arena = arena,
                                  .columns = query->columns,
                                  .parameters = parameters,
                                  .root = query->root,
                                  .results = query->results};
    TRY(optimize(&optimizer, err));
    TRY(distribute(&optimizer, plan, err));
    plan->results = query->results;
    plan_choose_outputs(plan, arena);
    for (uint32_t i = 0; i < query->columns->types.count; i++) {
        ARRAY_PUSH(arena, &plan->column_types, query->columns->types.items[i]);
        ARRAY_PUSH(arena, &plan->column_names, query->columns->names.items[i]);
    }
    *out = plan;
out:
    optimizer_release(&optimizer);
    return rc;
}
