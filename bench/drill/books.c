#include "bench/drill/books.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

#define READ_LEDGER "SELECT id, source, target, amount FROM ledger"
#define PATIENCE_MS 30000
#define PAUSE_US 100000

static int query_once(const char *target, const char *sql, PGresult **out, struct error *err) {
    PGconn *connection = NULL;
    PROPAGATE(connection_open(target, &connection, err));
    int rc = connection_query(connection, sql, out, err);
    PQfinish(connection);
    return rc;
}

/* For a statement that can be repeated: an election may still follow a fault that was undone. */
static int query_patiently(const char *target, const char *sql, PGresult **out, struct error *err) {
    uint64_t deadline_ms = monotonic_ms() + PATIENCE_MS;
    while (query_once(target, sql, out, err) != 0) {
        if (monotonic_ms() >= deadline_ms)
            return -1;
        usleep(PAUSE_US);
    }
    return 0;
}

static int read_ledger(const char *target, const char *sql, struct history *history,
                       struct error *err) {
    PGresult *rows = NULL;
    PROPAGATE(query_patiently(target, sql, &rows, err));
    for (int row = 0; row < PQntuples(rows); row++)
        ARRAY_PUSH(&history->arena, &history->ledger,
                   {.id = result_integer(rows, row, 0),
                    .source = (uint32_t)result_integer(rows, row, 1),
                    .target = (uint32_t)result_integer(rows, row, 2),
                    .amount = (uint32_t)result_integer(rows, row, 3)});
    PQclear(rows);
    return 0;
}

int books_retire(const char *target, uint32_t kept_count, struct history *history,
                 struct error *err) {
    char reading[128];
    snprintf(reading, sizeof reading, READ_LEDGER " ORDER BY id DESC OFFSET %u", kept_count);
    uint32_t first = history->ledger.count;
    PROPAGATE(read_ledger(target, reading, history, err));
    if (history->ledger.count == first)
        return 0;
    /* By their ids, since a slower client may be adding rows among them. */
    int rc = 0;
    struct buffer deletion = {0};
    PGresult *result = NULL;
    buffer_text(&deletion, "DELETE FROM ledger WHERE id = ANY ('");
    for (uint32_t i = first; i < history->ledger.count; i++)
        buffer_format(&deletion, "%c%" PRId64, i == first ? '{' : ',', history->ledger.items[i].id);
    buffer_text(&deletion, "}')");
    const char *sql = buffer_terminate(&deletion);
    TRY(buffer_check(&deletion, err));
    TRY(query_patiently(target, sql, &result, err));
out:
    PQclear(result);
    buffer_release(&deletion);
    return rc;
}

int books_close(const char *target, struct history *history, struct error *err) {
    PGresult *accounts = NULL;
    PROPAGATE(read_ledger(target, READ_LEDGER, history, err));
    PROPAGATE(query_patiently(target, "SELECT balance FROM accounts ORDER BY id", &accounts, err));
    for (int row = 0; row < PQntuples(accounts); row++)
        ARRAY_PUSH(&history->arena, &history->balances, result_integer(accounts, row, 0));
    PQclear(accounts);
    return 0;
}
