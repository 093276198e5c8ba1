/* EXPLAIN: the plan as one tree, with each stage shown under the first node that reads it. */
#include <inttypes.h>
#include <stdlib.h>

#include "sql/planner.h"

#define INDENT 2
#define MICROS_PER_MS 1000.0

struct printer {
    struct buffer *out;
    const struct plan *plan;
    const struct query_profile *profile;
    bool *is_shown; /* For each stage. */
};

static void print_expr(struct printer *printer, const char *prefix, const struct expr *expr) {
    buffer_text(printer->out, prefix);
    expr_print(printer->out, expr, printer->plan->column_names.items);
}

static void print_column(struct printer *printer, const char *prefix, uint32_t column) {
    buffer_format(printer->out, "%s%s", prefix, printer->plan->column_names.items[column]);
}

static void print_filters(struct printer *printer, const char *prefix,
                          const struct expr_list *filters) {
    for (uint32_t i = 0; i < filters->count; i++)
        print_expr(printer, i == 0 ? prefix : " AND ", filters->items[i]);
}

static void print_assigned(struct printer *printer, const char *prefix,
                           const struct assignment_list *list) {
    for (uint32_t i = 0; i < list->count; i++)
        print_expr(printer, i == 0 ? prefix : ", ", list->items[i].expr);
}

static void print_columns(struct printer *printer, const char *prefix,
                          const struct id_list *columns) {
    for (uint32_t i = 0; i < columns->count; i++)
        print_column(printer, i == 0 ? prefix : ", ", columns->items[i]);
}

static void print_scan(struct printer *printer, const struct plan_node *node) {
    buffer_format(printer->out, "Scan %s%s", node->scan.is_whole ? "all of " : "", node->scan.name);
    print_columns(printer, " for ", &node->outputs);
    print_filters(printer, " where ", &node->scan.filters);
}

static void print_join(struct printer *printer, const struct plan_join *join) {
    static const char *const names[] = {
        [JOIN_INNER] = "Inner",
        [JOIN_LEFT] = "Left",
        [JOIN_SINGLE] = "Single",
        [JOIN_SEMI] = "Semi",
        [JOIN_ANTI] = "Anti",
        [JOIN_MARK] = "Mark",
        [JOIN_RIGHT] = "Right",
        [JOIN_FULL] = "Full",
        [JOIN_RIGHT_SEMI] = "Right semi",
        [JOIN_RIGHT_ANTI] = "Right anti",
    };
    buffer_format(printer->out, "%s join", names[join->kind]);
    for (uint32_t i = 0; i < join->keys.count; i++) {
        const struct join_key *key = &join->keys.items[i];
        print_expr(printer, i == 0 ? " on " : " AND ", key->probe);
        print_expr(printer,
                   join->is_in        ? " IN "
                   : key->nulls_match ? " IS NOT DISTINCT FROM "
                                      : " = ",
                   key->build);
    }
    if (join->condition)
        print_expr(printer, " where ", join->condition);
    if (join->test)
        print_expr(printer, " testing ", join->test);
}

static void print_aggregate(struct printer *printer, const struct plan_aggregate *aggregate) {
    static const char *const names[] = {
        [AGGREGATE_COUNT] = "count",     [AGGREGATE_SUM] = "sum",   [AGGREGATE_MIN] = "min",
        [AGGREGATE_MAX] = "max",         [AGGREGATE_ANY] = "any",   [AGGREGATE_CONCAT] = "concat",
        [AGGREGATE_MOMENTS] = "moments", [AGGREGATE_BITS] = "bits",
    };
    buffer_text(printer->out, aggregate->is_partial ? "Partial aggregate" : "Aggregate");
    for (uint32_t i = 0; i < aggregate->aggregates.count; i++) {
        const struct aggregate *item = &aggregate->aggregates.items[i];
        buffer_format(printer->out, "%s%s(", i == 0 ? " " : ", ", names[item->kind]);
        if (item->argument)
            print_expr(printer, "", item->argument);
        buffer_text(printer->out, item->argument ? ")" : "*)");
    }
    print_assigned(printer, " by ", &aggregate->keys);
}

static void print_order(struct printer *printer, const char *prefix, const struct order_key *keys,
                        uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        print_column(printer, i == 0 ? prefix : ", ", keys[i].column);
        if (keys[i].descending)
            buffer_text(printer->out, " DESC");
        if (keys[i].nulls_first != keys[i].descending)
            buffer_text(printer->out, keys[i].nulls_first ? " NULLS FIRST" : " NULLS LAST");
    }
}

static void print_sort(struct printer *printer, const struct plan_node *node) {
    if (node->sort.limit == NO_LIMIT)
        buffer_text(printer->out, "Sort");
    else
        buffer_format(printer->out, "Top %" PRIu64, node->sort.limit);
    print_order(printer, " by ", node->sort.keys.items, node->sort.keys.count);
}

static void print_window(struct printer *printer, const struct plan_window *window) {
    for (uint32_t i = 0; i < window->calls.count; i++)
        print_column(printer, i == 0 ? "Window " : ", ", window->calls.items[i].column);
    print_columns(printer, " for each ", &window->partition);
    print_order(printer, " ordered by ", window->order.items, window->order.count);
}

static void print_series(struct printer *printer, const struct generator_list *generators) {
    for (uint32_t i = 0; i < generators->count; i++) {
        const struct generator *generator = &generators->items[i];
        print_column(printer, i == 0 ? "Generate " : ", ", generator->column);
        for (uint32_t k = 0; k < generator->arguments.count; k++)
            print_expr(printer,
                       k == 0   ? " from "
                       : k == 1 ? " to "
                                : " by ",
                       generator->arguments.items[k]);
    }
}

