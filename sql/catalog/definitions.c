/* The files are part of the program, so a mistake in them is a bug. */
#include "sql/catalog/definitions.h"

#include "base/embed.h"
#include "sql/bind.h"

EMBED_TEXT(pg_catalog_text, "sql/catalog/pg_catalog.sql");
EMBED_TEXT(information_schema_text, "sql/catalog/information_schema.sql");
EMBED_TEXT(functions_text, "sql/catalog/functions.sql");

static enum type_id type_named(const PgQuery__TypeName *name) {
    struct type type = {0};
    struct error err;
    ASSERT(bind_type_name(name, &type, &err) == 0);
    return type.id;
}

/* As in WITH (oid = 1259). */
static uint32_t given_oid(PgQuery__Node *const *options, size_t count) {
    return count > 0 ? (uint32_t)options[0]->def_elem->arg->integer->ival : 0;
}

static int add_no_rows(UNUSED void *connection, UNUSED struct view_rows *rows,
                       UNUSED struct error *err) {
    return 0;
}

static struct defined_relation define_table(const char *schema, const PgQuery__CreateStmt *create,
                                            struct arena *arena) {
    const char *name = create->relation->relname;
    uint32_t count = (uint32_t)create->n_table_elts;
    struct view_column *columns = ARENA_ARRAY(arena, struct view_column, count);
    for (uint32_t i = 0; i < count; i++) {
        const PgQuery__ColumnDef *column = create->table_elts[i]->column_def;
        columns[i] = (struct view_column){column->colname, type_named(column->type_name)};
    }
    return (struct defined_relation){schema, name, given_oid(create->options, create->n_options),
                                     .table = {schema, name, columns, count, .fill = add_no_rows}};
}

static struct defined_relation define_view(const char *schema, const PgQuery__ViewStmt *view) {
    return (struct defined_relation){schema, view->view->relname,
                                     given_oid(view->options, view->n_options),
                                     .query = view->query->select_stmt};
}

static struct defined_function define_function(const PgQuery__CreateFunctionStmt *create) {
    ASSERT(create->n_parameters <= DEFINED_FUNCTION_MAX_PARAMETERS);
    struct defined_function function = {.name = node_string(create->funcname[0]),
                                        .parameter_count = (uint32_t)create->n_parameters,
                                        .result = type_named(create->return_type),
                                        .body = create->sql_body->return_stmt->returnval};
    for (uint32_t i = 0; i < function.parameter_count; i++) {
        const PgQuery__FunctionParameter *given = create->parameters[i]->function_parameter;
        function.parameters[i] =
            (struct defined_parameter){given->name, type_named(given->arg_type), given->defexpr};
    }
    return function;
}

static void load_file(struct definitions *definitions, const char *schema, const char *text,
                      struct arena *arena) {
    struct statement_list statements = {0};
    struct error err;
    ASSERT(parse_statements(text, arena, &statements, &err) == 0);
    ARRAY_FOR_EACH (statement, &statements) {
        const PgQuery__Node *node = statement->node;
        if (NODE_IS(node, CREATE_STMT))
            ARRAY_PUSH(arena, &definitions->relations,
                       define_table(schema, node->create_stmt, arena));
        else if (NODE_IS(node, VIEW_STMT))
            ARRAY_PUSH(arena, &definitions->relations, define_view(schema, node->view_stmt));
        else
            ARRAY_PUSH(arena, &definitions->functions, define_function(node->create_function_stmt));
    }
}

const struct definitions *definitions_load(struct arena *arena) {
    struct definitions *definitions = ARENA_NEW(arena, struct definitions);
    load_file(definitions, CATALOG_SCHEMA, pg_catalog_text, arena);
    load_file(definitions, CATALOG_SCHEMA, functions_text, arena);
    load_file(definitions, INFORMATION_SCHEMA, information_schema_text, arena);
    return definitions;
}

const struct defined_relation *definitions_find(const struct definitions *definitions,
                                                const char *schema, const char *name) {
    ARRAY_FOR_EACH (relation, &definitions->relations)
        if (strcmp(relation->name, name) == 0 && strcmp(relation->schema, schema) == 0)
            return relation;
    return NULL;
}
