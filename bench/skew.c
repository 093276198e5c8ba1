#include "bench/rig.h"

#include "client/display.h"
#include "client/grid.h"

#define BAR_WIDTH 30
#define QUERY                                                                              \
    "SELECT l_shipmode, count(*), sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)), " \
    "max(l_receiptdate - l_shipdate) FROM lineitem WHERE l_comment NOT LIKE '%mislaid%' GROUP BY 1"

enum { CLUSTER_SYSTEM, SINGLE_SYSTEM };

static const struct rival {
    const char *name;
    uint32_t system;
    bool steals;
} rivals[] = {
    {"CD2", CLUSTER_SYSTEM, true},
    {"SN", CLUSTER_SYSTEM, false},
    {"CE", SINGLE_SYSTEM, true},
};

struct trial {
    struct timing timing;
    PGresult *work; /* Of the best run. */
};

static int run_trial(struct rig *rig, const struct rival *rival, struct trial *trial,
                     struct error *err) {
    PGconn *connection = rig->systems[rival->system].connection;
    double best_ms = trial->timing.best_ms;
    PROPAGATE(rig_time(connection, rival->steals, QUERY, &trial->timing, err));
    if (trial->timing.best_ms == best_ms)
        return 0;
    PQclear(trial->work);
    trial->work = NULL;
    return connection_query(
        connection, "SELECT module, rows_scanned FROM omega.last_query_work ORDER BY module",
        &trial->work, err);
}

static void add_rows(struct grid *grid, const char *name, const struct trial *trial,
                     double reference_ms) {
    int64_t total = 0;
    for (int row = 0; row < PQntuples(trial->work); row++)
        total += result_integer(trial->work, row, 1);
    double best_ms = trial->timing.best_ms;
    for (int row = 0; row < PQntuples(trial->work); row++) {
        double share = (double)result_integer(trial->work, row, 1) / (double)MAX(total, 1);
        grid_cell(grid, row == 0 ? name : "");
        grid_cell(grid, row == 0 ? arena_format(&grid->arena, "%.2f", best_ms) : "");
        grid_cell(grid, row == 0 ? arena_format(&grid->arena, "%.2f", best_ms / reference_ms) : "");
        grid_cell(grid, PQgetvalue(trial->work, row, 0));
        grid_format(grid, "%.0f%%", 100 * share);
        grid_cell(grid, display_bar(&grid->arena, share, BAR_WIDTH));
    }
}

static void print_trials(double skew, const struct trial *trials) {
    struct grid grid = {0};
    putchar('\n');
    grid_column(&grid, arena_format(&grid.arena, "skew %g", skew), ALIGN_LEFT);
    grid_column(&grid, "ms", ALIGN_RIGHT);
    grid_column(&grid, "against CD2", ALIGN_RIGHT);
    grid_column(&grid, "module", ALIGN_LEFT);
    grid_column(&grid, "rows", ALIGN_RIGHT);
    grid_column(&grid, "", ALIGN_LEFT);
    for (size_t i = 0; i < ARRAY_COUNT(rivals); i++)
        add_rows(&grid, rivals[i].name, &trials[i], trials[0].timing.best_ms);
    grid_finish(&grid, stdout);
}

/* The rivals take turns, so that a disturbance hits them alike. */
static int compare_rivals(struct rig *rig, double skew, struct error *err) {
    int rc = 0;
    struct trial trials[ARRAY_COUNT(rivals)] = {0};
    TRY(rig_load(rig, skew, "lineitem", err));
    for (uint32_t run = 0; run < rig->options->runs; run++) {
        for (size_t i = 0; i < ARRAY_COUNT(rivals); i++) {
            TRY(run_trial(rig, &rivals[i], &trials[i], err));
            if (trials[i].timing.answer != trials[0].timing.answer)
                TRY(FAIL(err, SQLSTATE_INTERNAL, "%s and %s gave different answers", rivals[0].name,
                         rivals[i].name));
        }
    }
    print_trials(skew, trials);
out:
    for (size_t i = 0; i < ARRAY_COUNT(rivals); i++)
        PQclear(trials[i].work);
    return rc;
}

static int run_skews(struct rig *rig, struct error *err) {
    printf("CD2  %s, which steal work from each other\n"
           "SN   the same, but each keeps to its own fragments (shared nothing)\n"
           "CE   %s (clustered everything)\n",
           rig_describe(rig, &rig->systems[CLUSTER_SYSTEM]),
           rig_describe(rig, &rig->systems[SINGLE_SYSTEM]));
    ARRAY_FOR_EACH (skew, &rig->options->skews)
        PROPAGATE(compare_rivals(rig, *skew, err));
    return 0;
}

int bench_skew(const struct bench_options *options, struct error *err) {
    struct local_design designs[] = {
        [CLUSTER_SYSTEM] = options->design, [SINGLE_SYSTEM] = options->design};
    designs[SINGLE_SYSTEM].settings.threads *= options->design.modules_per_cluster;
    designs[SINGLE_SYSTEM].settings.write_quorum = designs[SINGLE_SYSTEM].settings.read_quorum = 0;
    designs[SINGLE_SYSTEM].modules_per_cluster = 1;
    return rig_run(options, designs, ARRAY_COUNT(designs), run_skews, err);
}
