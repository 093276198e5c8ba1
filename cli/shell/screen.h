/* cli/shell/screen.h: where results go, and in what form. */
#pragma once

#include <libpq-fe.h>
#include <stdio.h>

#include "base/error.h"

enum row_format { FORMAT_TABLE, FORMAT_CSV, FORMAT_JSON };
enum expansion { EXPANSION_AUTO, EXPANSION_ON, EXPANSION_OFF };

struct screen {
    FILE *file; /* Standard output, or what \o named. */
    enum row_format format;
    enum expansion expansion;
    bool avoids_pager;
    FILE *held; /* For a terminal, the text since screen_begin. */
    char *held_text;
    size_t held_size;
};

/* screen.c */
/* Gives the stream for one result. On a terminal screen_end shows it, with its control characters
 * as escapes, and in the pager if it is too long. */
FILE *screen_begin(struct screen *screen);
void screen_end(struct screen *screen);
/* In columns; 0 if it is no terminal. */
size_t screen_width(const struct screen *screen);
/* To a file, or with NULL to standard output. Fails if the last file could not be written. */
MUST_CHECK int screen_redirect(struct screen *screen, const char *path, struct error *err);

/* rows.c */
void print_rows(const struct screen *screen, const PGresult *result, FILE *file);
/* As a table, whatever the format, and with no count. */
void print_table(const struct screen *screen, const PGresult *result, FILE *file);
