/* cli/command.h: a subcommand of `omega`, as data: parsing and --help both come from it.
 * A new command is one of these and a row in main.c. */
#pragma once

#include <stdio.h>

#include "client/local/system.h"

/* The command line is at fault: exit status 2. */
#define SQLSTATE_MISUSE "OM100"
/* The command has told the user already: exit status 1, and nothing more is printed. */
#define SQLSTATE_REPORTED "OM101"

#define ANY_NUMBER UINT32_MAX

struct flag {
    const char *name;
    const char *value; /* What --help calls its value, or NULL if it takes none. */
    const char *help;
    char letter; /* Its short form, or 0. */
};

/* clang-format off */
#define SET_FLAG {"set", "NAME=VALUE", "a setting of omega.conf; may be repeated", 0}
#define DESIGN_FLAGS(clusters, modules)                                           \
    {"clusters", "C", "clusters (" clusters ")", 0},                              \
    {"modules", "M", "modules in each cluster (" modules ")", 0},                 \
    {"threads", "T", "compute threads in each module (a share of the processors)", 0}, \
    SET_FLAG
/* clang-format on */

struct given_flag {
    const char *name;
    const char *value; /* "" if it takes none. */
};

/* The texts are borrowed from argv. */
struct arguments {
    struct arena arena;
    ARRAY(struct given_flag) flags; /* In the order given. */
    char **operands;
    uint32_t operand_count;
};

struct command {
    const char *name; /* One or two words. */
    const char *operands;
    uint32_t least_operands, most_operands;
    const char *summary;
    const struct flag *flags; /* Ends with {0}; or NULL. */
    const char *examples;
    int (*run)(struct arguments *arguments, struct error *err);
};

/* argv[0] is the command's last word. Every command takes --help. */
MUST_CHECK int arguments_parse(const struct command *command, int argc, char **argv,
                               struct arguments *out, struct error *err);
/* The flag's last value, or NULL if it was not given. */
const char *arguments_text(const struct arguments *arguments, const char *name);
/* These leave *out, the default, alone if the flag was not given. */
MUST_CHECK int arguments_count(const struct arguments *arguments, const char *name, uint32_t least,
                               uint32_t most, uint32_t *out, struct error *err);
MUST_CHECK int arguments_number(const struct arguments *arguments, const char *name, double least,
                                double most, double *out, struct error *err);
/* The position of the flag's value among the choices, which end with NULL. */
MUST_CHECK int arguments_choice(const struct arguments *arguments, const char *name,
                                const char *const *choices, uint32_t *out, struct error *err);
/* Applies each --set NAME=VALUE. */
MUST_CHECK int arguments_settings(const struct arguments *arguments, struct settings *settings,
                                  struct error *err);
/* Changes what DESIGN_FLAGS and --port name. */
MUST_CHECK int arguments_design(const struct arguments *arguments, struct local_design *design,
                                struct error *err);
MUST_CHECK int parse_number(const char *name, const char *text, double least, double most,
                            double *out, struct error *err);
/* Blames the error on the command line. Returns -1. */
int misuse(struct error *err);

void command_print_help(const struct command *command, FILE *file);
/* To standard error, in the form that every command uses. */
void print_error(const struct error *err);

extern const struct command up_command, down_command, url_command, status_command, module_command;
extern const struct command init_command, init_host_command, recover_command;
extern const struct command add_module_command, remove_module_command, replace_module_command;
extern const struct command add_cluster_command, rebalance_command, remove_cluster_command;
extern const struct command checkpoint_command, restore_command;
extern const struct command sql_command, load_command, gen_command, drill_command;
extern const struct command bench_scan_command, bench_skew_command, bench_tpch_command,
    bench_oltp_command, bench_churn_command, bench_checkpoint_command, bench_coord_command;
