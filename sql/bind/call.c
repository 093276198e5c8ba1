/* Calls of functions: the engine's, the server's, and those that SQL spells as keywords. */
#include "sql/bind/internal.h"
#include "sql/bind/sequence.h"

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

/* PostgreSQL's better known functions that Omega lacks, so that they are refused by name. */
static bool is_missing_function(const char *name) {
    static const char names[] =
        " daterange int4range int8range numrange tsrange tstzrange"
        " json_populate_record json_populate_recordset jsonb_populate_record jsonb_populate_recordset"
        " jsonb_path_exists jsonb_path_match jsonb_path_query jsonb_path_query_array jsonb_path_query_first"
        " phraseto_tsquery plainto_tsquery to_tsquery to_tsvector ts_rank websearch_to_tsquery"
        " parse_ident point setseed timeofday to_ascii unistr xmlagg xpath ";
    size_t size = strlen(name);
    for (const char *at = names; size > 0 && (at = strstr(at + 1, name));)
        if (at[-1] == ' ' && at[size] == ' ')
            return true;
    return false;
}

static const char *aggregate_syntax_in(const PgQuery__FuncCall *call) {
    if (call->agg_star)
        return "(*)";
    if (call->agg_distinct)
        return "DISTINCT";
    if (call->n_agg_order > 0)
        return call->agg_within_group ? "WITHIN GROUP" : "ORDER BY";
    return call->agg_filter ? "FILTER" : NULL;
}

/* make_interval's arguments have names, and are 0 if they are left out. */
static int bind_interval_parts(struct binder *binder, struct scope *scope,
                               const PgQuery__FuncCall *call, struct operand_list *out,
                               struct error *err) {
    static const char *const names[] = {"years", "months", "weeks", "days",
                                        "hours", "mins",   "secs"};
    struct expr *zero = expr_integer(binder->arena, TYPE_INT4, 0);
    while (out->count < MAX(ARRAY_COUNT(names), call->n_args))
        ARRAY_PUSH(binder->arena, out, {zero, -1});
    for (size_t i = 0; i < call->n_args; i++) {
        const PgQuery__Node *node = call->args[i];
        size_t position = i;
        if (NODE_IS(node, NAMED_ARG_EXPR)) {
            for (position = 0; position < ARRAY_COUNT(names) &&
                               strcmp(names[position], node->named_arg_expr->name) != 0;)
                position++;
            node = node->named_arg_expr->arg;
        }
        if (position == out->count)
            return FAIL_AT(err, call->location, SQLSTATE_UNDEFINED_FUNCTION,
                           "make_interval has no argument \"%s\"",
                           call->args[i]->named_arg_expr->name);
        if (out->items[position].expr != zero)
            return FAIL_AT(err, call->location, SQLSTATE_SYNTAX_ERROR,
                           "an argument of make_interval is given more than once");
        PROPAGATE(bind_operand(binder, scope, node, &out->items[position], err));
    }
    return 0;
}

static int bind_arguments(struct binder *binder, struct scope *scope, const PgQuery__FuncCall *call,
                          const char *name, struct operand_list *out, struct error *err) {
    if (strcmp(name, "make_interval") == 0)
        return bind_interval_parts(binder, scope, call, out, err);
    bool takes_rows = strstr(name, "to_json") || (strstr(name, "json") && strstr(name, "_build_"));
    for (size_t i = 0; i < call->n_args; i++) {
        struct operand operand = {NULL, node_location(call->args[i])};
        if (takes_rows)
            PROPAGATE(bind_row_as_json(binder, scope, call->args[i], &operand.expr, err));
        if (!operand.expr)
            PROPAGATE(bind_expr(binder, scope, call->args[i], &operand.expr, err));
        ARRAY_PUSH(binder->arena, out, operand);
    }
    return 0;
}

