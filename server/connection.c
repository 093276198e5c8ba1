#include "server/connection.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "engine/expr/effort.h"
#include "server/admin/functions.h"
#include "server/allocator.h"
#include "server/extended_query.h"
#include "server/identity.h"
#include "server/sign_in.h"
#include "server/simple_query.h"
#include "sql/parse_size.h"

/* PostgreSQL's limit. The memory budget usually refuses a message long before. */
#define MAX_MESSAGE_SIZE ((size_t)1 << 30)

uint64_t connection_deadline_ms(const struct connection *connection) {
    int32_t timeout_ms = setting(&connection->settings, SETTING_STATEMENT_TIMEOUT)->number;
    return timeout_ms > 0 ? monotonic_ms() + (uint64_t)timeout_ms : NO_DEADLINE;
}

uint64_t connection_start_timeout(struct connection *connection) {
    uint64_t outer_deadline_ms = connection->statement_deadline_ms;
    connection->statement_deadline_ms = MIN(outer_deadline_ms, connection_deadline_ms(connection));
    return outer_deadline_ms;
}

int connection_parse(struct connection *connection, const char *text, struct arena *arena,
                     struct statement_list *out, struct error *err) {
    uint64_t outer_deadline_ms = connection_start_timeout(connection);
    int rc = parse_statements(text, arena, out, err);
    connection->statement_deadline_ms = outer_deadline_ms;
    return rc;
}

int connection_check_interrupt(struct connection *connection, struct error *err) {
    if (atomic_load_explicit(&connection->is_canceled, memory_order_relaxed))
        return FAIL(err, SQLSTATE_CANCELED, "canceling statement due to user request");
    if (connection->statement_deadline_ms != NO_DEADLINE &&
        monotonic_ms() >= connection->statement_deadline_ms)
        return FAIL(err, SQLSTATE_CANCELED, "canceling statement due to statement timeout");
    return 0;
}

static int check_interrupt(struct interrupt *interrupt, struct error *err) {
    return connection_check_interrupt(CONTAINER_OF(interrupt, struct connection, interrupt), err);
}

struct search_path connection_search_path(const struct connection *connection) {
    const struct connection_settings *settings = &connection->settings;
    const struct setting_value *role = connection_role(connection);
    return (struct search_path){
        .setting = setting(settings, SETTING_SEARCH_PATH)->text,
        .user = role->text,
        .temporary_schema = connection->own.temporary_schema,
        .role_id = (uint64_t)role->number,
        .session_role_id = (uint64_t)setting(settings, SETTING_SESSION_AUTHORIZATION)->number};
}

int connection_fresh_catalog(struct connection *connection, const struct catalog **out,
                             struct error *err) {
    if (connection->synced_query != connection->activity.query.id ||
        connection->synced_statement != connection->transaction.statement_count)
        PROPAGATE(txn_sync_catalog(connection->txn, err));
    connection->synced_query = connection->activity.query.id;
    connection->synced_statement = connection->transaction.statement_count;
    *out = txn_catalog(connection->txn);
    return 0;
}

struct connection *connection_create(struct module_parts *parts, struct clients *clients,
                                     int socket) {
    struct connection *connection = NEW(struct connection);
    connection->parts = parts;
    connection->clients = clients;
    wire_init(&connection->wire, socket, &parts->memory.budget, MAX_MESSAGE_SIZE);
    connection_settings_init(&connection->settings);
    connection->txn = txn_create(parts->txn_service);
    connection->keyed_cache = keyed_cache_create(&parts->system);
    connection->arena.budget = &parts->memory.budget;
    connection->interrupt.check = check_interrupt;
    connection->statement_deadline_ms = NO_DEADLINE;
    connection->is_idle = true;
    connection->planner = parts->planner;
    connection->planner.txn = connection->txn;
    connection->context = (struct dml_context){
        .write = {.txn = connection->txn,
                  .txn_service = parts->txn_service,
                  .engine = parts->engine,
                  .pool = parts->pool,
                  .budget = &parts->memory.budget,
                  .map = &parts->map,
                  .load_count = &parts->load_count,
                  .large_writes = &parts->queues.writes,
                  .row_size_limit = row_size_limit_under(parts->memory.limit),
                  .query_options = {.interrupt = &connection->interrupt, .connection = connection}},
        .planner = &connection->planner,
        .system = &parts->system,
    };
    own_objects_init(connection);
    return connection;
}

