/* server/transaction.h: a connection's transaction block: what BEGIN, COMMIT, savepoints and errors
 * do to it. The connection's thread calls these. */
#pragma once

#include "base/array.h"
#include "server/protocol/replies.h"

struct connection;

enum transaction_state {
    TRANSACTION_NONE,
    TRANSACTION_IMPLICIT, /* It ends with its Query message, or at the next Sync. */
    TRANSACTION_EXPLICIT,
    TRANSACTION_FAILED, /* An explicit one that takes nothing but its end, or ROLLBACK TO. */
};

struct savepoint {
    char *name;
    uint32_t of_txn, of_settings;
    uint64_t statement_count;
};

struct transaction {
    enum transaction_state state;
    int64_t started_wall_us, statement_wall_us;
    uint64_t statement_count;
    bool has_claimed_request;
    ARRAY(struct savepoint) savepoints;
};

void transaction_release(struct transaction *transaction);
enum transaction_status transaction_status(const struct transaction *transaction);

/* Starts an implicit transaction, unless one is open. */
void transaction_ensure(struct connection *connection);
/* Passes the settings transaction_isolation and transaction_read_only on. */
MUST_CHECK int transaction_apply_modes(struct connection *connection, struct error *err);
/* Both end the transaction, whatever its state, and even if they fail. */
MUST_CHECK int transaction_commit(struct connection *connection, struct error *err);
void transaction_rollback(struct connection *connection);
/* Does nothing unless the transaction is implicit. */
MUST_CHECK int transaction_commit_implicit(struct connection *connection, struct error *err);
/* What an error does. */
void transaction_fail(struct connection *connection);

/* For a statement, such as "VACUUM", that cannot run between BEGIN and COMMIT. */
MUST_CHECK int transaction_refuse_block(const struct connection *connection, const char *action,
                                        struct error *err);
/* Due in a statement, before it changes anything: refuses it if the transaction is read-only, or if
 * omega.request_id names one that has committed. action is for the message, as in "INSERT". */
MUST_CHECK int transaction_permit_write(struct connection *connection, const char *action,
                                        struct error *err);

void savepoint_define(struct connection *connection, const char *name);
MUST_CHECK int savepoint_release(struct connection *connection, const char *name,
                                 struct error *err);
MUST_CHECK int savepoint_rollback_to(struct connection *connection, const char *name,
                                     struct error *err);
