#include "bench/rig.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/clock.h"
#include "bench/bank.h"
#include "client/checkpoint/checkpoint.h"
#include "client/display.h"
#include "client/grid.h"

enum workload { WORKLOAD_READ, WORKLOAD_UPDATE, WORKLOAD_TRANSFER, WORKLOAD_COUNT };

struct phase {
    const char *name; /* NULL ends a list. */
    enum workload workload;
    bool takes_checkpoints;
};

/* A thread with a connection. */
struct teller {
    const struct bench_options *options;
    pthread_t thread;
    PGconn *connection;
    struct random random;
    int64_t next_transfer_id;

    enum workload workload;
    uint64_t end_us;
    struct id_list latencies_us; /* Of the transactions that committed. */
    uint64_t retry_count;
    bool has_failed;
    struct error err;
};

static int run_transaction(struct teller *teller) {
    uint32_t accounts = teller->options->accounts;
    if (teller->workload != WORKLOAD_TRANSFER) {
        uint32_t account = (uint32_t)random_below(&teller->random, accounts);
        return (teller->workload == WORKLOAD_READ ? bank_read : bank_visit)(teller->connection,
                                                                            account, &teller->err);
    }
    struct bank_transfer transfer =
        transfer_draw(teller->next_transfer_id, accounts, &teller->random);
    teller->next_transfer_id += teller->options->clients;
    return bank_transfer(teller->connection, &transfer, &teller->err) == OUTCOME_COMMITTED ? 0 : -1;
}

static void *run_teller(void *argument) {
    struct teller *teller = argument;
    for (uint64_t start_us; !teller->has_failed && (start_us = monotonic_us()) < teller->end_us;) {
        if (run_transaction(teller) == 0)
            ARRAY_PUSH(NULL, &teller->latencies_us, (uint32_t)(monotonic_us() - start_us));
        else if (error_is(&teller->err, SQLSTATE_DEADLOCK) ||
                 error_is(&teller->err, SQLSTATE_SERIALIZATION_FAILURE))
            teller->retry_count++;
        else
            teller->has_failed = true;
    }
    return NULL;
}

/* Each is copied in full, and the next follows at once. */
static int take_checkpoints(struct rig *rig, uint64_t end_us, struct error *err) {
    const char *folder = arena_format(&rig->arena, "%s/backup", rig->scratch.folder);
    uint64_t count = 0, bytes = 0;
    for (; monotonic_us() < end_us; count++) {
        struct checkpoint_copy copy = {rig->systems[0].local.folder, folder, .keep = 1};
        PROPAGATE(checkpoint_copy(&copy, err));
        PROPAGATE(remove_tree(folder, err));
        bytes += copy.totals.bytes;
    }
    printf("Took %" PRIu64 " checkpoints, and copied %s.\n", count,
           display_bytes(&rig->arena, (double)bytes));
    return 0;
}

static int run_tellers(struct rig *rig, struct teller *tellers, const struct phase *phase,
                       struct error *err) {
    const struct bench_options *options = tellers->options;
    uint64_t end_us = monotonic_us() + options->seconds * (uint64_t)1000000;
    int rc = 0;
    struct teller *teller = tellers;
    for (; teller < tellers + options->clients; teller++) {
        teller->workload = phase->workload;
        teller->end_us = end_us;
        teller->latencies_us.count = 0;
        teller->retry_count = 0;
        int number = pthread_create(&teller->thread, NULL, run_teller, teller);
        if (number != 0)
            TRY(FAIL_SYSTEM(err, number, "could not start a thread"));
    }
    if (phase->takes_checkpoints)
        TRY(take_checkpoints(rig, end_us, err));
out:
    while (teller > tellers) {
        pthread_join((--teller)->thread, NULL);
        if (teller->has_failed) {
            *err = teller->err;
            rc = -1;
        }
    }
    return rc;
}

