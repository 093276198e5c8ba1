/* The `omega` command. Exit status: 0 done, 1 failed, 2 misused. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/manual.h"
#include "cli/packet_commands.h"

#define EXIT_MISUSE 2

static const struct command *const commands[] = {
    &up_command,
    &down_command,
    &status_command,
    &url_command,
    &sql_command,
    &load_command,
    &gen_command,
    &bench_scan_command,
    &bench_skew_command,
    &bench_tpch_command,
    &bench_oltp_command,
    &bench_churn_command,
    &bench_checkpoint_command,
    &bench_coord_command,
    &drill_command,
    &add_module_command,
    &remove_module_command,
    &replace_module_command,
    &add_cluster_command,
    &rebalance_command,
    &remove_cluster_command,
    &recover_command,
    &checkpoint_command,
    &restore_command,
    PACKET_COMMANDS,
    &init_command,
    &init_host_command,
    &module_command,
};

static void print_overview(FILE *file) {
    fputs("Omega is a parallel, replicated, columnar SQL database.\n\n"
          "Usage: omega COMMAND [ARGUMENT]...\n\nCommands:\n",
          file);
    for (size_t i = 0; i < ARRAY_COUNT(commands); i++)
        fprintf(file, "  %-16s  %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nDIR is a local system's folder. TARGET is a DIR or a postgresql:// URL.\n"
          "omega COMMAND --help has its options; omega --version names this version.\n\n"
          "Examples:\n"
          "  omega up db\n"
          "  omega load db sales sales.csv --create\n"
          "  omega sql db -c 'SELECT count(*) FROM sales'\n",
          file);
}

/* How many of the words, which end with NULL, spell the command's name; or 0. */
static int match_words(const struct command *command, char **words) {
    const char *name = command->name;
    size_t size = strcspn(name, " ");
    if (strlen(words[0]) != size || strncmp(words[0], name, size) != 0)
        return 0;
    if (name[size] == '\0')
        return 1;
    return words[1] != NULL && strcmp(words[1], name + size + 1) == 0 ? 2 : 0;
}

static int run_command(const struct command *command, int argc, char **argv) {
    struct error err = {0};
    struct arguments arguments = {0};
    int rc = arguments_parse(command, argc, argv, &arguments, &err);
    if (rc == 0 && arguments_text(&arguments, "help") != NULL)
        command_print_help(command, stdout);
    else if (rc == 0)
        rc = command->run(&arguments, &err);
    arena_release(&arguments.arena);
    if (rc == 0 && (fflush(stdout) != 0 || ferror(stdout)))
        rc = FAIL_SYSTEM(&err, errno, "could not write the output");
    if (rc == 0)
        return EXIT_SUCCESS;

    if (!error_is(&err, SQLSTATE_REPORTED))
        print_error(&err);
    if (!error_is(&err, SQLSTATE_MISUSE))
        return EXIT_FAILURE;
    fprintf(stderr, "See: omega %s --help\n", command->name);
    return EXIT_MISUSE;
}

static bool asks_for_help(const char *word) {
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
}

/* Leaves the process list no more of a URL than its scheme, as the rest may hold a password. */
static void hide_urls(char **argv, struct arena *arena) {
    for (; *argv != NULL; argv++) {
        char *shown = strstr(*argv, "postgresql://") ?: strstr(*argv, "postgres://");
        if (shown == NULL)
            continue;
        *argv = arena_format(arena, "%s", *argv);
        shown = strchr(shown, '/') + strlen("//");
        memset(shown, '*', strlen(shown));
    }
}

static int dispatch(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "--version") == 0) {
        puts("omega " PACKAGE_VERSION);
        return EXIT_SUCCESS;
    }
    if (argc > 1 && strcmp(argv[1], "--manual") == 0) {
        manual_print(commands, ARRAY_COUNT(commands), stdout);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; argc > 1 && i < ARRAY_COUNT(commands); i++) {
        if (argc > 2 && asks_for_help(argv[1]) && match_words(commands[i], argv + 2) > 0) {
            command_print_help(commands[i], stdout);
            return EXIT_SUCCESS;
        }
        int words = match_words(commands[i], argv + 1);
        if (words > 0)
            return run_command(commands[i], argc - words, argv + words);
    }
    if (argc > 1 && (asks_for_help(argv[1]) || asks_for_help(argv[argc - 1]))) {
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    if (argc > 1)
        fprintf(stderr, "omega: unknown or incomplete command \"%s\"\n\n", argv[1]);
    print_overview(stderr);
    return EXIT_MISUSE;
}

int main(int argc, char **argv) {
    struct arena arena = {0};
    hide_urls(argv, &arena);
    int status = dispatch(argc, argv);
    arena_release(&arena);
    return status;
}
