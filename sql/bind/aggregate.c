/* Calls of aggregates, each written in terms of the engine's few. */
#include "sql/bind/internal.h"

/* One call, with its FILTER already folded into the argument. */
struct aggregate_call {
    struct binder *binder;
    struct aggregation *aggregation;
    struct expr *argument; /* NULL for count(*). */
    bool is_distinct;
    int location;
};

static struct expr *add(const struct aggregate_call *call, enum aggregate_kind kind,
                        enum type_id type) {
    static const char *const prefixes[] = {
        [AGGREGATE_COUNT] = "count(",
        [AGGREGATE_SUM] = "sum(",
        [AGGREGATE_MIN] = "min(",
        [AGGREGATE_MAX] = "max(",
    };
    struct binder *binder = call->binder;
    struct expr *argument = call->argument;
    bool is_distinct = call->is_distinct && (kind == AGGREGATE_COUNT || kind == AGGREGATE_SUM);
    struct aggregate_list *list =
        is_distinct ? &call->aggregation->distinct : &call->aggregation->plain;
    ARRAY_FOR_EACH (known, list) {
        bool is_same = known->argument && argument ? expr_equal(known->argument, argument)
                                                   : known->argument == argument;
        if (is_same && known->kind == kind && !(argument && expr_is_volatile(argument)))
            return bind_column_expr(binder, known->column);
    }
    const char *name = argument ? bind_describe(binder, prefixes[kind], argument, ")") : "count(*)";
    uint32_t column = column_table_add(&binder->columns, binder->arena, name, type_of(type));
    ARRAY_PUSH(binder->arena, list, {kind, argument, column});
    column_set_add(binder->arena, &call->aggregation->columns, column);
    return bind_column_expr(binder, column);
}

static int make_count(struct aggregate_call *call, struct expr **out, struct error *err UNUSED) {
    *out = add(call, AGGREGATE_COUNT, TYPE_INT8);
    return 0;
}

static int make_sum(struct aggregate_call *call, struct expr **out, struct error *err UNUSED) {
    enum type_id type = call->argument->type.id;
    *out = add(call, AGGREGATE_SUM,
               type == TYPE_INT8       ? TYPE_NUMERIC
               : type_is_integer(type) ? TYPE_INT8
                                       : type);
    return 0;
}

static int make_avg(struct aggregate_call *call, struct expr **out, struct error *err) {
    struct binder *binder = call->binder;
    if (call->argument->type.id == TYPE_FLOAT4)
        call->argument = expr_cast(binder->arena, call->argument, type_of(TYPE_FLOAT8));
    struct operand argument = {call->argument, call->location};
    PROPAGATE(bind_for_reuse(binder, &argument, err));
    call->argument = argument.expr;
    struct operand operands[2] = {{.location = call->location}, {.location = call->location}};
    PROPAGATE(make_sum(call, &operands[0].expr, err));
    PROPAGATE(make_count(call, &operands[1].expr, err));
    if (operands[0].expr->type.id == TYPE_INT8)
        PROPAGATE(coerce(binder, &operands[0], type_of(TYPE_NUMERIC), CAST_IMPLICIT, err));
    return bind_operator(binder, "/", operands, 2, call->location, out, err);
}

static void make_extreme(struct aggregate_call *call, enum aggregate_kind kind, struct expr **out) {
    struct arena *arena = call->binder->arena;
    if (call->argument->type.id == TYPE_VARCHAR)
        call->argument = expr_cast(arena, call->argument, type_of(TYPE_TEXT));
    *out = add(call, kind, call->argument->type.id);
}

static int make_min(struct aggregate_call *call, struct expr **out, struct error *err UNUSED) {
    make_extreme(call, AGGREGATE_MIN, out);
    return 0;
}

static int make_max(struct aggregate_call *call, struct expr **out, struct error *err UNUSED) {
    make_extreme(call, AGGREGATE_MAX, out);
    return 0;
}

#define CATEGORY(name) (1u << CATEGORY_##name)
#define SUMMABLE (CATEGORY(NUMBER) | CATEGORY(TIMESPAN))
#define ORDERED (SUMMABLE | CATEGORY(STRING) | CATEGORY(DATETIME))