static int compare_latencies(const void *a, const void *b) {
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Returns how many transactions committed. */
static int64_t add_row(struct grid *grid, const char *name, const struct teller *tellers) {
    static const double percentiles[] = {0.5, 0.99};
    struct id_list all = {0};
    uint64_t retry_count = 0;
    for (uint32_t i = 0; i < tellers->options->clients; i++) {
        retry_count += tellers[i].retry_count;
        ARRAY_FOR_EACH (latency, &tellers[i].latencies_us)
            ARRAY_PUSH(&grid->arena, &all, *latency);
    }
    if (all.count > 0)
        qsort(all.items, all.count, sizeof *all.items, compare_latencies);
    grid_cell(grid, name);
    grid_cell(grid, display_count(&grid->arena, all.count / tellers->options->seconds));
    for (size_t i = 0; i < ARRAY_COUNT(percentiles); i++)
        grid_format(grid, "%.2f",
                    all.count > 0 ? all.items[(size_t)(percentiles[i] * all.count)] / 1000.0 : 0);
    grid_cell(grid, display_count(&grid->arena, retry_count));
    return all.count;
}

static int audit(struct rig *rig, const int64_t *committed, struct error *err) {
    struct bank_totals totals;
    PROPAGATE(bank_total(rig->systems[0].connection, &totals, err));
    if (totals.balance != 0 || totals.payments != committed[WORKLOAD_TRANSFER] ||
        totals.visits != committed[WORKLOAD_UPDATE]) {
        error_set(err, SQLSTATE_INTERNAL, "the accounts do not add up");
        error_detail(err,
                     "They hold a balance of %" PRId64 ", %" PRId64 " of %" PRId64
                     " transfers and %" PRId64 " of %" PRId64 " updates.",
                     totals.balance, totals.payments, committed[WORKLOAD_TRANSFER], totals.visits,
                     committed[WORKLOAD_UPDATE]);
        return -1;
    }
    puts("\nThe accounts hold every commit, and add up.");
    return 0;
}

static int run_phases(struct rig *rig, struct teller *tellers, const struct phase *phases,
                      struct error *err) {
    struct grid grid = {0};
    int64_t committed[WORKLOAD_COUNT] = {0}, during_checkpoints = 0, calm_phases = 0;
    grid_column(&grid, "transaction", ALIGN_LEFT);
    grid_column(&grid, "a second", ALIGN_RIGHT);
    grid_column(&grid, "median ms", ALIGN_RIGHT);
    grid_column(&grid, "99th percentile ms", ALIGN_RIGHT);
    grid_column(&grid, "told to retry", ALIGN_RIGHT);
    for (const struct phase *phase = phases; phase->name; phase++) {
        fprintf(stderr, "Running: %s.\n", phase->name);
        if (run_tellers(rig, tellers, phase, err) != 0) {
            grid_release(&grid);
            return -1;
        }
        int64_t count = add_row(&grid, phase->name, tellers);
        committed[phase->workload] += count;
        during_checkpoints += phase->takes_checkpoints ? count : 0;
        calm_phases += !phase->takes_checkpoints;
    }
    printf("%u clients and %s accounts on %s.\n\n", rig->options->clients,
           display_count(&rig->arena, rig->options->accounts), rig_describe(rig, &rig->systems[0]));
    grid_finish(&grid, stdout);
    if (during_checkpoints > 0)
        printf("\nThroughput during checkpoints is %.0f%% of normal.\n",
               100.0 * (double)(during_checkpoints * calm_phases) /
                   (double)(committed[WORKLOAD_TRANSFER] - during_checkpoints));
    return audit(rig, committed, err);
}

static int run_bank(struct rig *rig, const struct phase *phases, struct error *err) {
    int rc = 0;
    const struct bench_options *options = rig->options;
    struct teller *tellers = ARENA_ARRAY(&rig->arena, struct teller, options->clients);
    TRY(bank_create(rig->systems[0].connection, options->accounts, err));
    for (uint32_t i = 0; i < options->clients; i++) {
        tellers[i] =
            (struct teller){.options = options, .random = {hash_mix(i)}, .next_transfer_id = i};
        TRY(connection_open(rig->systems[0].local.folder, &tellers[i].connection, err));
        TRY(bank_prepare(tellers[i].connection, err));
    }
    TRY(run_phases(rig, tellers, phases, err));
out:
    for (uint32_t i = 0; i < options->clients; i++) {
        PQfinish(tellers[i].connection);
        free(tellers[i].latencies_us.items);
    }
    return rc;
}

static int run_each_workload(struct rig *rig, struct error *err) {
    static const struct phase phases[] = {{"read one row", WORKLOAD_READ, false},
                                          {"update one row", WORKLOAD_UPDATE, false},
                                          {"transfer", WORKLOAD_TRANSFER, false},
                                          {0}};
    return run_bank(rig, phases, err);
}

int bench_oltp(const struct bench_options *options, struct error *err) {
    return rig_run(options, &options->design, 1, run_each_workload, err);
}

static int run_around_checkpoints(struct rig *rig, struct error *err) {
    static const struct phase phases[] = {{"transfer, before", WORKLOAD_TRANSFER, false},
                                          {"transfer, during checkpoints", WORKLOAD_TRANSFER, true},
                                          {"transfer, after", WORKLOAD_TRANSFER, false},
                                          {0}};
    return run_bank(rig, phases, err);
}

int bench_checkpoint(const struct bench_options *options, struct error *err) {
    return rig_run(options, &options->design, 1, run_around_checkpoints, err);
}
