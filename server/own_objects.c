#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "net/net.h"
#include "server/connection.h"
#include "sql/dml/references.h"
#include "sql/dml/sequence_user.h"

/* Each stale plan means that somebody else's DDL has committed. */
#define MAX_ATTEMPTS 10

/* A temporary schema is named for its module, that one's incarnation, and a random number. */
static int write_module_prefix(const struct connection *connection, char *out, size_t size) {
    return snprintf(out, size, TEMPORARY_SCHEMA_ALIAS "_%u_", connection->parts->number);
}

void own_objects_init(struct connection *connection) {
    const struct module_parts *parts = connection->parts;
    struct own_objects *own = &connection->own;
    uint64_t number;
    arc4random_buf(&number, sizeof number);
    size_t used = (size_t)write_module_prefix(connection, own->temporary_schema,
                                              sizeof own->temporary_schema);
    snprintf(own->temporary_schema + used, sizeof own->temporary_schema - used,
             "%" PRIx64 "_%" PRIx64, net_incarnation(parts->net, parts->number), number);
    own->sequences = sequence_user_create(&connection->context);
    connection->context.deferred_checks = deferred_checks_create();
    connection->context.write.leases = parts->leases;
}

void own_objects_begin_statement(struct connection *connection) {
    connection->context.search_path = connection_search_path(connection);
    connection->context.zone = connection_settings_zone(&connection->settings);
    sequence_user_begin_statement(connection->own.sequences);
}

void own_objects_note(struct connection *connection, const struct ddl *ddl) {
    connection->own.has_temporary |= ddl->has_made_temporary;
    connection->own.has_commit_action |= ddl->has_commit_action;
}

typedef int chore(struct connection *connection, struct ddl *ddl, struct error *err);

static int attempt_chore(struct connection *connection, chore *run, struct error *err) {
    struct arena arena = {0};
    struct ddl ddl = {.context = &connection->context, .txn = connection->txn, .arena = &arena};
    int rc = run(connection, &ddl, err);
    arena_release(&arena);
    return rc;
}

/* As a statement of the open transaction. */
static int run_chore(struct connection *connection, chore *run, struct error *err) {
    struct txn *txn = connection->txn;
    uint64_t lock_timeout_ms =
        (uint64_t)setting(&connection->settings, SETTING_LOCK_TIMEOUT)->number;
    own_objects_begin_statement(connection);
    txn_statement_begin(txn,
                        &(struct statement_options){.lock_timeout_us = lock_timeout_ms * 1000});
    int rc = attempt_chore(connection, run, err);
    for (uint32_t attempt = 1; rc != 0 && error_is(err, SQLSTATE_STALE_PLAN); attempt++) {
        if (attempt == MAX_ATTEMPTS)
            TRY(FAIL(err, SQLSTATE_SERIALIZATION_FAILURE,
                     "could not commit, because a table keeps being redefined"));
        txn_statement_redo(txn);
        TRY(txn_sync_catalog(txn, err));
        rc = attempt_chore(connection, run, err);
    }
out:
    txn_statement_end(txn, rc == 0);
    return rc;
}

static int prepare_commit(struct connection *connection, struct ddl *ddl, struct error *err) {
    PROPAGATE(deferred_checks_run(ddl->context, err));
    if (!connection->own.has_commit_action)
        return 0;
    PROPAGATE(txn_sync_catalog(ddl->txn, err));
    PROPAGATE(ddl_run_commit_actions(ddl, err));
    connection->own.has_commit_action = ddl->has_commit_action;
    return 0;
}

int own_objects_before_commit(struct connection *connection, struct error *err) {
    if (!connection->own.has_commit_action &&
        !deferred_checks_are_due(connection->context.deferred_checks))
        return 0;
    return run_chore(connection, prepare_commit, err);
}

void own_objects_end_transaction(struct connection *connection) {
    deferred_checks_clear(connection->context.deferred_checks);
}

/* Also those that this module's earlier incarnations left behind. */
static int drop_temporary(struct connection *connection, struct ddl *ddl, struct error *err) {
    const char *own = connection->own.temporary_schema;
    size_t module_size = (size_t)write_module_prefix(connection, NULL, 0);
    size_t incarnation_size = (size_t)(strrchr(own, '_') + 1 - own);
    PROPAGATE(txn_sync_catalog(ddl->txn, err));
    const struct catalog *catalog = txn_catalog(ddl->txn);
    for (uint32_t i = 0; i < catalog_count(catalog); i++) {
        const struct table_def *schema = catalog_at(catalog, i);
        if (schema->kind == TABLE_SCHEMA && strncmp(schema->name, own, module_size) == 0 &&
            strncmp(schema->name, own, incarnation_size) != 0)
            PROPAGATE(ddl_drop_schema(ddl, schema->name, err));
    }
    return ddl_drop_schema(ddl, own, err);
}

int own_objects_discard(struct connection *connection, bool temporary, bool sequences,
                        struct error *err) {
    if (sequences)
        sequence_user_forget(connection->own.sequences);
    connection->context.search_path = connection_search_path(connection);
    return temporary && connection->own.has_temporary
               ? attempt_chore(connection, drop_temporary, err)
               : 0;
}

void own_objects_release(struct connection *connection) {
    struct error err;
    txn_abort(connection->txn);
    /* A module that is stopping leaves them to its next incarnation. */
    if (connection->own.has_temporary && connection->ending == END_NEVER) {
        txn_begin(connection->txn, &(struct txn_options){0});
        if (run_chore(connection, drop_temporary, &err) != 0 ||
            txn_commit(connection->txn, &err) != 0)
            log_line(LOG_WARNING, "could not drop the temporary tables of a connection: %s",
                     err.message);
    }
    sequence_user_destroy(connection->own.sequences);
    deferred_checks_destroy(connection->context.deferred_checks);
}
