/* A result as a table, as CSV or as JSON. */
#include "cli/shell/screen.h"

#include <ctype.h>
#include <yajl/yajl_gen.h>

#include "client/connection.h"
#include "client/grid.h"
#include "types/type.h"

/* As in COPY, NULL is an empty field and the empty string is "". */
static void print_csv_field(int column, const char *text, bool is_null, FILE *file) {
    if (column > 0)
        putc_unlocked(',', file);
    if (is_null || (text[0] != '\0' && strpbrk(text, ",\"\r\n") == NULL)) {
        fputs_unlocked(text, file);
        return;
    }
    putc_unlocked('"', file);
    for (; *text != '\0'; text++) {
        if (*text == '"')
            putc_unlocked('"', file);
        putc_unlocked(*text, file);
    }
    putc_unlocked('"', file);
}

static void print_csv(const PGresult *result, FILE *file) {
    for (int column = 0; column < PQnfields(result); column++)
        print_csv_field(column, PQfname(result, column), false, file);
    fputc('\n', file);
    for (int row = 0; row < PQntuples(result); row++) {
        for (int column = 0; column < PQnfields(result); column++)
            print_csv_field(column, PQgetvalue(result, row, column),
                            PQgetisnull(result, row, column), file);
        fputc('\n', file);
    }
}

static void put_json_string(yajl_gen json, const char *text) {
    yajl_gen_string(json, (const uint8_t *)text, strlen(text));
}

/* JSON has no NaN or Infinity, so those are strings. */
static void put_json_value(yajl_gen json, const PGresult *result, int row, int column) {
    const char *text = PQgetvalue(result, row, column);
    if (PQgetisnull(result, row, column))
        yajl_gen_null(json);
    else if (type_by_oid(PQftype(result, column)) == TYPE_BOOL)
        yajl_gen_bool(json, text[0] == 't');
    else if (result_is_number(result, column) && isdigit((uint8_t)text[text[0] == '-']))
        yajl_gen_number(json, text, strlen(text));
    else
        put_json_string(json, text);
}

static void write_json(void *file, const char *text, size_t size) {
    fwrite_unlocked(text, 1, size, file);
}

static void print_json(const PGresult *result, FILE *file) {
    yajl_gen json = yajl_gen_alloc(NULL);
    ASSERT(json && yajl_gen_config(json, yajl_gen_print_callback, write_json, file));
    fputc('[', file);
    for (int row = 0; row < PQntuples(result); row++) {
        yajl_gen_reset(json, row > 0 ? ",\n " : NULL);
        yajl_gen_map_open(json);
        for (int column = 0; column < PQnfields(result); column++) {
            put_json_string(json, PQfname(result, column));
            put_json_value(json, result, row, column);
        }
        yajl_gen_map_close(json);
    }
    fputs("]\n", file);
    yajl_gen_free(json);
}

void print_table(const struct screen *screen, const PGresult *result, FILE *file) {
    struct grid grid = result_grid(result);
    grid_fit(&grid, screen_width(screen));
    grid_finish(&grid, file);
}

static void print_aligned(const struct screen *screen, const PGresult *result, FILE *file) {
    struct grid grid = result_grid(result);
    size_t width = screen_width(screen);
    bool expands = screen->expansion == EXPANSION_ON;
    if (!expands && width > 0 && !grid_fit(&grid, width))
        expands = screen->expansion == EXPANSION_AUTO;
    if (expands)
        grid_finish_expanded(&grid, width, file);
    else
        grid_finish(&grid, file);
    fprintf(file, "(%d row%s)\n\n", PQntuples(result), PQntuples(result) == 1 ? "" : "s");
}

void print_rows(const struct screen *screen, const PGresult *result, FILE *file) {
    switch (screen->format) {
    case FORMAT_TABLE:
        print_aligned(screen, result, file);
        break;
    case FORMAT_CSV:
        print_csv(result, file);
        break;
    case FORMAT_JSON:
        print_json(result, file);
        break;
    }
}
