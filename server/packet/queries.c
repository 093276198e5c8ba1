/* A packet's SQL. It is an ordinary client of its own module, signed in as the administrator. */
#include <libpq-fe.h>
#include <poll.h>
#include <stdio.h>

#include "packet/rows.h"
#include "server/activity/views.h"
#include "server/identity.h"
#include "server/packet/station.h"

#define CHECK_INTERVAL_MS 50
#define OPTIONS "-c statement_timeout=5s -c omega.remember_queries=off"

static int fail_as(PGconn *session, const PGresult *result, struct error *err) {
    const char *message =
        PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY) ?: PQerrorMessage(session);
    return FAIL(err, PQresultErrorField(result, PG_DIAG_SQLSTATE) ?: SQLSTATE_CONNECTION_FAILURE,
                "%.*s", (int)strcspn(message, "\n"), message);
}

static int await(PGconn *session, short events, const struct packet_query *query,
                 struct error *err) {
    struct pollfd wait = {.fd = PQsocket(session), .events = events};
    do
        PROPAGATE(query->check(query->context, err));
    while (poll(&wait, 1, CHECK_INTERVAL_MS) <= 0);
    return 0;
}

static void ignore_notice(UNUSED void *context, UNUSED const char *message) {
}

static int sign_in(const struct module_parts *parts, const struct packet_query *query,
                   void **session, struct error *err) {
    char port[8];
    snprintf(port, sizeof port, "%u", own_config(parts)->client_port);
    const char *authority = parts->config->tls.authority;
    const char *const keys[] = {"host",    "port",
                                "user",    "password",
                                "dbname",  "application_name",
                                "options", "client_encoding",
                                "sslmode", "sslrootcert",
                                NULL};
    const char *const values[] = {own_config(parts)->host,
                                  port,
                                  ADMINISTRATOR_NAME,
                                  parts->config->password,
                                  DATABASE_NAME,
                                  PACKET_APPLICATION,
                                  OPTIONS,
                                  "UTF8",
                                  authority ? "verify-full" : "disable",
                                  authority,
                                  NULL};
    PGconn *connection = *session = PQconnectStartParams(keys, values, false);
    PQsetNoticeProcessor(connection, ignore_notice, NULL);
    for (PostgresPollingStatusType status = PGRES_POLLING_WRITING; status != PGRES_POLLING_OK;
         status = PQconnectPoll(connection)) {
        if (PQstatus(connection) == CONNECTION_BAD)
            return fail_as(connection, NULL, err);
        PROPAGATE(
            await(connection, status == PGRES_POLLING_READING ? POLLIN : POLLOUT, query, err));
    }
    return 0;
}

static enum cell_kind kind_of(Oid oid) {
    enum type_id type = type_by_oid(oid);
    if (type_is_integer(type) || type_is_float(type) || type == TYPE_NUMERIC)
        return CELL_NUMBER;
    return type == TYPE_BOOL ? CELL_BOOLEAN : CELL_TEXT;
}

/* The result has one row, or none. */
static int add_row(const PGresult *result, struct buffer *out, struct error *err) {
    if (out->size == 0) {
        buffer_varint(out, (uint64_t)PQnfields(result));
        for (int column = 0; column < PQnfields(result); column++)
            buffer_string(out, PQfname(result, column));
    }
    for (int column = 0; PQntuples(result) > 0 && column < PQnfields(result); column++) {
        size_t size = (size_t)PQgetlength(result, 0, column);
        if (out->size + size > PACKET_MOST_CONTENT)
            return FAIL(err, SQLSTATE_LIMIT_EXCEEDED, "the query's rows take more than %d MB",
                        PACKET_MOST_CONTENT_MB);
        rows_put_cell(out,
                      PQgetisnull(result, 0, column) ? CELL_NULL : kind_of(PQftype(result, column)),
                      PQgetvalue(result, 0, column), size);
    }
    return buffer_check(out, err);
}

/* A failure of the statement itself sets *has_failed, and leaves the session fit for another. */
static int read_results(PGconn *session, const struct packet_query *query, struct buffer *out,
                        bool *has_failed, struct error *err) {
    for (;;) {
        while (PQisBusy(session)) {
            PROPAGATE(await(session, POLLIN, query, err));
            if (!PQconsumeInput(session))
                return fail_as(session, NULL, err);
        }
        PGresult *result = PQgetResult(session);
        if (!result)
            return 0;
        int rc = 0;
        ExecStatusType status = PQresultStatus(result);
        if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT)
            rc = FAIL(err, SQLSTATE_UNSUPPORTED, "a packet cannot use COPY");
        else if (status == PGRES_FATAL_ERROR)
            *has_failed = fail_as(session, result, err) != 0;
        else
            rc = add_row(result, out, err);
        PQclear(result);
        PROPAGATE(rc);
    }
}

/* libpq's own cancel would wait for the doorkeeper, which may be waiting for this thread. */
static void terminate(struct module_parts *parts, PGconn *session) {
    struct signal signal = {.kind = SIGNAL_TERMINATE, .pid = (uint32_t)PQbackendPID(session)};
    struct error ignored;
    bool is_sent;
    UNUSED int rc = signal.pid != 0 ? signal_send(parts, &signal, &is_sent, &ignored) : 0;
}

int station_query(void *context, void **session, const struct packet_query *query,
                  struct buffer *out, struct error *err) {
    struct module_parts *parts = ((struct station *)context)->parts;
    if (!*session)
        PROPAGATE(sign_in(parts, query, session, err));
    if (!PQsendQueryParams(*session, query->sql, (int)query->parameter_count, NULL,
                           query->parameters, NULL, NULL, 0) ||
        !PQsetSingleRowMode(*session))
        return FAIL(err, SQLSTATE_CONNECTION_FAILURE, "this call's connection has ended");
    bool has_failed = false;
    if (read_results(*session, query, out, &has_failed, err) != 0) {
        terminate(parts, *session);
        return -1;
    }
    return has_failed ? -1 : 0;
}

void station_end_session(UNUSED void *context, void *session) {
    PQfinish(session);
}
