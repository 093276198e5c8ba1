/* Calls of window functions, and the nodes that compute them. */
#include "sql/bind/clauses.h"

/* Stands for the type of the first argument. */
#define ANY_TYPE TYPE_UNKNOWN

static const struct window_function {
    const char *name;
    enum window_kind kind;
    enum type_id result;
    uint8_t least_arguments, most_arguments;
    enum type_id arguments[WINDOW_MAX_ARGUMENTS];
} window_functions[] = {
    {"row_number", WINDOW_ROW_NUMBER, TYPE_INT8, 0, 0, {0}},
    {"rank", WINDOW_RANK, TYPE_INT8, 0, 0, {0}},
    {"dense_rank", WINDOW_DENSE_RANK, TYPE_INT8, 0, 0, {0}},
    {"percent_rank", WINDOW_PERCENT_RANK, TYPE_FLOAT8, 0, 0, {0}},
    {"cume_dist", WINDOW_CUME_DIST, TYPE_FLOAT8, 0, 0, {0}},
    {"ntile", WINDOW_NTILE, TYPE_INT4, 1, 1, {TYPE_INT4}},
    {"lag", WINDOW_LAG, ANY_TYPE, 1, 3, {ANY_TYPE, TYPE_INT4, ANY_TYPE}},
    {"lead", WINDOW_LEAD, ANY_TYPE, 1, 3, {ANY_TYPE, TYPE_INT4, ANY_TYPE}},
    {"first_value", WINDOW_FIRST_VALUE, ANY_TYPE, 1, 1, {ANY_TYPE}},
    {"last_value", WINDOW_LAST_VALUE, ANY_TYPE, 1, 1, {ANY_TYPE}},
    {"nth_value", WINDOW_NTH_VALUE, ANY_TYPE, 2, 2, {ANY_TYPE, TYPE_INT4}},
};

static const struct window_function *find_window_function(const char *name) {
    for (size_t i = 0; i < ARRAY_COUNT(window_functions); i++)
        if (strcmp(window_functions[i].name, name) == 0)
            return &window_functions[i];
    return NULL;
}

bool is_window_name(const char *name) {
    return find_window_function(name) != NULL;
}

static bool ids_equal(const struct id_list *a, const struct id_list *b) {
    return a->count == b->count &&
           (a->count == 0 || memcmp(a->items, b->items, a->count * sizeof *a->items) == 0);
}

static bool sort_alike(const struct plan_window *a, const struct plan_window *b) {
    if (!ids_equal(&a->partition, &b->partition) || a->order.count != b->order.count)
        return false;
    for (uint32_t i = 0; i < a->order.count; i++) {
        const struct order_key *one = &a->order.items[i], *other = &b->order.items[i];
        if (one->column != other->column || one->descending != other->descending ||
            one->nulls_first != other->nulls_first)
            return false;
    }
    return true;
}

/* A call whose window is bound, and whose function is not yet. */
struct window_site {
    struct aggregate_sink sink;
    struct binder *binder;
    struct late_calls *calls;
    struct plan_window window;
    struct window_frame frame;
    const char *name;
};

static struct plan_window *find_window(struct window_site *site) {
    struct late_calls *calls = site->calls;
    ARRAY_FOR_EACH (window, &calls->windows)
        if (sort_alike(window, &site->window))
            return window;
    ARRAY_PUSH(site->binder->arena, &calls->windows, site->window);
    return &calls->windows.items[calls->windows.count - 1];
}

static struct expr *add_call(struct window_site *site, struct window_call call, struct type type) {
    struct binder *binder = site->binder;
    struct plan_window *window = find_window(site);
    call.frame = site->frame;
    ARRAY_FOR_EACH (known, &window->calls)
        if (known->kind == call.kind && known->aggregate == call.aggregate &&
            ids_equal(&known->arguments, &call.arguments) &&
            memcmp(&known->frame, &call.frame, sizeof call.frame) == 0)
            return bind_column_expr(binder, known->column);
    call.column = column_table_add(&binder->columns, binder->arena, site->name, type);
    ARRAY_PUSH(binder->arena, &window->calls, call);
    column_set_add(binder->arena, &site->calls->window_columns, call.column);
    return bind_column_expr(binder, call.column);
}

static struct expr *add_aggregate(struct aggregate_sink *sink, enum aggregate_kind kind,
                                  struct expr *argument, enum type_id type) {
    struct window_site *site = CONTAINER_OF(sink, struct window_site, sink);
    struct window_call call = {.kind = WINDOW_AGGREGATE, .aggregate = kind};
    if (argument)
        ARRAY_PUSH(site->binder->arena, &call.arguments,
                   window_input(site->binder, site->calls, argument));
    return add_call(site, call, type_of(type));
}

