/* The shell's own commands. A new one is a function and a row in the table. */
#include "cli/shell/shell.h"

#include <ctype.h>
#include <readline/tilde.h>
#include <stdlib.h>

#include "cli/command.h"
#include "client/charts.h"

/* One use of a command. */
struct call {
    struct shell *shell;
    const char *argument;
    struct arena arena;
    FILE *file; /* For a command that shows something from the system. */
};

const char *unquote_path(struct arena *arena, const char *typed) {
    char *expanded = tilde_expand_word(typed + (typed[0] == '\''));
    char *path = arena_string(arena, expanded), *next = path;
    free(expanded);
    for (const char *from = path; *from != '\0'; from++)
        if (*from != '\'' || typed[0] != '\'' || *++from == '\'')
            *next++ = *from;
        else
            break;
    *next = '\0';
    return path;
}

static int already_reported(bool succeeded, struct error *err) {
    return succeeded ? 0 : FAIL(err, SQLSTATE_REPORTED, "the command failed");
}

static int show_work(struct call *call, struct error *err) {
    return chart_work(call->shell->connection, call->file, err);
}

static int show_skew(struct call *call, struct error *err) {
    return chart_fragments(call->shell->connection, call->argument, call->file, err);
}

static int show_clusters(struct call *call, struct error *err) {
    return chart_clusters(call->shell->connection, call->file, err);
}

static int describe(struct call *call, struct error *err) {
    return call->argument[0] != '\0'
               ? describe_tables(call->shell, call->argument, call->file, err)
               : describe_list(call->shell, "'r', 'v', 'S'", "", call->file, err);
}

static int list_tables(struct call *call, struct error *err) {
    return describe_list(call->shell, "'r'", call->argument, call->file, err);
}

static int list_views(struct call *call, struct error *err) {
    return describe_list(call->shell, "'v'", call->argument, call->file, err);
}

static int list_indexes(struct call *call, struct error *err) {
    return describe_list(call->shell, "'i'", call->argument, call->file, err);
}

static int list_schemas(struct call *call, struct error *err) {
    return describe_schemas(call->shell, call->file, err);
}

static int list_roles(struct call *call, struct error *err) {
    return describe_roles(call->shell, call->file, err);
}

/* With no argument it turns over. */
static int set_switch(const struct call *call, const char *name, bool *is_on, struct error *err) {
    uint32_t choice = !*is_on;
    if (call->argument[0] != '\0')
        PROPAGATE(settings_parse_choice(name, call->argument,
                                        (const char *const[]){"off", "on", NULL}, &choice, err));
    *is_on = choice;
    fprintf(stderr, "%s is %s.\n", name, *is_on ? "on" : "off");
    return 0;
}

static int set_timing(struct call *call, struct error *err) {
    return set_switch(call, "Timing", &call->shell->shows_timing, err);
}

static int set_pager(struct call *call, struct error *err) {
    bool is_on = !call->shell->screen.avoids_pager;
    PROPAGATE(set_switch(call, "The pager", &is_on, err));
    call->shell->screen.avoids_pager = !is_on;
    return 0;
}

static int set_expansion(struct call *call, struct error *err) {
    static const char *const names[] = {"auto", "on", "off", NULL};
    enum expansion *expansion = &call->shell->screen.expansion;
    if (call->argument[0] == '\0')
        *expansion = *expansion == EXPANSION_ON ? EXPANSION_OFF : EXPANSION_ON;
    else
        PROPAGATE(settings_parse_choice("\\x", call->argument, names, expansion, err));
    fprintf(stderr, "Expanded output is %s.\n", names[*expansion]);
    return 0;
}

static int set_format(struct call *call, struct error *err) {
    static const char *const names[] = {"table", "csv", "json", NULL};
    return settings_parse_choice("\\format", call->argument, names, &call->shell->screen.format,
                                 err);
}

static int redirect(struct call *call, struct error *err) {
    const char *path = unquote_path(&call->arena, call->argument);
    return screen_redirect(&call->shell->screen, path[0] != '\0' ? path : NULL, err);
}

static int include(struct call *call, struct error *err) {
    return already_reported(shell_run_file(call->shell, unquote_path(&call->arena, call->argument)),
                            err);
}

static int copy(struct call *call, struct error *err) {
    return already_reported(shell_run_copy(call->shell, call->argument), err);
}

static int echo(struct call *call, struct error *err UNUSED) {
    fprintf(screen_begin(&call->shell->screen), "%s\n", call->argument);
    screen_end(&call->shell->screen);
    return 0;
}

