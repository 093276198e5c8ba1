/* A visitor's name and password are tried on this module's own client port, so there is one way in
 * and one set of rights. */
#include "server/status/status.h"

#include <microhttpd.h>
#include <stdlib.h>

#include "server/identity.h"
#include "server/status/documents.h"
#include "server/system/system.h"

enum { MAX_VISITORS = 64, IDLE_TIMEOUT_S = 20 };

#define PLAIN_TEXT "text/plain; charset=utf-8"
#define TLS_VERSIONS "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"
#define VISITOR_OPTIONS "-c statement_timeout=3s -c omega.remember_queries=off"

struct status_server {
    struct module_parts *parts;
    struct arena arena;
    const char *policy, *client_port;
    struct MHD_Daemon *daemon;
};

static const struct document {
    const char *path, *type;
    document_writer *write;
} documents[] = {
    {"/", "text/html; charset=utf-8", write_page},
    {"/status.json", "application/json", write_status},
    {"/details.json", "application/json", write_details},
    {"/metrics", "text/plain; version=0.0.4; charset=utf-8", write_metrics},
};

struct answer {
    unsigned status;
    const char *type;
    struct buffer body;
};

static struct answer plain_answer(unsigned status, const char *text) {
    struct answer answer = {.status = status, .type = PLAIN_TEXT};
    buffer_format(&answer.body, "%s\n", text);
    return answer;
}

/* NULL if the request has no password. libpq would look for an empty one elsewhere. */
static PGconn *sign_in_visitor(const struct status_server *server, struct MHD_Connection *request) {
    char *password = NULL, *user = MHD_basic_auth_get_username_password(request, &password);
    const char *authority = server->parts->config->tls.authority;
    const char *const keys[] = {"host",    "port",
                                "user",    "password",
                                "dbname",  "application_name",
                                "options", "connect_timeout",
                                "sslmode", "sslrootcert",
                                NULL};
    const char *const values[] = {own_config(server->parts)->host,
                                  server->client_port,
                                  user,
                                  password,
                                  DATABASE_NAME,
                                  "status page",
                                  VISITOR_OPTIONS,
                                  "10",
                                  authority ? "verify-full" : "disable",
                                  authority,
                                  NULL};
    bool is_given = user && user[0] && password && password[0];
    PGconn *sql = is_given ? PQconnectdbParams(keys, values, false) : NULL;
    MHD_free(user);
    MHD_free(password);
    return sql;
}

/* libpq gives no SQLSTATE for a failed sign-in. */
static bool was_turned_away(PGconn *sql) {
    return !sql || strstr(PQerrorMessage(sql), "password authentication failed") ||
           strstr(PQerrorMessage(sql), "not permitted to log in") ||
           strstr(PQerrorMessage(sql), "permission denied");
}

static struct answer serve_document(const struct status_server *server,
                                    struct MHD_Connection *request,
                                    const struct document *document) {
    struct answer answer = {.status = MHD_HTTP_OK, .type = document->type};
    PGconn *sql = sign_in_visitor(server, request);
    if (PQstatus(sql) == CONNECTION_OK)
        document->write(server->parts, sql, &answer.body);
    else if (was_turned_away(sql))
        answer = plain_answer(MHD_HTTP_UNAUTHORIZED, "Give a role's name and its password.");
    else
        answer = plain_answer(MHD_HTTP_SERVICE_UNAVAILABLE, "This module takes no client now.");
    PQfinish(sql);
    return answer;
}

static struct answer route(const struct status_server *server, struct MHD_Connection *request,
                           const char *method, const char *path) {
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return plain_answer(MHD_HTTP_METHOD_NOT_ALLOWED, "This port is read-only.");
    if (strcmp(path, "/health") == 0) {
        enum module_state state = system_own_status(server->parts).state;
        return plain_answer(state == MODULE_UP ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE,
                            module_state_name(state));
    }
    for (size_t i = 0; i < ARRAY_COUNT(documents); i++)
        if (strcmp(documents[i].path, path) == 0)
            return serve_document(server, request, &documents[i]);
    return plain_answer(MHD_HTTP_NOT_FOUND, "There are /, /metrics and /health.");
}

static enum MHD_Result send_answer(const struct status_server *server,
                                   struct MHD_Connection *request, const struct answer *answer) {
    struct MHD_Response *response = MHD_create_response_from_buffer(
        answer->body.size, answer->body.data, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, answer->type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    MHD_add_response_header(response, "Content-Security-Policy", server->policy);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    enum MHD_Result result = answer->status == MHD_HTTP_UNAUTHORIZED
                                 ? MHD_queue_basic_auth_fail_response(request, "Omega", response)
                                 : MHD_queue_response(request, answer->status, response);
    MHD_destroy_response(response);
    return result;
}

/* The library calls this once with the headers, then for each part of a body, then once more. An
 * answer before the last call would close the connection. */
static enum MHD_Result handle(void *server, struct MHD_Connection *request, const char *path,
                              const char *method, UNUSED const char *version,
                              UNUSED const char *body, size_t *body_size, void **state) {
    if (!*state || *body_size > 0) {
        *state = server;
        *body_size = 0;
        return MHD_YES;
    }
    struct answer answer = route(server, request, method, path);
    enum MHD_Result result = answer.body.failed ? MHD_NO : send_answer(server, request, &answer);
    buffer_release(&answer.body);
    return result;
}

static int read_text(const char *path, struct arena *arena, char **out, struct error *err) {
    struct bytes bytes;
    PROPAGATE(vfs_read_all(vfs_system(), path, arena, &bytes, err));
    *out = arena_format(arena, "%.*s", (int)bytes.size, (const char *)bytes.data);
    return 0;
}

static int start_daemon(struct status_server *server, int socket, struct error *err) {
    const struct tls_files *tls = &server->parts->config->tls;
    unsigned flags = MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC;
    char *key = NULL, *certificate = NULL;
    if (tls->key) {
        flags |= MHD_USE_TLS;
        PROPAGATE(read_text(tls->key, &server->arena, &key, err));
        PROPAGATE(read_text(tls->certificate, &server->arena, &certificate, err));
    }
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, socket, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, MAX_VISITORS, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_S, NULL},
        {key ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, key},
        {MHD_OPTION_HTTPS_MEM_CERT, 0, certificate},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, arena_format(&server->arena, TLS_VERSIONS)},
        {MHD_OPTION_END, 0, NULL},
    };
    server->daemon = MHD_start_daemon(flags, 0, NULL, NULL, handle, server, MHD_OPTION_ARRAY,
                                      options, MHD_OPTION_END);
    return server->daemon ? 0 : FAIL(err, SQLSTATE_IO_ERROR, "could not start the status page");
}

int status_server_start(struct module_parts *parts, int socket, struct status_server **out,
                        struct error *err) {
    struct status_server *server = NEW(struct status_server);
    server->parts = parts;
    server->policy = page_policy(&server->arena);
    server->client_port = arena_format(&server->arena, "%u", own_config(parts)->client_port);
    if (start_daemon(server, socket, err) != 0) {
        status_server_stop(server);
        return -1;
    }
    *out = server;
    return 0;
}

void status_server_stop(struct status_server *server) {
    if (!server)
        return;
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    arena_release(&server->arena);
    free(server);
}
