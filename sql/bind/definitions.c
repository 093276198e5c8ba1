/* The views and functions of sql/catalog/, which take the place of their names, and the casts
 * between names and the types such as regclass. */
#include "sql/catalog/definitions.h"

#include "sql/bind/internal.h"

const struct defined_relation *find_defined_relation(const struct binder *binder,
                                                     const PgQuery__RangeVar *name) {
    if (!binder->system || !binder->system->definitions)
        return NULL;
    const char *schema = name->schemaname[0] != '\0' ? name->schemaname : CATALOG_SCHEMA;
    return definitions_find(binder->system->definitions, schema, name->relname);
}

static bool type_is_named(enum type_id type) {
    return type_is_oid(type) && type != TYPE_OID;
}

/* Text stands for a name, as it does in PostgreSQL's calls. */
static bool can_pass(enum type_id given, enum type_id wanted) {
    return can_coerce(given, wanted, CAST_IMPLICIT) ||
           (type_is_named(wanted) && type_is_textual(given));
}

const struct defined_function *find_defined_function(const struct binder *binder, const char *name,
                                                     const struct operand *operands,
                                                     uint32_t count) {
    if (!binder->system || !binder->system->definitions)
        return NULL;
    ARRAY_FOR_EACH (function, &binder->system->definitions->functions) {
        bool fits = count <= function->parameter_count && strcmp(function->name, name) == 0;
        for (uint32_t i = 0; fits && i < function->parameter_count; i++)
            fits = i < count ? can_pass(operands[i].expr->type.id, function->parameters[i].type)
                             : function->parameters[i].default_value != NULL;
        if (fits)
            return function;
    }
    return NULL;
}

int bind_defined_function(struct binder *binder, const struct defined_function *function,
                          const struct operand *operands, uint32_t count, struct expr **out,
                          struct error *err) {
    struct scope scope = {.clause = function->name};
    struct scope_table *parameters = scope_add(binder, &scope, function->name);
    for (uint32_t i = 0; i < function->parameter_count; i++) {
        const struct defined_parameter *parameter = &function->parameters[i];
        struct operand argument = i < count ? operands[i] : (struct operand){.location = -1};
        if (i >= count)
            PROPAGATE(bind_expr(binder, &scope, parameter->default_value, &argument.expr, err));
        PROPAGATE(coerce(binder, &argument, type_of(parameter->type), CAST_EXPLICIT, err));
        PROPAGATE(bind_for_reuse(binder, &argument, err));
        ARRAY_PUSH(binder->arena, &parameters->columns, {parameter->name, argument.expr});
    }
    struct operand result = {.location = -1};
    PROPAGATE(
        bind_without_position(bind_expr(binder, &scope, function->body, &result.expr, err), err));
    PROPAGATE(coerce(binder, &result, type_of(function->result), CAST_EXPLICIT, err));
    *out = result.expr;
    return 0;
}

static int call_converter(struct binder *binder, enum type_id type, const char *direction,
                          struct operand *operand, struct error *err) {
    const char *name =
        arena_format(binder->arena, "%s%s", type_info(type)->catalog_name, direction);
    const struct defined_function *function = find_defined_function(binder, name, operand, 1);
    if (!function)
        return FAIL_AT(err, operand->location, SQLSTATE_UNSUPPORTED,
                       "a name of type %s is not supported here", type_info(type)->name);
    return bind_defined_function(binder, function, operand, 1, &operand->expr, err);
}

int coerce_by_catalog(struct binder *binder, struct operand *operand, enum type_id to,
                      enum cast_context context, struct error *err) {
    enum type_id from = operand->expr->type.id;
    if (expr_is_null_constant(operand->expr) || !can_coerce(from, to, context))
        return 0;
    if (type_is_named(to) && (from == TYPE_UNKNOWN || type_is_textual(from)))
        return call_converter(binder, to, "in", operand, err);
    if (type_is_named(from) && type_is_textual(to))
        return call_converter(binder, from, "out", operand, err);
    if (type_is_array(from) && type_is_named(type_scalar(from)) && type_is_textual(type_scalar(to)))
        return FAIL_AT(err, operand->location, SQLSTATE_UNSUPPORTED,
                       "showing the type %s is not supported", type_info(from)->name);
    return 0;
}

static bool prints_any_type(const char *name) {
    for (const struct function *function = NULL; (function = function_next(name, function));)
        for (uint32_t i = 0; i < function->argument_count; i++)
            if (function->arguments[i] == TYPE_ANY)
                return true;
    return false;
}

int name_printed_operands(struct binder *binder, const char *function,
                          struct operand_list *operands, struct error *err) {
    ARRAY_FOR_EACH (operand, operands)
        if (type_is_named(type_scalar(operand->expr->type.id)) && prints_any_type(function))
            PROPAGATE(coerce(binder, operand, type_of(TYPE_TEXT), CAST_EXPLICIT, err));
    return 0;
}

int bind_name_result(struct binder *binder, struct expr **result, struct error *err) {
    struct operand operand = {*result, -1};
    if (type_is_named(type_scalar((*result)->type.id)))
        PROPAGATE(coerce(binder, &operand, type_of(TYPE_TEXT), CAST_EXPLICIT, err));
    *result = operand.expr;
    return 0;
}

int bind_name_results(struct binder *binder, struct bound_select *select, struct error *err) {
    struct assignment_list projections = {0};
    struct id_list results = {0};
    ARRAY_FOR_EACH (column, &select->query.results) {
        struct expr *result = bind_column_expr(binder, *column);
        uint32_t shown = *column;
        PROPAGATE(bind_name_result(binder, &result, err));
        if (result->kind != EXPR_COLUMN)
            shown = bind_column_for(binder, result, binder->columns.names.items[*column],
                                    (struct column_set){0}, &projections);
        ARRAY_PUSH(binder->arena, &results, shown);
    }
    if (projections.count > 0)
        select->query.root = logical_project(binder->arena, select->query.root, projections);
    select->query.results = results;
    return 0;
}
