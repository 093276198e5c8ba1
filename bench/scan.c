#include "bench/rig.h"

#include "bench/bandwidth.h"
#include "client/display.h"
#include "client/grid.h"

/* What a value takes in a plain array. A comment's is its average. */
enum { FLAG_BYTES = 1, DATE_BYTES = 4, KEY_BYTES = 4, NUMBER_BYTES = 8, COMMENT_BYTES = 27 };

static const struct scan_query {
    const char *name;
    uint32_t row_bytes; /* Of the columns that it names. */
    const char *sql;
} queries[] = {
    {"sum", NUMBER_BYTES, "SELECT sum(l_extendedprice) FROM lineitem"},
    {"filter and sum", DATE_BYTES + 3 * NUMBER_BYTES,
     "SELECT sum(l_extendedprice * l_tax) FROM lineitem WHERE l_quantity > 35 AND l_tax >= 0.06 "
     "AND l_receiptdate BETWEEN date '1996-03-01' AND date '1997-08-31'"},
    {"few groups", 2 * FLAG_BYTES + 3 * NUMBER_BYTES,
     "SELECT l_linestatus, l_returnflag, count(*), avg(l_quantity), "
     "sum(l_extendedprice * (1 - l_discount)) FROM lineitem GROUP BY 1, 2"},
    {"many groups", KEY_BYTES + NUMBER_BYTES,
     "SELECT l_suppkey, sum(l_quantity) FROM lineitem GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10"},
    {"text search", COMMENT_BYTES,
     "SELECT count(*) FROM lineitem WHERE l_comment LIKE '%overdue%invoices%'"},
};

static int print_table_size(struct rig *rig, double *row_count, struct error *err) {
    PGresult *result = NULL;
    PROPAGATE(connection_query(
        rig->systems[0].connection,
        "SELECT sum(row_count), sum(bytes) FROM omega.fragments WHERE table_name = 'lineitem'",
        &result, err));
    *row_count = (double)result_integer(result, 0, 0);
    printf("%s rows, stored in %s, on %s.\n", display_count(&rig->arena, (uint64_t)*row_count),
           display_bytes(&rig->arena, (double)result_integer(result, 0, 1)),
           rig_describe(rig, &rig->systems[0]));
    PQclear(result);
    return 0;
}

static void print_figures(const struct timing *timings, double row_count, double bandwidth) {
    struct grid grid = {0};
    printf("Memory bandwidth: %s/s.\n\n", display_bytes(&grid.arena, bandwidth));
    grid_column(&grid, "query", ALIGN_LEFT);
    grid_column(&grid, "ms", ALIGN_RIGHT);
    grid_column(&grid, "million rows/s", ALIGN_RIGHT);
    grid_column(&grid, "bytes/s", ALIGN_RIGHT);
    grid_column(&grid, "of bandwidth", ALIGN_RIGHT);
    for (size_t i = 0; i < ARRAY_COUNT(queries); i++) {
        double rows_per_second = row_count * 1000 / timings[i].best_ms;
        double bytes_per_second = rows_per_second * queries[i].row_bytes;
        grid_cell(&grid, queries[i].name);
        grid_format(&grid, "%.2f", timings[i].best_ms);
        grid_format(&grid, "%.1f", rows_per_second / 1e6);
        grid_cell(&grid, display_bytes(&grid.arena, bytes_per_second));
        grid_format(&grid, "%.0f%%", 100 * bytes_per_second / bandwidth);
    }
    grid_finish(&grid, stdout);
    puts("\nBytes are what the query's columns would take as plain arrays. They are held in less,\n"
         "so a scan can pass 100%.");
}

static int run_scans(struct rig *rig, struct error *err) {
    double bandwidth = 0, row_count = 0;
    struct timing timings[ARRAY_COUNT(queries)] = {0};
    PROPAGATE(bandwidth_measure(&bandwidth, err));
    PROPAGATE(rig_load(rig, 0, "lineitem", err));
    PROPAGATE(print_table_size(rig, &row_count, err));
    for (uint32_t run = 0; run < rig->options->runs; run++)
        for (size_t i = 0; i < ARRAY_COUNT(queries); i++)
            PROPAGATE(rig_time(rig->systems[0].connection, true, queries[i].sql, &timings[i], err));
    print_figures(timings, row_count, bandwidth);
    return 0;
}

int bench_scan(const struct bench_options *options, struct error *err) {
    return rig_run(options, &options->design, 1, run_scans, err);
}