static void print_limit(struct printer *printer, const struct plan_node *node) {
    buffer_text(printer->out, "Limit");
    if (node->limit.count != NO_LIMIT)
        buffer_format(printer->out, " %" PRIu64, node->limit.count);
    if (node->limit.offset > 0)
        buffer_format(printer->out, " after %" PRIu64, node->limit.offset);
}

static void print_exchange(struct printer *printer, uint32_t number) {
    static const char *const exchanges[] = {[EXCHANGE_GATHER] = "Gather",
                                            [EXCHANGE_BROADCAST] = "Broadcast",
                                            [EXCHANGE_REPARTITION] = "Repartition"};
    static const char *const kinds[] = {[STAGE_AT_GATEWAY] = "at the gateway",
                                        [STAGE_BY_UNIT] = "by unit",
                                        [STAGE_BY_FRAGMENT] = "by fragment"};
    const struct stage *stage = &printer->plan->stages.items[number];
    buffer_text(printer->out, exchanges[stage->exchange]);
    print_columns(printer, " on ", &stage->partition_keys);
    if (stage->hot_keys.count > 0)
        buffer_format(printer->out, ", %s %u hot key%s,",
                      stage->copies_hot_rows ? "copying" : "spreading", stage->hot_keys.count,
                      stage->hot_keys.count == 1 ? "" : "s");
    buffer_format(printer->out, " from stage %u, %s", number + 1,
                  printer->is_shown[number] ? "shown above" : kinds[stage->kind]);
    if (stage->is_pruned)
        buffer_format(printer->out, ", in %u fragment%s", stage->fragments.count,
                      stage->fragments.count == 1 ? "" : "s");
    if (stage->in_one_cluster)
        buffer_text(printer->out, ", in one cluster");
}

static void print_operator(struct printer *printer, const struct plan_node *node) {
    switch (node->kind) {
    case PLAN_SCAN:
        print_scan(printer, node);
        break;
    case PLAN_RECEIVE:
        print_exchange(printer, node->receive.stage);
        break;
    case PLAN_VALUES:
        buffer_text(printer->out, node->values.row_count == 0 ? "No rows" : "Values");
        break;
    case PLAN_SERIES:
        print_series(printer, &node->generators);
        break;
    case PLAN_WINDOW:
        print_window(printer, &node->window);
        break;
    case PLAN_RECURSION:
        buffer_text(printer->out,
                    node->recursion.is_distinct ? "Recursive union" : "Recursive union all");
        break;
    case PLAN_WORKING_ROWS:
        buffer_text(printer->out, "Rows of the last round");
        break;
    case PLAN_SYSTEM_VIEW:
        buffer_format(printer->out, "System view %s.%s", node->system_view.view->schema,
                      node->system_view.view->name);
        break;
    case PLAN_FILTER:
        print_filters(printer, "Filter ", &node->filters);
        break;
    case PLAN_PROJECT:
        print_assigned(printer, "Compute ", &node->projections);
        break;
    case PLAN_JOIN:
        print_join(printer, &node->join);
        break;
    case PLAN_AGGREGATE:
        print_aggregate(printer, &node->aggregate);
        break;
    case PLAN_SORT:
        print_sort(printer, node);
        break;
    case PLAN_LIMIT:
        print_limit(printer, node);
        break;
    case PLAN_APPEND:
        buffer_text(printer->out, "Append");
        break;
    }
}

static void print_figures(struct printer *printer, const struct plan_node *node) {
    const struct query_profile *profile = printer->profile;
    buffer_format(printer->out, "  (estimated=%.0f", node->estimated_rows);
    if (profile)
        buffer_format(printer->out, " rows=%" PRIu64, profile->node_rows[node->id]);
    if (profile && node->kind == PLAN_RECEIVE)
        buffer_format(printer->out, " bytes=%" PRIu64 " time=%.3f ms",
                      profile->stage_bytes[node->receive.stage],
                      (double)profile->stage_us[node->receive.stage] / MICROS_PER_MS);
    buffer_text(printer->out, ")\n");
}

static void print_node(struct printer *printer, const struct plan_node *node, int depth) {
    buffer_format(printer->out, "%*s%s", depth * INDENT, "", depth > 0 ? "-> " : "");
    print_operator(printer, node);
    print_figures(printer, node);
    ARRAY_FOR_EACH (child, &node->children)
        print_node(printer, *child, depth + 1);
    if (node->kind == PLAN_RECEIVE && !printer->is_shown[node->receive.stage]) {
        printer->is_shown[node->receive.stage] = true;
        print_node(printer, printer->plan->stages.items[node->receive.stage].root, depth + 1);
    }
}

void plan_explain(struct buffer *out, const struct plan *plan, const struct query_profile *profile,
                  const struct config *config) {
    struct printer printer = {out, plan, profile, NEW_ARRAY(bool, plan->stages.count)};
    print_node(&printer, plan->stages.items[plan->stages.count - 1].root, 0);
    free(printer.is_shown);
    for (uint32_t i = 0; profile && i < profile->modules.count; i++) {
        const struct module_work *work = &profile->modules.items[i];
        buffer_format(out,
                      "Module %s: rows=%" PRIu64 " units=%" PRIu64 " stolen=%" PRIu64
                      " bytes=%" PRIu64 " time=%.3f ms\n",
                      config->modules.items[work->module].name, work->rows_scanned, work->units,
                      work->units_stolen, work->bytes_sent, (double)work->busy_us / MICROS_PER_MS);
    }
}
