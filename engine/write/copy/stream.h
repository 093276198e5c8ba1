/* engine/write/copy/stream.h: reads the bytes of a COPY in parallel. The client's thread only cuts
 * them into chunks of whole records. Compute threads parse the chunks, and hand their rows on in
 * the order of the input: so the first bad line is the one reported, and sorted rows stay sorted.
 * Input of less than a chunk is parsed by the client's thread. */
#pragma once

#include "engine/write/copy/chunk.h"

#define COPY_CHUNK_SIZE (256 * 1024)

struct copy_sink {
    /* On the client's thread, before each chunk goes to the compute threads. It may wait. */
    int (*prepare)(void *context, struct error *err);
    /* On any thread, one call at a time. Borrows the rows for this call. */
    int (*add)(void *context, const struct result_rows *rows, struct error *err);
    void *context;
};

struct copy_stream;

/* Borrows the source, and the context's pool and budget. All calls are for the client's thread. */
struct copy_stream *copy_stream_create(const struct write_context *context,
                                       const struct copy_source *source, struct copy_sink sink,
                                       size_t chunk_size);
MUST_CHECK int copy_stream_feed(struct copy_stream *stream, struct bytes data, struct error *err);
/* Returns once the sink has every row. */
MUST_CHECK int copy_stream_finish(struct copy_stream *stream, uint64_t *row_count,
                                  struct error *err);
/* Waits for the chunks that are being parsed. Accepts NULL. */
void copy_stream_destroy(struct copy_stream *stream);
