/* client/load/stream.h: rows on their way into one COPY in the text format, and the way back from
 * a line of the COPY to the line of the file. */
#pragma once

#include "client/load/job.h"

/* From this row on, rows and the file's lines advance together. */
struct row_origin {
    uint64_t row;
    const struct load_file *file;
    uint64_t line;
};

struct load_stream {
    struct load_job *job;
    char separator;
    struct buffer text; /* Callers append a row here, and then count it. */
    uint64_t row_count;
    ARRAY(struct row_origin) origins;
    struct row_origin last;
};

/* After it succeeds, stream_commit or stream_abort ends the stream. */
MUST_CHECK int stream_begin(struct load_stream *stream, struct load_job *job, struct error *err);
/* Appends a value with the escapes that COPY needs. */
void stream_put_value(struct load_stream *stream, const char *text, size_t size);
/* Ends the row, and sends what has gathered if that is enough. */
MUST_CHECK int stream_end_row(struct load_stream *stream, const struct load_file *file,
                              uint64_t line, struct error *err);
/* The server's error is reworded to name the file, the line and the column. */
MUST_CHECK int stream_commit(struct load_stream *stream, struct send_outcome *outcome,
                             struct error *err);
void stream_abort(struct load_stream *stream);
