/* The page's data: a JSON object with {"rows": [...]} or {"error": "..."} for each section. The
 * visitor's own queries of the system views make it, so it shows no more than SQL would. */
#include <yajl/yajl_gen.h>

#include "server/status/documents.h"

#define STARTED_MS(time) "(extract(epoch FROM " time ") * 1000)::int8 AS started_ms"

struct section {
    const char *name, *query;
};

/* These need no quorum. */
static const struct section status_sections[] = {
    {"modules", "SELECT * FROM omega.modules ORDER BY cluster, module"},
    {"queries", "SELECT *, " STARTED_MS(
                    "started_at") " FROM omega.queries WHERE pid <> pg_backend_pid() "
                                  "ORDER BY state = 'running' DESC, started_at DESC LIMIT 12"},
    {"work", "SELECT * FROM omega.query_work"},
    {"elections",
     "SELECT cluster, epoch, algorithm, winner, sum(messages)::int8 AS messages, "
     "max(duration_us) AS duration_us, " STARTED_MS(
         "min(started_at)") " FROM omega.elections "
                            "WHERE winner IS NOT NULL GROUP BY 1, 2, 3, 4 ORDER BY started_ms DESC LIMIT 8"},
};

static const struct section details_sections[] = {
    {"fragments", "SELECT * FROM omega.fragments ORDER BY table_name, fragment"},
    {"checkpoints",
     "SELECT id, initiator, scheduled::int, participants, attempts, duration_us, " STARTED_MS(
         "taken_at") " FROM omega.checkpoints GROUP BY 1, 2, 3, 4, 5, 6, 7 ORDER BY started_ms DESC LIMIT 8"},
};

static void put_string(yajl_gen json, const char *text) {
    yajl_gen_string(json, (const uint8_t *)text, strlen(text));
}

static void put_cell(yajl_gen json, const PGresult *result, int row, int column) {
    const char *text = PQgetvalue(result, row, column);
    put_string(json, PQfname(result, column));
    if (PQgetisnull(result, row, column))
        yajl_gen_null(json);
    else if (type_is_integer(type_by_oid(PQftype(result, column))))
        yajl_gen_number(json, text, strlen(text));
    else
        put_string(json, text);
}

static void put_rows(yajl_gen json, const PGresult *result) {
    yajl_gen_array_open(json);
    for (int row = 0; row < PQntuples(result); row++) {
        yajl_gen_map_open(json);
        for (int column = 0; column < PQnfields(result); column++)
            put_cell(json, result, row, column);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
}

static void put_section(yajl_gen json, PGconn *sql, const struct section *section) {
    PGresult *result = PQexec(sql, section->query);
    bool has_rows = PQresultStatus(result) == PGRES_TUPLES_OK;
    put_string(json, section->name);
    yajl_gen_map_open(json);
    put_string(json, has_rows ? "rows" : "error");
    if (has_rows)
        put_rows(json, result);
    else
        put_string(json,
                   PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY) ?: PQerrorMessage(sql));
    yajl_gen_map_close(json);
    PQclear(result);
}

static void append_json(void *out, const char *data, size_t size) {
    buffer_put(out, data, size);
}

static void write_sections(const struct module_parts *parts, PGconn *sql,
                           const struct section *sections, size_t count, struct buffer *out) {
    yajl_gen json = yajl_gen_alloc(NULL);
    ASSERT(json && yajl_gen_config(json, yajl_gen_print_callback, append_json, out));
    yajl_gen_map_open(json);
    put_string(json, "module");
    put_string(json, module_name(parts, parts->number));
    for (size_t i = 0; i < count; i++)
        put_section(json, sql, &sections[i]);
    yajl_gen_map_close(json);
    yajl_gen_free(json);
}

void write_status(struct module_parts *parts, PGconn *sql, struct buffer *out) {
    write_sections(parts, sql, status_sections, ARRAY_COUNT(status_sections), out);
}

void write_details(struct module_parts *parts, PGconn *sql, struct buffer *out) {
    write_sections(parts, sql, details_sections, ARRAY_COUNT(details_sections), out);
}
