/* server/admin/mutexes.h: omega.mutex_lock and omega.mutex_unlock, on a connection's thread. */
#pragma once

#include "types/value.h"

struct connection;
struct held_mutex;

/* Both have the signature of system_function's call. */
MUST_CHECK int call_mutex_lock(void *context, const struct value *arguments, struct arena *arena,
                               struct value *out, struct error *err);
MUST_CHECK int call_mutex_unlock(void *context, const struct value *arguments, struct arena *arena,
                                 struct value *out, struct error *err);
void connection_unlock_mutexes(struct connection *connection);

/* For a statement's own use. The wait ends with lock_timeout, statement_timeout or a cancel. The
 * caller ends *out with mutexes_unlock. If the mutex is lost, so is the connection. */
MUST_CHECK int connection_take_mutex(struct connection *connection, const char *name,
                                     struct held_mutex **out, struct error *err);
