/* Calls of functions: the engine's, the server's, and those that SQL spells as keywords. */
#include "sql/bind/internal.h"

static const struct system_function *find_system_function(const struct binder *binder,
                                                          const char *schema, const char *name,
                                                          const struct operand_list *operands) {
    for (uint32_t i = 0; binder->system && i < binder->system->function_count; i++) {
        const struct system_function *function = &binder->system->functions[i];
        bool fits = function->argument_count == operands->count &&
                    strcmp(function->name, name) == 0 &&
                    strcmp(function->schema ? function->schema : CATALOG_SCHEMA, schema) == 0;
        for (uint32_t k = 0; fits && k < operands->count; k++)
            fits =
                can_coerce(operands->items[k].expr->type.id, function->arguments[k], CAST_IMPLICIT);
        if (fits)
            return function;
    }
    return NULL;
}

static int bind_system_function(struct binder *binder, const struct system_function *function,
                                struct operand_list *operands, int location, struct expr **out,
                                struct error *err) {
    if (function->has_effect && !binder->allows_effects)
        return FAIL_AT(err, location, SQLSTATE_UNSUPPORTED,
                       "%s is supported only as a result of a SELECT with no other clause",
                       function->name);
    struct expr_list arguments = {0};
    for (uint32_t i = 0; i < operands->count; i++) {
        struct operand *operand = &operands->items[i];
        if (expr_has_subquery(operand->expr) ||
            !expr_reads_only(operand->expr, (struct column_set){0}))
            return FAIL_AT(err, operand->location, SQLSTATE_UNSUPPORTED,
                           "a column or a subquery as an argument of %s is not supported",
                           function->name);
        PROPAGATE(coerce(binder, operand, type_of(function->arguments[i]), CAST_IMPLICIT, err));
        ARRAY_PUSH(binder->arena, &arguments, operand->expr);
    }
    *out = bind_system_call(binder, function, arguments);
    return 0;
}

/* PostgreSQL's everyday functions that Omega may lack, so that they are refused by name. */
static bool is_missing_function(const char *name) {
    static const char *const names[] = {
        "array_agg",       "concat_ws",    "corr",           "currval",  "format",
        "generate_series", "json_agg",     "mode",           "nextval",  "percentile_cont",
        "percentile_disc", "regexp_match", "regexp_replace", "setval",   "stddev",
        "stddev_pop",      "stddev_samp",  "string_agg",     "to_char",  "to_date",
        "to_timestamp",    "unnest",       "var_pop",        "var_samp", "variance",
        "timezone",
    };
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        if (strcmp(names[i], name) == 0)
            return !function_next(name, NULL);
    return false;
}

static const char *aggregate_syntax_in(const PgQuery__FuncCall *call) {
    if (call->agg_star)
        return "(*)";
    if (call->agg_distinct)
        return "DISTINCT";
    if (call->n_agg_order > 0)
        return "ORDER BY";
    return call->agg_filter ? "FILTER" : NULL;
}

static int bind_concat(struct binder *binder, struct operand_list *operands, struct expr **out,
                       struct error *err) {
    struct arena *arena = binder->arena;
    if (operands->count == 1)
        ARRAY_PUSH(arena, operands, {expr_null(arena, type_of(TYPE_TEXT)), -1});
    ARRAY_FOR_EACH (operand, operands) {
        /* A boolean is printed as t or f here, but cast as true or false. */
        if (operand->expr->type.id == TYPE_BOOL)
            PROPAGATE(coerce(binder, operand, (struct type){TYPE_VARCHAR, MODIFIER_BIAS + 1},
                             CAST_EXPLICIT, err));
        PROPAGATE(coerce(binder, operand, type_of(TYPE_TEXT), CAST_EXPLICIT, err));
    }
    return bind_pairwise(binder, "concat", operands->items, operands->count, out, err);
}

static int bind_builtin(struct binder *binder, const char *name, struct operand_list *operands,
                        int location, struct expr **out, struct error *err) {
    if (strcmp(name, "concat") == 0 && operands->count > 0)
        return bind_concat(binder, operands, out, err);
    enum type_id type = type_by_name(name);
    if (operands->count == 1 && type != TYPE_COUNT && type != TYPE_UNKNOWN &&
        !function_next(name, NULL)) {
        PROPAGATE(coerce(binder, &operands->items[0], type_of(type), CAST_EXPLICIT, err));
        *out = operands->items[0].expr;
        return 0;
    }
    return bind_function(binder, name, operands->items, operands->count, location, out, err);
}