void connection_destroy(struct connection *connection) {
    portals_and_statements_release(connection);
    own_objects_release(connection);
    transaction_release(&connection->transaction);
    txn_destroy(connection->txn);
    connection_release_admin(connection);
    keyed_cache_destroy(connection->keyed_cache);
    connection_settings_release(&connection->settings);
    arena_release(&connection->arena);
    free(connection->last_work.items);
    close(connection->wire.socket);
    wire_release(&connection->wire);
    turns_end(connection);
    free(connection);
}

void connection_cancel(struct connection *connection) {
    connection->is_canceled = true;
    txn_cancel(connection->txn);
}

/* Shutting the socket down is what wakes a thread that waits on it. */
void connection_end(struct connection *connection, enum ending ending) {
    connection->ending = ending;
    if (ending >= END_NOW)
        connection_cancel(connection);
    if (ending >= END_NOW || connection->is_idle)
        shutdown(connection->wire.socket, ending == END_SILENTLY ? SHUT_RDWR : SHUT_RD);
}

void connection_notify(struct connection *connection, enum severity severity,
                       const struct error *notice) {
    if ((int32_t)severity >= setting(&connection->settings, SETTING_CLIENT_MIN_MESSAGES)->number)
        reply_report(&connection->wire, severity, notice, NULL);
}

void connection_warn(struct connection *connection, const char *sqlstate, const char *message) {
    struct error warning;
    error_set(&warning, sqlstate, "%s", message);
    connection_notify(connection, SEVERITY_WARNING, &warning);
}

static int shutting_down(struct error *err) {
    error_set(err, SQLSTATE_SHUTTING_DOWN, "terminating connection due to administrator command");
    error_hint(err, "If this module is stopping, connect through another one.");
    return -1;
}

static int send_ready(struct connection *connection, struct error *err) {
    struct connection_settings *settings = &connection->settings;
    for (enum setting_id id; connection_settings_next_unreported(settings, &id);)
        reply_parameter_status(&connection->wire, setting_name(id), setting(settings, id)->text);
    reply_ready(&connection->wire, transaction_status(&connection->transaction));
    return wire_flush(&connection->wire, err);
}

static int read_message(struct connection *connection, size_t most_size, struct client_message *out,
                        struct error *err) {
    struct wire *wire = &connection->wire;
    bool is_idle = connection->transaction.state == TRANSACTION_NONE;
    /* In this order, either this thread sees the ending or connection_end sees it idle. */
    connection->is_idle = is_idle;
    if (connection->ending >= (is_idle ? END_WHEN_IDLE : END_NOW))
        return shutting_down(err);

    int32_t timeout_ms =
        setting(&connection->settings, SETTING_IDLE_IN_TRANSACTION_TIMEOUT)->number;
    if (timeout_ms > 0 && transaction_status(&connection->transaction) != STATUS_IDLE)
        wire->deadline_ms = monotonic_ms() + (uint64_t)timeout_ms;
    int rc = wire_read_within(wire, most_size, out, err);
    wire->deadline_ms = NO_DEADLINE;
    atomic_store_explicit(&connection->is_idle, false, memory_order_relaxed);
    if (rc != 0 && connection->ending != END_NEVER)
        return shutting_down(err);
    if (rc != 0 && error_is(err, SQLSTATE_CANCELED))
        return FAIL(err, SQLSTATE_IDLE_IN_TRANSACTION,
                    "terminating connection due to idle-in-transaction timeout");
    /* A cancel that came between statements is meant for one that has ended. */
    atomic_store_explicit(&connection->is_canceled, false, memory_order_relaxed);
    return rc;
}

