/* server/admin/functions.h: what the services of admin/ add to SQL. */
#pragma once

#include "sql/bind.h"

struct connection;

/* Gives up the connection's mutexes, and any checkpoint that it has begun. */
void connection_release_admin(struct connection *connection);

typedef int admin_function(void *context, const struct value *arguments, struct arena *arena,
                           struct value *out, struct error *err);
admin_function call_mutex_lock, call_mutex_unlock;
admin_function call_checkpoint_begin, call_checkpoint_read, call_checkpoint_end;
admin_function call_move_fragment, call_join_cluster, call_retire_cluster;

/* clang-format off */
#define ADMIN_FUNCTION_ROWS                                                                   \
    {"omega", "mutex_lock", 1, {TYPE_TEXT}, TYPE_VOID, true, call_mutex_lock},                \
    {"omega", "mutex_unlock", 1, {TYPE_TEXT}, TYPE_BOOL, true, call_mutex_unlock},            \
    {"omega", "move_fragment", 2, {TYPE_INT4, TYPE_INT4}, TYPE_VOID, true,                    \
     call_move_fragment},                                                                     \
    {"omega", "join_cluster", 1, {TYPE_INT4}, TYPE_VOID, true, call_join_cluster},            \
    {"omega", "retire_cluster", 1, {TYPE_INT4}, TYPE_VOID, true, call_retire_cluster},        \
    {"omega", "checkpoint_begin", 0, {0}, TYPE_TEXT, true, call_checkpoint_begin},            \
    {"omega", "checkpoint_read", 3, {TYPE_INT4, TYPE_INT4, TYPE_INT8}, TYPE_TEXT, true,       \
     call_checkpoint_read},                                                                   \
    {"omega", "checkpoint_end", 0, {0}, TYPE_VOID, true, call_checkpoint_end}
/* clang-format on */
