/* server/statement.h: prepared statements, from a Parse message or from PREPARE. They belong to a
 * connection, which finds them by name; "" is the unnamed one. */
#pragma once

#include "server/execution.h"
#include "server/name_table.h"

struct statement {
    struct named named;
    struct arena arena, tree;
    uint32_t references; /* Its name and its portals. */
    const char *text;
    bool is_parsed, is_from_sql;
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
/* Fails if the name is taken. */
MUST_CHECK int statement_check_name(struct connection *connection, const char *name,
                                    struct error *err);
/* Its portals stay usable. Accepts NULL. */
void statement_close(struct connection *connection, struct statement *statement);
void statements_close_all(struct connection *connection);

/* Does nothing the second time. The keyed path never needs it. */
MUST_CHECK int statement_parse(struct connection *connection, struct statement *statement,
                               struct error *err);
/* Frees what parsing made. It is parsed again if it runs again. */
void statement_forget_tree(struct statement *statement);
/* Completes the description, whose parameter types may be partly given. */
MUST_CHECK int statement_describe(struct connection *connection, struct statement *statement,
                                  struct error *err);
/* The caller adds the parameters and the result. */
struct execution statement_execution(struct connection *connection,
                                     const struct statement *statement);
/* Leaves the execution's tag NULL if the statement is empty. */
MUST_CHECK int statement_run(struct statement *statement, struct execution *execution,
                             struct error *err);
