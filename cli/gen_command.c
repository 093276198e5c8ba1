#include "bench/generator/generator.h"
#include "cli/command.h"

#define MAX_THREADS 256

static int run_gen(struct arguments *arguments, struct error *err) {
    struct generator_options options = {0};
    const char *folder = arguments_text(arguments, "out");
    if (folder == NULL || arguments_text(arguments, "scale") == NULL)
        return FAIL(err, SQLSTATE_MISUSE, "gen tpch needs --scale and --out");
    PROPAGATE(arguments_number(arguments, "scale", GENERATOR_MIN_SCALE, GENERATOR_MAX_SCALE,
                               &options.scale, err));
    PROPAGATE(arguments_number(arguments, "skew", 0, GENERATOR_MAX_SKEW, &options.skew, err));
    PROPAGATE(arguments_count(arguments, "seed", 0, UINT32_MAX, &options.seed, err));
    PROPAGATE(arguments_count(arguments, "threads", 1, MAX_THREADS, &options.threads, err));
    return generator_write_all(&options, folder, err);
}

const struct command gen_command = {
    .name = "gen tpch",
    .operands = "",
    .summary = "Write a schema and eight tables of TPC-H's shape, with as much skew as asked",
    .flags =
        (const struct flag[]){
            {"scale", "S", "the size: 1 is six million order lines, about 1 GB", 0},
            {"out", "FOLDER", "where schema.sql and the .tbl files go", 0},
            {"skew", "Z", "the exponent of a Zipf distribution (0: uniform)", 0},
            {"seed", "N", "the same seed gives the same files (0)", 0},
            {"threads", "T", "threads to use (one per processor)", 0},
            {0}},
    .examples = "  omega gen tpch --scale 0.1 --skew 1 --out data\n",
    .run = run_gen,
};
