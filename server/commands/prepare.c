/* PREPARE, EXECUTE and DEALLOCATE. They share their statements with the extended protocol. */
#include "engine/expr/program.h"
#include "server/commands/commands.h"
#include "sql/parse_tree.h"

static int read_declared_types(const PgQuery__PrepareStmt *prepare, struct statement *statement,
                               struct error *err) {
    enum type_id *types = ARENA_ARRAY(&statement->arena, enum type_id, prepare->n_argtypes);
    for (size_t i = 0; i < prepare->n_argtypes; i++) {
        struct type type;
        PROPAGATE(bind_type_name(prepare->argtypes[i]->type_name, &type, err));
        types[i] = type.id;
    }
    statement->description.parameter_types = types;
    statement->description.parameter_count = (uint32_t)prepare->n_argtypes;
    return 0;
}

int run_prepare(struct execution *execution, struct error *err) {
    struct connection *connection = execution->connection;
    const PgQuery__PrepareStmt *prepare = execution->node->prepare_stmt;
    PROPAGATE(statement_check_name(connection, prepare->name, err));

    int rc = 0;
    struct statement *statement = statement_create(&connection->parts->memory.budget);
    TRY(read_declared_types(prepare, statement, err));
    TRY(deparse_statement(prepare->query, &statement->arena, &statement->text, err));
    /* The tree at hand has the client's positions, but ends with its message. */
    statement->node = prepare->query;
    statement->is_parsed = true;
    TRY(statement_describe(connection, statement, err));
    statement_forget_tree(statement);
    statement->is_from_sql = true;
    statement_publish(connection, statement, prepare->name);
out:
    statement_release(statement);
    return rc;
}

static int bind_arguments(struct execution *execution, const struct statement *statement,
                          struct expr_list *out, struct error *err) {
    const PgQuery__ExecuteStmt *execute = execution->node->execute_stmt;
    const struct description *description = &statement->description;
    if (execute->n_params != description->parameter_count) {
        error_set(err, SQLSTATE_SYNTAX_ERROR,
                  "wrong number of parameters for prepared statement \"%s\"", execute->name);
        error_detail(err, "Expected %u parameters but got %zu.", description->parameter_count,
                     execute->n_params);
        return -1;
    }
    execution_start_binder(execution);
    struct scope scope = {.clause = "EXECUTE parameters"};
    for (uint32_t i = 0; i < description->parameter_count; i++) {
        int location = node_location(execute->params[i]);
        struct column_def target = {.name = arena_format(execution->arena, "$%u", i + 1),
                                    .type = type_of(description->parameter_types[i])};
        struct expr *argument = NULL;
        PROPAGATE(bind_expr(&execution->binder, &scope, execute->params[i], &argument, err));
        if (expr_has_subquery(argument))
            return FAIL_AT(err, location, SQLSTATE_UNSUPPORTED,
                           "cannot use subquery in EXECUTE parameter");
        PROPAGATE(coerce_to_column(&execution->binder, &argument, &target, location, err));
        ARRAY_PUSH(execution->arena, out, argument);
    }
    return 0;
}

static int evaluate_arguments(struct execution *execution, const struct statement *statement,
                              const struct value **out, struct error *err) {
    struct expr_list arguments = {0};
    const struct value *parameters = NULL;
    PROPAGATE(bind_arguments(execution, statement, &arguments, err));
    PROPAGATE(execution_finish_binding(execution, true, &parameters, err));
    struct value *values = ARENA_ARRAY(execution->arena, struct value, arguments.count);
    for (uint32_t i = 0; i < arguments.count; i++)
        PROPAGATE(
            expr_evaluate(arguments.items[i], NULL, parameters, execution->arena, &values[i], err));
    *out = values;
    return 0;
}

static int require_executable(struct execution *execution, struct statement **out,
                              struct error *err) {
    PROPAGATE(
        statement_require(execution->connection, execution->node->execute_stmt->name, out, err));
    if (!(*out)->is_from_sql)
        PROPAGATE(statement_parse(execution->connection, *out, err));
    /* What a Parse message prepared might execute or deallocate itself. */
    const PgQuery__Node *node = (*out)->node;
    if ((*out)->is_from_sql || (node && (NODE_IS(node, SELECT_STMT) || dml_handles(node))))
        return 0;
    return FAIL_UNSUPPORTED(err, -1, "EXECUTE of anything but SELECT, INSERT, UPDATE and DELETE");
}

int run_execute(struct execution *execution, struct error *err) {
    struct statement *statement = NULL;
    PROPAGATE(require_executable(execution, &statement, err));
    struct execution inner = statement_execution(execution->connection, statement);
    inner.arena = execution->arena;
    inner.result = execution->result;
    inner.is_last = execution->is_last;
    PROPAGATE(evaluate_arguments(execution, statement, &inner.parameters, err));
    execution->connection->transaction.statement_count--; /* The two count as one. */
    int rc = statement_run(statement, &inner, err);
    execution->tag = inner.tag;
    execution->has_row_count = inner.has_row_count;
    execution->row_count = inner.row_count;
    if (rc != 0)
        err->position = 0;
    return rc;
}

int describe_execute(struct execution *execution, struct description *out, struct error *err) {
    struct statement *statement = NULL;
    PROPAGATE(require_executable(execution, &statement, err));
    out->returns_rows = statement->description.returns_rows;
    out->shape = statement->description.shape;
    return bind_arguments(execution, statement, &(struct expr_list){0}, err);
}

int run_deallocate(struct execution *execution, struct error *err) {
    const char *name = execution->node->deallocate_stmt->name;
    if (name[0] == '\0') {
        execution->tag = "DEALLOCATE ALL";
        statements_close_all(execution->connection);
        return 0;
    }
    struct statement *statement = NULL;
    PROPAGATE(statement_require(execution->connection, name, &statement, err));
    statement_close(execution->connection, statement);
    return 0;
}
