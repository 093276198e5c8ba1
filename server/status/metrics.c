/* This module's own figures, in Prometheus's text format. */
#include <inttypes.h>

#include "server/activity/activity.h"
#include "server/status/documents.h"
#include "server/system/system.h"

#define US_PER_SECOND 1e6

static void put_heading(struct buffer *out, const char *name, const char *type, const char *help) {
    buffer_format(out, "# HELP omega_%s %s\n# TYPE omega_%s %s\n", name, help, name, type);
}

/* A module's name has no character that a label would need to escape. */
static void put_identity(struct buffer *out, const struct module_parts *parts) {
    put_heading(out, "module_info", "gauge", "Which module this is.");
    buffer_format(out, "omega_module_info{module=\"%s\",cluster=\"%u\",version=\"%s\"} 1\n",
                  own_config(parts)->name, own_config(parts)->cluster, PACKAGE_VERSION);
}

static void put_durations(struct buffer *out, const struct activity_totals *totals) {
    put_heading(out, "query_duration_seconds", "histogram", "How long its clients' queries took.");
    for (uint32_t i = 0; i < ACTIVITY_BUCKET_COUNT; i++)
        buffer_format(out, "omega_query_duration_seconds_bucket{le=\"%g\"} %" PRIu64 "\n",
                      (double)activity_bucket_us(i) / US_PER_SECOND, totals->buckets[i]);
    buffer_format(out,
                  "omega_query_duration_seconds_bucket{le=\"+Inf\"} %" PRIu64 "\n"
                  "omega_query_duration_seconds_sum %.6f\n"
                  "omega_query_duration_seconds_count %" PRIu64 "\n",
                  totals->query_count, (double)totals->duration_us / US_PER_SECOND,
                  totals->query_count);
}

void write_metrics(struct module_parts *parts, UNUSED PGconn *sql, struct buffer *out) {
    struct module_status status = system_own_status(parts);
    struct activity_totals totals = activity_totals(parts->activity);
    struct module_work work = engine_total_work(parts->engine);
    const struct {
        const char *name, *type, *help;
        uint64_t value;
    } metrics[] = {
        {"up", "gauge", "Whether it has caught up and knows its coordinator.",
         status.state == MODULE_UP},
        {"coordinator", "gauge", "Whether it is its cluster's coordinator.", status.is_coordinator},
        {"epoch", "gauge", "Its cluster's epoch, which each new coordinator raises.", status.epoch},
        {"applied_index", "gauge", "The last log entry that it has applied.", status.applied_index},
        {"memory_used_bytes", "gauge", "The cache and the data of statements.",
         parts->memory.budget.used},
        {"memory_limit_bytes", "gauge", "The setting memory_limit.",
         parts->config->settings.memory_limit},
        {"connections", "gauge", "Clients that are signed in.", totals.connection_count},
        {"queries_running", "gauge", "Its clients' queries that are running.",
         totals.running_count},
        {"query_failures_total", "counter", "Its clients' queries that failed.",
         totals.failure_count},
        {"rows_scanned_total", "counter", "Rows that it has scanned, for any gateway.",
         work.rows_scanned},
        {"units_total", "counter", "Units that it has scanned.", work.units},
        {"units_stolen_total", "counter", "Units that it took from a peer.", work.units_stolen},
    };
    put_identity(out, parts);
    for (size_t i = 0; i < ARRAY_COUNT(metrics); i++) {
        put_heading(out, metrics[i].name, metrics[i].type, metrics[i].help);
        buffer_format(out, "omega_%s %" PRIu64 "\n", metrics[i].name, metrics[i].value);
    }
    put_durations(out, &totals);
}
