#include "sql/bind/aggregate_forms.h"

#include "engine/expr/functions/collection.h"
#include "sql/bind/ranking.h"
#include "types/array.h"

static struct operand *argument(const struct aggregate_call *call, uint32_t index) {
    return &call->arguments.items[index];
}

static enum type_id type_at(const struct aggregate_call *call, uint32_t index) {
    return argument(call, index)->expr->type.id;
}

static int fail_types(const struct aggregate_call *call, struct error *err) {
    if (call->arguments.count == 1 && type_at(call, 0) == TYPE_UNKNOWN)
        return FAIL_AT(err, call->location, SQLSTATE_AMBIGUOUS_FUNCTION,
                       "function %s(unknown) is not unique", call->form->name);
    return fail_undefined_function(call->form->name, call->arguments.items, call->arguments.count,
                                   call->location, err);
}

static int take_all_as(struct aggregate_call *call, enum type_id type, struct error *err) {
    ARRAY_FOR_EACH (operand, &call->arguments)
        if (!can_coerce(operand->expr->type.id, type, CAST_IMPLICIT))
            return fail_types(call, err);
    ARRAY_FOR_EACH (operand, &call->arguments)
        PROPAGATE(coerce(call->binder, operand, type_of(type), CAST_IMPLICIT, err));
    return 0;
}

static int take_all_known(struct aggregate_call *call, struct error *err) {
    ARRAY_FOR_EACH (operand, &call->arguments)
        PROPAGATE(coerce_to_known(call->binder, &operand->expr, operand->location, err));
    return 0;
}

static int call_on(const struct aggregate_call *call, const char *name, struct expr_list arguments,
                   struct expr **out, struct error *err) {
    struct operand_list operands = {0};
    ARRAY_FOR_EACH (expr, &arguments)
        ARRAY_PUSH(call->binder->arena, &operands, {*expr, call->location});
    return bind_function(call->binder, name, operands.items, operands.count, call->location, out,
                         err);
}

/* Calls the function that ends the aggregate, which has its name and " of". */
static int finish(const struct aggregate_call *call, struct expr_list arguments, struct expr **out,
                  struct error *err) {
    const char *name = arena_format(call->binder->arena, "%s of%s", call->form->name,
                                    call->takes_rows ? " rows" : "");
    return call_on(call, name, arguments, out, err);
}

static struct expr_list one(const struct aggregate_call *call, struct expr *expr) {
    return expr_list_of(call->binder->arena, expr, NULL);
}

/* Counts and sums */

static bool is_summable(enum type_id type) {
    return (type_category(type) == CATEGORY_NUMBER && !type_is_oid(type)) || type == TYPE_INTERVAL;
}

static struct expr *count_of(const struct aggregate_call *call, struct expr *value) {
    return aggregate_call_add(call, AGGREGATE_COUNT, value, TYPE_INT8);
}

static struct expr *sum_of(const struct aggregate_call *call, struct expr *value) {
    enum type_id type = value->type.id;
    return aggregate_call_add(call, AGGREGATE_SUM, value,
                              type == TYPE_INT8       ? TYPE_NUMERIC
                              : type_is_integer(type) ? TYPE_INT8
                                                      : type);
}

static int make_count(struct aggregate_call *call, struct expr **out, struct error *err) {
    PROPAGATE(take_all_known(call, err));
    *out = count_of(call, call->arguments.count > 0 ? argument(call, 0)->expr : NULL);
    return 0;
}

static int make_sum(struct aggregate_call *call, struct expr **out, struct error *err) {
    if (type_at(call, 0) == TYPE_TIME)
        PROPAGATE(take_all_as(call, TYPE_INTERVAL, err));
    if (!is_summable(type_at(call, 0)))
        return fail_types(call, err);
    *out = sum_of(call, argument(call, 0)->expr);
    return 0;
}

