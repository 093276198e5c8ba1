/* The functions whose results depend on the connection, or that act on it. */
#include <math.h>

#include "base/clock.h"
#include "server/activity/views.h"
#include "server/admin/functions.h"
#include "server/commands/commands.h"
#include "server/identity.h"
#include "server/packet/views.h"
#include "server/system/catalog.h"
#include "server/system/cells.h"
#include "server/system/system.h"

/* Starts the definition of a function with the signature of system_function's call. */
#define SYSTEM_FUNCTION(name)                                                   \
    static int name(UNUSED void *context, UNUSED const struct value *arguments, \
                    UNUSED struct arena *arena, struct value *out, UNUSED struct error *err)

#define CONSTANT_TEXT_FUNCTION(name, text) \
    SYSTEM_FUNCTION(name) {                \
        *out = text_cell(text, arena);     \
        return 0;                          \
    }

CONSTANT_TEXT_FUNCTION(current_database, DATABASE_NAME)
CONSTANT_TEXT_FUNCTION(version, "PostgreSQL " SERVER_VERSION)

SYSTEM_FUNCTION(current_user) {
    *out = text_cell(connection_role(context)->text, arena);
    return 0;
}

SYSTEM_FUNCTION(session_user) {
    const struct connection *connection = context;
    *out = text_cell(setting(&connection->settings, SETTING_SESSION_AUTHORIZATION)->text, arena);
    return 0;
}

SYSTEM_FUNCTION(current_schema) {
    struct search_path path = connection_search_path(context);
    const struct catalog *catalog = NULL;
    PROPAGATE(connection_fresh_catalog(context, &catalog, err));
    struct schema_list schemas = names_schemas(catalog, &path, false, arena);
    *out = schemas.count > 0 ? text_cell(schemas.items[0]->name, arena) : NULL_VALUE;
    return 0;
}

SYSTEM_FUNCTION(transaction_timestamp) {
    const struct connection *connection = context;
    *out = timestamp_cell(connection->transaction.started_wall_us);
    return 0;
}

SYSTEM_FUNCTION(statement_timestamp) {
    const struct connection *connection = context;
    *out = timestamp_cell(connection->transaction.statement_wall_us);
    return 0;
}

SYSTEM_FUNCTION(backend_pid) {
    const struct connection *connection = context;
    *out = integer_cell(connection->id);
    return 0;
}

SYSTEM_FUNCTION(gateway) {
    const struct connection *connection = context;
    *out = text_cell(module_name(connection->parts, connection->parts->number), arena);
    return 0;
}

SYSTEM_FUNCTION(current_setting) {
    struct connection *connection = context;
    enum setting_id id;
    PROPAGATE(connection_settings_find(&connection->settings, string_of(&arguments[0], arena),
                                       false, &id, err));
    *out = text_cell(setting(&connection->settings, id)->text, arena);
    return 0;
}

SYSTEM_FUNCTION(current_setting_or_null) {
    *out = NULL_VALUE;
    int rc = current_setting(context, arguments, arena, out, err);
    return arguments[1].integer ? 0 : rc;
}

SYSTEM_FUNCTION(set_config) {
    struct connection *connection = context;
    enum setting_id id;
    PROPAGATE(connection_settings_find(&connection->settings, string_of(&arguments[0], arena), true,
                                       &id, err));
    PROPAGATE(
        set_setting(context, id, string_of(&arguments[1], arena), arguments[2].integer != 0, err));
    return current_setting(context, arguments, arena, out, err);
}

SYSTEM_FUNCTION(sleep_seconds) {
    const double check_interval_us = 10000;
    double end_us = (double)monotonic_us() + arguments[0].real * 1e6;
    for (double left_us = 0; (left_us = end_us - (double)monotonic_us()) > 0;) {
        nanosleep(&(struct timespec){.tv_nsec = lround(fmin(left_us, check_interval_us) * 1000)},
                  NULL);
        PROPAGATE(connection_check_interrupt(context, err));
    }
    *out = text_cell("", arena);
    return 0;
}

static int signal_backend(struct connection *connection, enum signal_kind kind,
                          const struct value *pid, struct value *out, struct error *err) {
    struct signal signal = {
        .kind = kind, .pid = (uint32_t)pid->integer, .overseer = connection_overseer(connection)};
    bool is_sent = false;
    PROPAGATE(signal_send(connection->parts, &signal, &is_sent, err));
    if (!is_sent)
        connection_warn(
            connection, SQLSTATE_WARNING,
            arena_format(&connection->arena, "PID %d is not a connection", (int32_t)pid->integer));
    *out = integer_cell(is_sent);
    return connection_check_interrupt(connection, err);
}

SYSTEM_FUNCTION(cancel_backend) {
    return signal_backend(context, SIGNAL_CANCEL, &arguments[0], out, err);
}

SYSTEM_FUNCTION(terminate_backend) {
    return signal_backend(context, SIGNAL_TERMINATE, &arguments[0], out, err);
}

enum advisory_flag {
    PAIR = 1 << 0,
    SHARED = 1 << 1,
    XACT = 1 << 2,
    TRIES = 1 << 3,
    UNLOCKS = 1 << 4,
};

