#include "client/load/stream.h"

#include <stdlib.h>

#include "client/connection.h"

#define MESSAGE_BYTES (256 * 1024)
#define LINE_MARK ", line "
#define COLUMN_MARK ", column "

/* The first file's own separator lets its rows pass unchanged, if COPY accepts it. */
static char choose_separator(const struct load_job *job) {
    ARRAY_FOR_EACH (file, &job->files)
        if (file->columns != NULL && strchr(",;|", file->dialect.separator) != NULL)
            return file->dialect.separator;
    return '\t';
}

int stream_begin(struct load_stream *stream, struct load_job *job, struct error *err) {
    *stream = (struct load_stream){.job = job, .separator = choose_separator(job)};
    struct buffer sql = {0};
    buffer_format(&sql, "COPY %s (", job->table);
    ARRAY_FOR_EACH (column, &job->columns)
        buffer_format(&sql, "%s%s", column > job->columns.items ? ", " : "",
                      quote_name(&job->arena, column->name));
    buffer_format(&sql, ") FROM STDIN (DELIMITER '%c')", stream->separator);
    int rc = connection_run(job->connection, buffer_terminate(&sql), err);
    buffer_release(&sql);
    return rc;
}

void stream_put_value(struct load_stream *stream, const char *text, size_t size) {
    char *start = (char *)buffer_reserve(&stream->text, 2 * size), *to = start;
    if (start == NULL)
        return;
    for (const char *end = text + size; text < end; text++) {
        if (*text == '\\' || *text == '\n' || *text == '\r' || *text == stream->separator)
            *to++ = '\\';
        *to++ = (char)(*text == '\n' ? 'n' : *text == '\r' ? 'r' : *text);
    }
    stream->text.size += (size_t)(to - start);
}

/* With the server's own reason, if it gave one before it went. */
static int fail_sending(PGconn *connection, struct error *err) {
    PGresult *result = PQgetResult(connection);
    connection_failure(connection, result, err);
    PQclear(result);
    return -1;
}

static int flush(struct load_stream *stream, struct error *err) {
    PGconn *connection = stream->job->connection;
    PROPAGATE(buffer_check(&stream->text, err));
    if (PQputCopyData(connection, (const char *)stream->text.data, (int)stream->text.size) != 1)
        return fail_sending(connection, err);
    stream->text.size = 0;
    return 0;
}

int stream_end_row(struct load_stream *stream, const struct load_file *file, uint64_t line,
                   struct error *err) {
    uint64_t row = ++stream->row_count;
    if (stream->last.file != file || line - stream->last.line != row - stream->last.row) {
        stream->last = (struct row_origin){row, file, line};
        ARRAY_PUSH(NULL, &stream->origins, stream->last);
    }
    buffer_u8(&stream->text, '\n');
    return stream->text.size >= MESSAGE_BYTES ? flush(stream, err) : 0;
}

/* The context reads: COPY table, line 7, column name: "value". */
static void locate_error(struct load_stream *stream, struct refusal *refusal, struct error *err) {
    char *mark = strstr(err->context, LINE_MARK), *rest = NULL;
    uint64_t row = mark != NULL ? strtoull(mark + strlen(LINE_MARK), &rest, 10) : 0;
    if (row == 0 || row > stream->row_count)
        return;
    const struct row_origin *origin = &stream->origins.items[stream->origins.count - 1];
    while (origin->row > row)
        origin--;
    char *column = NULL;
    if (strncmp(rest, COLUMN_MARK, strlen(COLUMN_MARK)) == 0) {
        column = arena_string(&stream->job->arena, rest + strlen(COLUMN_MARK));
        column[strcspn(column, ":")] = '\0';
    }
    *refusal = (struct refusal){.file = origin->file, .line = origin->line + row - origin->row};
    job_locate(err, refusal->file, refusal->line, column);
    refusal->reason = *err;
}

static void release(struct load_stream *stream) {
    PGconn *connection = stream->job->connection;
    for (PGresult *result;
         PQstatus(connection) == CONNECTION_OK && (result = PQgetResult(connection)) != NULL;)
        PQclear(result);
    buffer_release(&stream->text);
    free(stream->origins.items);
}

int stream_commit(struct load_stream *stream, struct send_outcome *outcome, struct error *err) {
    PGconn *connection = stream->job->connection;
    if (flush(stream, err) != 0) {
        stream_abort(stream);
        return -1;
    }
    int rc = 0;
    PQputCopyEnd(connection, NULL);
    PGresult *result = PQgetResult(connection);
    if (PQresultStatus(result) == PGRES_COMMAND_OK) {
        outcome->result.rows = stream->row_count;
    } else {
        rc = connection_failure(connection, result, err);
        outcome->may_have_committed = connection_left_doubt(err);
        locate_error(stream, &outcome->refusal, err);
    }
    PQclear(result);
    release(stream);
    return rc;
}

void stream_abort(struct load_stream *stream) {
    PQputCopyEnd(stream->job->connection, "the load was given up");
    release(stream);
}
