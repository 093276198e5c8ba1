/* Works back from the result to find the columns that each node must give. */
#include "sql/distribute/flow.h"

struct chooser {
    struct plan *plan;
    struct arena *arena;
    struct id_list *stage_outputs; /* What the readers met so far want of each stage. */
};

static bool gives_child_columns(const struct plan_node *node, uint32_t child) {
    if (node->kind != PLAN_JOIN)
        return node->kind != PLAN_AGGREGATE && node->kind != PLAN_APPEND &&
               node->kind != PLAN_RECURSION;
    enum join_kind kind = node->join.kind;
    return child == 0 ? kind != JOIN_RIGHT_SEMI && kind != JOIN_RIGHT_ANTI : join_gives_right(kind);
}

static void add_assigned(struct arena *arena, const struct assignment_list *list,
                         struct column_set *set) {
    ARRAY_FOR_EACH (assignment, list)
        column_set_add(arena, set, assignment->column);
}

static void add_columns(struct arena *arena, const struct plan_node *node, struct column_set *set) {
    column_set_add_list(arena, set, &node->outputs);
    for (uint32_t i = 0; node->kind == PLAN_SERIES && i < node->generators.count; i++)
        column_set_add(arena, set, node->generators.items[i].column);
    for (uint32_t i = 0; node->kind == PLAN_WINDOW && i < node->window.calls.count; i++)
        column_set_add(arena, set, node->window.calls.items[i].column);
    if (node->kind == PLAN_PROJECT)
        add_assigned(arena, &node->projections, set);
    if (node->kind == PLAN_JOIN && node->join.kind == JOIN_MARK)
        column_set_add(arena, set, node->join.mark_column);
    if (node->kind == PLAN_AGGREGATE) {
        add_assigned(arena, &node->aggregate.keys, set);
        ARRAY_FOR_EACH (aggregate, &node->aggregate.aggregates)
            column_set_add(arena, set, aggregate->column);
    }
    for (uint32_t i = 0; i < node->children.count; i++)
        if (gives_child_columns(node, i))
            add_columns(arena, node->children.items[i], set);
}

struct id_list plan_node_columns(struct arena *arena, const struct plan_node *node) {
    struct column_set set = {0};
    add_columns(arena, node, &set);
    return column_set_list(arena, set);
}

static void add_read(struct arena *arena, const struct expr *expr, struct column_set *set) {
    if (expr)
        expr_add_columns(arena, expr, set);
}

static void add_read_by_all(struct arena *arena, const struct expr_list *list,
                            struct column_set *set) {
    ARRAY_FOR_EACH (expr, list)
        add_read(arena, *expr, set);
}

static void add_read_by_assignments(struct arena *arena, const struct assignment_list *list,
                                    struct column_set *set) {
    ARRAY_FOR_EACH (assignment, list)
        add_read(arena, assignment->expr, set);
}

static void add_read_by_node(struct arena *arena, const struct plan_node *node,
                             struct column_set *set) {
    switch (node->kind) {
    case PLAN_SCAN:
        add_read_by_all(arena, &node->scan.filters, set);
        break;
    case PLAN_SERIES:
        ARRAY_FOR_EACH (generator, &node->generators)
            add_read_by_all(arena, &generator->arguments, set);
        break;
    case PLAN_WINDOW: {
        struct id_list inputs = {0};
        window_add_inputs(&node->window, arena, &inputs);
        column_set_add_list(arena, set, &inputs);
        break;
    }
    case PLAN_RECURSION:
        column_set_add_list(arena, set, &node->recursion.sources[0]);
        column_set_add_list(arena, set, &node->recursion.sources[1]);
        break;
    case PLAN_FILTER:
        add_read_by_all(arena, &node->filters, set);
        break;
    case PLAN_PROJECT:
        add_read_by_assignments(arena, &node->projections, set);
        break;
    case PLAN_JOIN:
        ARRAY_FOR_EACH (key, &node->join.keys) {
            add_read(arena, key->probe, set);
            add_read(arena, key->build, set);
        }
        add_read(arena, node->join.condition, set);
        add_read(arena, node->join.test, set);
        break;
    case PLAN_AGGREGATE:
        add_read_by_assignments(arena, &node->aggregate.keys, set);
        ARRAY_FOR_EACH (aggregate, &node->aggregate.aggregates)
            add_read(arena, aggregate->argument, set);
        break;
    case PLAN_SORT:
        ARRAY_FOR_EACH (key, &node->sort.keys)
            column_set_add(arena, set, key->column);
        break;
    default:
        break;
    }
}

