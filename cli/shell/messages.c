/* Errors and notices. */
#include "cli/shell/shell.h"

#include <stdlib.h>

#include "cli/command.h"
#include "client/display.h"

/* How much of a long line is shown on each side of an error's position. */
#define CONTEXT_CHARACTERS 30

/* Steps over up to count characters, but not over the end. */
static const char *skip_characters(const char *text, const char *end, long count) {
    for (; count > 0 && text < end; count--)
        text += PQmblenBounded(text, pg_char_to_encoding("UTF8"));
    return text;
}

/* position counts characters from 1. */
static void print_caret(const char *sql, long position) {
    const char *end = sql + strlen(sql);
    const char *line = sql, *spot = sql;
    long line_number = 1, column = 0;
    for (; position > 1 && spot < end; position--, column++) {
        bool ends_line = *spot == '\n';
        spot = skip_characters(spot, end, 1);
        if (ends_line) {
            line = spot;
            line_number++;
            column = -1;
        }
    }
    const char *line_end = spot + strcspn(spot, "\r\n");
    bool is_short = skip_characters(line, line_end, 2L * CONTEXT_CHARACTERS) == line_end;
    const char *first = is_short ? line : skip_characters(line, spot, column - CONTEXT_CHARACTERS);
    const char *last = skip_characters(first, line_end, 2L * CONTEXT_CHARACTERS);

    struct buffer shown = {0};
    buffer_format(&shown, "LINE %ld: %s", line_number, first > line ? "..." : "");
    display_escape(&shown, first, (size_t)(spot - first), "\t");
    size_t spot_offset = shown.size;
    display_escape(&shown, spot, (size_t)(last - spot), "\t");
    for (size_t i = 0; i < shown.size; i++)
        shown.data[i] = shown.data[i] == '\t' ? ' ' : shown.data[i];
    const char *text = buffer_terminate(&shown);
    fprintf(stderr, "%s%s\n%*s^\n", text, last < line_end ? "..." : "",
            (int)display_width(text, spot_offset), "");
    buffer_release(&shown);
}

static void print_field(const PGresult *result, const char *label, int field) {
    const char *text = PQresultErrorField(result, field);
    if (text == NULL)
        return;
    fprintf(stderr, "%s: ", label);
    display_write(stderr, text, strlen(text));
    fputc('\n', stderr);
}

void print_message(const PGresult *result, const char *sql) {
    const char *severity = PQresultErrorField(result, PG_DIAG_SEVERITY);
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *position = PQresultErrorField(result, PG_DIAG_STATEMENT_POSITION);
    bool has_code = sqlstate != NULL && PQresultStatus(result) == PGRES_FATAL_ERROR;
    char label[32];
    snprintf(label, sizeof label, "%s%s%s", severity != NULL ? severity : "ERROR",
             has_code ? " " : "", has_code ? sqlstate : "");

    fflush(stdout);
    print_field(result, label, PG_DIAG_MESSAGE_PRIMARY);
    if (sql != NULL && position != NULL)
        print_caret(sql, strtol(position, NULL, 10));
    print_field(result, "DETAIL", PG_DIAG_MESSAGE_DETAIL);
    print_field(result, "HINT", PG_DIAG_MESSAGE_HINT);
    print_field(result, "CONTEXT", PG_DIAG_CONTEXT);
}

bool report(int rc, const struct error *err) {
    if (rc != 0)
        print_error(err);
    return rc == 0;
}
