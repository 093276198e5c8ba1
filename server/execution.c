#include "server/execution.h"

#include "admin/admin.h"
#include "base/clock.h"
#include "server/commands/commands.h"

/* Each stale plan means that somebody else's DDL has committed, so this is seldom reached. */
enum { MAX_ATTEMPTS = 100 };

int execution_check_block(const struct connection *connection, const PgQuery__Node *node,
                          struct error *err) {
    if (connection->transaction.state != TRANSACTION_FAILED)
        return 0;
    if (node && NODE_IS(node, TRANSACTION_STMT)) {
        PgQuery__TransactionStmtKind kind = node->transaction_stmt->kind;
        if (kind == PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_COMMIT ||
            kind == PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_ROLLBACK ||
            kind == PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_ROLLBACK_TO)
            return 0;
    }
    return FAIL(err, SQLSTATE_FAILED_TRANSACTION,
                "current transaction is aborted, commands ignored until end of transaction block");
}

/* only_reads is false if the statement may write or lock. */
static void begin_statement(struct execution *execution, bool only_reads) {
    struct connection *connection = execution->connection;
    const struct connection_settings *settings = &connection->settings;
    uint64_t timeout_ms = (uint64_t)setting(settings, SETTING_STATEMENT_TIMEOUT)->number;
    connection->statement_deadline_ms = connection_deadline_ms(connection);

    struct transaction *transaction = &connection->transaction;
    transaction->statement_wall_us = transaction->statement_count > 1
                                         ? clocks_now_us(connection->parts->admin->clocks)
                                         : transaction->started_wall_us;
    struct query_options *options = &connection->context.write.query_options;
    options->stealing = (enum stealing)setting(settings, SETTING_WORK_STEALING)->number;
    options->forces_spills = setting(settings, SETTING_SPILLING)->number;
    options->isa = setting(settings, SETTING_SIMD)->number ? isa_detect() : ISA_PORTABLE;

    own_objects_begin_statement(connection);
    bool is_local = setting(settings, SETTING_READ_CONSISTENCY)->number == READ_CONSISTENCY_LOCAL;
    txn_statement_begin(
        connection->txn,
        &(struct statement_options){
            .statement_timeout_us = timeout_ms * 1000,
            .lock_timeout_us = (uint64_t)setting(settings, SETTING_LOCK_TIMEOUT)->number * 1000,
            .reads_locally = is_local && only_reads,
            .may_redo = !execution->node || !NODE_IS(execution->node, COPY_STMT),
            .is_last = execution->is_last && transaction->state == TRANSACTION_IMPLICIT,
        });
}

static void end_statement(struct execution *execution, int rc) {
    txn_statement_end(execution->connection->txn, rc == 0);
    execution->connection->statement_deadline_ms = NO_DEADLINE;
}

static int refresh_catalog(struct connection *connection, struct error *err) {
    txn_statement_redo(connection->txn);
    connection->transaction.has_claimed_request = false;
    return txn_sync_catalog(connection->txn, err);
}

static int keeps_changing(struct error *err) {
    return FAIL(err, SQLSTATE_SERIALIZATION_FAILURE,
                "could not run the statement, because a table that it uses keeps being redefined");
}

static bool sees_latest(const struct connection *connection) {
    return txn_options(connection->txn)->isolation == ISOLATION_READ_COMMITTED &&
           setting(&connection->settings, SETTING_READ_CONSISTENCY)->number ==
               READ_CONSISTENCY_QUORUM;
}

void execution_start_binder(struct execution *execution) {
    struct connection *connection = execution->connection;
    execution->is_bound = false;
    execution->binder = (struct binder){.arena = execution->arena,
                                        .catalog = txn_catalog(connection->txn),
                                        .system = &connection->parts->system,
                                        .search_path = connection_search_path(connection),
                                        .zone = connection_settings_zone(&connection->settings),
                                        .sees_latest = sees_latest(connection),
                                        .allows_parameters = execution->is_prepared};
    execution->binder.ranks_ordered_sets =
        execution->has_outgrown_memory || setting(&connection->settings, SETTING_SPILLING)->number;
    for (uint32_t i = 0; i < execution->parameter_count; i++)
        ARRAY_PUSH(execution->arena, &execution->binder.parameter_types,
                   execution->parameter_types[i]);
}

/* This module's catalog can lag, so no mistake that depends on it is reported before a sync. */
static bool may_be_catalogs_fault(const struct execution *execution, const struct error *err) {
    return !execution->is_bound &&
           (execution->binder.tables.count > 0 || error_is(err, SQLSTATE_UNDEFINED_TABLE) ||
            error_is(err, SQLSTATE_INSUFFICIENT_PRIVILEGE));
}

static bool may_fit_if_ranked(const struct execution *execution, const struct error *err) {
    return execution->is_bound && execution->binder.has_ordered_sets &&
           !execution->binder.ranks_ordered_sets &&
           !(execution->result && execution->result->has_begun) &&
           (error_is(err, SQLSTATE_OUT_OF_MEMORY) || error_is(err, SQLSTATE_LIMIT_EXCEEDED));
}

/* Describes the statement if description is not NULL, and otherwise runs it. */
static int attempt_until_fresh(struct execution *execution, const struct statement_command *command,
                               struct description *description, struct error *err) {
    for (uint32_t attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        if (attempt > 0)
            PROPAGATE(refresh_catalog(execution->connection, err));
        PROPAGATE(connection_check_interrupt(execution->connection, err));
        execution_start_binder(execution);
        if ((description ? command->describe(execution, description, err)
                         : command->run(execution, err)) == 0)
            return 0;
        bool is_stale = error_is(err, SQLSTATE_STALE_PLAN);
        if (is_stale && execution->result && execution->result->has_begun)
            break;
        if (may_fit_if_ranked(execution, err))
            execution->has_outgrown_memory = true;
        else if (!is_stale && (attempt > 0 || !may_be_catalogs_fault(execution, err)))
            return -1;
    }
    return keeps_changing(err);
}

