#include "server/transaction.h"

#include <stdlib.h>

#include "admin/admin.h"
#include "server/connection.h"

static void keep_savepoints(struct transaction *transaction, uint32_t count) {
    while (transaction->savepoints.count > count)
        free(transaction->savepoints.items[--transaction->savepoints.count].name);
}

void transaction_release(struct transaction *transaction) {
    keep_savepoints(transaction, 0);
    free(transaction->savepoints.items);
}

enum transaction_status transaction_status(const struct transaction *transaction) {
    return transaction->state == TRANSACTION_EXPLICIT ? STATUS_IN_TRANSACTION
           : transaction->state == TRANSACTION_FAILED ? STATUS_FAILED
                                                      : STATUS_IDLE;
}

static struct txn_options chosen_modes(const struct connection *connection) {
    const struct connection_settings *settings = &connection->settings;
    return (struct txn_options){
        .isolation = (enum isolation)setting(settings, SETTING_TRANSACTION_ISOLATION)->number,
        .is_read_only = setting(settings, SETTING_TRANSACTION_READ_ONLY)->number,
    };
}

void transaction_ensure(struct connection *connection) {
    struct transaction *transaction = &connection->transaction;
    if (transaction->state != TRANSACTION_NONE)
        return;
    transaction->state = TRANSACTION_IMPLICIT;
    transaction->started_wall_us = clocks_now_us(connection->parts->admin->clocks);
    transaction->statement_count = 0;
    transaction->has_claimed_request = false;
    connection_settings_begin(&connection->settings);
    struct txn_options modes = chosen_modes(connection);
    txn_begin(connection->txn, &modes);
}

int transaction_apply_modes(struct connection *connection, struct error *err) {
    struct txn_options modes = chosen_modes(connection);
    return txn_set_options(connection->txn, &modes, err);
}

static void end_transaction(struct connection *connection, bool is_committed) {
    if (is_committed) {
        connection_settings_commit(&connection->settings);
        portals_commit(connection);
    } else {
        connection_settings_rollback_to(&connection->settings, 0);
        portals_roll_back(connection, 0);
    }
    own_objects_end_transaction(connection);
    keep_savepoints(&connection->transaction, 0);
    connection->transaction.state = TRANSACTION_NONE;
}

int transaction_commit(struct connection *connection, struct error *err) {
    if (own_objects_before_commit(connection, err) != 0) {
        transaction_rollback(connection);
        return -1;
    }
    int rc = txn_commit(connection->txn, err);
    end_transaction(connection, rc == 0);
    return rc;
}

void transaction_rollback(struct connection *connection) {
    txn_abort(connection->txn);
    end_transaction(connection, false);
}

int transaction_commit_implicit(struct connection *connection, struct error *err) {
    bool is_implicit = connection->transaction.state == TRANSACTION_IMPLICIT;
    return is_implicit ? transaction_commit(connection, err) : 0;
}

void transaction_fail(struct connection *connection) {
    struct transaction *transaction = &connection->transaction;
    if (transaction->state == TRANSACTION_IMPLICIT) {
        transaction_rollback(connection);
    } else if (transaction->state == TRANSACTION_EXPLICIT) {
        transaction->state = TRANSACTION_FAILED;
        /* Nothing can revive it, so those who wait for its locks need not wait for the client. */
        if (transaction->savepoints.count == 0)
            txn_abort(connection->txn);
    }
}

int transaction_refuse_block(const struct connection *connection, const char *action,
                             struct error *err) {
    if (connection->transaction.state == TRANSACTION_IMPLICIT)
        return 0;
    return FAIL(err, SQLSTATE_ACTIVE_TRANSACTION, "%s cannot run inside a transaction block",
                action);
}

int transaction_permit_write(struct connection *connection, const char *action, struct error *err) {
    if (setting(&connection->settings, SETTING_TRANSACTION_READ_ONLY)->number)
        return FAIL(err, SQLSTATE_READ_ONLY_TRANSACTION,
                    "cannot execute %s in a read-only transaction", action);
    const char *request_id = setting(&connection->settings, SETTING_REQUEST_ID)->text;
    if (request_id[0] == '\0' || connection->transaction.has_claimed_request)
        return 0;

    bool is_done = false;
    /* Each role has ids of its own, so that none can make another's request seem done. */
    const char *own_id =
        arena_format(&connection->arena, "%d:%s", connection_role(connection)->number, request_id);
    PROPAGATE(txn_claim_request(connection->txn, own_id, &is_done, err));
    if (is_done) {
        error_set(err, SQLSTATE_REQUEST_DONE, "request \"%s\" was already done", request_id);
        error_detail(err, "A transaction with this omega.request_id has committed. This one "
                          "changed nothing.");
        return -1;
    }
    connection->transaction.has_claimed_request = true;
    return 0;
}

void savepoint_define(struct connection *connection, const char *name) {
    ARRAY_PUSH(NULL, &connection->transaction.savepoints,
               {.name = memory_string(name),
                .of_txn = txn_savepoint(connection->txn),
                .of_settings = connection->settings.undo_log.count,
                .statement_count = connection->transaction.statement_count});
}

static int find_savepoint(const struct transaction *transaction, const char *name, uint32_t *out,
                          struct error *err) {
    for (*out = transaction->savepoints.count; (*out)-- > 0;)
        if (strcmp(transaction->savepoints.items[*out].name, name) == 0)
            return 0;
    return FAIL(err, SQLSTATE_UNDEFINED_SAVEPOINT, "savepoint \"%s\" does not exist", name);
}

int savepoint_release(struct connection *connection, const char *name, struct error *err) {
    uint32_t position = 0;
    PROPAGATE(find_savepoint(&connection->transaction, name, &position, err));
    keep_savepoints(&connection->transaction, position);
    return 0;
}

int savepoint_rollback_to(struct connection *connection, const char *name, struct error *err) {
    struct transaction *transaction = &connection->transaction;
    uint32_t position = 0;
    PROPAGATE(find_savepoint(transaction, name, &position, err));
    keep_savepoints(transaction, position + 1);
    const struct savepoint *savepoint = &transaction->savepoints.items[position];
    txn_rollback_to(connection->txn, savepoint->of_txn);
    connection_settings_rollback_to(&connection->settings, savepoint->of_settings);
    portals_roll_back(connection, savepoint->statement_count);
    transaction->has_claimed_request = false; /* The claim is a write, and may just have gone. */
    transaction->state = TRANSACTION_EXPLICIT;
    return transaction_apply_modes(connection, err);
}