static int make_avg(struct aggregate_call *call, struct expr **out, struct error *err) {
    if (type_at(call, 0) == TYPE_FLOAT4)
        PROPAGATE(take_all_as(call, TYPE_FLOAT8, err));
    PROPAGATE(bind_for_reuse(call->binder, argument(call, 0), err));
    struct operand operands[2] = {{.location = call->location}, {.location = call->location}};
    PROPAGATE(make_sum(call, &operands[0].expr, err));
    PROPAGATE(make_count(call, &operands[1].expr, err));
    ASSERT(operands[0].expr);
    if (operands[0].expr->type.id == TYPE_INT8)
        PROPAGATE(coerce(call->binder, &operands[0], type_of(TYPE_NUMERIC), CAST_IMPLICIT, err));
    return bind_operator(call->binder, "/", operands, 2, call->location, out, err);
}

/* Least and greatest */

static int make_extreme(struct aggregate_call *call, struct expr **out, struct error *err) {
    enum type_id type = type_at(call, 0);
    if (type == TYPE_UNKNOWN || (type_is_textual(type) && type != TYPE_CHAR))
        PROPAGATE(take_all_as(call, TYPE_TEXT, err));
    else if (type_category(type) <= CATEGORY_BOOLEAN)
        return fail_types(call, err);
    *out = aggregate_call_add(call,
                              strcmp(call->form->name, "min") == 0 ? AGGREGATE_MIN : AGGREGATE_MAX,
                              argument(call, 0)->expr, type_at(call, 0));
    return 0;
}

static int make_truth(struct aggregate_call *call, struct expr **out, struct error *err) {
    PROPAGATE(take_all_as(call, TYPE_BOOL, err));
    *out = aggregate_call_add(
        call, strcmp(call->form->name, "bool_or") == 0 ? AGGREGATE_MAX : AGGREGATE_MIN,
        argument(call, 0)->expr, TYPE_BOOL);
    return 0;
}

static int make_bits(struct aggregate_call *call, struct expr **out, struct error *err) {
    enum type_id type = type_at(call, 0);
    if (!type_is_integer(type))
        return fail_types(call, err);
    PROPAGATE(call_on(call, "bits of", one(call, argument(call, 0)->expr), out, err));
    struct operand folded = {.location = call->location};
    PROPAGATE(finish(call, one(call, aggregate_call_add(call, AGGREGATE_BITS, *out, TYPE_BYTEA)),
                     &folded.expr, err));
    PROPAGATE(coerce(call->binder, &folded, type_of(type), CAST_EXPLICIT, err));
    *out = folded.expr;
    return 0;
}

/* Statistics */

/* SQL writes y before x. */
static int row_moments(struct aggregate_call *call, struct expr **out, struct error *err) {
    PROPAGATE(take_all_as(call, TYPE_FLOAT8, err));
    uint32_t last = call->arguments.count - 1;
    return call_on(call, "moments of",
                   expr_list_of(call->binder->arena, argument(call, last)->expr,
                                last > 0 ? argument(call, 0)->expr : NULL),
                   out, err);
}

static int make_from_moments(struct aggregate_call *call, struct expr **out, struct error *err) {
    PROPAGATE(row_moments(call, out, err));
    return finish(call, one(call, aggregate_call_add(call, AGGREGATE_MOMENTS, *out, TYPE_BYTEA)),
                  out, err);
}

static int make_pair_count(struct aggregate_call *call, struct expr **out, struct error *err) {
    PROPAGATE(row_moments(call, out, err));
    *out = count_of(call, *out);
    return 0;
}

/* Distinct values need not have distinct squares, but those of one sign do. */
static int sum_distinct_squares(struct aggregate_call *call, struct expr *value,
                                struct expr *square, struct expr **out, struct error *err) {
    struct arena *arena = call->binder->arena;
    struct expr *zero = expr_integer(arena, TYPE_NUMERIC, 0);
    struct expr_list sums = {0};
    for (int i = 0; i < 2; i++) {
        struct expr *has_sign =
            expr_compare(arena, i == 0 ? COMPARE_LESS : COMPARE_GREATER_EQUAL, value, zero);
        ARRAY_PUSH(arena, &sums,
                   expr_coalesce(arena, sum_of(call, expr_when(arena, has_sign, square)), zero));
    }
    return call_on(call, "+", sums, out, err);
}

