#include "client/charts.h"

#include "client/connection.h"
#include "client/display.h"
#include "client/grid.h"

#define BAR_WIDTH 30

/* Prints the result's rows, each with a bar for its last column. */
static int chart(PGconn *connection, const char *sql, const char *if_empty, FILE *file,
                 struct error *err) {
    PGresult *result = NULL;
    PROPAGATE(connection_query(connection, sql, &result, err));
    if (PQntuples(result) == 0) {
        PQclear(result);
        return FAIL(err, SQLSTATE_UNDEFINED_OBJECT, "%s", if_empty);
    }
    int last = PQnfields(result) - 1;
    int64_t most = 1;
    for (int row = 0; row < PQntuples(result); row++)
        most = MAX(most, result_integer(result, row, last));

    struct grid grid = {0};
    for (int column = 0; column <= last; column++)
        grid_column(&grid, PQfname(result, column),
                    result_is_number(result, column) ? ALIGN_RIGHT : ALIGN_LEFT);
    grid_column(&grid, "", ALIGN_LEFT);
    for (int row = 0; row < PQntuples(result); row++) {
        for (int column = 0; column < last; column++)
            grid_cell(&grid, PQgetvalue(result, row, column));
        int64_t size = result_integer(result, row, last);
        grid_cell(&grid, display_count(&grid.arena, (uint64_t)size));
        grid_cell(&grid, display_bar(&grid.arena, (double)size / (double)most, BAR_WIDTH));
    }
    grid_finish(&grid, file);
    fputc('\n', file);
    PQclear(result);
    return 0;
}

int chart_work(PGconn *connection, FILE *file, struct error *err) {
    return chart(connection,
                 "SELECT module, units, units_stolen AS stolen, bytes_sent, rows_scanned "
                 "FROM omega.last_query_work ORDER BY module",
                 "this connection has not scanned a table yet", file, err);
}

int chart_fragments(PGconn *connection, const char *table, FILE *file, struct error *err) {
    struct arena arena = {0};
    int rc = chart(connection,
                   arena_format(&arena,
                                "SELECT fragment, cluster, home_module, bytes, row_count FROM "
                                "omega.fragments WHERE table_name = %s ORDER BY fragment",
                                quote_text(&arena, table)),
                   arena_format(&arena, "there is no table \"%s\"", table), file, err);
    arena_release(&arena);
    return rc;
}
