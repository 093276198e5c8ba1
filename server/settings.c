#include "server/settings.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "engine/query.h"
#include "server/identity.h"
#include "server/protocol/replies.h"
#include "txn/txn.h"

/* The rows of the tables here leave out the fields that they do not need. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define STRINGIFY(number) #number
#define NUMBER_TEXT(number) STRINGIFY(number)

_Static_assert(SETTING_COUNT < 64, "unreported needs a bit for each setting");

/* A value that a setting accepts. Case, spaces, hyphens and quotes do not matter. */
struct choice {
    const char *spelling;
    int32_t number;
    const char *shown; /* NULL if it is shown as it is spelled here. */
};

#define CHOICES(...)                     \
    .choices = (const struct choice[]) { \
        __VA_ARGS__, {                   \
            0                            \
        }                                \
    }
#define SPELLINGS_OF_ON(number)                                                           \
    {"on", number}, {"true", number, "on"}, {"yes", number, "on"}, {"t", number, "on"}, { \
        "1", number, "on"                                                                 \
    }
#define SPELLINGS_OF_OFF(number)                                                              \
    {"off", number}, {"false", number, "off"}, {"no", number, "off"}, {"f", number, "off"}, { \
        "0", number, "off"                                                                    \
    }
#define BOOLEAN CHOICES(SPELLINGS_OF_ON(true), SPELLINGS_OF_OFF(false))
#define ISOLATION_LEVELS                                    \
    CHOICES({"read uncommitted", ISOLATION_READ_COMMITTED}, \
            {"read committed", ISOLATION_READ_COMMITTED},   \
            {"repeatable read", ISOLATION_REPEATABLE_READ}, \
            {"serializable", ISOLATION_SERIALIZABLE})

enum setting_kind {
    KIND_FIXED,
    KIND_CHOICE,
    KIND_PARTIAL_CHOICE, /* PostgreSQL has more values, which Omega could not honour. */
    KIND_DURATION,
    KIND_ZONE,
    KIND_TEXT,
};

