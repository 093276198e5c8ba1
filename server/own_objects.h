/* server/own_objects.h: what statements leave with a connection: temporary relations, deferred
 * checks and the current values of sequences. All run on the connection's thread. */
#pragma once

#include "sql/ddl/ddl.h"

struct connection;

struct own_objects {
    char temporary_schema[64]; /* A name that no other connection has, or has had. */
    bool has_temporary;        /* That schema may exist. */
    bool has_commit_action;    /* A table in it may have an ON COMMIT. */
    struct sequence_user *sequences;
};

/* Once the connection's context is filled in. */
void own_objects_init(struct connection *connection);
/* Rolls back what is open, and drops the temporary relations. */
void own_objects_release(struct connection *connection);

void own_objects_begin_statement(struct connection *connection);
/* After a statement of DDL, inside it, and whether or not it has failed. */
void own_objects_note(struct connection *connection, const struct ddl *ddl);
/* Between statements: deferred checks, then ON COMMIT. */
MUST_CHECK int own_objects_before_commit(struct connection *connection, struct error *err);
void own_objects_end_transaction(struct connection *connection);
/* Inside a statement. */
MUST_CHECK int own_objects_discard(struct connection *connection, bool temporary, bool sequences,
                                   struct error *err);
