#include "bench/rig.h"

#include <math.h>

#include "bench/queries.h"
#include "client/grid.h"

static void add_row(struct grid *grid, const char *name, double stealing_ms, double keeping_ms) {
    grid_cell(grid, name);
    grid_format(grid, "%.1f", stealing_ms);
    grid_format(grid, "%.1f", keeping_ms);
    grid_format(grid, "%.2f", keeping_ms / stealing_ms);
}

static int time_query(struct rig *rig, const struct named_query *query, struct timing *stealing,
                      struct timing *keeping, struct error *err) {
    PGconn *connection = rig->systems[0].connection;
    for (uint32_t run = 0; run < rig->options->runs; run++) {
        if (rig_time(connection, true, query->sql, stealing, err) != 0 ||
            rig_time(connection, false, query->sql, keeping, err) != 0)
            return error_prefix(err, "query %s", query->name);
        if (stealing->answer != keeping->answer) {
            error_set(err, SQLSTATE_INTERNAL, "query %s gave other rows with stealing than without",
                      query->name);
            error_hint(err, "A LIMIT after an ORDER BY with ties may do so.");
            return -1;
        }
    }
    return 0;
}

static int run_set(struct rig *rig, const struct query_set *queries, double skew,
                   struct error *err) {
    struct grid grid = {0};
    grid_column(&grid, arena_format(&grid.arena, "skew %g", skew), ALIGN_LEFT);
    grid_column(&grid, "stealing on, ms", ALIGN_RIGHT);
    grid_column(&grid, "off, ms", ALIGN_RIGHT);
    grid_column(&grid, "off / on", ALIGN_RIGHT);
    double stealing_logs = 0, keeping_logs = 0;
    ARRAY_FOR_EACH (query, queries) {
        struct timing stealing = {0}, keeping = {0};
        if (time_query(rig, query, &stealing, &keeping, err) != 0) {
            grid_release(&grid);
            return -1;
        }
        add_row(&grid, query->name, stealing.best_ms, keeping.best_ms);
        stealing_logs += log(stealing.best_ms);
        keeping_logs += log(keeping.best_ms);
    }
    add_row(&grid, "geometric mean", exp(stealing_logs / queries->count),
            exp(keeping_logs / queries->count));
    putchar('\n');
    grid_finish(&grid, stdout);
    return 0;
}

static int run_skews(struct rig *rig, struct error *err) {
    struct query_set queries;
    PROPAGATE(query_set_read(rig->options->queries_folder, &rig->arena, &queries, err));
    printf("Scale %g on %s; the best of %u runs.\n", rig->options->scale,
           rig_describe(rig, &rig->systems[0]), rig->options->runs);
    ARRAY_FOR_EACH (skew, &rig->options->skews) {
        PROPAGATE(rig_load(rig, *skew, NULL, err));
        PROPAGATE(run_set(rig, &queries, *skew, err));
    }
    return 0;
}

int bench_tpch(const struct bench_options *options, struct error *err) {
    return rig_run(options, &options->design, 1, run_skews, err);
}