static const struct definition {
    const char *name, *initial, *description;
    enum setting_kind kind;
    const struct choice *choices;
    bool is_reported;
} definitions[SETTING_COUNT] = {
    [SETTING_APPLICATION_NAME] = {"application_name", "", "The client's name for itself.",
                                  KIND_TEXT, .is_reported = true},
    [SETTING_BYTEA_OUTPUT] = {"bytea_output", "hex", "How bytea is written.", KIND_PARTIAL_CHOICE,
                              CHOICES({"hex"})},
    [SETTING_CHECK_FUNCTION_BODIES] = {"check_function_bodies", "on",
                                       "No effect: there are no user functions.", KIND_CHOICE,
                                       BOOLEAN},
    [SETTING_CLIENT_ENCODING] = {"client_encoding", "UTF8", "The encoding of the client's text.",
                                 KIND_PARTIAL_CHOICE,
                                 CHOICES({"UTF8"}, {"UNICODE", 0, "UTF8"}, {"SQL_ASCII"}),
                                 .is_reported = true},
    [SETTING_CLIENT_MIN_MESSAGES] =
        {"client_min_messages", "notice", "The least severe message that is sent.", KIND_CHOICE,
         CHOICES({"debug5"}, {"debug4"}, {"debug3"}, {"debug2"}, {"debug1"}, {"debug", 0, "debug2"},
                 {"log"}, {"info"}, {"notice", SEVERITY_NOTICE}, {"warning", SEVERITY_WARNING},
                 {"error", SEVERITY_ERROR})},
    [SETTING_DATE_STYLE] = {"DateStyle", "ISO", "How dates are written.", KIND_PARTIAL_CHOICE,
                            CHOICES({"ISO, MDY"}, {"ISO", 0, "ISO, MDY"}, {"MDY", 0, "ISO, MDY"}),
                            .is_reported = true},
    [SETTING_DEFAULT_TABLE_ACCESS_METHOD] = {"default_table_access_method", "heap",
                                             "No effect: every table is stored by column.",
                                             KIND_PARTIAL_CHOICE, CHOICES({"heap"})},
    [SETTING_DEFAULT_TABLESPACE] = {"default_tablespace", "", "There are no tablespaces.",
                                    KIND_PARTIAL_CHOICE, CHOICES({""})},
    [SETTING_DEFAULT_TRANSACTION_DEFERRABLE] =
        {"default_transaction_deferrable", "off",
         "No effect: a read-only snapshot never needs to wait.", KIND_CHOICE, BOOLEAN},
    [SETTING_DEFAULT_TRANSACTION_ISOLATION] = {"default_transaction_isolation", "read committed",
                                               "The isolation level of each new transaction.",
                                               KIND_CHOICE, ISOLATION_LEVELS},
    [SETTING_DEFAULT_TRANSACTION_READ_ONLY] = {"default_transaction_read_only", "off",
                                               "Whether each new transaction is read-only.",
                                               KIND_CHOICE, BOOLEAN, .is_reported = true},
    [SETTING_EXTRA_FLOAT_DIGITS] = {"extra_float_digits", "1",
                                    "Floats are written in their shortest exact form.",
                                    KIND_PARTIAL_CHOICE, CHOICES({"1"}, {"2"}, {"3"})},
    [SETTING_IDLE_IN_TRANSACTION_TIMEOUT] =
        {"idle_in_transaction_session_timeout", "0",
         "Ends a connection that idles this long in a transaction.", KIND_DURATION},
    [SETTING_IN_HOT_STANDBY] = {"in_hot_standby", "off", "Every module takes writes.", KIND_FIXED,
                                .is_reported = true},
    [SETTING_INTEGER_DATETIMES] = {"integer_datetimes", "on", "Timestamps are integers.",
                                   KIND_FIXED, .is_reported = true},
    [SETTING_INTERVAL_STYLE] = {"IntervalStyle", "postgres", "How intervals are written.",
                                KIND_PARTIAL_CHOICE, CHOICES({"postgres"}), .is_reported = true},
    [SETTING_IS_SUPERUSER] = {"is_superuser", "on", "Whether the role is an administrator.",
                              KIND_FIXED, .is_reported = true},
    [SETTING_LOCK_TIMEOUT] = {"lock_timeout", "0",
                              "Fails a statement that waits this long for a lock.", KIND_DURATION},
    [SETTING_MAX_CONNECTIONS] = {"max_connections", NUMBER_TEXT(MAX_CONNECTIONS),
                                 "The most clients that one module serves.", KIND_FIXED},
    [SETTING_MAX_IDENTIFIER_LENGTH] = {"max_identifier_length", "63", "Longer names are cut.",
                                       KIND_FIXED},
    [SETTING_MAX_INDEX_KEYS] = {"max_index_keys", "32", "The most columns of an index.",
                                KIND_FIXED},
    [SETTING_PASSWORD_ENCRYPTION] = {"password_encryption", "scram-sha-256",
                                     "How passwords are stored.", KIND_PARTIAL_CHOICE,
                                     CHOICES({"scram-sha-256"})},
    [SETTING_READ_CONSISTENCY] = {"omega.read_consistency", "quorum",
                                  "Whether reads need a quorum, or may be slightly stale.",
                                  KIND_CHOICE,
                                  CHOICES({"quorum", READ_CONSISTENCY_QUORUM},
                                          {"local", READ_CONSISTENCY_LOCAL})},
    [SETTING_REMEMBER_QUERIES] = {"omega.remember_queries", "on",
                                  "Whether omega.queries keeps a query once it has ended.",
                                  KIND_CHOICE, BOOLEAN},
    [SETTING_REQUEST_ID] = {"omega.request_id", "",
                            "Names a transaction, so that it commits at most once.", KIND_TEXT},
    [SETTING_SIMD] = {"omega.simd", "on", "Whether kernels use vector instructions.", KIND_CHOICE,
                      BOOLEAN},
    [SETTING_SPILLING] = {"omega.spilling", "needed", "When a statement's rows go to disk.",
                          KIND_CHOICE, CHOICES({"needed", false}, {"forced", true})},
    [SETTING_WORK_STEALING] = {"omega.work_stealing", "on",
                               "Whether idle modules take work from busy ones.", KIND_CHOICE,
                               CHOICES(SPELLINGS_OF_ON(STEALING_ON), SPELLINGS_OF_OFF(STEALING_OFF),
                                       {"forced", STEALING_FORCED})},
    [SETTING_ROLE] = {"role", "none", "The role whose rights apply.", KIND_FIXED,
                      CHOICES({"none", NO_ROLE})},
    [SETTING_ROW_SECURITY] = {"row_security", "on", "No effect: there are no row policies.",
                              KIND_CHOICE, BOOLEAN},
    [SETTING_SEARCH_PATH] = {"search_path", "\"$user\", public",
                             "The schemas in which names are looked up.", KIND_TEXT},
    [SETTING_SERVER_ENCODING] = {"server_encoding", "UTF8", "The encoding of stored text.",
                                 KIND_FIXED, .is_reported = true},
    [SETTING_SERVER_VERSION] = {"server_version", SERVER_VERSION,
                                "The PostgreSQL that Omega follows, and its own version.",
                                KIND_FIXED, .is_reported = true},
    [SETTING_SERVER_VERSION_NUM] = {"server_version_num", SERVER_VERSION_NUM,
                                    "That PostgreSQL, as a number.", KIND_FIXED},
    [SETTING_SESSION_AUTHORIZATION] = {"session_authorization", ADMINISTRATOR_NAME,
                                       "The role that SET ROLE starts from.", KIND_FIXED,
                                       .is_reported = true},
    [SETTING_STANDARD_CONFORMING_STRINGS] = {"standard_conforming_strings", "on",
                                             "Backslashes in strings are ordinary characters.",
                                             KIND_PARTIAL_CHOICE, CHOICES(SPELLINGS_OF_ON(true)),
                                             .is_reported = true},
    [SETTING_STATEMENT_TIMEOUT] = {"statement_timeout", "0",
                                   "Fails a statement that takes this long.", KIND_DURATION},
    [SETTING_SYNCHRONOUS_COMMIT] = {"synchronous_commit", "on",
                                    "No effect: every commit waits for its quorum.", KIND_CHOICE,
                                    CHOICES(SPELLINGS_OF_ON(true), SPELLINGS_OF_OFF(false),
                                            {"local"}, {"remote_write"}, {"remote_apply"})},
    [SETTING_TIME_ZONE] = {"TimeZone", "UTC", "The zone in which timestamps are read and written.",
                           KIND_ZONE, .is_reported = true},
    [SETTING_TRANSACTION_DEFERRABLE] = {"transaction_deferrable", "off",
                                        "No effect: a read-only snapshot never needs to wait.",
                                        KIND_CHOICE, BOOLEAN},
    [SETTING_TRANSACTION_ISOLATION] = {"transaction_isolation", "read committed",
                                       "The isolation level of this transaction.", KIND_CHOICE,
                                       ISOLATION_LEVELS},
    [SETTING_TRANSACTION_READ_ONLY] = {"transaction_read_only", "off",
                                       "Whether this transaction is read-only.", KIND_CHOICE,
                                       BOOLEAN},
    [SETTING_XML_OPTION] = {"xmloption", "content", "No effect: there is no XML type.", KIND_CHOICE,
                            CHOICES({"content"}, {"document"})},
};

