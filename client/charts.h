/* client/charts.h: the system's views, drawn with bars. */
#pragma once

#include <libpq-fe.h>
#include <stdio.h>

#include "base/error.h"

/* Each module's share of the connection's last query. */
MUST_CHECK int chart_work(PGconn *connection, FILE *file, struct error *err);
/* The rows in each fragment of a table, which is named as in SQL. */
MUST_CHECK int chart_fragments(PGconn *connection, const char *table, FILE *file,
                               struct error *err);
/* Each cluster as a tree of its modules, with their roles and lag. */
MUST_CHECK int chart_clusters(PGconn *connection, FILE *file, struct error *err);
