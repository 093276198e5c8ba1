/* The benchmarks and the drill, which all run on scratch systems. */
#include <string.h>

#include "bench/bench.h"
#include "bench/drill/drill.h"
#include "bench/generator/generator.h"
#include "cli/command.h"
#include "coord/election.h"

#define MAX_RUNS 10000
#define MAX_CLIENTS 1000
#define MAX_SECONDS 86400
#define MAX_ACCOUNTS 1000000000
/* More modules than this would mostly measure the making of their copies. */
#define MAX_DEFAULT_RIVALS 8
#define LEAST_FAULT_TOLERANT_CLUSTER 3

static int read_skews(struct arguments *arguments, const char *usual, struct bench_options *options,
                      struct error *err) {
    const char *given = arguments_text(arguments, "skews");
    for (char *rest = arena_string(&arguments->arena, given != NULL ? given : usual);
         rest != NULL;) {
        double skew = 0;
        PROPAGATE(parse_number("skews", strsep(&rest, ","), 0, GENERATOR_MAX_SKEW, &skew, err));
        ARRAY_PUSH(&arguments->arena, &options->skews, skew);
    }
    return 0;
}

/* The options hold the defaults. A flag that the command lacks was never given. */
static int read_options(struct arguments *arguments, struct bench_options *options,
                        struct error *err) {
    options->queries_folder = arguments_text(arguments, "queries");
    PROPAGATE(arguments_design(arguments, &options->design, err));
    PROPAGATE(arguments_number(arguments, "scale", GENERATOR_MIN_SCALE, GENERATOR_MAX_SCALE,
                               &options->scale, err));
    PROPAGATE(arguments_count(arguments, "runs", 1, MAX_RUNS, &options->runs, err));
    PROPAGATE(arguments_count(arguments, "clients", 1, MAX_CLIENTS, &options->clients, err));
    PROPAGATE(arguments_count(arguments, "seconds", 1, MAX_SECONDS, &options->seconds, err));
    PROPAGATE(arguments_count(arguments, "updates", 1, UINT32_MAX, &options->updates, err));
    return arguments_count(arguments, "accounts", 2, MAX_ACCOUNTS, &options->accounts, err);
}

static int run_scan(struct arguments *arguments, struct error *err) {
    struct bench_options options = {
        .design = {.clusters = 1, .modules_per_cluster = 1}, .scale = 1, .runs = 10};
    PROPAGATE(read_options(arguments, &options, err));
    return bench_scan(&options, err);
}

const struct command bench_scan_command = {
    .name = "bench scan",
    .operands = "",
    .summary = "Measure scans in rows and bytes a second, beside the memory's bandwidth",
    .flags = (const struct flag[]){{"scale", "S", "the size of the generated data (1)", 0},
                                   {"runs", "N", "runs of each query; the best counts (10)", 0},
                                   DESIGN_FLAGS("1", "1"),
                                   {0}},
    .examples = "  omega bench scan --scale 0.1\n",
    .run = run_scan,
};

static int run_skew(struct arguments *arguments, struct error *err) {
    uint32_t modules = MAX(2, MIN(processor_count(), MAX_DEFAULT_RIVALS));
    struct bench_options options = {
        .design = {.clusters = 1, .modules_per_cluster = modules, .settings.threads = 1},
        .scale = 0.5,
        .runs = 10};
    PROPAGATE(read_options(arguments, &options, err));
    PROPAGATE(read_skews(arguments, "0,1,2,3", &options, err));
    return bench_skew(&options, err);
}

const struct command bench_skew_command = {
    .name = "bench skew",
    .operands = "",
    .summary = "Compare CD2 with shared-nothing and clustered-everything as skew grows",
    .flags =
        (const struct flag[]){
            {"scale", "S", "the size of the generated data (0.5)", 0},
            {"skews", "Z,...", "Zipf exponents (0,1,2,3)", 0},
            {"runs", "N", "runs of the query; the best counts (10)", 0},
            {"modules", "M", "modules of one thread, against one of M threads (the processors)", 0},
            SET_FLAG,
            {0}},
    .examples = "  omega bench skew --scale 0.1 --skews 0,2\n",
    .run = run_skew,
};

static int run_tpch(struct arguments *arguments, struct error *err) {
    struct bench_options options = {.design = LOCAL_DEFAULT_DESIGN, .scale = 0.1, .runs = 3};
    PROPAGATE(read_options(arguments, &options, err));
    PROPAGATE(read_skews(arguments, "0,1,2", &options, err));
    return bench_tpch(&options, err);
}

const struct command bench_tpch_command = {
    .name = "bench tpch",
    .operands = "",
    .summary = "Time queries over generated data at several skews, with stealing on and off",
    .flags = (const struct flag[]){{"queries", "FOLDER",
                                    "a folder of .sql files (ten built-in queries)", 0},
                                   {"scale", "S", "the size of the generated data (0.1)", 0},
                                   {"skews", "Z,...", "Zipf exponents (0,1,2)", 0},
                                   {"runs", "N", "runs of each query; the best counts (3)", 0},
                                   DESIGN_FLAGS("2", "3"),
                                   {0}},
    .examples = "  omega bench tpch\n"
                "  omega bench tpch --queries my-queries --scale 1 --clusters 1 --modules 2\n",
    .run = run_tpch,
};

static int run_oltp(struct arguments *arguments, struct error *err) {
    struct bench_options options = {
        .design = {.clusters = 1, .modules_per_cluster = LEAST_FAULT_TOLERANT_CLUSTER},
        .clients = 8,
        .seconds = 5,
        .accounts = 100000};
    PROPAGATE(read_options(arguments, &options, err));
    return bench_oltp(&options, err);
}