int bind_call(struct binder *binder, struct scope *scope, const PgQuery__FuncCall *call,
              struct expr **out, struct error *err) {
    const char *name = node_string(call->funcname[call->n_funcname - 1]);
    const char *schema =
        call->n_funcname > 1 ? node_string(call->funcname[call->n_funcname - 2]) : CATALOG_SCHEMA;
    bool is_builtin = strcmp(schema, CATALOG_SCHEMA) == 0;
    if (call->over)
        return FAIL_UNSUPPORTED(err, call->location, "a window function");
    if (call->func_variadic || call->agg_within_group)
        return FAIL_UNSUPPORTED(err, call->location,
                                call->func_variadic ? "VARIADIC" : "WITHIN GROUP");
    if (is_builtin && is_aggregate_name(name))
        return bind_aggregate(binder, scope, call, name, out, err);
    if (is_builtin && is_missing_function(name))
        return FAIL_AT(err, call->location, SQLSTATE_UNSUPPORTED,
                       "function %s is not supported here", name);
    if (aggregate_syntax_in(call))
        return FAIL_AT(err, call->location, SQLSTATE_WRONG_OBJECT_TYPE,
                       "%s specified, but %s is not an aggregate function",
                       aggregate_syntax_in(call), name);

    struct operand_list operands = {0};
    PROPAGATE(bind_operands(binder, scope, call->args, call->n_args, &operands, err));
    const struct system_function *function = find_system_function(binder, schema, name, &operands);
    if (function)
        return bind_system_function(binder, function, &operands, call->location, out, err);
    if (is_builtin)
        return bind_builtin(binder, name, &operands, call->location, out, err);
    return fail_undefined_function(arena_format(binder->arena, "%s.%s", schema, name),
                                   operands.items, operands.count, call->location, err);
}

#define KEYWORD(name) [PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_##name]

static const struct value_function {
    const char *name, *function; /* No function if it is not supported. */
    enum type_id type;
} value_functions[] = {
    KEYWORD(CURRENT_DATE) = {"current_date", "now", TYPE_DATE},
    KEYWORD(CURRENT_TIME) = {.name = "current_time"},
    KEYWORD(CURRENT_TIME_N) = {.name = "current_time"},
    KEYWORD(CURRENT_TIMESTAMP) = {"current_timestamp", "now", TYPE_TIMESTAMPTZ},
    KEYWORD(CURRENT_TIMESTAMP_N) = {"current_timestamp", "now", TYPE_TIMESTAMPTZ},
    KEYWORD(LOCALTIME) = {.name = "localtime"},
    KEYWORD(LOCALTIME_N) = {.name = "localtime"},
    KEYWORD(LOCALTIMESTAMP) = {"localtimestamp", "now", TYPE_TIMESTAMP},
    KEYWORD(LOCALTIMESTAMP_N) = {"localtimestamp", "now", TYPE_TIMESTAMP},
    KEYWORD(CURRENT_ROLE) = {"current_role", "current_user", TYPE_TEXT},
    KEYWORD(CURRENT_USER) = {"current_user", "current_user", TYPE_TEXT},
    KEYWORD(USER) = {"user", "current_user", TYPE_TEXT},
    KEYWORD(SESSION_USER) = {"session_user", "current_user", TYPE_TEXT},
    KEYWORD(CURRENT_CATALOG) = {"current_catalog", "current_database", TYPE_TEXT},
    KEYWORD(CURRENT_SCHEMA) = {"current_schema", "current_schema", TYPE_TEXT},
};

const char *value_function_name(const PgQuery__SQLValueFunction *node) {
    return value_functions[node->op].name;
}

int bind_value_function(struct binder *binder, const PgQuery__SQLValueFunction *node,
                        struct expr **out, struct error *err) {
    const struct value_function *keyword = &value_functions[node->op];
    const struct system_function *function =
        keyword->function ? find_system_function(binder, CATALOG_SCHEMA, keyword->function,
                                                 &(struct operand_list){0})
                          : NULL;
    if (!function)
        return FAIL_UNSUPPORTED(err, node->location, keyword->name);
    struct type type = type_of(keyword->type);
    if (node->typmod != NO_MODIFIER)
        PROPAGATE(type_set_modifier(&type, &node->typmod, 1, err));
    struct operand operand = {bind_system_call(binder, function, (struct expr_list){0}),
                              node->location};
    PROPAGATE(coerce(binder, &operand, type, CAST_EXPLICIT, err));
    *out = operand.expr;
    return 0;
}