static int bind_arguments(struct binder *binder, struct scope *scope, const PgQuery__FuncCall *node,
                          const struct window_function *function, struct operand_list *operands,
                          struct error *err) {
    PROPAGATE(bind_operands(binder, scope, node->args, node->n_args, operands, err));
    bool fits =
        operands->count >= function->least_arguments && operands->count <= function->most_arguments;
    for (uint32_t i = 0; fits && i < operands->count; i++)
        fits = function->arguments[i] == ANY_TYPE ||
               can_coerce(operands->items[i].expr->type.id, function->arguments[i], CAST_IMPLICIT);
    if (!fits)
        return fail_undefined_function(function->name, operands->items, operands->count,
                                       node->location, err);
    if (operands->count == WINDOW_MAX_ARGUMENTS) {
        struct operand values[] = {operands->items[0], operands->items[2]};
        struct type type;
        PROPAGATE(coerce_to_common(binder, values, 2, function->name, &type, err));
        operands->items[0] = values[0];
        operands->items[2] = values[1];
    }
    for (uint32_t i = 0; i < operands->count; i++) {
        struct operand *operand = &operands->items[i];
        PROPAGATE(
            function->arguments[i] == ANY_TYPE
                ? coerce_to_known(binder, &operand->expr, operand->location, err)
                : coerce(binder, operand, type_of(function->arguments[i]), CAST_IMPLICIT, err));
    }
    return 0;
}

static int bind_function_over(struct window_site *site, struct scope *scope,
                              const PgQuery__FuncCall *node, struct expr **out, struct error *err) {
    struct binder *binder = site->binder;
    const struct window_function *function = find_window_function(site->name);
    if (node->agg_distinct || node->n_agg_order > 0)
        return FAIL_AT(err, node->location, SQLSTATE_UNSUPPORTED,
                       "%s is not implemented for window functions",
                       node->agg_distinct ? "DISTINCT" : "aggregate ORDER BY");
    if (!function && !is_aggregate_name(site->name))
        return FAIL_AT(err, node->location, SQLSTATE_WRONG_OBJECT_TYPE,
                       "OVER specified, but %s is not a window function nor an aggregate function",
                       site->name);
    if (!function)
        return bind_aggregate_into(binder, scope, node, site->name, &site->sink, out, err);
    if (node->agg_filter)
        return FAIL_AT(err, node->location, SQLSTATE_UNSUPPORTED,
                       "FILTER is not implemented for non-aggregate window functions");
    struct operand_list operands = {0};
    struct window_call call = {.kind = function->kind};
    PROPAGATE(bind_arguments(binder, scope, node, function, &operands, err));
    ARRAY_FOR_EACH (operand, &operands)
        ARRAY_PUSH(binder->arena, &call.arguments,
                   window_input(binder, site->calls, operand->expr));
    *out = add_call(
        site, call,
        type_of(function->result == ANY_TYPE ? operands.items[0].expr->type.id : function->result));
    return 0;
}

int bind_window_call(struct binder *binder, struct scope *scope, const PgQuery__FuncCall *call,
                     const char *name, struct expr **out, struct error *err) {
    struct late_calls *calls = scope->late_calls;
    if (!call->over)
        return FAIL_AT(err, call->location, SQLSTATE_WRONG_OBJECT_TYPE,
                       "window function %s requires an OVER clause", name);
    if (!calls || !calls->allows_windows)
        return FAIL_AT(err, call->location, SQLSTATE_WINDOWING_ERROR,
                       "window functions are not allowed in %s",
                       scope->clause ? scope->clause : "this context");
    struct window_site site = {{add_aggregate}, binder, calls, .name = name};
    const char *clause = scope->clause;
    calls->allows_windows = false;
    scope->clause = "window definitions and the arguments of window functions";
    PROPAGATE(bind_window_definition(binder, scope, call->over, &site.window, &site.frame, err));
    PROPAGATE(bind_function_over(&site, scope, call, out, err));
    calls->allows_windows = true;
    scope->clause = clause;
    return 0;
}

uint32_t window_input(struct binder *binder, struct late_calls *calls, struct expr *expr) {
    for (uint32_t i = 0; !expr_is_volatile(expr) && i < calls->window_inputs.count; i++)
        if (expr_equal(calls->window_inputs.items[i], expr))
            return i;
    ARRAY_PUSH(binder->arena, &calls->window_inputs, expr);
    return calls->window_inputs.count - 1;
}

/* Those with the most partition keys come first, since the rows then stay spread for longest. */
static struct plan_window take_next_window(struct late_calls *calls) {
    struct plan_window *best = calls->windows.items;
    ARRAY_FOR_EACH (window, &calls->windows)
        if (window->partition.count > best->partition.count)
            best = window;
    struct plan_window taken = *best;
    calls->windows.count--;
    memmove(best, best + 1,
            (size_t)(calls->windows.items + calls->windows.count - best) * sizeof *best);
    return taken;
}

struct logical *apply_windows(struct binder *binder, struct late_calls *calls,
                              struct logical *tree) {
    if (calls->windows.count == 0)
        return tree;
    struct arena *arena = binder->arena;
    struct column_set available = logical_columns(arena, tree);
    struct assignment_list projections = {0};
    uint32_t *columns = ARENA_ARRAY(arena, uint32_t, calls->window_inputs.count + 1);
    for (uint32_t i = 0; i < calls->window_inputs.count; i++) {
        struct expr *input = calls->window_inputs.items[i];
        columns[i] = bind_column_for(binder, input, bind_describe(binder, "", input, ""), available,
                                     &projections);
    }
    tree = logical_project(arena, tree, projections);
    while (calls->windows.count > 0) {
        struct plan_window window = take_next_window(calls);
        struct column_places places = window_input_places(&window, arena);
        ARRAY_FOR_EACH (place, &places)
            **place = columns[**place];
        tree = logical_window(arena, tree, window);
    }
    return tree;
}
