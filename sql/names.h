/* sql/names.h: finding schemas and relations by name, along a connection's search path. */
#pragma once

#include "storage/catalog.h"

/* What a connection calls its own temporary schema. */
#define TEMPORARY_SCHEMA_ALIAS "pg_temp"

/* All are borrowed. {0} is the administrator's, with the public schema alone. */
struct search_path {
    const char *setting;          /* As in `"$user", public`. */
    const char *user;             /* What "$user" stands for. */
    const char *temporary_schema; /* The connection's name for one, which need not exist. */
    uint64_t role_id;             /* Whose rights apply. */
    uint64_t session_role_id;
};

struct schema_list {
    ARRAY_FIELDS(const struct table_def *);
};

/* NULL if there is none. */
const struct table_def *names_find_schema(const struct catalog *catalog,
                                          const struct search_path *path, const char *name);
/* The schemas of the path that the role may use, in order. with_temporary puts the temporary one
 * first, as look-ups do, unless the path gives it a place. */
struct schema_list names_schemas(const struct catalog *catalog, const struct search_path *path,
                                 bool with_temporary, struct arena *arena);

/* A table, a view or a sequence; or an index and the table that has it; or nothing. */
struct relation {
    const struct table_def *table;
    const struct index_def *index;
};

/* schema is NULL or "" if none was written. */
struct relation names_find(const struct catalog *catalog, const struct search_path *path,
                           const char *schema, const char *name, struct arena *arena);
/* The same for a name in text, as regclass takes it: `s."T"`. Fails if there is none. */
MUST_CHECK int names_find_text(const struct catalog *catalog, const struct search_path *path,
                               const char *text, struct arena *arena, struct relation *out,
                               struct error *err);

struct identifier_list {
    ARRAY_FIELDS(const char *);
};

/* Splits a list such as `a, "B"`, and folds what is not quoted. False if it is malformed. */
MUST_CHECK bool names_split(const char *text, char separator, struct arena *arena,
                            struct identifier_list *out);
/* The name as SQL would write it: in quotes, unless it is in lower case and no keyword. */
const char *names_quote(const char *name, struct arena *arena);
