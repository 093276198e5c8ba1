/* The statements that sql/ddl/ carries out, and CALL. */
#include "sql/ddl/ddl.h"

#include "server/commands/commands.h"
#include "server/system/system.h"
#include "sql/ddl/options.h"
#include "sql/dml/references.h"

/* These statements are rare, so they start from a fresh catalog instead of finding out later. */
static int run_fresh(struct execution *execution, ddl_runner *run, struct error *err) {
    struct connection *connection = execution->connection;
    execution->is_bound = true;
    PROPAGATE(txn_sync_catalog(connection->txn, err));
    execution->binder.catalog = txn_catalog(connection->txn);
    struct ddl ddl = {.context = &connection->context,
                      .txn = connection->txn,
                      .arena = execution->arena,
                      .binder = &execution->binder,
                      .parameters = execution->parameters};
    int rc = run(&ddl, execution->node, err);
    own_objects_note(connection, &ddl);
    if (rc == 0 || !error_is(err, SQLSTATE_STALE_PLAN))
        ARRAY_FOR_EACH (notice, &ddl.notices)
            connection_notify(connection, SEVERITY_NOTICE, notice);
    if (ddl.has_row_count)
        execution_count_rows(execution, "SELECT", ddl.row_count);
    return rc;
}

int run_ddl(struct execution *execution, struct error *err) {
    execution->tag = ddl_tag(execution->node, execution->arena);
    PROPAGATE(transaction_permit_write(execution->connection, execution->tag, err));
    return run_fresh(execution, ddl_run, err);
}

int run_lock(struct execution *execution, struct error *err) {
    if (execution_is_alone(execution))
        return FAIL(err, SQLSTATE_NO_ACTIVE_TRANSACTION,
                    "LOCK TABLE can only be used in transaction blocks");
    return run_fresh(execution, ddl_lock_tables, err);
}

int run_set_constraints(struct execution *execution, struct error *err) {
    struct connection *connection = execution->connection;
    if (execution_is_alone(execution))
        connection_warn(connection, SQLSTATE_NO_ACTIVE_TRANSACTION,
                        "SET CONSTRAINTS can only be used in transaction blocks");
    PROPAGATE(txn_sync_catalog(connection->txn, err));
    return deferred_checks_set(&connection->context, execution->node->constraints_set_stmt,
                               execution->arena, err);
}

int run_vacuum(struct execution *execution, struct error *err) {
    if (execution->node->vacuum_stmt->is_vacuumcmd)
        PROPAGATE(transaction_refuse_block(execution->connection, "VACUUM", err));
    else
        execution->tag = "ANALYZE";
    return run_fresh(execution, ddl_vacuum, err);
}

int run_call(struct execution *execution, struct error *err) {
    const PgQuery__FuncCall *call = execution->node->call_stmt->funccall;
    const char *name = dotted_name(call->funcname, call->n_funcname, execution->arena);
    if (strcmp(name, "omega.scrub") != 0 || call->n_args > 0)
        return FAIL_AT(err, call->location, SQLSTATE_UNDEFINED_FUNCTION,
                       "procedure %s(%s) does not exist", name, call->n_args > 0 ? "..." : "");
    PROPAGATE(connection_require_administrator(execution->connection, "scrub", err));
    return system_scrub(execution->connection, err);
}
