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

/* PostgreSQL's everyday functions that Omega may lack, so that they are refused by name. */
static bool is_missing_function(const char *name) {
    static const char *const names[] = {
        "jsonb_path_query",
        "jsonb_path_exists",
        "json_populate_record",
        "jsonb_populate_record",
        "json_to_record",
        "jsonb_to_record",
        "json_to_recordset",
        "jsonb_to_recordset",
        "to_tsvector",
        "to_tsquery",
        "setseed",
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
        return call->agg_within_group ? "WITHIN GROUP" : "ORDER BY";
    return call->agg_filter ? "FILTER" : NULL;
}

static struct expr *expr_text(struct arena *arena, const char *text) {
    struct value value = {.text = text_of(arena_string(arena, text), strlen(text))};
    return expr_constant(arena, type_of(TYPE_TEXT), value);
}

/* As t.* does; and t, unless a column has that name. */
static bool names_whole_table(const struct scope *scope, const PgQuery__Node *node) {
    if (!NODE_IS(node, COLUMN_REF) || node->column_ref->n_fields != 1 || is_star(node))
        return is_star(node);
    const char *name = node_string(node->column_ref->fields[0]);
    bool is_table = false;
    for (; scope; scope = scope->outer) {
        if (scope_has_column(scope, name))
            return false;
        ARRAY_FOR_EACH (table, &scope->tables)
            is_table |= (*table)->name && strcmp((*table)->name, name) == 0;
    }
    return is_table;
}

static int bind_fields(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
                       struct target_list *out, struct error *err) {
    if (NODE_IS(node, ROW_EXPR)) {
        struct operand_list fields = {0};
        PROPAGATE(bind_operands(binder, scope, node->row_expr->args, node->row_expr->n_args,
                                &fields, err));
        ARRAY_FOR_EACH (field, &fields)
            ARRAY_PUSH(binder->arena, out,
                       {arena_format(binder->arena, "f%u", out->count + 1), field->expr,
                        field->location, NULL});
        return 0;
    }
    PgQuery__Node star = {.node_case = PG_QUERY__NODE__NODE_A_STAR};
    PgQuery__ColumnRef all = *node->column_ref;
    PgQuery__Node *fields[] = {all.fields[0], &star};
    if (!is_star(node)) {
        all.fields = fields;
        all.n_fields = ARRAY_COUNT(fields);
    }
    return bind_star(binder, scope, &all, out, err);
}

int bind_row_as_json(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
                     struct expr **out, struct error *err) {
    *out = NULL;
    if (!NODE_IS(node, ROW_EXPR) && !names_whole_table(scope, node))
        return 0;
    struct target_list fields = {0};
    struct operand_list parts = {0};
    PROPAGATE(bind_fields(binder, scope, node, &fields, err));
    ARRAY_FOR_EACH (field, &fields) {
        ARRAY_PUSH(binder->arena, &parts, {expr_text(binder->arena, field->name), -1});
        ARRAY_PUSH(binder->arena, &parts, {field->expr, field->location});
    }
    return bind_function(binder, "json of row", parts.items, parts.count, node_location(node), out,
                         err);
}

/* Rows are no values in Omega, but the functions that make JSON take them. */
static int bind_arguments(struct binder *binder, struct scope *scope, const PgQuery__FuncCall *call,
                          const char *name, struct operand_list *out, struct error *err) {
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
    if (call->over || (is_builtin && is_window_name(name)))
        return bind_window_call(binder, scope, call, name, out, err);
    if (call->func_variadic)
        return FAIL_UNSUPPORTED(err, call->location, "VARIADIC");
    if (is_builtin && is_aggregate_name(name))
        return bind_aggregate(binder, scope, call, name, out, err);
    if (is_builtin && is_missing_function(name))
        return FAIL_AT(err, call->location, SQLSTATE_UNSUPPORTED,
                       "function %s is not supported here", name);
    if (aggregate_syntax_in(call))
        return FAIL_AT(err, call->location, SQLSTATE_WRONG_OBJECT_TYPE,
                       "%s specified, but %s is not an aggregate function",
                       aggregate_syntax_in(call), name);
    if (returns_set(name))
        return bind_set_result(binder, scope, call, name, out, err);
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
