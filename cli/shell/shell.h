/* cli/shell/shell.h: `omega sql`. Its parts report their own errors, since a terminal session goes
 * on after one, and return only whether they succeeded. */
#pragma once

#include "base/error.h"
#include "cli/shell/input.h"

enum output_format { OUTPUT_ALIGNED, OUTPUT_CSV };

struct shell {
    const char *target;
    PGconn *connection;
    enum output_format format;
    bool shows_timing, is_quitting;
    struct input *input; /* What is being read now; also where COPY FROM STDIN reads. */
    uint32_t script_depth;
};

/* execute.c */
MUST_CHECK int shell_connect(struct shell *shell, uint32_t patience_ms, struct error *err);
void shell_disconnect(struct shell *shell);
/* Sends the text as it is, and prints each result. Reconnects if the connection is lost. */
bool shell_execute(struct shell *shell, const char *sql);

/* script.c. A script stops at its first error. The path "-" is standard input. */
bool shell_run_file(struct shell *shell, const char *path);
bool shell_run_terminal(struct shell *shell);

/* backslash.c. The line starts with a backslash. */
bool shell_run_backslash(struct shell *shell, const char *line);

/* output.c */
void output_rows(const PGresult *result, enum output_format format);
/* Raw, unless standard output is a terminal. */
void output_data(const char *data, size_t size);
/* An error or a notice, with a caret under its position in sql, which may be NULL. */
void output_message(const PGresult *result, const char *sql);
