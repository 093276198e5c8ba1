/* server/settings.h: a connection's settings, as SET and SHOW see them. Changes follow their
 * transaction: a rollback undoes them, and a local one ends with it. One thread uses a set. */
#pragma once

#include "base/array.h"
#include "types/zone.h"

enum setting_id {
    SETTING_APPLICATION_NAME,
    SETTING_BYTEA_OUTPUT,
    SETTING_CHECK_FUNCTION_BODIES,
    SETTING_CLIENT_ENCODING,
    SETTING_CLIENT_MIN_MESSAGES,
    SETTING_DATE_STYLE,
    SETTING_DEFAULT_TABLE_ACCESS_METHOD,
    SETTING_DEFAULT_TABLESPACE,
    SETTING_DEFAULT_TRANSACTION_DEFERRABLE,
    SETTING_DEFAULT_TRANSACTION_ISOLATION,
    SETTING_DEFAULT_TRANSACTION_READ_ONLY,
    SETTING_EXTRA_FLOAT_DIGITS,
    SETTING_IDLE_IN_TRANSACTION_TIMEOUT,
    SETTING_IN_HOT_STANDBY,
    SETTING_INTEGER_DATETIMES,
    SETTING_INTERVAL_STYLE,
    SETTING_IS_SUPERUSER,
    SETTING_LOCK_TIMEOUT,
    SETTING_MAX_CONNECTIONS,
    SETTING_MAX_IDENTIFIER_LENGTH,
    SETTING_MAX_INDEX_KEYS,
    SETTING_PASSWORD_ENCRYPTION,
    SETTING_READ_CONSISTENCY,
    SETTING_REMEMBER_QUERIES,
    SETTING_REQUEST_ID,
    SETTING_SIMD,
    SETTING_SPILLING,
    SETTING_WORK_STEALING,
    SETTING_ROLE,
    SETTING_ROW_SECURITY,
    SETTING_SEARCH_PATH,
    SETTING_SERVER_ENCODING,
    SETTING_SERVER_VERSION,
    SETTING_SERVER_VERSION_NUM,
    SETTING_SESSION_AUTHORIZATION,
    SETTING_STANDARD_CONFORMING_STRINGS,
    SETTING_STATEMENT_TIMEOUT,
    SETTING_SYNCHRONOUS_COMMIT,
    SETTING_TIME_ZONE,
    SETTING_TRANSACTION_DEFERRABLE,
    SETTING_TRANSACTION_ISOLATION,
    SETTING_TRANSACTION_READ_ONLY,
    SETTING_XML_OPTION,
    SETTING_COUNT,
    /* The ids up to this are for those that a connection adds: see connection_settings_find. */
    SETTING_LIMIT = SETTING_COUNT + 32,
};

enum read_consistency { READ_CONSISTENCY_QUORUM, READ_CONSISTENCY_LOCAL };

/* The number of the setting "role" until SET ROLE. */
#define NO_ROLE (-1)

#define SETTING_TEXT_SIZE 128

struct setting_value {
    int32_t number; /* A boolean, a member of an enum, an integer, or milliseconds. */
    char text[SETTING_TEXT_SIZE];
};

enum setting_scope {
    SCOPE_TRANSACTION,
    SCOPE_CONNECTION,
    SCOPE_DEFAULT, /* From the start-up packet: what RESET goes back to. */
    SCOPE_COUNT,
};

struct setting_change {
    enum setting_id id;
    struct setting_value before[SCOPE_DEFAULT];
};

struct connection_settings {
    struct setting_value values[SETTING_LIMIT][SCOPE_COUNT];
    ARRAY(char *) added_names;
    ARRAY(struct setting_change) undo_log; /* Of the open transaction. */
    uint64_t unreported;                   /* A bit for each setting. */
    const struct zone *zone;               /* The last that was asked for. */
    struct arena zones; /* For those that are rules, until the next transaction. */
};

void connection_settings_init(struct connection_settings *settings);
void connection_settings_release(struct connection_settings *settings);

/* Ignores case. It adds a setting for one of PostgreSQL's physical hints, such as work_mem, and if
 * defines is true for an application's own name, such as app.tenant. Both just hold text. */
MUST_CHECK int connection_settings_find(struct connection_settings *settings, const char *name,
                                        bool defines, enum setting_id *out, struct error *err);
/* These two are for ids below SETTING_COUNT. */
const char *setting_name(enum setting_id id);
const char *setting_description(enum setting_id id);

static inline const struct setting_value *setting(const struct connection_settings *settings,
                                                  enum setting_id id) {
    return &settings->values[id][SCOPE_TRANSACTION];
}

/* What TimeZone names. It lives until the next transaction begins. */
const struct zone *connection_settings_zone(struct connection_settings *settings);

/* Whether it describes the open transaction, and so can only be set for that. */
static inline bool setting_is_of_transaction(enum setting_id id) {
    return id >= SETTING_TRANSACTION_DEFERRABLE && id <= SETTING_TRANSACTION_READ_ONLY;
}

/* NULL text means the default. A value that Omega could not honour gives SQLSTATE_UNSUPPORTED. */
MUST_CHECK int connection_settings_set(struct connection_settings *settings, enum setting_id id,
                                       const char *text, enum setting_scope scope,
                                       struct error *err);
/* With no check, so also of a setting that is fixed. */
void connection_settings_put(struct connection_settings *settings, enum setting_id id,
                             enum setting_scope widest, struct setting_value value);
/* Leaves the roles as they are. */
void connection_settings_reset_all(struct connection_settings *settings);

/* Gives transaction_isolation and transaction_read_only their defaults. */
void connection_settings_begin(struct connection_settings *settings);
void connection_settings_commit(struct connection_settings *settings);
/* A savepoint is a length of undo_log; 0 undoes the whole transaction. */
void connection_settings_rollback_to(struct connection_settings *settings, uint32_t savepoint);

/* Takes the next setting that the client must be told of. False if there is none. */
bool connection_settings_next_unreported(struct connection_settings *settings,
                                         enum setting_id *out);