/* Where each of the columns stands in all. */
static struct id_list positions_in(struct arena *arena, const struct id_list *all,
                                   const struct id_list *columns) {
    struct id_list positions = {0};
    ARRAY_FOR_EACH (column, columns) {
        int position = id_list_find(all, *column);
        ASSERT(position >= 0);
        ARRAY_PUSH(arena, &positions, (uint32_t)position);
    }
    return positions;
}

static struct id_list items_at(struct arena *arena, const struct id_list *all,
                               const struct id_list *positions) {
    struct id_list items = {0};
    ARRAY_FOR_EACH (position, positions)
        ARRAY_PUSH(arena, &items, all->items[*position]);
    return items;
}

static void keep_cells(struct arena *arena, struct plan_node *node, uint32_t width,
                       const struct id_list *positions) {
    struct expr_list cells = {0};
    for (uint32_t row = 0; row < node->values.row_count; row++)
        ARRAY_FOR_EACH (position, positions)
            ARRAY_PUSH(arena, &cells, node->values.cells.items[row * width + *position]);
    node->values.cells = cells;
}

/* A stage's outputs only grow as its readers are met, so a position in them stays good. */
static void ask_stage(struct chooser *chooser, struct plan_node *node,
                      const struct id_list *positions) {
    struct id_list *wanted = &chooser->stage_outputs[node->receive.stage];
    struct id_list sources = items_at(chooser->arena, &node->receive.sources, positions);
    ARRAY_FOR_EACH (source, &sources)
        id_list_add(chooser->arena, wanted, *source);
    node->receive.sources = positions_in(chooser->arena, wanted, &sources);
}

/* Narrows the lists that a leaf or an append has for all it could make to those of its outputs. */
static void narrow_lists(struct chooser *chooser, struct plan_node *node, const struct id_list *all,
                         struct column_set *read) {
    struct arena *arena = chooser->arena;
    struct id_list positions = positions_in(arena, all, &node->outputs);
    if (node->kind == PLAN_SCAN) {
        node->scan.columns = column_set_list(arena, *read);
        node->scan.table_columns = positions_in(arena, all, &node->scan.columns);
    } else if (node->kind == PLAN_RECEIVE) {
        ask_stage(chooser, node, &positions);
    } else if (node->kind == PLAN_VALUES) {
        keep_cells(arena, node, all->count, &positions);
    } else if (node->kind == PLAN_SYSTEM_VIEW) {
        node->system_view.view_columns = positions;
    } else if (node->kind == PLAN_WORKING_ROWS) {
        node->working_rows.positions = positions;
    } else if (node->kind == PLAN_APPEND) {
        ARRAY_FOR_EACH (sources, &node->append_sources) {
            *sources = items_at(arena, sources, &positions);
            column_set_add_list(arena, read, sources);
        }
    }
}

static void choose(struct chooser *chooser, struct plan_node *node, struct id_list outputs) {
    struct arena *arena = chooser->arena;
    struct id_list all = node->outputs;
    struct column_set read = {0};
    node->id = chooser->plan->node_count++;
    node->outputs = outputs;
    column_set_add_list(arena, &read, &outputs);
    add_read_by_node(arena, node, &read);
    if (node->children.count == 0 || node->kind == PLAN_APPEND)
        narrow_lists(chooser, node, &all, &read);
    ARRAY_FOR_EACH (child, &node->children) {
        struct column_set available = {0};
        add_columns(arena, *child, &available);
        choose(chooser, *child,
               column_set_list(arena, column_set_intersection(arena, read, available)));
    }
}

void plan_choose_outputs(struct plan *plan, struct arena *arena) {
    struct chooser chooser = {plan, arena, ARENA_ARRAY(arena, struct id_list, plan->stages.count)};
    ARRAY_FOR_EACH (result, &plan->results)
        id_list_add(arena, &chooser.stage_outputs[plan->stages.count - 1], *result);
    for (uint32_t i = plan->stages.count; i-- > 0;) {
        struct stage *stage = &plan->stages.items[i];
        ARRAY_FOR_EACH (key, &stage->partition_keys)
            id_list_add(arena, &chooser.stage_outputs[i], *key);
        choose(&chooser, stage->root, chooser.stage_outputs[i]);
    }
}