static int dispatch(struct connection *connection, struct client_message *message,
                    struct error *err) {
    switch (message->type) {
    case FRONTEND_QUERY:
        return simple_query(connection, &message->body, err);
    case FRONTEND_PARSE:
        return extended_parse(connection, &message->body, err);
    case FRONTEND_BIND:
        return extended_bind(connection, &message->body, err);
    case FRONTEND_DESCRIBE:
        return extended_describe(connection, &message->body, err);
    case FRONTEND_EXECUTE:
        return extended_execute(connection, &message->body, err);
    case FRONTEND_CLOSE:
        return extended_close(connection, &message->body, err);
    case FRONTEND_SYNC:
        return transaction_commit_implicit(connection, err);
    case FRONTEND_FLUSH:
        return wire_flush(&connection->wire, err);
    case FRONTEND_FUNCTION_CALL:
        return FAIL(err, SQLSTATE_UNSUPPORTED, "the FunctionCall message is not supported");
    case FRONTEND_COPY_DATA:
    case FRONTEND_COPY_DONE:
    case FRONTEND_COPY_FAIL:
        return 0; /* The rest of a COPY that has failed. */
    default:
        connection->wire.is_broken = true;
        return FAIL(err, SQLSTATE_PROTOCOL_VIOLATION, "invalid frontend message type %d",
                    (int)message->type);
    }
}

static int end_request(struct connection *connection, struct error *err) {
    /* An idle connection keeps its unnamed statement, but not the tree of a large one. */
    struct statement *unnamed =
        connection->turns.statement.weight > 0 ? statement_find(connection, "") : NULL;
    if (unnamed && planning_size(unnamed->text) > 0)
        statement_forget_tree(unnamed);
    turns_end(connection);
    return send_ready(connection, err);
}

/* If the message was refused its turn, err says why. Fails only if the connection cannot go on. */
static int answer(struct connection *connection, struct client_message *message, bool is_refused,
                  struct error *err) {
    if (connection->skips_to_sync && message->type != FRONTEND_SYNC)
        return 0;
    bool ends_request = message->type == FRONTEND_QUERY || message->type == FRONTEND_SYNC ||
                        message->type == FRONTEND_FUNCTION_CALL;
    int rc = is_refused ? -1 : dispatch(connection, message, err);
    if (rc != 0) {
        if (connection->ending >= END_NOW &&
            (connection->wire.is_broken || error_is(err, SQLSTATE_CANCELED)))
            return shutting_down(err);
        if (connection->wire.is_broken)
            return rc;
        if (error_is(err, SQLSTATE_INTERNAL) || error_is(err, SQLSTATE_DATA_CORRUPTED))
            log_line(LOG_ERROR, "connection %u: %s", connection->id, err->message);
        access_censor(txn_catalog(connection->txn), (uint64_t)connection_role(connection)->number,
                      err);
        reply_report(&connection->wire, SEVERITY_ERROR, err, connection->running_text);
        transaction_fail(connection);
    }
    activity_end(connection, rc != 0 ? err : NULL);
    connection->skips_to_sync = rc != 0 && !ends_request;
    connection->running_text = NULL;
    connection_recycle_arena(&connection->arena);
    wire_forget_message(&connection->wire);
    if (ends_request)
        return end_request(connection, err);
    /* A client that waits for a Flush's answers must hear of the error that skips the Flush. */
    return rc != 0 ? wire_flush(&connection->wire, err)
                   : wire_flush_if_full(&connection->wire, err);
}

static int converse(struct connection *connection, struct error *err) {
    PROPAGATE(send_ready(connection, err));
    for (;;) {
        struct client_message message;
        PROPAGATE(read_message(connection, LARGE_MESSAGE_SIZE, &message, err));
        bool is_refused = false;
        if (message.unread_size > 0) {
            is_refused = turn_await_message(connection, message.unread_size, err) != 0;
            PROPAGATE(read_message(connection, SIZE_MAX, &message, err));
        }
        if (message.type == FRONTEND_TERMINATE)
            return 0;
        PROPAGATE(answer(connection, &message, is_refused, err));
    }
}

void connection_serve(struct connection *connection) {
    struct error err;
    bool is_signed_in = false;
    int rc = sign_in(connection, &is_signed_in, &err);
    if (is_signed_in) {
        allocator_rest_thread();
        activity_join(connection);
        effort_heed(&connection->interrupt);
        rc = converse(connection, &err);
        effort_heed(NULL);
        activity_end(connection, rc != 0 ? &err : NULL);
        activity_leave(connection);
    }
    if (rc != 0 && !error_is(&err, SQLSTATE_CONNECTION_FAILURE))
        reply_report(&connection->wire, SEVERITY_FATAL, &err, NULL);
    wire_flush_at_close(&connection->wire);
}
