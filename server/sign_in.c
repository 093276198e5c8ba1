#include "server/sign_in.h"

#include <ctype.h>
#include <openssl/rand.h>

#include "base/clock.h"
#include "net/tls.h"
#include "server/activity/views.h"
#include "server/clients.h"
#include "server/identity.h"
#include "server/system/system.h"
#include "types/format.h"

enum {
    PROTOCOL_MAJOR_VERSION = 3,
    CANCEL_REQUEST_CODE = 1234 << 16 | 5678,
    SSL_REQUEST_CODE = 1234 << 16 | 5679,
    GSS_REQUEST_CODE = 1234 << 16 | 5680,

    /* Bounds on what a stranger can make us hold. */
    SIGN_IN_TIMEOUT_MS = 20000,
    SIGN_IN_MESSAGE_SIZE = 10000,
};

enum authentication {
    AUTHENTICATION_OK = 0,
    AUTHENTICATION_SASL = 10,
    AUTHENTICATION_SASL_CONTINUE = 11,
    AUTHENTICATION_SASL_FINAL = 12,
};

#define PROTOCOL_OPTION_PREFIX "_pq_."

struct startup_setting {
    const char *name, *value;
};

struct startup {
    const char *user, *database;
    ARRAY(struct startup_setting) settings;
    ARRAY(const char *) protocol_options;
};

/* Takes the next word of an options string, in which a backslash protects a space. */
static char *next_word(const char **text, struct arena *arena) {
    const char *next = *text;
    char *word = arena_take(arena, strlen(next) + 1), *end = word;
    while (isspace((uint8_t)*next))
        next++;
    while (*next != '\0' && !isspace((uint8_t)*next)) {
        next += next[0] == '\\' && next[1] != '\0';
        *end++ = *next++;
    }
    *end = '\0';
    *text = next;
    return word;
}

/* As in PGOPTIONS='-c statement_timeout=5s --omega.simd=off'. */
static int parse_options(const char *text, struct arena *arena, struct startup *startup,
                         struct error *err) {
    for (char *word = NULL; *(word = next_word(&text, arena)) != '\0';) {
        bool is_setting = strncmp(word, "-c", 2) == 0 || strncmp(word, "--", 2) == 0;
        char *name = !is_setting ? word : word[2] != '\0' ? word + 2 : next_word(&text, arena);
        char *equals = strchr(name, '=');
        if (!is_setting || !equals)
            return FAIL(err, SQLSTATE_SYNTAX_ERROR, "invalid option \"%s\": expected -c name=value",
                        name);
        *equals = '\0';
        for (char *hyphen = name; (hyphen = strchr(hyphen, '-'));)
            *hyphen = '_';
        ARRAY_PUSH(arena, &startup->settings, {name, equals + 1});
    }
    return 0;
}

static int parse_startup(struct reader *in, struct arena *arena, struct startup *out,
                         struct error *err) {
    for (const char *name = NULL; *(name = read_terminated(in)) != '\0';) {
        name = arena_string(arena, name);
        const char *value = arena_string(arena, read_terminated(in));
        PROPAGATE(utf8_validate(name, strlen(name), err));
        PROPAGATE(utf8_validate(value, strlen(value), err));
        if (strcmp(name, "user") == 0)
            out->user = value;
        else if (strcmp(name, "database") == 0)
            out->database = value;
        else if (strcmp(name, "options") == 0)
            PROPAGATE(parse_options(value, arena, out, err));
        else if (strncmp(name, PROTOCOL_OPTION_PREFIX, strlen(PROTOCOL_OPTION_PREFIX)) == 0)
            ARRAY_PUSH(arena, &out->protocol_options, name);
        else
            ARRAY_PUSH(arena, &out->settings, {name, value});
    }
    PROPAGATE(message_check(in, err));
    if (!out->user)
        return FAIL(err, SQLSTATE_INVALID_AUTHORIZATION, "the start-up packet names no user");
    if (!out->database || out->database[0] == '\0')
        out->database = out->user;
    return 0;
}

