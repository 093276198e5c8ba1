/* sql/catalog/definitions.h: the tables, views and functions that the .sql files here define. */
#pragma once

#include "engine/plan.h"
#include "sql/parse.h"

#define DEFINED_FUNCTION_MAX_PARAMETERS 4

struct defined_relation {
    const char *schema, *name;
    uint32_t oid;                     /* PostgreSQL's, or 0 where no client could depend on it. */
    const PgQuery__SelectStmt *query; /* NULL for a table, which is always empty. */
    struct system_view table;
};

struct defined_function {
    const char *name;
    uint32_t parameter_count;
    struct defined_parameter {
        const char *name;
        enum type_id type;
        const PgQuery__Node *default_value; /* Or NULL. */
    } parameters[DEFINED_FUNCTION_MAX_PARAMETERS];
    enum type_id result;
    const PgQuery__Node *body;
};

struct definitions {
    ARRAY(struct defined_relation) relations;
    ARRAY(struct defined_function) functions;
};

/* For a thread that may parse. The result lives in the arena. */
const struct definitions *definitions_load(struct arena *arena);
/* NULL if there is none. */
const struct defined_relation *definitions_find(const struct definitions *definitions,
                                                const char *schema, const char *name);
