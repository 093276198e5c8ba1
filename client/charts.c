#include "client/charts.h"

#include <math.h>

#include "client/connection.h"
#include "client/display.h"
#include "client/grid.h"

/* With it, a chart fits 80 columns. */
#define BAR_WIDTH 24
#define OWN_BLOCK "█"
#define STOLEN_BLOCK "▒"

struct extent {
    int64_t most, total;
};

static struct extent extent_of(const PGresult *result, int column) {
    struct extent extent = {0};
    for (int row = 0; row < PQntuples(result); row++) {
        extent.most = MAX(extent.most, result_integer(result, row, column));
        extent.total += result_integer(result, row, column);
    }
    return extent;
}

static double ratio(int64_t part, int64_t whole) {
    return (double)part / (double)MAX(whole, 1);
}

static int query_rows(PGconn *connection, const char *sql, const char *if_empty, PGresult **out,
                      struct error *err) {
    PROPAGATE(connection_query(connection, sql, out, err));
    if (PQntuples(*out) > 0)
        return 0;
    PQclear(*out);
    return FAIL(err, SQLSTATE_UNDEFINED_OBJECT, "%s", if_empty);
}

static struct grid start_grid(const PGresult *result) {
    struct grid grid = {0};
    for (int column = 0; column < PQnfields(result); column++)
        grid_column(&grid, PQfname(result, column),
                    result_is_number(result, column) ? ALIGN_RIGHT : ALIGN_LEFT);
    return grid;
}

static void add_cells(struct grid *grid, const PGresult *result, int row) {
    for (int column = 0; column < PQnfields(result); column++) {
        uint64_t number = (uint64_t)result_integer(result, row, column);
        bool is_bytes = strcmp(PQfname(result, column), "size") == 0 ||
                        strcmp(PQfname(result, column), "sent") == 0;
        grid_cell(grid, !result_is_number(result, column) ? PQgetvalue(result, row, column)
                        : is_bytes ? display_bytes(&grid->arena, (double)number)
                                   : display_count(&grid->arena, number));
    }
}

static const char *work_bar(struct arena *arena, double fraction, double stolen_share) {
    long length = lround(ceil(fraction * BAR_WIDTH));
    long stolen = lround(ceil(stolen_share * (double)length));
    char *bar = arena_new(arena, BAR_WIDTH + 1, strlen(OWN_BLOCK)), *next = bar;
    for (long i = 0; i < length; i++)
        next = stpcpy(next, i < length - stolen ? OWN_BLOCK : STOLEN_BLOCK);
    return bar;
}

int chart_work(PGconn *connection, FILE *file, struct error *err) {
    enum { UNITS = 1, STOLEN, ROWS = 4 };
    PGresult *result = NULL;
    PROPAGATE(query_rows(connection,
                         "SELECT module, units, units_stolen AS stolen, bytes_sent AS sent, "
                         "rows_scanned AS rows FROM omega.last_query_work ORDER BY module",
                         "this connection has not scanned a table yet", &result, err));
    struct extent rows = extent_of(result, ROWS);
    struct grid grid = start_grid(result);
    grid_column(&grid, "share", ALIGN_RIGHT);
    grid_column(&grid, OWN_BLOCK " own " STOLEN_BLOCK " stolen", ALIGN_LEFT);
    for (int row = 0; row < PQntuples(result); row++) {
        int64_t scanned = result_integer(result, row, ROWS);
        add_cells(&grid, result, row);
        grid_format(&grid, "%.0f%%", 100 * ratio(scanned, rows.total));
        grid_cell(&grid, work_bar(&grid.arena, ratio(scanned, rows.most),
                                  ratio(result_integer(result, row, STOLEN),
                                        result_integer(result, row, UNITS))));
    }
    grid_finish(&grid, file);
    fputc('\n', file);
    PQclear(result);
    return 0;
}

