/* What a client that has signed in can send. A whole module runs in this process, so an input goes
 * through the binder, the planner and the engine. */
#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bench/scratch.h"
#include "client/connection.h"
#include "server/module.h"
#include "sql/parse.h"
#include "tests/fuzz/target.h"

#define PATIENCE_MS 60000
#define LONGEST_SEED 1500

static struct scratch scratch;
static struct local_system local;
static PGconn *connection;

static void *run_module(UNUSED void *context) {
    struct config config;
    struct error err;
    const char *path = local.launches[0].config_path;
    ASSERT(config_read(path, &config, &err) == 0);
    config.settings.io_method = IO_METHOD_POLL;
    config.settings.memory_limit = 256 << 20;
    ASSERT(module_run(&config, path, "c0m0", &err) == 0);
    return NULL;
}

static void ignore_notice(UNUSED void *context, UNUSED const char *message) {
}

static PGconn *open_connection(void) {
    static const char *url;
    PGconn *opened;
    struct error err;
    url = url ? url : local_module_url(&local, 0);
    ASSERT(connection_open_patiently(url, PATIENCE_MS, &opened, &err) == 0);
    PQsetNoticeProcessor(opened, ignore_notice, NULL);
    ASSERT(connection_run(opened, "SET statement_timeout = 200", &err) == 0);
    return opened;
}

static void start_module(void) {
    pthread_t thread;
    struct error err;
    struct local_design design = {.clusters = 1, .modules_per_cluster = 1};
    fuzz_checksums_are_real = true;
    ASSERT(scratch_create(&scratch, &err) == 0);
    ASSERT(scratch_add_system(&scratch, "system", design, &local, &err) == 0);
    ASSERT(pthread_create(&thread, NULL, run_module, NULL) == 0);
    connection = open_connection();
    ASSERT(connection_run(
               connection,
               "SET statement_timeout = 0;"
               "CREATE TABLE t (id int PRIMARY KEY, n numeric, s text, d date, j jsonb);"
               "CREATE TABLE u (id bigint, a int REFERENCES t, b float8, c int[]);"
               "INSERT INTO t VALUES (1, 1.5, 'a', '2020-01-02', '{\"k\": [1]}'),"
               " (2, 1e50, 'more than twelve bytes', NULL, '3'), (3, NULL, NULL, NULL, NULL);"
               "INSERT INTO u VALUES (1, 1, 0.5, '{1,2}'), (1, 2, 'NaN', '{}'),"
               " (NULL, NULL, NULL, NULL);"
               "SET statement_timeout = 200",
               &err) == 0);
}

/* Those that would outlast the input's transaction, or lift its timeout, or wait for data. */
static bool is_left_out(const char *sql, struct arena *arena) {
    struct statement_list statements = {0};
    struct error err;
    if (strcasestr(sql, "timeout") || strcasestr(sql, "omega.") ||
        parse_statements(sql, arena, &statements, &err) != 0)
        return true;
    ARRAY_FOR_EACH (statement, &statements)
        if (NODE_IS(statement->node, TRANSACTION_STMT) || NODE_IS(statement->node, COPY_STMT) ||
            NODE_IS(statement->node, VARIABLE_SET_STMT))
            return true;
    return false;
}

static void run_sql(struct bytes input, struct arena *arena) {
    const char *sql = (const char *)input.data;
    struct error err;
    if (is_left_out(sql, arena))
        return;
    ASSERT(connection_run(connection, "BEGIN", &err) == 0);
    if (connection_run(connection, sql, &err) != 0 && error_is(&err, SQLSTATE_INTERNAL))
        fuzz_fail(&err);
    if (connection_run(connection, "ROLLBACK", &err) != 0) {
        PQfinish(connection);
        connection = open_connection();
    }
}

