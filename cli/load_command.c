#include <string.h>

#include "base/clock.h"
#include "cli/command.h"
#include "client/display.h"
#include "client/load/load.h"

static int read_separator(const struct arguments *arguments, char *out, struct error *err) {
    const char *text = arguments_text(arguments, "delimiter");
    if (text == NULL)
        return 0;
    if (strcmp(text, "\\t") == 0 || strcmp(text, "tab") == 0)
        text = "\t";
    if (strlen(text) != 1 || strchr("\r\n\"\\", text[0]) != NULL)
        return FAIL(
            err, SQLSTATE_MISUSE,
            "--delimiter must be \"tab\" or one ASCII character, and no quote or backslash");
    *out = text[0];
    return 0;
}

static int read_options(const struct arguments *arguments, struct load_options *out,
                        struct error *err) {
    /* In the order of the enums. */
    static const char *const headers[] = {"detect", "names", "ignore", "none", NULL};
    static const char *const quotes[] = {"detect", "double", "single", "none", NULL};
    static const char *const orders[] = {"detect", "dmy", "mdy", "ymd", NULL};
    static const char *const marks[] = {"detect", "point", "comma", NULL};
    *out = (struct load_options){
        .target = arguments->operands[0],
        .table = arguments->operands[1],
        .paths = (const char *const *)arguments->operands + 2,
        .path_count = arguments->operand_count - 2,
        .create = arguments_text(arguments, "create") != NULL,
        .pad = arguments_text(arguments, "pad") != NULL,
        .null_text = arguments_text(arguments, "null"),
        .encoding = arguments_text(arguments, "encoding"),
        .rejects_path = arguments_text(arguments, "rejects"),
    };
    PROPAGATE(read_separator(arguments, &out->separator, err));
    PROPAGATE(arguments_choice(arguments, "header", headers, &out->header, err));
    PROPAGATE(arguments_choice(arguments, "quote", quotes, &out->quoting, err));
    PROPAGATE(arguments_choice(arguments, "date-order", orders, &out->date_order, err));
    return arguments_choice(arguments, "decimal", marks, &out->decimal_mark, err);
}

static int run_load(struct arguments *arguments, struct error *err) {
    struct load_options options;
    struct load_result result;
    uint64_t start_us = monotonic_us();
    PROPAGATE(read_options(arguments, &options, err));
    PROPAGATE(load_run(&options, &result, err));
    printf("Loaded %s row%s into %s in %.2f s", display_count(&arguments->arena, result.rows),
           result.rows == 1 ? "" : "s", options.table, (double)(monotonic_us() - start_us) / 1e6);
    if (result.rejected_rows > 0)
        printf("; %s set aside in %s", display_count(&arguments->arena, result.rejected_rows),
               options.rejects_path);
    puts(".");
    return 0;
}

const struct command load_command = {
    .name = "load",
    .operands = "TARGET TABLE FILE...",
    .least_operands = 3,
    .most_operands = ANY_NUMBER,
    .summary = "Load CSV, TSV or .tbl files, plain or gzipped, all or nothing",
    .flags =
        (const struct flag[]){
            {"create", NULL, "make the table, if it is missing, with types that fit the files", 0},
            {"rejects", "FILE", "write bad rows there, and load the rest", 0},
            {"pad", NULL, "fill rows that have too few fields with NULL", 0},
            {"null", "TEXT", "the text that means NULL (an empty field)", 0},
            {"encoding", "NAME", "such as windows-1252 or UTF-16 (UTF-8)", 0},
            {"delimiter", "C", "the separator: a character, or tab (detected)", 0},
            {"quote", "KIND", "double, single or none (double; none in .tbl files)", 0},
            {"header", "MODE", "names, ignore or none (detected)", 0},
            {"date-order", "ORDER", "dmy, mdy or ymd (detected)", 0},
            {"decimal", "MARK", "point or comma (detected)", 0},
            {0}},
    .examples = "  omega load db sales sales.csv --create\n"
                "  omega load db orders orders-*.csv.gz --rejects bad.csv\n"
                "  xzcat events.xz | omega load db events -\n",
    .run = run_load,
};
