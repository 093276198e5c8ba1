#include "server/admin/mutexes.h"

#include <poll.h>
#include <stdlib.h>

#include "admin/admin.h"
#include "base/clock.h"
#include "base/log.h"
#include "server/admin/functions.h"
#include "server/connection.h"
#include "server/system/cells.h"

#define MOST_MUTEXES_PER_CONNECTION 100

struct connection_mutex {
    struct held_mutex *held;
    uint64_t depth; /* Each lock needs an unlock of its own. */
    struct link link;
};

struct connection_wait connection_wait_begin(struct connection *connection) {
    int32_t timeout_ms = setting(&connection->settings, SETTING_LOCK_TIMEOUT)->number;
    return (struct connection_wait){
        connection, timeout_ms > 0 ? monotonic_ms() + (uint64_t)timeout_ms : NO_DEADLINE};
}

int connection_wait_check(void *context, struct error *err) {
    const struct connection_wait *wait = context;
    if (monotonic_ms() >= wait->deadline_ms)
        return FAIL(err, SQLSTATE_LOCK_NOT_AVAILABLE, "canceling statement due to lock timeout");
    struct pollfd client = {.fd = wait->connection->wire.socket, .events = POLLRDHUP};
    if (poll(&client, 1, 0) > 0)
        connection_cancel(wait->connection);
    return connection_check_interrupt(wait->connection, err);
}

/* Nothing else would tell the client that it no longer keeps the others out. */
static void end_connection(void *context) {
    struct connection *connection = context;
    log_line(LOG_WARNING, "connection %u is closed, because the lease of its mutex has ended",
             connection->id);
    connection_end(connection, END_NOW);
}

int connection_take_mutex(struct connection *connection, const char *name, struct held_mutex **out,
                          struct error *err) {
    if (connection_holds_mutex(connection, name))
        return FAIL(err, SQLSTATE_WRONG_STATE, "this connection holds the mutex \"%s\" already",
                    name);
    struct connection_wait wait = connection_wait_begin(connection);
    struct mutex_owner owner = {connection_wait_check, &wait, end_connection, connection};
    return mutexes_lock(connection->parts->admin->mutexes, name, &owner, out, err);
}

static struct connection_mutex *find_mutex(const struct connection *connection, const char *name) {
    LIST_FOR_EACH (mutex, &connection->mutexes, struct connection_mutex, link)
        if (strcmp(held_mutex_name(mutex->held), name) == 0)
            return mutex;
    return NULL;
}

bool connection_holds_mutex(const struct connection *connection, const char *name) {
    return find_mutex(connection, name) ||
           (connection->checkpoint && strcmp(name, MUTEX_SYSTEM_JOBS) == 0);
}

static int check_room(const struct connection *connection, struct error *err) {
    uint32_t count = 0;
    LIST_FOR_EACH (mutex, &connection->mutexes, struct connection_mutex, link)
        count++;
    if (count >= MOST_MUTEXES_PER_CONNECTION)
        return FAIL(err, SQLSTATE_LIMIT_EXCEEDED, "a connection can hold at most %d mutexes",
                    MOST_MUTEXES_PER_CONNECTION);
    return 0;
}

static const char *name_of(const struct value *value, struct arena *arena) {
    return arena_format(arena, "%.*s", (int)value->text.size, text_data(&value->text));
}

int call_mutex_lock(void *context, const struct value *arguments, struct arena *arena,
                    struct value *out, struct error *err) {
    struct connection *connection = context;
    if (arguments[0].text.size == 0 || arguments[0].text.size > MUTEX_NAME_MAX)
        return FAIL(err, SQLSTATE_INVALID_PARAMETER,
                    "the name of a mutex must have from 1 to %d bytes", MUTEX_NAME_MAX);
    const char *name = name_of(&arguments[0], arena);
    if (strcmp(name, MUTEX_SYSTEM_JOBS) == 0)
        PROPAGATE(connection_require_administrator(connection, "hold up the system's jobs", err));
    struct connection_mutex *mutex = find_mutex(connection, name);
    if (!mutex) {
        struct held_mutex *held = NULL;
        PROPAGATE(check_room(connection, err));
        PROPAGATE(connection_take_mutex(connection, name, &held, err));
        mutex = NEW(struct connection_mutex);
        mutex->held = held;
        list_append(&connection->mutexes, &mutex->link);
    }
    mutex->depth++;
    *out = text_cell("", arena);
    return 0;
}

static void unlock(struct connection *connection, struct connection_mutex *mutex) {
    list_remove(&connection->mutexes, &mutex->link);
    mutexes_unlock(mutex->held);
    free(mutex);
}

int call_mutex_unlock(void *context, const struct value *arguments, struct arena *arena,
                      struct value *out, UNUSED struct error *err) {
    struct connection *connection = context;
    const char *name = name_of(&arguments[0], arena);
    struct connection_mutex *mutex = find_mutex(connection, name);
    *out = integer_cell(mutex != NULL);
    if (!mutex)
        connection_warn(connection, SQLSTATE_WARNING,
                        arena_format(arena, "you don't hold the mutex \"%s\"", name));
    else if (--mutex->depth == 0)
        unlock(connection, mutex);
    return 0;
}

void connection_unlock_mutexes(struct connection *connection) {
    LIST_FOR_EACH (mutex, &connection->mutexes, struct connection_mutex, link)
        unlock(connection, mutex);
}
