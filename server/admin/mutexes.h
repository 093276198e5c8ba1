/* server/admin/mutexes.h: the mutexes that a connection holds. All on its thread. */
#pragma once

#include "base/error.h"

struct connection;
struct held_mutex;

void connection_unlock_mutexes(struct connection *connection);

bool connection_holds_mutex(const struct connection *connection, const char *name);

/* A wait that ends with lock_timeout, statement_timeout, a cancel, or when the client hangs up. */
struct connection_wait {
    struct connection *connection;
    uint64_t deadline_ms;
};

struct connection_wait connection_wait_begin(struct connection *connection);
MUST_CHECK int connection_wait_check(void *context, struct error *err);

/* For a statement's own use. The caller ends *out with mutexes_unlock. If the mutex is lost, so is
 * the connection. */
MUST_CHECK int connection_take_mutex(struct connection *connection, const char *name,
                                     struct held_mutex **out, struct error *err);