/* They tune what Omega does not have. The second of each is PostgreSQL's default. */
static const char *const hints[][2] = {
    {"default_statistics_target", "100"},
    {"effective_cache_size", "4GB"},
    {"enable_bitmapscan", "on"},
    {"enable_hashagg", "on"},
    {"enable_hashjoin", "on"},
    {"enable_indexonlyscan", "on"},
    {"enable_indexscan", "on"},
    {"enable_mergejoin", "on"},
    {"enable_nestloop", "on"},
    {"enable_seqscan", "on"},
    {"enable_sort", "on"},
    {"from_collapse_limit", "8"},
    {"jit", "on"},
    {"join_collapse_limit", "8"},
    {"maintenance_work_mem", "64MB"},
    {"max_parallel_workers_per_gather", "2"},
    {"plan_cache_mode", "auto"},
    {"random_page_cost", "4"},
    {"synchronize_seqscans", "on"},
    {"temp_buffers", "8MB"},
    {"work_mem", "4MB"},
};

/* NULL if no setting of the name can be added. */
static const char *initial_text(const char *name, bool defines) {
    for (size_t i = 0; i < ARRAY_COUNT(hints); i++)
        if (strcasecmp(hints[i][0], name) == 0)
            return hints[i][1];
    bool is_applications = strchr(name, '.') && strncasecmp(name, "omega.", strlen("omega.")) != 0;
    return defines && is_applications && strlen(name) < SETTING_TEXT_SIZE ? "" : NULL;
}

