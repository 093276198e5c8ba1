/* Calls of aggregates: their clauses, and the query that each belongs to. */
#include "sql/bind/aggregate_forms.h"

struct expr *aggregate_call_add(const struct aggregate_call *call, enum aggregate_kind kind,
                                struct expr *argument, enum type_id type) {
    static const char *const prefixes[] = {
        [AGGREGATE_COUNT] = "count(",   [AGGREGATE_SUM] = "sum(",
        [AGGREGATE_MIN] = "min(",       [AGGREGATE_MAX] = "max(",
        [AGGREGATE_CONCAT] = "concat(", [AGGREGATE_MOMENTS] = "moments(",
        [AGGREGATE_BITS] = "bits(",
    };
    struct binder *binder = call->binder;
    if (call->filter)
        argument = expr_when(binder->arena, call->filter,
                             argument ? argument : expr_boolean(binder->arena, true));
    if (call->sink)
        return call->sink->add(call->sink, kind, argument, type);
    bool is_distinct = call->is_distinct && kind != AGGREGATE_MIN && kind != AGGREGATE_MAX;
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

bool is_aggregate_name(const char *name) {
    return aggregate_form_find(name) != NULL;
}

static int bind_arguments(struct aggregate_call *call, struct scope *scope,
                          const PgQuery__FuncCall *node, struct error *err) {
    const struct aggregate_form *form = call->form;
    for (size_t i = 0; i < node->n_args; i++) {
        struct operand operand = {NULL, node_location(node->args[i])};
        if (strstr(form->name, "json"))
            PROPAGATE(bind_row_as_json(call->binder, scope, node->args[i], &operand.expr, err));
        call->takes_rows = operand.expr && node->n_args == 1;
        if (strcmp(form->name, "count") == 0)
            PROPAGATE(bind_key(call->binder, scope, node->args[i], &operand.expr, err));
        if (!operand.expr)
            PROPAGATE(bind_expr(call->binder, scope, node->args[i], &operand.expr, err));
        ARRAY_PUSH(call->binder->arena, &call->arguments, operand);
    }
    if (node->n_args == 0 && strcmp(form->name, "count") == 0)
        return node->agg_star
                   ? 0
                   : FAIL_AT(err, node->location, SQLSTATE_WRONG_OBJECT_TYPE,
                             "count(*) must be used to call a parameterless aggregate function");
    if (form->is_ordered_set != node->agg_within_group)
        return FAIL_AT(err, node->location, SQLSTATE_WRONG_OBJECT_TYPE, "%s %s WITHIN GROUP",
                       form->name,
                       form->is_ordered_set ? "is an ordered-set aggregate, so it needs"
                                            : "is not an ordered-set aggregate, so it cannot have");
    if (node->n_args != form->argument_count || (form->is_ordered_set && node->n_agg_order != 1))
        return fail_undefined_function(form->name, call->arguments.items, call->arguments.count,
                                       node->location, err);
    return 0;
}

static bool is_argument(const struct aggregate_call *call, const struct expr *expr) {
    ARRAY_FOR_EACH (argument, &call->arguments)
        if (expr_equal(argument->expr, expr))
            return true;
    return false;
}

static int bind_sort_term(struct aggregate_call *call, struct scope *scope,
                          const PgQuery__SortBy *item, struct error *err) {
    if (item->sortby_dir == PG_QUERY__SORT_BY_DIR__SORTBY_USING)
        return FAIL_UNSUPPORTED(err, item->location, "ORDER BY ... USING");
    struct sort_term term = {.descending = item->sortby_dir == PG_QUERY__SORT_BY_DIR__SORTBY_DESC};
    term.nulls_first = item->sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_DEFAULT
                           ? term.descending
                           : item->sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_FIRST;
    int location = node_location(item->node);
    PROPAGATE((call->form->is_ordered_set ? bind_expr : bind_key)(call->binder, scope, item->node,
                                                                  &term.expr, err));
    if (call->is_distinct && !is_argument(call, term.expr))
        return FAIL_AT(
            err, location, SQLSTATE_INVALID_COLUMN_REFERENCE,
            "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list");
    PROPAGATE(coerce_to_known(call->binder, &term.expr, location, err));
    ARRAY_PUSH(call->binder->arena, &call->order, term);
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
    struct arena *arena = call->binder->arena;
    for (uint32_t i = 0; i < call->arguments.count && !call->form->is_ordered_set; i++)
        expr_add_columns(arena, call->arguments.items[i].expr, &columns);
    ARRAY_FOR_EACH (term, &call->order)
        expr_add_columns(arena, term->expr, &columns);
    if (call->filter)
        expr_add_columns(arena, call->filter, &columns);
    struct scope *owner = scope;
    ASSERT(scope);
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

int bind_aggregate_into(struct binder *binder, struct scope *scope, const PgQuery__FuncCall *call,
                        const char *name, struct aggregate_sink *sink, struct expr **out,
                        struct error *err) {
    struct aggregate_call bound = {binder, aggregate_form_find(name), .sink = sink,
                                   .is_distinct = call->agg_distinct, .location = call->location};
    ASSERT(bound.form);
    PROPAGATE(bind_arguments(&bound, scope, call, err));
    for (size_t i = 0; i < call->n_agg_order; i++)
        PROPAGATE(bind_sort_term(&bound, scope, call->agg_order[i]->sort_by, err));
    if (call->agg_filter) {
        struct operand filter = {NULL, node_location(call->agg_filter)};
        PROPAGATE(bind_condition(binder, scope, call->agg_filter, "FILTER", &filter.expr, err));
        PROPAGATE(bind_for_reuse(binder, &filter, err));
        bound.filter = filter.expr;
    }
    if (!sink)
        PROPAGATE(find_aggregation(&bound, scope, err));
    return bound.form->make(&bound, out, err);
}

int bind_aggregate(struct binder *binder, struct scope *scope, const PgQuery__FuncCall *call,
                   const char *name, struct expr **out, struct error *err) {
    return bind_aggregate_into(binder, scope, call, name, NULL, out, err);
}

int bind_array_agg(struct binder *binder, struct aggregation *aggregation, struct expr *value,
                   const struct order_list *order, struct expr **out, struct error *err) {
    struct aggregate_call call = {binder, aggregate_form_find("array_agg"), aggregation,
                                  .location = -1};
    ARRAY_PUSH(binder->arena, &call.arguments, {value, -1});
    for (uint32_t i = 0; order && i < order->count; i++) {
        const struct order_key *key = &order->items[i];
        ARRAY_PUSH(binder->arena, &call.order,
                   {bind_column_expr(binder, key->column), key->descending, key->nulls_first});
    }
    return call.form->make(&call, out, err);
}
