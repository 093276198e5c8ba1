/* BEGIN, COMMIT, ROLLBACK, and savepoints. */
#include "server/commands/commands.h"

#define TRANSACTION_KIND(name) PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_##name

static int require_block(const struct connection *connection, const char *what, struct error *err) {
    if (connection->transaction.state != TRANSACTION_IMPLICIT)
        return 0;
    return FAIL(err, SQLSTATE_NO_ACTIVE_TRANSACTION, "%s can only be used in transaction blocks",
                what);
}

static int begin_block(struct connection *connection, const PgQuery__TransactionStmt *statement,
                       struct error *err) {
    if (connection->transaction.state == TRANSACTION_EXPLICIT)
        connection_warn(connection, SQLSTATE_ACTIVE_TRANSACTION,
                        "there is already a transaction in progress");
    PROPAGATE(
        set_transaction_modes(connection, statement->options, statement->n_options, false, err));
    connection->transaction.state = TRANSACTION_EXPLICIT;
    return 0;
}

static int end_block(struct connection *connection, bool commits, struct error *err) {
    if (connection->transaction.state == TRANSACTION_IMPLICIT)
        connection_warn(connection, SQLSTATE_NO_ACTIVE_TRANSACTION,
                        "there is no transaction in progress");
    if (commits)
        return transaction_commit(connection, err);
    transaction_rollback(connection);
    return 0;
}

/* AND CHAIN: the next block starts at once, with the same modes. */
static int chain_block(struct connection *connection, bool commits, struct error *err) {
    PROPAGATE(require_block(connection, commits ? "COMMIT AND CHAIN" : "ROLLBACK AND CHAIN", err));
    struct setting_value isolation = *setting(&connection->settings, SETTING_TRANSACTION_ISOLATION);
    struct setting_value read_only = *setting(&connection->settings, SETTING_TRANSACTION_READ_ONLY);
    PROPAGATE(end_block(connection, commits, err));
    transaction_ensure(connection);
    connection->transaction.state = TRANSACTION_EXPLICIT;
    PROPAGATE(set_setting(connection, SETTING_TRANSACTION_ISOLATION, isolation.text, true, err));
    return set_setting(connection, SETTING_TRANSACTION_READ_ONLY, read_only.text, true, err);
}

int run_transaction_control(struct execution *execution, struct error *err) {
    struct connection *connection = execution->connection;
    const PgQuery__TransactionStmt *statement = execution->node->transaction_stmt;
    bool commits = statement->kind == TRANSACTION_KIND(COMMIT) &&
                   connection->transaction.state != TRANSACTION_FAILED;
    switch (statement->kind) {
    case TRANSACTION_KIND(BEGIN):
        execution->tag = "BEGIN";
        return begin_block(connection, statement, err);
    case TRANSACTION_KIND(START):
        execution->tag = "START TRANSACTION";
        return begin_block(connection, statement, err);
    case TRANSACTION_KIND(COMMIT):
    case TRANSACTION_KIND(ROLLBACK):
        execution->tag = commits ? "COMMIT" : "ROLLBACK";
        return statement->chain ? chain_block(connection, commits, err)
                                : end_block(connection, commits, err);
    case TRANSACTION_KIND(SAVEPOINT):
        execution->tag = "SAVEPOINT";
        PROPAGATE(require_block(connection, "SAVEPOINT", err));
        savepoint_define(connection, statement->savepoint_name);
        return 0;
    case TRANSACTION_KIND(RELEASE):
        execution->tag = "RELEASE";
        PROPAGATE(require_block(connection, "RELEASE SAVEPOINT", err));
        return savepoint_release(connection, statement->savepoint_name, err);
    case TRANSACTION_KIND(ROLLBACK_TO):
        execution->tag = "ROLLBACK";
        PROPAGATE(require_block(connection, "ROLLBACK TO SAVEPOINT", err));
        return savepoint_rollback_to(connection, statement->savepoint_name, err);
    default:
        return FAIL_UNSUPPORTED(err, -1, "PREPARE TRANSACTION");
    }
}