static void draw_fragments(const PGresult *result, FILE *file) {
    enum { ROWS = 4 };
    struct extent rows = extent_of(result, ROWS);
    struct grid grid = start_grid(result);
    grid_column(&grid, "", ALIGN_LEFT);
    for (int row = 0; row < PQntuples(result); row++) {
        add_cells(&grid, result, row);
        grid_cell(&grid,
                  display_bar(&grid.arena, ratio(result_integer(result, row, ROWS), rows.most),
                              BAR_WIDTH));
    }
    grid_finish(&grid, file);
    if (rows.total > 0)
        fprintf(file, "The largest fragment has %.1f times the mean.\n",
                ratio(rows.most * PQntuples(result), rows.total));
    fputc('\n', file);
}

int chart_fragments(PGconn *connection, const char *table, FILE *file, struct error *err) {
    struct arena arena = {0};
    PGresult *result = NULL;
    int rc = query_rows(
        connection,
        arena_format(&arena,
                     "SELECT fragment, cluster, home_module AS home, "
                     "bytes AS size, row_count AS rows FROM omega.fragments "
                     "JOIN pg_class c ON relname::text = table_name JOIN pg_namespace n "
                     "ON n.oid = relnamespace AND nspname::text = schema_name "
                     "WHERE c.oid = to_regclass(%s) AND home_module IS NOT NULL ORDER BY 1",
                     quote_text(&arena, table)),
        arena_format(&arena, "there is no table %s", table), &result, err);
    if (rc == 0) {
        draw_fragments(result, file);
        PQclear(result);
    }
    arena_release(&arena);
    return rc;
}

enum { CLUSTER, MODULE, STATE, ROLE, EPOCH, APPLIED, HOST, PORT };

static bool has_text(const PGresult *result, int row, int column, const char *text) {
    return strcmp(PQgetvalue(result, row, column), text) == 0;
}

static bool is_coordinator(const PGresult *modules, int row) {
    return has_text(modules, row, ROLE, "coordinator") && !has_text(modules, row, STATE, "down");
}

static void draw_cluster(const PGresult *modules, int first, int end, FILE *file) {
    int64_t epoch = 0, furthest = 0;
    int name_width = 0;
    bool is_led = false;
    for (int row = first; row < end; row++) {
        epoch = MAX(epoch, result_integer(modules, row, EPOCH));
        furthest = MAX(furthest, result_integer(modules, row, APPLIED));
        name_width = MAX(name_width, PQgetlength(modules, row, MODULE));
        is_led |= is_coordinator(modules, row);
    }
    fprintf(file, "Cluster %s: %sepoch %jd, log index %jd\n", PQgetvalue(modules, first, CLUSTER),
            is_led ? "" : "no coordinator, ", (intmax_t)epoch, (intmax_t)furthest);
    for (int row = first; row < end; row++) {
        bool is_down = has_text(modules, row, STATE, "down");
        char lag[32] = "";
        if (!is_down)
            snprintf(lag, sizeof lag, "lag %jd",
                     (intmax_t)(furthest - result_integer(modules, row, APPLIED)));
        fprintf(file, "%s─ %s %-*s  %-11s  %-11s  %-10s  %s:%s\n", row + 1 < end ? "├" : "└",
                is_down                        ? "×"
                : is_coordinator(modules, row) ? "●"
                                               : "○",
                name_width, PQgetvalue(modules, row, MODULE),
                is_down ? "" : PQgetvalue(modules, row, ROLE), PQgetvalue(modules, row, STATE), lag,
                PQgetvalue(modules, row, HOST), PQgetvalue(modules, row, PORT));
    }
    fputc('\n', file);
}

int chart_clusters(PGconn *connection, FILE *file, struct error *err) {
    PGresult *modules = NULL;
    PROPAGATE(connection_query(connection,
                               "SELECT cluster, module, state, role, epoch, applied_index, host, "
                               "port FROM omega.modules ORDER BY cluster, module",
                               &modules, err));
    for (int first = 0, end = 0; first < PQntuples(modules); first = end) {
        while (end < PQntuples(modules) &&
               has_text(modules, end, CLUSTER, PQgetvalue(modules, first, CLUSTER)))
            end++;
        draw_cluster(modules, first, end, file);
    }
    PQclear(modules);
    return 0;
}
