/* What single-row updates do to scans, to the disk and to restarts, with no VACUUM. */
#include "bench/rig.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "bench/usage.h"
#include "client/display.h"
#include "client/grid.h"

#define ROWS_PER_UPDATED_ROW 100
#define DISK_SAMPLE_US 100000

static const struct {
    const char *name, *sql;
} scans[] = {
    {"sum", "SELECT sum(l_extendedprice) FROM lineitem"},
    {"filter and sum", "SELECT sum(l_extendedprice * l_tax) FROM lineitem WHERE l_discount < 0.03 "
                       "AND l_shipdate BETWEEN date '1995-01-01' AND date '1996-06-30'"},
    {"few groups", "SELECT l_linestatus, l_returnflag, count(*), avg(l_quantity), "
                   "sum(l_extendedprice * (1 - l_discount)) FROM lineitem GROUP BY 1, 2"},
};

struct churn {
    struct rig *rig;
    struct rig_system *system;
    PGresult *keys;
    atomic_int_fast64_t updates_left;
    atomic_uint clients_left;
    uint64_t updates_done, most_disk_size;
    struct grid grid;
};

struct updater {
    struct churn *churn;
    pthread_t thread;
    struct random random;
    int rc;
    struct error err;
};

static uint64_t disk_size(const struct churn *churn) {
    return module_disk_size(&churn->system->local.config.modules.items[0]);
}

static int update_rows(struct updater *updater, struct error *err) {
    int rc = 0;
    struct churn *churn = updater->churn;
    PGconn *connection = NULL;
    TRY(connection_open(churn->system->local.folder, &connection, err));
    while (churn->updates_left-- > 0) {
        int row = (int)random_below(&updater->random, (uint64_t)PQntuples(churn->keys));
        char sql[256];
        snprintf(sql, sizeof sql,
                 "UPDATE lineitem SET l_quantity = l_quantity + 1 "
                 "WHERE l_orderkey = %" PRId64 " AND l_linenumber = %" PRId64,
                 result_integer(churn->keys, row, 0), result_integer(churn->keys, row, 1));
        TRY(connection_run(connection, sql, err));
    }
out:
    PQfinish(connection);
    return rc;
}

static void *run_updater(void *argument) {
    struct updater *updater = argument;
    updater->rc = update_rows(updater, &updater->err);
    updater->churn->updates_left = 0;
    updater->churn->clients_left--;
    return NULL;
}

/* Each is a transaction of its own, on a row that is chosen at random. */
static int run_updates(struct churn *churn, uint64_t count, struct error *err) {
    int rc = 0;
    uint32_t clients = churn->rig->options->clients, started = 0;
    struct updater *updaters = ARENA_ARRAY(&churn->rig->arena, struct updater, clients);
    fprintf(stderr, "Running %s updates.\n", display_count(&churn->rig->arena, count));
    churn->updates_left = (int64_t)count;
    churn->clients_left = clients;
    for (; started < clients; started++) {
        struct updater *updater = &updaters[started];
        *updater = (struct updater){churn, .random = {hash_mix(churn->updates_done + started)}};
        int number = pthread_create(&updater->thread, NULL, run_updater, updater);
        if (number != 0)
            TRY(FAIL_SYSTEM(err, number, "could not start a thread"));
    }
    for (; churn->clients_left > 0; usleep(DISK_SAMPLE_US)) {
        uint64_t size = disk_size(churn);
        churn->most_disk_size = MAX(churn->most_disk_size, size);
    }
    churn->updates_done += count;
out:
    churn->updates_left = 0;
    while (started-- > 0) {
        pthread_join(updaters[started].thread, NULL);
        if (updaters[started].rc != 0) {
            *err = updaters[started].err;
            rc = -1;
        }
    }
    return rc;
}

static int time_scans(struct churn *churn, struct timing *timings, struct error *err) {
    for (uint32_t run = 0; run < churn->rig->options->runs; run++)
        for (size_t i = 0; i < ARRAY_COUNT(scans); i++)
            PROPAGATE(rig_time(churn->system->connection, true, scans[i].sql, &timings[i], err));
    return 0;
}

static int sum_quantities(struct churn *churn, int64_t *out, struct error *err) {
    PGresult *result = NULL;
    PROPAGATE(connection_query(churn->system->connection,
                               "SELECT sum(l_quantity)::bigint FROM lineitem", &result, err));
    *out = result_integer(result, 0, 0);
    PQclear(result);
    return 0;
}

struct restart_times {
    double up_ms, scanned_ms;
};

static double median_of_three(const double *times) {
    return fmax(fmin(times[0], times[1]), fmin(fmax(times[0], times[1]), times[2]));
}

