#include "bench/drill/drill.h"

#include <signal.h>
#include <unistd.h>

#include "bench/drill/books.h"
#include "bench/drill/clients.h"
#include "bench/drill/faults.h"
#include "bench/drill/report.h"
#include "bench/scratch.h"

#define ACCOUNT_COUNT 1000
#define CALM_US 1500000
/* Long enough for the others to notice a silent module and go on without it. */
#define FAULT_US 4000000

struct drill {
    const struct drill_options *options;
    struct local_system system;
    struct saboteur saboteur;
    struct drill_clients *clients;
    struct history history;
};

static int set_up(struct drill *drill, const struct scratch *scratch, struct error *err) {
    const struct drill_options *options = drill->options;
    PROPAGATE(scratch_add_system(scratch, "system", options->design, &drill->system, err));
    if (fault_needs_relay(options->fault))
        PROPAGATE(relay_start(&drill->system, &drill->saboteur.relay, err));
    PROPAGATE(local_up(&drill->system, err));
    PGconn *connection = NULL;
    PROPAGATE(connection_open(drill->system.folder, &connection, err));
    int rc = bank_create(connection, ACCOUNT_COUNT, err);
    PQfinish(connection);
    if (rc != 0)
        return rc;
    return drill_clients_start(&drill->system, &drill->history, options->seed, &drill->clients,
                               err);
}

static int run_incident(struct drill *drill, struct error *err) {
    struct incident incident = {.start_us = drill_clients_now_us(drill->clients)};
    PROPAGATE(fault_inject(&drill->saboteur, drill->options->fault, err));
    incident.what = drill->saboteur.description;
    fprintf(stderr, "%6.1f s  %s\n", (double)incident.start_us / 1e6, incident.what);
    usleep(FAULT_US);
    int rc = fault_heal(&drill->saboteur, err);
    incident.healed_us = drill_clients_now_us(drill->clients);
    ARRAY_PUSH(&drill->history.arena, &drill->history.incidents, incident);
    return rc;
}

static int rest(struct drill *drill, struct error *err) {
    struct history *history = &drill->history;
    PROPAGATE(drill_clients_await_progress(drill->clients, err));
    usleep(CALM_US);
    ARRAY_PUSH(&history->arena, &history->samples,
               {drill_clients_now_us(drill->clients), system_usage(&drill->system)});
    PROPAGATE(books_retire(drill->system.folder, drill->options->ledger_rows, history, err));
    drill->saboteur.retired_count = history->ledger.count;
    return 0;
}

/* However short the drill, it has one fault. */
static int run_incidents(struct drill *drill, struct error *err) {
    uint64_t end_us = drill->options->seconds * (uint64_t)1000000;
    for (bool is_first = true;; is_first = false) {
        PROPAGATE(rest(drill, err));
        if (!is_first && drill_clients_now_us(drill->clients) + FAULT_US > end_us)
            return 0;
        PROPAGATE(run_incident(drill, err));
    }
}

/* A system that does not recover is a violation too, and its clients may be stuck in it. */
static int run_and_judge(struct drill *drill, struct error *err) {
    struct error failure;
    int rc = run_incidents(drill, &failure);
    if (rc != 0)
        PROPAGATE(local_stop(&drill->system, NULL, SIGKILL, err));
    drill_clients_stop(drill->clients);
    drill->clients = NULL;
    if (rc == 0 && books_close(drill->system.folder, &drill->history, &failure) == 0)
        history_judge(&drill->history);
    else
        history_accuse(&drill->history, "%s", failure.message);
    return 0;
}

int drill_run(const struct drill_options *options, struct error *err) {
    int rc = 0;
    struct scratch scratch;
    struct drill drill = {.options = options, .history = {.account_count = ACCOUNT_COUNT}};
    drill.saboteur =
        (struct saboteur){.system = &drill.system, .scratch = &scratch, .random = {options->seed}};
    PROPAGATE(scratch_create(&scratch, err));
    TRY(set_up(&drill, &scratch, err));
    TRY(run_and_judge(&drill, err));
    report_print(&drill.history, stdout);
    if (options->html_path != NULL)
        TRY(report_write_html(&drill.history, options->html_path, err));
    if (drill.history.violations.count > 0) {
        rc = FAIL(err, SQLSTATE_INTERNAL, "the drill with seed %u found violations", options->seed);
        error_hint(err, "The system is kept, with its logs, in %s", drill.system.folder);
    }
out:
    scratch_end(&scratch, drill.history.violations.count > 0);
    drill_clients_stop(drill.clients);
    relay_stop(drill.saboteur.relay);
    local_close(&drill.system);
    arena_release(&drill.history.arena);
    return rc;
}