static int make_variance(struct aggregate_call *call, struct expr **out, struct error *err) {
    if (!type_is_integer(type_at(call, 0)) && type_at(call, 0) != TYPE_NUMERIC)
        return make_from_moments(call, out, err);
    struct arena *arena = call->binder->arena;
    PROPAGATE(take_all_as(call, TYPE_NUMERIC, err));
    PROPAGATE(bind_for_reuse(call->binder, argument(call, 0), err));
    struct expr *value = argument(call, 0)->expr, *squares;
    PROPAGATE(call_on(call, "*", expr_list_of(arena, value, value), &squares, err));
    if (call->is_distinct)
        PROPAGATE(sum_distinct_squares(call, value, squares, &squares, err));
    else
        squares = sum_of(call, squares);
    struct expr_list sums = expr_list_of(arena, count_of(call, value), sum_of(call, value));
    ARRAY_PUSH(arena, &sums, squares);
    return finish(call, sums, out, err);
}

/* Those that need all of a group's rows */

static uint32_t field_for(struct arena *arena, struct expr_list *fields, struct expr *expr) {
    for (uint32_t i = 0; i < fields->count; i++)
        if (expr_equal(fields->items[i], expr))
            return i;
    ARRAY_PUSH(arena, fields, expr);
    return fields->count - 1;
}

/* Adds the fields that it sorts by. */
static int encode_order(const struct aggregate_call *call, struct expr_list *fields,
                        struct expr **out, struct error *err) {
    struct arena *arena = call->binder->arena;
    struct array_builder keys = array_start(TYPE_INT4);
    uint32_t shared = call->is_distinct ? COLLECTED_DISTINCT : 0;
    ARRAY_FOR_EACH (term, &call->order)
        array_add(&keys, &(struct value){
                             .integer = field_for(arena, fields, term->expr) * COLLECTED_FIELD +
                                        shared + (term->descending ? COLLECTED_DESCENDING : 0) +
                                        (term->nulls_first ? COLLECTED_NULLS_FIRST : 0)});
    for (uint32_t i = 0; call->is_distinct && i < call->arguments.count; i++)
        array_add(&keys,
                  &(struct value){.integer = field_for(arena, fields, argument(call, i)->expr) *
                                                 COLLECTED_FIELD +
                                             shared});
    *out = expr_constant(arena, type_of(TYPE_INT4_ARRAY), NULL_VALUE);
    return array_finish(&keys, arena, &(*out)->constant, err);
}

/* Replaces each value with the array of it over the group's rows, in the call's order. With
 * skips_nulls, rows whose first value is NULL do not count. */
static int collect(struct aggregate_call *call, struct expr_list *values, bool skips_nulls,
                   struct error *err) {
    struct arena *arena = call->binder->arena;
    struct expr_list fields = {0};
    struct expr *order, *record;
    ARRAY_FOR_EACH (value, values) {
        enum type_id array_type;
        struct operand operand = {*value, call->location};
        PROPAGATE(array_type_of((*value)->type.id, call->location, &array_type, err));
        if (skips_nulls)
            PROPAGATE(bind_for_reuse(call->binder, &operand, err));
        field_for(arena, &fields, *value = operand.expr);
    }
    PROPAGATE(encode_order(call, &fields, &order, err));
    PROPAGATE(call_on(call, "record of", fields, &record, err));
    if (skips_nulls)
        record = expr_when(arena, expr_not(arena, expr_is_null(arena, values->items[0])), record);
    struct expr *records = aggregate_call_add(call, AGGREGATE_CONCAT, record, TYPE_BYTEA);
    ARRAY_FOR_EACH (value, values) {
        struct expr_list arguments = expr_list_of(arena, expr_null(arena, (*value)->type), records);
        ARRAY_PUSH(arena, &arguments, order);
        ARRAY_PUSH(arena, &arguments,
                   expr_integer(arena, TYPE_INT4, field_for(arena, &fields, *value)));
        ARRAY_FOR_EACH (field, &fields)
            ARRAY_PUSH(arena, &arguments, expr_null(arena, (*field)->type));
        PROPAGATE(call_on(call, "collected field", arguments, value, err));
    }
    return 0;
}

static int make_array(struct aggregate_call *call, struct expr **out, struct error *err) {
    if (type_at(call, 0) == TYPE_UNKNOWN)
        return fail_types(call, err);
    struct expr_list values = one(call, argument(call, 0)->expr);
    PROPAGATE(collect(call, &values, false, err));
    *out = values.items[0];
    return 0;
}

