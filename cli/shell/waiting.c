/* While a statement runs, the observer asks now and then how much it has scanned. It is never
 * waited for, so the result is not held up. */
#include "cli/shell/shell.h"

#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "client/connection.h"
#include "client/display.h"
#include "client/progress.h"

#define QUIET_MS 1000
#define REDRAW_MS 100
#define ASK_MS 500

struct wait {
    struct progress progress;
    uint64_t start_ms, next_question_ms;
    PGconn *observer;
    bool has_asked;
    int64_t rows_scanned, units_stolen;
};

static void observe(struct wait *wait, int pid, struct arena *arena) {
    if (!wait->has_asked && monotonic_ms() >= wait->next_question_ms)
        wait->has_asked = PQsendQuery(
            wait->observer,
            arena_format(arena,
                         "SELECT sum(rows_scanned), sum(units_stolen) FROM omega.query_work JOIN "
                         "omega.queries USING (query_id) WHERE pid = %d AND state = 'running'",
                         pid));
    while (wait->has_asked && PQconsumeInput(wait->observer) && !PQisBusy(wait->observer)) {
        PGresult *result = PQgetResult(wait->observer);
        if (PQntuples(result) == 1) {
            wait->rows_scanned = result_integer(result, 0, 0);
            wait->units_stolen = result_integer(result, 0, 1);
        }
        wait->has_asked = result != NULL;
        wait->next_question_ms = monotonic_ms() + ASK_MS;
        PQclear(result);
    }
}

static void draw(struct shell *shell, struct wait *wait) {
    struct arena arena = {0};
    if (wait->next_question_ms == 0) {
        wait->observer = shell_observer(shell);
        wait->next_question_ms = monotonic_ms();
    }
    observe(wait, PQbackendPID(shell->connection), &arena);
    const char *work = arena_format(&arena, ": %s rows scanned, %s units stolen",
                                    display_count(&arena, (uint64_t)wait->rows_scanned),
                                    display_count(&arena, (uint64_t)wait->units_stolen));
    progress_show(&wait->progress, arena_format(&arena, "Running for %.1f s%s",
                                                (double)(monotonic_ms() - wait->start_ms) / 1000,
                                                wait->rows_scanned > 0 ? work : ""));
    arena_release(&arena);
}

PGresult *shell_await_result(struct shell *shell) {
    struct wait wait = {.progress = progress_start("", 0), .start_ms = monotonic_ms()};
    struct pollfd socket = {.fd = PQsocket(shell->connection), .events = POLLIN};
    uint64_t draw_ms = wait.start_ms + QUIET_MS;
    while (wait.progress.on_terminal && PQisBusy(shell->connection)) {
        if (monotonic_ms() >= draw_ms) {
            draw(shell, &wait);
            draw_ms = monotonic_ms() + REDRAW_MS;
        }
        if (poll(&socket, 1, ms_until(draw_ms)) <= 0)
            continue;
        progress_end(&wait.progress); /* A notice may be about to be printed. */
        if (!PQconsumeInput(shell->connection))
            break;
    }
    progress_end(&wait.progress);
    return PQgetResult(shell->connection);
}
