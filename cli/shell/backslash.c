/* The shell's own commands. A new one is a function and a row in the table. */
#include "cli/shell/shell.h"

#include <ctype.h>

#include "cli/command.h"
#include "client/charts.h"
#include "client/display.h"

static bool report(int rc, const struct error *err) {
    if (rc != 0)
        print_error(err);
    return rc == 0;
}

static bool show_work(struct shell *shell, const char *argument UNUSED) {
    struct error err;
    return report(chart_work(shell->connection, stdout, &err), &err);
}

static bool show_skew(struct shell *shell, const char *table) {
    struct error err;
    return report(chart_fragments(shell->connection, table, stdout, &err), &err);
}

static bool show_modules(struct shell *shell, const char *argument UNUSED) {
    return shell_execute(shell, "SELECT cluster, module, state, role, epoch, applied_index "
                                "FROM omega.modules ORDER BY cluster, module");
}

static bool toggle_timing(struct shell *shell, const char *argument) {
    shell->shows_timing = argument[0] == '\0' ? !shell->shows_timing : strcmp(argument, "off") != 0;
    fprintf(stderr, "Timing is %s.\n", shell->shows_timing ? "on" : "off");
    return true;
}

static bool quit(struct shell *shell, const char *argument UNUSED) {
    shell->is_quitting = true;
    return true;
}

static bool show_help(struct shell *shell, const char *argument);

static const struct backslash_command {
    const char *name;
    const char *argument; /* One that it needs, or "". */
    const char *help;
    bool (*run)(struct shell *shell, const char *argument);
} commands[] = {
    {"\\work", "", "each module's share of the last query, and what it stole", show_work},
    {"\\skew", "TABLE", "the rows in each of a table's fragments", show_skew},
    {"\\cluster", "", "the modules, with their states and roles", show_modules},
    {"\\timing", "", "show, or stop showing, how long statements take", toggle_timing},
    {"\\i", "FILE", "run a script", shell_run_file},
    {"\\?", "", "this list", show_help},
    {"\\q", "", "quit", quit},
};

static bool show_help(struct shell *shell UNUSED, const char *argument UNUSED) {
    for (size_t i = 0; i < ARRAY_COUNT(commands); i++)
        printf("  %-8s %-6s %s\n", commands[i].name, commands[i].argument, commands[i].help);
    return true;
}

static bool dispatch(struct shell *shell, const char *name, const char *argument) {
    struct error err;
    error_set(&err, SQLSTATE_MISUSE, "there is no command %s", name);
    error_hint(&err, "\\? lists the commands.");
    for (const struct backslash_command *command = commands;
         command < commands + ARRAY_COUNT(commands); command++) {
        if (strcmp(command->name, name) != 0)
            continue;
        if (command->argument[0] == '\0' || argument[0] != '\0')
            return command->run(shell, argument);
        error_set(&err, SQLSTATE_MISUSE, "%s needs a %s", name, command->argument);
    }
    return report(-1, &err);
}

bool shell_run_backslash(struct shell *shell, const char *line) {
    struct arena arena = {0};
    char *rest = arena_string(&arena, line);
    for (char *last = rest + strlen(rest) - 1; isspace((unsigned char)*last) || *last == ';';
         last--)
        *last = '\0';
    const char *name = strsep(&rest, " \t");
    bool succeeded = dispatch(shell, name, rest != NULL ? rest + strspn(rest, " \t") : "");
    fflush(stdout);
    arena_release(&arena);
    return succeeded;
}