static const char *name_in(const struct connection_settings *settings, enum setting_id id) {
    return id < SETTING_COUNT ? definitions[id].name
                              : settings->added_names.items[id - SETTING_COUNT];
}

int connection_settings_find(struct connection_settings *settings, const char *name, bool defines,
                             enum setting_id *out, struct error *err) {
    for (*out = 0; *out < SETTING_COUNT + settings->added_names.count; (*out)++)
        if (strcasecmp(name_in(settings, *out), name) == 0)
            return 0;
    const char *initial = initial_text(name, defines);
    if (!initial)
        return FAIL(err, SQLSTATE_UNDEFINED_OBJECT, "unrecognized configuration parameter \"%s\"",
                    name);
    if (*out == SETTING_LIMIT)
        return FAIL(err, SQLSTATE_LIMIT_EXCEEDED, "a connection can add at most %d settings",
                    SETTING_LIMIT - SETTING_COUNT);
    ARRAY_PUSH(NULL, &settings->added_names, memory_string(name));
    for (enum setting_scope scope = 0; scope < SCOPE_COUNT; scope++)
        snprintf(settings->values[*out][scope].text, SETTING_TEXT_SIZE, "%s", initial);
    return 0;
}

static struct definition definition_in(const struct connection_settings *settings,
                                       enum setting_id id) {
    return id < SETTING_COUNT
               ? definitions[id]
               : (struct definition){.name = name_in(settings, id), .kind = KIND_TEXT};
}

const char *setting_name(enum setting_id id) {
    return definitions[id].name;
}

const char *setting_description(enum setting_id id) {
    return definitions[id].description;
}

static int invalid_value(const struct definition *definition, const char *text, struct error *err) {
    return FAIL(err, SQLSTATE_INVALID_PARAMETER, "invalid value for parameter \"%s\": \"%s\"",
                definition->name, text);
}

static bool spelled_alike(const char *a, const char *b) {
    static const char ignored[] = " -_\"";
    if ((*a == '-') != (*b == '-'))
        return false;
    for (;; a++, b++) {
        a += strspn(a, ignored);
        b += strspn(b, ignored);
        if (*a == '\0' || tolower((uint8_t)*a) != tolower((uint8_t)*b))
            return *a == *b;
    }
}

static int parse_choice(const struct definition *definition, const char *text,
                        struct setting_value *out, struct error *err) {
    struct buffer available = {0};
    for (const struct choice *choice = definition->choices; choice->spelling; choice++) {
        if (spelled_alike(choice->spelling, text)) {
            out->number = choice->number;
            snprintf(out->text, sizeof out->text, "%s", choice->shown ?: choice->spelling);
            return 0;
        }
    }
    for (const struct choice *choice = definition->choices; choice->spelling; choice++)
        if (!choice->shown)
            buffer_format(&available, "%s'%s'", available.size > 0 ? ", " : "", choice->spelling);
    if (definition->kind == KIND_PARTIAL_CHOICE)
        error_set(err, SQLSTATE_UNSUPPORTED, "%s \"%s\" is not supported", definition->name, text);
    else
        invalid_value(definition, text, err);
    error_hint(err, "Available values: %s.", buffer_terminate(&available));
    buffer_release(&available);
    return -1;
}