/* Spares the records, and the copies that sorting them takes. */
static int join_as_they_come(struct aggregate_call *call, struct expr **out, struct error *err) {
    struct arena *arena = call->binder->arena;
    struct expr *separator = argument(call, 1)->expr;
    PROPAGATE(call_on(call, "after separator",
                      expr_list_of(arena, argument(call, 0)->expr, separator), out, err));
    struct expr *all = aggregate_call_add(call, AGGREGATE_CONCAT, *out, TYPE_BYTEA);
    return finish(call, expr_list_of(arena, all, separator), out, err);
}

static int make_string(struct aggregate_call *call, struct expr **out, struct error *err) {
    PROPAGATE(take_all_as(call, type_at(call, 0) == TYPE_BYTEA ? TYPE_BYTEA : TYPE_TEXT, err));
    struct expr *separator = argument(call, 1)->expr;
    bool is_fixed = separator->kind == EXPR_CONSTANT;
    if (is_fixed && !separator->constant.is_null && call->order.count == 0 && !call->is_distinct)
        return join_as_they_come(call, out, err);
    call->arguments.count -= is_fixed;
    struct expr_list values =
        expr_list_of(call->binder->arena, argument(call, 0)->expr, is_fixed ? NULL : separator);
    PROPAGATE(collect(call, &values, true, err));
    if (is_fixed)
        ARRAY_PUSH(call->binder->arena, &values, separator);
    return finish(call, values, out, err);
}

static int make_json(struct aggregate_call *call, struct expr **out, struct error *err) {
    struct expr_list values = {0};
    PROPAGATE(take_all_known(call, err));
    ARRAY_FOR_EACH (operand, &call->arguments) {
        struct expr *value = operand->expr;
        if (type_info(value->type.id)->array == TYPE_UNKNOWN) {
            call->takes_rows |= call->arguments.count == 1 && type_is_array(value->type.id);
            PROPAGATE(call_on(call, "to_json", one(call, value), &value, err));
        }
        ARRAY_PUSH(call->binder->arena, &values, value);
    }
    PROPAGATE(collect(call, &values, false, err));
    return finish(call, values, out, err);
}

static bool is_same_in_all_rows(struct arena *arena, const struct expr *expr) {
    struct column_set columns = {0};
    expr_add_columns(arena, expr, &columns);
    return column_set_is_empty(columns) && !expr_is_volatile(expr) && !expr_has_subquery(expr);
}

/* Leaves out the rows that the result does not depend on. A percentile gets the arguments that say
 * which are left. */
static int finish_ranked(struct aggregate_call *call, struct expr **out, struct error *err) {
    struct binder *binder = call->binder;
    struct arena *arena = binder->arena;
    struct sort_term *term = call->order.items;
    bool is_mode = call->arguments.count == 0;
    struct expr *sorted = call->filter ? expr_when(arena, call->filter, term->expr) : term->expr;
    struct ranking ranking =
        ranking_add(binder, call->aggregation, sorted, term->descending, is_mode);
    struct expr *value = bind_column_expr(binder, ranking.value);
    struct expr *rank = bind_column_expr(binder, ranking.rank);
    *term = (struct sort_term){.expr = rank};
    if (is_mode) {
        struct expr_list values = one(call, value);
        call->filter = expr_compare(arena, COMPARE_EQUAL, rank, expr_integer(arena, TYPE_INT8, 1));
        PROPAGATE(collect(call, &values, true, err));
        return finish(call, values, out, err);
    }
    call->filter = NULL;
    struct expr *fraction = argument(call, 0)->expr, *count = count_of(call, value);
    struct expr_list arguments = expr_list_of(arena, rank, fraction);
    struct expr_list kept = expr_list_of(arena, value, rank);
    ARRAY_PUSH(arena, &arguments, bind_column_expr(binder, ranking.count));
    PROPAGATE(call_on(call, arena_format(arena, "%s needs", call->form->name), arguments,
                      &call->filter, err));
    PROPAGATE(collect(call, &kept, true, err));
    arguments = expr_list_of(arena, kept.items[0], fraction);
    ARRAY_PUSH(arena, &arguments, kept.items[1]);
    ARRAY_PUSH(arena, &arguments, count);
    return finish(call, arguments, out, err);
}

