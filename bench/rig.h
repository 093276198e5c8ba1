/* bench/rig.h: what the benchmarks share: running systems, generated data, and timed queries. */
#pragma once

#include "bench/bench.h"
#include "bench/scratch.h"
#include "client/connection.h"

#define RIG_MAX_SYSTEMS 2

struct rig_system {
    struct local_system local;
    PGconn *connection;
};

struct rig {
    const struct bench_options *options;
    struct scratch scratch;
    struct arena arena;
    struct rig_system systems[RIG_MAX_SYSTEMS];
    uint32_t system_count;
};

/* Starts a system of each design, runs the benchmark, and removes everything. */
MUST_CHECK int rig_run(const struct bench_options *options, const struct local_design *designs,
                       uint32_t count, int (*benchmark)(struct rig *rig, struct error *err),
                       struct error *err);
/* Empties every system, and loads a generated table into each; or all tables, if it is NULL. */
MUST_CHECK int rig_load(struct rig *rig, double skew, const char *table, struct error *err);
/* Such as "2 x 3 modules of 1 thread". */
const char *rig_describe(struct rig *rig, const struct rig_system *system);

struct timing {
    double best_ms;  /* 0 before the first run. */
    uint64_t answer; /* A hash of the rows, in any order. */
};

/* Runs the query once more. */
MUST_CHECK int rig_time(PGconn *connection, bool steals, const char *sql, struct timing *timing,
                        struct error *err);
