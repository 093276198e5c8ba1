#include "cli/shell/shell.h"

#include <stdlib.h>
#include <unistd.h>

#include "client/connection.h"
#include "client/display.h"
#include "client/grid.h"

/* How much of a long line is shown on each side of an error's position. */
#define CONTEXT_CHARACTERS 60
#define CSV_FLUSH_BYTES 65536

void output_data(const char *data, size_t size) {
    if (isatty(STDOUT_FILENO))
        display_write(stdout, data, size);
    else
        fwrite(data, 1, size, stdout);
}

/* As in COPY, NULL is an empty field and the empty string is "". */
static void put_csv_field(struct buffer *out, int column, const char *text, bool is_null) {
    if (column > 0)
        buffer_u8(out, ',');
    if (is_null || (text[0] != '\0' && strpbrk(text, ",\"\r\n") == NULL)) {
        buffer_text(out, text);
        return;
    }
    buffer_u8(out, '"');
    for (; *text != '\0'; text++) {
        if (*text == '"')
            buffer_u8(out, '"');
        buffer_u8(out, (uint8_t)*text);
    }
    buffer_u8(out, '"');
}

static void print_csv(const PGresult *result) {
    struct buffer out = {0};
    for (int column = 0; column < PQnfields(result); column++)
        put_csv_field(&out, column, PQfname(result, column), false);
    buffer_u8(&out, '\n');
    for (int row = 0; row < PQntuples(result); row++) {
        if (out.size >= CSV_FLUSH_BYTES) {
            output_data((const char *)out.data, out.size);
            out.size = 0;
        }
        for (int column = 0; column < PQnfields(result); column++)
            put_csv_field(&out, column, PQgetvalue(result, row, column),
                          PQgetisnull(result, row, column));
        buffer_u8(&out, '\n');
    }
    output_data((const char *)out.data, out.size);
    buffer_release(&out);
}

static void print_aligned(const PGresult *result) {
    struct grid grid = {0};
    for (int column = 0; column < PQnfields(result); column++)
        grid_column(&grid, PQfname(result, column),
                    result_is_number(result, column) ? ALIGN_RIGHT : ALIGN_LEFT);
    for (int row = 0; row < PQntuples(result); row++)
        for (int column = 0; column < PQnfields(result); column++)
            grid_cell(&grid, PQgetvalue(result, row, column));
    grid_finish(&grid, stdout);
    printf("(%d row%s)\n\n", PQntuples(result), PQntuples(result) == 1 ? "" : "s");
}

void output_rows(const PGresult *result, enum output_format format) {
    switch (format) {
    case OUTPUT_ALIGNED:
        print_aligned(result);
        break;
    case OUTPUT_CSV:
        print_csv(result);
        break;
    }
}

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
    const char *first = skip_characters(line, spot, column - CONTEXT_CHARACTERS);
    const char *last = skip_characters(spot, line_end, CONTEXT_CHARACTERS);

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

void output_message(const PGresult *result, const char *sql) {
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