/* The terminal's loop takes the proper use, since it holds the statement. */
static int edit(struct call *call UNUSED, struct error *err) {
    return FAIL(err, SQLSTATE_MISUSE, "\\e must be typed at the prompt, alone on a line");
}

static int quit(struct call *call, struct error *err UNUSED) {
    call->shell->is_quitting = true;
    return 0;
}

static int show_help(struct call *call, struct error *err);

static const struct backslash_command {
    const char *name;
    const char *argument; /* In square brackets if it may be left out. */
    const char *help;
    int (*run)(struct call *call, struct error *err);
    bool asks_system;
} commands[] = {
    {"\\d", "[NAME]", "describe a table or view, or list them all", describe, true},
    {"\\dt", "[PATTERN]", "list tables; * stands for any text", list_tables, true},
    {"\\dv", "[PATTERN]", "list views; the system's are omega.*", list_views, true},
    {"\\di", "[PATTERN]", "list indexes", list_indexes, true},
    {"\\dn", "", "list schemas", list_schemas, true},
    {"\\du", "", "list roles", list_roles, true},
    {"\\cluster", "", "the clusters, with each module's role and lag", show_clusters, true},
    {"\\skew", "TABLE", "the rows in each of a table's fragments", show_skew, true},
    {"\\work", "", "each module's share of the last query, and what it stole", show_work, true},
    {"\\format", "FORMAT", "print rows as table, csv or json", set_format, false},
    {"\\x", "[MODE]", "a line for each column: on, off or auto", set_expansion, false},
    {"\\pager", "[on|off]", "send long results to $PAGER", set_pager, false},
    {"\\timing", "[on|off]", "show how long statements take", set_timing, false},
    {"\\o", "[FILE]", "send results to a file, or to the screen again", redirect, false},
    {"\\copy", "...", "COPY from or to a file on this host", copy, false},
    {"\\i", "FILE", "run a script", include, false},
    {"\\e", "", "edit this statement, or the last, in $EDITOR", edit, false},
    {"\\echo", "[TEXT]", "print the text", echo, false},
    {"\\?", "", "this list", show_help, false},
    {"\\q", "", "quit", quit, false},
};

const char *backslash_name(size_t index) {
    return index < ARRAY_COUNT(commands) ? commands[index].name : NULL;
}

static int show_help(struct call *call UNUSED, struct error *err UNUSED) {
    for (size_t i = 0; i < ARRAY_COUNT(commands); i++)
        printf("  %-8s %-9s  %s\n", commands[i].name, commands[i].argument, commands[i].help);
    puts("Tab completes a word, Ctrl-R searches the history, and Ctrl-C cancels.");
    return 0;
}

static int run_command(const struct backslash_command *command, struct call *call,
                       struct error *err) {
    if (command->argument[0] == '\0' && call->argument[0] != '\0')
        return FAIL(err, SQLSTATE_MISUSE, "%s takes no argument", command->name);
    if (isupper(command->argument[0]) && call->argument[0] == '\0')
        return FAIL(err, SQLSTATE_MISUSE, "%s needs a %s", command->name, command->argument);
    if (!command->asks_system)
        return command->run(call, err);
    PROPAGATE(already_reported(shell_check_connection(call->shell), err));
    call->file = screen_begin(&call->shell->screen);
    int rc = command->run(call, err);
    screen_end(&call->shell->screen);
    return rc;
}

static int dispatch(const char *name, struct call *call, struct error *err) {
    for (size_t i = 0; i < ARRAY_COUNT(commands); i++)
        if (strcmp(commands[i].name, name) == 0)
            return run_command(&commands[i], call, err);
    error_set(err, SQLSTATE_MISUSE, "there is no command %s", name);
    error_hint(err, "\\? lists the commands.");
    return -1;
}

bool shell_run_backslash(struct shell *shell, const char *line) {
    struct call call = {.shell = shell};
    char *rest = arena_string(&call.arena, line);
    for (char *last = rest + strlen(rest) - 1; isspace((unsigned char)*last) || *last == ';';
         last--)
        *last = '\0';
    char *name = strsep(&rest, " \t");
    name[strcspn(name, "+")] = '\0'; /* In psql it asks for more, and here all is shown. */
    call.argument = rest != NULL ? rest + strspn(rest, " \t") : "";
    struct error err;
    int rc = dispatch(name, &call, &err);
    fflush(stdout);
    if (rc != 0 && !error_is(&err, SQLSTATE_REPORTED))
        print_error(&err);
    arena_release(&call.arena);
    return rc == 0;
}
