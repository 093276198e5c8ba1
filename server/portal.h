/* server/portal.h: the extended protocol's prepared statements, and its portals: statements with
 * their parameters. Both belong to a connection, which finds them by name; "" is the unnamed one.
 */
#pragma once

#include "base/hash_table.h"
#include "server/execution.h"

struct named {
    const char *name;
    struct hash_link by_name;
    struct link link;
};

/* {0} is empty. */
struct name_table {
    struct hash_table by_name;
    struct list all;
};

struct statement {
    struct named named;
    struct arena arena;
    uint32_t references; /* Its name and its portals. */
    const char *text;
    bool is_parsed;
    const PgQuery__Node *node; /* NULL until it is parsed, and if the text is empty. */
    struct description description;
};

/* It has no name until statement_publish, which closes any other that has that name. */
struct statement *statement_create(struct budget *budget);
void statement_publish(struct connection *connection, struct statement *statement,
                       const char *name);
void statement_release(struct statement *statement);
/* NULL if there is none. */
struct statement *statement_find(struct connection *connection, const char *name);
MUST_CHECK int statement_require(struct connection *connection, const char *name,
                                 struct statement **out, struct error *err);
/* Its portals stay usable. Accepts NULL. */
void statement_close(struct connection *connection, struct statement *statement);
void statements_close_all(struct connection *connection);

enum portal_state { PORTAL_READY, PORTAL_RUN, PORTAL_FAILED };

struct portal {
    struct named named;
    struct arena arena;
    struct statement *statement;
    struct value *parameters;
    struct row_shape shape; /* The statement's, with the formats that the client chose. */
    enum portal_state state;
    struct result result;
    const char *tag; /* Of the run, for when its held rows end. */
    bool has_row_count;
};

/* Closes any other that has the name. */
struct portal *portal_create(struct connection *connection, const char *name,
                             struct statement *statement);
/* NULL if there is none. */
struct portal *portal_find(struct connection *connection, const char *name);
/* Accepts NULL. */
void portal_close(struct connection *connection, struct portal *portal);
void portals_close_all(struct connection *connection);

void portals_and_statements_release(struct connection *connection);