static int parse_duration(const struct definition *definition, const char *text,
                          struct setting_value *out, struct error *err) {
    static const struct {
        const char *name;
        double ms;
    } units[] = {{"d", 86400e3}, {"h", 3600e3}, {"min", 60e3}, {"s", 1e3},
                 {"ms", 1},      {"", 1},       {"us", 1e-3}};
    char *unit_name = NULL;
    double amount = strtod(text, &unit_name), ms = NAN;
    for (size_t i = 0; i < ARRAY_COUNT(units) && unit_name != text; i++)
        if (strcmp(unit_name + strspn(unit_name, " "), units[i].name) == 0)
            ms = rint(amount * units[i].ms);
    if (!(ms >= 0 && ms <= INT32_MAX)) {
        invalid_value(definition, text, err);
        error_hint(err, "Give a time from 0 to 24 days, in us, ms, s, min, h or d.");
        return -1;
    }
    out->number = (int32_t)ms;
    size_t unit = 0;
    while (fmod(ms, units[unit].ms) != 0)
        unit++;
    snprintf(out->text, sizeof out->text, "%.0f%s", ms / units[unit].ms,
             ms == 0 ? "" : units[unit].name);
    return 0;
}

/* A number counts hours east of Greenwich, whereas the rule that it becomes counts west. */
static void write_fixed_zone(double hours, struct buffer *out) {
    int32_t seconds = (int32_t)(hours * 3600);
    buffer_u8(out, '<');
    zone_offset_print(out, seconds, false);
    buffer_u8(out, '>');
    size_t sign = out->size;
    zone_offset_print(out, -seconds, false);
    if (seconds == 0 && !out->failed)
        out->data[sign] = '-';
}

static int parse_zone(const struct definition *definition, const char *text,
                      struct setting_value *out, struct error *err) {
    enum { MAX_HOURS = 167 };
    struct arena arena = {0};
    struct buffer name = {0};
    const struct zone *zone = NULL;
    char *end = NULL;
    double hours = strtod(text, &end);
    if (end != text && *end == '\0' && fabs(hours) <= MAX_HOURS)
        write_fixed_zone(hours, &name);
    else
        buffer_text(&name, text);
    bool is_known = name.size < sizeof out->text &&
                    zone_find(buffer_terminate(&name), name.size, &arena, &zone, err) == 0;
    snprintf(out->text, sizeof out->text, "%s", zone_name(zone));
    buffer_release(&name);
    arena_release(&arena);
    return is_known ? 0 : invalid_value(definition, text, err);
}

const struct zone *connection_settings_zone(struct connection_settings *settings) {
    const char *name = setting(settings, SETTING_TIME_ZONE)->text;
    struct error err;
    if (strcmp(name, zone_name(settings->zone)) != 0)
        ASSERT(zone_find(name, strlen(name), &settings->zones, &settings->zone, &err) == 0);
    return settings->zone;
}

static int parse_value(const struct definition *definition, const char *text,
                       struct setting_value *out, struct error *err) {
    if (definition->choices)
        return parse_choice(definition, text, out, err);
    if (definition->kind == KIND_DURATION)
        return parse_duration(definition, text, out, err);
    if (definition->kind == KIND_ZONE)
        return parse_zone(definition, text, out, err);
    if (strlen(text) >= sizeof out->text)
        return FAIL(err, SQLSTATE_INVALID_PARAMETER,
                    "the value of parameter \"%s\" is longer than %zu bytes", definition->name,
                    sizeof out->text - 1);
    snprintf(out->text, sizeof out->text, "%s", text);
    return 0;
}