const struct command bench_oltp_command = {
    .name = "bench oltp",
    .operands = "",
    .summary = "Measure keyed reads, keyed updates and transfers from many clients",
    .flags = (const struct flag[]){{"clients", "N", "connections that work at once (8)", 0},
                                   {"seconds", "S", "for each kind of transaction (5)", 0},
                                   {"accounts", "N", "rows to choose among (100000)", 0},
                                   DESIGN_FLAGS("1", "3"),
                                   {0}},
    .examples = "  omega bench oltp --clients 32 --clusters 2\n",
    .run = run_oltp,
};

static int run_churn(struct arguments *arguments, struct error *err) {
    struct bench_options options = {.design = {.clusters = 1, .modules_per_cluster = 1},
                                    .scale = 0.2,
                                    .runs = 30,
                                    .clients = 16,
                                    .updates = 1000000};
    PROPAGATE(read_options(arguments, &options, err));
    return bench_churn(&options, err);
}

const struct command bench_churn_command = {
    .name = "bench churn",
    .operands = "",
    .summary = "Measure scans, disk use and restarts before and after many single-row updates",
    .flags = (const struct flag[]){{"scale", "S", "the size of the generated data (0.2)", 0},
                                   {"updates", "N", "in all; at least 1% of the rows (1000000)", 0},
                                   {"clients", "N", "connections that update at once (16)", 0},
                                   {"runs", "N", "runs of each scan; the best counts (30)", 0},
                                   DESIGN_FLAGS("1", "1"),
                                   {0}},
    .examples = "  omega bench churn --scale 1 --modules 3\n",
    .run = run_churn,
};

static int run_checkpoint(struct arguments *arguments, struct error *err) {
    struct bench_options options = {
        .design = LOCAL_DEFAULT_DESIGN, .clients = 8, .seconds = 5, .accounts = 1000000};
    PROPAGATE(read_options(arguments, &options, err));
    return bench_checkpoint(&options, err);
}

const struct command bench_checkpoint_command = {
    .name = "bench checkpoint",
    .operands = "",
    .summary = "Measure transfers before, during and after a run of full checkpoints",
    .flags = (const struct flag[]){{"clients", "N", "connections that work at once (8)", 0},
                                   {"seconds", "S", "for each of the three (5)", 0},
                                   {"accounts", "N", "rows to choose among (1000000)", 0},
                                   DESIGN_FLAGS("2", "3"),
                                   {0}},
    .examples = "  omega bench checkpoint --seconds 10\n",
    .run = run_checkpoint,
};

static int run_coord(struct arguments *arguments, struct error *err) {
    uint32_t members = 16, runs = 200;
    PROPAGATE(arguments_count(arguments, "members", 2, ELECTION_MAX_MEMBERS, &members, err));
    PROPAGATE(arguments_count(arguments, "runs", 1, MAX_RUNS, &runs, err));
    bench_coord(members, runs);
    return 0;
}

const struct command bench_coord_command = {
    .name = "bench coord",
    .operands = "",
    .summary = "Compare the election and mutex algorithms by messages and latency",
    .flags = (const struct flag[]){{"members", "N", "how many take part (16)", 0},
                                   {"runs", "N", "elections and lone entries to average (200)", 0},
                                   {0}},
    .examples = "  omega bench coord --members 64\n",
    .run = run_coord,
};

static int run_drill(struct arguments *arguments, struct error *err) {
    struct drill_options options = {.design = LOCAL_DEFAULT_DESIGN,
                                    .seconds = 30,
                                    .ledger_rows = 20000,
                                    .html_path = arguments_text(arguments, "html")};
    PROPAGATE(arguments_design(arguments, &options.design, err));
    PROPAGATE(arguments_choice(arguments, "fault", fault_names, &options.fault, err));
    PROPAGATE(arguments_count(arguments, "seconds", 1, MAX_SECONDS, &options.seconds, err));
    PROPAGATE(arguments_count(arguments, "seed", 0, UINT32_MAX, &options.seed, err));
    PROPAGATE(arguments_count(arguments, "ledger", 1, UINT32_MAX, &options.ledger_rows, err));
    if (options.design.modules_per_cluster < LEAST_FAULT_TOLERANT_CLUSTER)
        return FAIL(err, SQLSTATE_MISUSE, "a cluster needs %d modules to survive the loss of one",
                    LEAST_FAULT_TOLERANT_CLUSTER);
    if (options.fault == FAULT_REBALANCE && options.design.clusters < 2)
        return FAIL(err, SQLSTATE_MISUSE, "a rebalance needs two clusters");
    return drill_run(&options, err);
}

const struct command drill_command = {
    .name = "drill",
    .operands = "",
    .summary = "Break a scratch system under load, and check what its clients saw",
    .flags =
        (const struct flag[]){
            {"fault", "NAME",
             "follower, coordinator, all (these kill), freeze, partition,\n"
             "one-way, slow-disk, wipe; checkpoint or rebalance, which kill\n"
             "a module during that job; mix, of all those (the default);\n"
             "or tamper, which deletes a commit and so must fail",
             0},
            {"seconds", "S", "about how long to go on (30)", 0},
            {"seed", "N", "chooses the faults, their victims and the transfers (0)", 0},
            {"ledger", "ROWS", "how many transfers stay in the system's ledger (20000)", 0},
            {"html", "FILE", "also write the report there, with charts", 0},
            DESIGN_FLAGS("2", "3"),
            {0}},
    .examples = "  omega drill\n"
                "  omega drill --fault coordinator --seconds 60 --set election=ring\n",
    .run = run_drill,
};
