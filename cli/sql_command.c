#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/shell/shell.h"

static bool run_sources(struct shell *shell, const struct arguments *arguments) {
    if (arguments_text(arguments, "command") == NULL && arguments_text(arguments, "file") == NULL)
        return isatty(STDIN_FILENO) ? shell_run_terminal(shell) : shell_run_file(shell, "-");
    bool succeeded = true;
    ARRAY_FOR_EACH (flag, &arguments->flags) {
        if (strcmp(flag->name, "file") == 0)
            succeeded = shell_run_file(shell, flag->value);
        else if (strcmp(flag->name, "command") == 0)
            succeeded = flag->value[0] == '\\' ? shell_run_backslash(shell, flag->value)
                                               : shell_execute(shell, flag->value);
        if (!succeeded || shell->is_quitting)
            break;
    }
    return succeeded;
}

static int choose_format(const struct arguments *arguments, struct screen *screen,
                         struct error *err) {
    bool is_csv = arguments_text(arguments, "csv"), is_json = arguments_text(arguments, "json");
    bool is_expanded = arguments_text(arguments, "expanded");
    if (is_csv + is_json + is_expanded > 1)
        return FAIL(err, SQLSTATE_MISUSE, "give only one of --csv, --json and --expanded");
    screen->format = is_csv ? FORMAT_CSV : is_json ? FORMAT_JSON : FORMAT_TABLE;
    screen->expansion = is_expanded ? EXPANSION_ON : EXPANSION_AUTO;
    return 0;
}

static int run_sql(struct arguments *arguments, struct error *err) {
    struct shell shell = {.target = arguments->operands[0], .screen.file = stdout};
    PROPAGATE(choose_format(arguments, &shell.screen, err));
    PROPAGATE(shell_connect(&shell, 0, err));
    bool succeeded = run_sources(&shell, arguments);
    shell_disconnect(&shell);
    PROPAGATE(screen_redirect(&shell.screen, NULL, err));
    return succeeded ? 0 : FAIL(err, SQLSTATE_REPORTED, "a statement failed");
}

const struct command sql_command = {
    .name = "sql",
    .operands = "TARGET",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Run SQL, in a shell or from a script",
    .flags =
        (const struct flag[]){
            {"command", "SQL", "run this and exit; may be repeated and mixed with -f", 'c'},
            {"file", "FILE", "run this script and exit; - is standard input", 'f'},
            {"csv", NULL, "print rows as CSV, with a header", 0},
            {"json", NULL, "print rows as a JSON array of objects", 0},
            {"expanded", NULL, "print each column on a line of its own", 'x'},
            {0}},
    .examples = "  omega sql db\n"
                "  omega sql db -f schema.sql\n"
                "  omega sql db --csv -c 'SELECT * FROM omega.modules'\n",
    .run = run_sql,
};