/* From starting the killed modules until they serve, and until a scan has its answer. */
static int time_restarts(struct churn *churn, struct restart_times *out, int64_t *quantity,
                         struct error *err) {
    struct rig_system *system = churn->system;
    double up_ms[3], scanned_ms[3];
    for (size_t i = 0; i < ARRAY_COUNT(up_ms); i++) {
        PQfinish(system->connection);
        system->connection = NULL;
        PROPAGATE(local_stop(&system->local, NULL, SIGKILL, err));
        uint64_t start_us = monotonic_us();
        PROPAGATE(local_up(&system->local, err));
        up_ms[i] = (double)(monotonic_us() - start_us) / 1000;
        PROPAGATE(connection_open(system->local.folder, &system->connection, err));
        PROPAGATE(sum_quantities(churn, quantity, err));
        scanned_ms[i] = (double)(monotonic_us() - start_us) / 1000;
    }
    *out = (struct restart_times){median_of_three(up_ms), median_of_three(scanned_ms)};
    return 0;
}

static void add_times(struct grid *grid, const char *name, double before_ms, double after_ms) {
    grid_cell(grid, name);
    grid_format(grid, "%.2f ms", before_ms);
    grid_format(grid, "%.2f ms", after_ms);
    grid_format(grid, "%.2f", after_ms / before_ms);
}

static void add_sizes(struct grid *grid, const char *name, uint64_t before, uint64_t after) {
    grid_cell(grid, name);
    grid_cell(grid, display_bytes(&grid->arena, (double)before));
    grid_cell(grid, display_bytes(&grid->arena, (double)after));
    grid_format(grid, "%.2f", (double)after / (double)before);
}

static int measure_scans(struct churn *churn, struct error *err) {
    struct timing fresh[ARRAY_COUNT(scans)] = {0}, updated[ARRAY_COUNT(scans)] = {0};
    PROPAGATE(time_scans(churn, fresh, err));
    PROPAGATE(run_updates(churn, (uint64_t)PQntuples(churn->keys) / ROWS_PER_UPDATED_ROW, err));
    PROPAGATE(time_scans(churn, updated, err));
    for (size_t i = 0; i < ARRAY_COUNT(scans); i++)
        add_times(&churn->grid, arena_format(&churn->grid.arena, "%s, 1%% updated", scans[i].name),
                  fresh[i].best_ms, updated[i].best_ms);
    return 0;
}

static int measure(struct churn *churn, struct error *err) {
    uint64_t updates = churn->rig->options->updates;
    struct restart_times fresh = {0}, updated = {0};
    int64_t fresh_quantity = 0, quantity = 0;
    uint64_t fresh_size = disk_size(churn);
    PROPAGATE(time_restarts(churn, &fresh, &fresh_quantity, err));
    PROPAGATE(connection_query(churn->system->connection,
                               "SELECT l_orderkey, l_linenumber FROM lineitem", &churn->keys, err));
    PROPAGATE(measure_scans(churn, err));
    PROPAGATE(run_updates(churn, updates - MIN(updates, churn->updates_done), err));
    add_sizes(&churn->grid, "disk, after all updates", fresh_size, disk_size(churn));
    add_sizes(&churn->grid, "disk, at its fullest", fresh_size, churn->most_disk_size);
    PROPAGATE(time_restarts(churn, &updated, &quantity, err));
    add_times(&churn->grid, "restart after a kill", fresh.up_ms, updated.up_ms);
    add_times(&churn->grid, "restart and first scan", fresh.scanned_ms, updated.scanned_ms);
    if (quantity - fresh_quantity != (int64_t)churn->updates_done)
        return FAIL(err, SQLSTATE_INTERNAL, "the table holds %" PRId64 " of %" PRIu64 " updates",
                    quantity - fresh_quantity, churn->updates_done);
    return 0;
}

static int run_churn(struct rig *rig, struct error *err) {
    int rc = 0;
    struct churn churn = {.rig = rig, .system = &rig->systems[0]};
    grid_column(&churn.grid, "measure", ALIGN_LEFT);
    grid_column(&churn.grid, "freshly loaded", ALIGN_RIGHT);
    grid_column(&churn.grid, "updated", ALIGN_RIGHT);
    grid_column(&churn.grid, "ratio", ALIGN_RIGHT);
    TRY(rig_load(rig, 0, "lineitem", err));
    TRY(measure(&churn, err));
    printf("%s rows and %s updates on %s.\n\n",
           display_count(&rig->arena, (uint64_t)PQntuples(churn.keys)),
           display_count(&rig->arena, churn.updates_done), rig_describe(rig, churn.system));
    grid_finish(&churn.grid, stdout);
    puts("\nThe table holds every update.");
out:
    if (rc != 0)
        grid_release(&churn.grid);
    PQclear(churn.keys);
    return rc;
}

int bench_churn(const struct bench_options *options, struct error *err) {
    return rig_run(options, &options->design, 1, run_churn, err);
}
