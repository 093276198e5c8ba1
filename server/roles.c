#include "server/roles.h"

#include <stdio.h>

#include "server/connection.h"
#include "sql/access/access.h"

#define LOOK_UP_TIMEOUT_US (10 * UINT64_C(1000000))

/* Its salt is the same at every try and on every module, as a real one's is. */
static void make_decoy(const struct config *config, const char *name, struct scram_verifier *out) {
    uint8_t zeros[SCRAM_KEY_SIZE] = {0}, system_mac[SCRAM_KEY_SIZE], hash[SCRAM_KEY_SIZE];
    scram_sign(zeros, config->secret, system_mac);
    scram_sign(system_mac, name, hash);
    memcpy(out->salt, hash, SCRAM_SALT_SIZE);
}

static void read_account(const struct catalog *catalog, const char *name, struct account *out) {
    const struct table_def *role = access_find_role(catalog, name);
    if (!role || !role->role.password)
        return;
    out->exists = password_read(role->role.password, &out->verifier);
    out->role_id = role->id;
    out->is_administrator = role->role.is_administrator;
    out->can_sign_in = role->role.can_sign_in;
    out->can_connect = access_rights(catalog, role->id, access_database(catalog)) & RIGHT_CONNECT;
}

int account_find(struct connection *connection, const char *name, struct account *out,
                 struct error *err) {
    const struct module_parts *parts = connection->parts;
    if (strcmp(name, ADMINISTRATOR_NAME) == 0) {
        *out = (struct account){true, parts->verifier, ADMINISTRATOR_ID, true, true, true};
        return 0;
    }
    *out = (struct account){0};
    make_decoy(parts->config, name, &out->verifier);
    txn_statement_begin(connection->txn,
                        &(struct statement_options){.statement_timeout_us = LOOK_UP_TIMEOUT_US});
    int rc = txn_sync_catalog(connection->txn, err);
    if (rc == 0)
        read_account(txn_catalog(connection->txn), name, out);
    txn_statement_end(connection->txn, true);
    return rc == 0 ? 0
                   : FAIL(err, SQLSTATE_UNAVAILABLE,
                          "could not look up the role, as this module's cluster has no quorum");
}

static void put_setting(struct connection *connection, enum setting_id id, enum setting_scope scope,
                        int32_t number, const char *text) {
    struct setting_value value = {.number = number};
    snprintf(value.text, sizeof value.text, "%s", text);
    connection_settings_put(&connection->settings, id, scope, value);
}

static void show_power(struct connection *connection, enum setting_scope scope,
                       bool is_administrator) {
    put_setting(connection, SETTING_IS_SUPERUSER, scope, 0, is_administrator ? "on" : "off");
}

int account_enter(struct connection *connection, const char *name, const struct account *account,
                  struct error *err) {
    if (!account->can_sign_in)
        return FAIL(err, SQLSTATE_INVALID_AUTHORIZATION, "role \"%s\" is not permitted to log in",
                    name);
    if (!account->can_connect)
        return FAIL(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                    "permission denied for database \"" DATABASE_NAME "\"");
    put_setting(connection, SETTING_SESSION_AUTHORIZATION, SCOPE_DEFAULT, (int32_t)account->role_id,
                name);
    show_power(connection, SCOPE_DEFAULT, account->is_administrator);
    return 0;
}

const struct setting_value *connection_role(const struct connection *connection) {
    const struct setting_value *role = setting(&connection->settings, SETTING_ROLE);
    return role->number != NO_ROLE ? role
                                   : setting(&connection->settings, SETTING_SESSION_AUTHORIZATION);
}

static int find_permitted(struct connection *connection, enum setting_id id, const char *name,
                          const struct table_def **out, struct error *err) {
    const struct setting_value *session =
        connection->settings.values[SETTING_SESSION_AUTHORIZATION];
    uint64_t signed_in = (uint64_t)session[SCOPE_DEFAULT].number;
    PROPAGATE(txn_sync_catalog(connection->txn, err));
    const struct catalog *catalog = txn_catalog(connection->txn);
    const struct table_def *role = *out = access_find_role(catalog, name);
    if (!role)
        return FAIL(err, SQLSTATE_INVALID_PARAMETER, "role \"%s\" does not exist", name);
    if (id == SETTING_ROLE
            ? access_can_act_as(catalog, (uint64_t)session[SCOPE_TRANSACTION].number, role->id)
            : role->id == signed_in || access_is_administrator(catalog, signed_in))
        return 0;
    return FAIL(err, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied to set %s \"%s\"",
                id == SETTING_ROLE ? "role" : "session authorization", name);
}

int connection_set_role(struct connection *connection, enum setting_id id, const char *name,
                        enum setting_scope scope, struct error *err) {
    struct connection_settings *settings = &connection->settings;
    if (name && (id != SETTING_ROLE || strcmp(name, "none") != 0)) {
        const struct table_def *role = NULL;
        PROPAGATE(find_permitted(connection, id, name, &role, err));
        put_setting(connection, id, scope, (int32_t)role->id, role->name);
    } else {
        connection_settings_put(settings, id, scope, settings->values[id][SCOPE_DEFAULT]);
    }
    if (id != SETTING_ROLE)
        connection_settings_put(settings, SETTING_ROLE, scope,
                                settings->values[SETTING_ROLE][SCOPE_DEFAULT]);
    show_power(connection, scope,
               access_is_administrator(txn_catalog(connection->txn),
                                       (uint64_t)connection_role(connection)->number));
    return 0;
}

int connection_require_administrator(struct connection *connection, const char *action,
                                     struct error *err) {
    uint64_t role = (uint64_t)connection_role(connection)->number;
    const struct catalog *catalog = NULL;
    if (role == ADMINISTRATOR_ID)
        return 0;
    PROPAGATE(connection_fresh_catalog(connection, &catalog, err));
    return access_require_administrator(catalog, role, action, err);
}

/* Only a role that seems to be an administrator needs a quorum to confirm it. */
uint32_t connection_overseer(struct connection *connection) {
    uint32_t role = (uint32_t)connection_role(connection)->number;
    struct error err;
    return access_is_administrator(txn_catalog(connection->txn), role) &&
                   connection_require_administrator(connection, "oversee", &err) == 0
               ? EVERYONE_ID
               : role;
}

bool oversees(uint32_t overseer, uint32_t role_id) {
    return overseer == EVERYONE_ID || overseer == role_id;
}
