/* Functions that return sets, in FROM and among the results. Each column is a generator: a range,
 * or the elements of an array. */
#include "sql/bind/clauses.h"
#include "types/zone.h"

#define SERIES "generate_series"

bool returns_set(const char *name) {
    return strcmp(name, SERIES) == 0 || is_set_function(name);
}

/* The type of the values, or TYPE_UNKNOWN if the bounds suit no series. */
static enum type_id series_type(const struct operand_list *bounds) {
    static const enum type_id types[] = {TYPE_INT4, TYPE_INT8, TYPE_NUMERIC, TYPE_TIMESTAMPTZ,
                                         TYPE_TIMESTAMP};
    bool has_timestamp = false, has_zone = false;
    ARRAY_FOR_EACH (bound, bounds) {
        has_timestamp |= bound->expr->type.id == TYPE_TIMESTAMP;
        has_zone |= bound->expr->type.id == TYPE_TIMESTAMPTZ;
    }
    for (size_t i = 0; bounds->count >= 2 && bounds->count <= 3 && i < ARRAY_COUNT(types); i++) {
        bool is_time = type_is_timestamp(types[i]), fits = !is_time || bounds->count == 3;
        for (uint32_t k = 0; k < bounds->count; k++)
            fits &= can_coerce(bounds->items[k].expr->type.id,
                               is_time && k == 2 ? TYPE_INTERVAL : types[i], CAST_IMPLICIT);
        if (fits && (types[i] != TYPE_TIMESTAMPTZ || has_zone || !has_timestamp))
            return types[i];
    }
    return TYPE_UNKNOWN;
}

static int bind_series(struct binder *binder, struct scope *scope, const PgQuery__FuncCall *call,
                       struct generator_list *out, struct error *err) {
    struct operand_list bounds = {0};
    PROPAGATE(bind_operands(binder, scope, call->args, call->n_args, &bounds, err));
    enum type_id type = series_type(&bounds);
    if (type == TYPE_UNKNOWN)
        return fail_undefined_function(SERIES, bounds.items, bounds.count, call->location, err);
    if (bounds.count == 2)
        ARRAY_PUSH(binder->arena, &bounds, {expr_integer(binder->arena, type, 1), -1});
    struct generator generator = {
        GENERATOR_RANGE,
        column_table_add(&binder->columns, binder->arena, NULL, type_of(type)),
        {0}};
    for (uint32_t i = 0; i < bounds.count; i++) {
        enum type_id wanted = type_is_timestamp(type) && i == 2 ? TYPE_INTERVAL : type;
        PROPAGATE(coerce(binder, &bounds.items[i], type_of(wanted), CAST_IMPLICIT, err));
        ARRAY_PUSH(binder->arena, &generator.arguments, bounds.items[i].expr);
    }
    if (type == TYPE_TIMESTAMPTZ && binder->zone)
        ARRAY_PUSH(binder->arena, &generator.arguments,
                   expr_text(binder->arena, zone_name(binder->zone)));
    ARRAY_PUSH(binder->arena, out, generator);
    return 0;
}

/* Adds a generator for each of the call's columns. One that has no name of its own is left NULL. */
static int bind_generators(struct binder *binder, struct scope *scope,
                           const PgQuery__FuncCall *call, const char *name,
                           struct generator_list *out, struct error *err) {
    if (strcmp(name, SERIES) == 0)
        return bind_series(binder, scope, call, out, err);
    struct set_column_list columns = {0};
    PROPAGATE(bind_set_call(binder, scope, call, &columns, err));
    ARRAY_FOR_EACH (column, &columns)
        ARRAY_PUSH(binder->arena, out,
                   {GENERATOR_ARRAY,
                    column_table_add(&binder->columns, binder->arena, column->name, column->type),
                    expr_list_of(binder->arena, column->list, NULL)});
    return 0;
}