static bool only_reads(const PgQuery__Node *node) {
    if (NODE_IS(node, EXPLAIN_STMT))
        return only_reads(node->explain_stmt->query);
    if (NODE_IS(node, COPY_STMT))
        return !node->copy_stmt->is_from;
    return NODE_IS(node, SELECT_STMT) && !dml_handles(node) && !ddl_handles(node);
}

static int find_command(struct execution *execution, const struct statement_command **out,
                        struct error *err) {
    transaction_ensure(execution->connection);
    PROPAGATE(execution_check_block(execution->connection, execution->node, err));
    return command_find(execution->node, out, err);
}

int execution_run(struct execution *execution, struct error *err) {
    const struct statement_command *command = NULL;
    PROPAGATE(find_command(execution, &command, err));
    execution->connection->transaction.statement_count++;
    execution->tag = command->tag;
    if (command->is_control)
        return command->run(execution, err);

    begin_statement(execution, only_reads(execution->node));
    int rc = attempt_until_fresh(execution, command, NULL, err);
    end_statement(execution, rc);
    return rc;
}

int execution_describe(struct execution *execution, struct description *out, struct error *err) {
    *out = (struct description){.parameter_types = execution->parameter_types,
                                .parameter_count = execution->parameter_count};
    const struct statement_command *command = NULL;
    PROPAGATE(find_command(execution, &command, err));
    if (!command->describe)
        return 0;

    int rc = 0;
    begin_statement(execution, only_reads(execution->node));
    TRY(attempt_until_fresh(execution, command, out, err));
    TRY(bind_finish(&execution->binder, err));
    out->parameter_types = execution->binder.parameter_types.items;
    out->parameter_count = execution->binder.parameter_types.count;
out:
    end_statement(execution, rc);
    return rc;
}

static const struct keyed_statement *find_keyed(struct execution *execution) {
    struct connection *connection = execution->connection;
    if (connection->transaction.state == TRANSACTION_FAILED)
        return NULL;
    transaction_ensure(connection);
    const struct catalog *catalog = txn_catalog(connection->txn);
    struct search_path path = connection_search_path(connection);
    keyed_cache_set_context(connection->keyed_cache, &path,
                            connection_settings_zone(&connection->settings));
    if (execution->is_prepared)
        return keyed_find(connection->keyed_cache, catalog, execution->text,
                          execution->parameter_types, execution->parameter_count);
    return keyed_find_literal(connection->keyed_cache, catalog, execution->text, execution->arena,
                              &execution->parameters);
}

static int run_keyed(struct execution *execution, const struct keyed_statement *statement,
                     struct error *err) {
    struct connection *connection = execution->connection;
    PROPAGATE(connection_check_interrupt(connection, err));
    if (statement->locks)
        PROPAGATE(
            transaction_permit_write(connection, dml_action(statement->description.kind), err));
    struct dml_result result = {0};
    PROPAGATE(keyed_run(&connection->context.write, statement, execution->parameters,
                        execution->arena, &result, err));
    execution->result->may_be_committed = statement->description.kind != DML_SELECT;
    return dml_reply(execution, &statement->description, &result, err);
}

int execution_run_keyed(struct execution *execution, bool *is_keyed, struct error *err) {
    struct connection *connection = execution->connection;
    for (uint32_t attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        const struct keyed_statement *statement = find_keyed(execution);
        *is_keyed = statement != NULL;
        if (!statement)
            return 0;
        connection->transaction.statement_count += attempt == 0;
        begin_statement(execution, !statement->locks);
        int rc = run_keyed(execution, statement, err);
        bool is_stale = rc != 0 && error_is(err, SQLSTATE_STALE_PLAN);
        if (is_stale)
            rc = refresh_catalog(connection, err);
        end_statement(execution, rc);
        if (!is_stale || rc != 0)
            return rc;
    }
    return keeps_changing(err);
}

void execution_describe_keyed(struct execution *execution, bool *is_keyed,
                              struct description *out) {
    const struct keyed_statement *statement = find_keyed(execution);
    *is_keyed = statement != NULL;
    if (statement)
        *out = (struct description){
            .parameter_types = statement->parameter_types,
            .parameter_count = statement->parameter_count,
            .returns_rows = statement->description.returns_rows,
            .shape = dml_shape(&statement->description, execution->arena),
        };
}

void execution_reply_complete(const struct execution *execution) {
    struct wire *wire = &execution->connection->wire;
    execution->connection->activity.row_count =
        execution->has_row_count ? execution->row_count : NO_ROW_COUNT;
    if (execution->has_row_count)
        reply_command_count(wire, execution->tag, execution->row_count);
    else
        reply_command_complete(wire, execution->tag);
}

int execution_finish_binding(struct execution *execution, bool with_effects,
                             const struct value **parameters, struct error *err) {
    PROPAGATE(bind_finish(&execution->binder, err));
    execution->is_bound = true;
    return bind_parameter_values(&execution->binder, execution->parameters, execution->connection,
                                 with_effects, execution->arena, parameters, err);
}

bool execution_is_alone(const struct execution *execution) {
    const struct transaction *transaction = &execution->connection->transaction;
    return transaction->state == TRANSACTION_IMPLICIT && transaction->statement_count == 1 &&
           execution->is_last;
}

void execution_count_rows(struct execution *execution, const char *tag, uint64_t row_count) {
    execution->tag = tag;
    execution->has_row_count = true;
    execution->row_count = row_count;
}