/* Each record of a .slt file, after the file's first two statements, which make its tables. */
static void seed_from_records(char *text) {
    struct buffer setup = {0};
    uint32_t setup_count = 0;
    for (char *record = text, *end; (end = strstr(record, "\n\n")); record = end + 2) {
        *end = '\0';
        char *answer = strstr(record, "\n----"), *sql = strchr(record, '\n');
        if (answer)
            *answer = '\0';
        if (!sql || *record == '#')
            continue;
        struct buffer input = {0};
        if (strcasestr(sql, "FROM") || !answer)
            buffer_put(&input, setup.data, setup.size);
        buffer_text(&input, sql);
        if (!answer && setup_count++ < 2)
            buffer_format(&setup, "%s;", sql);
        input.size = input.size <= LONGEST_SEED ? input.size : 0;
        fuzz_seed(&input);
    }
    buffer_release(&setup);
}

static void seed_sql(UNUSED struct arena *arena) {
    glob_t files;
    start_module();
    ASSERT(glob("tests/slt/*.slt", 0, NULL, &files) == 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        FILE *file = fopen(files.gl_pathv[i], "re");
        char *text = NULL;
        ASSERT(file && getdelim(&text, &(size_t){0}, '\0', file) > 0);
        seed_from_records(text);
        free(text);
        fclose(file);
    }
    globfree(&files);
}
FUZZ_TARGET(sql)

/* Each message is a type, a size of one byte, and a body. Closing rolls back what they did. */
static void run_messages(struct bytes input, UNUSED struct arena *arena) {
    struct reader in = reader_of(input);
    struct buffer out = {0};
    struct error err;
    while (in.left >= 2) {
        buffer_u8(&out, reader_u8(&in));
        size_t size = reader_u8(&in);
        size = MIN(size, in.left);
        buffer_u32(&out, (uint32_t)size + 4);
        buffer_put(&out, reader_take(&in, size), size);
    }
    PGconn *sender = open_connection();
    ASSERT(connection_run(sender, "BEGIN", &err) == 0);
    int socket = PQsocket(sender);
    fcntl(socket, F_SETFL, 0);
    send(socket, out.data, out.size, MSG_NOSIGNAL | MSG_DONTWAIT);
    shutdown(socket, SHUT_WR);
    for (char reply[1 << 16]; read(socket, reply, sizeof reply) > 0;)
        continue;
    PQfinish(sender);
    buffer_release(&out);
}

#define PUT_MESSAGE(out, type, body)                         \
    (buffer_u8(out, type), buffer_u8(out, sizeof(body) - 1), \
     buffer_put(out, body, sizeof(body) - 1))

static void seed_messages(UNUSED struct arena *arena) {
    struct buffer input = {0};
    start_module();
    PUT_MESSAGE(&input, 'P', "s\0SELECT *, $2 FROM t WHERE id >= $1\0\0\2\0\0\0\x17\0\0\6\xa4");
    PUT_MESSAGE(&input, 'D', "Ss\0");
    PUT_MESSAGE(&input, 'B', "p\0s\0\0\2\0\1\0\0\0\2\0\0\0\4\0\0\0\1\0\0\0\0012\0\1\0\1");
    PUT_MESSAGE(&input, 'D', "Pp\0");
    PUT_MESSAGE(&input, 'E', "p\0\0\0\0\1");
    PUT_MESSAGE(&input, 'H', "");
    PUT_MESSAGE(&input, 'E', "p\0\0\0\0\0");
    PUT_MESSAGE(&input, 'C', "Ss\0");
    PUT_MESSAGE(&input, 'S', "");
    fuzz_seed(&input);
    PUT_MESSAGE(&input, 'P', "\0UPDATE t SET s = $1 WHERE id = 1 RETURNING *\0\0\0");
    PUT_MESSAGE(&input, 'B', "\0\0\0\0\0\1\0\0\0\1x\0\0");
    PUT_MESSAGE(&input, 'E', "\0\0\0\0\0");
    PUT_MESSAGE(&input, 'S', "");
    PUT_MESSAGE(&input, 'Q', "COPY u FROM STDIN\0");
    PUT_MESSAGE(&input, 'd', "7\t1\t2.5\t{3}\n");
    PUT_MESSAGE(&input, 'c', "");
    PUT_MESSAGE(&input, 'Q', "COPY t TO STDOUT (FORMAT binary)\0");
    PUT_MESSAGE(&input, 'X', "");
    fuzz_seed(&input);
}
FUZZ_TARGET(messages)
