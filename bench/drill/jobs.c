#include "bench/drill/jobs.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "bench/bank.h"
#include "client/checkpoint/checkpoint.h"
#include "client/rebalance/rebalance.h"

/* Of cluster 1's fragments, which a rebalance then has to bring back. */
#define DISPLACED_FRAGMENTS "6"

typedef int step(struct saboteur *saboteur, struct error *err);

struct strike {
    pid_t pid;
    uint64_t delay_us;
    atomic_bool has_fallen;
};

static void *run_strike(void *argument) {
    struct strike *strike = argument;
    usleep((useconds_t)strike->delay_us);
    kill(strike->pid, SIGKILL);
    strike->has_fallen = true;
    return NULL;
}

/* A first run tells how long the job takes. Should the second be over too soon, it is run again. */
static int kill_during(struct saboteur *saboteur, step *prepare, step *job, struct error *err) {
    PROPAGATE(prepare(saboteur, err));
    uint64_t start_us = monotonic_us();
    PROPAGATE(job(saboteur, err));
    struct strike strike = {
        .pid = saboteur->system->launches[saboteur->victim].child,
        .delay_us = random_below(&saboteur->random, 1 + (monotonic_us() - start_us) * 3 / 4)};
    ASSERT(strike.pid > 0);
    PROPAGATE(prepare(saboteur, err));
    pthread_t thread;
    int number = pthread_create(&thread, NULL, run_strike, &strike);
    if (number != 0)
        return FAIL_SYSTEM(err, number, "could not start a thread");
    int rc;
    do
        rc = job(saboteur, err);
    while (rc == 0 && !strike.has_fallen);
    pthread_join(thread, NULL);
    PROPAGATE(rc);
    return local_stop(saboteur->system, &(struct id_list){.items = &saboteur->victim, .count = 1},
                      SIGKILL, err);
}

static const char *path_of(struct saboteur *saboteur, const char *name) {
    return arena_format(&saboteur->system->config.arena, "%s/%s", saboteur->scratch->folder, name);
}

static int drop_backup(struct saboteur *saboteur, struct error *err) {
    const char *folder = path_of(saboteur, "backup");
    return access(folder, F_OK) == 0 ? remove_tree(folder, err) : 0;
}

static int take_checkpoint(struct saboteur *saboteur, struct error *err) {
    struct checkpoint_copy copy = {saboteur->system->folder, path_of(saboteur, "backup"),
                                   .keep = 1};
    return checkpoint_copy(&copy, err) == 0 ? 0 : error_prefix(err, "the checkpoint failed");
}

int kill_during_checkpoint(struct saboteur *saboteur, struct error *err) {
    return kill_during(saboteur, drop_backup, take_checkpoint, err);
}

static int audit_bank(const char *folder, uint32_t retired_count, struct error *err) {
    int rc = 0;
    PGconn *connection = NULL;
    PGresult *ledger = NULL;
    struct bank_totals totals;
    TRY(connection_open(folder, &connection, err));
    TRY(bank_total(connection, &totals, err));
    TRY(connection_query(connection, "SELECT count(*) FROM ledger", &ledger, err));
    if (totals.balance != 0 || totals.payments == 0 ||
        totals.payments != retired_count + result_integer(ledger, 0, 0))
        rc = FAIL(err, SQLSTATE_INTERNAL, "the restored checkpoint in %s does not add up", folder);
out:
    PQclear(ledger);
    PQfinish(connection);
    return rc;
}

static int restore(struct saboteur *saboteur, const char *folder, struct error *err) {
    struct config *config = &saboteur->system->config;
    struct archive archive = {vfs_system(), path_of(saboteur, "backup")};
    struct local_design design = {.clusters = 1, .modules_per_cluster = config->modules.count};
    struct checkpoint_manifest manifest;
    struct id_list numbers;
    PROPAGATE(archive_list(&archive, &config->arena, &numbers, err));
    PROPAGATE(archive_read(&archive, numbers.items[0], &config->arena, &manifest, err));
    PROPAGATE(
        local_choose_ports(&design, config->modules.items[0].client_port + LOCAL_PORT_BLOCK, err));
    return checkpoint_restore(
        &archive, &manifest,
        &(struct restore_options){folder, design.first_port, manifest.config.settings}, err);
}

int audit_checkpoint(struct saboteur *saboteur, struct error *err) {
    int rc = 0;
    const char *folder = path_of(saboteur, "restored");
    struct local_system restored;
    PROPAGATE(restore(saboteur, folder, err));
    PROPAGATE(local_open(folder, &restored, err));
    TRY(local_up(&restored, err));
    TRY(audit_bank(folder, saboteur->retired_count, err));
    TRY(local_stop(&restored, NULL, SIGKILL, err));
    TRY(remove_tree(folder, err));
out:
    local_close(&restored);
    return rc;
}

static int unbalance(struct saboteur *saboteur, struct error *err) {
    int rc = 0;
    PGconn *connection = NULL;
    PGresult *fragments = NULL;
    TRY(connection_open(saboteur->system->folder, &connection, err));
    TRY(connection_query(connection,
                         "SELECT fragment FROM omega.fragment_load WHERE cluster = 1"
                         " ORDER BY 1 LIMIT " DISPLACED_FRAGMENTS,
                         &fragments, err));
    for (int row = 0; row < PQntuples(fragments); row++)
        TRY(connection_run(connection,
                           arena_format(&saboteur->system->config.arena,
                                        "SELECT omega.move_fragment(%d, 0)",
                                        (int)result_integer(fragments, row, 0)),
                           err));
out:
    PQclear(fragments);
    PQfinish(connection);
    return rc;
}

static int rebalance(struct saboteur *saboteur, struct error *err) {
    struct rebalancing rebalancing = {.target = saboteur->system->folder};
    return rebalance_system(&rebalancing, err) == 0 ? 0 : error_prefix(err, "the rebalance failed");
}

int kill_during_rebalance(struct saboteur *saboteur, struct error *err) {
    return kill_during(saboteur, unbalance, rebalance, err);
}
