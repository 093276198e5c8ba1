/* client/connection.h: libpq with our errors. A target is a local system's folder or a URL.
 * One thread uses a connection at a time. */
#pragma once

#include <libpq-fe.h>

#include "client/grid.h"

bool target_is_url(const char *target);

/* Connects through the first module that answers. The caller ends *out with PQfinish. On a
 * terminal it asks, once, for a password that the URL lacks. */
MUST_CHECK int connection_open(const char *target, PGconn **out, struct error *err);
/* The same, but keeps trying for a while if no module answers or can serve, as in a failover. */
MUST_CHECK int connection_open_patiently(const char *target, uint32_t patience_ms, PGconn **out,
                                         struct error *err);

/* Runs the statements and drops their results. */
MUST_CHECK int connection_run(PGconn *connection, const char *sql, struct error *err);
/* Yields the last statement's result, which the caller ends with PQclear. */
MUST_CHECK int connection_query(PGconn *connection, const char *sql, PGresult **out,
                                struct error *err);
/* Fills err from a failed result, or from the connection if result is NULL. Returns -1. */
int connection_failure(PGconn *connection, const PGresult *result, struct error *err);
/* True if a statement that would have committed may have done so in spite of this error. */
bool connection_left_doubt(const struct error *err);

int64_t result_integer(const PGresult *result, int row, int column);
bool result_is_number(const PGresult *result, int column);
struct grid result_grid(const PGresult *result);
/* The name in double quotes, or the text in single ones, safe to put in a statement. */
const char *quote_name(struct arena *arena, const char *name);
const char *quote_text(struct arena *arena, const char *text);
