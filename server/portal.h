/* server/portal.h: portals: prepared statements with their parameters, and cursors. They belong to
 * a connection, which finds them by name; "" is the unnamed one. */
#pragma once

#include "server/statement.h"

enum portal_state { PORTAL_READY, PORTAL_RUN, PORTAL_FAILED };

struct portal {
    struct named named;
    struct arena arena;
    uint32_t references;         /* Its name, and an Execute message that is running it. */
    struct statement *statement; /* NULL for a cursor. */
    const char *text;
    struct value *parameters;
    bool returns_rows, is_scrollable, is_holdable;
    struct row_shape shape; /* With the formats that the client chose. */
    enum portal_state state;
    struct result result;
    const char *tag; /* Of the run, for when its held rows end. */
    bool has_row_count;
    bool is_held;             /* It has outlived its transaction. */
    uint64_t statement_count; /* Of that transaction, when the portal was made. */
};

/* Closes any other that has the name. */
struct portal *portal_create(struct connection *connection, const char *name,
                             struct statement *statement);
void portal_release(struct connection *connection, struct portal *portal);
/* NULL if there is none. */
struct portal *portal_find(struct connection *connection, const char *name);
/* Accepts NULL. */
void portal_close(struct connection *connection, struct portal *portal);
void portals_close_all(struct connection *connection);
/* Closes all but the cursors WITH HOLD. */
void portals_commit(struct connection *connection);
/* Closes those that the transaction has made since it had run this many statements. */
void portals_roll_back(struct connection *connection, uint64_t statement_count);

void portals_and_statements_release(struct connection *connection);
