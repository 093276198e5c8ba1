/* Scans, and the fragments that their filters leave. */
#include "sql/distribute/flow.h"
#include "types/hashing.h"

/* With more keys than this for each fragment, hardly a fragment would be left out. */
#define MAX_KEYS_PER_FRAGMENT 4

/* The filter that allows the column only a list of constants, or NULL. */
static const struct expr *find_key_filter(const struct expr_list *filters, uint32_t column) {
    ARRAY_FOR_EACH (filter, filters) {
        const struct expr *expr = *filter;
        bool lists_constants = expr->kind == EXPR_IN || (expr_is_comparison(expr, COMPARE_EQUAL) &&
                                                         expr_right(expr)->kind == EXPR_CONSTANT);
        if (lists_constants && expr_left(expr)->kind == EXPR_COLUMN &&
            expr_left(expr)->column == column)
            return expr;
    }
    return NULL;
}

static void prune_fragments(struct distributor *distributor, const struct logical *node,
                            struct flow *flow) {
    struct arena *arena = distributor->arena;
    const struct id_list *key = &node->scan.table->fragment_key;
    uint32_t fragment_count = distributor->optimizer->context->map->fragment_count;
    uint64_t combinations = 1;
    ARRAY(const struct expr *) lists = {0};
    ARRAY_FOR_EACH (position, key) {
        const struct expr *list =
            find_key_filter(&node->scan.filters, node->columns.items[*position]);
        if (!list || (combinations *= list->arguments.count - 1) >
                         MAX_KEYS_PER_FRAGMENT * (uint64_t)fragment_count)
            return;
        ARRAY_PUSH(arena, &lists, list);
    }
    struct type *types = ARENA_ARRAY(arena, struct type, lists.count + 1);
    struct value *values = ARENA_ARRAY(arena, struct value, lists.count + 1);
    flow->is_pruned = lists.count > 0;
    for (uint64_t combination = 0; flow->is_pruned && combination < combinations; combination++) {
        uint64_t rest = combination;
        for (uint32_t i = 0; i < lists.count; i++) {
            uint32_t choices = lists.items[i]->arguments.count - 1;
            const struct expr *constant = lists.items[i]->arguments.items[1 + rest % choices];
            types[i] = constant->type;
            values[i] = constant->constant;
            rest /= choices;
        }
        id_list_add(arena, &flow->fragments,
                    values_fragment(types, values, lists.count, fragment_count));
    }
}

struct flow flow_of_scan(struct distributor *distributor, const struct logical *node) {
    const struct table_def *table = node->scan.table;
    struct flow flow = {.node = flow_new_node(distributor, PLAN_SCAN, node->rows),
                        .can_run_by_unit = true,
                        .reads_clusters = !table->is_replicated};
    flow.node->outputs = node->columns;
    flow.node->scan = (struct plan_scan){.table_id = table->id,
                                         .table_version = table->version,
                                         .store_id = table->store_id,
                                         .name = table->name,
                                         .filters = node->scan.filters};
    ARRAY_FOR_EACH (position, &table->fragment_key) {
        struct id_list part = {0};
        ARRAY_PUSH(distributor->arena, &part, node->columns.items[*position]);
        ARRAY_PUSH(distributor->arena, &flow.partitioning, part);
    }
    prune_fragments(distributor, node, &flow);
    return flow;
}

struct flow distribute_scan(struct distributor *distributor, const struct logical *node) {
    struct flow flow = flow_of_scan(distributor, node);
    flow.whole_rows = estimate_whole_rows(distributor->optimizer, node->scan.table);
    flow.largest_share = estimate_largest_share(distributor->optimizer, node->scan.table);
    flow_use_index(distributor, node, &flow);
    return flow;
}
