/* Turns lines into statements and backslash commands, and runs them. */
#include "cli/shell/shell.h"

#include <errno.h>

#include "cli/command.h"
#include "cli/shell/splitter.h"

#define MAX_SCRIPT_DEPTH 32

static bool run_line(struct shell *shell, struct statement_splitter *splitter, const char *line) {
    const char *start = line + strspn(line, " \t");
    if (*start == '\\' && splitter_open_mark(splitter) == '-')
        return shell_run_backslash(shell, start);
    splitter_add_line(splitter, line);
    for (const char *sql; (sql = splitter_next(splitter)) != NULL;)
        if (!shell_execute(shell, sql))
            return false;
    return true;
}

static bool run_script(struct shell *shell, struct input *input) {
    struct statement_splitter splitter = {0};
    enum input_event event = INPUT_LINE;
    bool succeeded = true;
    while (succeeded && !shell->is_quitting && (event = input_read(input, "")) == INPUT_LINE)
        succeeded = run_line(shell, &splitter, input->line);
    if (event == INPUT_INTERRUPTED || ferror(input->file)) {
        fprintf(stderr, "omega: %s\n",
                event == INPUT_INTERRUPTED ? "interrupted" : strerror(errno));
        succeeded = false;
    } else if (event == INPUT_END && !splitter_is_idle(&splitter)) {
        succeeded = shell_execute(shell, splitter_rest(&splitter));
    }
    if (!succeeded)
        fprintf(stderr, "Stopped at line %ju of %s.\n", (uintmax_t)input->line_number, input->name);
    splitter_release(&splitter);
    return succeeded;
}

bool shell_run_file(struct shell *shell, const char *path) {
    bool is_standard = strcmp(path, "-") == 0;
    if (shell->script_depth == MAX_SCRIPT_DEPTH) {
        fprintf(stderr, "omega: scripts include each other more than %d deep\n", MAX_SCRIPT_DEPTH);
        return false;
    }
    struct input input = {.file = is_standard ? stdin : fopen(path, "re"),
                          .name = is_standard ? "standard input" : path};
    if (input.file == NULL) {
        struct error err;
        error_set_system(&err, errno, "could not read \"%s\"", path);
        print_error(&err);
        return false;
    }
    struct input *outer = shell->input;
    shell->input = &input;
    shell->script_depth++;
    bool succeeded = run_script(shell, &input);
    shell->script_depth--;
    shell->input = outer;
    if (!is_standard)
        fclose(input.file);
    input_release(&input);
    return succeeded;
}

/* As in psql: = starts a statement, and * or ! marks an open or a failed transaction. */
static void format_prompt(const struct shell *shell, const struct statement_splitter *splitter,
                          char *prompt, size_t size) {
    PGTransactionStatusType status = PQtransactionStatus(shell->connection);
    snprintf(prompt, size, "omega%c%s> ",
             splitter_is_idle(splitter) ? '=' : splitter_open_mark(splitter),
             status == PQTRANS_INTRANS   ? "*"
             : status == PQTRANS_INERROR ? "!"
                                         : "");
}

/* What newcomers type, alone on a line. */
static const char *expand_word(const char *typed) {
    if (strcasecmp(typed, "help") == 0)
        return "\\?";
    return strcasecmp(typed, "quit") == 0 || strcasecmp(typed, "exit") == 0 ? "\\q" : typed;
}

/* Pasted text arrives as one piece with several lines. */
static bool run_typed(struct shell *shell, struct statement_splitter *splitter, const char *typed) {
    struct arena arena = {0};
    char *rest = arena_string(&arena, splitter_is_idle(splitter) ? expand_word(typed) : typed);
    bool succeeded = true;
    while (succeeded && rest != NULL && !shell->is_quitting)
        succeeded = run_line(shell, splitter, strsep(&rest, "\n"));
    arena_release(&arena);
    return succeeded;
}

static bool is_edit_command(const char *line) {
    return strcmp(line, "\\e") == 0;
}

/* The edited text takes the place of what has been typed of the statement. */
static void edit_entry(struct shell *shell, struct statement_splitter *splitter,
                       struct buffer *entry) {
    struct error err;
    if (entry->size == 0)
        buffer_text(entry, input_last_statement());
    splitter_release(splitter);
    if (!report(editor_run(entry, &err), &err))
        entry->size = 0;
    else if (!run_typed(shell, splitter, buffer_terminate(entry)))
        splitter_release(splitter);
}

bool shell_run_terminal(struct shell *shell) {
    struct input input = {0};
    struct statement_splitter splitter = {0};
    struct buffer entry = {0};
    char prompt[sizeof "omega=*> "];
    shell->input = &input;
    input_load_history();
    completion_start(shell, &entry);
    puts("Omega " PACKAGE_VERSION ". End a statement with a semicolon; \\? lists the commands.");
    while (!shell->is_quitting) {
        format_prompt(shell, &splitter, prompt, sizeof prompt);
        enum input_event event = input_read(&input, prompt);
        if (event == INPUT_END)
            break;
        if (event == INPUT_LINE && !is_edit_command(input.line))
            buffer_format(&entry, "%s%s", entry.size > 0 ? "\n" : "", input.line);
        if (event == INPUT_LINE && is_edit_command(input.line))
            edit_entry(shell, &splitter, &entry);
        else if (event == INPUT_INTERRUPTED || !run_typed(shell, &splitter, input.line))
            splitter_release(&splitter);
        if (splitter_is_idle(&splitter) && entry.size > 0) {
            input_remember(buffer_terminate(&entry));
            entry.size = 0;
        }
    }
    shell->input = NULL;
    buffer_release(&entry);
    splitter_release(&splitter);
    input_release(&input);
    return true;
}
