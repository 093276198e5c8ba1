/* server/admin/mutexes.h: the mutexes that a connection holds. All on its thread. */
#pragma once

#include "base/error.h"

struct connection;
struct held_mutex;

void connection_unlock_mutexes(struct connection *connection);

/* For a statement's own use. The wait ends with lock_timeout, statement_timeout or a cancel. The
 * caller ends *out with mutexes_unlock. If the mutex is lost, so is the connection. */
MUST_CHECK int connection_take_mutex(struct connection *connection, const char *name,
                                     struct held_mutex **out, struct error *err);