static int call_advisory(struct connection *connection, unsigned flags,
                         const struct value *arguments, struct value *out, struct error *err) {
    struct advisory_lock lock = {.key = (uint64_t)arguments[0].integer,
                                 .is_pair = flags & PAIR,
                                 .is_shared = flags & SHARED,
                                 .outlives_transaction = !(flags & XACT)};
    if (lock.is_pair)
        lock.key = lock.key << 32 | (uint32_t)arguments[1].integer;
    bool succeeded = false;
    PROPAGATE(flags & UNLOCKS
                  ? txn_advisory_unlock(connection->txn, &lock, &succeeded, err)
                  : txn_advisory_lock(connection->txn, &lock, !(flags & TRIES), &succeeded, err));
    if (flags & UNLOCKS && !succeeded)
        connection_warn(connection, SQLSTATE_WARNING,
                        lock.is_shared ? "you don't own a lock of type ShareLock"
                                       : "you don't own a lock of type ExclusiveLock");
    *out = flags & (TRIES | UNLOCKS) ? integer_cell(succeeded)
                                     : (struct value){.text = text_of("", 0)};
    return 0;
}

SYSTEM_FUNCTION(advisory_unlock_all) {
    struct connection *connection = context;
    bool was_held = false;
    *out = text_cell("", arena);
    return txn_advisory_unlock(connection->txn, NULL, &was_held, err);
}

/* Each takes one bigint, or two integers. */
#define FOR_ADVISORY_FUNCTIONS(macro)                                                             \
    macro(pg_advisory_lock, 0, TYPE_VOID) macro(pg_advisory_lock_shared, SHARED, TYPE_VOID)       \
        macro(pg_advisory_xact_lock, XACT, TYPE_VOID)                                             \
            macro(pg_advisory_xact_lock_shared, XACT | SHARED, TYPE_VOID)                         \
                macro(pg_try_advisory_lock, TRIES, TYPE_BOOL) macro(pg_try_advisory_lock_shared,  \
                                                                    TRIES | SHARED, TYPE_BOOL)    \
                    macro(pg_try_advisory_xact_lock, TRIES | XACT, TYPE_BOOL)                     \
                        macro(pg_try_advisory_xact_lock_shared, TRIES | XACT | SHARED, TYPE_BOOL) \
                            macro(pg_advisory_unlock, UNLOCKS, TYPE_BOOL)                         \
                                macro(pg_advisory_unlock_shared, UNLOCKS | SHARED, TYPE_BOOL)

#define DEFINE_ADVISORY(name, flags, result)                                \
    SYSTEM_FUNCTION(name) {                                                 \
        return call_advisory(context, flags, arguments, out, err);          \
    }                                                                       \
    SYSTEM_FUNCTION(name##_pair) {                                          \
        return call_advisory(context, (flags) | PAIR, arguments, out, err); \
    }
FOR_ADVISORY_FUNCTIONS(DEFINE_ADVISORY)

#define ADVISORY_ROWS(name, flags, result)             \
    {NULL, #name, 1, {TYPE_INT8}, result, true, name}, \
        {NULL, #name, 2, {TYPE_INT4, TYPE_INT4}, result, true, name##_pair},

const struct system_function system_functions[] = {
    {NULL, "now", .result = TYPE_TIMESTAMPTZ, .call = transaction_timestamp},
    {NULL, "transaction_timestamp", .result = TYPE_TIMESTAMPTZ, .call = transaction_timestamp},
    {NULL, "statement_timestamp", .result = TYPE_TIMESTAMPTZ, .call = statement_timestamp},
    {NULL, "current_user", .result = TYPE_NAME, .call = current_user},
    {NULL, "session_user", .result = TYPE_NAME, .call = session_user},
    {NULL, "current_database", .result = TYPE_NAME, .call = current_database},
    {NULL, "current_schema", .result = TYPE_NAME, .call = current_schema},
    {NULL, "version", .result = TYPE_TEXT, .call = version},
    {NULL, "pg_backend_pid", .result = TYPE_INT4, .call = backend_pid},
    {"omega", "gateway", .result = TYPE_TEXT, .call = gateway},
    {NULL, "current_setting", 1, {TYPE_TEXT}, TYPE_TEXT, false, current_setting},
    {NULL, "current_setting", 2, {TYPE_TEXT, TYPE_BOOL}, TYPE_TEXT, false, current_setting_or_null},
    {NULL, "set_config", 3, {TYPE_TEXT, TYPE_TEXT, TYPE_BOOL}, TYPE_TEXT, true, set_config},
    ADMIN_FUNCTION_ROWS,
    PACKET_FUNCTION_ROWS,
    CATALOG_FUNCTION_ROWS,
    {NULL, "pg_cancel_backend", 1, {TYPE_INT4}, TYPE_BOOL, true, cancel_backend},
    {NULL, "pg_terminate_backend", 1, {TYPE_INT4}, TYPE_BOOL, true, terminate_backend},
    {NULL, "pg_sleep", 1, {TYPE_FLOAT8}, TYPE_VOID, true, sleep_seconds},
    {NULL, "pg_advisory_unlock_all", .result = TYPE_VOID, .has_effect = true,
     .call = advisory_unlock_all},
    FOR_ADVISORY_FUNCTIONS(ADVISORY_ROWS)};

const uint32_t system_function_count = ARRAY_COUNT(system_functions);
