/* cli/shell/input.h: lines from a script, or from a terminal with editing and history; and Ctrl-C.
 * Signals and readline are the process's own, so there is one terminal input at most. */
#pragma once

#include <libpq-fe.h>
#include <stdio.h>

#include "base/common.h"

struct input {
    FILE *file;       /* Borrowed; NULL for the terminal. */
    const char *name; /* For messages, or NULL. */
    uint64_t line_number;
    char *line; /* The last one, without its line break. */
    size_t capacity;
};

enum input_event { INPUT_LINE, INPUT_INTERRUPTED, INPUT_END };

/* Only a terminal shows the prompt. */
enum input_event input_read(struct input *input, const char *prompt);
void input_release(struct input *input);

/* History is kept in ~/.omega_history, which only its owner can read. */
void input_load_history(void);
/* Passes over a repeat, and an entry that may hold a password. */
void input_remember(const char *entry);
/* The latest entry that is no backslash command, or "". */
const char *input_last_statement(void);

/* From now on Ctrl-C does not end the process, but cancels what this connection runs. Called again
 * whenever the connection changes; with NULL before it is closed. */
void interrupt_watch(PGconn *connection);
/* Whether Ctrl-C was pressed since the last call. */
bool interrupt_take(void);