/* Its own argument, if it has one, is computed once for the group. */
static int make_ordered_set(struct aggregate_call *call, struct expr **out, struct error *err) {
    struct operand sorted = {call->order.items[0].expr, call->location};
    if (strcmp(call->form->name, "percentile_cont") == 0) {
        enum type_id type = can_coerce(sorted.expr->type.id, TYPE_INTERVAL, CAST_IMPLICIT)
                                ? TYPE_INTERVAL
                                : TYPE_FLOAT8;
        if (!can_coerce(sorted.expr->type.id, type, CAST_IMPLICIT)) {
            ARRAY_PUSH(call->binder->arena, &call->arguments, sorted);
            return fail_types(call, err);
        }
        PROPAGATE(coerce(call->binder, &sorted, type_of(type), CAST_IMPLICIT, err));
    }
    PROPAGATE(bind_for_reuse(call->binder, &sorted, err));
    call->order.items[0].expr = sorted.expr;
    bool can_rank = call->aggregation != NULL;
    ARRAY_FOR_EACH (fraction, &call->arguments) {
        if (fraction->expr->type.id == TYPE_UNKNOWN)
            PROPAGATE(coerce(call->binder, fraction, type_of(TYPE_FLOAT8), CAST_IMPLICIT, err));
        can_rank &= is_same_in_all_rows(call->binder->arena, fraction->expr);
    }
    call->binder->has_ordered_sets |= can_rank;
    if (can_rank && call->binder->ranks_ordered_sets)
        return finish_ranked(call, out, err);
    struct expr_list values = one(call, sorted.expr);
    PROPAGATE(collect(call, &values, true, err));
    ARRAY_FOR_EACH (fraction, &call->arguments)
        ARRAY_PUSH(call->binder->arena, &values, fraction->expr);
    return finish(call, values, out, err);
}

#define FORM(name, count, make) \
    { name, count, make, false }

static const struct aggregate_form forms[] = {
    FORM("count", 1, make_count),
    FORM("sum", 1, make_sum),
    FORM("avg", 1, make_avg),
    FORM("min", 1, make_extreme),
    FORM("max", 1, make_extreme),
    FORM("bool_and", 1, make_truth),
    FORM("every", 1, make_truth),
    FORM("bool_or", 1, make_truth),
    FORM("bit_and", 1, make_bits),
    FORM("bit_or", 1, make_bits),
    FORM("bit_xor", 1, make_bits),
    FORM("variance", 1, make_variance),
    FORM("var_samp", 1, make_variance),
    FORM("var_pop", 1, make_variance),
    FORM("stddev", 1, make_variance),
    FORM("stddev_samp", 1, make_variance),
    FORM("stddev_pop", 1, make_variance),
    FORM("corr", 2, make_from_moments),
    FORM("covar_pop", 2, make_from_moments),
    FORM("covar_samp", 2, make_from_moments),
    FORM("regr_count", 2, make_pair_count),
    FORM("regr_avgx", 2, make_from_moments),
    FORM("regr_avgy", 2, make_from_moments),
    FORM("regr_sxx", 2, make_from_moments),
    FORM("regr_syy", 2, make_from_moments),
    FORM("regr_sxy", 2, make_from_moments),
    FORM("regr_r2", 2, make_from_moments),
    FORM("regr_slope", 2, make_from_moments),
    FORM("regr_intercept", 2, make_from_moments),
    FORM("array_agg", 1, make_array),
    FORM("string_agg", 2, make_string),
    FORM("json_agg", 1, make_json),
    FORM("jsonb_agg", 1, make_json),
    FORM("json_object_agg", 2, make_json),
    FORM("jsonb_object_agg", 2, make_json),
    {"mode", 0, make_ordered_set, true},
    {"percentile_cont", 1, make_ordered_set, true},
    {"percentile_disc", 1, make_ordered_set, true},
};

const struct aggregate_form *aggregate_form_find(const char *name) {
    for (size_t i = 0; i < ARRAY_COUNT(forms); i++)
        if (strcmp(forms[i].name, name) == 0)
            return &forms[i];
    return NULL;
}
