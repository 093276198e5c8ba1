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

static int run_sql(struct arguments *arguments, struct error *err) {
    struct shell shell = {
        .target = arguments->operands[0],
        .format = arguments_text(arguments, "csv") != NULL ? OUTPUT_CSV : OUTPUT_ALIGNED,
    };
    PROPAGATE(shell_connect(&shell, 0, err));
    bool succeeded = run_sources(&shell, arguments);
    shell_disconnect(&shell);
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
            {0}},
    .examples = "  omega sql db\n"
                "  omega sql db -f schema.sql\n"
                "  omega sql db --csv -c 'SELECT * FROM omega.modules'\n",
    .run = run_sql,
};
