/* server/admin/functions.h: what the services of admin/ add to SQL. */
#pragma once

#include "sql/bind.h"

struct connection;

/* Gives up the connection's mutexes. */
void connection_release_admin(struct connection *connection);

typedef int admin_function(void *context, const struct value *arguments, struct arena *arena,
                           struct value *out, struct error *err);
admin_function call_mutex_lock, call_mutex_unlock;

/* clang-format off */
#define ADMIN_FUNCTION_ROWS                                                      \
    {"omega", "mutex_lock", 1, {TYPE_TEXT}, TYPE_VOID, true, call_mutex_lock},   \
    {"omega", "mutex_unlock", 1, {TYPE_TEXT}, TYPE_BOOL, true, call_mutex_unlock}
/* clang-format on */