static void assign(struct connection_settings *settings, enum setting_id id,
                   enum setting_scope scope, const struct setting_value *value) {
    struct setting_value *target = &settings->values[id][scope];
    if (scope == SCOPE_TRANSACTION && definition_in(settings, id).is_reported &&
        strcmp(target->text, value->text) != 0)
        settings->unreported |= UINT64_C(1) << id;
    *target = *value;
}

void connection_settings_put(struct connection_settings *settings, enum setting_id id,
                             enum setting_scope widest, struct setting_value value) {
    if (widest != SCOPE_DEFAULT) {
        const struct setting_value *before = settings->values[id];
        ARRAY_PUSH(NULL, &settings->undo_log,
                   {id, {before[SCOPE_TRANSACTION], before[SCOPE_CONNECTION]}});
    }
    for (enum setting_scope scope = 0; scope <= widest; scope++)
        assign(settings, id, scope, &value);
}

void connection_settings_init(struct connection_settings *settings) {
    *settings = (struct connection_settings){0};
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        struct setting_value value = {0};
        struct error err;
        ASSERT(parse_value(&definitions[id], definitions[id].initial, &value, &err) == 0);
        connection_settings_put(settings, id, SCOPE_DEFAULT, value);
        settings->unreported |= (uint64_t)definitions[id].is_reported << id;
    }
}

void connection_settings_release(struct connection_settings *settings) {
    ARRAY_FOR_EACH (name, &settings->added_names)
        free(*name);
    free(settings->added_names.items);
    free(settings->undo_log.items);
    arena_release(&settings->zones);
}

int connection_settings_set(struct connection_settings *settings, enum setting_id id,
                            const char *text, enum setting_scope scope, struct error *err) {
    struct definition definition = definition_in(settings, id);
    if (definition.kind == KIND_FIXED)
        return FAIL(err, SQLSTATE_CANNOT_CHANGE_SETTING, "parameter \"%s\" cannot be changed",
                    definition.name);
    struct setting_value value = settings->values[id][SCOPE_DEFAULT];
    if (text)
        PROPAGATE(parse_value(&definition, text, &value, err));
    connection_settings_put(settings, id, scope, value);
    return 0;
}

void connection_settings_reset_all(struct connection_settings *settings) {
    for (enum setting_id id = 0; id < SETTING_COUNT + settings->added_names.count; id++)
        if (!setting_is_of_transaction(id) && definition_in(settings, id).kind != KIND_FIXED)
            connection_settings_put(settings, id, SCOPE_CONNECTION,
                                    settings->values[id][SCOPE_DEFAULT]);
}

void connection_settings_begin(struct connection_settings *settings) {
    if (settings->zones.size > 0) {
        settings->zone = NULL;
        arena_release(&settings->zones);
    }
    settings->values[SETTING_TRANSACTION_ISOLATION][SCOPE_TRANSACTION] =
        *setting(settings, SETTING_DEFAULT_TRANSACTION_ISOLATION);
    settings->values[SETTING_TRANSACTION_READ_ONLY][SCOPE_TRANSACTION] =
        *setting(settings, SETTING_DEFAULT_TRANSACTION_READ_ONLY);
}

void connection_settings_commit(struct connection_settings *settings) {
    ARRAY_FOR_EACH (changed, &settings->undo_log)
        assign(settings, changed->id, SCOPE_TRANSACTION,
               &settings->values[changed->id][SCOPE_CONNECTION]);
    settings->undo_log.count = 0;
}

void connection_settings_rollback_to(struct connection_settings *settings, uint32_t savepoint) {
    while (settings->undo_log.count > savepoint) {
        const struct setting_change *undone = &settings->undo_log.items[--settings->undo_log.count];
        for (enum setting_scope scope = 0; scope < SCOPE_DEFAULT; scope++)
            assign(settings, undone->id, scope, &undone->before[scope]);
    }
}

bool connection_settings_next_unreported(struct connection_settings *settings,
                                         enum setting_id *out) {
    if (settings->unreported == 0)
        return false;
    *out = (enum setting_id)__builtin_ctzll(settings->unreported);
    settings->unreported &= settings->unreported - 1;
    return true;
}
