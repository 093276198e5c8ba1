#include "bench/bank.h"

#include <inttypes.h>
#include <stdio.h>

#define MAX_AMOUNT 1000
#define MAX_ARGUMENTS 4

enum statement { READ, VISIT, DEBIT, CREDIT, RECORD, STATEMENT_COUNT };

static const struct {
    const char *name, *sql;
    int argument_count;
} statements[] = {
    [READ] = {"read", "SELECT balance FROM accounts WHERE id = $1", 1},
    [VISIT] = {"visit", "UPDATE accounts SET visits = visits + 1 WHERE id = $1", 1},
    [DEBIT] = {"debit",
               "UPDATE accounts SET balance = balance - $2, payments = payments + 1 WHERE id = $1",
               2},
    [CREDIT] = {"credit", "UPDATE accounts SET balance = balance + $2 WHERE id = $1", 2},
    [RECORD] = {"record", "INSERT INTO ledger VALUES ($1, $2, $3, $4)", 4},
};

int bank_create(PGconn *connection, uint32_t account_count, struct error *err) {
    PROPAGATE(connection_run(
        connection,
        "CREATE TABLE accounts (id int PRIMARY KEY, balance bigint, payments bigint, visits bigint);"
        "CREATE TABLE ledger (id bigint PRIMARY KEY, source int, target int, amount int)",
        err));
    char sql[128];
    snprintf(sql, sizeof sql,
             "INSERT INTO accounts SELECT n, 0, 0, 0 FROM generate_series(0, %u) AS n",
             account_count - 1);
    return connection_run(connection, sql, err);
}

static int consume(PGconn *connection, PGresult *result, struct error *err) {
    bool failed = PQresultStatus(result) == PGRES_FATAL_ERROR;
    if (failed)
        connection_failure(connection, result, err);
    PQclear(result);
    return failed ? -1 : 0;
}

int bank_prepare(PGconn *connection, struct error *err) {
    for (enum statement i = 0; i < STATEMENT_COUNT; i++)
        PROPAGATE(consume(connection,
                          PQprepare(connection, statements[i].name, statements[i].sql, 0, NULL),
                          err));
    return 0;
}

static int run(PGconn *connection, enum statement statement,
               const int64_t arguments[static MAX_ARGUMENTS], struct error *err) {
    char texts[MAX_ARGUMENTS][sizeof "-9223372036854775808"];
    const char *values[MAX_ARGUMENTS];
    int count = statements[statement].argument_count;
    for (int i = 0; i < count; i++) {
        snprintf(texts[i], sizeof texts[i], "%" PRId64, arguments[i]);
        values[i] = texts[i];
    }
    return consume(
        connection,
        PQexecPrepared(connection, statements[statement].name, count, values, NULL, NULL, 0), err);
}

#define RUN(connection, statement, err, ...) \
    run(connection, statement, (const int64_t[MAX_ARGUMENTS]){__VA_ARGS__}, err)

int bank_read(PGconn *connection, uint32_t account, struct error *err) {
    return RUN(connection, READ, err, account);
}

int bank_visit(PGconn *connection, uint32_t account, struct error *err) {
    return RUN(connection, VISIT, err, account);
}

struct bank_transfer transfer_draw(int64_t id, uint32_t account_count, struct random *random) {
    uint32_t source = (uint32_t)random_below(random, account_count);
    uint32_t distance = 1 + (uint32_t)random_below(random, account_count - 1);
    return (struct bank_transfer){.id = id,
                                  .source = source,
                                  .target = (source + distance) % account_count,
                                  .amount = 1 + (uint32_t)random_below(random, MAX_AMOUNT)};
}

static int write_transfer(PGconn *connection, const struct bank_transfer *transfer,
                          struct error *err) {
    PROPAGATE(connection_run(connection, "BEGIN", err));
    PROPAGATE(RUN(connection, DEBIT, err, transfer->source, transfer->amount));
    PROPAGATE(RUN(connection, CREDIT, err, transfer->target, transfer->amount));
    return RUN(connection, RECORD, err, transfer->id, transfer->source, transfer->target,
               transfer->amount);
}

enum outcome bank_transfer(PGconn *connection, const struct bank_transfer *transfer,
                           struct error *err) {
    if (write_transfer(connection, transfer, err) != 0) {
        PQclear(PQexec(connection, "ROLLBACK"));
        return OUTCOME_ABORTED;
    }
    if (connection_run(connection, "COMMIT", err) == 0)
        return OUTCOME_COMMITTED;
    return connection_left_doubt(err) ? OUTCOME_UNKNOWN : OUTCOME_ABORTED;
}

int bank_total(PGconn *connection, struct bank_totals *out, struct error *err) {
    PGresult *result = NULL;
    PROPAGATE(connection_query(
        connection, "SELECT count(*), sum(balance), sum(payments), sum(visits) FROM accounts",
        &result, err));
    *out = (struct bank_totals){result_integer(result, 0, 0), result_integer(result, 0, 1),
                                result_integer(result, 0, 2), result_integer(result, 0, 3)};
    PQclear(result);
    return 0;
}