static int bind_builtin(struct binder *binder, const char *name, struct operand_list *operands,
                        int location, struct expr **out, struct error *err) {
    if (strcmp(name, "pg_typeof") == 0 && operands->count == 1) {
        *out = expr_integer(binder->arena, TYPE_REGTYPE,
                            type_info(operands->items[0].expr->type.id)->oid);
        return 0;
    }
    if (strchr(name, ' '))
        return FAIL_AT(err, location, SQLSTATE_UNDEFINED_FUNCTION, "function \"%s\" does not exist",
                       name);
    const struct defined_function *defined =
        find_defined_function(binder, name, operands->items, operands->count);
    if (defined)
        return bind_defined_function(binder, defined, operands->items, operands->count, out, err);
    PROPAGATE(name_printed_operands(binder, name, operands, err));
    PROPAGATE(complete_time_operands(binder, name, operands, err));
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
    if (is_builtin && is_window_name(name) && call->agg_within_group)
        return FAIL_UNSUPPORTED(err, call->location, "a hypothetical-set aggregate");
    if (call->over || (is_builtin && is_window_name(name)))
        return bind_window_call(binder, scope, call, name, out, err);
    if (call->func_variadic)
        return FAIL_UNSUPPORTED(err, call->location, "VARIADIC");
    if (is_builtin && is_aggregate_name(name))
        return bind_aggregate(binder, scope, call, name, out, err);
    if (is_builtin && is_missing_function(name))
        return FAIL_AT(err, call->location, SQLSTATE_UNSUPPORTED, "function %s is not supported",
                       name);
    if (aggregate_syntax_in(call))
        return FAIL_AT(err, call->location, SQLSTATE_WRONG_OBJECT_TYPE,
                       "%s specified, but %s is not an aggregate function",
                       aggregate_syntax_in(call), name);
    if (returns_set(name))
        return bind_set_result(binder, scope, call, NULL, out, err);
    if (is_builtin && call_takes_sequence(call))
        return bind_sequence_call(binder, scope, call, out, err);

    struct operand_list operands = {0};
    PROPAGATE(bind_arguments(binder, scope, call, name, &operands, err));
    const struct system_function *function = find_system_function(binder, schema, name, &operands);
    if (function)
        return bind_system_function(binder, function, &operands, call->location, out, err);
    if (is_builtin)
        return bind_builtin(binder, name, &operands, call->location, out, err);
    return fail_undefined_function(arena_format(binder->arena, "%s.%s", schema, name),
                                   operands.items, operands.count, call->location, err);
}

int bind_now(struct binder *binder, enum type_id type, struct operand *out, struct error *err) {
    const struct system_function *now =
        find_system_function(binder, CATALOG_SCHEMA, "now", &(struct operand_list){0});
    if (!now)
        return FAIL_UNSUPPORTED(err, out->location, "reading the clock here");
    out->expr = bind_system_call(binder, now, (struct expr_list){0});
    return coerce(binder, out, type_of(type), CAST_EXPLICIT, err);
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
    KEYWORD(LOCALTIME) = {"localtime", "now", TYPE_TIME},
    KEYWORD(LOCALTIME_N) = {"localtime", "now", TYPE_TIME},
    KEYWORD(LOCALTIMESTAMP) = {"localtimestamp", "now", TYPE_TIMESTAMP},
    KEYWORD(LOCALTIMESTAMP_N) = {"localtimestamp", "now", TYPE_TIMESTAMP},
    KEYWORD(CURRENT_ROLE) = {"current_role", "current_user", TYPE_NAME},
    KEYWORD(CURRENT_USER) = {"current_user", "current_user", TYPE_NAME},
    KEYWORD(USER) = {"user", "current_user", TYPE_NAME},
    KEYWORD(SESSION_USER) = {"session_user", "session_user", TYPE_NAME},
    KEYWORD(CURRENT_CATALOG) = {"current_catalog", "current_database", TYPE_NAME},
    KEYWORD(CURRENT_SCHEMA) = {"current_schema", "current_schema", TYPE_NAME},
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
