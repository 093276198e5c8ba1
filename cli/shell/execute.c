#include "cli/shell/shell.h"

#include <poll.h>
#include <string.h>

#include "cli/command.h"
#include "client/connection.h"
#include "server/clock.h"

/* Longer than an election. */
#define RECONNECT_PATIENCE_MS 10000

static void on_notice(void *context UNUSED, const PGresult *result) {
    output_message(result, NULL);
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
    shell->connection = NULL;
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
static bool is_connected(const struct shell *shell) {
    if (PQstatus(shell->connection) != CONNECTION_OK)
        return false;
    struct pollfd socket = {.fd = PQsocket(shell->connection), .events = POLLRDHUP};
    return poll(&socket, 1, 0) <= 0;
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

/* The rows follow the statement in the input, up to a line with only \. on it. */
static void copy_in(struct shell *shell) {
    struct input standard = {.file = stdin};
    struct input *input = shell->input != NULL ? shell->input : &standard;
    enum input_event event;
    while ((event = input_read(input, ">> ")) == INPUT_LINE && strcmp(input->line, "\\.") != 0 &&
           strcmp(input->line, "\\.\r") != 0) {
        PQputCopyData(shell->connection, input->line, (int)strlen(input->line));
        PQputCopyData(shell->connection, "\n", 1);
    }
    PQputCopyEnd(shell->connection, event == INPUT_INTERRUPTED ? "canceled by the user" : NULL);
    input_release(&standard);
}

static void copy_out(struct shell *shell) {
    char *row = NULL;
    for (int size; (size = PQgetCopyData(shell->connection, &row, false)) > 0; PQfreemem(row))
        output_data(row, (size_t)size);
}

static bool print_results(struct shell *shell, const char *sql) {
    bool succeeded = true, follows_copy_out = false;
    for (PGresult *result; (result = PQgetResult(shell->connection)) != NULL; PQclear(result)) {
        ExecStatusType status = PQresultStatus(result);
        if (status == PGRES_TUPLES_OK) {
            output_rows(result, shell->format);
        } else if (status == PGRES_COPY_IN) {
            copy_in(shell);
        } else if (status == PGRES_COPY_OUT) {
            copy_out(shell);
        } else if (status == PGRES_COMMAND_OK) {
            if (shell->format == OUTPUT_ALIGNED && !follows_copy_out)
                puts(PQcmdStatus(result));
        } else if (status != PGRES_EMPTY_QUERY) {
            output_message(result, sql);
            succeeded = false;
        }
        follows_copy_out = status == PGRES_COPY_OUT;
    }
    return succeeded;
}

bool shell_execute(struct shell *shell, const char *sql) {
    bool was_in_transaction = in_transaction(shell);
    if (!is_connected(shell)) {
        fprintf(stderr, "The connection was lost. %s\n",
                was_in_transaction
                    ? "The open transaction was rolled back, so this statement was not run."
                    : "No transaction was open.");
        if (!reconnect(shell) || was_in_transaction)
            return false;
    }

    uint64_t start_us = monotonic_us();
    bool succeeded = PQsendQuery(shell->connection, sql) && print_results(shell, sql);
    if (shell->shows_timing)
        printf("Time: %.3f ms\n", (double)(monotonic_us() - start_us) / 1000);
    fflush(stdout);
    if (PQstatus(shell->connection) == CONNECTION_OK)
        return succeeded;

    fprintf(stderr, "The connection was lost. %s\n", describe_loss(sql, was_in_transaction));
    if (shell->input != NULL && shell->input->file == NULL)
        reconnect(shell);
    return false;
}
