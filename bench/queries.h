/* bench/queries.h: named queries, from a folder of .sql files or from bench/queries.sql. */
#pragma once

#include "base/array.h"

struct named_query {
    const char *name, *sql;
};

struct query_set {
    ARRAY_FIELDS(struct named_query);
};

/* A NULL folder gives the built-in set. It is never empty, and lives in the arena. */
MUST_CHECK int query_set_read(const char *folder, struct arena *arena, struct query_set *out,
                              struct error *err);