static const struct aggregate_function {
    const char *name;
    uint32_t categories;       /* That its argument may have. */
    enum type_id literal_type; /* TYPE_UNKNOWN if a bare literal is ambiguous. */
    int (*make)(struct aggregate_call *call, struct expr **out, struct error *err);
} aggregate_functions[] = {
    {"count", UINT32_MAX, TYPE_TEXT, make_count},
    {"sum", SUMMABLE, TYPE_UNKNOWN, make_sum},
    {"avg", SUMMABLE, TYPE_UNKNOWN, make_avg},
    {"min", ORDERED, TYPE_TEXT, make_min},
    {"max", ORDERED, TYPE_TEXT, make_max},
    {"bool_and", CATEGORY(BOOLEAN), TYPE_BOOL, make_min},
    {"every", CATEGORY(BOOLEAN), TYPE_BOOL, make_min},
    {"bool_or", CATEGORY(BOOLEAN), TYPE_BOOL, make_max},
};

static const struct aggregate_function *find_aggregate(const char *name) {
    for (size_t i = 0; i < ARRAY_COUNT(aggregate_functions); i++)
        if (strcmp(aggregate_functions[i].name, name) == 0)
            return &aggregate_functions[i];
    return NULL;
}

bool is_aggregate_name(const char *name) {
    return find_aggregate(name) != NULL;
}

static int bind_argument(struct binder *binder, struct scope *scope, const PgQuery__FuncCall *node,
                         const struct aggregate_function *function, struct expr **out,
                         struct error *err) {
    struct operand_list operands = {0};
    PROPAGATE(bind_operands(binder, scope, node->args, node->n_args, &operands, err));
    if (operands.count == 0 && function->make == make_count)
        return node->agg_star
                   ? 0
                   : FAIL_AT(err, node->location, SQLSTATE_WRONG_OBJECT_TYPE,
                             "count(*) must be used to call a parameterless aggregate function");
    if (operands.count == 1 && operands.items[0].expr->type.id == TYPE_UNKNOWN) {
        if (function->literal_type == TYPE_UNKNOWN)
            return FAIL_AT(err, node->location, SQLSTATE_AMBIGUOUS_FUNCTION,
                           "function %s(unknown) is not unique", function->name);
        PROPAGATE(coerce(binder, &operands.items[0], type_of(function->literal_type), CAST_IMPLICIT,
                         err));
    }
    if (operands.count != 1 ||
        !(function->categories >> type_category(operands.items[0].expr->type.id) & 1))
        return fail_undefined_function(function->name, operands.items, operands.count,
                                       node->location, err);
    *out = operands.items[0].expr;
    return 0;
}

static bool scope_gives_any(const struct scope *scope, struct column_set columns) {
    ARRAY_FOR_EACH (reference, &scope->references)
        if (column_set_has(columns, reference->column))
            return true;
    return scope->aggregation && column_set_overlaps(scope->aggregation->columns, columns);
}

/* An aggregate belongs to the innermost query whose columns it reads. */
static int find_aggregation(struct aggregate_call *call, struct scope *scope, struct error *err) {
    struct column_set columns = {0};
    if (call->argument)
        columns = expr_column_set(call->binder->arena, call->argument);
    struct scope *owner = scope;
    while (owner && !scope_gives_any(owner, columns))
        owner = owner->outer;
    owner = owner ? owner : scope;
    if (!owner->aggregation)
        return FAIL_AT(err, call->location, SQLSTATE_GROUPING_ERROR,
                       "aggregate functions are not allowed in %s",
                       owner->clause ? owner->clause : "this context");
    if (column_set_overlaps(owner->aggregation->columns, columns))
        return FAIL_AT(err, call->location, SQLSTATE_GROUPING_ERROR,
                       "aggregate function calls cannot be nested");
    call->aggregation = owner->aggregation;
    return 0;
}

int bind_aggregate(struct binder *binder, struct scope *scope, const PgQuery__FuncCall *call,
                   const char *name, struct expr **out, struct error *err) {
    const struct aggregate_function *function = find_aggregate(name);
    ASSERT(function);
    if (call->n_agg_order > 0)
        return FAIL_UNSUPPORTED(err, call->location, "ORDER BY in an aggregate");
    struct aggregate_call bound = {binder, NULL, NULL, call->agg_distinct, call->location};
    PROPAGATE(bind_argument(binder, scope, call, function, &bound.argument, err));
    if (call->agg_filter) {
        struct expr *filter;
        PROPAGATE(bind_condition(binder, scope, call->agg_filter, "FILTER", &filter, err));
        bound.argument =
            expr_when(binder->arena, filter,
                      bound.argument ? bound.argument : expr_boolean(binder->arena, true));
    }
    PROPAGATE(find_aggregation(&bound, scope, err));
    return function->make(&bound, out, err);
}
