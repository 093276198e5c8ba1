/* cli/shell/splitter.h: finds where statements end in text that arrives a line at a time. It knows
 * only what can hide a semicolon: quotes, comments and parentheses. {0} is a new splitter. */
#pragma once

#include "base/codec.h"

enum splitter_state {
    SPLITTER_PLAIN,
    SPLITTER_IN_STRING,
    SPLITTER_IN_ESCAPE_STRING,
    SPLITTER_IN_NAME,
    SPLITTER_IN_DOLLARS,
    SPLITTER_IN_COMMENT,
};

struct statement_splitter {
    struct buffer text;
    size_t start;   /* Of the statement's first token, once has_tokens. */
    size_t scanned; /* What comes before belongs to the statement or has been handed out. */
    bool has_tokens;
    enum splitter_state state;
    uint32_t parentheses, comments; /* Depths. */
    size_t tag, tag_size;           /* Where in text the open dollar quote is. */
};

/* The line has no line break. */
void splitter_add_line(struct statement_splitter *splitter, const char *line);
/* The next whole statement, valid until the next call; or NULL if more lines are needed. */
const char *splitter_next(struct statement_splitter *splitter);
/* At the end of the input: the statement that lacks its semicolon, or NULL. */
const char *splitter_rest(struct statement_splitter *splitter);
/* True between statements. */
bool splitter_is_idle(const struct statement_splitter *splitter);
/* What is open, for a prompt: one of ' " $ * ( or, if nothing is, -. */
char splitter_open_mark(const struct statement_splitter *splitter);
/* Drops everything, and leaves a new splitter. */
void splitter_release(struct statement_splitter *splitter);
