#include "bench/rig.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "bench/bank.h"
#include "client/display.h"
#include "client/grid.h"
#include "server/clock.h"

enum workload { WORKLOAD_READ, WORKLOAD_UPDATE, WORKLOAD_TRANSFER, WORKLOAD_COUNT };
static const char *const workload_names[] = {"read one row", "update one row", "transfer"};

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
    struct transfer transfer = transfer_draw(teller->next_transfer_id, accounts, &teller->random);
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

static int run_tellers(struct teller *tellers, enum workload workload, struct error *err) {
    const struct bench_options *options = tellers->options;
    uint64_t end_us = monotonic_us() + options->seconds * (uint64_t)1000000;
    int rc = 0;
    struct teller *teller = tellers;
    for (; teller < tellers + options->clients; teller++) {
        teller->workload = workload;
        teller->end_us = end_us;
        teller->latencies_us.count = 0;
        teller->retry_count = 0;
        int number = pthread_create(&teller->thread, NULL, run_teller, teller);
        if (number != 0)
            TRY(FAIL_SYSTEM(err, number, "could not start a thread"));
    }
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
static int64_t add_row(struct grid *grid, const struct teller *tellers, uint64_t elapsed_us) {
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
    grid_cell(grid, workload_names[tellers->workload]);
    grid_cell(grid, display_count(&grid->arena, all.count * (uint64_t)1000000 / elapsed_us));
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

static int run_workloads(struct rig *rig, struct teller *tellers, struct error *err) {
    struct grid grid = {0};
    int64_t committed[WORKLOAD_COUNT];
    grid_column(&grid, "transaction", ALIGN_LEFT);
    grid_column(&grid, "a second", ALIGN_RIGHT);
    grid_column(&grid, "median ms", ALIGN_RIGHT);
    grid_column(&grid, "99th percentile ms", ALIGN_RIGHT);
    grid_column(&grid, "told to retry", ALIGN_RIGHT);
    for (enum workload workload = 0; workload < WORKLOAD_COUNT; workload++) {
        fprintf(stderr, "Running: %s.\n", workload_names[workload]);
        uint64_t start_us = monotonic_us();
        if (run_tellers(tellers, workload, err) != 0) {
            grid_release(&grid);
            return -1;
        }
        committed[workload] = add_row(&grid, tellers, monotonic_us() - start_us);
    }
    printf("%u clients and %s accounts on %s.\n\n", rig->options->clients,
           display_count(&rig->arena, rig->options->accounts), rig_describe(rig, &rig->systems[0]));
    grid_finish(&grid, stdout);
    return audit(rig, committed, err);
}

static int run_bank(struct rig *rig, struct error *err) {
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
    TRY(run_workloads(rig, tellers, err));
out:
    for (uint32_t i = 0; i < options->clients; i++) {
        PQfinish(tellers[i].connection);
        free(tellers[i].latencies_us.items);
    }
    return rc;
}

int bench_oltp(const struct bench_options *options, struct error *err) {
    return rig_run(options, &options->design, 1, run_bank, err);
}
