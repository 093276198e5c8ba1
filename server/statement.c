#include "server/statement.h"

#include <stdlib.h>

#include "server/connection.h"

struct statement *statement_create(struct budget *budget) {
    struct statement *statement = NEW(struct statement);
    statement->arena.budget = statement->tree.budget = budget;
    statement->references = 1;
    return statement;
}

void statement_publish(struct connection *connection, struct statement *statement,
                       const char *name) {
    statement_close(connection, statement_find(connection, name));
    statement->references++;
    name_table_add(&connection->statements, &statement->named,
                   arena_string(&statement->arena, name));
}

void statement_release(struct statement *statement) {
    if (--statement->references > 0)
        return;
    arena_release(&statement->tree);
    arena_release(&statement->arena);
    free(statement);
}

struct statement *statement_find(struct connection *connection, const char *name) {
    struct named *named = name_table_find(&connection->statements, name);
    return named ? CONTAINER_OF(named, struct statement, named) : NULL;
}

int statement_require(struct connection *connection, const char *name, struct statement **out,
                      struct error *err) {
    *out = statement_find(connection, name);
    if (*out)
        return 0;
    return FAIL(err, SQLSTATE_UNDEFINED_STATEMENT, "prepared statement \"%s\" does not exist",
                name);
}

int statement_check_name(struct connection *connection, const char *name, struct error *err) {
    if (!statement_find(connection, name))
        return 0;
    return FAIL(err, SQLSTATE_DUPLICATE_STATEMENT, "prepared statement \"%s\" already exists",
                name);
}

void statement_close(struct connection *connection, struct statement *statement) {
    if (!statement)
        return;
    name_table_remove(&connection->statements, &statement->named);
    statement_release(statement);
}

void statements_close_all(struct connection *connection) {
    LIST_FOR_EACH (statement, &connection->statements.all, struct statement, named.link)
        statement_close(connection, statement);
}

int statement_parse(struct connection *connection, struct statement *statement, struct error *err) {
    if (statement->is_parsed)
        return 0;
    struct statement_list list = {0};
    PROPAGATE(connection_parse(connection, statement->text, &statement->tree, &list, err));
    if (list.count > 1)
        return FAIL(err, SQLSTATE_SYNTAX_ERROR,
                    "cannot insert multiple commands into a prepared statement");
    statement->node = list.count > 0 ? list.items[0].node : NULL;
    statement->is_parsed = true;
    return 0;
}

void statement_forget_tree(struct statement *statement) {
    statement->node = NULL;
    statement->is_parsed = false;
    arena_release(&statement->tree);
}

struct execution statement_execution(struct connection *connection,
                                     const struct statement *statement) {
    return (struct execution){.connection = connection,
                              .arena = &connection->arena,
                              .text = statement->text,
                              .is_prepared = true,
                              .parameter_types = statement->description.parameter_types,
                              .parameter_count = statement->description.parameter_count};
}

static void keep_description(struct statement *statement, struct description description) {
    struct arena *arena = &statement->arena;
    enum type_id *parameter_types = ARENA_ARRAY(arena, enum type_id, description.parameter_count);
    for (uint32_t i = 0; i < description.parameter_count; i++)
        parameter_types[i] = description.parameter_types[i] ?: TYPE_TEXT;
    description.parameter_types = parameter_types;
    description.shape = row_shape_copy(&description.shape, arena);
    statement->description = description;
}

int statement_describe(struct connection *connection, struct statement *statement,
                       struct error *err) {
    PROPAGATE(turn_await_statement(connection, statement->text, err));
    struct execution execution = statement_execution(connection, statement);
    struct description description = statement->description;
    bool is_keyed = false;
    execution_describe_keyed(&execution, &is_keyed, &description);
    if (!is_keyed) {
        PROPAGATE(statement_parse(connection, statement, err));
        execution.node = statement->node;
        if (execution.node)
            PROPAGATE(execution_describe(&execution, &description, err));
    }
    if (description.parameter_count > UINT16_MAX)
        return FAIL(err, SQLSTATE_LIMIT_EXCEEDED, "a statement can have at most %d parameters",
                    UINT16_MAX);
    keep_description(statement, description);
    return 0;
}

int statement_run(struct statement *statement, struct execution *execution, struct error *err) {
    PROPAGATE(turn_await_statement(execution->connection, statement->text, err));
    bool is_keyed = false;
    if (!statement->node || !NODE_IS(statement->node, TRANSACTION_STMT))
        PROPAGATE(execution_run_keyed(execution, &is_keyed, err));
    if (is_keyed)
        return 0;
    PROPAGATE(statement_parse(execution->connection, statement, err));
    execution->node = statement->node;
    return execution->node ? execution_run(execution, err) : 0;
}