static bool generators_equal(const struct generator *a, const struct generator *b) {
    if (a->kind != b->kind || a->arguments.count != b->arguments.count)
        return false;
    for (uint32_t i = 0; i < a->arguments.count; i++)
        if (!expr_equal(a->arguments.items[i], b->arguments.items[i]) ||
            expr_is_volatile(a->arguments.items[i]))
            return false;
    return true;
}

static struct expr *share_generator(struct binder *binder, struct late_calls *calls,
                                    const struct generator *generator) {
    ARRAY_FOR_EACH (known, &calls->generators)
        if (generators_equal(known, generator))
            return bind_column_expr(binder, known->column);
    ARRAY_PUSH(binder->arena, &calls->generators, *generator);
    return bind_column_expr(binder, generator->column);
}

static int bind_record(struct binder *binder, struct late_calls *calls,
                       const struct generator_list *generators, struct expr **out,
                       struct error *err) {
    struct bound_record record = {.column = UINT32_MAX};
    struct operand_list fields = {0};
    ARRAY_FOR_EACH (generator, generators) {
        ARRAY_PUSH(binder->arena, &record.fields, generator->column);
        ARRAY_PUSH(binder->arena, &fields, {share_generator(binder, calls, generator), -1});
    }
    PROPAGATE(bind_function(binder, "text of row", fields.items, fields.count, -1, out, err));
    record.expr = *out;
    ARRAY_PUSH(binder->arena, &binder->records, record);
    return 0;
}

int bind_field(struct binder *binder, struct operand *subject, const char *name,
               struct error *err) {
    const struct bound_record *found = NULL;
    ARRAY_FOR_EACH (record, &binder->records)
        if (subject->expr->kind == EXPR_COLUMN && subject->expr->column == record->column)
            found = record;
    if (!found || !name)
        return FAIL_UNSUPPORTED(err, subject->location, "a field selection");
    for (uint32_t i = 0; i < found->fields.count; i++) {
        uint32_t field = found->fields.items[i];
        if (strcmp(binder->columns.names.items[field] ?: "", name) != 0)
            continue;
        struct operand operands[] = {*subject, {expr_integer(binder->arena, TYPE_INT4, i), -1}};
        PROPAGATE(bind_function(binder, "field of row", operands, ARRAY_COUNT(operands),
                                subject->location, &subject->expr, err));
        return coerce(binder, subject, binder->columns.types.items[field], CAST_EXPLICIT, err);
    }
    return FAIL_AT(err, subject->location, SQLSTATE_UNDEFINED_COLUMN,
                   "could not identify column \"%s\" in record data type", name);
}

int bind_set_result(struct binder *binder, struct scope *scope, const PgQuery__FuncCall *call,
                    const char *field, struct expr **out, struct error *err) {
    const char *name = node_string(call->funcname[call->n_funcname - 1]);
    struct late_calls *calls = scope->late_calls;
    if (!calls || !calls->allows_sets)
        return FAIL_AT(err, call->location, SQLSTATE_UNSUPPORTED,
                       "set-returning functions are not allowed in %s",
                       scope->clause ? scope->clause : "this context");
    struct generator_list made = {0};
    PROPAGATE(bind_generators(binder, scope, call, name, &made, err));
    while (field && made.count > 0 &&
           strcmp(binder->columns.names.items[made.items[0].column] ?: "", field) != 0)
        made = (struct generator_list){.items = made.items + 1, .count = made.count - 1};
    if (made.count == 0)
        return FAIL_AT(err, call->location, SQLSTATE_UNDEFINED_COLUMN, "%s gives no column \"%s\"",
                       name, field);
    if (made.count > 1 && !field)
        return bind_record(binder, calls, &made, out, err);
    binder->columns.names.items[made.items[0].column] = name;
    *out = share_generator(binder, calls, made.items);
    return 0;
}

struct column_set generator_columns(struct arena *arena, const struct generator_list *generators) {
    struct column_set columns = {0};
    ARRAY_FOR_EACH (generator, generators)
        column_set_add(arena, &columns, generator->column);
    return columns;
}

