/* cli/shell/shell.h: `omega sql`. Its parts report their own errors, since a terminal session goes
 * on after one, and return only whether they succeeded. */
#pragma once

#include "base/codec.h"
#include "cli/shell/input.h"
#include "cli/shell/screen.h"

struct shell {
    const char *target;
    PGconn *connection, *observer;
    struct screen screen;
    bool shows_timing, is_quitting;
    struct input *input; /* What is being read now; also where COPY FROM STDIN reads. */
    struct {
        const char *path; /* While \copy runs with a file. */
        FILE *source;
        bool is_receiving; /* What is typed is rows. */
    } copy;
    uint32_t script_depth;
};

/* execute.c */
MUST_CHECK int shell_connect(struct shell *shell, uint32_t patience_ms, struct error *err);
void shell_disconnect(struct shell *shell);
/* Reconnects if the module has gone. False if that fails, or if a transaction went with it. */
bool shell_check_connection(struct shell *shell);
/* A second connection, for the shell's own questions, which so never touch the user's transaction;
 * or NULL. */
PGconn *shell_observer(struct shell *shell);
/* Sends the text as it is, and prints each result. */
bool shell_execute(struct shell *shell, const char *sql);

/* waiting.c: PQgetResult, with a line of progress if it takes long. */
PGresult *shell_await_result(struct shell *shell);

/* script.c. A script stops at its first error. The path "-" is standard input. */
bool shell_run_file(struct shell *shell, const char *path);
bool shell_run_terminal(struct shell *shell);

/* backslash.c */
/* The line starts with a backslash. */
bool shell_run_backslash(struct shell *shell, const char *line);
/* NULL past the last. */
const char *backslash_name(size_t index);
/* A file's name as typed: ~ is the home folder, and it may be in single quotes. */
const char *unquote_path(struct arena *arena, const char *typed);

/* copy.c */
bool shell_run_copy(struct shell *shell, const char *argument);
void shell_copy_in(struct shell *shell);
bool shell_copy_out(struct shell *shell);

/* describe.c. In a pattern, * stands for any text and ? for a character; "" matches every name. */
/* kinds is a list of pg_class.relkind, in SQL. */
MUST_CHECK int describe_list(struct shell *shell, const char *kinds, const char *pattern,
                             FILE *file, struct error *err);
MUST_CHECK int describe_tables(struct shell *shell, const char *pattern, FILE *file,
                               struct error *err);
MUST_CHECK int describe_schemas(struct shell *shell, FILE *file, struct error *err);
MUST_CHECK int describe_roles(struct shell *shell, FILE *file, struct error *err);

/* completion.c. Borrows both; entry holds the statement's earlier lines. */
void completion_start(struct shell *shell, struct buffer *entry);

/* editor.c: lets the user change the text in $VISUAL or $EDITOR. */
MUST_CHECK int editor_run(struct buffer *text, struct error *err);

/* messages.c */
/* An error or a notice, with a caret under its position in sql, which may be NULL. */
void print_message(const PGresult *result, const char *sql);
/* Prints the error unless rc is 0. Returns whether it is. */
bool report(int rc, const struct error *err);
