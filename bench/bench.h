/* bench/bench.h: `omega bench`. Each benchmark makes its own systems and data, prints its figures
 * on standard output and its progress on standard error, and leaves nothing behind. */
#pragma once

#include "client/local/system.h"

struct bench_options {
    struct local_design design;
    double scale;
    ARRAY(double) skews;
    uint32_t runs;              /* The best one counts. */
    const char *queries_folder; /* NULL for the built-in queries. */
    uint32_t clients, seconds, accounts, updates;
};

/* Scans and aggregates of one table, beside the memory's bandwidth. */
MUST_CHECK int bench_scan(const struct bench_options *options, struct error *err);
/* One cluster with and without stealing, against one module with as many threads. */
MUST_CHECK int bench_skew(const struct bench_options *options, struct error *err);
/* Queries over all tables, with and without stealing. Fails if the two give different rows. */
MUST_CHECK int bench_tpch(const struct bench_options *options, struct error *err);
/* Short transactions from many clients. Fails if the accounts do not add up afterwards. */
MUST_CHECK int bench_oltp(const struct bench_options *options, struct error *err);
/* Scans, disk use and restarts, before and after single-row updates. Fails if one is lost. */
MUST_CHECK int bench_churn(const struct bench_options *options, struct error *err);
/* Transfers from many clients, without and with checkpoints being taken all the time. */
MUST_CHECK int bench_checkpoint(const struct bench_options *options, struct error *err);
/* The election and mutex algorithms, by messages and latency. It needs no system. */
void bench_coord(uint32_t members, uint32_t runs);
