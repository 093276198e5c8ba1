#include <inttypes.h>
#include <openssl/evp.h>
#include <unistd.h>

#include "client/checkpoint/checkpoint.h"
#include "client/connection.h"
#include "client/progress.h"

#define MOST_ATTEMPTS 5
#define CONNECT_PATIENCE_MS 5000
/* For a module that dies just as it is first connected to. */
#define FIRST_PATIENCE_MS 1000
#define PAUSE_US 200000

struct attempt {
    struct checkpoint_copy *copy;
    PGconn *connection;
    struct arena arena;
    struct checkpoint_manifest manifest;
    struct buffer answer;
    struct progress progress;
    bool has_read_failed;
};

/* The bytes that the query's one value stands for are left in attempt->answer. */
static int query_bytes(struct attempt *attempt, const char *sql, struct error *err) {
    PGresult *result = NULL;
    PROPAGATE(connection_query(attempt->connection, sql, &result, err));
    const char *text = PQntuples(result) == 1 ? PQgetvalue(result, 0, 0) : "";
    size_t length = strlen(text);
    attempt->answer.size = 0;
    uint8_t *bytes = buffer_reserve(&attempt->answer, length);
    int size =
        bytes && length >= 4 ? EVP_DecodeBlock(bytes, (const uint8_t *)text, (int)length) : -1;
    if (size > 0)
        attempt->answer.size =
            (size_t)(size - (text[length - 1] == '=') - (text[length - 2] == '='));
    PQclear(result);
    PROPAGATE(buffer_check(&attempt->answer, err));
    return size > 0 ? 0
                    : FAIL(err, SQLSTATE_PROTOCOL_VIOLATION, "the module's answer is malformed");
}

static int read_chunk(void *context, const struct chunk_order *order, struct file_chunk *out,
                      struct error *err) {
    struct attempt *attempt = context;
    if (PQstatus(attempt->connection) != CONNECTION_OK)
        return FAIL(err, SQLSTATE_INVALID_PARAMETER, "no other copy can be reached");
    char sql[128];
    snprintf(sql, sizeof sql, "SELECT omega.checkpoint_read(%u, %u, %" PRIu64 ")",
             attempt->copy->totals.files_done, order->copy, order->offset);
    if (query_bytes(attempt, sql, err) != 0) {
        attempt->has_read_failed = true;
        return -1;
    }
    struct reader in = reader_of(buffer_view(&attempt->answer));
    out->file_size = reader_u64(&in);
    out->bytes = (struct bytes){in.next, in.failed ? 0 : in.left};
    return 0;
}

static int show_progress(void *context, const struct archive_totals *totals,
                         UNUSED struct error *err) {
    struct attempt *attempt = context;
    if (attempt->copy->shows_progress)
        progress_update(&attempt->progress, totals->files_done);
    return 0;
}

static int take_and_copy(struct attempt *attempt, const struct archive *archive,
                         struct error *err) {
    struct checkpoint_copy *copy = attempt->copy;
    PROPAGATE(query_bytes(attempt, "SELECT omega.checkpoint_begin()", err));
    PROPAGATE(checkpoint_manifest_decode(buffer_view(&attempt->answer), &attempt->arena,
                                         &attempt->manifest, err));
    attempt->progress = progress_start("Copying", attempt->manifest.files.count);
    struct archive_totals earlier = copy->totals;
    int rc = archive_add(archive, &attempt->manifest, copy->keep,
                         &(struct archive_source){read_chunk, attempt, show_progress, attempt},
                         &attempt->arena, &copy->totals, err);
    progress_end(&attempt->progress);
    copy->totals.files_fetched += earlier.files_fetched;
    copy->totals.bytes_fetched += earlier.bytes_fetched;
    PROPAGATE(rc);
    ARRAY_FOR_EACH (cluster, &attempt->manifest.record.clusters)
        copy->messages_in_flight += cluster->flights.count;
    /* The copy is whole, whether or not the system's history hears of it. */
    struct error unheard;
    if (connection_run(attempt->connection, "SELECT omega.checkpoint_end()", &unheard) != 0 &&
        copy->shows_progress)
        fprintf(stderr, "omega: omega.checkpoints may not list this one: %s\n", unheard.message);
    return 0;
}

int checkpoint_copy(struct checkpoint_copy *copy, struct error *err) {
    struct archive archive = {vfs_system(), copy->folder};
    for (uint32_t attempts = 1;; attempts++) {
        struct attempt attempt = {.copy = copy};
        PROPAGATE(connection_open_patiently(copy->target,
                                            attempts > 1 ? CONNECT_PATIENCE_MS : FIRST_PATIENCE_MS,
                                            &attempt.connection, err));
        /* A call for each file would crowd the users' queries out of omega.queries. */
        PQclear(PQexec(attempt.connection, "SET omega.remember_queries = off"));
        int rc = archive_prepare(&archive, err);
        if (rc == 0)
            rc = take_and_copy(&attempt, &archive, err);
        bool may_retry = attempt.has_read_failed || PQstatus(attempt.connection) != CONNECTION_OK;
        PQfinish(attempt.connection);
        buffer_release(&attempt.answer);
        arena_release(&attempt.arena);
        if (rc == 0 || !may_retry || attempts == MOST_ATTEMPTS)
            return rc;
        if (copy->shows_progress)
            fprintf(stderr, "omega: %s; taking another checkpoint\n", err->message);
        usleep(PAUSE_US);
    }
}