/* Tells a newer client to fall back to version 3.0, with none of its options. */
static void negotiate_version(struct wire *wire, const struct startup *startup) {
    struct buffer *out = wire_begin(wire, BACKEND_NEGOTIATE_VERSION);
    buffer_u32(out, PROTOCOL_MAJOR_VERSION << 16);
    buffer_u32(out, startup->protocol_options.count);
    ARRAY_FOR_EACH (name, &startup->protocol_options)
        put_terminated(out, *name);
    wire_end(wire);
}

static void send_authentication(struct wire *wire, enum authentication step, const char *data,
                                size_t size) {
    struct buffer *out = wire_begin(wire, BACKEND_AUTHENTICATION);
    buffer_u32(out, step);
    buffer_put(out, data, size);
    wire_end(wire);
}

static int read_scram_message(struct wire *wire, bool is_first, struct scram_exchange *exchange,
                              const char **out, struct error *err) {
    struct client_message message;
    PROPAGATE(wire_flush(wire, err));
    PROPAGATE(wire_read(wire, &message, err));
    struct reader *in = &message.body;
    if (is_first) {
        const char *mechanism = read_terminated(in);
        exchange->is_bound =
            exchange->end_point.size > 0 && strcmp(mechanism, SCRAM_BOUND_MECHANISM) == 0;
        bool is_scram = exchange->is_bound || strcmp(mechanism, SCRAM_MECHANISM) == 0;
        uint32_t size = reader_u32(in);
        in->failed |= !is_scram || size != in->left;
    }
    if (message.type != FRONTEND_PASSWORD || in->failed)
        return FAIL(err, SQLSTATE_PROTOCOL_VIOLATION, "expected a " SCRAM_MECHANISM " response");
    *out = arena_format(exchange->arena, "%.*s", (int)in->left, (const char *)in->next);
    return 0;
}

/* An unknown user goes through the same steps, and gets the same error, as a wrong password. */
static int authenticate(struct connection *connection, const char *user, struct arena *arena,
                        struct error *err) {
    static const char mechanisms[] = SCRAM_BOUND_MECHANISM "\0" SCRAM_MECHANISM "\0";
    struct wire *wire = &connection->wire;
    struct account account;
    PROPAGATE(account_find(connection, user, &account, err));
    struct scram_exchange exchange = {.verifier = &account.verifier, .arena = arena};
    uint8_t nonce[SCRAM_NONCE_SIZE];
    ASSERT(RAND_bytes(nonce, sizeof nonce) == 1);
    const char *message = NULL, *reply = NULL;

    if (wire->tls)
        exchange.end_point = tls_end_point(net_tls(connection->parts->net));
    size_t skipped = exchange.end_point.size > 0 ? 0 : sizeof SCRAM_BOUND_MECHANISM;
    send_authentication(wire, AUTHENTICATION_SASL, mechanisms + skipped,
                        sizeof mechanisms - skipped);
    PROPAGATE(read_scram_message(wire, true, &exchange, &message, err));
    PROPAGATE(
        scram_first(&exchange, message, base64_encode(nonce, sizeof nonce, arena), &reply, err));
    send_authentication(wire, AUTHENTICATION_SASL_CONTINUE, reply, strlen(reply));
    PROPAGATE(read_scram_message(wire, false, &exchange, &message, err));
    int rc = scram_final(&exchange, message, &reply, err);
    if (rc != 0 && !error_is(err, SQLSTATE_INVALID_PASSWORD))
        return rc;
    if (rc != 0 || !account.exists)
        return FAIL(err, SQLSTATE_INVALID_PASSWORD,
                    "password authentication failed for user \"%s\"", user);
    send_authentication(wire, AUTHENTICATION_SASL_FINAL, reply, strlen(reply));
    send_authentication(wire, AUTHENTICATION_OK, "", 0);
    return account_enter(connection, user, &account, err);
}

