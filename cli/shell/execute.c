#include "cli/shell/shell.h"

#include <poll.h>
#include <string.h>

#include "base/clock.h"
#include "cli/command.h"
#include "client/connection.h"

/* Longer than an election. */
#define RECONNECT_PATIENCE_MS 10000
#define OBSERVER_SETTINGS "SET statement_timeout = '2s'; SET omega.remember_queries = off"

static void on_notice(void *context UNUSED, const PGresult *result) {
    print_message(result, NULL);
}

int shell_connect(struct shell *shell, uint32_t patience_ms, struct error *err) {
    PROPAGATE(connection_open_patiently(shell->target, patience_ms, &shell->connection, err));
    PQsetNoticeReceiver(shell->connection, on_notice, NULL);
    interrupt_watch(shell->connection);
    return 0;
}

void shell_disconnect(struct shell *shell) {
    interrupt_watch(NULL);
    PQfinish(shell->connection);
    PQfinish(shell->observer);
    shell->connection = shell->observer = NULL;
}

static bool reconnect(struct shell *shell) {
    struct error err;
    shell_disconnect(shell);
    if (shell_connect(shell, RECONNECT_PATIENCE_MS, &err) != 0) {
        print_error(&err);
        return false;
    }
    fprintf(stderr,
            "Reconnected through %s:%s; settings made with SET are back at their defaults.\n",
            PQhost(shell->connection), PQport(shell->connection));
    return true;
}

static bool in_transaction(const struct shell *shell) {
    PGTransactionStatusType status = PQtransactionStatus(shell->connection);
    return status == PQTRANS_INTRANS || status == PQTRANS_INERROR;
}

/* Notices a module that went away while the shell was idle, before anything is sent to it. */
static bool is_connected(const PGconn *connection) {
    if (PQstatus(connection) != CONNECTION_OK)
        return false;
    struct pollfd socket = {.fd = PQsocket(connection), .events = POLLRDHUP};
    return poll(&socket, 1, 0) <= 0;
}

PGconn *shell_observer(struct shell *shell) {
    if (is_connected(shell->observer) && PQtransactionStatus(shell->observer) == PQTRANS_IDLE)
        return shell->observer;
    struct error ignored;
    PQfinish(shell->observer);
    shell->observer = NULL;
    if (connection_open(shell->target, &shell->observer, &ignored) == 0)
        PQclear(PQexec(shell->observer, OBSERVER_SETTINGS));
    return shell->observer;
}

bool shell_check_connection(struct shell *shell) {
    bool was_in_transaction = in_transaction(shell);
    if (is_connected(shell->connection))
        return true;
    fprintf(stderr, "The connection was lost. %s\n",
            was_in_transaction
                ? "The open transaction was rolled back, so this statement was not run."
                : "No transaction was open.");
    return reconnect(shell) && !was_in_transaction;
}

static bool starts_with_word(const char *sql, const char *word) {
    return strncasecmp(sql + strspn(sql, " \t\r\n"), word, strlen(word)) == 0;
}

/* Only a statement that can end a transaction leaves any doubt when the answer is lost. */
static const char *describe_loss(const char *sql, bool was_in_transaction) {
    bool has_several = strchr(sql, ';') != NULL;
    bool may_commit =
        has_several || starts_with_word(sql, "commit") || starts_with_word(sql, "end");
    if (was_in_transaction && !may_commit)
        return "The open transaction was rolled back.";
    if (was_in_transaction)
        return "The open transaction may or may not have committed.";
    if (!has_several && starts_with_word(sql, "select"))
        return "No transaction was open.";
    return "The statement may or may not have taken effect.";
}

/* *answered_us is when the last result came, so that time in the pager does not count. */
static bool print_results(struct shell *shell, const char *sql, uint64_t *answered_us) {
    bool succeeded = true, follows_rows = false;
    for (PGresult *result; (result = shell_await_result(shell)) != NULL; PQclear(result)) {
        *answered_us = monotonic_us();
        ExecStatusType status = PQresultStatus(result);
        if (status == PGRES_TUPLES_OK) {
            print_rows(&shell->screen, result, screen_begin(&shell->screen));
            screen_end(&shell->screen);
        } else if (status == PGRES_COPY_IN) {
            shell_copy_in(shell);
        } else if (status == PGRES_COPY_OUT) {
            succeeded &= shell_copy_out(shell);
        } else if (status == PGRES_COMMAND_OK) {
            if (shell->screen.format == FORMAT_TABLE && !follows_rows && succeeded)
                puts(PQcmdStatus(result));
        } else if (status != PGRES_EMPTY_QUERY) {
            print_message(result, sql);
            succeeded = false;
        }
        follows_rows = status == PGRES_COPY_OUT && shell->copy.path == NULL;
    }
    return succeeded;
}

bool shell_execute(struct shell *shell, const char *sql) {
    if (!shell_check_connection(shell))
        return false;
    bool was_in_transaction = in_transaction(shell);
    uint64_t start_us = monotonic_us(), answered_us = start_us;
    bool succeeded = PQsendQuery(shell->connection, sql) && print_results(shell, sql, &answered_us);
    if (shell->shows_timing)
        fprintf(shell->screen.format == FORMAT_TABLE ? stdout : stderr, "Time: %.3f ms\n",
                (double)(answered_us - start_us) / 1000);
    fflush(stdout);
    if (PQstatus(shell->connection) == CONNECTION_OK)
        return succeeded;

    fprintf(stderr, "The connection was lost. %s\n", describe_loss(sql, was_in_transaction));
    if (shell->input != NULL && shell->input->file == NULL)
        reconnect(shell);
    return false;
}
