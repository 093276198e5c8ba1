/* server/connection.h: one client, from its first byte to its last. A connection belongs to the
 * thread that serves it, but for the calls that say otherwise. */
#pragma once

#include "server/activity/activity.h"
#include "server/own_objects.h"
#include "server/parts.h"
#include "server/portal.h"
#include "server/protocol/replies.h"
#include "server/roles.h"
#include "server/settings.h"
#include "server/transaction.h"
#include "sql/dml/keyed.h"

/* How urgently the module wants a connection gone. */
enum ending {
    END_NEVER,
    END_WHEN_IDLE, /* Once no transaction is open. */
    END_NOW,
    END_SILENTLY, /* The client does not read, so it cannot even be told. */
};

struct connection {
    struct module_parts *parts;
    struct clients *clients;
    struct wire wire;
    uint32_t id, cancel_secret; /* Both 0 until it has signed in. The id names its module. */
    struct connection_settings settings;
    struct txn *txn;
    struct transaction transaction;
    struct list mutexes;
    struct checkpoint *checkpoint; /* That it is copying, or NULL. */
    struct planner_context planner;
    struct dml_context context; /* Its query options follow the settings at each statement. */
    struct own_objects own;
    struct keyed_cache *keyed_cache;
    struct name_table statements, portals;
    struct portal *spare_portal; /* The last one closed, so that the next allocates nothing. */
    struct arena arena;          /* For one message. */
    struct turns turns;
    const char *running_text;            /* What the position of an error is in, or NULL. */
    bool skips_to_sync;                  /* An extended-protocol message has failed. */
    ARRAY(struct module_work) last_work; /* Of the modules that took part in the last query. */
    struct activity_entry activity;
    uint64_t synced_query, synced_statement; /* The last to call connection_fresh_catalog. */

    struct interrupt interrupt;
    uint64_t statement_deadline_ms;
    atomic_bool is_canceled;
    atomic_bool is_idle; /* It waits for the client, with no transaction open. */
    _Atomic enum ending ending;
};

/* Takes the socket. */
struct connection *connection_create(struct module_parts *parts, struct clients *clients,
                                     int socket);
/* Signs the client in, and answers it until either side ends the connection. */
void connection_serve(struct connection *connection);
/* Aborts the open transaction, and closes the socket. */
void connection_destroy(struct connection *connection);

/* Any thread may call these two. */
void connection_cancel(struct connection *connection);
void connection_end(struct connection *connection, enum ending ending);

/* Valid until a setting changes. */
struct search_path connection_search_path(const struct connection *connection);

/* For what reads the catalog as data. It has every change that was acknowledged before the
 * statement began, and lives as long as that. */
MUST_CHECK int connection_fresh_catalog(struct connection *connection, const struct catalog **out,
                                        struct error *err);

/* Sends a notice or a warning, unless client_min_messages hides it. */
void connection_notify(struct connection *connection, enum severity severity,
                       const struct error *notice);
void connection_warn(struct connection *connection, const char *sqlstate, const char *message);
/* When statement_timeout would end what starts now, or NO_DEADLINE. */
uint64_t connection_deadline_ms(const struct connection *connection);
/* For a step before a statement begins. Returns the deadline to put back after it. */
uint64_t connection_start_timeout(struct connection *connection);
/* parse_statements, under statement_timeout. */
MUST_CHECK int connection_parse(struct connection *connection, const char *text,
                                struct arena *arena, struct statement_list *out, struct error *err);
/* Fails after a cancel, or once statement_timeout has passed. */
MUST_CHECK int connection_check_interrupt(struct connection *connection, struct error *err);

/* Empties an arena for the next statement. It keeps little, since many connections may idle. */
static inline void connection_recycle_arena(struct arena *arena) {
    enum { KEPT_SIZE = 32 * 1024 };
    if (arena->size > KEPT_SIZE)
        arena_release(arena);
    else
        arena_reset(arena);
}