static struct column_set columns_read(struct arena *arena, const struct generator *generator) {
    struct column_set read = {0};
    ARRAY_FOR_EACH (argument, &generator->arguments)
        expr_add_columns(arena, *argument, &read);
    return read;
}

/* Those that read no other run first, in step with each other, and so on outwards. */
struct logical *apply_generators(struct binder *binder, struct generator_list *generators,
                                 struct column_set wanted, struct logical *tree) {
    struct arena *arena = binder->arena;
    wanted = column_set_copy(arena, wanted);
    for (uint32_t i = generators->count; i-- > 0;)
        if (column_set_has(wanted, generators->items[i].column))
            column_set_add_all(arena, &wanted, columns_read(arena, &generators->items[i]));
    for (;;) {
        struct column_set pending = generator_columns(arena, generators);
        struct generator_list level = {0}, rest = {0};
        ARRAY_FOR_EACH (generator, generators) {
            bool is_ready = column_set_has(wanted, generator->column) &&
                            !column_set_overlaps(columns_read(arena, generator), pending);
            ARRAY_PUSH(arena, is_ready ? &level : &rest, *generator);
        }
        if (level.count == 0)
            return tree;
        *generators = rest;
        tree = logical_series(arena, tree, level);
    }
}

const char *called_name(const PgQuery__Node *node) {
    return NODE_IS(node, FUNC_CALL)
               ? node_string(node->func_call->funcname[node->func_call->n_funcname - 1])
               : NULL;
}

/* Any other function gives one row. */
static int bind_item(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
                     struct generator_list *out, struct error *err) {
    const char *name = called_name(node);
    if (name && returns_set(name) && !node->func_call->over)
        return bind_generators(binder, scope, node->func_call, name, out, err);
    struct expr *value;
    PROPAGATE(bind_expr(binder, scope, node, &value, err));
    PROPAGATE(coerce_to_known(binder, &value, node_location(node), err));
    ARRAY_PUSH(binder->arena, out,
               {GENERATOR_ONE, column_table_add(&binder->columns, binder->arena, NULL, value->type),
                expr_list_of(binder->arena, value, NULL)});
    return 0;
}

static bool needs_input(const struct generator_list *generators) {
    ARRAY_FOR_EACH (generator, generators)
        ARRAY_FOR_EACH (argument, &generator->arguments)
            if (expr_has_subquery(*argument) || !expr_reads_only(*argument, (struct column_set){0}))
                return true;
    return false;
}

static int take_json_field(struct binder *binder, struct expr *object,
                           const PgQuery__ColumnDef *column, struct operand *out,
                           struct error *err) {
    struct type type;
    PROPAGATE(bind_type_name(column->type_name, &type, err));
    if (type_is_array(type.id))
        return FAIL_UNSUPPORTED(err, column->location, "an array in a column definition list");
    struct operand operands[] = {{object, -1}, {expr_text(binder->arena, column->colname), -1}};
    struct expr *text;
    *out = (struct operand){.location = column->location};
    PROPAGATE(bind_operator(binder, "->>", operands, 2, -1, &text, err));
    PROPAGATE(bind_operator(binder, "->", operands, 2, -1, &out->expr, err));
    out->expr =
        type_is_json(type.id)
            ? expr_when(binder->arena, expr_not(binder->arena, expr_is_null(binder->arena, text)),
                        out->expr)
            : text;
    PROPAGATE(coerce(binder, out, type_of(type.id), CAST_EXPLICIT, err));
    return coerce(binder, out, type, CAST_ASSIGNMENT, err);
}

