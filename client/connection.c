#include "client/connection.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "client/local/system.h"
#include "types/type.h"

/* A silent module is soon passed over if there are others, but a lone one may only be busy. */
#define SECONDS_FOR_EACH_HOST "3"
#define SECONDS_FOR_A_LONE_HOST "30"
#define RETRY_PAUSE_US 50000

bool target_is_url(const char *target) {
    return strncmp(target, "postgresql://", strlen("postgresql://")) == 0 ||
           strncmp(target, "postgres://", strlen("postgres://")) == 0;
}

static const char *field_or_empty(const PGresult *result, int field) {
    const char *text = PQresultErrorField(result, field);
    return text != NULL ? text : "";
}

int connection_failure(PGconn *connection, const PGresult *result, struct error *err) {
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (sqlstate == NULL) {
        const char *message = PQerrorMessage(connection);
        return FAIL(err, SQLSTATE_CONNECTION_FAILURE, "%.*s", (int)strcspn(message, "\n"), message);
    }
    error_set(err, sqlstate, "%s", field_or_empty(result, PG_DIAG_MESSAGE_PRIMARY));
    error_detail(err, "%s", field_or_empty(result, PG_DIAG_MESSAGE_DETAIL));
    error_hint(err, "%s", field_or_empty(result, PG_DIAG_MESSAGE_HINT));
    error_context(err, "%s", field_or_empty(result, PG_DIAG_CONTEXT));
    return -1;
}

bool connection_left_doubt(const struct error *err) {
    return error_is(err, SQLSTATE_CONNECTION_FAILURE) || error_is(err, SQLSTATE_OUTCOME_UNKNOWN) ||
           error_is(err, SQLSTATE_SHUTTING_DOWN);
}

/* Kept for the process's later connections. */
static const char *typed_password;

static PGconn *try_url(const char *url) {
    /* The URL comes after the defaults, so that it overrides them. */
    const char *const keys[] = {"connect_timeout", "application_name", "client_encoding",
                                "password",        "dbname",           NULL};
    const char *seconds = strchr(url, ',') ? SECONDS_FOR_EACH_HOST : SECONDS_FOR_A_LONE_HOST;
    const char *const values[] = {seconds, "omega", "UTF8", typed_password, url, NULL};
    return PQconnectdbParams(keys, values, true);
}

static int connect_url(const char *url, PGconn **out, struct error *err) {
    PGconn *connection = try_url(url);
    if (PQstatus(connection) != CONNECTION_OK && PQconnectionNeedsPassword(connection) &&
        typed_password == NULL && isatty(STDERR_FILENO)) {
        PQfinish(connection);
        typed_password = getpass("Password: ");
        connection = try_url(url);
    }
    if (PQstatus(connection) != CONNECTION_OK) {
        connection_failure(connection, NULL, err);
        PQfinish(connection);
        return -1;
    }
    *out = connection;
    return 0;
}

int connection_open(const char *target, PGconn **out, struct error *err) {
    if (target_is_url(target))
        return connect_url(target, out, err);
    struct local_system system;
    PROPAGATE(local_open(target, &system, err));
    int rc = connect_url(local_url(&system), out, err);
    if (rc != 0 && local_running_count(&system) == 0 &&
        local_check_here(&system, &(struct error){0}) == 0) {
        error_set(err, SQLSTATE_CONNECTION_FAILURE, "the system in \"%s\" is not running", target);
        error_hint(err, "Start it with: omega up %s", target);
    }
    local_close(&system);
    return rc;
}

int connection_open_patiently(const char *target, uint32_t patience_ms, PGconn **out,
                              struct error *err) {
    uint64_t deadline_ms = monotonic_ms() + patience_ms;
    while (connection_open(target, out, err) != 0) {
        if (!error_is(err, SQLSTATE_CONNECTION_FAILURE) || monotonic_ms() >= deadline_ms)
            return -1;
        usleep(RETRY_PAUSE_US);
    }
    return 0;
}

int connection_query(PGconn *connection, const char *sql, PGresult **out, struct error *err) {
    PGresult *result = PQexec(connection, sql);
    if (PQresultStatus(result) == PGRES_FATAL_ERROR) {
        connection_failure(connection, result, err);
        PQclear(result);
        return -1;
    }
    *out = result;
    return 0;
}

int connection_run(PGconn *connection, const char *sql, struct error *err) {
    PGresult *result = NULL;
    PROPAGATE(connection_query(connection, sql, &result, err));
    PQclear(result);
    return 0;
}

int64_t result_integer(const PGresult *result, int row, int column) {
    const char *text = PQgetvalue(result, row, column);
    return text != NULL ? strtoll(text, NULL, 10) : 0;
}

bool result_is_number(const PGresult *result, int column) {
    enum type_id type = type_by_oid(PQftype(result, column));
    return type_is_integer(type) || type_is_float(type) || type == TYPE_NUMERIC;
}

static const char *quote(struct arena *arena, const char *text, char mark) {
    char *quoted = arena_take(arena, 2 * strlen(text) + sizeof "''");
    char *next = quoted;
    *next++ = mark;
    for (; *text != '\0'; text++) {
        if (*text == mark)
            *next++ = mark;
        *next++ = *text;
    }
    *next++ = mark;
    *next = '\0';
    return quoted;
}

const char *quote_name(struct arena *arena, const char *name) {
    return quote(arena, name, '"');
}

const char *quote_text(struct arena *arena, const char *text) {
    return quote(arena, text, '\'');
}

struct grid result_grid(const PGresult *result) {
    struct grid grid = {0};
    for (int column = 0; column < PQnfields(result); column++)
        grid_column(&grid, PQfname(result, column),
                    result_is_number(result, column) ? ALIGN_RIGHT : ALIGN_LEFT);
    for (int row = 0; row < PQntuples(result); row++)
        for (int column = 0; column < PQnfields(result); column++)
            grid_cell(&grid, PQgetvalue(result, row, column));
    return grid;
}