static int start_connection(struct connection *connection, uint32_t version, struct reader *in,
                            struct arena *arena, struct error *err) {
    uint32_t major = version >> 16, minor = version & UINT16_MAX;
    if (major != PROTOCOL_MAJOR_VERSION)
        return FAIL(err, SQLSTATE_UNSUPPORTED,
                    "unsupported frontend protocol %u.%u: server supports 3.0", major, minor);
    if (net_tls(connection->parts->net) && !connection->wire.tls) {
        error_set(err, SQLSTATE_INVALID_AUTHORIZATION, "this system takes only TLS connections");
        error_hint(err, "Connect with sslmode=verify-full and sslrootcert set to its ca.crt.");
        return -1;
    }
    struct startup startup = {0};
    PROPAGATE(parse_startup(in, arena, &startup, err));
    if (minor > 0 || startup.protocol_options.count > 0)
        negotiate_version(&connection->wire, &startup);
    PROPAGATE(authenticate(connection, startup.user, arena, err));
    if (strcmp(startup.database, DATABASE_NAME) != 0)
        return FAIL(err, SQLSTATE_UNDEFINED_DATABASE, "database \"%s\" does not exist",
                    startup.database);

    ARRAY_FOR_EACH (given, &startup.settings) {
        enum setting_id id;
        PROPAGATE(connection_settings_find(&connection->settings, given->name, true, &id, err));
        PROPAGATE(
            connection_settings_set(&connection->settings, id, given->value, SCOPE_DEFAULT, err));
    }
    PROPAGATE(clients_admit(connection->clients, connection, err));
    struct buffer *key = wire_begin(&connection->wire, BACKEND_KEY_DATA);
    buffer_u32(key, connection->id);
    buffer_u32(key, connection->cancel_secret);
    wire_end(&connection->wire);
    return 0;
}

/* Reads the first packet that is not a request for encryption. */
static int read_request(struct wire *wire, const struct tls_context *tls, struct reader *in,
                        uint32_t *code, struct error *err) {
    for (;;) {
        PROPAGATE(wire_read_startup(wire, in, err));
        *code = reader_u32(in);
        if (*code != SSL_REQUEST_CODE && *code != GSS_REQUEST_CODE)
            return 0;
        bool agrees = *code == SSL_REQUEST_CODE && tls && !wire->tls;
        buffer_u8(&wire->out, agrees ? 'S' : 'N');
        PROPAGATE(wire_flush(wire, err));
        if (agrees)
            PROPAGATE(wire_start_tls(wire, tls, err));
    }
}

int sign_in(struct connection *connection, bool *is_signed_in, struct error *err) {
    struct wire *wire = &connection->wire;
    size_t max_message_size = wire->max_message_size;
    wire->max_message_size = SIGN_IN_MESSAGE_SIZE;
    wire->deadline_ms = monotonic_ms() + SIGN_IN_TIMEOUT_MS;
    *is_signed_in = false;

    struct reader in;
    uint32_t code = 0;
    PROPAGATE(read_request(wire, net_tls(connection->parts->net), &in, &code, err));
    if (code == CANCEL_REQUEST_CODE) {
        struct signal signal = {.kind = SIGNAL_CANCEL_BY_KEY, .pid = reader_u32(&in)};
        signal.secret = reader_u32(&in);
        return signal_send(connection->parts, &signal, &(bool){false}, err);
    }
    if (code == PROBE_REQUEST_CODE) {
        struct module_status status = system_own_status(connection->parts);
        module_status_encode(&wire->out, &status);
        return 0;
    }

    struct arena arena = {0};
    int rc = start_connection(connection, code, &in, &arena, err);
    arena_release(&arena);
    wire->max_message_size = max_message_size;
    wire->deadline_ms = NO_DEADLINE;
    *is_signed_in = rc == 0;
    return rc;
}