/* json_to_record and its kin, whose columns the query defines. */
static int bind_json_records(struct binder *binder, struct scope *scope,
                             const PgQuery__RangeFunction *node, struct logical **out,
                             struct error *err) {
    struct arena *arena = binder->arena;
    const PgQuery__Node *item = node->functions[0]->list->items[0];
    const char *name = called_name(item) ?: "";
    bool is_binary = strncmp(name, "jsonb", strlen("jsonb")) == 0;
    const char *rest = strchr(name, '_') ?: "";
    bool is_set = strcmp(rest, "_to_recordset") == 0;
    if (strncmp(name, "json", strlen("json")) != 0 ||
        (!is_set && strcmp(rest, "_to_record") != 0) || item->func_call->n_args != 1)
        return FAIL_AT(
            err, node_location(item), SQLSTATE_SYNTAX_ERROR,
            "a column definition list is only allowed for functions returning \"record\"");
    struct type type = type_of(is_binary ? TYPE_JSONB : TYPE_JSON);
    struct operand source;
    PROPAGATE(bind_operand(binder, scope, item->func_call->args[0], &source, err));
    PROPAGATE(coerce(binder, &source, type, CAST_IMPLICIT, err));
    if (is_set)
        PROPAGATE(bind_function(
            binder, is_binary ? "jsonb_array_elements list" : "json_array_elements list", &source,
            1, source.location, &source.expr, err));
    uint32_t object = column_table_add(&binder->columns, arena, name, type);
    struct generator_list generators = {0};
    ARRAY_PUSH(
        arena, &generators,
        {is_set ? GENERATOR_ARRAY : GENERATOR_ONE, object, expr_list_of(arena, source.expr, NULL)});
    struct scope_table *table = scope_add(binder, scope, name);
    struct assignment_list fields = {0};
    for (size_t i = 0; i < node->n_coldeflist; i++) {
        const PgQuery__ColumnDef *column = node->coldeflist[i]->column_def;
        struct operand field;
        PROPAGATE(take_json_field(binder, bind_column_expr(binder, object), column, &field, err));
        uint32_t id =
            bind_column_for(binder, field.expr, column->colname, (struct column_set){0}, &fields);
        ARRAY_PUSH(arena, &table->columns, {column->colname, bind_column_expr(binder, id)});
    }
    *out = logical_project(
        arena,
        logical_series(arena, needs_input(&generators) ? logical_one_row(arena) : NULL, generators),
        fields);
    return 0;
}

int bind_table_function(struct binder *binder, struct scope *scope,
                        const PgQuery__RangeFunction *node, struct logical **out,
                        struct error *err) {
    struct arena *arena = binder->arena;
    struct generator_list generators = {0};
    binder->lateral_count++;
    scope->clause = "functions in FROM";
    if (node->n_coldeflist > 0 && node->n_functions == 1 && !node->ordinality)
        return bind_json_records(binder, scope, node, out, err);
    for (size_t i = 0; i < node->n_functions; i++) {
        const PgQuery__List *item = node->functions[i]->list;
        if (node->n_coldeflist > 0 || NODE_IS(item->items[1], LIST))
            return FAIL_UNSUPPORTED(err, node_location(item->items[0]),
                                    "a column definition list in this place");
        PROPAGATE(bind_item(binder, scope, item->items[0], &generators, err));
        bool takes_alias = node->alias && node->n_functions == 1 && generators.count == 1;
        ARRAY_FOR_EACH (generator, &generators) {
            const char **name = &binder->columns.names.items[generator->column];
            if (!*name)
                *name = takes_alias ? node->alias->aliasname : expression_name(item->items[0]);
        }
    }
    if (node->ordinality)
        ARRAY_PUSH(arena, &generators,
                   {GENERATOR_ORDINALS,
                    column_table_add(&binder->columns, arena, "ordinality", type_of(TYPE_INT8)),
                    {0}});
    *out =
        logical_series(arena, needs_input(&generators) ? logical_one_row(arena) : NULL, generators);
    struct scope_table *table =
        scope_add(binder, scope, expression_name(node->functions[0]->list->items[0]));
    table->is_scalar = generators.count == 1;
    ARRAY_FOR_EACH (generator, &generators)
        ARRAY_PUSH(arena, &table->columns,
                   {binder->columns.names.items[generator->column],
                    bind_column_expr(binder, generator->column)});
    return 0;
}
